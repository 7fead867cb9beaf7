// An installable client driver (cl_khr_icd) and a layer (cl_layer.h). `installing.py` defines the lists of functions.
// Every parameter in OpenCL is an integer or a pointer, so one C type serves all its functions.
#include <dlfcn.h>

#define PARAMETERS Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l, Word m, Word n
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n
#define NOT_YET (1ull << 63)
#define CALLBACKS_DUE (1ull << 62)
#define NUMBER(name) NUMBER_##name,

enum { ENTRIES(NUMBER) ENTRY_COUNT };
enum { INVALID_VALUE = -30, LAYER_API_VERSION = 0x4240, LAYER_NAME, MICROSECONDS_BETWEEN_POLLS = 500 };

typedef Word Entry(PARAMETERS);

static Entry *platform_table[ENTRY_COUNT], *layer_table[ENTRY_COUNT], *driver_table[ENTRY_COUNT];

// See `process.Addresses`. An object begins with its table, so the first two members are the platform and its device.
static const struct { void *platform, *device, *driver_table, *dlopen, *dlsym, *getenv; } addresses = {
    platform_table, platform_table, driver_table, dlopen, dlsym, getenv};

static Word ask(const char *name, Word outcome, PARAMETERS) {
    const Word words[] = {(Word)&addresses, outcome, ARGUMENTS};
    return forward(name, words, sizeof words);
}

// Callbacks and waits are outside the lock, since a callback may call OpenCL, and another thread may end the wait.
static Word answer(const char *name, PARAMETERS) {
    for (Word result = ask(name, 0, ARGUMENTS);; result = ask("wait", 0, ARGUMENTS)) {
        struct { void (*function)(Word, Word, Word, Word); Word with[4]; } due;
        while (result & CALLBACKS_DUE && ask("callback", (Word)&due, ARGUMENTS))
            due.function(due.with[0], due.with[1], due.with[2], due.with[3]);
        if (!(result & NOT_YET)) return result & ~CALLBACKS_DUE;
        usleep(MICROSECONDS_BETWEEN_POLLS);
    }
}

#define DEFINE(name) static Word own_##name(PARAMETERS) { return answer(#name, ARGUMENTS); }
#define LIST(name) own_##name,
ENTRIES(DEFINE)
static Entry *platform_table[] = {ENTRIES(LIST)};

Word clIcdGetPlatformIDsKHR(PARAMETERS) { return own_clGetPlatformIDs(ARGUMENTS); }

void *clGetExtensionFunctionAddress(const char *name) {
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return own_clGetPlatformIDs;
    return strcmp(name, "clGetPlatformInfo") ? NULL : own_clGetPlatformInfo;
}

// The layer asks before a launch, and tells of other calls once the driver has answered them.
static int is_drivers(Word object) { return object && *(void **)object != platform_table; }

#define GATE(name) static Word hook_##name(PARAMETERS) { \
    const Word refusal = is_drivers(a) ? ask("layer " #name, 0, ARGUMENTS) : 0; \
    return refusal ? refusal : driver_table[NUMBER_##name](ARGUMENTS); \
}
#define NOTE(name) static Word hook_##name(PARAMETERS) { \
    const int is_noted = is_drivers(a); \
    const Word outcome = driver_table[NUMBER_##name](ARGUMENTS); \
    if (is_noted) ask("layer " #name, outcome, ARGUMENTS); \
    return outcome; \
}
#define INSTALL(name) if (driver_table[NUMBER_##name]) layer_table[NUMBER_##name] = hook_##name;
GATED(GATE)
NOTED(NOTE)

int32_t clGetLayerInfo(uint32_t name, size_t room, void *value, size_t *size_result) {
    const uint32_t version = 100;
    const size_t size = name == LAYER_NAME ? sizeof "warpsafe" : sizeof version;
    if ((name != LAYER_API_VERSION && name != LAYER_NAME) || (value && room < size)) return INVALID_VALUE;
    if (value) memcpy(value, name == LAYER_NAME ? (const void *)"warpsafe" : &version, size);
    if (size_result) *size_result = size;
    return 0;
}

int32_t clInitLayer(uint32_t count, Entry *const *next, uint32_t *count_result, Entry ***table_result) {
    *count_result = count < ENTRY_COUNT ? count : ENTRY_COUNT;
    memcpy(driver_table, next, *count_result * sizeof *next);
    memcpy(layer_table, driver_table, sizeof layer_table);
    GATED(INSTALL)
    NOTED(INSTALL)
    *table_result = layer_table;
    return 0;
}

// Newer loaders want these two in its place.
int32_t clInitLayerWithProperties(uint32_t count, Entry *const *next, uint32_t *count_result, Entry ***table_result) {
    return clInitLayer(count, next, count_result, table_result);
}

int32_t clDeinitLayer(void) { return 0; }

__attribute__((destructor)) static void leave(void) {
    if (owner == getpid()) forward("exit", "", 0);
}
