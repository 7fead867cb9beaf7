// The barrier names local memory, but the data is global.
// warpsafe: groups=1 group_size=64
kernel void rotate_left(global int *scratch, global int *out) {
    int i = get_local_id(0);
    scratch[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = scratch[(i + 1) % 64];  // <- wrong-space
}
