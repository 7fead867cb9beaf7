// OpenCL 1.x has no wider fence, so the data moves by atomics alone. Here it is its own flag.
// warpsafe: groups=2 group_size=1
kernel void publish(global int *data, global int *out) {
    if (get_group_id(0) == 0) {
        atomic_xchg(data, 42);
    } else {
        int value = atomic_or(data, 0);
        if (value != 0) *out = value;
    }
}
