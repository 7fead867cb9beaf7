fn run(group: ws_group, id: u32) {
    let bits = ws_values[values + id];
    for (var op = WS_ADD; op <= WS_MAX; op++) {
        let own = results + 7u * (3u * id + op);
        ws_results[own] = ws_group_reduce_uint(group, op, bits);
        ws_results[own + 1u] = ws_group_scan_uint(group, op, bits);
        ws_results[own + 2u] = u32(ws_group_reduce_int(group, op, i32(bits)));
        ws_results[own + 3u] = u32(ws_group_scan_int(group, op, i32(bits)));
        ws_results[own + 4u] = ws_bits(ws_group_reduce_float(group, op, ws_float(bits)));
        ws_results[own + 5u] = ws_bits(ws_group_scan_float(group, op, ws_float(bits)));
        ws_results[own + 6u] = ws_group_broadcast(group, (op + 1u) % group.size, bits);
    }
}
