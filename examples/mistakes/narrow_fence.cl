// mem_fence orders memory only within a workgroup.
// warpsafe: groups=2 group_size=1
kernel void publish(global int *data, global int *ready, global int *out) {
    if (get_group_id(0) == 0) {
        *data = 42;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_xchg(ready, 1);
    } else if (atomic_or(ready, 0)) {
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        *out = *data;  // <- narrow-scope
    }
}
