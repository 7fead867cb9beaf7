// Plays a GPU's driver and CUPTI for driver.c. It reports each call as CUPTI does, and runs no kernel.
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef uint64_t Word;
static const char *const NAMES[] = {0, "cuModuleLoadData", "cuModuleGetFunction", "cuMemAlloc_v2", "cuLaunchKernel"};
static void (*callback)(void *, int, int, void *);
static int is_enabled[5], amount = 3;

static int report(int number, int is_over, void *parameters) {
    int result = 0;
    struct { int is_over; const void *name, *parameters, *result, *kernel; } data = {is_over, NAMES[number], parameters, &result, "add"};
    if (is_enabled[number]) callback(NULL, 1, number, &data);
    return result;
}

int cuptiSubscribe(Word *subscriber, void *function) { return *subscriber = 1, callback = function, 0; }
int cuptiGetCallbackName(int domain, int number, const char **name) { return number < 5 ? *name = NAMES[number], 0 : 1; }
int cuptiEnableCallback(int enable, Word subscriber, int domain, int number) { return is_enabled[number] = enable, 0; }

int cuInit(void) { return !((int (*)(void))dlsym(dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW), "InitializeInjection"))(); }
int cuModuleLoadData(Word *module, Word image) { return *module = 16, report(1, 1, (Word[]){(Word)module, image}); }
int cuModuleGetFunction(Word *kernel, Word module) { return *kernel = 32, report(2, 1, (Word[]){(Word)kernel, module}); }
int cuMemAlloc_v2(void **address, Word size) { return *address = malloc(size), report(3, 1, (Word[]){(Word)address, size}); }
int cuLaunchKernel(Word kernel, int a, int b, int c, int x, int y, int z, int shared, Word stream, Word arguments, Word extra) {
    struct { Word kernel; int sizes[7]; Word rest[3]; } parameters = {kernel, {a, b, c, x, y, z, shared}, {stream, arguments, extra}};
    return report(4, 0, &parameters) || report(4, 1, &parameters);
}

int cuDeviceGetAttribute(int *value, int attribute) { return *value = attribute == 75 ? 9 : 0, 0; }
int cuModuleGetGlobal_v2(int **address) { return *address = &amount, 0; }
int cuStreamIsCapturing(Word stream, int *status) { return *status = 0; }
int cuGetErrorName(int error, const char **name) { return *name = "", 0; }
int cuMemsetD32_v2(int *to, int value, Word count) { while (count--) to[count] = value; return 0; }
#define COPY(name) int name(void *to, void *from, Word size) { return memcpy(to, from, size), 0; }
COPY(cuMemcpyAsync) COPY(cuMemcpyHtoD_v2) COPY(cuMemcpyDtoH_v2)
#define ZERO(name) int name(int *result) { return *result = 0; }
ZERO(cuDeviceGet) ZERO(cuCtxGetDevice) ZERO(cuCtxCreate_v4)
int cuStreamSynchronize(void) { return 0; }
