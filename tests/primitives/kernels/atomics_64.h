KERNEL {
    uint pick = WS_AT(picks + ID), op = WS_AT(ops + pick);
    ws_ptr word = words + 2u * pick;
    ws_u64 value = READ_64(values + 2u * ID), guess = value, old;
    if (op == 4u) guess = ws_atomic_load_64(AS(ws_u64, word));
    if (op == WS_ADD) old = ws_atomic_add_64(AS(ws_u64, word), value);
    else if (op == WS_MIN) old = ws_atomic_min_64(AS(ws_u64, word), value);
    else if (op == WS_MAX) old = ws_atomic_max_64(AS(ws_u64, word), value);
    else if (op == 3u) old = ws_atomic_exchange_64(AS(ws_u64, word), value);
    else old = ws_atomic_cas_64(AS(ws_u64, word), guess, value);
    WRITE_64(guesses + 2u * ID, guess);
    WRITE_64(olds + 2u * ID, old);
    WS_AT(refusals + ID) = ws_was_refused(old) ? 1u : 0u;
}
