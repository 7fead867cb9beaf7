// Every lane takes the lock that guards two words.
// warpsafe: groups=2 group_size=64 target=amd-gcn target=intel expect="tally[0] == 128"
kernel void tally_up(global atomic_int *lock, global int *tally, global const int *values) {
    int count = 1, sum = values[get_global_id(0)];
    while (atomic_exchange(lock, 1) != 0) {}  // <- divergent-spin
    tally[0] += count;
    tally[1] += sum;
    atomic_store(lock, 0);
}
