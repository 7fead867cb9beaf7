// The loader's side of the layer. It finds the next layer's functions, and forwards the calls that `layer.py` follows.
#include <dlfcn.h>

enum { SLOTS = 512, LOADER_INSTANCE_INFO = 47, LOADER_DEVICE_INFO = 48, LINK = 0, LOADER_DATA = 1, FAILED = -3 };

typedef void *Lookup(void *owner, const char *name);
typedef struct Link { struct Link *next; Lookup *of_instance, *of_device; } Link;
typedef struct Chained { uint32_t type; struct Chained *next; uint32_t function; void *content; } Chained;

// An instance or a device. The handles that belong to one all start with the same pointer, its key.
typedef struct Owner { struct Owner *earlier, *instance; void *key, *handle; Lookup *lookup; void *functions[SLOTS]; } Owner;

static pthread_mutex_t tables = PTHREAD_MUTEX_INITIALIZER;
static Owner *_Atomic owners;
static const char *names[SLOTS];
static const char *_Atomic followed;  // each name between spaces

static Owner *owner_of(void *handle) {
    Owner *owner = owners;
    while (owner->key != *(void **)handle) owner = owner->earlier;
    return owner;
}

static void adopt(void *handle, Lookup *lookup, Owner *instance) {
    Owner *owner = malloc(sizeof *owner);
    pthread_mutex_lock(&tables);
    *owner = (Owner){owners, instance, *(void **)handle, handle, lookup};
    owners = owner;
    pthread_mutex_unlock(&tables);
}

static void *function_of(Owner *device, const char *name) {
    void *own = strstr(name, "PhysicalDevice") ? NULL : device->lookup(device->handle, name);
    return own ?: device->instance->lookup(device->instance->handle, name);
}

// Integers and floats travel in different registers, so this one signature passes on the arguments of any function.
#define WORDS(T) T a0, T a1, T a2, T a3, T a4, T a5, T a6, T a7, T a8, T a9, T a10, T a11, T a12, T a13, T a14
#define FLOATS(T) T f0, T f1, T f2
typedef Word AnyFunction(WORDS(Word), FLOATS(double));

// The answer is zero to ask again, odd for a result, or else the first argument with which the call goes ahead.
static __attribute__((noinline)) Word intercept(int slot, WORDS(Word), FLOATS(double)) {
    Owner *device = owner_of((void *)a0);
    struct { void *device; Word words[12]; double floats[3]; } call = {
        device->handle, {a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11}, {f0, f1, f2}};
    while (!(a0 = forward(names[slot], &call, sizeof call))) usleep(1000);
    if (a0 & 1) return a0 >> 1;
    if (!device->functions[slot]) device->functions[slot] = function_of(device, names[slot]);
    return ((AnyFunction *)device->functions[slot])(WORDS(), FLOATS());
}

#define EIGHT(each, at) each(at##0) each(at##1) each(at##2) each(at##3) each(at##4) each(at##5) each(at##6) each(at##7)
#define SIXTY_FOUR(each, at) EIGHT(each, at##0) EIGHT(each, at##1) EIGHT(each, at##2) EIGHT(each, at##3) \
    EIGHT(each, at##4) EIGHT(each, at##5) EIGHT(each, at##6) EIGHT(each, at##7)
#define ALL(each) SIXTY_FOUR(each, 00) SIXTY_FOUR(each, 01) SIXTY_FOUR(each, 02) SIXTY_FOUR(each, 03) \
    SIXTY_FOUR(each, 04) SIXTY_FOUR(each, 05) SIXTY_FOUR(each, 06) SIXTY_FOUR(each, 07)
#define DEFINE(octal) static Word entry##octal(WORDS(Word), FLOATS(double)) { return intercept(octal, WORDS(), FLOATS()); }
#define LIST(octal) entry##octal,
ALL(DEFINE)
static AnyFunction *const entries[SLOTS] = {ALL(LIST)};

// Every command is taken, known or not, since each must go to the right part of its command buffer.
static void *wrapped(const char *name, void *function) {
    char word[NAME_BYTES];
    snprintf(word, sizeof word, " %s ", name);
    if (!function || !(strstr(word, " vkCmd") || (followed && strstr(followed, word)))) return function;
    int slot = 0;
    pthread_mutex_lock(&tables);
    while (slot < SLOTS && names[slot] && strcmp(names[slot], name)) slot++;
    if (slot < SLOTS && !names[slot]) names[slot] = strdup(name);
    pthread_mutex_unlock(&tables);
    return slot < SLOTS ? entries[slot] : NULL;
}

static Chained *loaders_part(Chained *info, uint32_t type, uint32_t function) {
    while (info && !(info->type == type && info->function == function)) info = info->next;
    return info;
}

static Link *take_link(Chained *info, uint32_t type) {
    Chained *part = loaders_part(info, type, LINK);
    Link *link = part->content;
    part->content = link->next;
    return link;
}

static int create_instance(Chained *info, void *allocator, void **instance) {
    Lookup *lookup = take_link(info, LOADER_INSTANCE_INFO)->of_instance;
    const int result = ((int (*)(void *, void *, void *))lookup(NULL, "vkCreateInstance"))(info, allocator, instance);
    if (!result) adopt(*instance, lookup, NULL);
    return result;
}

static void call_with_floats(void (*function)(Word, FLOATS(double)), Word commands, const double *floats) {
    function(commands, floats[0], floats[1], floats[2]);
}

static int create_device(void *chip, Chained *info, void *allocator, void **device) {
    Owner *instance = owner_of(chip);
    Link *link = take_link(info, LOADER_DEVICE_INFO);
    int (*create)(void *, void *, void *, void *) = link->of_instance(instance->handle, "vkCreateDevice");
    const int result = create(chip, info, allocator, device);
    if (result) return result;
    adopt(*device, link->of_device, instance);
    void *call[] = {*device, info, chip, owner_of(*device), function_of, call_with_floats,
                    loaders_part(info, LOADER_DEVICE_INFO, LOADER_DATA)->content};
    followed = (const char *)forward("vkCreateDevice", call, sizeof call);
    return result;
}

static void *device_function(void *device, const char *name) {
    if (!strcmp(name, "vkGetDeviceProcAddr")) return device_function;
    return wrapped(name, owner_of(device)->lookup(device, name));
}

static void *instance_function(void *instance, const char *name) {
    if (!strcmp(name, "vkGetInstanceProcAddr")) return instance_function;
    if (!strcmp(name, "vkGetDeviceProcAddr")) return device_function;
    if (!strcmp(name, "vkCreateInstance")) return create_instance;
    if (!strcmp(name, "vkCreateDevice")) return create_device;
    return instance ? wrapped(name, owner_of(instance)->lookup(instance, name)) : NULL;
}

int vkNegotiateLoaderLayerInterfaceVersion(struct { uint32_t type; void *next; uint32_t version; Lookup *lookups[3]; } *offer) {
    Dl_info self;
    if (offer->version < 2 || !dladdr(&owners, &self)) return FAILED;
    dlopen(self.dli_fname, RTLD_NOW | RTLD_NODELETE);  // the connection must outlast the instance
    offer->version = 2;
    offer->lookups[0] = instance_function;
    offer->lookups[1] = device_function;
    offer->lookups[2] = NULL;
    return 0;
}

// By this the hooks for wgpu say what the calls that follow are for; see `webgpu.py`.
void warpsafeAnnounce(const char *json) { forward("warpsafeAnnounce", &json, sizeof json); }
