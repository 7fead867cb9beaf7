// Every path sets the pointer.
// warpsafe: groups=1 group_size=3
kernel void route(global int *even, global int *odd) {
    int i = get_global_id(0);
    global int *out = i % 2 ? odd : even;
    out[i] = i;
}
