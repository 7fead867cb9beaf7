// Blocking critical sections, and the retry loops that they and the atomics share.
//
// In lockstep, a lane that leaves a loop waits for those still in it. So a lock is taken, used and given back within
// one trip, and the loop has a single exit that a compiler cannot resolve for the lane that won. Otherwise jump
// threading moves the section out of the loop, where its holder waits for the lanes that want the lock.

#ifndef WSI_FIRST_PAUSE
#define WSI_FIRST_PAUSE 64u
#endif
#ifndef WSI_LONGEST_PAUSE
#define WSI_LONGEST_PAUSE 65536u
#endif
#ifndef TUNE_GROW
#define TUNE_GROW(p) (2u * p)
#endif

// Sleeps for between half of `pause` and all of it, so that warps spread out, and returns the next pause.
WSI_FUNCTION uint wsi_back_off(uint pause, uint longest) {
    wsi_sleep(pause);
    return min(TUNE_GROW(pause), longest);
}

WSI_STRUCT(wsi_wait) {
    wsi_team team;
    uint waits; // 1 until this lane has had its turn
    uint zero;  // always 0, which no compiler can tell
    uint pause;
};

WSI_FUNCTION wsi_wait wsi_begin_wait(wsi_team team) {
    wsi_wait wait;
    wait.team = team;
    wait.waits = WS_IS_HELPER ? 0u : 1u;
    wait.zero = 0u;
    wait.pause = WSI_FIRST_PAUSE;
#ifndef WSI_ANY
    uint n = WSI_ANY_NUMBER & 255u;
    wait.zero = n * (n + 1u) * (n + 2u) % 6u;
#endif
    return wait;
}

WSI_FUNCTION bool wsi_keeps_waiting(wsi_wait wait) {
#ifdef WSI_ANY
    return !WS_IS_HELPER && WSI_ANY(wait.team, wait.waits != 0u);
#else
    return wait.waits != wait.zero;
#endif
}

WSI_FUNCTION wsi_wait wsi_after_try(wsi_wait wait) {
    wait.zero *= 3u; // or the compiler would learn it from the previous trip's test
    if (WSI_SLEEPS && wait.waits != 0u) wait.pause = wsi_back_off(wait.pause, WSI_LONGEST_PAUSE);
    return wait;
}

#define WSI_UNTIL_SERVED(wait, team) \
    for (wsi_wait wait = wsi_begin_wait(team); wsi_keeps_waiting(wait); wait = wsi_after_try(wait))

WSI_FUNCTION bool wsi_leads(wsi_team team) { return wsi_rank(team) == 0u; }
WSI_FUNCTION bool wsi_is_first(wsi_team team, uint members) { return (members & (0u - members)) == team.self; }
WSI_FUNCTION bool wsi_tries(wsi_wait wait) { return wait.waits != 0u && wsi_leads(wait.team); }

// Tells the team whether its leader took the lock.
WSI_FUNCTION bool wsi_enter(wsi_team team, bool in_group, bool took) {
    if (took && in_group) wsi_group_fence();
    if (took && !in_group) ws_acquire();
    if (wsi_from_first(team, team.members, took ? 1u : 0u) == 0u) return false;
    wsi_sync_team(team);
    return true;
}

// Whether this lane is to give the lock back.
WSI_FUNCTION bool wsi_leave(wsi_team team, bool in_group) {
    if (!wsi_leads(team)) return false;
    if (in_group) wsi_group_fence();
    if (!in_group) ws_release();
    return true;
}

// Runs the next statement in each member, one after another; `between` ends each turn.
#define WSI_IN_TURN(team, between) \
    for (uint wsi_rest = (team).members; wsi_rest != 0u; between, wsi_rest &= wsi_rest - 1u) \
        WSI_ONCE_IF(wsi_is_first(team, wsi_rest))

#define WSI_SECTION(its_team, in_group, take, give) \
    WSI_UNTIL_SERVED(wsi_w, its_team) \
        for (bool wsi_held = wsi_enter(wsi_w.team, in_group, wsi_tries(wsi_w) && (take)); wsi_held; \
             wsi_held = false, wsi_w.waits = 0u, wsi_leave(wsi_w.team, in_group) && (give)) \
            WSI_IN_TURN(wsi_w.team, wsi_sync_team(wsi_w.team))

#ifdef TUNE_TTAS
#define WSI_TAKE(lock) ((wsi_w.pause == WSI_FIRST_PAUSE || WSI_LOAD(lock) == 0u) && WSI_CAS(lock, 0u, 1u) == 0u)
#else
#define WSI_TAKE(lock) (WSI_CAS(lock, 0u, 1u) == 0u)
#endif
#define WSI_GIVE(lock) (WSI_EXCHANGE(lock, 0u), true)

#define WS_LOCKED(lock) WSI_SECTION(WSI_TEAM_OF(lock), false, WSI_TAKE(lock), WSI_GIVE(lock))
#define WS_LOCKED_IN_GROUP(lock) WSI_SECTION(WSI_TEAM_OF(lock), true, WSI_TAKE(lock), WSI_GIVE(lock))

// A lane that cannot have the second lock gives the first back. With the lower one first, some lane always gets both.
#define WSI_PAIR(lower, higher, are_one) \
    WSI_SECTION(wsi_alone(), false, \
                WSI_TAKE(lower) && ((are_one) || WSI_TAKE(higher) || !WSI_GIVE(lower)), \
                ((are_one) || WSI_GIVE(higher)) && WSI_GIVE(lower))
#define WS_LOCKED_PAIR(locks, i, j) WSI_PAIR(locks[(i) < (j) ? (i) : (j)], locks[(i) < (j) ? (j) : (i)], (i) == (j))

#define WS_TRY_LOCKED(lock, entered) \
    for (bool wsi_held = entered = wsi_enter(wsi_alone(), false, !WS_IS_HELPER && WSI_TAKE(lock)); wsi_held; \
         wsi_held = false, wsi_leave(wsi_alone(), false) && WSI_GIVE(lock)) \
        WSI_ONCE_IF(true)

WSI_FUNCTION uint wsi_hash(uint key) {
    key *= 0x9E3779B1u;
    return key ^ (key >> 16);
}
#define WS_LOCK_INDEX(address, lock_count) (wsi_hash(WSI_ADDRESS(address)) % (lock_count))

// ---- Any function of a word. The value passes through each member of the team, and the leader swaps the last one in.

#ifndef WSI_LONGEST_UPDATE_PAUSE
#define WSI_LONGEST_UPDATE_PAUSE 65536u
#endif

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
    update.must_load = WSI_SLEEPS;
    if (WSI_SLEEPS && !update.is_done) update.pause = wsi_back_off(update.pause, WSI_LONGEST_UPDATE_PAUSE);
    return update;
}

#define WS_ATOMIC_UPDATE(word, value) \
    for (wsi_update wsi_u = wsi_begin_update(WSI_TEAM_OF(word)); !wsi_u.is_done;) \
        for (uint value = wsi_u.seen = wsi_u.must_load ? WSI_LOAD(word) : wsi_u.seen, wsi_trip = 0u; wsi_trip == 0u; \
             wsi_trip = 1u, \
             wsi_u = wsi_after_swap(wsi_u, wsi_leads(wsi_u.team) ? WSI_CAS(word, wsi_u.seen, value) : 0u)) \
            WSI_IN_TURN(wsi_u.team, value = wsi_from_first(wsi_u.team, wsi_rest, value))
