// All bodies descend at once, and each locks the node whose child it changes.
#define NEEDS_FENCE
#include "octree.h"

// Under the lock of the slot's node. Returns the node to go on into, or EMPTY once the body has its place.
static inline uint settle(Tree tree, global const ulong *keys, uint body, uint slot, uint depth) {
    uint child = ws_load(tree.children + slot);
    if (is_node(child)) return child;
    uint node = is_leaf(child) && keys[body_of(child)] != keys[body] ? new_node(tree, depth + 1) : EMPTY;
    if (node == EMPTY) {
        tree.next[body] = child;
        ws_store(tree.children + slot, LEAF + body);
    } else {
        ws_store(tree.children + slot_of(node, depth + 1, keys[body_of(child)]), child);
        ws_release(); // others find the node without this lock; its own lock is their acquire
        ws_store(tree.children + slot, node);
    }
    return node;
}

kernel void build_with_locks(global const ulong *keys, uint first, uint end, TREE_PARAMETERS, global uint *locks) {
    Tree tree = TREE;
    uint body = first + get_global_id(0), node = ROOT, depth = 0;
    if (body >= end) return;
    do {
        uint slot = slot_of(node, depth, keys[body]), child = ws_load(children + slot);
        if (!is_node(child)) {
#ifdef VOLATILE_PEEK // a common way to spare the lock some traffic, and a mistake: it hangs on amd-gcn
            while (*(volatile global uint *)(locks + node) != 0) {}
#endif
            child = EMPTY;
            WS_LOCKED(locks[node]) child = settle(tree, keys, body, slot, depth);
        }
        node = child;
        depth++;
    } while (node != EMPTY);
}
