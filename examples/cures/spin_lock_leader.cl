// The group combines its values first, and one lane takes the lock for all. A lock between workgroups still needs
// a device that keeps started groups running, which Apple's and Mali's need not.
// warpsafe: groups=2 group_size=64 target=amd-gcn target=intel expect="tally[0] == 128"
kernel void tally_up(global atomic_int *lock, global int *tally, global const int *values) {
    local int sum;
    int count = get_local_size(0);
    if (get_local_id(0) == 0) sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&sum, values[get_global_id(0)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) != 0) return;

    while (atomic_exchange(lock, 1) != 0) {}
    tally[0] += count;
    tally[1] += sum;
    atomic_store(lock, 0);
}
