// Barriers over the whole device. After each, a block reads what its neighbour wrote before it.
#include <cooperative_groups.h>

#include "timing.h"

constexpr uint ROUNDS = 2000;

template <class Barrier> __device__ void pass_round(uint *words, uint index, uint count, Barrier barrier) {
    uint total = 0;
    for (uint round = 0; round < ROUNDS; round++) {
        bool takes_part = threadIdx.x == 0 && round % 100 == 0; // seldom, so that the barrier is what is timed
        if (takes_part) words[index] = round;
        barrier();
        if (takes_part) total += words[(index + 1) % count];
    }
    if (threadIdx.x == 0) words[index] = total;
}

__global__ __launch_bounds__(BLOCK_SIZE, 8) void ours(uint *words, uint *state) {
    WS_GROUP(group);
    ws_residents residents = ws_discover_residents(group, state);
    if (residents.index >= residents.count) return;
    pass_round(words, residents.index, residents.count, [&] { ws_device_barrier(group, residents); });
}

__global__ __launch_bounds__(BLOCK_SIZE, 8) void peer(uint *words, uint *) {
    auto grid = cooperative_groups::this_grid();
    pass_round(words, blockIdx.x, gridDim.x, [&] { grid.sync(); });
}

double thousands_a_second(void (*kernel)(uint *, uint *), uint blocks) {
    Buffer<uint> words(blocks), state(WS_BARRIER_WORDS);
    void *arguments[] = {&words.data, &state.data};
    auto launch = kernel == peer ? cudaLaunchCooperativeKernel<void> : cudaLaunchKernel<void>;
    auto work = [&] { require(launch((void *)kernel, blocks, BLOCK_SIZE, arguments, 0, nullptr)); };
    double time = microseconds([&] { state.clear(), words.clear(); }, work, 21);
    uint total = (ROUNDS / 100) * (ROUNDS - 100) / 2;
    require(words.read() == std::vector<uint>(blocks, total), "a block missed the barrier, or read a stale word");
    return 1e3 * ROUNDS / time;
}

int main() {
    for (uint blocks : {132u, BLOCKS})
        print_row("`ws_device_barrier`, blocks: " + std::to_string(blocks), "`grid.sync`", "k/s",
                  thousands_a_second(ours, blocks), thousands_a_second(peer, blocks));
}
