fn run(group: ws_group, id: u32) {
    let pick = ws_values[picks + id];
    let value = ws_float(ws_values[values + id]);
    var old: f32;
    switch ws_values[ops + pick] {
        case WS_ADD { old = ws_atomic_add_float(words + pick, value); }
        case WS_MIN { old = ws_atomic_min_float(words + pick, value); }
        default { old = ws_atomic_max_float(words + pick, value); }
    }
    ws_results[olds + id] = ws_bits(old);
}
