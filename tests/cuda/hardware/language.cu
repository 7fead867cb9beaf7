#include <algorithm>
#include <vector>

#include "rows.cuh"

__constant__ float weights[3] = {0.25f, 0.5f, 2};
__device__ unsigned offsets[2] = {7, 9};
__device__ constexpr int PRIMES[] = {2, 3, 5, 7};

struct Shape {
    __device__ virtual float area() const = 0;
};
struct Square : Shape {
    float side;
    __device__ explicit Square(float side) : side(side) {}
    __device__ float area() const override { return side * side; }
};
struct Strip : Shape {
    float length;
    __device__ explicit Strip(float length) : length(length) {}
    __device__ float area() const override { return length; }
};

__device__ unsigned twice(unsigned n) { return 2 * n; }
__device__ unsigned flipped(unsigned n) { return ~n; }
__device__ unsigned (*const steps[])(unsigned) = {twice, flipped};

struct Padded {
    char tag;
    double value;
    short pair[2];
};
__device__ Padded padded(unsigned n) { return {(char)n, n / 3.0, {(short)(n >> 8), (short)(n >> 16)}}; }

struct Fields {
    unsigned low : 5;
    int middle : 11;
    bool flag : 1;
};

template <class... Terms> __device__ auto sum(Terms... terms) { return (terms + ...); }

KERNEL {
    PUT(weights[a % 3] * offsets[b % 2]);
    PUT(PRIMES[a % 4] + warpSize);
    const dim3 sizes = blockDim;
    const uint3 &place = threadIdx;
    PUT(sizes.x * gridDim.x + place.x + sizes.z + place.y);

    const Square square(x);
    const Strip strip(y);
    const Shape *shape = a & 1 ? (const Shape *)&square : &strip;
    PUT(shape->area());
    PUT(steps[a & 1](b));

    __shared__ Padded kept[128];
    kept[threadIdx.x] = padded(a);
    __syncthreads();
    const auto [tag, value, pair] = kept[threadIdx.x ^ 64];
    PUT((signed char)tag + value + pair[b & 1]);

    Fields fields{a % 32, (int)b % 1000, c % 2 == 0};
    fields.middle -= fields.low;
    PUT(fields.middle * fields.flag);

    unsigned total = 0;
    auto add = [&, scale = c](auto n) { total += scale * n; };
    add(a);
    add((unsigned char)b);
    PUT(sum(total, 1.5, std::min(a, b)));

    union { float real; unsigned char bytes[4]; } pun{x};
    PUT(pun.bytes[b % 4]);

    alignas(8) char room[8];
    memset(room, a, sizeof room);
    PUT(*new (room) short(b) + (signed char)room[5]);

    switch (a % 5) {
    case 0: total = 1;
    case 1: total += 2; break;
    case 3: total = b; break;
    default: total = 0;
    }
    PUT(total);
}
