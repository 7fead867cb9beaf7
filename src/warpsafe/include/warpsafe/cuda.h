// warpsafe's primitives for CUDA, sm_60 and later. This file is the language layer; the algorithms are in common/.
#ifndef WS_CUDA_H
#define WS_CUDA_H

#include "common/blocks.h"

// ---- Atomics and fences

#if __CUDA_ARCH__ >= 700
#define WSI_RELAXED "relaxed.gpu"
#else
#define WSI_RELAXED "volatile"
#endif

WSI_FUNCTION uint ws_load(ws_ptr word) {
    uint value;
    asm volatile("ld." WSI_RELAXED ".u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
    return value;
}
WSI_FUNCTION ws_u64 wsi_load_64(ws_u64 *pair) {
    ws_u64 value;
    asm volatile("ld." WSI_RELAXED ".u64 %0, [%1];" : "=l"(value) : "l"(pair) : "memory");
    return value;
}
WSI_FUNCTION void ws_store(ws_ptr word, uint value) {
    asm volatile("st." WSI_RELAXED ".u32 [%0], %1;" : : "l"(word), "r"(value) : "memory");
}

// A load waits for an earlier one whose kind of memory is not known. These can be under way with others.
WSI_FUNCTION uint wsi_load_global(ws_ptr word) {
    uint value;
    asm volatile("ld." WSI_RELAXED ".global.u32 %0, [%1];" : "=r"(value) : "l"(__cvta_generic_to_global(word)));
    return value;
}
WSI_FUNCTION uint wsi_read_global(ws_ptr word) {
    uint value;
    asm volatile("ld.global.u32 %0, [%1];" : "=r"(value) : "l"(__cvta_generic_to_global(word)));
    return value;
}
WSI_FUNCTION void wsi_read_global_quad(ws_ptr words, uint *to) {
    asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "l"(__cvta_generic_to_global(words)));
}
#define WSI_LOAD_GLOBAL wsi_load_global

// A one-way acquire only empties the L1 cache, where the other fences also wait for the thread's stores.
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 13
#define WSI_FENCE(order) asm volatile("fence." order ".gpu;" ::: "memory")
#elif __CUDA_ARCH__ >= 700
#define WSI_FENCE(order) asm volatile("fence.acq_rel.gpu;" ::: "memory")
#else
#define WSI_FENCE(order) __threadfence()
#endif
WSI_FUNCTION void ws_release() { WSI_FENCE("release"); }
WSI_FUNCTION void ws_acquire() { WSI_FENCE("acquire"); }

#include "common/base.h"
#include "common/warps.h"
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
#include "common/batches.h"
#include "common/group.h"
#include "common/arrays.h"
#include "common/device.h"
#include "common/device_barrier.h"
#include "common/device_scan.h"
#include "common/sort.h"

#endif
