// A fence on each side ties the data to the flag.
// warpsafe: groups=2 group_size=1
kernel void publish(global int *data, global int *ready, global int *out) {
    if (get_group_id(0) == 0) {
        *data = 42;
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device);
        atomic_xchg(ready, 1);
    } else if (atomic_or(ready, 0)) {
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device);
        *out = *data;
    }
}
