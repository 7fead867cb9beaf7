// The octree that every build makes. A cell is split if it holds bodies with different keys, and the pool has a node left.
#ifndef NEEDS_FENCE // between workgroups, which OpenCL 1.2 lacks
#define WS_PORTABLE
#endif
#define WS_MAX_GROUP_SIZE 256
#include "warpsafe/opencl.h"

#define LEVELS 21 // a key has three bits for each, the root's lowest

// A child is empty, or a node's index, or a leaf: the first of a list of bodies.
#define EMPTY 0u
#define ROOT 0u
#define LEAF 0x80000000u

typedef struct {
    global uint *children; // eight for each node
    global uint *depths;   // of each node
    global uint *next;     // for each body, the rest of its leaf
    global uint *pool;     // ws_append's counters, for the nodes below the root
    uint capacity;         // in nodes
} Tree;

#define TREE_PARAMETERS global uint *children, global uint *depths, global uint *next, global uint *pool, uint capacity
#define TREE {children, depths, next, pool, capacity}

static inline bool is_leaf(uint child) { return child >= LEAF; }
static inline bool is_node(uint child) { return child != EMPTY && child < LEAF; }
static inline uint body_of(uint leaf) { return leaf - LEAF; }
static inline uint slot_of(uint node, uint depth, ulong key) { return 8 * node + (uint)(key >> 3 * depth & 7); }

// EMPTY if the pool is full.
static inline uint new_node(Tree tree, uint depth) {
    uint index = ws_append(tree.pool, tree.capacity - 1);
    if (index == WS_NONE) return EMPTY;
    tree.depths[index + 1] = depth;
    return index + 1;
}
