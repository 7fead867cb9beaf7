// Appending to a list, and the loop of persistent threads. Neither waits, or needs a fence.

// The first two words of a queue or a pool.
#define WS_LENGTH 0u
#define WS_DROPPED 1u

// Gives a team consecutive slots, and returns this lane's. Those at `capacity` and beyond are counted as dropped.
WSI_FUNCTION uint wsi_claim(wsi_team team, ws_ptr counters, uint capacity) {
    uint first = 0u, count = wsi_team_size(team);
    if (wsi_leads(team)) {
        first = WSI_ADD(WS_AT(counters + WS_LENGTH), count);
        if (first + count > capacity) {
            WSI_MIN(WS_AT(counters + WS_LENGTH), capacity); // so that it cannot wrap, and ends as the true length
            WSI_ADD(WS_AT(counters + WS_DROPPED), min(count, first + count - capacity));
        }
    }
    return wsi_from_first(team, team.members, first) + wsi_rank(team);
}

WSI_FUNCTION uint ws_append(ws_ptr counters, uint capacity) {
    if (WS_IS_HELPER) return WS_NONE;
    uint slot = wsi_claim(WSI_TEAM_OF(WS_AT(counters)), counters, capacity);
    return slot < capacity ? slot : WS_NONE;
}

#define WS_FOR_EACH(counter, count, index) \
    for (uint index = 0u; !WS_IS_HELPER && (index = WSI_ADD(WS_AT(counter), 1u)) < (count);)
