// The critical section that never waits: an MCS queue whose owner runs the requests of those behind it.
//
// A caller swaps its node into the lock's tail, then into the link of the node before. The owner follows the links.
// At a link that is not there yet it does not wait: it leaves a baton in it, and the caller who finds that takes over.
// Who finds the lock free needs no node, and the lock's second word is its link. A team queues consecutive nodes as
// one batch.

#ifndef WS_REQUEST_WORDS
#define WS_REQUEST_WORDS 1u
#endif
#define WSI_NODE_WORDS (1u + WSI_CAST(uint, WS_REQUEST_WORDS))
#define WS_POOL_WORDS(capacity) (2u + (capacity) * (1u + WS_REQUEST_WORDS))

// A tail is free, or names a node. A link is empty, or the baton, or a batch's first node and its size.
#define WSI_FREE 0u
#define WSI_BATON 1u
#define WSI_NO_NODE 1u
#define WSI_FIRST_NODE 2u
#define WSI_MOST_NODES (0x7FFFFFFFu / WSI_MAX_TEAM)

WSI_STRUCT(ws_request) { uint words[WS_REQUEST_WORDS]; };

WSI_STRUCT(wsi_batch) {
    ws_ptr lock;
    ws_ptr pool;
    ws_ptr nodes;
    uint size; // 0 when this lane has no more to do
    uint last;
    uint next; // the last node's link, read ahead
};

WSI_FUNCTION ws_ptr wsi_link_of(wsi_batch batch, uint node) {
    return node == WSI_NO_NODE ? batch.lock + 1u : batch.pool + 2u + (node - WSI_FIRST_NODE) * WSI_NODE_WORDS;
}

WSI_FUNCTION wsi_batch wsi_open(wsi_batch batch, uint link) {
    uint first = link / WSI_MAX_TEAM;
    batch.size = link % WSI_MAX_TEAM + 1u;
    batch.last = first + batch.size - 1u;
    batch.nodes = wsi_pin(wsi_link_of(batch, first));
    batch.next = ws_load(wsi_link_of(batch, batch.last));
    wsi_prefetch(batch.nodes, batch.size * WSI_NODE_WORDS);
    return batch;
}

// The owner and its successor each swap one link once. The second to come gets what the first left, and owns the lock.
WSI_FUNCTION uint wsi_meet(wsi_batch batch, uint node, uint offer) {
    uint found = WSI_EXCHANGE(WS_AT(wsi_link_of(batch, node)), offer);
    if (found != 0u && node == WSI_NO_NODE) ws_store(batch.lock + 1u, 0u);
    return found;
}

WSI_FUNCTION wsi_batch wsi_submit(ws_ptr lock, ws_ptr pool, uint capacity, ws_request request) {
    wsi_batch batch;
    batch.lock = lock;
    batch.pool = batch.nodes = pool;
    batch.size = batch.next = 0u;
    batch.last = WSI_NO_NODE;
    if (WS_IS_HELPER) return batch;

    wsi_team team = WSI_TEAM_OF(WS_AT(lock));
    uint size = wsi_team_size(team), rank = wsi_rank(team);
    if (size == 1u && WSI_CAS(WS_AT(lock), WSI_FREE, WSI_NO_NODE) == WSI_FREE) {
        ws_acquire();
        batch.size = 1u;
        return batch;
    }

    capacity = min(capacity, WSI_MOST_NODES);
    uint slot = wsi_from_first(team, team.members, rank == 0u ? wsi_claim(pool, capacity, size) : 0u);
    if (slot >= capacity) return batch;
    size = min(size, capacity - slot);
    uint first = WSI_FIRST_NODE + slot, link = first * WSI_MAX_TEAM + size - 1u;
    if (rank < size) {
        ws_ptr node = wsi_link_of(batch, first + rank);
        WSI_WRITE(node, 0u);
        for (uint i = 1u; i < WSI_NODE_WORDS; i++) WSI_WRITE(node + i, request.words[i - 1u]);
    }
    wsi_sync_team(team);
    if (rank == 0u) ws_release();
    uint before = rank == 0u ? WSI_EXCHANGE(WS_AT(lock), first + size - 1u) : WSI_FREE;
    wsi_sync_team(team); // or a member's next request could overtake this one
    if (rank != 0u) return batch;

    ws_acquire();
    if (before != WSI_FREE) {
        if (wsi_meet(batch, before, link) != WSI_BATON) return batch;
        ws_acquire();
    }
    return wsi_open(batch, link);
}

WSI_FUNCTION wsi_batch wsi_next_batch(wsi_batch batch) {
    uint link = batch.next;
    batch.size = 0u;
    if (link == 0u) {
        ws_release();
        if (WSI_CAS(WS_AT(batch.lock), batch.last, WSI_FREE) == batch.last) return batch;
        link = wsi_meet(batch, batch.last, WSI_BATON);
        if (link == 0u) return batch;
    }
    ws_acquire();
    return wsi_open(batch, link);
}

WSI_FUNCTION ws_request wsi_request(wsi_batch batch, uint index, ws_request request) {
    if (batch.last == WSI_NO_NODE) return request;
    for (uint i = 1u; i < WSI_NODE_WORDS; i++)
        request.words[i - 1u] = wsi_read_pinned(batch.nodes + index * WSI_NODE_WORDS + i);
    return request;
}

#define WS_SUBMIT(lock, pool, capacity, request) \
    for (wsi_batch wsi_b = wsi_submit(lock, pool, capacity, request); wsi_b.size != 0u; wsi_b = wsi_next_batch(wsi_b)) \
        WSI_UNROLL_BATCH for (uint wsi_i = 0u; wsi_i < wsi_b.size; wsi_i++) \
            WSI_ONCE_IF((request = wsi_request(wsi_b, wsi_i, request), true))
