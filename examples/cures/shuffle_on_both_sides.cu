// The branch chooses the value, and one shuffle follows it.
// warpsafe: groups=1 group_size=32
__global__ void swap_halves(const int *low, const int *high, int *out) {
    int i = threadIdx.x;
    int mine = i < 16 ? low[i] : high[i];
    out[i] = __shfl_xor_sync(0xffffffff, mine, 16);
}
