// Clusters, bulk copies and tensor copies. The two blocks are one cluster, and `maps` describe parts of the buffers.
#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda/ptx>

#define ATTRIBUTES __cluster_dims__(2)
#include "rows.cuh"

namespace cg = cooperative_groups;
namespace ptx = cuda::ptx;

// record_hardware.py describes these.
__constant__ CUtensorMap plain, swizzled128, swizzled64, narrow_rows, stepped, with_nans, rounded, output, sums;

struct Words { unsigned w[4]; };

struct Stage {
    unsigned *words;
    uint64_t *barrier;
    unsigned parity;

    __device__ void clear() {
        for (unsigned i = 0; i < 4; ++i) words[4 * threadIdx.x + i] = 0xdead0000 + 4 * threadIdx.x + i;
        ptx::fence_proxy_async();
        cg::this_cluster().sync();
    }
    __device__ Words receive(unsigned bytes) {
        if (threadIdx.x == 0) ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cluster, ptx::space_shared, barrier, bytes);
        for (unsigned tries = 0; !ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, barrier, parity); ++tries)
            if (tries == 2000) __trap();
        parity ^= 1;
        const Words found = ((Words *)words)[threadIdx.x];
        cg::this_cluster().sync();
        return found;
    }
};

__device__ void finish_stores() {
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group(ptx::n32_t<0>{});
}

#define BRING(bytes, ...) { stage.clear(); if (threadIdx.x == 0) { __VA_ARGS__; } PUT(stage.receive(bytes)); }
#define LOAD(map, bytes, skipped, ...) { const int corner[] = {__VA_ARGS__}; \
    BRING(bytes, ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, words + skipped, &map, corner, &barrier)) }
#define SEND(...) { stage.clear(); if (threadIdx.x == 0) { __VA_ARGS__; finish_stores(); } cluster.sync(); PUT(((Words *)work)[t]); }

KERNEL {
    __shared__ __align__(1024) unsigned words[512], own[128];
    __shared__ uint64_t barrier;
    cg::cluster_group cluster = cg::this_cluster();
    const int rank = cluster.block_rank();
    Stage stage{words, &barrier, 0};
    if (threadIdx.x == 0) ptx::mbarrier_init(&barrier, 1);
    own[threadIdx.x] = a;
    work[2048 + t] = b;
    stage.clear();

    PUT(rank + 16 * cluster.num_blocks() + 256 * cluster.thread_rank());
    PUT(cg::this_grid().cluster_rank() + 16 * cg::this_grid().num_clusters() + 256 * cluster.block_index().x);
    unsigned *theirs = cluster.map_shared_rank(own, rank ^ 1);
    PUT(theirs[b % 128]);
    PUT(cluster.query_shared_rank(theirs) + 2 * __isShared(theirs) + 4 * __isClusterShared(theirs) + 8 * (cluster.map_shared_rank(theirs, rank) == own));
    cluster.sync();
    atomicAdd(theirs + c % 128, b);
    cluster.sync();
    PUT(own[threadIdx.x]);

    unsigned *far = cluster.map_shared_rank(words, rank ^ 1);
    uint64_t *far_barrier = cluster.map_shared_rank(&barrier, rank ^ 1);
    BRING(208, ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, words + 4, work + 2052, 208, &barrier))
    BRING(512, ptx::cp_async_bulk(ptx::space_cluster, ptx::space_shared, far, own, 512, far_barrier))
    BRING(512, ptx::cp_reduce_async_bulk(ptx::space_cluster, ptx::space_shared, ptx::op_max, far, own, 512, far_barrier))
    BRING(512, ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, words + 64 * rank, work + 2048 + 128 * rank, 256, &barrier, uint16_t(3)))
    BRING(8, ptx::st_async(far + 5, a, far_barrier); ptx::red_async(ptx::op_add, far + 9, b, far_barrier))

    LOAD(plain, 256, 0, 4, rank)
    LOAD(plain, 256, 0, 16, 6)
    LOAD(plain, 256, 0, -8, -1)
    LOAD(swizzled128, 1024, 0, 0, 1)
    LOAD(swizzled128, 1024, 96, 0, 1)
    LOAD(swizzled64, 768, 0, 0, 1, rank)
    LOAD(narrow_rows, 256, 0, 8, 0)
    LOAD(stepped, 96, 0, 16, 1)
    LOAD(with_nans, 128, 0, 8, 3)
    LOAD(rounded, 256, 0, 0)

    SEND(ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, work + 128 * rank, own, 400))
    SEND(ptx::cp_reduce_async_bulk(ptx::space_global, ptx::space_shared, ptx::op_add, work + 64, own, 512))
    const int corner[] = {32, 8 * rank};
    SEND(ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &output, corner, own))
    const int overlapping[] = {0, rank};
    SEND(ptx::cp_reduce_async_bulk_tensor(ptx::space_global, ptx::space_shared, ptx::op_add, &sums, overlapping, own))
    cluster.sync();
}
