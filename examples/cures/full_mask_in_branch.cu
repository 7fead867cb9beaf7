// The threads vote on who takes part, before they branch.
// warpsafe: groups=1 group_size=32 n=20 values=int[20]:iota
__global__ void first_of_warp(const int *values, int *out, int n) {
    int i = threadIdx.x;
    unsigned mask = __ballot_sync(0xffffffff, i < n);
    if (i < n) out[i] = __shfl_sync(mask, values[i], 0);
    __syncthreads();
    if (i == 0) out[n] = out[n - 1];
}
