// The sum and the exclusive scan of 2^28 ints. Clearing the scan's state is timed, as CUB's is.
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "timing.h"

constexpr uint COUNT = 1u << 28, RUNS = 21;

__global__ void fill(int *values) {
    for (uint at = operation(0); at < COUNT; at += THREADS) values[at] = scrambled(at) % 201 - 100;
}

__global__ void reduce(uint *state, const int *values, uint count, int *sum) {
    WS_GROUP(group);
    ws_device_reduce_int(group, WS_ADD, state, values, count, sum);
}

__global__ __launch_bounds__(BLOCK_SIZE, 4) void scan(uint *state, const int *values, uint count, int *sums) {
    WS_GROUP(group);
    ws_device_scan_int(group, WS_ADD, state, values, count, sums);
}

// Each of `ours` and `peer` writes `outputs` ints to the buffer that it is given.
template <class Ours, class Peer> void compare(const char *name, uint outputs, Ours ours, Peer peer) {
    Buffer<int> found(outputs), wanted(outputs);
    size_t bytes = 0;
    require(peer(nullptr, bytes, wanted.data));
    Buffer<char> storage(bytes);
    double peer_time = microseconds([] {}, [&] { require(peer(storage.data, bytes, wanted.data)); }, RUNS);
    double our_time = microseconds([] {}, [&] { ours(found.data); }, RUNS);

    require(are_equal(found, wanted), "the result is not CUB's");
    double kilobytes = sizeof(int) * (double(COUNT) + outputs) / 1e3;
    print_row(name, "CUB", "GB/s", kilobytes / our_time, kilobytes / peer_time);
}

int main() {
    Buffer<int> values(COUNT);
    fill<<<BLOCKS, BLOCK_SIZE>>>(values.data);

    Buffer<uint> parts(WS_REDUCE_WORDS(BLOCKS));
    parts.clear();
    compare(
        "`ws_device_reduce_int`", 1,
        [&](int *sum) { reduce<<<BLOCKS, BLOCK_SIZE>>>(parts.data, values.data, COUNT, sum); },
        [&](void *storage, size_t &bytes, int *sum) { return cub::DeviceReduce::Sum(storage, bytes, values.data, sum, COUNT); });

    Buffer<uint> posts(WS_SCAN_WORDS(COUNT, BLOCK_SIZE));
    compare(
        "`ws_device_scan_int`", COUNT,
        [&](int *sums) {
            posts.clear();
            scan<<<WS_SCAN_TILES(COUNT, BLOCK_SIZE), BLOCK_SIZE>>>(posts.data, values.data, COUNT, sums);
        },
        [&](void *storage, size_t &bytes, int *sums) { return cub::DeviceScan::ExclusiveSum(storage, bytes, values.data, sums, COUNT); });
}
