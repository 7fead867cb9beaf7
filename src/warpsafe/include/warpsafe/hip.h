// warpsafe's primitives for HIP on AMD's GPUs, with waves of 32 or 64. This file is the language layer; the algorithms
// are in common/. Where HIP is compiled for NVIDIA's, include cuda.h.
#ifndef WS_HIP_H
#define WS_HIP_H

#ifndef __HIPCC_RTC__
#include <hip/hip_runtime.h>
#endif
#ifdef __HIP_PLATFORM_NVIDIA__
#error "On NVIDIA's platform, include warpsafe/cuda.h, which has the same names."
#endif

#include "common/blocks.h"

// ---- Atomics and fences

WSI_FUNCTION uint ws_load(ws_ptr word) { return __hip_atomic_load(word, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }
WSI_FUNCTION ws_u64 wsi_load_64(ws_u64 *pair) {
    return __hip_atomic_load(pair, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
WSI_FUNCTION void ws_store(ws_ptr word, uint value) {
    __hip_atomic_store(word, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

WSI_FUNCTION void ws_release() { __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent"); }
WSI_FUNCTION void ws_acquire() { __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent"); }

#include "common/base.h"
#include "common/lone_lanes.h"

// ---- Waves. A row is a whole wave, whose lanes are neighbours in the block.

#define WSI_WAVE ((uint)warpSize)
#define WSI_ANY(team, condition) (__any(condition) != 0)
#define WSI_SUBGROUP_ID (wsi_this_group(nullptr).lane / WSI_WAVE)
#define WSI_SUBGROUP_COUNT(group) (((group).size + WSI_WAVE - 1) / WSI_WAVE)
WSI_FUNCTION uint ws_subgroup_lane() { return wsi_this_group(nullptr).lane % WSI_WAVE; }

#define WSI_ROW_LANE ws_subgroup_lane()
#define WSI_ROW_WIDTH min(WSI_WAVE, wsi_this_group(nullptr).size - WSI_WAVE * WSI_SUBGROUP_ID)

WSI_FUNCTION wsi_sums wsi_row_scan(uint op, uint key) {
    uint lane = WSI_ROW_LANE, last = WSI_ROW_WIDTH - 1;
    for (uint distance = 1; distance < WSI_WAVE; distance *= 2) {
        uint earlier = __shfl_up(key, distance);
        if (lane >= distance) key = wsi_combine(op, earlier, key);
    }
    uint before = __shfl_up(key, 1), total = __shfl(key, last);
    return {lane ? before : wsi_identity(op), total};
}

WSI_FUNCTION uint wsi_row_reduce(uint op, uint key) { return wsi_row_scan(op, key).total; }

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
