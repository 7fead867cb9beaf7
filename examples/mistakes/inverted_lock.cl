// atomic_cmpxchg returns the old value, not success: this loop lets in everyone who fails.
// warpsafe: groups=3 group_size=1 target=amd-rdna
kernel void count(global int *lock, global int *counter) {
    while (!atomic_cmpxchg(lock, 0, 1)) {}
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device);
    *counter += 1;  // <- broken-lock
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device);
    atomic_xchg(lock, 0);
}
