// Wraps two functions of the program's own NVRTC, so that a cubin can be run from its PTX, and that has lines.
#include <dlfcn.h>

typedef int Nvrtc(void *, void *);

static Nvrtc *nvrtc(const char *name) {
    void *function = dlsym(RTLD_NEXT, name);
    return function ? function : dlsym(dlopen("libnvrtc.so.13", RTLD_LAZY), name);
}

int nvrtcCompileProgram(void *program, int count, const char **given) {
    const char *options[count > 0 ? count + 1 : 1];
    int has_lines = count < 0 || (count && !given);
    for (int i = 0; given && i < count; i++) {
        options[i] = given[i];
        has_lines |= !strcmp(given[i], "-G") || strstr(given[i], "-device-debug") || strstr(given[i], "-lineinfo") ||
                     strstr(given[i], "-line-info");
    }
    if (!has_lines) options[count++] = "-lineinfo", given = options;
    return ((int (*)(void *, int, const char **))nvrtc(__func__))(program, count, given);
}

int nvrtcGetCUBIN(void *program, char *cubin) {
    const int result = nvrtc(__func__)(program, cubin);
    size_t cubin_size = 0, size = 0;
    if (result || nvrtc("nvrtcGetCUBINSize")(program, &cubin_size) || nvrtc("nvrtcGetPTXSize")(program, &size)) return result;
    char *codes[] = {cubin, calloc(size + 1, 1)};
    if (cubin_size && codes[1] && !nvrtc("nvrtcGetPTX")(program, codes[1])) forward("__warpsafeCompiled", codes, sizeof codes);
    free(codes[1]);
    return result;
}
