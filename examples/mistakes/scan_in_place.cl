// Within one step, a lane reads the slot that another is updating.
// warpsafe: groups=1 group_size=64 data=int[64]:1 expect="data[63] == 64"
kernel void scan(global int *data) {
    local int sums[64];
    int i = get_local_id(0);
    sums[i] = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 1; step < 64; step *= 2) {
        if (i >= step) sums[i] += sums[i - step];  // <- missing-barrier
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    data[i] = sums[i];
}
