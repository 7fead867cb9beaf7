// Each call takes the scratch memory straight from the one before.
KERNEL {
    WS_GROUP(group);
    uint size = ws_group_reduce_uint(group, WS_ADD, 1u);
    WS_AT(results + ID) = ws_group_scan_uint(group, WS_ADD, ws_group_scan_uint(group, WS_ADD, size));
}
