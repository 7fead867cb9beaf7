// The barrier counts three warps, but only two come; the third waits for them elsewhere.
// warpsafe: groups=1 group_size=96
__global__ void two_of_three(int *out) {
    if (threadIdx.x < 64) asm volatile("bar.sync 1, 96;");  // <- barrier-count
    __syncthreads();
    out[threadIdx.x] = 1;
}
