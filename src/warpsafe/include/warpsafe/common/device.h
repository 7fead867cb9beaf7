// What the workgroups of a launch do together. One lane speaks for each, between two barriers.

WSI_FUNCTION uint wsi_draw(ws_group group, ws_ptr counter) {
    return ws_group_broadcast(group, 0u, group.lane == 0u ? WSI_ADD(WS_AT(counter), 1u) : 0u);
}

#define WS_GROUP_FOR_EACH(group, counter, count, index) \
    for (uint index = wsi_draw(group, counter); index < (count); index = wsi_draw(group, counter))

WSI_FUNCTION bool ws_is_last_group(ws_group group, ws_ptr counter) {
    uint earlier = 0u;
    ws_group_barrier();
    if (group.lane == 0u) {
        ws_release();
        earlier = WSI_ADD(WS_AT(counter), 1u);
        ws_acquire();
        if (earlier == group.count - 1u) ws_store(counter, 0u);
        WSI_SCRATCH(group, 0u) = earlier;
    }
    ws_group_barrier();
    earlier = WSI_SCRATCH(group, 0u);
    wsi_sync_scratch();
    return earlier == group.count - 1u;
}

// ---- The barrier. Only groups that have started can be waited for, so they first agree on who those are (Sorensen et
// al., Portable Inter-workgroup Barrier Synchronisation for GPUs). Here each draws a number, and the first to tire of
// watching others arrive fixes how many take part.

#define WS_BARRIER_WORDS 3u
#define WSI_STARTED 0u
#define WSI_RESIDENTS 1u
#define WSI_ARRIVALS 2u

WSI_STRUCT(ws_residents) {
    uint index, count; // a group takes part if index < count
    ws_ptr state;
};

WSI_FUNCTION uint wsi_count_residents(ws_group group, ws_ptr state) {
    uint started = ws_load(state + WSI_STARTED), patience = WS_PATIENCE;
    while (started < group.count && patience != 0u && ws_load(state + WSI_RESIDENTS) == 0u) {
        uint now = ws_load(state + WSI_STARTED);
        patience = now > started ? WS_PATIENCE : patience - 1u;
        started = now;
    }
    uint fixed_earlier = WSI_CAS(WS_AT(state + WSI_RESIDENTS), 0u, started);
    return fixed_earlier != 0u ? fixed_earlier : started;
}

WSI_FUNCTION ws_residents ws_discover_residents(ws_group group, ws_ptr state) {
    ws_residents residents;
    residents.state = state;
    residents.index = wsi_draw(group, state + WSI_STARTED);
    residents.count = ws_group_broadcast(group, 0u, group.lane == 0u ? wsi_count_residents(group, state) : 0u);
    return residents;
}

// The arrivals of one round add up to the top bit, so its flip opens the barrier and nothing needs resetting.
WSI_FUNCTION void ws_device_barrier(ws_group group, ws_residents residents) {
    ws_ptr arrivals = residents.state + WSI_ARRIVALS;
    uint share = residents.index == 0u ? WSI_SIGN - (residents.count - 1u) : 1u;
    ws_group_barrier();
    if (group.lane == 0u) {
        ws_release();
        uint before = WSI_ADD(WS_AT(arrivals), share), now = before + share;
#ifdef WS_SPIN_LIMIT
        for (uint trips = 0u; (now ^ before) < WSI_SIGN && trips < WS_SPIN_LIMIT; trips++) now = ws_load(arrivals);
#else
        while ((now ^ before) < WSI_SIGN) now = ws_load(arrivals);
#endif
        ws_acquire();
    }
    ws_group_barrier();
}

// ---- Reduction. Each group leaves its part, and the last to finish combines them.

#define WS_REDUCE_WORDS(groups) (1u + (groups))
#define WSI_IN_FLIGHT 4u // loads of four words that a lane issues before it uses one

WSI_FUNCTION wsi_quad wsi_keys(uint op, wsi_quad quad) {
    quad.x = wsi_key(op, quad.x);
    quad.y = wsi_key(op, quad.y);
    quad.z = wsi_key(op, quad.z);
    quad.w = wsi_key(op, quad.w);
    return quad;
}

WSI_FUNCTION uint wsi_fold(uint op, wsi_quad keys) {
    return wsi_combine(op, wsi_combine(op, keys.x, keys.y), wsi_combine(op, keys.z, keys.w));
}

WSI_FUNCTION uint wsi_fold_range(uint op, ws_ptr values, uint start, uint end, uint stride) {
    uint key = wsi_identity(op);
    for (uint at = start; at < end; at += stride) key = wsi_combine(op, key, wsi_key(op, WS_AT(values + at)));
    return key;
}

WSI_FUNCTION void wsi_device_reduce(ws_group group, uint op, ws_ptr state, ws_ptr values, uint count, ws_ptr result) {
    uint tile_size = 4u * WSI_IN_FLIGHT * group.size, key = wsi_identity(op);
    uint tiles = WSI_HAS_QUADS(values) ? count / tile_size : 0u;
    for (uint tile = group.index; tile < tiles; tile += group.count) {
        wsi_quad quads[WSI_IN_FLIGHT];
        WSI_UNROLL for (uint i = 0u; i < WSI_IN_FLIGHT; i++)
            quads[i] = wsi_read_quad(values + tile * tile_size + 4u * (i * group.size + group.lane));
        WSI_UNROLL for (uint i = 0u; i < WSI_IN_FLIGHT; i++)
            key = wsi_combine(op, key, wsi_fold(op, wsi_keys(op, quads[i])));
    }
    uint rest = tiles * tile_size + group.index * group.size + group.lane;
    key = wsi_combine(op, key, wsi_fold_range(op, values, rest, count, group.count * group.size));
    key = wsi_group_reduce(group, op, key);
    if (group.lane == 0u) WSI_WRITE(state + 1u + group.index, key);

    // Every group goes through the last reduction, since some compilers mishandle barriers under a condition.
    uint parts = ws_is_last_group(group, state) ? group.count : 0u;
    key = wsi_identity(op);
    for (uint part = group.lane; part < parts; part += group.size)
        key = wsi_combine(op, key, WSI_READ(state + 1u + part));
    key = wsi_group_reduce(group, op, key);
    if (parts != 0u && group.lane == 0u) WS_AT(result) = wsi_bits_of(op, key);
}

#define WSI_DEVICE_FUNCTION(name, inner, type, tag) \
    WSI_FUNCTION void name(ws_group group, uint op, ws_ptr state, WSI_INPUT(type) values, uint count, \
                           WSI_POINTER(type) results) { \
        inner(group, tag + op, state, WSI_WORDS(values), count, WSI_WORDS(results)); \
    }

WSI_DEVICE_FUNCTION(ws_device_reduce_uint, wsi_device_reduce, uint, WSI_UINT)
WSI_DEVICE_FUNCTION(ws_device_reduce_int, wsi_device_reduce, int, WSI_INT)
WSI_DEVICE_FUNCTION(ws_device_reduce_float, wsi_device_reduce, float, WSI_FLOAT)
