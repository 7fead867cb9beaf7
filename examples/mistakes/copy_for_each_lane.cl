// Each lane asks for its own element, but an asynchronous copy is one request of the whole workgroup.
// warpsafe: groups=1 group_size=64
kernel void reverse(global const int *in, global int *out) {
    local int tile[64];
    int i = get_local_id(0);
    event_t copied = async_work_group_copy(tile + i, in + i, 1, 0);  // <- group-misuse
    wait_group_events(1, &copied);
    out[i] = tile[63 - i];
}
