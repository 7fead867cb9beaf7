// The flag can overtake the data that it announces.
// warpsafe: groups=2 group_size=1
kernel void publish(global int *data, global int *ready, global int *out) {
    if (get_group_id(0) == 0) {
        *data = 42;
        atomic_xchg(ready, 1);
    } else if (atomic_or(ready, 0)) {
        *out = *data;  // <- missing-fence
    }
}
