// Each kernel here is launched with 2 blocks of 128 threads. PUT appends a row to `out`: its line, then a word a thread.
#include <string.h>

constexpr unsigned THREADS = 256, FULL = 0xffffffffu;

struct Rows {
    unsigned *next;
    unsigned thread;

    template <class T> __device__ void put(int line, T value) {
        unsigned words[(sizeof(T) + 3) / 4] = {};
        memcpy(words, &value, sizeof(T));
        unsigned mixed = 0;
        for (unsigned word : words) mixed = mixed * 0x9e3779b1u + word;
        if (thread == 0) next[0] = line;
        next[1 + thread] = mixed;
        next += 1 + THREADS;
    }
};

#define PUT(...) rows.put(__LINE__, (__VA_ARGS__))

#ifndef ATTRIBUTES
#define ATTRIBUTES
#endif

// `a`, `b` and `c` are random words; `x`, `y` and `z` are floats of both signs and many sizes.
#define KERNEL                                                                                      \
    __device__ void body(Rows rows, unsigned t, unsigned a, unsigned b, unsigned c, float x, float y, float z, \
                         unsigned *work);                                                           \
    __device__ float real(unsigned bits) { return (int)bits / (float)(1 << (12 + bits % 19)); }     \
    __global__ void ATTRIBUTES kernel(const unsigned *random, unsigned *work, unsigned *out) {      \
        unsigned t = blockIdx.x * blockDim.x + threadIdx.x;                                         \
        unsigned a = random[t], b = random[THREADS + t], c = random[2 * THREADS + t];               \
        body(Rows{out, t}, t, a, b, c, real(a), real(b), real(c), work);                            \
    }                                                                                               \
    __device__ void body(Rows rows, unsigned t, unsigned a, unsigned b, unsigned c, float x, float y, float z, \
                         unsigned *work)
