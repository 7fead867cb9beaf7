// A barrier for the workgroups of a launch.
//
// Only groups that have started can be waited for, so they first agree on who those are (Sorensen et al., Portable
// Inter-workgroup Barrier Synchronisation for GPUs). Here each draws a number, and the first to tire of watching
// others arrive fixes how many take part.

#define WS_BARRIER_WORDS 3u
#define WSI_STARTED 0u
#define WSI_RESIDENTS 1u
#define WSI_ARRIVALS 2u

WSI_STRUCT(ws_residents) {
    uint index, count; // a group takes part if index < count
    ws_ptr state;
};

WSI_FUNCTION uint wsi_count_residents(ws_group group, ws_ptr state) {
    uint started = ws_load(state + WSI_STARTED), patience = WS_PATIENCE;
    while (started < group.count && patience != 0u && ws_load(state + WSI_RESIDENTS) == 0u) {
        uint now = ws_load(state + WSI_STARTED);
        patience = now > started ? WS_PATIENCE : patience - 1u;
        started = now;
    }
    uint fixed_earlier = WSI_CAS(WS_AT(state + WSI_RESIDENTS), 0u, started);
    return fixed_earlier != 0u ? fixed_earlier : started;
}

WSI_FUNCTION ws_residents ws_discover_residents(ws_group group, ws_ptr state) {
    ws_residents residents;
    residents.state = state;
    residents.index = wsi_draw(group, state + WSI_STARTED);
    residents.count = ws_group_broadcast(group, 0u, group.lane == 0u ? wsi_count_residents(group, state) : 0u);
    return residents;
}

// The arrivals of one round add up to the top bit, so its flip opens the barrier and nothing needs resetting.
WSI_FUNCTION void ws_device_barrier(ws_group group, ws_residents residents) {
    ws_ptr arrivals = residents.state + WSI_ARRIVALS;
    uint share = residents.index == 0u ? WSI_SIGN - (residents.count - 1u) : 1u;
    ws_group_barrier();
    if (group.lane == 0u) {
        ws_release();
        uint before = WSI_ADD(WS_AT(arrivals), share), now = before + share;
#ifdef WS_SPIN_LIMIT
        for (uint trips = 0u; (now ^ before) < WSI_SIGN && trips < WS_SPIN_LIMIT; trips++) now = ws_load(arrivals);
#else
        while ((now ^ before) < WSI_SIGN) now = ws_load(arrivals);
#endif
        ws_acquire();
    }
    ws_group_barrier();
}
