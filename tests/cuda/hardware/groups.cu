#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "rows.cuh"

namespace cg = cooperative_groups;

template <class Group> __device__ void collectives(Rows &rows, const Group &group, unsigned a) {
    PUT(group.thread_rank() + 1000 * group.size());
    PUT(group.shfl(a, 0));
    PUT(group.any(a % 16 == 0) + 2 * group.all(a % 16));
    PUT(cg::reduce(group, a, cg::plus<unsigned>()));
    PUT(cg::reduce(group, (float)a, cg::greater<float>()));
    PUT(cg::inclusive_scan(group, a));
    PUT(cg::exclusive_scan(group, a));
}

KERNEL {
    cg::thread_block block = cg::this_thread_block();
    auto warp = cg::tiled_partition<32>(block);
    auto eight = cg::tiled_partition<8>(warp);
    collectives(rows, warp, a);
    collectives(rows, eight, a);
    collectives(rows, cg::tiled_partition<64>(block), a);
    collectives(rows, cg::labeled_partition(warp, (int)(b % 3)), a);
    collectives(rows, cg::binary_partition(warp, b & 1), a);
    PUT(eight.meta_group_rank() + 1000 * eight.meta_group_size());
    PUT(eight.shfl_up(a, 2));
    PUT(eight.shfl_down(x, 3));
    PUT(eight.shfl_xor(make_float3(x, y, z), 5));
    PUT(eight.ballot(a & 1));
    PUT(eight.match_any(a % 3));
    PUT(cg::reduce(eight, a, [](unsigned left, unsigned right) { return left * right; }));

    __shared__ unsigned passed[128];
    cg::thread_group four = cg::tiled_partition(block, 4);
    passed[block.thread_rank()] = a;
    four.sync();
    PUT(passed[block.thread_rank() ^ 3] + four.thread_rank());

    // However the lanes happen to run, each is counted once.
    if (a & 1) {
        cg::coalesced_group active = cg::coalesced_threads();
        const unsigned sum = cg::reduce(active, b, cg::plus<unsigned>());
        if (active.thread_rank() == 0) atomicAdd(&work[THREADS], sum);
    }

    cg::grid_group grid = cg::this_grid();
    work[grid.thread_rank()] = a;
    grid.sync();
    const unsigned opposite = work[grid.size() - 1 - t];
    grid.sync();
    work[t] = opposite;
    cg::sync(grid);
    PUT(work[(t + 77) % THREADS]);
    PUT(work[THREADS]);
}
