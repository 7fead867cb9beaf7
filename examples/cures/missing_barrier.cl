// The barrier puts every write before every read.
// warpsafe: groups=2 group_size=64
kernel void reverse(global int *data) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = tile[63 - i];
}
