// The third lane's pointer is never set.
// warpsafe: groups=1 group_size=3
kernel void route(global int *even, global int *odd) {
    int i = get_global_id(0);
    global int *out = 0;
    if (i == 0) out = even;
    if (i == 1) out = odd;
    out[i] = i;  // <- wild-pointer
}
