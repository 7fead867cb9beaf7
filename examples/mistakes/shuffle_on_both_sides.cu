// The two sides of a branch meet in a shuffle, which needs Volta or later.
// warpsafe: groups=1 group_size=32
__global__ void swap_halves(const int *low, const int *high, int *out) {
    int i = threadIdx.x;
    if (i < 16)
        out[i] = __shfl_xor_sync(0xffffffff, low[i], 16);  // <- mask-spans-branches
    else
        out[i] = __shfl_xor_sync(0xffffffff, high[i], 16);
}
