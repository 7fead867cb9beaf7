// Each lane also says which subgroup it is in, by its least member, and where in it.
KERNEL {
    uint bits = WS_AT(values + ID);
    WS_AT(places + 2u * ID) = ws_subgroup_reduce_uint(WS_MIN, ID);
    WS_AT(places + 2u * ID + 1u) = ws_subgroup_lane();
    for (uint op = WS_ADD; op <= WS_MAX; op++) {
        ws_ptr own = results + 7u * (3u * ID + op);
        WS_AT(own) = ws_subgroup_reduce_uint(op, bits);
        WS_AT(own + 1u) = ws_subgroup_scan_uint(op, bits);
        WS_AT(own + 2u) = WSI_UINT_OF(ws_subgroup_reduce_int(op, WSI_INT_OF(bits)));
        WS_AT(own + 3u) = WSI_UINT_OF(ws_subgroup_scan_int(op, WSI_INT_OF(bits)));
        WS_AT(own + 4u) = ws_bits(ws_subgroup_reduce_float(op, ws_float(bits)));
        WS_AT(own + 5u) = ws_bits(ws_subgroup_scan_float(op, ws_float(bits)));
    }
}
