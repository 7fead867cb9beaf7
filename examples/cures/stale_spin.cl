// An atomic read goes to the cache that all compute units share.
// warpsafe: groups=2 group_size=1 target=hd7970
kernel void hand_over(volatile global int *ready) {
    if (get_group_id(0) == 0)
        atomic_xchg(ready, 1);
    else
        while (atomic_or(ready, 0) == 0) {}
}
