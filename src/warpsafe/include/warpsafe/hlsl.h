// warpsafe's primitives for HLSL 2021 and Slang. This file is the language layer; the algorithms are in common/.
#ifndef WS_HLSL_H
#define WS_HLSL_H

#if !defined(__SLANG__) && __HLSL_VERSION < 2021
#error "Before HLSL 2021, && and ?: run both sides, which would break the locks. Compile with dxc -HV 2021."
#endif

// ---- What the device has. A compiler cannot know, so each switch is 0 unless it is defined as 1.

#ifndef WS_SUBGROUPS
#define WS_SUBGROUPS 0
#endif
#ifndef WS_DOUBLES
#define WS_DOUBLES 0
#endif
#define WS_DEVICE_FENCE 1
// An atomic takes its type from the resource, and one register holds one view, so these two are made of 32-bit ones.
#define WS_INT64_ATOMICS 0
#define WS_FLOAT_ATOMICS 0

// ---- Spelling. HLSL has no pointers, so a pointer is the index of a word in one buffer, `ws_memory`.

#define WSI_FUNCTION
#define WSI_STRUCT(name) struct name
#define WSI_SHARED groupshared
#define WSI_SHARED_AT_FILE_SCOPE
#define WSI_POPCOUNT(bits) countbits(bits)

#ifndef WS_FRAGMENT
#define WS_IS_HELPER false
#elif !defined(WS_IS_HELPER)
#define WS_IS_HELPER IsHelperLane()
#endif

typedef uint ws_ptr;
typedef uint2 ws_u64;
typedef uint4 wsi_quad;
#define WSI_POINTER(type) uint
#define WSI_INPUT(type) uint
#define WSI_WORDS(pointer) (pointer)
#define WSI_ADDRESS(pointer) uint(pointer)

uint ws_bits(float value) { return asuint(value); }
float ws_float(uint bits) { return asfloat(bits); }
#define WSI_CAST(type, value) type(value)

ws_u64 ws_make_64(uint low, uint high) { return uint2(low, high); }
uint ws_low(ws_u64 value) { return value.x; }
uint ws_high(ws_u64 value) { return value.y; }

#if WS_DOUBLES
ws_u64 wsi_double_bits(double value) {
    uint low, high;
    asuint(value, low, high);
    return uint2(low, high);
}
double wsi_double(ws_u64 bits) { return asdouble(bits.x, bits.y); }
#endif

// ---- Atomics and fences. An atomic gives its result through a parameter, so each lane has a variable to take it.

#ifdef __SLANG__
#pragma warning(disable : 41024) // the comma operator
#endif
static uint wsi_old = 0u;
#define WSI_LOAD(word) (InterlockedOr(word, 0u, wsi_old), uint(wsi_old))
#define WSI_EXCHANGE(word, value) (InterlockedExchange(word, value, wsi_old), uint(wsi_old))
#define WSI_CAS(word, expected, value) (InterlockedCompareExchange(word, expected, value, wsi_old), uint(wsi_old))
#define WSI_ADD(word, value) (InterlockedAdd(word, value, wsi_old), uint(wsi_old))
#define WSI_MIN(word, value) (InterlockedMin(word, value, wsi_old), uint(wsi_old))
#define WSI_MAX(word, value) (InterlockedMax(word, value, wsi_old), uint(wsi_old))

#ifdef WS_FRAGMENT
#define WSI_FENCE DeviceMemoryBarrier
#else
#define WSI_FENCE AllMemoryBarrier
#endif
void ws_release() { WSI_FENCE(); }
void ws_acquire() { WSI_FENCE(); }
void wsi_group_fence() { WSI_FENCE(); }

#ifdef WS_BINDING
globallycoherent RWStructuredBuffer<uint> ws_memory : register(WS_BINDING);
#define WS_AT(pointer) ws_memory[pointer]

uint ws_load(ws_ptr word) { return WSI_LOAD(WS_AT(word)); }
void ws_store(ws_ptr word, uint value) { WSI_EXCHANGE(WS_AT(word), value); }

#define WSI_HAS_QUADS(words) true
wsi_quad wsi_read_quad(ws_ptr words) {
    return uint4(WS_AT(words), WS_AT(words + 1u), WS_AT(words + 2u), WS_AT(words + 3u));
}
void wsi_write_quad(ws_ptr words, wsi_quad quad) {
    for (uint i = 0u; i < 4u; i++) WS_AT(words + i) = quad[i];
}

uint wsi_signed_extreme(bool is_min, ws_ptr word, uint bits) {
    uint seen = ws_load(word);
    while (is_min ? asint(bits) < asint(seen) : asint(bits) > asint(seen)) {
        uint found = WSI_CAS(WS_AT(word), seen, bits);
        if (found == seen) break;
        seen = found;
    }
    return seen;
}
#define WSI_MIN_SIGNED(pointer, bits) wsi_signed_extreme(true, pointer, bits)
#define WSI_MAX_SIGNED(pointer, bits) wsi_signed_extreme(false, pointer, bits)
#endif

#if WS_SUBGROUPS
#define WSI_ANY(team, condition) WaveActiveAnyTrue(condition)
#endif
#define WSI_ANY_NUMBER(word) (WS_IS_HELPER ? 0u : WSI_LOAD(word))

#include "common/base.h"
#include "common/lone_lanes.h"

#ifdef WS_FRAGMENT

// ---- Pixels

#define WS_PIXEL_LOCKED(lock) WS_LOCKED(lock)
#define WS_PIXEL_SUBMIT(lock, pool, capacity, request) WS_SUBMIT(lock, pool, capacity, request)
#define WS_PIXEL_END

#else

// ---- Waves and groups

#if WS_SUBGROUPS
uint ws_subgroup_lane() { return WavePrefixCountBits(true); } // a wave that is not full may have gaps
#define WSI_REDUCE_ADD WaveActiveSum
#define WSI_REDUCE_MIN WaveActiveMin
#define WSI_REDUCE_MAX WaveActiveMax
#define WSI_SCAN_ADD WavePrefixSum
#endif

struct ws_group {
    uint lane, size;   // of this thread in the group, with the three axes flattened
    uint index, count; // of the group in the dispatch
};

groupshared uint wsi_scratch[WS_MAX_GROUP_SIZE];
// Only the entry point knows where it runs, and only the host how many groups there are.
#define WS_GROUP_OF(name, lane, size, index, count) ws_group name = {uint(lane), uint(size), uint(index), uint(count)}
#define WSI_SCRATCH(group, index) wsi_scratch[index]
void wsi_sync_scratch() { GroupMemoryBarrierWithGroupSync(); }
void ws_group_barrier() { AllMemoryBarrierWithGroupSync(); }

#include "common/group.h"
#endif

#include "common/waiting.h"
#include "common/locks.h"
#include "common/device_locks.h"
#include "common/update.h"
#ifdef WS_BINDING
#include "common/atomics.h"
#include "common/atomics_64.h"
#include "common/doubles.h"
#include "common/queues.h"
#include "common/requests.h"
#include "common/defer.h"
#include "common/work_queue.h"
#include "common/submit.h"
#ifndef WS_FRAGMENT
#include "common/arrays.h"
#include "common/device.h"
#include "common/device_barrier.h"
#include "common/device_scan.h"
#include "common/sort.h"
#endif
#endif

#endif
