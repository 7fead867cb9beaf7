// Persistent workgroups build all the levels in one launch, and meet at a barrier after each.
#define NEEDS_FENCE
#include "levels.h"

// `state` starts as WS_BARRIER_WORDS zeros.
kernel void build_by_levels(global const ulong *keys, uint count, TREE_PARAMETERS, global Visit *queues,
                            global uint *lengths, global uint *state) {
    WS_GROUP(group);
    Tree tree = TREE;
    ws_residents residents = ws_discover_residents(group, state);
    if (residents.index >= residents.count) return;

    for (uint depth = 0; depth == 0 || lengths[depth - 1] != 0; depth++) {
        descend_level(group, residents.index, residents.count, tree, keys, count, queues, lengths, depth);
        ws_device_barrier(group, residents);
    }
}
