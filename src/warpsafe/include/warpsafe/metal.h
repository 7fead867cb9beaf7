// warpsafe's primitives for Metal's compute kernels. This file is the language layer; the algorithms are in common/.
//
// Apple's GPUs may stop running a threadgroup that has started, so nothing here waits for another one.
// Fences came with Metal 3.2. Before that, what hands data from one thread to another is left out.
#ifndef WS_METAL_H
#define WS_METAL_H

#include <metal_stdlib>

// ---- What the device has. Each switch is 0 or 1.

#ifndef WS_SUBGROUPS
#define WS_SUBGROUPS 1
#endif
#ifndef WS_FLOAT_ATOMICS
#define WS_FLOAT_ATOMICS 0
#endif
#define WS_DEVICE_FENCE (__METAL_VERSION__ >= 320)

// ---- Spelling

using metal::max;
using metal::min;

#define WSI_FUNCTION static inline
#define WSI_STRUCT(name) struct name
#define WSI_SHARED threadgroup
#define WSI_SHARED_POINTER threadgroup uint *
#define WSI_POPCOUNT(bits) metal::popcount(bits)
#define WS_IS_HELPER false

typedef device uint *ws_ptr;
typedef uint4 wsi_quad;
#define WSI_POINTER(type) device type *
#define WSI_INPUT(type) device const type *
#define WSI_WORDS(pointer) ((ws_ptr)(pointer))
#define WSI_ADDRESS(pointer) ((uint)((ulong)(pointer) >> 2))
#define WS_AT(pointer) (*(pointer))

WSI_FUNCTION uint ws_bits(float value) { return as_type<uint>(value); }
WSI_FUNCTION float ws_float(uint bits) { return as_type<float>(bits); }
#define WSI_CAST(type, value) ((type)(value))

#define WSI_HAS_QUADS(words) true
WSI_FUNCTION wsi_quad wsi_read_quad(ws_ptr words) { return uint4(*(device const packed_uint4 *)words); }
WSI_FUNCTION void wsi_write_quad(ws_ptr words, wsi_quad quad) { *(device packed_uint4 *)words = quad; }

// ---- Atomics and fences. A word is a uint or an atomic_uint, in device or threadgroup memory.

template <class Word> WSI_FUNCTION device metal::atomic_uint *wsi_atomic(device Word &word) {
    static_assert(sizeof(Word) == sizeof(uint), "a lock or a counter has 32 bits");
    return (device metal::atomic_uint *)&word;
}
template <class Word> WSI_FUNCTION threadgroup metal::atomic_uint *wsi_atomic(threadgroup Word &word) {
    static_assert(sizeof(Word) == sizeof(uint), "a lock or a counter has 32 bits");
    return (threadgroup metal::atomic_uint *)&word;
}

#define WSI_RELAXED metal::memory_order_relaxed

// Metal's compare-and-swap may fail for no reason.
template <class Atomic> WSI_FUNCTION uint wsi_strong_cas(Atomic word, uint expected, uint value) {
    uint found = expected;
    bool has_swapped = false;
    while (!has_swapped && found == expected)
        has_swapped = metal::atomic_compare_exchange_weak_explicit(word, &found, value, WSI_RELAXED, WSI_RELAXED);
    return found;
}

#define WSI_LOAD(word) metal::atomic_load_explicit(wsi_atomic(word), WSI_RELAXED)
#define WSI_EXCHANGE(word, value) metal::atomic_exchange_explicit(wsi_atomic(word), value, WSI_RELAXED)
#define WSI_CAS(word, expected, value) wsi_strong_cas(wsi_atomic(word), expected, value)
#define WSI_ADD(word, value) metal::atomic_fetch_add_explicit(wsi_atomic(word), value, WSI_RELAXED)
#define WSI_MIN(word, value) metal::atomic_fetch_min_explicit(wsi_atomic(word), value, WSI_RELAXED)
#define WSI_MAX(word, value) metal::atomic_fetch_max_explicit(wsi_atomic(word), value, WSI_RELAXED)
#define WSI_MIN_SIGNED(pointer, bits) \
    ((uint)metal::atomic_fetch_min_explicit((device metal::atomic_int *)(pointer), (int)(bits), WSI_RELAXED))
#define WSI_MAX_SIGNED(pointer, bits) \
    ((uint)metal::atomic_fetch_max_explicit((device metal::atomic_int *)(pointer), (int)(bits), WSI_RELAXED))
#define WSI_ADD_FLOAT(pointer, value) \
    metal::atomic_fetch_add_explicit((device metal::atomic_float *)(pointer), value, WSI_RELAXED)

WSI_FUNCTION uint ws_load(ws_ptr word) { return WSI_LOAD(*word); }
WSI_FUNCTION void ws_store(ws_ptr word, uint value) {
    metal::atomic_store_explicit(wsi_atomic(*word), value, WSI_RELAXED);
}

#define WSI_ALL_MEMORY (metal::mem_flags::mem_device | metal::mem_flags::mem_threadgroup)
#if WS_DEVICE_FENCE
#define WSI_FENCE(scope) metal::atomic_thread_fence(WSI_ALL_MEMORY, metal::memory_order_seq_cst, metal::scope)
WSI_FUNCTION void ws_release() { WSI_FENCE(thread_scope_device); }
WSI_FUNCTION void ws_acquire() { WSI_FENCE(thread_scope_device); }
WSI_FUNCTION void wsi_group_fence() { WSI_FENCE(thread_scope_threadgroup); }
// A fence carries plain data between threadgroups only through a coherent pointer, and a ws_ptr is none.
#define WSI_COHERENT(pointer) (*(coherent(device) device uint *)(pointer))
#endif

// ---- SIMD-groups and threadgroups

#if WS_SUBGROUPS
WSI_FUNCTION uint ws_subgroup_lane() { return metal::simd_prefix_exclusive_sum(1u); }
#define WSI_ANY(team, condition) metal::simd_any(condition)
#define WSI_REDUCE_ADD metal::simd_sum
#define WSI_REDUCE_MIN metal::simd_min
#define WSI_REDUCE_MAX metal::simd_max
#define WSI_SCAN_ADD metal::simd_prefix_exclusive_sum
#endif
#define WSI_ANY_NUMBER(word) WSI_LOAD(word)

struct ws_group {
    threadgroup uint *scratch;
    uint lane, size;   // of this thread in the threadgroup, with the three axes flattened
    uint index, count; // of the threadgroup in the grid
};

// Only the kernel's own parameters say where it runs.
#define WS_GROUP_OF(name, lane, size, index, count) \
    threadgroup uint name##_scratch[WS_MAX_GROUP_SIZE]; \
    ws_group name = {name##_scratch, uint(lane), uint(size), uint(index), uint(count)}
#define WSI_SCRATCH(group, index) (group).scratch[index]
WSI_FUNCTION void wsi_sync_scratch() { metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup); }
WSI_FUNCTION void ws_group_barrier() { metal::threadgroup_barrier(WSI_ALL_MEMORY); }

#include "common/base.h"
#include "common/lone_lanes.h"
#include "common/update.h"
#include "common/atomics.h"
#include "common/queues.h"
#include "common/requests.h"
#include "common/defer.h"
#include "common/group.h"
#include "common/arrays.h"
#include "common/device_scan.h"
#include "common/sort.h"
#if WS_DEVICE_FENCE
#include "common/waiting.h"
#include "common/locks.h"
#include "common/work_queue.h"
#include "common/submit.h"
#include "common/device.h"
#endif

#endif
