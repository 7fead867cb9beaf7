// Follows shim.c. Each hooked function asks `warpsafe run` whether to go on to the driver. All take only integers.
#include <dlfcn.h>

#define PARAMETERS Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l, Word m, Word n, Word o
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n, o

enum { SKIP, GO_AHEAD, PLAIN, WATCH = 4 };  // see `server.py`
enum { CURRENT_PROGRAM = 0x8B8D, MOST_PROGRAMS = 1 << 16, MOST_LOOKS = 1000 };

typedef Word Entry(PARAMETERS);
typedef void *Finder(const char *name);

// For each program that writes nothing, how many of its draws have left the process. A renderer makes too many for all to.
static uint16_t looks[MOST_PROGRAMS];
static int is_watching;  // a shader's write may still lack a barrier

static void *hook_named(const char *name);

// By the system's libraries that are loaded. One of them may depend on a facade, and so lead back here.
static void *exported(const char *name) {
    char *paths = strdupa(getenv("WARPSAFE_OPENGL_LIBRARIES") ?: "");
    for (char *path; (path = strsep(&paths, ":"));) {
        void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD), *found = library ? dlsym(library, name) : NULL;
        if (found && found != hook_named(name)) return found;
    }
    dlerror();
    return NULL;
}

static void *of_driver(const char *name) {
    void *found = exported(name);
    Finder *find = found ? NULL : exported("eglGetProcAddress") ?: exported("glXGetProcAddressARB");
    return find ? find(name) : found;
}

static Word current_context(void) {
    Word (*of_egl)(void) = exported("eglGetCurrentContext"), (*of_glx)(void) = exported("glXGetCurrentContext");
    return (of_egl ? of_egl() : 0) ?: of_glx ? of_glx() : 0;
}

static Word ask(const char *name, Word result, PARAMETERS) {
    const Word call[] = {(Word)of_driver, current_context(), result, a, b, c, d, e, f, g, h};
    const Word answer = forward(name, call, sizeof call);
    is_watching = answer & WATCH;
    return answer & ~WATCH;
}

static Word as_link(const char *name, Entry *real, PARAMETERS) {
    const Word result = real(ARGUMENTS);
    ask(name, result, ARGUMENTS);
    memset(looks, 0, sizeof looks);
    return result;
}

static Word as_dispatch(const char *name, Entry *real, PARAMETERS) {
    return ask(name, 0, ARGUMENTS) == SKIP ? 0 : real(ARGUMENTS);
}

static Word as_watched(const char *name, Entry *real, PARAMETERS) {
    if (is_watching) ask(name, 0, ARGUMENTS);
    return real(ARGUMENTS);
}

static Word as_draw(const char *name, Entry *real, PARAMETERS) {
    static void (*get_integer)(uint32_t, uint32_t *);
    uint32_t program = 0;
    if (!get_integer) get_integer = of_driver("glGetIntegerv");
    get_integer(CURRENT_PROGRAM, &program);
    if (program < MOST_PROGRAMS && looks[program] >= (is_watching ? MOST_LOOKS : 1)) return real(ARGUMENTS);
    const Word answer = ask(name, 0, ARGUMENTS);
    if (answer == PLAIN && program < MOST_PROGRAMS) looks[program]++;
    return answer == SKIP ? 0 : real(ARGUMENTS);
}

static void *find_through(const char *finder, const char *name) {
    Finder *find = exported(finder);
    void *real = find ? find(name) : NULL;
    return real ? hook_named(name) ?: real : NULL;
}

// Each is defined under a private name, whose address no other library can take over.
#define EXPORT(name) extern __typeof__(own_##name) name __attribute__((alias("own_" #name)));
#define HOOK(name, kind)                              \
    static Word own_##name(PARAMETERS) {              \
        static Entry *real;                           \
        if (!real) real = of_driver(#name);           \
        return real ? kind(#name, real, ARGUMENTS) : 0; \
    }                                                 \
    EXPORT(name)
#define FINDER(name) static void *own_##name(const char *wanted) { return find_through(#name, wanted); } EXPORT(name)
#define FINDERS(X) X(eglGetProcAddress) X(glXGetProcAddress) X(glXGetProcAddressARB)
#define IF_NAMED(name, ...) if (!strcmp(wanted, #name)) return own_##name;

HOOKS(HOOK)
FINDERS(FINDER)

static void *hook_named(const char *wanted) {
    HOOKS(IF_NAMED)
    FINDERS(IF_NAMED)
    return NULL;
}
