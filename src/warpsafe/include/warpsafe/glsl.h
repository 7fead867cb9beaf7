// warpsafe's primitives for GLSL 4.30, GLSL ES 3.10 and later. This file is the language layer; the algorithms are in
// common/. Include it before any declaration, since it enables extensions.
#ifndef WS_GLSL_H
#define WS_GLSL_H

// ---- What the device has. A compiler to SPIR-V cannot know, so each switch is 0 unless it is defined as 1.

#ifndef WS_SUBGROUPS
#define WS_SUBGROUPS 0
#endif
#ifndef WS_INT64_ATOMICS
#define WS_INT64_ATOMICS 0
#endif
#ifndef WS_FLOAT_ATOMICS
#define WS_FLOAT_ATOMICS 0
#endif
#ifndef WS_DOUBLES
#define WS_DOUBLES 0
#endif
#ifndef WS_INTERLOCK
#define WS_INTERLOCK 0
#endif
#define WS_DEVICE_FENCE 1

#if WS_SUBGROUPS
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#endif
#if WS_INT64_ATOMICS
#extension GL_ARB_gpu_shader_int64 : require
#ifdef GL_EXT_shader_atomic_int64
#extension GL_EXT_shader_atomic_int64 : require
#else
#extension GL_NV_shader_atomic_int64 : require
#endif
#endif
#if WS_FLOAT_ATOMICS
#ifdef GL_EXT_shader_atomic_float
#extension GL_EXT_shader_atomic_float : require
#else
#extension GL_NV_shader_atomic_float : require
#endif
#endif
#if WS_INTERLOCK
#extension GL_ARB_fragment_shader_interlock : require
#endif

#ifdef GL_ES
precision highp int;
precision highp float;
#endif

// ---- Spelling. GLSL has no pointers, so a pointer is the index of a word in one buffer, `ws_memory`.

#define WSI_FUNCTION
#define WSI_STRUCT(name) struct name
#define WSI_SHARED shared
#define WSI_SHARED_AT_FILE_SCOPE
#define WSI_POPCOUNT(bits) uint(bitCount(bits))

#ifndef WS_FRAGMENT
#define WS_IS_HELPER false
#elif !defined(WS_IS_HELPER)
#define WS_IS_HELPER gl_HelperInvocation
#endif

#define ws_ptr uint
#define ws_u64 uvec2
#define wsi_quad uvec4
#define WSI_POINTER(type) uint
#define WSI_INPUT(type) uint
#define WSI_WORDS(pointer) (pointer)
#define WSI_ADDRESS(pointer) uint(pointer)

uint ws_bits(float value) { return floatBitsToUint(value); }
float ws_float(uint bits) { return uintBitsToFloat(bits); }
#define WSI_CAST(type, value) type(value)

ws_u64 ws_make_64(uint low, uint high) { return uvec2(low, high); }
uint ws_low(ws_u64 value) { return value.x; }
uint ws_high(ws_u64 value) { return value.y; }

#if WS_DOUBLES
ws_u64 wsi_double_bits(double value) { return unpackDouble2x32(value); }
double wsi_double(ws_u64 bits) { return packDouble2x32(bits); }
#endif

// ---- Atomics and fences

#define WSI_LOAD(word) atomicOr(word, 0u)
#define WSI_EXCHANGE(word, value) atomicExchange(word, value)
#define WSI_CAS(word, expected, value) atomicCompSwap(word, expected, value)
#define WSI_ADD(word, value) atomicAdd(word, value)
#define WSI_MIN(word, value) atomicMin(word, value)
#define WSI_MAX(word, value) atomicMax(word, value)

void ws_release() { memoryBarrier(); }
void ws_acquire() { memoryBarrier(); }

#ifdef WS_BINDING
layout(std430, binding = WS_BINDING) coherent buffer WsMemory { uint ws_memory[]; };
#define WS_AT(pointer) ws_memory[pointer]

uint ws_load(ws_ptr word) { return WSI_LOAD(WS_AT(word)); }
void ws_store(ws_ptr word, uint value) { WSI_EXCHANGE(WS_AT(word), value); }

#define WSI_HAS_QUADS(words) true
wsi_quad wsi_read_quad(ws_ptr words) {
    return uvec4(WS_AT(words), WS_AT(words + 1u), WS_AT(words + 2u), WS_AT(words + 3u));
}
void wsi_write_quad(ws_ptr words, wsi_quad quad) {
    for (uint i = 0u; i < 4u; i++) WS_AT(words + i) = quad[i];
}

// An atomic takes its type from the memory, so each type has a view of the same buffer.
layout(std430, binding = WS_BINDING) coherent buffer WsInts { int wsi_ints[]; };
#define WSI_MIN_SIGNED(pointer, bits) uint(atomicMin(wsi_ints[pointer], int(bits)))
#define WSI_MAX_SIGNED(pointer, bits) uint(atomicMax(wsi_ints[pointer], int(bits)))

#if WS_FLOAT_ATOMICS
layout(std430, binding = WS_BINDING) coherent buffer WsFloats { float wsi_floats[]; };
#define WSI_ADD_FLOAT(pointer, value) atomicAdd(wsi_floats[pointer], value)
#endif

#if WS_INT64_ATOMICS
layout(std430, binding = WS_BINDING) coherent buffer WsLongs { uint64_t wsi_longs[]; };
#define WSI_MIN_64(pointer, value) unpackUint2x32(atomicMin(wsi_longs[(pointer) / 2u], packUint2x32(value)))
#define WSI_MAX_64(pointer, value) unpackUint2x32(atomicMax(wsi_longs[(pointer) / 2u], packUint2x32(value)))
#define WSI_LOAD_64(pointer) unpackUint2x32(atomicOr(wsi_longs[(pointer) / 2u], uint64_t(0)))
// NVIDIA's extension has the others for signed numbers only.
layout(std430, binding = WS_BINDING) coherent buffer WsSignedLongs { int64_t wsi_signed_longs[]; };
#define WSI_SIGNED(value) int64_t(packUint2x32(value))
#define WSI_UNSIGNED(value) unpackUint2x32(uint64_t(value))
#define WSI_ADD_64(pointer, value) WSI_UNSIGNED(atomicAdd(wsi_signed_longs[(pointer) / 2u], WSI_SIGNED(value)))
#define WSI_EXCHANGE_64(pointer, value) \
    WSI_UNSIGNED(atomicExchange(wsi_signed_longs[(pointer) / 2u], WSI_SIGNED(value)))
#define WSI_CAS_64(pointer, expected, value) \
    WSI_UNSIGNED(atomicCompSwap(wsi_signed_longs[(pointer) / 2u], WSI_SIGNED(expected), WSI_SIGNED(value)))
#endif
#endif

#if WS_SUBGROUPS
#define WSI_ANY(team, condition) subgroupAny(condition)
#endif

#include "common/base.h"
#include "common/lone_lanes.h"

#ifdef WS_FRAGMENT

// ---- Pixels. The interlock's calls may stand in no loop or branch, so these sections need a macro at each end.

#define WSI_ANY_NUMBER(word) uint(gl_FragCoord.x)
void wsi_group_fence() { memoryBarrier(); }

#if WS_INTERLOCK
layout(pixel_interlock_unordered) in;
#define WS_PIXEL_LOCKED(lock) beginInvocationInterlockARB(); WSI_ONCE_IF(!WS_IS_HELPER)
#define WS_PIXEL_SUBMIT(lock, pool, capacity, request) WS_PIXEL_LOCKED(lock)
#define WS_PIXEL_END endInvocationInterlockARB()
#else
#define WS_PIXEL_LOCKED(lock) WS_LOCKED(lock)
#define WS_PIXEL_SUBMIT(lock, pool, capacity, request) WS_SUBMIT(lock, pool, capacity, request)
#define WS_PIXEL_END
#endif

#else

// ---- Subgroups and workgroups

#define WSI_ANY_NUMBER(word) gl_GlobalInvocationID.x
void wsi_group_fence() { groupMemoryBarrier(); }

#if WS_SUBGROUPS
uint ws_subgroup_lane() { return subgroupExclusiveAdd(1u); } // a subgroup that is not full may have gaps
#define WSI_SUBGROUP_ID gl_SubgroupID
#define WSI_SUBGROUP_COUNT(group) (group).subgroups
#define WSI_REDUCE_ADD subgroupAdd
#define WSI_REDUCE_MIN subgroupMin
#define WSI_REDUCE_MAX subgroupMax
#define WSI_SCAN_ADD subgroupExclusiveAdd
#define WSI_SCAN_MIN subgroupExclusiveMin
#define WSI_SCAN_MAX subgroupExclusiveMax
#endif

struct ws_group {
    uint lane, size;   // of this invocation in the workgroup, with the three axes flattened
    uint index, count; // of the workgroup in the dispatch
    uint subgroups;
};

ws_group wsi_this_group(uvec3 size, uint subgroups) {
    uvec3 id = gl_WorkGroupID, count = gl_NumWorkGroups;
    uint index = (id.z * count.y + id.y) * count.x + id.x;
    return ws_group(gl_LocalInvocationIndex, size.x * size.y * size.z, index, count.x * count.y * count.z, subgroups);
}

shared uint wsi_scratch[WS_MAX_GROUP_SIZE];
// The sizes are read by a macro, since they may not be named before the shader's layout line.
#if WS_SUBGROUPS
#define WS_GROUP(name) ws_group name = wsi_this_group(gl_WorkGroupSize, gl_NumSubgroups)
#else
#define WS_GROUP(name) ws_group name = wsi_this_group(gl_WorkGroupSize, 0u)
#endif
#define WSI_SCRATCH(group, index) wsi_scratch[index]
void wsi_sync_scratch() { barrier(); }
void ws_group_barrier() { groupMemoryBarrier(); barrier(); }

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
