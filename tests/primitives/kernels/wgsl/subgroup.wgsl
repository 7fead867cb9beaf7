fn run(group: ws_group, id: u32) {
    let bits = ws_values[values + id];
    ws_results[places + 2u * id] = ws_subgroup_reduce_uint(WS_MIN, id);
    ws_results[places + 2u * id + 1u] = ws_subgroup_lane();
    for (var op = WS_ADD; op <= WS_MAX; op++) {
        let own = results + 7u * (3u * id + op);
        ws_results[own] = ws_subgroup_reduce_uint(op, bits);
        ws_results[own + 1u] = ws_subgroup_scan_uint(op, bits);
        ws_results[own + 2u] = u32(ws_subgroup_reduce_int(op, i32(bits)));
        ws_results[own + 3u] = u32(ws_subgroup_scan_int(op, i32(bits)));
        ws_results[own + 4u] = ws_bits(ws_subgroup_reduce_float(op, ws_float(bits)));
        ws_results[own + 5u] = ws_bits(ws_subgroup_scan_float(op, ws_float(bits)));
    }
}
