// Blocking critical sections. A team's leader takes the lock, and the members run the section in turn.

// Tells the team whether its leader took the lock. The leader has the first turn, whose end passes its acquire on.
WSI_FUNCTION bool wsi_enter(wsi_team team, bool in_group, bool took) {
    if (took && in_group) wsi_group_fence();
    if (took && !in_group) ws_acquire();
    return wsi_from_first(team, team.members, took ? 1u : 0u) != 0u;
}

// Whether this lane is to give the lock back.
WSI_FUNCTION bool wsi_leave(wsi_team team, bool in_group) {
    if (!wsi_leads(team)) return false;
    if (in_group) wsi_group_fence();
    if (!in_group) ws_release();
    return true;
}

#define WSI_SECTION(lock, its_team, in_group, take, give) \
    WSI_UNTIL_SERVED(wsi_w, its_team, lock) \
        for (bool wsi_held = wsi_enter(wsi_w.team, in_group, wsi_tries(wsi_w) && (take)); wsi_held; \
             wsi_held = false, wsi_w.waits = 0u, wsi_leave(wsi_w.team, in_group) && (give)) \
            WSI_SECTION_TURNS(wsi_w.team)

#define WSI_TAKE(lock) (WSI_CAS(lock, 0u, 1u) == 0u)
#define WSI_GIVE(lock) (WSI_EXCHANGE(lock, 0u), true)

#define WS_LOCKED_IN_GROUP(lock) WSI_SECTION(lock, WSI_TEAM_OF(lock), true, WSI_TAKE(lock), WSI_GIVE(lock))

#define WS_TRY_LOCKED(lock, entered) \
    for (bool wsi_held = entered = wsi_enter(wsi_alone(), false, !WS_IS_HELPER && WSI_TAKE(lock)); wsi_held; \
         wsi_held = false, wsi_leave(wsi_alone(), false) && WSI_GIVE(lock)) \
        WSI_ONCE_IF(true)

#define WS_LOCK_INDEX(address, lock_count) (wsi_hash(WSI_ADDRESS(address)) % (lock_count))
