KERNEL {
    uint pick = WS_AT(picks + ID), op = WS_AT(ops + pick);
    double value = wsi_double(READ_64(values + 2u * ID)), old;
    if (op == WS_ADD) old = ws_atomic_add_double(AS(double, words + 2u * pick), value);
    else if (op == WS_MIN) old = ws_atomic_min_double(AS(double, words + 2u * pick), value);
    else old = ws_atomic_max_double(AS(double, words + 2u * pick), value);
    WRITE_64(olds + 2u * ID, wsi_double_bits(old));
}
