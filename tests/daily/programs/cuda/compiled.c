// Compiles its kernel with NVRTC, and loads the cubin. The kernel goes one past the end.
#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>

static const char SOURCE[] = "extern \"C\" __global__ void say(int *a) {\n"
                             "  a[threadIdx.x] = 1;\n"
                             "  if (threadIdx.x == 1) printf(\"%s %.1f\\n\", \"said\", 1.5); }";

int main(void) {
    static char cubin[1 << 20];
    nvrtcProgram program;
    CUmodule module;
    CUfunction say;
    CUdeviceptr data;
    return nvrtcCreateProgram(&program, SOURCE, "say.cu", 0, NULL, NULL) ||
           nvrtcCompileProgram(program, 1, (const char *[]){"-arch=sm_80"}) || nvrtcGetCUBIN(program, cubin) || cuInit(0) ||
           cuModuleLoadData(&module, cubin) || cuModuleGetFunction(&say, module, "say") || cuMemAlloc(&data, 8) ||
           cuLaunchKernel(say, 1, 1, 1, 3, 1, 1, 0, NULL, (void *[]){&data}, NULL) || cuCtxSynchronize();
}
