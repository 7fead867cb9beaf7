// Each block copies a row of a tensor, and adds up its neighbour's. The launch gives the clusters their size.
#include <cuda.h>

#include "check.h"

__global__ void neighbours(const __grid_constant__ CUtensorMap map, int *sums) {
    __shared__ __align__(128) int row[4];
    __shared__ unsigned long long full;
    const unsigned barrier = __cvta_generic_to_shared(&full), tile = __cvta_generic_to_shared(row);
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async; mbarrier.arrive.expect_tx.shared.b64 _, [%0], 16;" :: "r"(barrier));
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {0, %2}], [%3];"
                 :: "r"(tile), "l"(&map), "r"(blockIdx.x), "r"(barrier) : "memory");
    unsigned done = 0;
    for (int tries = 0; !done && tries < 1 << 20; tries++)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                     : "=r"(done) : "r"(barrier) : "memory");
    __cluster_barrier_arrive(), __cluster_barrier_wait();
    const int *theirs = (int *)__cluster_map_shared_rank(row, (__clusterRelativeBlockRank() + 1) % __clusterSizeInBlocks());
    sums[blockIdx.x] = theirs[0] + theirs[3];
    __cluster_barrier_arrive(), __cluster_barrier_wait();
}

__global__ void __cluster_dims__(2, 1, 1) pairs(int *sums) { sums[blockIdx.x] = 0; }

// What a program learns before it launches: a fixed cluster's size, and that a graph must be instantiated again.
void ask(int *sums) {
    cudaFuncAttributes attributes;
    OK(cudaFuncGetAttributes(&attributes, pairs));
    REQUIRE(attributes.requiredClusterWidth == 2 && attributes.requiredClusterHeight == 1);

    cudaStream_t stream;
    cudaGraph_t graphs[2];
    OK(cudaStreamCreate(&stream));
    for (int i = 0; i < 2; i++) {
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        if (i) pairs<<<2, 1, 0, stream>>>(sums);
        else OK(cudaMemsetAsync(sums, 0, 8, stream));
        OK(cudaStreamEndCapture(stream, &graphs[i]));
    }
    cudaGraphExec_t instance;
    cudaGraphExecUpdateResultInfo why;
    OK(cudaGraphInstantiate(&instance, graphs[0], 0));
    OK(cudaGraphExecUpdate(instance, graphs[0], &why));
    REQUIRE(cudaGraphExecUpdate(instance, graphs[1], &why) == cudaErrorGraphExecUpdateFailure);
    REQUIRE(why.result == cudaGraphExecUpdateErrorNodeTypeChanged);
}

int main() {
    int host[32], *numbers, *sums;
    for (int i = 0; i < 32; i++) host[i] = i;
    OK(cudaMalloc(&numbers, sizeof host));
    OK(cudaMemcpy(numbers, host, sizeof host, cudaMemcpyHostToDevice));
    OK(cudaMallocManaged(&sums, 16));

    decltype(cuTensorMapEncodeTiled) *encode;
    OK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000, cudaEnableDefault));
    const cuuint64_t size[] = {8, 4}, strides[] = {32};
    const cuuint32_t box[] = {4, 1}, steps[] = {1, 1};
    CUtensorMap map;
    REQUIRE(!encode(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, numbers, size, strides, box, steps, {}, {}, {}, {}));

    for (unsigned blocks = 2; blocks <= 4; blocks++) {
        cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
        cluster.val.clusterDim = {blocks, 1, 1};
        const cudaLaunchConfig_t launch = {4, 1, 0, nullptr, &cluster, 1};
        const cudaError_t error = cudaLaunchKernelEx(&launch, neighbours, map, sums);
        OK(cudaDeviceSynchronize());
        printf("%s %d %d %d %d\n", cudaGetErrorName(error), sums[0], sums[1], sums[2], sums[3]);
    }
    ask(sums);
}
