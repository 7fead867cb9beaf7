// Finishing in the last workgroup of a launch. One lane speaks for each, between two barriers.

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

// ---- Reduction. Each group leaves its part, and the last to finish combines them.

#define WS_REDUCE_WORDS(groups) (1u + (groups))
#define WSI_IN_FLIGHT 4u // loads of four words that a lane issues before it uses one

WSI_OVER_ARRAYS
WSI_FUNCTION void wsi_device_reduce(ws_group group, uint op, ws_ptr state, wsi_array values, uint count,
                                    wsi_array result) {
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

WSI_DEVICE_FUNCTION(ws_device_reduce_uint, wsi_device_reduce, uint, WSI_UINT)
WSI_DEVICE_FUNCTION(ws_device_reduce_int, wsi_device_reduce, int, WSI_INT)
WSI_DEVICE_FUNCTION(ws_device_reduce_float, wsi_device_reduce, float, WSI_FLOAT)
