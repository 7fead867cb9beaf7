// Atomics on doubles, over those on 64 bits.

#if WS_DOUBLES

// As wsi_key does for a float.
WSI_FUNCTION ws_u64 wsi_double_key(uint op, ws_u64 bits) {
    uint low = ws_low(bits), high = ws_high(bits);
    if (wsi_is_less(ws_make_64(0u, 0x7FF00000u), ws_make_64(low, high & ~WSI_SIGN)))
        return ws_make_64(wsi_identity(op), wsi_identity(op));
    return high >= WSI_SIGN ? ws_make_64(~low, ~high) : ws_make_64(low, high ^ WSI_SIGN);
}

WSI_FUNCTION ws_u64 wsi_apply_double(uint op, ws_u64 old, double value) {
    if (op == WS_ADD) return wsi_double_bits(wsi_double(old) + value);
    ws_u64 bits = wsi_double_bits(value), held = wsi_double_key(op, old), offered = wsi_double_key(op, bits);
    return (op == WS_MIN ? wsi_is_less(offered, held) : wsi_is_less(held, offered)) ? bits : old;
}

WSI_FUNCTION double wsi_atomic_double(uint op, WSI_POINTER(double) pointer, double value) {
    WSI_POINTER(ws_u64) pair = WSI_CAST(WSI_POINTER(ws_u64), pointer);
    ws_u64 seen = ws_atomic_load_64(pair);
    bool is_done = WS_IS_HELPER;
    while (!is_done) {
        ws_u64 next = wsi_apply_double(op, seen, value);
        ws_u64 found = wsi_is_same(next, seen) ? seen : ws_atomic_cas_64(pair, seen, next);
        is_done = wsi_is_same(found, seen) || ws_was_refused(found);
        seen = found;
    }
    return wsi_double(seen);
}

WSI_FUNCTION double ws_atomic_add_double(WSI_POINTER(double) pointer, double value) {
#ifdef WSI_ADD_DOUBLE
    return WSI_ADD_DOUBLE(pointer, value);
#else
    return wsi_atomic_double(WS_ADD, pointer, value);
#endif
}
WSI_FUNCTION double ws_atomic_min_double(WSI_POINTER(double) pointer, double value) {
    return wsi_atomic_double(WS_MIN, pointer, value);
}
WSI_FUNCTION double ws_atomic_max_double(WSI_POINTER(double) pointer, double value) {
    return wsi_atomic_double(WS_MAX, pointer, value);
}

#endif
