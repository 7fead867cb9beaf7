// Atomics that the hardware lacks, with random values at random addresses.
#include <cuda/atomic>

#include "timing.h"

struct Maximum {
    __host__ __device__ static float value(uint n) { return (scrambled(~n) >> 8) * 0x1p-24f; }
    static float apply(float old, float value) { return std::max(old, value); }

    __device__ static void ours(float *word, float value) { ws_atomic_max_float(word, value); }
    __device__ static void peer(float *word, float value) {
        cuda::atomic_ref<float, cuda::thread_scope_device>(*word).fetch_max(value, cuda::memory_order_relaxed);
    }
};

// Its values are small whole numbers, so the sums are exact in any order.
struct AnyFunction {
    __host__ __device__ static float value(uint n) { return 1 + scrambled(~n) % 8; }
    __host__ __device__ static float apply(float old, float value) { return old + value; }

    __device__ static void ours(float *word, float value) {
        WS_ATOMIC_UPDATE(*(uint *)word, bits) bits = ws_bits(apply(ws_float(bits), value));
    }
    __device__ static void peer(float *word, float value) {
        uint seen = *(uint *)word, expected;
        do {
            expected = seen;
            seen = atomicCAS((uint *)word, expected, ws_bits(apply(ws_float(expected), value)));
        } while (seen != expected);
    }
};

template <class Work, bool is_ours> __global__ __launch_bounds__(BLOCK_SIZE, 8) void update(float *words, uint mask, uint rounds) {
    for (uint round = 0; round < rounds; round++) {
        uint n = operation(round);
        (is_ours ? Work::ours : Work::peer)(words + (scrambled(n) & mask), Work::value(n));
    }
}

template <class Work, bool is_ours> double millions_a_second(uint count, uint rounds) {
    Buffer<float> words(count);
    auto work = [&] { update<Work, is_ours><<<BLOCKS, BLOCK_SIZE>>>(words.data, count - 1, rounds); };
    double time = microseconds([&] { words.clear(); }, work);

    std::vector<float> wanted(count);
    for (uint n = 0; n < rounds * THREADS; n++) {
        float &word = wanted[scrambled(n) % count];
        word = Work::apply(word, Work::value(n));
    }
    require(wanted == words.read(), "an atomic lost an update");
    return rounds * THREADS / time;
}

template <class Work> void compare(const std::string &name, const char *peer, uint count, uint rounds) {
    print_row(name + setting("word", count, rounds), peer, "M/s", millions_a_second<Work, true>(count, rounds),
              millions_a_second<Work, false>(count, rounds));
}

int main() {
    for (uint count : {1u, 1u << 10, 1u << 20}) compare<Maximum>("`ws_atomic_max_float`", "`atomic_ref`", count, 16);
    for (auto [count, rounds] : {std::pair{1u, 1u}, {1u, 4u}, {1u << 10, 4u}, {1u << 20, 16u}})
        compare<AnyFunction>("`WS_ATOMIC_UPDATE`", "a plain loop", count, rounds);
}
