fn run(group: ws_group, id: u32) {
    for (var tile = ws_group_draw(group, next); tile < count; tile = ws_group_draw(group, next)) {
        ws_results[visits + tile * group.size + group.lane] += tile + 1u;
    }
}
