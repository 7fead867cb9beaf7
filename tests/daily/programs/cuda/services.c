// A correct program on the driver API, which ran alike on an H200. It finds its functions by their names.
#include <cuda.h>
#include <cudaTypedefs.h>
#include <string.h>

#include "check.h"

#define DONE(call) REQUIRE((call) == CUDA_SUCCESS)
#define HEADER ".version 8.0\n.target sm_80\n.address_size 64\n"

// Each of the two has a variable of its own that is called `own`.
static const char KERNEL[] = HEADER
    ".extern .func (.param .b32 result) scaled(.param .b32 x);\n.extern .global .align 4 .u32 factor;\n"
    ".extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 values);\n"
    ".global .align 4 .u32 own = 1;\n.global .align 1 .b8 $str[8] = {37, 117, 32, 37, 117, 10, 0};\n"
    ".visible .entry scale(.param .u64 data, .param .u32 says) {\n"
    ".local .align 8 .b8 values[8]; .reg .pred %p; .reg .b32 %r<6>; .reg .b64 %rd<6>;\n"
    "ld.param.u64 %rd1, [data]; mov.u32 %r1, %tid.x; mul.wide.u32 %rd2, %r1, 4; add.s64 %rd1, %rd1, %rd2;\n"
    "ld.global.u32 %r2, [%rd1+4]; ld.global.u32 %r3, [own];\n"
    "{ .param .b32 x; .param .b32 y; st.param.b32 [x], %r2; call (y), scaled, (x); ld.param.b32 %r2, [y]; }\n"
    "add.u32 %r2, %r2, %r3; st.global.u32 [%rd1+4], %r2;\n"
    "ld.param.u32 %r4, [says]; setp.ne.u32 %p, %r4, %r1; @%p ret;\n"
    "ld.global.u32 %r5, [factor]; st.local.v2.u32 [values], {%r2, %r5};\n"
    "mov.u64 %rd3, $str; cvta.global.u64 %rd3, %rd3; mov.u64 %rd4, values; cvta.local.u64 %rd4, %rd4;\n"
    "{ .param .b64 a; .param .b64 b; .param .b32 y; st.param.b64 [a], %rd3; st.param.b64 [b], %rd4; call (y), vprintf, (a, b); }\n"
    "ret; }\n";
static const char FUNCTION[] = HEADER
    ".visible .global .align 4 .u32 factor = 2;\n.global .align 4 .u32 own = 100;\n"
    ".visible .func (.param .b32 result) scaled(.param .b32 x) { .reg .b32 %r<4>;\n"
    "ld.param.b32 %r1, [x]; ld.global.u32 %r2, [factor]; ld.global.u32 %r3, [own]; mad.lo.u32 %r1, %r1, %r2, %r3;\n"
    "st.param.b32 [result], %r1; ret; }\n";

static PFN_cuLaunchKernelEx_v11060 launch;
static CUfunction kernel;
static CUstream stream;

// The kernel counts from 1, so its pointer lies before the numbers.
static void scale(CUdeviceptr numbers, unsigned speaker) {
    CUdeviceptr before = numbers - 4;
    void *arguments[] = {&before, &speaker};
    DONE(launch(&(CUlaunchConfig){1, 1, 1, 4, 1, 1, 0, stream}, kernel, arguments, NULL));
}

static unsigned first_of(CUdeviceptr numbers) {
    unsigned first;
    DONE(cuMemcpyDtoHAsync(&first, numbers, 4, stream));
    DONE(cuStreamSynchronize(stream));
    return first;
}

static size_t shared_bytes(int threads) { return 64 * threads; }

static void link_kernel(void) {
    CUlinkState link;
    CUlibrary library;
    CUkernel found;
    void *code;
    size_t size;
    int blocks, threads;
    DONE(cuLinkCreate(0, NULL, NULL, &link));
    DONE(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)KERNEL, sizeof KERNEL, "kernel", 0, NULL, NULL));
    DONE(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)FUNCTION, sizeof FUNCTION, "function", 0, NULL, NULL));
    DONE(cuLinkComplete(link, &code, &size));
    DONE(cuLibraryLoadData(&library, code, NULL, NULL, 0, NULL, NULL, 0));
    DONE(cuLibraryGetKernel(&found, library, "scale"));
    DONE(cuKernelGetFunction(&kernel, found));
    DONE(cuOccupancyMaxPotentialBlockSize(&blocks, &threads, kernel, shared_bytes, 0, 256));
    REQUIRE(blocks > 0 && threads > 0 && threads <= 256);
}

// The numbers lie across the seam of two blocks, and outlast their mapping.
static void use_virtual_memory(void) {
    const CUmemAllocationProp kind = {CU_MEM_ALLOCATION_TYPE_PINNED, 0, {CU_MEM_LOCATION_TYPE_DEVICE}};
    const CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle blocks[2];
    CUdeviceptr start;
    size_t size;
    DONE(cuMemGetAllocationGranularity(&size, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    DONE(cuMemAddressReserve(&start, 2 * size, 0, 0, 0));
    for (int i = 0; i < 2; i++) DONE(cuMemCreate(blocks + i, size, &kind, 0) || cuMemMap(start + i * size, size, 0, blocks[i], 0));
    DONE(cuMemSetAccess(start, 2 * size, &access, 1));
    DONE(cuMemsetD32Async(start + size - 8, 5, 4, stream));
    scale(start + size - 8, 3);
    DONE(cuStreamSynchronize(stream) || cuMemUnmap(start, 2 * size));
    DONE(cuMemMap(start, size, 0, blocks[1], 0) || cuMemSetAccess(start, size, &access, 1));
    REQUIRE(first_of(start) == 111);
    DONE(cuMemUnmap(start, size) || cuMemRelease(blocks[0]) || cuMemRelease(blocks[1]) || cuMemAddressFree(start, 2 * size));
}

static void use_pool(void) {
    CUmemoryPool pool;
    CUdeviceptr numbers;
    cuuint64_t used;
    DONE(cuMemPoolCreate(&pool, &(CUmemPoolProps){CU_MEM_ALLOCATION_TYPE_PINNED, 0, {CU_MEM_LOCATION_TYPE_DEVICE}}));
    DONE(cuMemAllocFromPoolAsync(&numbers, 512, pool, stream) || cuMemsetD2D32Async(numbers, 64, 1, 4, 2, stream));
    scale(numbers, 9);
    REQUIRE(first_of(numbers) == 103 && first_of(numbers + 64) == 1);
    DONE(cuMemFreeAsync(numbers, stream) || cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &used));
    REQUIRE(used == 512);
    DONE(cuStreamSynchronize(stream) || cuMemPoolDestroy(pool));
}

static void use_graph_memory(void) {
    CUgraph graph;
    CUgraphExec runnable;
    CUdeviceptr numbers;
    DONE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    DONE(cuMemAllocAsync(&numbers, 16, stream) || cuMemsetD32Async(numbers, 2, 4, stream));
    scale(numbers, 9);
    DONE(cuStreamEndCapture(stream, &graph) || cuGraphInstantiate(&runnable, graph, 0));
    for (int i = 0; i < 2; i++) {
        DONE(cuGraphLaunch(runnable, stream));
        REQUIRE(first_of(numbers) == 105);
        if (i) REQUIRE(cuGraphLaunch(runnable, stream) == CUDA_ERROR_INVALID_VALUE);
        DONE(cuMemFreeAsync(numbers, stream));
    }
}

int main(void) {
    CUcontext context;
    CUdriverProcAddressQueryResult status;
    void *absent;
    DONE(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
    DONE(cuGetProcAddress("cuLaunchKernelEx", (void **)&launch, 13000, 0, &status));
    DONE(cuGetProcAddress("cuAbsent", &absent, 13000, 0, &status));
    REQUIRE(!absent && status == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    DONE(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    link_kernel();
    use_virtual_memory();
    use_pool();
    use_graph_memory();
    puts("done");
}
