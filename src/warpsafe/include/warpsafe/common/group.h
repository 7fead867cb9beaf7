// Reductions and exclusive scans over a subgroup and over a workgroup. Without subgroups, each lane is one.

#if !WS_SUBGROUPS
WSI_FUNCTION uint ws_subgroup_lane() { return 0u; }
#endif

WSI_FUNCTION uint wsi_subgroup_reduce(uint op, uint key) {
#ifdef WSI_REDUCE_ADD
    if (op == WSI_FLOAT + WS_ADD) return ws_bits(WSI_REDUCE_ADD(ws_float(key)));
    if (WSI_KIND(op) == WS_ADD) return WSI_REDUCE_ADD(key);
    return WSI_KIND(op) == WS_MIN ? WSI_REDUCE_MIN(key) : WSI_REDUCE_MAX(key);
#else
    return wsi_row_reduce(op, key);
#endif
}

WSI_FUNCTION uint wsi_subgroup_scan(uint op, uint key) {
#ifdef WSI_SCAN_ADD
    if (op == WSI_FLOAT + WS_ADD) return ws_bits(WSI_SCAN_ADD(ws_float(key)));
    if (WSI_KIND(op) == WS_ADD) return WSI_SCAN_ADD(key);
#ifdef WSI_SCAN_MIN
    return WSI_KIND(op) == WS_MIN ? WSI_SCAN_MIN(key) : WSI_SCAN_MAX(key);
#else
    // The first lane with the best key gives it to those after it. Then the lanes before that one do the same.
    uint lane = ws_subgroup_lane(), before = wsi_identity(op), end = WS_NONE;
    while (end != 0u) {
        uint best = wsi_subgroup_reduce(op, lane < end ? key : wsi_identity(op));
        uint first = WSI_REDUCE_MIN(key == best ? lane : WS_NONE);
        if (first < lane && lane <= end) before = best;
        end = first;
    }
    return before;
#endif
#else
    return wsi_row_scan(op, key).before;
#endif
}

// Each of these ends with a barrier, so the next may use the scratch memory at once.

WSI_FUNCTION uint ws_group_broadcast(ws_group group, uint lane, uint value) {
    if (group.lane == lane) WSI_SCRATCH(group, 0u) = value;
    wsi_sync_scratch();
    value = WSI_SCRATCH(group, 0u);
    wsi_sync_scratch();
    return value;
}

#ifdef WS_AT
WSI_FUNCTION uint wsi_draw(ws_group group, ws_ptr counter) {
    return ws_group_broadcast(group, 0u, group.lane == 0u ? WSI_ADD(WS_AT(counter), 1u) : 0u);
}

#define WS_GROUP_FOR_EACH(group, counter, count, index) \
    for (uint index = wsi_draw(group, counter); index < (count); index = wsi_draw(group, counter))
#endif

#define WSI_RUN 17u // lanes that one lane scans by itself; odd, so that the runs start in different banks

WSI_FUNCTION wsi_sums wsi_group_scan(ws_group group, uint op, uint key) {
#ifdef WSI_ROWS_ARE_SUBGROUPS
    uint own = WSI_SUBGROUP_ID, runs = WSI_SUBGROUP_COUNT(group);
    wsi_sums sums = wsi_row_scan(op, key);
    if (WSI_ROW_LANE == 0u) WSI_SCRATCH(group, own) = sums.total;
    wsi_sync_scratch();
#define WSI_TOTAL_OF(run) WSI_SCRATCH(group, run)
#else
    uint own = group.lane / WSI_RUN, runs = (group.size + WSI_RUN - 1u) / WSI_RUN;
    WSI_SCRATCH(group, group.lane) = key;
    wsi_sync_scratch();
    for (uint at = group.lane * WSI_RUN + 1u; at < min((group.lane + 1u) * WSI_RUN, group.size); at++)
        WSI_SCRATCH(group, at) = wsi_combine(op, WSI_SCRATCH(group, at - 1u), WSI_SCRATCH(group, at));
    wsi_sync_scratch();
    wsi_sums sums;
    sums.before = group.lane % WSI_RUN == 0u ? wsi_identity(op) : WSI_SCRATCH(group, group.lane - 1u);
#define WSI_TOTAL_OF(run) WSI_SCRATCH(group, min((run + 1u) * WSI_RUN, group.size) - 1u)
#endif
    sums.total = wsi_identity(op);
    for (uint run = 0u; run < runs; run++) {
        if (run == own) sums.before = wsi_combine(op, sums.total, sums.before);
        sums.total = wsi_combine(op, sums.total, WSI_TOTAL_OF(run));
    }
    wsi_sync_scratch();
    return sums;
}

WSI_FUNCTION uint wsi_group_reduce(ws_group group, uint op, uint key) {
#ifdef WSI_SUBGROUP_ID
    key = wsi_subgroup_reduce(op, key);
    if (ws_subgroup_lane() == 0u) WSI_SCRATCH(group, WSI_SUBGROUP_ID) = key;
    wsi_sync_scratch();
    key = wsi_identity(op);
    for (uint each = 0u; each < WSI_SUBGROUP_COUNT(group); each++)
        key = wsi_combine(op, key, WSI_SCRATCH(group, each));
    wsi_sync_scratch();
    return key;
#else
    return wsi_group_scan(group, op, key).total;
#endif
}

#define WSI_UINT_OF(value) WSI_CAST(uint, value)
#define WSI_INT_OF(bits) WSI_CAST(int, bits)

// The names are spelt out because GLSL ES cannot paste tokens.
#define WSI_GROUP_FUNCTIONS(type, tag, to_bits, from_bits, subgroup_reduce, subgroup_scan, group_reduce, group_scan) \
    WSI_FUNCTION type subgroup_reduce(uint op, type value) { \
        return from_bits(wsi_bits_of(tag + op, wsi_subgroup_reduce(tag + op, wsi_key(tag + op, to_bits(value))))); \
    } \
    WSI_FUNCTION type subgroup_scan(uint op, type value) { \
        return from_bits(wsi_bits_of(tag + op, wsi_subgroup_scan(tag + op, wsi_key(tag + op, to_bits(value))))); \
    } \
    WSI_FUNCTION type group_reduce(ws_group group, uint op, type value) { \
        return from_bits(wsi_bits_of(tag + op, wsi_group_reduce(group, tag + op, wsi_key(tag + op, to_bits(value))))); \
    } \
    WSI_FUNCTION type group_scan(ws_group group, uint op, type value) { \
        wsi_sums sums = wsi_group_scan(group, tag + op, wsi_key(tag + op, to_bits(value))); \
        return from_bits(wsi_bits_of(tag + op, sums.before)); \
    }

WSI_GROUP_FUNCTIONS(uint, WSI_UINT, WSI_UINT_OF, WSI_UINT_OF, ws_subgroup_reduce_uint, ws_subgroup_scan_uint,
                    ws_group_reduce_uint, ws_group_scan_uint)
WSI_GROUP_FUNCTIONS(int, WSI_INT, WSI_UINT_OF, WSI_INT_OF, ws_subgroup_reduce_int, ws_subgroup_scan_int,
                    ws_group_reduce_int, ws_group_scan_int)
WSI_GROUP_FUNCTIONS(float, WSI_FLOAT, ws_bits, ws_float, ws_subgroup_reduce_float, ws_subgroup_scan_float,
                    ws_group_reduce_float, ws_group_scan_float)
