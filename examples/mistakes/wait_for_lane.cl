// The other lanes poll for the last one's result, which may never get to run.
// warpsafe: groups=1 group_size=16
kernel void share(global int *ready, global int *out) {
    if (get_local_id(0) != 15)
        while (atomic_or(ready, 0) == 0) {}  // <- divergent-spin, starvation
    if (get_local_id(0) == 15) atomic_xchg(ready, 42);
    out[get_local_id(0)] = atomic_or(ready, 0);
}
