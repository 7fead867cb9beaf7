// Even and odd lanes each pass the barrier twice, but never on the same trip.
// warpsafe: groups=1 group_size=64
kernel void take_turns(global int *counts) {
    int i = get_local_id(0);
    for (int turn = 0; turn < 4; turn++) {
        if (turn % 2 != i % 2) continue;
        counts[i] += 1;
        barrier(CLK_GLOBAL_MEM_FENCE);  // <- different-trip
    }
}
