// Lanes past the end of the data return, and leave the others at the barrier.
// warpsafe: groups=2 group_size=64 n=100
kernel void differences(global const int *in, global int *out, int n) {
    local int tile[64];
    int i = get_local_id(0), at = get_global_id(0);
    if (at >= n) return;
    tile[i] = in[at];
    barrier(CLK_LOCAL_MEM_FENCE);  // <- skipped-barrier
    if (i > 0) out[at] = tile[i] - tile[i - 1];
}
