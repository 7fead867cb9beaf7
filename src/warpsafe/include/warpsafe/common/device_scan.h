// An exclusive scan in one pass, with no group waiting for another (Smith, Levien and Owens, Decoupled Fallback).
//
// Each group posts its tile's total, then looks back over the earlier tiles until it meets one that has posted a total
// of everything up to it. Where a tile has posted nothing for too long, the group adds that tile up itself.

#ifndef WS_SCAN_ITEMS
#define WS_SCAN_ITEMS 32u // for each lane; a multiple of 4
#endif
#define WS_SCAN_TILES(count, group_size) (((count) + WS_SCAN_ITEMS * (group_size) - 1u) / (WS_SCAN_ITEMS * (group_size)))
#define WS_SCAN_WORDS(count, group_size) (2u * WS_SCAN_TILES(count, group_size))
#define WSI_QUADS (WSI_CAST(uint, WS_SCAN_ITEMS) / 4u)

#define WSI_UNKNOWN 0u
#define WSI_OWN_TOTAL 1u
#define WSI_RUNNING_TOTAL 2u

WSI_STRUCT(wsi_post) { uint stage, key; };

// A post carries its stage in the same atomic as its value, so it needs no fence, and a later stage wins.
#if defined(WS_CUDA_H) || defined(WS_HIP_H)
WSI_FUNCTION void wsi_write_post(ws_ptr state, uint tile, uint stage, uint key) {
    WSI_MAX_64((ws_u64 *)state + tile, ws_make_64(key, stage));
}
WSI_FUNCTION wsi_post wsi_read_post(ws_ptr state, uint tile) {
    ws_u64 both = WSI_LOAD_64((ws_u64 *)state + tile);
    return {ws_high(both), ws_low(both)};
}
#else
WSI_FUNCTION void wsi_write_post(ws_ptr state, uint tile, uint stage, uint key) {
    WSI_MAX(WS_AT(state + 2u * tile), stage << 16 | (key & 0xFFFFu));
    WSI_MAX(WS_AT(state + 2u * tile + 1u), stage << 16 | key >> 16);
}
WSI_FUNCTION wsi_post wsi_read_post(ws_ptr state, uint tile) {
    uint low = ws_load(state + 2u * tile), high = ws_load(state + 2u * tile + 1u);
    wsi_post post;
    post.stage = low >> 16 == high >> 16 ? low >> 16 : WSI_UNKNOWN;
    post.key = high << 16 | (low & 0xFFFFu);
    return post;
}
#endif

WSI_STRUCT(wsi_lookback) {
    uint missing; // tiles, from the first, that `key` does not cover yet
    uint key;
};

// By the group's first row, a tile for each lane. It stops at the first tile, or at one that tried its patience.
WSI_FUNCTION wsi_lookback wsi_look_back(uint op, ws_ptr state, wsi_lookback back) {
    uint lane = WSI_ROW_LANE, width = WSI_ROW_WIDTH, patience = WS_PATIENCE + 1u;
    while (back.missing != 0u && patience != 0u) {
        wsi_post post = wsi_read_post(state, back.missing - 1u - min(lane, back.missing - 1u));
        uint reach = post.stage == WSI_UNKNOWN ? 2u * lane : post.stage == WSI_RUNNING_TOTAL ? 2u * lane + 1u : WS_NONE;
        reach = min(wsi_row_reduce(WS_MIN, reach), 2u * width); // odd if it ends on a running total
        uint taken = (reach + 1u) / 2u;
        back.key = wsi_combine(op, wsi_row_reduce(op, lane < taken ? post.key : wsi_identity(op)), back.key);
        back.missing = reach % 2u == 1u ? 0u : back.missing - taken;
        patience = taken != 0u ? WS_PATIENCE + 1u : patience - 1u;
    }
    return back;
}

// Tile 0 only ever posts a running total, which ends every look back.
WSI_FUNCTION uint wsi_first_stage(uint tile) { return tile == 0u ? WSI_RUNNING_TOTAL : WSI_OWN_TOTAL; }

WSI_OVER_ARRAYS
WSI_FUNCTION uint wsi_total_before(ws_group group, uint op, ws_ptr state, wsi_array values, uint tile, uint own_total) {
    uint tile_size = 4u * WSI_QUADS * group.size;
    if (group.lane == 0u) wsi_write_post(state, tile, wsi_first_stage(tile), own_total);
    wsi_lookback back;
    back.missing = tile;
    back.key = wsi_identity(op);
    while (true) {
        if (group.lane == WSI_ROW_LANE) back = wsi_look_back(op, state, back);
        if (group.lane == 0u && back.missing == 0u)
            wsi_write_post(state, tile, WSI_RUNNING_TOTAL, wsi_combine(op, back.key, own_total));
        back.missing = ws_group_broadcast(group, 0u, back.missing);
        if (back.missing == 0u) break;

        back.missing--;
        uint start = back.missing * tile_size;
        uint share = wsi_fold_range(op, values, start + group.lane, start + tile_size, group.size);
        uint total = wsi_group_reduce(group, op, share);
        // Floats round differently in another order, and two posts of one stage must agree.
        if (group.lane == 0u && op != WSI_FLOAT + WS_ADD)
            wsi_write_post(state, back.missing, wsi_first_stage(back.missing), total);
        back.key = wsi_combine(op, total, back.key);
    }
    return ws_group_broadcast(group, 0u, back.key);
}

WSI_OVER_ARRAYS
WSI_FUNCTION wsi_quad wsi_ragged_keys(uint op, wsi_array values, uint at, uint count) {
    wsi_quad keys;
    keys.x = at < count ? wsi_key(op, WS_AT(values + at)) : wsi_identity(op);
    keys.y = at + 1u < count ? wsi_key(op, WS_AT(values + at + 1u)) : wsi_identity(op);
    keys.z = at + 2u < count ? wsi_key(op, WS_AT(values + at + 2u)) : wsi_identity(op);
    keys.w = at + 3u < count ? wsi_key(op, WS_AT(values + at + 3u)) : wsi_identity(op);
    return keys;
}

WSI_OVER_ARRAYS
WSI_FUNCTION void wsi_write_ragged(wsi_array results, uint at, uint count, wsi_quad quad) {
    if (at < count) WS_AT(results + at) = quad.x;
    if (at + 1u < count) WS_AT(results + at + 1u) = quad.y;
    if (at + 2u < count) WS_AT(results + at + 2u) = quad.z;
    if (at + 3u < count) WS_AT(results + at + 3u) = quad.w;
}

WSI_FUNCTION wsi_quad wsi_scan_quad(uint op, uint before, wsi_quad keys) {
    wsi_quad sums;
    sums.x = before;
    sums.y = wsi_combine(op, sums.x, keys.x);
    sums.z = wsi_combine(op, sums.y, keys.y);
    sums.w = wsi_combine(op, sums.z, keys.z);
    return sums;
}

WSI_FUNCTION wsi_quad wsi_finish_quad(uint op, uint before, wsi_quad sums) {
    sums.x = wsi_bits_of(op, wsi_combine(op, before, sums.x));
    sums.y = wsi_bits_of(op, wsi_combine(op, before, sums.y));
    sums.z = wsi_bits_of(op, wsi_combine(op, before, sums.z));
    sums.w = wsi_bits_of(op, wsi_combine(op, before, sums.w));
    return sums;
}

// A row has a stretch of the tile to itself, and its lanes read neighbouring quads.
WSI_OVER_ARRAYS
WSI_FUNCTION void wsi_scan_tile(ws_group group, uint op, ws_ptr state, wsi_array values, uint count,
                                wsi_array results, uint tile) {
    uint items = 4u * WSI_QUADS, lane = WSI_ROW_LANE, stride = 4u * WSI_ROW_WIDTH;
    uint first = (tile * group.size + group.lane - lane) * items + 4u * lane;
    bool is_full = (tile + 1u) * group.size * items <= count && WSI_HAS_QUADS(values) && WSI_HAS_QUADS(results);

    wsi_quad quads[WSI_QUADS];
    if (is_full) {
        WSI_UNROLL for (uint i = 0u; i < WSI_QUADS; i++)
            quads[i] = wsi_keys(op, wsi_read_quad(values + first + i * stride));
    } else {
        WSI_UNROLL for (uint i = 0u; i < WSI_QUADS; i++)
            quads[i] = wsi_ragged_keys(op, values, first + i * stride, count);
    }

    uint row_total = wsi_identity(op);
    WSI_UNROLL for (uint i = 0u; i < WSI_QUADS; i++) {
        wsi_sums row = wsi_row_scan(op, wsi_fold(op, quads[i]));
        quads[i] = wsi_scan_quad(op, wsi_combine(op, row_total, row.before), quads[i]);
        row_total = wsi_combine(op, row_total, row.total);
    }
    wsi_sums sums = wsi_group_scan(group, op, lane == WSI_ROW_WIDTH - 1u ? row_total : wsi_identity(op));
    uint before = wsi_combine(op, wsi_total_before(group, op, state, values, tile, sums.total), sums.before);

    WSI_UNROLL for (uint i = 0u; i < WSI_QUADS; i++) {
        wsi_quad quad = wsi_finish_quad(op, before, quads[i]);
        if (is_full) wsi_write_quad(results + first + i * stride, quad);
        else wsi_write_ragged(results, first + i * stride, count, quad);
    }
}

WSI_OVER_ARRAYS
WSI_FUNCTION void wsi_device_scan(ws_group group, uint op, ws_ptr state, wsi_array values, uint count,
                                  wsi_array results) {
    for (uint tile = group.index; tile * group.size * 4u * WSI_QUADS < count; tile += group.count)
        wsi_scan_tile(group, op, state, values, count, results, tile);
}

WSI_DEVICE_FUNCTION(ws_device_scan_uint, wsi_device_scan, uint, WSI_UINT)
WSI_DEVICE_FUNCTION(ws_device_scan_int, wsi_device_scan, int, WSI_INT)
WSI_DEVICE_FUNCTION(ws_device_scan_float, wsi_device_scan, float, WSI_FLOAT)
