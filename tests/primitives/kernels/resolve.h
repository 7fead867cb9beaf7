// A lane for each list. `continue` ends only that request's statement.
KERNEL {
    ws_request request;
    WS_RESOLVE(lists + ID, pool, request) {
        if (request.words[0] == 1u) continue;
        WS_AT(sums + ID) += request.words[1];
    }
}
