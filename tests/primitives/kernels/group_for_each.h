KERNEL {
    WS_GROUP(group);
    WS_GROUP_FOR_EACH(group, next, count, tile) WS_AT(visits + tile * group.size + group.lane) += tile + 1u;
}
