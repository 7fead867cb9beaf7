// Every lane leaves a value, and the last group copies them all. The broadcast uses the scratch memory again at once.
KERNEL {
    WS_GROUP(group);
    WSI_WRITE(parts + ID, ID + 1u);
    bool is_last = ws_is_last_group(group, counter);
    for (uint at = group.lane; is_last && at < LANES; at += group.size) WS_AT(copies + at) += WSI_READ(parts + at);
    WS_AT(counts + ID) = ws_group_broadcast(group, 0u, group.count);
}
