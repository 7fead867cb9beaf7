// Moves the bodies that are still descending down one level, from one queue to the other. The level above is final, so
// nobody needs a lock, and nobody waits.
#include "octree.h"

#define SPLITTING (LEAF - 1)

typedef struct { uint body, slot; } Visit;

// The first body takes the slot, and the first with another key turns it into a node.
static inline void claim(Tree tree, global const ulong *keys, Visit visit, uint depth) {
    global uint *slot = tree.children + visit.slot;
    uint child = atomic_cmpxchg(slot, EMPTY, LEAF + visit.body);
    if (!is_leaf(child) || keys[body_of(child)] == keys[visit.body]) return;
    if (atomic_cmpxchg(slot, child, SPLITTING) != child) return;
    uint node = new_node(tree, depth + 1);
    ws_store(slot, node == EMPTY ? child : node);
}

// Whether the body goes on, to the slot that this leaves in `visit`.
static inline bool descend(Tree tree, global const ulong *keys, Visit *visit, uint depth) {
    uint child = depth == 0 ? ROOT : tree.children[visit->slot];
    if (is_leaf(child)) {
        if (body_of(child) != visit->body)
            tree.next[visit->body] = atomic_xchg(tree.next + body_of(child), LEAF + visit->body);
        return false;
    }
    visit->slot = slot_of(child, depth, keys[visit->body]);
    claim(tree, keys, *visit, depth);
    return true;
}

// By workgroup `index` of `groups`. `queues` holds 2 * count visits, and `lengths` starts as LEVELS + 1 zeros.
static inline void descend_level(ws_group group, uint index, uint groups, Tree tree, global const ulong *keys, uint count,
                                 global Visit *queues, global uint *lengths, uint depth) {
    global Visit *from = queues + depth % 2 * count, *to = queues + (depth + 1) % 2 * count;
    uint length = depth == 0 ? count : lengths[depth - 1];
    for (uint first = index * group.size; first < length; first += groups * group.size) {
        Visit visit = {first + group.lane, 0};
        bool goes_on = first + group.lane < length;
        if (goes_on && depth != 0) visit = from[first + group.lane];
        if (goes_on) goes_on = descend(tree, keys, &visit, depth);

        // One atomic reserves room for the whole workgroup.
        uint rank = ws_group_scan_uint(group, WS_ADD, goes_on), last = group.size - 1;
        uint start = group.lane == last ? atomic_add(lengths + depth, rank + goes_on) : 0;
        start = ws_group_broadcast(group, last, start);
        if (goes_on) to[start + rank] = visit;
    }
}
