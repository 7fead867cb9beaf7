// The test guards the work, not the barrier.
// warpsafe: groups=2 group_size=64 n=100
kernel void differences(global const int *in, global int *out, int n) {
    local int tile[64];
    int i = get_local_id(0), at = get_global_id(0);
    if (at < n) tile[i] = in[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (at < n && i > 0) out[at] = tile[i] - tile[i - 1];
}
