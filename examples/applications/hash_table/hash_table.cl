// A hash table with 64-bit entries and linear probing, on OpenCL 1.2's 32-bit atomics alone.
//
// An entry is (key + 1) << 32 | value, or 0. A key keeps its largest value. What finds no place goes to `spilled`, which
// has room for `count` entries.
#define WS_PORTABLE
#define WS_RESERVED_HIGH 0xFFFFFFFFu
#include "warpsafe/opencl.h"

#define LONGEST_WALK 1024u

static inline uint home_of(uint high, uint capacity) {
    high = (high ^ high >> 16) * 0x85EBCA6Bu;
    high = (high ^ high >> 13) * 0xC2B2AE35u;
    return mul_hi(high ^ high >> 16, capacity);
}

// A key never moves once it has claimed a slot, so each half of an entry has an atomic of its own, and nobody waits.
kernel void insert(global ulong *table, uint capacity, global const ulong *entries, uint count, global uint *counters,
                   global ulong *spilled) {
    if (get_global_id(0) >= count) return;
    ulong entry = entries[get_global_id(0)];
    uint slot = home_of(ws_high(entry), capacity);
    for (uint steps = 0; entry != 0 && steps < min(capacity, LONGEST_WALK); steps++) {
        global uint *halves = (global uint *)(table + slot);
        uint found = atomic_cmpxchg(halves + 1, 0, ws_high(entry));
        if (found == 0 || found == ws_high(entry)) {
            atomic_max(halves, ws_low(entry));
            entry = 0;
        }
        slot = (slot + 1) % capacity;
    }
    if (entry != 0) spilled[ws_append(counters, count)] = entry;
}

// Larger entries come first (Amble and Knuth's ordered hash table): an insertion leaves the larger of two entries in the
// slot, and carries the smaller one on. So the table ends the same in whatever order the work-items run. But an entry
// must move as a whole, under a lock, which can hang where a workgroup that has started may stop running.
kernel void insert_in_order(global ulong *table, uint capacity, global const ulong *entries, uint count,
                            global uint *counters, global ulong *spilled) {
    if (get_global_id(0) >= count) return;
    ulong carried = entries[get_global_id(0)];
    uint slot = home_of(ws_high(carried), capacity);
    for (uint steps = 0; carried != 0 && steps < min(capacity, LONGEST_WALK); steps++) {
        ulong found = ws_atomic_max_64(table + slot, carried);
        carried = ws_high(found) == ws_high(carried) ? 0 : min(found, carried);
        slot = (slot + 1) % capacity;
    }
    if (carried != 0) spilled[ws_append(counters, count)] = carried;
}

// Gives each key's entry or 0, and how many slots it read. No insertion may run meanwhile.
kernel void find(global const ulong *table, uint capacity, global const uint *keys, uint count, global ulong *entries,
                 global uint *probes, uint is_ordered) {
    uint id = get_global_id(0);
    if (id >= count) return;
    uint high = keys[id] + 1, slot = home_of(high, capacity), steps = 1;
    for (; steps < capacity; steps++) {
        uint found = ws_high(table[slot]);
        if (found == high || found == 0 || (is_ordered && found < high)) break;
        slot = (slot + 1) % capacity;
    }
    entries[id] = ws_high(table[slot]) == high ? table[slot] : 0;
    probes[id] = steps;
}
