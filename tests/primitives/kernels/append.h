// The lanes share out the items, and keep the odd ones.
KERNEL {
    WS_FOR_EACH(next, count, item) {
        if (item % 2u == 0u) continue;
        uint slot = ws_append(counters, capacity);
        if (slot != WS_NONE) WS_AT(kept + slot) = item;
    }
}
