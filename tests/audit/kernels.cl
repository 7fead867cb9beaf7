// Every kernel is correct as it stands. The tests break them with the macros below, or by editing their assembly.
// Prefixes: swap_ retries a swap in each lane, spin_ waits on a load, and calm_ does neither but looks as if it might.
#define LANE ((int)__builtin_amdgcn_workitem_id_x())
#define GROUP ((int)__builtin_amdgcn_workgroup_id_x())
#define DEVICE __MEMORY_SCOPE_DEVICE
#define ANY(test) (__builtin_amdgcn_ballot_w64(test) != 0)
#define FIRST(x) ((int)__builtin_amdgcn_readfirstlane(x))
#define BARRIER() (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
                   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#define CAS(p, from, to) ({ __typeof__(from) seen = (from); \
    __scoped_atomic_compare_exchange_n(p, &seen, to, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED, DEVICE); seen; })
#define EXCHANGE(p, x) __scoped_atomic_exchange_n(p, x, __ATOMIC_RELAXED, DEVICE)
#define ADD(p, x) __scoped_atomic_fetch_add(p, x, __ATOMIC_RELAXED, DEVICE)
#define UNLOCK(p) __scoped_atomic_store_n(p, 0, __ATOMIC_RELEASE, DEVICE)
#ifndef PEEK
#define PEEK(p) __scoped_atomic_load_n(p, __ATOMIC_RELAXED, DEVICE)
#endif
#ifndef WON
#define WON(test) (test)
#endif
#ifndef DEPTH
#define DEPTH 4
#endif
#define KERNEL(name) kernel void name(global int *p, global int *q, int n)

KERNEL(swap_product) {
    int old, now = *p, factor = q[LANE];
    do { old = now; now = CAS(p, old, old * factor); } while (!WON(now == old));
}
KERNEL(swap_float_add) {
    int old;
    do old = PEEK(p);
    while (!WON(CAS(p, old, __builtin_astype(__builtin_astype(old, float) + q[LANE], int)) == old));
}
KERNEL(swap_wide) {
    global long *w = (global long *)p;
    long old, now = *w;
    do { old = now; now = CAS(w, old, old * 3 + LANE); } while (!WON(now == old));
}
KERNEL(swap_local) {
    local int cell;
    cell = n;
    BARRIER();
    int old, now = cell;
    do { old = now; now = CAS(&cell, old, old * LANE); } while (!WON(now == old));
    q[LANE] = now;
}
KERNEL(swap_maximum) {
    int mine = q[LANE], old = *p;
    while (old < mine) {
        int now = CAS(p, old, mine);
        if (WON(now == old)) break;
        old = now;
    }
}
KERNEL(swap_probe) {
    int key = q[LANE], slot = key & 1023;
    for (int tries = 0; tries < n; tries++, slot = (slot + 1) & 1023) {
        int found = CAS(p + slot, 0, key);
        if (WON(found == 0 || found == key)) break;
    }
    q[LANE] = slot;
}
KERNEL(swap_nested) {
    for (int i = LANE; i < n; i += 64) {
        int old, now = p[i & 7];
        do { old = now; now = CAS(p + (i & 7), old, old * q[i]); } while (!WON(now == old));
    }
}
KERNEL(swap_own_lock) {
    while (!WON(CAS(p + LANE, 0, 1) == 0)) __builtin_amdgcn_s_sleep(1);
    ADD(q + LANE, n);
    UNLOCK(p + LANE);
}
KERNEL(swap_exchange_lock) {
    while (!WON(EXCHANGE(p + LANE, 1) == 0)) {}
    ADD(q + LANE, n);
    UNLOCK(p + LANE);
}
KERNEL(swap_backoff) {
    for (int delay = 1; !WON(CAS(p + LANE, 0, 1) == 0); delay *= 2)
        for (int i = 0; i < delay; i++) __builtin_amdgcn_s_sleep(1);
    ADD(q + LANE, n);
    UNLOCK(p + LANE);
}

KERNEL(lock_by_vote) {
    bool done = false;
    while (ANY(!done))
        if (!done && CAS(p, 0, 1) == 0) { ADD(q, LANE); UNLOCK(p); done = true; }
}
KERNEL(lock_by_counted_vote) {
    int left = q[LANE];
    while (__builtin_popcountl(__builtin_amdgcn_ballot_w64(left > 0)) > n)
        if (left > 0 && CAS(p, 0, 1) == 0) { q[0] += LANE; UNLOCK(p); left--; }
}
KERNEL(lock_by_leader) {
    if (LANE == 0) {
        while (FIRST(CAS(p, 0, 1)) != 0) {}
        *q += n;
        UNLOCK(p);
    }
}
KERNEL(lock_by_first_lane) {
    int rank = __builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0)), seen;
    do {
        seen = 1;
        if (rank == FIRST(rank)) seen = CAS(p, 0, 1);
    } while (FIRST(seen) != 0);
    ADD(q + LANE, n);
    UNLOCK(p);
}
KERNEL(lock_in_turns) {
    for (unsigned long waiting = __builtin_amdgcn_ballot_w64(q[LANE] > 0); waiting;) {
        bool won = (LANE & 63) == __builtin_ctzl(waiting) && CAS(p, 0, 1) == 0;
        if (won) { q[64] += LANE; UNLOCK(p); }
        waiting &= ~__builtin_amdgcn_ballot_w64(won);
    }
}
KERNEL(lock_two) {
    for (bool done = false; ANY(!done);)
        if (!done && CAS(p + q[LANE], 0, 1) == 0) {
            if (CAS(p + q[LANE + 64], 0, 1) == 0) { ADD(q, 1); UNLOCK(p + q[LANE + 64]); done = true; }
            UNLOCK(p + q[LANE]);
        }
}
KERNEL(lock_free_queue) {
    int item;
    do {
        int now = *p;
        do { item = now; now = CAS(p, item, item * 2 + 1); } while (now != item);
        q[item] = LANE;
    } while (ANY(item < n));
}
KERNEL(lock_tried_once_each) {
    int wins = 0;
    for (int i = 0; i < n; i++)
        if (CAS(p + i, 0, LANE) == 0) q[wins++] = i;
}
KERNEL(lock_read_by_swap) {
    while (ANY(CAS(p, n, n) != n)) {}
    q[LANE] = 1;
}

KERNEL(spin_flag) {
    while (PEEK(p) == 0) {}
    q[LANE] = n;
}
KERNEL(spin_own_flag) {
    int seen;
    while ((seen = PEEK(p + LANE)) < n) __builtin_amdgcn_s_sleep(2);
    q[LANE] = seen;
}
KERNEL(spin_wide) {
    while (PEEK((global long *)p) != n) {}
    q[LANE] = n;
}
KERNEL(spin_ticket) {
    if (LANE == 0) {
        int ticket = ADD(p, 1);
        while (PEEK(p + 64) != ticket) {}
        ADD(q, n);
        ADD(p + 64, 1);
    }
}
KERNEL(spin_and_count) {
    int trips = 0;
    while (!(PEEK(p) >> GROUP & 1)) { trips++; ADD(q + 64, 1); }
    q[LANE] = trips;
}
KERNEL(spin_with_backoff) {
    for (int delay = 1; PEEK(p + LANE) == 0; delay = delay < 64 ? delay * 2 : delay)
        for (int i = 0; i < delay; i++) __builtin_amdgcn_s_sleep(1);
    q[LANE] = n;
}
KERNEL(spin_look_back) {
    int sum = 0;
    for (int i = GROUP - 1; i >= 0; i--) {
        int seen;
        while ((seen = PEEK(p + i)) == 0) {}
        sum += seen >> 2;
        if (seen & 2) break;
    }
    q[LANE] = sum;
}
KERNEL(spin_then_swap) {
    for (bool done = false; ANY(!done);)
        if (!done && PEEK(p) == 0 && CAS(p, 0, 1) == 0) { ADD(q, LANE); EXCHANGE(p, 0); done = true; }
}
KERNEL(spin_in_tree) {
    for (int body = LANE, node = 0; body < n;) {
        global int *slot = p + 8 * node + (body >> node & 7);
        int child = PEEK(slot);
        if (child >= n) node = child;
        else if (child != -2 && CAS(slot, child, -2) == child) { q[body] = child; EXCHANGE(slot, body); body += 64; node = 0; }
        __builtin_amdgcn_s_barrier();
    }
}

KERNEL(calm_list) {
    int node = LANE;
    while (p[node] >= 0) node = p[node];
    q[LANE] = node;
}
KERNEL(calm_merge) {
    for (int i = LANE, j = 0; i < n && j < n;) {
        int a = p[i], b = p[n + j];
        q[i + j] = a < b ? a : b;
        if (a <= b) i++;
        if (b <= a) j++;
    }
}
KERNEL(calm_search) {
    int low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (p[middle] < LANE) low = middle + 1; else high = middle;
    }
    q[LANE] = low;
}
KERNEL(calm_bound_in_memory) {
    for (int i = LANE; i < *p; i += 64) q[i] = i;
}
KERNEL(calm_countdown_in_memory) {
    while (p[LANE] > 0) { p[LANE] -= n; q[LANE] += 1; }
}
KERNEL(calm_until_stable) {
    do {
        BARRIER();
        if (LANE == 0) *p = 0;
        BARRIER();
        if (q[LANE] < q[LANE + 1]) { q[LANE] = q[LANE + 1]; p[n] = 1; }
        BARRIER();
    } while (*p);
}
KERNEL(calm_bounded_wait) {
    for (int tries = 0; tries < n && !__scoped_atomic_load_n(p, __ATOMIC_RELAXED, __MEMORY_SCOPE_SINGLE); tries++) {}
    q[LANE] = 1;
}
KERNEL(calm_fenced_wait) {
    while (!p[LANE]) __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
    q[LANE] = 1;
}
KERNEL(calm_work_queue) {
    for (int item; (item = ADD(p, 1)) < p[1];) q[item] = n;
}
KERNEL(calm_stack) {
    int stack[DEPTH], top = 0, sum = 0;
    for (stack[top++] = LANE; top > 0;) {
        int node = stack[--top];
        sum += node / n;
        if (p[node] > 0 && top < DEPTH - 2) { stack[top++] = p[node]; stack[top++] = p[node] + 1; }
    }
    q[LANE] = sum;
}
