// The loop in which a lane waits for a lock.
//
// In lockstep, a lane that leaves a loop waits for those still in it. So a lock is taken, used and given back within
// one trip, and the loop has a single exit that a compiler cannot resolve for the lane that won: a vote, or failing
// that a comparison with a disguised zero. Otherwise jump threading moves the section out of the loop, where its holder
// waits for the lanes that want the lock.

WSI_STRUCT(wsi_wait) {
    wsi_team team;
    uint waits; // 1 until this lane has had its turn
    uint zero;  // always 0, but no compiler can tell
    uint pause, trips;
};

WSI_FUNCTION wsi_wait wsi_begin_wait(wsi_team team, uint any_number) {
    wsi_wait wait;
    wait.team = team;
    wait.waits = WS_IS_HELPER ? 0u : 1u;
    wait.zero = wait.trips = 0u;
    wait.pause = WSI_FIRST_PAUSE;
#ifndef WSI_ANY
    uint n = any_number & 255u;
    wait.zero = n * (n + 1u) * (n + 2u) % 6u; // 6 divides the product of any three consecutive numbers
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
    wait.zero *= 3u; // or a compiler could test it once, before the loop
#ifdef WS_SPIN_LIMIT
    if (++wait.trips > WS_SPIN_LIMIT) wait.waits = 0u;
#endif
    if (wait.waits != 0u) wait.pause = wsi_back_off(wait.pause);
    return wait;
}

WSI_FUNCTION bool wsi_tries(wsi_wait wait) { return wait.waits != 0u && wsi_leads(wait.team); }

// WSI_ANY_NUMBER is one that no compiler knows: the lane's id or, where a function cannot ask for that, the lock's word.
#ifdef WSI_ANY
#define WSI_BEGIN_WAIT(team, word) wsi_begin_wait(team, 0u)
#else
#define WSI_BEGIN_WAIT(team, word) wsi_begin_wait(team, WSI_ANY_NUMBER(word))
#endif

#define WSI_UNTIL_SERVED(wait, team, word) \
    for (wsi_wait wait = WSI_BEGIN_WAIT(team, word); wsi_keeps_waiting(wait); wait = wsi_after_try(wait))
