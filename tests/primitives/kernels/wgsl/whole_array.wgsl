fn run(group: ws_group, id: u32) {
    FUNCTION(group, op, state, values + skip, count, results);
}
