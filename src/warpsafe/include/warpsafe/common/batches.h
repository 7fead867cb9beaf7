// How the owner of a WS_SUBMIT runs its batches in CUDA.
//
// One thread runs every request of a busy lock, so each instruction and each wait for memory on its path counts. The
// statement is therefore compiled once for each of four gears, and the owner passes through them in this order.
// A chunk is several requests that are read before any is run, so that the guarded data can stay in registers.

#define WSI_OWN_REQUEST 0u // of a lane that found the lock free
#define WSI_WITH_WARP 1u   // whole batches, in chunks, while the owner's warp brings the next into the cache
#define WSI_IN_CHUNKS 2u   // most of any other batch
#define WSI_ONE_BY_ONE 3u  // the rest of it, and then batches of one request
#define WSI_GEARS 4u

#define WSI_WARP_CHUNK (WS_REQUEST_WORDS == 1 ? 16u : WS_REQUEST_WORDS == 2 ? 8u : 4u)
#define WSI_LANE_CHUNK (WS_REQUEST_WORDS <= 4 ? 4u : 1u)

struct wsi_chunk { ws_request requests[WSI_WARP_CHUNK]; };

// A warp that queued together stays together for as long as its first lane owns the lock. Its other lanes copy that
// lane's `batch`, and only read for it.
struct wsi_runner {
    wsi_caller caller;
    bool is_running; // the caller's batch
    uint done;       // requests of that batch
    ws_ptr words;    // with the warp: of the next chunk
    uint ahead;      // with the warp: the next batch's link in the owner, and some other word of that batch in the rest
};

WSI_FUNCTION bool wsi_only_reads(wsi_caller caller) { return caller.is_with_warp && ws_subgroup_lane() != 0u; }
WSI_FUNCTION uint wsi_from_owner(uint value) { return __shfl_sync(WSI_WHOLE_WARP, value, 0); }
WSI_FUNCTION uint wsi_chunk_size(uint gear) {
    return gear == WSI_WITH_WARP ? WSI_WARP_CHUNK : gear == WSI_IN_CHUNKS ? WSI_LANE_CHUNK : 1u;
}

// Whether this lane has more to do. It makes one attempt a round, so that its warp's owners are not held up.
WSI_FUNCTION bool wsi_begin_round(wsi_runner &runner, uint capacity, ws_request request) {
    wsi_caller &caller = runner.caller;
    if (caller.attempts > 1u) caller = wsi_try_free(caller);
    else if (caller.attempts == 1u) caller = wsi_enqueue(caller, capacity, request);
    if (caller.is_with_warp) caller.batch = wsi_from_owner(caller.batch);
    runner.is_running = true;
    runner.done = 0u;
    return caller.attempts != 0u || caller.batch != 0u;
}

WSI_FUNCTION void wsi_end_round(wsi_runner &runner) {
    runner.is_running = false;
    if (runner.caller.batch != 0u && !wsi_only_reads(runner.caller)) runner.caller = wsi_next_batch(runner.caller);
}

// ---- With the warp

WSI_FUNCTION bool wsi_enter_with_warp(wsi_runner &runner) {
    if (!runner.caller.is_with_warp || !wsi_is_whole(runner.caller.batch)) return false;
    __syncwarp(); // passes the owner's acquire on
    // The shuffle waits for the link now. Left to the loop, that wait would also be for the loads of the next batch.
    runner.ahead = wsi_from_owner(runner.caller.next);
    return true;
}

// These loads are under way while the batch runs. The shuffle keeps a compiler from dropping the other lanes'.
WSI_FUNCTION void wsi_read_ahead(wsi_runner &runner) {
    wsi_caller &caller = runner.caller;
    caller.next = wsi_from_owner(caller.batch == caller.acquired ? 0u : runner.ahead);
    ws_ptr link = wsi_link(caller, wsi_is_whole(caller.next) ? caller.next : caller.batch);
    ws_ptr word = wsi_next_line(link) + ws_subgroup_lane() * WSI_REQUEST_WORDS;
    runner.ahead = ws_subgroup_lane() == 0u ? WSI_LOAD_GLOBAL(link) : wsi_read_global(word);
}

WSI_FUNCTION bool wsi_stay_with_warp(wsi_runner &runner) {
    wsi_caller &caller = runner.caller;
    caller.is_with_warp = true; // as it was, but now no register has to say so
    runner.done = WSI_MAX_TEAM;
    if (!wsi_is_whole(caller.next)) return false;
    caller.batch = caller.next;
    return true;
}

// ---- One by one. A whole batch leaves nothing for this gear, so the requests come straight after the link.

WSI_FUNCTION ws_request wsi_next_request(const wsi_runner &runner) {
    ws_ptr words = wsi_link(runner.caller, runner.caller.batch) + 1u + runner.done * WSI_REQUEST_WORDS;
    ws_request request;
    WSI_UNROLL for (uint i = 0u; i < WSI_REQUEST_WORDS; i++) request.words[i] = wsi_read_global(words + i);
    return request;
}

WSI_FUNCTION bool wsi_stay_one_by_one(wsi_runner &runner, wsi_chunk &chunk) {
    wsi_caller &caller = runner.caller;
    bool moves_on = runner.done == wsi_batch_size(caller.batch);
    if (moves_on) {
        if (caller.next == 0u || wsi_batch_size(caller.next) != 1u) return false;
        caller.batch = caller.next;
        runner.done = 0u;
    }
    chunk.requests[0] = wsi_next_request(runner);
    if (moves_on) caller.next = wsi_read_link(caller, caller.batch);
    return true;
}

// ---- Any gear. Those that run one request at a time read it when they enter or stay.

WSI_FUNCTION bool wsi_enter_gear(wsi_runner &runner, wsi_chunk &chunk, uint gear, ws_request own) {
    wsi_caller &caller = runner.caller;
    if (gear == WSI_OWN_REQUEST) {
        chunk.requests[0] = own;
        return caller.batch == WSI_UNQUEUED;
    }
    if (gear == WSI_WITH_WARP) return wsi_enter_with_warp(runner);
    if (caller.batch <= WSI_UNQUEUED || wsi_only_reads(caller)) return false;
    if (runner.done + wsi_chunk_size(gear) > wsi_batch_size(caller.batch)) return false;
    if (gear == WSI_ONE_BY_ONE) chunk.requests[0] = wsi_next_request(runner);
    return true;
}

WSI_FUNCTION bool wsi_stay_in_gear(wsi_runner &runner, wsi_chunk &chunk, uint gear) {
    runner.caller.attempts = 0u; // as it was, but now no register has to say so
    if (gear == WSI_WITH_WARP) return wsi_stay_with_warp(runner);
    return gear == WSI_ONE_BY_ONE && wsi_stay_one_by_one(runner, chunk);
}

// How many chunks this lane runs before the gear looks for more.
WSI_FUNCTION uint wsi_begin_chunks(wsi_runner &runner, uint gear) {
    if (gear == WSI_IN_CHUNKS) return wsi_batch_size(runner.caller.batch) / WSI_LANE_CHUNK;
    if (gear != WSI_WITH_WARP) return 1u;
    runner.words = wsi_next_line(wsi_link(runner.caller, runner.caller.batch));
    wsi_read_ahead(runner);
    return ws_subgroup_lane() == 0u ? WSI_MAX_TEAM / WSI_WARP_CHUNK : 0u;
}

WSI_FUNCTION void wsi_read_chunk(wsi_runner &runner, wsi_chunk &chunk, uint gear) {
    if (gear == WSI_WITH_WARP) {
        WSI_UNROLL for (uint at = 0u; at < WSI_WARP_CHUNK * WSI_REQUEST_WORDS; at += 4u)
            wsi_read_global_quad(runner.words + at, (uint *)&chunk + at);
        runner.words += WSI_WARP_CHUNK * WSI_REQUEST_WORDS;
    } else if (gear == WSI_IN_CHUNKS) {
        ws_ptr words = wsi_requests(runner.caller, runner.caller.batch) + runner.done * WSI_REQUEST_WORDS;
        WSI_UNROLL for (uint i = 0u; i < WSI_LANE_CHUNK; i++)
            chunk.requests[i] = wsi_read_request(words + i * WSI_REQUEST_WORDS);
    }
    runner.done += wsi_chunk_size(gear);
}

#define WS_SUBMIT(lock, pool, capacity, request) \
    for (wsi_runner wsi_r = {wsi_begin_submit(lock, pool)}; wsi_begin_round(wsi_r, capacity, request);) \
        for (wsi_chunk wsi_k; wsi_r.is_running; wsi_end_round(wsi_r)) \
            WSI_UNROLL for (uint wsi_gear = 0u; wsi_gear < WSI_GEARS; wsi_gear++) \
                for (bool wsi_stays = wsi_enter_gear(wsi_r, wsi_k, wsi_gear, request); wsi_stays; \
                     wsi_stays = wsi_stay_in_gear(wsi_r, wsi_k, wsi_gear)) \
                    _Pragma("unroll 1") for (uint wsi_n = wsi_begin_chunks(wsi_r, wsi_gear); wsi_n != 0u; wsi_n--) \
                        WSI_ONCE_IF((wsi_read_chunk(wsi_r, wsi_k, wsi_gear), true)) \
                            WSI_UNROLL for (uint wsi_i = 0u; wsi_i < WSI_WARP_CHUNK; wsi_i++) \
                                WSI_ONCE_IF(wsi_i < wsi_chunk_size(wsi_gear) && (request = wsi_k.requests[wsi_i], true))
