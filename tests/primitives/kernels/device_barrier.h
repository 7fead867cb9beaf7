// In each round, the resident groups copy one array to the other, rotated and plus one.
KERNEL {
    WS_GROUP(group);
    ws_residents residents = ws_discover_residents(group, state);
    if (residents.index >= residents.count) return;
    uint first = residents.index * group.size + group.lane;
    for (uint turn = 0u; turn < rounds; turn++) {
        ws_ptr from = arrays + turn % 2u * count;
        ws_ptr to = arrays + (turn + 1u) % 2u * count;
        if (turn != 0u) ws_device_barrier(group, residents);
        for (uint at = first; at < count; at += residents.count * group.size)
            WSI_WRITE(to + at, WSI_READ(from + (at + count / 2u + 1u) % count) + 1u);
    }
}
