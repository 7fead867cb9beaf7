fn run(group: ws_group, id: u32) {
    ws_defer(lists + ws_values[picks + id], pool, capacity, ws_request(vec4u(id, ~id, 0u, 0u)));
}
