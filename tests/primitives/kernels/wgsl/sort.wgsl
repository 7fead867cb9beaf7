// The step is read from the layout's first word, so that one pipeline serves them all.
fn run(group: ws_group, id: u32) {
    if HAS_VALUES == 1 {
        SORT_PAIRS(group, ws_values[0], state, count, keys, spare_keys, values, spare_values);
    } else {
        SORT_KEYS(group, ws_values[0], state, count, keys, spare_keys);
    }
}
