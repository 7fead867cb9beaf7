// Each half has its own mask.
// warpsafe: groups=1 group_size=32
__global__ void any_in_half(const int *flags, int *out) {
    int i = threadIdx.x;
    out[i] = __any_sync(0xffffu << (i & 16), flags[i]);
}
