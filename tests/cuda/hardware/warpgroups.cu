// `wgmma`, with each layout of its descriptors. The floats are small multiples of a half, whose sums are exact.
#include <cuda_fp16.h>

#include "rows.cuh"

struct Words { unsigned w[8]; };
using Bits = unsigned long long;
constexpr unsigned TILE_WORDS = 3072;

__device__ float small(unsigned bits) { return ((int)(bits % 9) - 4) / 2.0f; }
__device__ unsigned halves(unsigned bits) {
    return __half_as_ushort(__float2half(small(bits))) | __half_as_ushort(__float2half(small(bits >> 8))) << 16;
}
__device__ unsigned bfloats(unsigned bits) { return __float_as_uint(small(bits)) >> 16 | __float_as_uint(small(bits >> 8)); }
__device__ unsigned singles(unsigned bits) { return __float_as_uint(small(bits) + 0.25f); }
__device__ unsigned ragged(unsigned bits) { return singles(bits) | bits >> 19; }  // with bits that tf32 lacks
__device__ unsigned bytes(unsigned bits) { return bits & 0x84848484 | 0x38383838; }  // small as e4m3 and as e5m2
__device__ unsigned same(unsigned bits) { return bits; }
__device__ unsigned extreme(unsigned bits) { return 0x7fffffffu + (bits % 40000 - 20000); }

// `swizzle` is 0 for none, and 1, 2 or 3 for 128, 64 or 32 bytes.
__device__ Bits descriptor(unsigned address, Bits leading, Bits stride, Bits swizzle, Bits skew = 0) {
    return (address & 0x3ffff) >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | skew << 49 | swizzle << 62;
}

#define FILL(make)                                                                                  \
    __syncthreads();                                                                                \
    for (unsigned i = threadIdx.x; i < TILE_WORDS; i += 128) words[i] = make((a + i) * 0x9e3779b1u); \
    asm volatile("fence.proxy.async;" ::: "memory");                                                \
    __syncthreads();
#define D4 "{%0,%1,%2,%3}"
#define D8 "{%0,%1,%2,%3,%4,%5,%6,%7}"
#define SHARED "%8"
#define HELD "{%10,%11,%12,%13}"
#define PRODUCT(form, D, A, options, left, right, factor, sum) {                                    \
    Words d;                                                                                        \
    for (unsigned i = 0; i < 8; ++i) d.w[i] = sum(c * (2 * i + 1));                                 \
    asm volatile("wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned." form " " D "," A ", %9," options ";" \
                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"                \
                 : "+r"(d.w[0]), "+r"(d.w[1]), "+r"(d.w[2]), "+r"(d.w[3]), "+r"(d.w[4]), "+r"(d.w[5]), "+r"(d.w[6]), "+r"(d.w[7]) \
                 : "l"(left), "l"(right), "r"(factor(b)), "r"(factor(b * 3)), "r"(factor(b * 5)), "r"(factor(b * 7)) : "memory"); \
    PUT(d);                                                                                         \
}
#define F16 "m64n16k16.f32.f16.f16"

KERNEL {
    __shared__ __align__(1024) unsigned words[TILE_WORDS];
    const unsigned tile = __cvta_generic_to_shared(words);
    const Bits plain = descriptor(tile, 128, 256, 0), other = descriptor(tile + 2064, 384, 128, 0);
    const Bits wide = descriptor(tile + 96, 16, 1024, 1), narrow = descriptor(tile + 8192, 16, 256, 3);

    FILL(halves)
    PRODUCT(F16, D8, SHARED, "1, 1, 1, 0, 0", plain, other, halves, singles)
    PRODUCT(F16, D8, SHARED, "1, -1, 1, 0, 0", wide, narrow, halves, singles)
    PRODUCT(F16, D8, SHARED, "1, -1, -1, 0, 0", descriptor(tile + 32, 16, 512, 2), wide, halves, singles)
    PRODUCT(F16, D8, SHARED, "1, 1, 1, 1, 1", plain, other, halves, singles)
    PRODUCT(F16, D8, SHARED, "1, 1, 1, 1, 1", descriptor(tile, 4096, 1024, 1), descriptor(tile, 1024, 256, 3), halves, singles)
    PRODUCT(F16, D8, SHARED, "1, 1, 1, 1, 0", descriptor(tile, 2048, 512, 2), other, halves, singles)
    PRODUCT(F16, D8, SHARED, "1, 1, 1, 1, 0", descriptor(tile, 512, 256, 3), other, halves, singles)
    PRODUCT(F16, D8, SHARED, "1, 1, 1, 0, 0", descriptor(tile + 384, 16, 1024, 1), other, halves, singles)
    PRODUCT(F16, D8, SHARED, "1, 1, 1, 0, 0", descriptor(tile + 384, 16, 1024, 1, 3), other, halves, singles)
    PRODUCT(F16, D8, HELD, "1, 1, 1, 1", plain, descriptor(tile + 32, 2048, 1024, 1), halves, singles)
    PRODUCT("m64n16k16.f16.f16.f16", D4, HELD, "1, 1, 1, 0", plain, wide, halves, halves)
    FILL(bfloats)
    PRODUCT("m64n16k16.f32.bf16.bf16", D8, SHARED, "1, 1, 1, 0, 1", wide, other, bfloats, singles)
    FILL(ragged)
    PRODUCT("m64n16k8.f32.tf32.tf32", D8, HELD, "0, 1, 1", plain, wide, ragged, singles)
    FILL(bytes)
    PRODUCT("m64n8k32.f32.e4m3.e5m2", D4, SHARED, "1, 1, 1", wide, other, bytes, singles)
    FILL(same)
    PRODUCT("m64n16k32.s32.s8.u8", D8, SHARED, "1", wide, narrow, same, same)
    PRODUCT("m64n16k32.satfinite.s32.s8.s8", D8, HELD, "1", plain, other, same, extreme)
    PRODUCT("m64n8k256.s32.b1.b1.and.popc", D4, SHARED, "0", plain, wide, same, same)
}
