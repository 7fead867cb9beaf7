// Atomics on 64 bits, for devices that have only 32.
//
// Two words cannot hold all 2^64 values and show that a writer is half done. So one value of the high word is
// reserved, and is the lock. The default is a signalling NaN as a double, and far from 0 and -1 as an integer.

#ifndef WS_RESERVED_HIGH
#define WS_RESERVED_HIGH 0xFFF4C0DEu
#endif

#define WSI_SWAP 3u
#define WSI_SWAP_IF_EQUAL 4u

WSI_FUNCTION bool wsi_is_same(ws_u64 a, ws_u64 b) { return ws_low(a) == ws_low(b) && ws_high(a) == ws_high(b); }
WSI_FUNCTION bool wsi_is_less(ws_u64 a, ws_u64 b) {
    return ws_high(a) == ws_high(b) ? ws_low(a) < ws_low(b) : ws_high(a) < ws_high(b);
}

#if WS_INT64_ATOMICS

WSI_FUNCTION bool ws_was_refused(ws_u64 old) { return false; }

WSI_FUNCTION ws_u64 wsi_atomic_64(uint op, WSI_POINTER(ws_u64) pointer, ws_u64 expected, ws_u64 value) {
    if (op == WS_ADD) return WSI_ADD_64(pointer, value);
    if (op == WS_MIN) return WSI_MIN_64(pointer, value);
    if (op == WS_MAX) return WSI_MAX_64(pointer, value);
    return op == WSI_SWAP ? WSI_EXCHANGE_64(pointer, value) : WSI_CAS_64(pointer, expected, value);
}

WSI_FUNCTION ws_u64 ws_atomic_load_64(WSI_POINTER(ws_u64) pointer) { return WSI_LOAD_64(pointer); }

#else

WSI_FUNCTION bool ws_was_refused(ws_u64 old) { return ws_high(old) == WS_RESERVED_HIGH; }

WSI_FUNCTION ws_u64 wsi_apply_64(uint op, ws_u64 old, ws_u64 expected, ws_u64 value) {
    uint low = ws_low(old) + ws_low(value);
    if (op == WS_ADD) return ws_make_64(low, ws_high(old) + ws_high(value) + (low < ws_low(old) ? 1u : 0u));
    if (op == WS_MIN) return wsi_is_less(value, old) ? value : old;
    if (op == WS_MAX) return wsi_is_less(old, value) ? value : old;
    return op == WSI_SWAP || wsi_is_same(old, expected) ? value : old;
}

WSI_FUNCTION ws_u64 wsi_atomic_64(uint op, WSI_POINTER(ws_u64) pointer, ws_u64 expected, ws_u64 value) {
    ws_ptr words = WSI_WORDS(pointer);
    ws_u64 result = expected;
    WSI_UNTIL_SERVED(wait, wsi_alone(), WS_AT(words + 1u)) {
        uint high = wsi_tries(wait) ? WSI_EXCHANGE(WS_AT(words + 1u), WS_RESERVED_HIGH) : WS_RESERVED_HIGH;
        if (high != WS_RESERVED_HIGH) {
            ws_acquire();
            ws_u64 old = ws_make_64(WSI_READ(words), high);
            ws_u64 next = wsi_apply_64(op, old, expected, value);
            // Storing the reserved value would lock the words for ever.
            result = ws_was_refused(next) ? next : old;
            next = ws_was_refused(next) ? old : next;
            WSI_WRITE(words, ws_low(next));
            ws_release();
            ws_store(words + 1u, ws_high(next));
            wait.waits = 0u;
        }
    }
    return result;
}

WSI_FUNCTION ws_u64 ws_atomic_load_64(WSI_POINTER(ws_u64) pointer) {
    return wsi_atomic_64(WS_ADD, pointer, ws_make_64(0u, 0u), ws_make_64(0u, 0u));
}

#endif

WSI_FUNCTION ws_u64 ws_atomic_exchange_64(WSI_POINTER(ws_u64) pointer, ws_u64 value) {
    return wsi_atomic_64(WSI_SWAP, pointer, value, value);
}
WSI_FUNCTION ws_u64 ws_atomic_cas_64(WSI_POINTER(ws_u64) pointer, ws_u64 expected, ws_u64 value) {
    return wsi_atomic_64(WSI_SWAP_IF_EQUAL, pointer, expected, value);
}
WSI_FUNCTION ws_u64 ws_atomic_add_64(WSI_POINTER(ws_u64) pointer, ws_u64 value) {
    return wsi_atomic_64(WS_ADD, pointer, value, value);
}
WSI_FUNCTION ws_u64 ws_atomic_min_64(WSI_POINTER(ws_u64) pointer, ws_u64 value) {
    return wsi_atomic_64(WS_MIN, pointer, value, value);
}
WSI_FUNCTION ws_u64 ws_atomic_max_64(WSI_POINTER(ws_u64) pointer, ws_u64 value) {
    return wsi_atomic_64(WS_MAX, pointer, value, value);
}
