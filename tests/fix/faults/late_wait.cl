// warpsafe: groups=1 group-size=64 target=intel in=int[64]:iota out=int[64]
// once repaired: out[0] == 63
kernel void k(global const int *in, global int *out) {
    local int tile[64];
    event_t copied = async_work_group_copy(tile, in, 64, 0);
    out[get_local_id(0)] = tile[63 - get_local_id(0)];
    wait_group_events(1, &copied);
}
