// Sorts of 2^28 uints, alone and with a value each. Clearing the state is timed, as CUB's is.
#include <cub/device/device_radix_sort.cuh>

#define WS_SORT_GROUP_SIZE 256
#include "timing.h"

constexpr uint COUNT = 1u << 28, RUNS = 11;

struct Arrays {
    Buffer<uint> keys{COUNT}, spare_keys{COUNT}, values{COUNT}, spare_values{COUNT};
};

__global__ void fill(uint *keys, uint *values, uint mask) {
    for (uint at = operation(0); at < COUNT; at += THREADS) {
        keys[at] = scrambled(scrambled(at) + at) & mask; // some are equal, so a sort that is not stable shows
        values[at] = at;
    }
}

__global__ __launch_bounds__(WS_SORT_GROUP_SIZE, 4) void sort_keys(uint step, uint *state, uint count, uint *keys,
                                                                   uint *spare_keys) {
    WS_GROUP(group);
    WS_SORT_MEMORY(memory);
    ws_device_sort_uint(group, memory, step, state, count, keys, spare_keys);
}

__global__ __launch_bounds__(WS_SORT_GROUP_SIZE, 2) void sort_pairs(uint step, uint *state, uint count, uint *keys,
                                                                    uint *spare_keys, uint *values, uint *spare_values) {
    WS_GROUP(group);
    WS_SORT_MEMORY(memory);
    ws_device_sort_pairs_uint(group, memory, step, state, count, keys, spare_keys, values, spare_values);
}

void sort_with_warpsafe(Arrays &arrays, Buffer<uint> &state, bool has_values) {
    auto &[keys, spare_keys, values, spare_values] = arrays;
    uint blocks = WS_SORT_TILES(COUNT);
    state.clear();
    for (uint step = 0; step < WS_SORT_STEPS; step++) {
        if (has_values)
            sort_pairs<<<blocks, WS_SORT_GROUP_SIZE>>>(step, state.data, COUNT, keys.data, spare_keys.data, values.data,
                                                       spare_values.data);
        else
            sort_keys<<<blocks, WS_SORT_GROUP_SIZE>>>(step, state.data, COUNT, keys.data, spare_keys.data);
    }
}

void sort_with_cub(Arrays &arrays, void *storage, size_t &bytes, bool has_values) {
    cub::DoubleBuffer<uint> keys(arrays.keys.data, arrays.spare_keys.data);
    cub::DoubleBuffer<uint> values(arrays.values.data, arrays.spare_values.data);
    require(has_values ? cub::DeviceRadixSort::SortPairs(storage, bytes, keys, values, COUNT)
                       : cub::DeviceRadixSort::SortKeys(storage, bytes, keys, COUNT));
    require(keys.Current() == arrays.keys.data, "CUB left the keys in the spare array");
}

void compare(const char *work, bool has_values, uint mask) {
    Arrays found, wanted;
    size_t bytes = 0;
    sort_with_cub(wanted, nullptr, bytes, has_values);
    Buffer<char> storage(bytes);
    Buffer<uint> state(WS_SORT_WORDS(COUNT));
    auto time = [&](Arrays &arrays, auto sort) {
        return microseconds([&] { fill<<<BLOCKS, BLOCK_SIZE>>>(arrays.keys.data, arrays.values.data, mask); }, sort, RUNS);
    };
    double peer_time = time(wanted, [&] { sort_with_cub(wanted, storage.data, bytes, has_values); });
    double our_time = time(found, [&] { sort_with_warpsafe(found, state, has_values); });

    require(are_equal(found.keys, wanted.keys) && are_equal(found.values, wanted.values), "the result is not CUB's");
    print_row(work, "CUB", "M/s", COUNT / our_time, COUNT / peer_time);
}

int main() {
    compare("`ws_device_sort_uint`", false, 0xFFFFFFFFu);
    compare("`ws_device_sort_uint`, keys below 1,024", false, 1023u);
    compare("`ws_device_sort_pairs_uint`", true, 0xFFFFFFFFu);
}
