#include "rows.cuh"

KERNEL {
    const unsigned lane = t % 32;
    const unsigned long long wide = (unsigned long long)a << 32 | b;
    for (int width = 1; width <= 32; width *= 2) {
        PUT(__shfl_sync(FULL, a, b, width));
        PUT(__shfl_sync(FULL, x, -1, width));
        PUT(__shfl_up_sync(FULL, (int)a, 3, width));
        PUT(__shfl_up_sync(FULL, wide, b % 32, width));
        PUT(__shfl_down_sync(FULL, a, 5, width));
        PUT(__shfl_down_sync(FULL, (double)x, b % 64, width));
        PUT(__shfl_xor_sync(FULL, a, 6, width));
        PUT(__shfl_xor_sync(FULL, (long)wide, b % 32, width));
    }
    for (int rarity = 2; rarity <= 512; rarity *= 4) {
        PUT(__ballot_sync(FULL, a % rarity));
        PUT(__any_sync(FULL, a % rarity == 0));
        PUT(__all_sync(FULL, a % rarity));
        PUT(__uni_sync(FULL, b % rarity == 0));
        PUT(__match_any_sync(FULL, a % rarity));
        PUT(__match_any_sync(FULL, wide % rarity << 40));
        PUT(__match_any_sync(FULL, (float)(c % rarity)));
        int same;
        PUT(__match_all_sync(FULL, (int)(a % rarity == 0), &same));
        PUT(same);
        PUT(__match_all_sync(FULL, (double)(b % rarity == 0), &same));
        PUT(__syncthreads_count(a % rarity));
        PUT(__syncthreads_and(a % rarity) != 0);
        PUT(__syncthreads_or(a % rarity == 0) != 0);
    }

    // The warp splits into teams, each with a mask of its own.
    const unsigned team = __match_any_sync(FULL, a % 3);
    PUT(__reduce_add_sync(team, a));
    PUT(__reduce_add_sync(team, (int)b));
    PUT(__reduce_min_sync(team, a));
    PUT(__reduce_min_sync(team, (int)a));
    PUT(__reduce_max_sync(team, a));
    PUT(__reduce_max_sync(team, (int)a));
    PUT(__reduce_and_sync(team, a | b | c));
    PUT(__reduce_or_sync(team, a & b & c));
    PUT(__reduce_xor_sync(team, a));
    PUT(__shfl_sync(team, b, __ffs(team) - 1));
    PUT(__ballot_sync(team, b & 1) & team);
    PUT(__all_sync(team, b % 8));

    // Lanes meet from the two sides of a branch.
    PUT(lane % 2 ? __shfl_xor_sync(FULL, a, 1) : __shfl_xor_sync(FULL, b, 1));

    __shared__ unsigned passed[128];
    passed[threadIdx.x] = a;
    __syncwarp();
    PUT(passed[threadIdx.x ^ 17]);

    // However the lanes happen to run, each is counted once.
    if (a & 1) {
        const unsigned active = __activemask();
        if (lane == __ffs(active) - 1) atomicAdd(&work[t / 32], __popc(active));
    }
    __syncthreads();
    PUT(work[t / 32]);

    // Named barriers: the first two warps hand values to the last two.
    unsigned received = 0;
    if (threadIdx.x < 64) {
        passed[threadIdx.x] = b;
        asm volatile("bar.arrive 1, 128;" ::: "memory");
    } else {
        asm volatile("bar.sync 1, 128;" ::: "memory");
        received = passed[127 - threadIdx.x];
    }
    PUT(received);
    unsigned count;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; bar.red.popc.u32 %0, %2, 64, !p; }"
                 : "=r"(count) : "r"(a & 3), "r"(2 + threadIdx.x / 64) : "memory");
    PUT(count);

#define SPECIAL(name) { unsigned value; asm("mov.u32 %0, %%" name ";" : "=r"(value)); PUT(value); }
    SPECIAL("laneid")
    SPECIAL("lanemask_eq")
    SPECIAL("lanemask_lt")
    SPECIAL("lanemask_le")
    SPECIAL("lanemask_gt")
    SPECIAL("lanemask_ge")
    SPECIAL("tid.x")
    SPECIAL("ntid.x")
    SPECIAL("ctaid.x")
    SPECIAL("nctaid.y")

    unsigned sum = a;
    asm volatile("{ .reg .u32 other; .reg .pred inside; shfl.sync.up.b32 other|inside, %0, 2, 0x1800, -1;"
                 "  @inside add.u32 %0, %0, other; }" : "+r"(sum));
    PUT(sum);
}
