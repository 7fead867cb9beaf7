// The driver loads this shim, and calls `InitializeInjection`. `driver.py` then subscribes to CUPTI through `dlsym`.
#include <dlfcn.h>

enum { CALLBACK_BYTES = 40 };  // of CUpti_CallbackData: the site, and where the name, parameters, result and kernel are

struct callback { int is_over; const char *function; };

static __thread int is_busy;  // our own calls of the driver have callbacks too

static void pass_on(const char *name, const void *arguments, size_t size) {
    if (is_busy) return;
    is_busy = 1;
    // The runtime makes other calls under locks of its own, for which a thread that holds Python's may be waiting.
    spares_python = !strstr(name, "Launch");
    forward(name, arguments, size);
    is_busy = 0;
}

static void on_callback(void *unused, int domain, uint32_t number, const struct callback *data) {
    pass_on(data->function, data, CALLBACK_BYTES);
}

int InitializeInjection(void) {
    void *const functions[] = {dlopen, dlsym, on_callback};
    pass_on(__func__, functions, sizeof functions);
    return 1;
}
