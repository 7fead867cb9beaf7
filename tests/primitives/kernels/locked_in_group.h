// Two locks and their two counters, in shared memory.
KERNEL {
    SHARED_CELLS;
    WS_GROUP(group);
    for (uint cell = group.lane; cell < 4u; cell += group.size) cells[cell] = 0u;
    ws_group_barrier();
    uint lock = WS_AT(picks + ID) % 2u;
    WS_LOCKED_IN_GROUP(cells[lock]) WS_AT(tickets + ID) = cells[2u + lock]++;
}
