// Atomics on floats. They compare bits, so a NaN cannot make a loop spin.

WSI_FUNCTION float ws_atomic_add_float(WSI_POINTER(float) pointer, float value) {
#if WS_FLOAT_ATOMICS
    return WSI_ADD_FLOAT(pointer, value);
#else
    float old = 0.0f;
    WS_ATOMIC_UPDATE(WS_AT(WSI_WORDS(pointer)), wsi_bits) {
        old = ws_float(wsi_bits);
        wsi_bits = ws_bits(old + value);
    }
    return old;
#endif
}

WSI_FUNCTION uint wsi_better(uint op, uint a, uint b) {
    uint key = wsi_key(op, a);
    return wsi_combine(op, key, wsi_key(op, b)) == key ? a : b;
}

// Positive floats are ordered as signed integers are, and negative ones as unsigned integers in reverse.
WSI_FUNCTION uint wsi_offer(uint op, ws_ptr word, uint bits) {
    if (WSI_KIND(op) == WS_MAX) return bits >= WSI_SIGN ? WSI_MIN(WS_AT(word), bits) : WSI_MAX_SIGNED(word, bits);
    return bits >= WSI_SIGN ? WSI_MAX(WS_AT(word), bits) : WSI_MIN_SIGNED(word, bits);
}

WSI_FUNCTION uint wsi_atomic_extreme(uint op, ws_ptr word, uint bits) {
    uint seen = ws_load(word);
    if (WS_IS_HELPER || wsi_better(op, seen, bits) == seen) return seen;
    while (wsi_is_nan(seen)) {
        uint found = WSI_CAS(WS_AT(word), seen, bits);
        if (found == seen) return seen;
        seen = found;
    }
    wsi_team team = WSI_TEAM_OF(WS_AT(word));
    if (wsi_team_size(team) == 1u) return wsi_offer(op, word, bits);

    uint best = WS_NONE, before = WS_NONE; // a NaN, which any number beats
    for (uint rest = team.members; rest != 0u; rest &= rest - 1u) {
        if ((rest & (0u - rest)) == team.self) before = best;
        best = wsi_better(op, best, wsi_from_first(team, rest, bits));
    }
    return wsi_better(op, wsi_from_first(team, team.members, wsi_leads(team) ? wsi_offer(op, word, best) : 0u), before);
}

WSI_FUNCTION float ws_atomic_min_float(WSI_POINTER(float) pointer, float value) {
    return ws_float(wsi_atomic_extreme(WSI_FLOAT + WS_MIN, WSI_WORDS(pointer), ws_bits(value)));
}
WSI_FUNCTION float ws_atomic_max_float(WSI_POINTER(float) pointer, float value) {
    return ws_float(wsi_atomic_extreme(WSI_FLOAT + WS_MAX, WSI_WORDS(pointer), ws_bits(value)));
}
