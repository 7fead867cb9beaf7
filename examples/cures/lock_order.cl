// Both take the lower lock first.
// warpsafe: groups=2 group_size=1 target=amd-rdna
kernel void transfer(global atomic_int *locks, global int *balance) {
    int from = get_group_id(0), to = 1 - from;
    int first = min(from, to), second = max(from, to);
    while (atomic_exchange(&locks[first], 1) != 0) {}
    while (atomic_exchange(&locks[second], 1) != 0) {}
    balance[from] -= 10;
    balance[to] += 10;
    atomic_store(&locks[second], 0);
    atomic_store(&locks[first], 0);
}
