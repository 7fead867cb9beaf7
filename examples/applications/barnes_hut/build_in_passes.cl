// One launch for each depth from 0 to LEVELS. It needs no fence and no progress, so it runs on every GPU.
#include "levels.h"

kernel void build_in_passes(global const ulong *keys, uint count, TREE_PARAMETERS, global Visit *queues,
                            global uint *lengths, uint depth) {
    WS_GROUP(group);
    Tree tree = TREE;
    descend_level(group, group.index, group.count, tree, keys, count, queues, lengths, depth);
}
