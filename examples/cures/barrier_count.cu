// The count is of the threads that come.
// warpsafe: groups=1 group_size=96
__global__ void two_of_three(int *out) {
    if (threadIdx.x < 64) asm volatile("bar.sync 1, 64;");
    __syncthreads();
    out[threadIdx.x] = 1;
}
