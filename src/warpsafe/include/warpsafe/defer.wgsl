// The critical section that is put off to a later dispatch, as in common/defer.h. Lists and pools are in ws_memory.

import package::{WS_NONE, ws_append, ws_load, ws_memory, ws_store};

override WS_REQUEST_WORDS = 1u; // of a request's four, those that are kept

struct ws_request {
    words: vec4u,
}

fn wsi_pool_slot(pool: u32, slot: u32) -> u32 { return pool + 2u + slot * (1u + WS_REQUEST_WORDS); }

fn ws_defer(list: u32, pool: u32, capacity: u32, request: ws_request) {
    let slot = ws_append(pool, min(capacity, 0xFFFFFFF0u / (1u + WS_REQUEST_WORDS)));
    if slot == WS_NONE { return; }
    let node = wsi_pool_slot(pool, slot);
    ws_store(node, atomicExchange(&ws_memory[list], slot + 1u));
    for (var i = 0u; i < min(WS_REQUEST_WORDS, 4u); i++) { ws_store(node + 1u + i, request.words[i]); }
}

// Moves the list's newest request to `*request`, or returns false if the list is empty.
fn ws_resolve_next(list: u32, pool: u32, request: ptr<function, ws_request>) -> bool {
    let head = ws_load(list);
    if head == 0u { return false; }
    let node = wsi_pool_slot(pool, head - 1u);
    ws_store(list, ws_load(node));
    for (var i = 0u; i < min(WS_REQUEST_WORDS, 4u); i++) { (*request).words[i] = ws_load(node + 1u + i); }
    return true;
}
