// `volatile` keeps the load in the loop, but a compute unit's cache may still answer it.
// warpsafe: groups=2 group_size=1 target=hd7970
kernel void hand_over(volatile global int *ready) {
    if (get_group_id(0) == 0)
        atomic_xchg(ready, 1);
    else
        while (*ready == 0) {}  // <- stale-read, volatile-read
}
