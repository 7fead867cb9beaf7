// The critical section that is put off to a later launch: a linked list for each record (Yang et al., Real-Time
// Concurrent Linked List Construction on the GPU).
//
// A request is swapped into the head of its list, and nothing reads it until the launch is over. So it needs no fence.
// A head or a link is 0, or a slot's number plus 1.

WSI_FUNCTION void ws_defer(ws_ptr list, ws_ptr pool, uint capacity, ws_request request) {
    uint slot = ws_append(pool, min(capacity, WSI_MOST_SLOTS));
    if (slot == WS_NONE) return;
    ws_ptr node = wsi_pool_slot(pool, slot);
    uint link = WSI_EXCHANGE(WS_AT(list), slot + 1u);
    WS_AT(node) = link;
    for (uint i = 0u; i < WSI_REQUEST_WORDS; i++) WS_AT(node + 1u + i) = request.words[i];
}

WSI_FUNCTION uint wsi_take_list(ws_ptr list) {
    uint head = WS_IS_HELPER ? 0u : WS_AT(list);
    if (head != 0u) WS_AT(list) = 0u;
    return head;
}

WSI_FUNCTION ws_request wsi_deferred_request(ws_ptr node) {
    ws_request request;
    for (uint i = 0u; i < WSI_REQUEST_WORDS; i++) request.words[i] = WS_AT(node + 1u + i);
    return request;
}

// The next link is read before the statement runs, so that the two overlap.
#define WS_RESOLVE(list, pool, request) \
    for (uint wsi_link = wsi_take_list(list); wsi_link != 0u;) \
        WSI_ONCE_IF((request = wsi_deferred_request(wsi_pool_slot(pool, wsi_link - 1u)), \
                     wsi_link = WS_AT(wsi_pool_slot(pool, wsi_link - 1u)), true))
