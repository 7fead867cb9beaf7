KERNEL {
    uint pick = WS_AT(picks + ID), op = WS_AT(ops + pick);
    float value = ws_float(WS_AT(values + ID)), old;
    if (op == WS_ADD) old = ws_atomic_add_float(AS(float, words + pick), value);
    else if (op == WS_MIN) old = ws_atomic_min_float(AS(float, words + pick), value);
    else old = ws_atomic_max_float(AS(float, words + pick), value);
    WS_AT(olds + ID) = ws_bits(old);
}
