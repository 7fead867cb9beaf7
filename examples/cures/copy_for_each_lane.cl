// Every lane describes the whole copy.
// warpsafe: groups=1 group_size=64
kernel void reverse(global const int *in, global int *out) {
    local int tile[64];
    int i = get_local_id(0);
    event_t copied = async_work_group_copy(tile, in, 64, 0);
    wait_group_events(1, &copied);
    out[i] = tile[63 - i];
}
