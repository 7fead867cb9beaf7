// Lanes with no data leave their slot unwritten, and it is added in.
// warpsafe: groups=1 group_size=64 n=50
kernel void pair_sums(global const int *in, global int *out, int n) {
    local int slots[64];
    int i = get_local_id(0);
    if (i < n) slots[i] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < 32) out[i] = slots[i] + slots[i + 32];  // <- never-written
}
