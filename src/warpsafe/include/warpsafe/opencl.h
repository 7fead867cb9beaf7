// warpsafe's primitives for OpenCL C 1.2 and later. This file is the language layer; the algorithms are in common/.
#ifndef WS_OPENCL_H
#define WS_OPENCL_H

// ---- What the device has. Each switch is 0 or 1; define one to overrule the compiler.

#ifdef WS_PORTABLE
#define WS_DEVICE_FENCE 0
#define WS_SUBGROUPS 0
#define WS_INT64_ATOMICS 0
#define WS_FLOAT_ATOMICS 0
#endif

#if __OPENCL_C_VERSION__ == 200 || (defined(__opencl_c_atomic_order_acq_rel) && defined(__opencl_c_atomic_scope_device))
#define WSI_C11_ATOMICS
#define WSI_DEVICE_FENCE(order) \
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE, order, memory_scope_device)
#elif defined(__NV_CL_C_VERSION)
#define WSI_DEVICE_FENCE(order) asm volatile("membar.gl;" ::: "memory")
#elif defined(__AMDGCN__)
#define WSI_DEVICE_FENCE(order) __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "agent")
#elif defined(__x86_64__) || defined(__aarch64__)
#define WSI_DEVICE_FENCE(order) __sync_synchronize()
#endif

#ifndef WS_DEVICE_FENCE
#define WS_DEVICE_FENCE 1
#endif
#if WS_DEVICE_FENCE && !defined(WSI_DEVICE_FENCE)
#error "No fence here spans workgroups. Define WS_PORTABLE, and move data between them by ws_load and ws_store."
#endif

#ifndef WS_SUBGROUPS
#if defined(cl_khr_subgroups) && __OPENCL_C_VERSION__ >= 200
#define WS_SUBGROUPS 1
#else
#define WS_SUBGROUPS 0
#endif
#endif

// In the checker, these two take the path that every target can run, so that the targets share one search.
#ifndef WS_INT64_ATOMICS
#if defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics) && !defined(__WARPSAFE__)
#define WS_INT64_ATOMICS 1
#else
#define WS_INT64_ATOMICS 0
#endif
#endif

#ifndef WS_FLOAT_ATOMICS
#if defined(__opencl_c_ext_fp32_global_atomic_add) && defined(WSI_C11_ATOMICS) && !defined(__WARPSAFE__)
#define WS_FLOAT_ATOMICS 1
#else
#define WS_FLOAT_ATOMICS 0
#endif
#endif

#ifndef WS_DOUBLES
#ifdef cl_khr_fp64
#define WS_DOUBLES 1
#else
#define WS_DOUBLES 0
#endif
#endif

// ---- Spelling

#define WSI_FUNCTION static inline
#define WSI_STRUCT(name) typedef struct name name; struct name
#define WSI_SHARED local
#define WSI_SHARED_POINTER local uint *
#define WSI_POPCOUNT(bits) popcount(bits)
#define WS_IS_HELPER false

typedef global uint *ws_ptr;
typedef ulong ws_u64;
typedef uint4 wsi_quad;
#define WSI_POINTER(type) global type *
#define WSI_INPUT(type) global const type *
#define WSI_WORDS(pointer) ((ws_ptr)(pointer))
#define WSI_ADDRESS(pointer) ((uint)((size_t)(pointer) >> 2))
#define WS_AT(pointer) (*(pointer))

WSI_FUNCTION uint ws_bits(float value) { return as_uint(value); }
WSI_FUNCTION float ws_float(uint bits) { return as_float(bits); }
#define WSI_CAST(type, value) ((type)(value))

WSI_FUNCTION ws_u64 ws_make_64(uint low, uint high) { return upsample(high, low); }
WSI_FUNCTION uint ws_low(ws_u64 value) { return (uint)value; }
WSI_FUNCTION uint ws_high(ws_u64 value) { return (uint)(value >> 32); }

#if WS_DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
WSI_FUNCTION ws_u64 wsi_double_bits(double value) { return as_ulong(value); }
WSI_FUNCTION double wsi_double(ws_u64 bits) { return as_double(bits); }
#endif

#define WSI_HAS_QUADS(words) true
WSI_FUNCTION wsi_quad wsi_read_quad(ws_ptr words) { return vload4(0, words); }
WSI_FUNCTION void wsi_write_quad(ws_ptr words, wsi_quad quad) { vstore4(quad, 0, words); }

// ---- Atomics and fences

#define WSI_LOAD(word) atomic_or(&(word), 0u)
#define WSI_EXCHANGE(word, value) atomic_xchg(&(word), value)
#define WSI_CAS(word, expected, value) atomic_cmpxchg(&(word), expected, value)
#define WSI_ADD(word, value) atomic_add(&(word), value)
#define WSI_MIN(word, value) atomic_min(&(word), value)
#define WSI_MAX(word, value) atomic_max(&(word), value)
#define WSI_MIN_SIGNED(pointer, bits) as_uint(atomic_min((global int *)(pointer), as_int(bits)))
#define WSI_MAX_SIGNED(pointer, bits) as_uint(atomic_max((global int *)(pointer), as_int(bits)))

#if WS_DEVICE_FENCE && defined(WSI_C11_ATOMICS)
WSI_FUNCTION uint ws_load(ws_ptr word) {
    return atomic_load_explicit((global atomic_uint *)word, memory_order_relaxed, memory_scope_device);
}
WSI_FUNCTION void ws_store(ws_ptr word, uint value) { WSI_EXCHANGE(*word, value); }
#elif WS_DEVICE_FENCE
WSI_FUNCTION uint ws_load(ws_ptr word) { return WSI_LOAD(*word); }
WSI_FUNCTION void ws_store(ws_ptr word, uint value) { WSI_EXCHANGE(*word, value); }
#else
// With no fence, a later atomic can overtake one whose result is not needed yet; on an H100 it does. A branch on the
// result, to an atomic that changes nothing, makes the work-item wait for it.
WSI_FUNCTION uint wsi_await(ws_ptr word, uint result) {
    if (result == 0x9E3779B1u) WSI_LOAD(*word);
    return result;
}
WSI_FUNCTION uint ws_load(ws_ptr word) { return wsi_await(word, WSI_LOAD(*word)); }
WSI_FUNCTION void ws_store(ws_ptr word, uint value) { wsi_await(word, WSI_EXCHANGE(*word, value)); }
#endif

#if WS_INT64_ATOMICS
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define WSI_LOAD_64(pointer) atom_add(pointer, 0ul)
#define WSI_EXCHANGE_64 atom_xchg
#define WSI_CAS_64 atom_cmpxchg
#define WSI_ADD_64 atom_add
#define WSI_MIN_64 atom_min
#define WSI_MAX_64 atom_max
#endif

#if WS_FLOAT_ATOMICS
#define WSI_ADD_FLOAT(pointer, value) \
    atomic_fetch_add_explicit((global atomic_float *)(pointer), value, memory_order_relaxed, memory_scope_device)
#endif

WSI_FUNCTION void wsi_group_fence(void) { mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE); }

#if WS_DEVICE_FENCE
WSI_FUNCTION void ws_release(void) { WSI_DEVICE_FENCE(memory_order_release); }
WSI_FUNCTION void ws_acquire(void) { WSI_DEVICE_FENCE(memory_order_acquire); }
#else
// These order only what the workgroup sees. Between workgroups, wsi_await does their job.
WSI_FUNCTION void ws_release(void) { wsi_group_fence(); }
WSI_FUNCTION void ws_acquire(void) { wsi_group_fence(); }
#endif

// ---- Subgroups and workgroups

#if WS_SUBGROUPS
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
WSI_FUNCTION uint ws_subgroup_lane(void) { return get_sub_group_local_id(); }
#define WSI_SUBGROUP_ID get_sub_group_id()
#define WSI_SUBGROUP_COUNT(group) get_num_sub_groups()
#define WSI_REDUCE_ADD sub_group_reduce_add
#define WSI_REDUCE_MIN sub_group_reduce_min
#define WSI_REDUCE_MAX sub_group_reduce_max
#define WSI_SCAN_ADD sub_group_scan_exclusive_add
#define WSI_SCAN_MIN sub_group_scan_exclusive_min
#define WSI_SCAN_MAX sub_group_scan_exclusive_max
#ifdef cl_khr_subgroup_non_uniform_vote
#define WSI_ANY(team, condition) (sub_group_non_uniform_any(condition) != 0)
#endif
#endif

#define WSI_ANY_NUMBER(word) ((uint)get_global_id(0))

WSI_STRUCT(ws_group) {
    local uint *scratch;
    uint lane, size;   // of this work-item in the workgroup, with the three axes flattened
    uint index, count; // of the workgroup in the launch
};

WSI_FUNCTION ws_group wsi_this_group(local uint *scratch) {
    ws_group group;
    group.scratch = scratch;
    group.lane = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
    group.size = get_local_size(0) * get_local_size(1) * get_local_size(2);
    group.index = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0);
    group.count = get_num_groups(0) * get_num_groups(1) * get_num_groups(2);
    return group;
}

#define WS_GROUP(name) local uint name##_scratch[WS_MAX_GROUP_SIZE]; ws_group name = wsi_this_group(name##_scratch)
#define WSI_SCRATCH(group, index) (group).scratch[index]
WSI_FUNCTION void wsi_sync_scratch(void) { barrier(CLK_LOCAL_MEM_FENCE); }
WSI_FUNCTION void ws_group_barrier(void) { barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE); }

#include "common/base.h"
#include "common/lone_lanes.h"
#include "common/waiting.h"
#include "common/locks.h"
#include "common/device_locks.h"
#include "common/update.h"
#include "common/atomics.h"
#include "common/atomics_64.h"
#include "common/doubles.h"
#include "common/queues.h"
#include "common/requests.h"
#include "common/defer.h"
#include "common/work_queue.h"
#include "common/submit.h"
#include "common/group.h"
#include "common/arrays.h"
#include "common/device.h"
#include "common/device_barrier.h"
#include "common/device_scan.h"
#include "common/sort.h"

#endif
