fn run(group: ws_group, id: u32) {
    let word = words + ws_values[picks + id];
    var value = ws_load(word);
    while !ws_atomic_update(word, &value, value * 2654435761u + id + 1u) {}
    ws_results[olds + id] = value;
}
