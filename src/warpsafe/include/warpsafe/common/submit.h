// The critical section that never waits: an MCS queue whose owner runs the requests of those behind it.
//
// A caller swaps its batch into the lock's tail, then into the link of the batch before. The owner follows the links.
// At a link that is not there yet it does not wait: it leaves a baton in it, and the caller who finds that takes over.
// Who finds the lock free needs no batch, and the lock's second word is its link.
//
// A batch is a link and then the requests of one team, in as many slots of the pool as the team has members. Acquiring
// a tail acquires every batch up to it, so the owner needs no fence until it gets there.

// A batch is named by its first slot and its size. A tail is free, or a batch; a link is empty, the baton, or a batch.
#define WSI_FREE 0u
#define WSI_BATON 1u
#define WSI_UNQUEUED WSI_MAX_TEAM // the batch of who found the lock free: one request, and the least of all names
#define WSI_MOST_BATCHED min(0x7FFFFFFFu / WSI_MAX_TEAM, WSI_MOST_SLOTS)

WSI_STRUCT(wsi_caller) {
    ws_ptr lock;
    ws_ptr pool;
    uint attempts;     // left, to place its own request: the last is to queue it, and the others to find the lock free
    uint batch;        // that it is to run; 0 unless it owns the lock
    uint next;         // that batch's link, read ahead
    uint acquired;     // the newest tail that it has acquired
    bool is_with_warp; // it queued in a team of a whole warp
};

WSI_FUNCTION uint wsi_batch_of(uint first_slot, uint size) { return (first_slot + 2u) * WSI_MAX_TEAM + size - 1u; }
WSI_FUNCTION uint wsi_batch_size(uint batch) { return batch % WSI_MAX_TEAM + 1u; }
WSI_FUNCTION ws_ptr wsi_link(wsi_caller caller, uint batch) {
    return wsi_pool_slot(caller.pool, batch / WSI_MAX_TEAM - 2u);
}

#ifdef WS_CUDA_H
// Loading a link evicts its line from the cache. A whole batch has room to start its requests on the next one.
WSI_FUNCTION ws_ptr wsi_next_line(ws_ptr link) { return (ws_ptr)(((ws_u64)link + 128u) & ~127ull); }
WSI_FUNCTION bool wsi_is_whole(uint batch) { return wsi_batch_size(batch) == WSI_MAX_TEAM; }
#endif

WSI_FUNCTION ws_ptr wsi_requests(wsi_caller caller, uint batch) {
#ifdef WS_CUDA_H
    if (wsi_is_whole(batch)) return wsi_next_line(wsi_link(caller, batch));
#endif
    return wsi_link(caller, batch) + 1u;
}

WSI_FUNCTION ws_request wsi_read_request(ws_ptr words) {
    ws_request request;
    for (uint i = 0u; i < WSI_REQUEST_WORDS; i++) request.words[i] = WSI_READ(words + i);
    return request;
}

WSI_FUNCTION wsi_caller wsi_begin_submit(ws_ptr lock, ws_ptr pool) {
    wsi_caller caller;
    caller.lock = lock;
    caller.pool = pool;
    caller.attempts = WS_IS_HELPER ? 0u : wsi_team_size(WSI_TEAM_OF(WS_AT(lock))) == 1u ? WSI_TRIES + 1u : 1u;
    caller.is_with_warp = false;
    caller.batch = caller.next = caller.acquired = 0u;
    return caller;
}

// The maximum changes only a free tail. Trying again is worth while only if the owner has nobody behind it.
WSI_FUNCTION wsi_caller wsi_try_free(wsi_caller caller) {
    uint tail = WSI_MAX(WS_AT(caller.lock), WSI_UNQUEUED);
    caller.attempts = tail == WSI_UNQUEUED ? caller.attempts - 1u : 1u;
    if (tail == WSI_FREE) {
        ws_acquire();
        caller.attempts = 0u;
        caller.batch = WSI_UNQUEUED;
    }
    return caller;
}

// The owner and its successor each swap one link once. The second to come gets what the first left, and owns the lock.
WSI_FUNCTION uint wsi_meet(wsi_caller caller, uint batch, uint offer) {
    ws_ptr link = batch == WSI_UNQUEUED ? caller.lock + 1u : wsi_link(caller, batch);
    uint found = WSI_EXCHANGE(WS_AT(link), offer);
    if (found != 0u && batch == WSI_UNQUEUED) ws_store(link, 0u);
    return found;
}

WSI_FUNCTION wsi_caller wsi_enqueue(wsi_caller caller, uint capacity, ws_request request) {
    caller.attempts = 0u;
    capacity = min(capacity, WSI_MOST_BATCHED);
    wsi_team team = WSI_TEAM_OF(WS_AT(caller.lock)), buyers = team;
    if (wsi_team_size(team) == 1u) buyers = WSI_TEAM_OF(WS_AT(caller.pool));
    uint slot = wsi_claim(buyers, caller.pool, capacity), first_slot = slot - wsi_rank(team);
    if (first_slot >= capacity) return caller;

    uint batch = wsi_batch_of(first_slot, min(wsi_team_size(team), capacity - first_slot));
    if (wsi_leads(team)) WSI_WRITE(wsi_link(caller, batch), 0u);
    for (uint i = 0u; i < WSI_REQUEST_WORDS && slot < capacity; i++)
        WSI_WRITE(wsi_requests(caller, batch) + wsi_rank(team) * WSI_REQUEST_WORDS + i, request.words[i]);
    caller.is_with_warp = wsi_team_size(team) == 32u;

    wsi_sync_team(team);
    uint before = WSI_FREE;
    if (wsi_leads(team)) {
        ws_release();
        before = WSI_EXCHANGE(WS_AT(caller.lock), batch);
        ws_acquire();
    }
    wsi_sync_team(team); // or a member's next request could overtake this one
    if (!wsi_leads(team)) return caller;

    if (before != WSI_FREE) {
        if (wsi_meet(caller, before, batch) != WSI_BATON) return caller;
        ws_acquire();
    }
    caller.batch = caller.acquired = batch;
    return caller;
}

// The link of the acquired tail is left unread, since it would lead to a batch that is not acquired.
WSI_FUNCTION uint wsi_read_link(wsi_caller caller, uint batch) {
    return batch == caller.acquired ? 0u : WSI_LOAD_GLOBAL(wsi_link(caller, batch));
}

WSI_FUNCTION wsi_caller wsi_next_batch(wsi_caller caller) {
    uint finished = caller.batch;
    caller.batch = 0u;
    if (caller.next == 0u) {
        ws_release();
        caller.acquired = WSI_CAS(WS_AT(caller.lock), finished, WSI_FREE);
        if (caller.acquired == finished) return caller;
        caller.next = wsi_meet(caller, finished, WSI_BATON);
        if (caller.next == 0u) return caller;
        ws_acquire();
    }
    caller.batch = caller.next;
    caller.next = wsi_read_link(caller, caller.batch);
    return caller;
}

// Outside CUDA a lane has one try, and a batch is one request. CUDA's form is in batches.h.
#ifndef WS_CUDA_H
WSI_FUNCTION wsi_caller wsi_place_request(wsi_caller caller, uint capacity, ws_request request) {
    if (caller.attempts != 0u) caller = wsi_try_free(caller);
    if (caller.attempts != 0u) caller = wsi_enqueue(caller, capacity, request);
    return caller;
}

WSI_FUNCTION ws_request wsi_request(wsi_caller caller, ws_request own) {
    if (caller.batch == WSI_UNQUEUED) return own;
    return wsi_read_request(wsi_requests(caller, caller.batch));
}

#define WS_SUBMIT(lock, pool, capacity, request) \
    for (wsi_caller wsi_c = wsi_place_request(wsi_begin_submit(lock, pool), capacity, request); wsi_c.batch != 0u; \
         wsi_c = wsi_next_batch(wsi_c)) \
        WSI_ONCE_IF((request = wsi_request(wsi_c, request), true))
#endif
