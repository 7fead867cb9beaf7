KERNEL {
    ws_request request;
    request.words[0] = ID;
    request.words[1] = ~ID;
    ws_defer(lists + WS_AT(picks + ID), pool, capacity, request);
}
