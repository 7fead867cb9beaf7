fn run(group: ws_group, id: u32) {
    let size = ws_group_reduce_uint(group, WS_ADD, 1u);
    ws_results[results + id] = ws_group_scan_uint(group, WS_ADD, ws_group_scan_uint(group, WS_ADD, size));
}
