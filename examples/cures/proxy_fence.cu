// Each thread has a proxy fence between its store and the barrier.
// warpsafe: groups=1 group_size=64 target=nvidia-volta
__global__ void reverse(const int *in, int *out) {
    __shared__ __align__(16) int tile[64];
    tile[63 - threadIdx.x] = in[threadIdx.x];
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    if (threadIdx.x == 0)
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;"
                     "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
                     :: "l"(out), "l"(__cvta_generic_to_shared(tile)) : "memory");
}
