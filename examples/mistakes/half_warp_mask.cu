// Both halves of the warp vote, with the mask of the lower half.
// warpsafe: groups=1 group_size=32
__global__ void any_in_half(const int *flags, int *out) {
    int i = threadIdx.x;
    out[i] = __any_sync(0xffff, flags[i]);  // <- not-in-own-mask
}
