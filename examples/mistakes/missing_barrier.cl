// Each lane reads what another wrote, perhaps before it did.
// warpsafe: groups=2 group_size=64
kernel void reverse(global int *data) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = data[get_global_id(0)];
    data[get_global_id(0)] = tile[63 - i];  // <- missing-barrier
}
