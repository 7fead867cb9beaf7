// Each operation on each type. A lane's seven results for one operation are neighbours.
KERNEL {
    WS_GROUP(group);
    uint bits = WS_AT(values + ID);
    for (uint op = WS_ADD; op <= WS_MAX; op++) {
        ws_ptr own = results + 7u * (3u * ID + op);
        WS_AT(own) = ws_group_reduce_uint(group, op, bits);
        WS_AT(own + 1u) = ws_group_scan_uint(group, op, bits);
        WS_AT(own + 2u) = WSI_UINT_OF(ws_group_reduce_int(group, op, WSI_INT_OF(bits)));
        WS_AT(own + 3u) = WSI_UINT_OF(ws_group_scan_int(group, op, WSI_INT_OF(bits)));
        WS_AT(own + 4u) = ws_bits(ws_group_reduce_float(group, op, ws_float(bits)));
        WS_AT(own + 5u) = ws_bits(ws_group_scan_float(group, op, ws_float(bits)));
        WS_AT(own + 6u) = ws_group_broadcast(group, (op + 1u) % group.size, bits);
    }
}
