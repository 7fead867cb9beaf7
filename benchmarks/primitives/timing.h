// What the CUDA benchmarks share. Each prints rows of a Markdown table, and stops at a wrong result.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define WS_SPIN_LIMIT 20000000u
#include "warpsafe/cuda.h"

constexpr uint BLOCKS = 1056, BLOCK_SIZE = 256, THREADS = BLOCKS * BLOCK_SIZE; // what an H100 holds at once

inline void require(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "%s\n", what);
    exit(1);
}
inline void require(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

__host__ __device__ inline uint scrambled(uint n) {
    n = (n ^ n >> 16) * 0x7FEB352Du;
    n = (n ^ n >> 15) * 0x846CA68Bu;
    return n ^ n >> 16;
}

// The number of this thread's operation in one round.
__device__ inline uint operation(uint round) { return round * THREADS + blockIdx.x * BLOCK_SIZE + threadIdx.x; }

template <class T> struct Buffer {
    T *data;
    size_t count;

    explicit Buffer(size_t count) : count(count) { require(cudaMalloc(&data, count * sizeof(T))); }
    Buffer(const Buffer &) = delete;
    ~Buffer() { cudaFree(data); }

    void clear() { require(cudaMemsetAsync(data, 0, count * sizeof(T))); }
    void write(const std::vector<T> &from) { require(cudaMemcpy(data, from.data(), count * sizeof(T), cudaMemcpyDefault)); }
    std::vector<T> read() const {
        std::vector<T> copy(count);
        require(cudaMemcpy(copy.data(), data, count * sizeof(T), cudaMemcpyDefault));
        return copy;
    }
};

template <class T> __global__ void count_differences(const T *a, const T *b, size_t count, uint *differences) {
    for (size_t at = operation(0); at < count; at += THREADS)
        if (a[at] != b[at]) atomicAdd(differences, 1);
}

template <class T> bool are_equal(const Buffer<T> &a, const Buffer<T> &b) {
    Buffer<uint> differences(1);
    differences.clear();
    count_differences<<<BLOCKS, BLOCK_SIZE>>>(a.data, b.data, a.count, differences.data);
    return differences.read()[0] == 0;
}

// The median time of `runs` runs after one to warm up, in microseconds. A run of over 5 s is not repeated.
template <class Prepare, class Work> double microseconds(Prepare prepare, Work work, uint runs = 5) {
    cudaEvent_t start, end;
    require(cudaEventCreate(&start));
    require(cudaEventCreate(&end));
    std::vector<float> times(1 + runs);
    for (float &milliseconds : times) {
        prepare();
        require(cudaEventRecord(start));
        work();
        require(cudaGetLastError());
        require(cudaEventRecord(end));
        require(cudaEventSynchronize(end));
        require(cudaEventElapsedTime(&milliseconds, start, end));
        if (milliseconds > 5000) return 1e3 * milliseconds;
    }
    std::sort(times.begin() + 1, times.end());
    return 1e3 * times[1 + runs / 2];
}

inline std::string setting(const std::string &thing, uint count, uint rounds) {
    return ", " + std::to_string(count) + " " + thing + (count == 1 ? "" : "s") + ", " + std::to_string(rounds) + " each";
}

inline void print_row(const std::string &work, const char *peer, const char *unit, double ours, double theirs) {
    printf("| %s | %s | %.5g | %.5g | %s | %.2fx |\n", work.c_str(), peer, ours, theirs, unit, ours / theirs);
    fflush(stdout);
}
