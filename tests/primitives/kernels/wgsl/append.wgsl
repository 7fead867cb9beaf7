fn run(group: ws_group, id: u32) {
    for (var item = ws_draw(next); item < count; item = ws_draw(next)) {
        if item % 2u == 0u { continue; }
        let slot = ws_append(counters, capacity);
        if slot != WS_NONE { ws_results[kept + slot] = item; }
    }
}
