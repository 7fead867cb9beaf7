#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cuda/atomic>
#include <cuda/barrier>

#include "rows.cuh"

#define OWN(T, scope, start, call) {                                        \
    T &word = *(T *)(work + 2 * t);                                         \
    word = (start);                                                         \
    cuda::atomic_ref<T, cuda::thread_scope_##scope> atomic(word);           \
    PUT(atomic.call); PUT(atomic.load(cuda::memory_order_relaxed));         \
}

KERNEL {
    unsigned expected = b % 2;
    OWN(int, device, a, fetch_add(b, cuda::memory_order_acq_rel))
    OWN(int, device, a, fetch_min(b))
    OWN(unsigned, block, a, fetch_max(b, cuda::memory_order_relaxed))
    OWN(unsigned, block, a, fetch_xor(b, cuda::memory_order_release))
    OWN(unsigned, block, a % 2, compare_exchange_strong(expected, c))
    PUT(expected);
    OWN(long long, system, a, fetch_sub(b))
    OWN(float, device, x, fetch_add(y))
    OWN(float, device, x, fetch_max(y))
    OWN(double, device, x, exchange(y, cuda::memory_order_acquire))

    __shared__ unsigned passed[128];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (threadIdx.x == 0) init(&barrier, blockDim.x);
    __syncthreads();
    for (int round = 1; round <= 2; ++round) {
        passed[threadIdx.x] = a * round;
        barrier.arrive_and_wait();
        PUT(passed[127 - threadIdx.x]);
        barrier.wait(barrier.arrive());
    }

    __shared__ cub::WarpReduce<unsigned, 8>::TempStorage for_warps[16];
    const unsigned eighth = cub::WarpReduce<unsigned, 8>(for_warps[threadIdx.x / 8]).Sum(a);
    PUT(t % 8 ? 0 : eighth);

    __shared__ cub::BlockReduce<float, 128>::TempStorage for_reduce;
    const float total = cub::BlockReduce<float, 128>(for_reduce).Sum((float)(a % 1000));
    PUT(threadIdx.x ? 0 : total);

    __shared__ cub::BlockScan<unsigned, 128>::TempStorage for_scan;
    unsigned before;
    cub::BlockScan<unsigned, 128>(for_scan).ExclusiveSum(a, before);
    PUT(before);

    __shared__ cub::BlockRadixSort<unsigned, 128, 2>::TempStorage for_sort;
    unsigned keys[2] = {a % 256, b % 256};
    cub::BlockRadixSort<unsigned, 128, 2>(for_sort).Sort(keys, 0, 8);
    PUT(make_uint2(keys[0], keys[1]));
}
