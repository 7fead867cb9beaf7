// Within a workgroup, a barrier does the waiting.
// warpsafe: groups=1 group_size=16
kernel void share(global int *ready, global int *out) {
    if (get_local_id(0) == 15) atomic_xchg(ready, 42);
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[get_local_id(0)] = atomic_or(ready, 0);
}
