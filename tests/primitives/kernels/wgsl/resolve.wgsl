fn run(group: ws_group, id: u32) {
    var request: ws_request;
    while ws_resolve_next(lists + id, pool, &request) {
        if request.words[0] == 1u { continue; }
        ws_results[sums + id] += request.words[1];
    }
}
