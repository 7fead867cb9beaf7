// Any function of a word. The value passes through each member of the team, and the leader swaps the last one in.

WSI_STRUCT(wsi_update) {
    wsi_team team;
    uint seen, pause;
    bool must_load, is_done;
};

WSI_FUNCTION wsi_update wsi_begin_update(wsi_team team) {
    wsi_update update;
    update.team = team;
    update.seen = 0u;
    update.pause = WSI_FIRST_PAUSE;
    update.must_load = true;
    update.is_done = WS_IS_HELPER;
    return update;
}

// Only the leader's `seen` and `found` count.
WSI_FUNCTION wsi_update wsi_after_swap(wsi_update update, uint found) {
    update.is_done = wsi_from_first(update.team, update.team.members, found ^ update.seen) == 0u;
    update.seen = found;
    update.must_load = update.pause >= WSI_SHORTEST_SLEEP;
    if (!update.is_done) update.pause = wsi_back_off(update.pause);
    return update;
}

#define WS_ATOMIC_UPDATE(word, value) \
    for (wsi_update wsi_u = wsi_begin_update(WSI_TEAM_OF(word)); !wsi_u.is_done;) \
        for (uint value = wsi_u.seen = wsi_u.must_load ? WSI_LOAD(word) : wsi_u.seen, wsi_trip = 0u; wsi_trip == 0u; \
             wsi_trip = 1u, \
             wsi_u = wsi_after_swap(wsi_u, wsi_leads(wsi_u.team) ? WSI_CAS(word, wsi_u.seen, value) : 0u)) \
            WSI_PASSING_TURNS(wsi_u.team, value)
