// warpsafe: groups=2 group-size=1 target=amd-rdna flag=int[1] data=int[2]
// once repaired: data[1] == 7
kernel void k(global atomic_int *flag, global int *data) {
    if (get_group_id(0) == 0) {
        data[0] = 7;
        atomic_store_explicit(flag, 1, memory_order_relaxed, memory_scope_device);
    } else {
        while (!atomic_load_explicit(flag, memory_order_relaxed, memory_scope_device)) {}
        data[1] = data[0];
    }
}
