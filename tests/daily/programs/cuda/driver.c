// A program on the driver API. Its kernel adds a module variable to each number, and goes one past the end.
#include <cuda.h>
#include <stdio.h>

static const char CODE[] =
    ".version 8.0\n.target sm_80\n.address_size 64\n.global .align 4 .u32 amount = 3;\n"
    ".visible .entry add(.param .u32 unused, .param .u64 data) {\n"
    ".reg .b32 %r<4>; .reg .b64 %rd<4>;\n"
    "ld.param.u64 %rd1, [data]; cvta.to.global.u64 %rd1, %rd1; mov.u32 %r1, %tid.x;\n"
    "mul.wide.u32 %rd2, %r1, 4; add.s64 %rd3, %rd1, %rd2; ld.global.u32 %r2, [amount];\n"
    "red.global.add.u32 [%rd3], %r2;\n"
    "ret; }\n";

int main(void) {
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction add;
    CUdeviceptr amount;
    struct { int unused; CUdeviceptr data; } packed = {0};
    size_t size = sizeof packed;
    int hundred = 100, result[4];
    void *arguments[] = {&packed.unused, &packed.data};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    const char *name;

    int failed = cuInit(0) || cuDeviceGet(&device, 0) || cuCtxCreate(&context, NULL, 0, device) ||
                 cuModuleLoadData(&module, CODE) || cuModuleGetFunction(&add, module, "add") ||
                 cuMemAlloc(&packed.data, sizeof result) || cuMemsetD32(packed.data, 1000, 4) ||
                 cuLaunchKernel(add, 1, 1, 1, 4, 1, 1, 0, NULL, arguments, NULL) ||
                 cuModuleGetGlobal(&amount, NULL, module, "amount") || cuMemcpyHtoD(amount, &hundred, 4);
    failed |= cuLaunchKernel(add, 1, 1, 1, 5, 1, 1, 0, NULL, NULL, extra);
    failed |= cuMemcpyDtoH(result, packed.data, sizeof result);
    cuGetErrorName(cuModuleGetFunction(&add, module, "absent"), &name);
    printf("%d %d %s\n", failed, result[3], name);
}
