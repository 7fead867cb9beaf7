// The barrier is told the number of elements, and the copy brings four times as many bytes.
// warpsafe: groups=1 group_size=64 target=nvidia-volta
__global__ void reverse(const int *in, int *out) {
    __shared__ __align__(16) int tile[64];
    __shared__ unsigned long long full;
    const unsigned barrier = __cvta_generic_to_shared(&full), t = threadIdx.x;
    if (t == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(barrier));
    __syncthreads();
    if (t == 0) {
        const unsigned bytes = 64;
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: "r"(barrier), "r"(bytes));
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];"
                     :: "l"(__cvta_generic_to_shared(tile)), "l"(in), "r"(barrier) : "memory");
    }
    unsigned done = 0;
    while (!done)  // <- byte-count
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                     : "=r"(done) : "r"(barrier) : "memory");
    out[t] = tile[63 - t];
}
