// The matrix instructions, and the PTX that only compilers and hand-written kernels use. PTX leaves the rounding of a
// float product open, so the floats here are small multiples of a half, whose sums are exact.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "rows.cuh"

struct Words { unsigned w[4]; };
struct Doubles { double w[4]; };

__device__ float small(unsigned bits) { return ((int)(bits % 9) - 4) / 2.0f; }
__device__ unsigned halves(unsigned bits) {
    return __half_as_ushort(__float2half(small(bits))) | __half_as_ushort(__float2half(small(bits >> 8))) << 16;
}
__device__ unsigned bfloats(unsigned bits) { return __float_as_uint(small(bits)) >> 16 | __float_as_uint(small(bits >> 8)); }
__device__ unsigned singles(unsigned bits) { return __float_as_uint(small(bits) + 0.25f); }
__device__ unsigned ragged(unsigned bits) { return singles(bits) | bits >> 19; }  // with bits that tf32 lacks
__device__ unsigned e4m3(unsigned bits) { return bits & 0x8f8f8f8f | 0x30303030; }
__device__ unsigned e5m2(unsigned bits) { return bits & 0x87878787 | 0x38383838; }
__device__ unsigned same(unsigned bits) { return bits; }
__device__ unsigned extreme(unsigned bits) { return 0x7fffffffu + (bits % 40000 - 20000); }

#define D2 "{%0,%1}"
#define D4 "{%0,%1,%2,%3}"
#define A1 "{%4}"
#define A2 "{%4,%5}"
#define A4 "{%4,%5,%6,%7}"
#define B1 "{%8}"
#define B2 "{%8,%9}"
#define MMA(form, D, A, B, left, right, sum) {                                                           \
    Words d = {{sum(c), sum(c * 3), sum(c * 5), sum(c * 7)}};                                            \
    asm volatile("mma.sync.aligned." form " " D "," A "," B "," D ";"                                    \
                 : "+r"(d.w[0]), "+r"(d.w[1]), "+r"(d.w[2]), "+r"(d.w[3])                                \
                 : "r"(left(a)), "r"(left(a * 3)), "r"(left(a * 5)), "r"(left(a * 7)), "r"(right(b)), "r"(right(b * 3))); \
    PUT(d);                                                                                              \
}
#define MMA64(form, D, A, B) {                                                                           \
    Doubles d = {{small(c), small(c * 3), small(c * 5), small(c * 7)}};                                  \
    double u = small(a), v = small(b);                                                                   \
    asm volatile("mma.sync.aligned." form ".row.col.f64.f64.f64.f64 " D "," A "," B "," D ";"            \
                 : "+d"(d.w[0]), "+d"(d.w[1]), "+d"(d.w[2]), "+d"(d.w[3])                                \
                 : "d"(u + 0.25), "d"(u * u), "d"(u - v), "d"(u + 3), "d"(v + 0.25), "d"(v * u));        \
    PUT(d.w[0] + 0.0); PUT(d.w[1] + 0.0); PUT(d.w[2] + 0.0); PUT(d.w[3] + 0.0);                          \
}
#define LOAD(form, R) {                                                                                  \
    Words d = {};                                                                                        \
    asm volatile("ldmatrix.sync.aligned.m8n8." form ".shared.b16 " R ", [%4];"                           \
                 : "+r"(d.w[0]), "+r"(d.w[1]), "+r"(d.w[2]), "+r"(d.w[3]) : "r"(row) : "memory");        \
    PUT(d);                                                                                              \
}
#define STORE(form, R) {                                                                                 \
    __syncwarp();                                                                                        \
    asm volatile("stmatrix.sync.aligned.m8n8." form ".shared.b16 [%4], " R ";"                           \
                 :: "r"(a + __LINE__), "r"(b), "r"(c), "r"(a ^ b), "r"(row) : "memory");                 \
    __syncwarp();                                                                                        \
    PUT(tile[threadIdx.x]);                                                                              \
}
#define PTX(text, ...) { unsigned d; asm volatile("{" text "}" : "=&r"(d) : __VA_ARGS__); PUT(d); }
#define INTEGERS(text) PTX(text, "r"(a), "r"(b), "r"(c), "r"(c % 40))
#define CLASS(name) PTX(".reg .pred p; testp." name ".f32 p, %1; selp.u32 %0, 1, 0, p;", "r"(odd))

KERNEL {
    __shared__ uint4 tile[128];
    tile[threadIdx.x] = make_uint4(a, b, c, a ^ c);
    __syncwarp();
    const unsigned row = __cvta_generic_to_shared(&tile[threadIdx.x & 96 | threadIdx.x * 13 % 32]);
    LOAD("x1", "{%0}")
    LOAD("x2", D2)
    LOAD("x4", D4)
    LOAD("x1.trans", "{%0}")
    LOAD("x2.trans", D2)
    LOAD("x4.trans", D4)
    STORE("x1", "{%0}")
    STORE("x2", D2)
    STORE("x4", D4)
    STORE("x1.trans", "{%0}")
    STORE("x2.trans", D2)
    STORE("x4.trans", D4)
    INTEGERS("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;")

    MMA("m16n8k8.row.col.f32.f16.f16.f32", D4, A2, B1, halves, halves, singles)
    MMA("m16n8k16.row.col.f32.f16.f16.f32", D4, A4, B2, halves, halves, singles)
    MMA("m16n8k8.row.col.f16.f16.f16.f16", D2, A2, B1, halves, halves, halves)
    MMA("m16n8k16.row.col.f16.f16.f16.f16", D2, A4, B2, halves, halves, halves)
    MMA("m16n8k8.row.col.f32.bf16.bf16.f32", D4, A2, B1, bfloats, bfloats, singles)
    MMA("m16n8k16.row.col.f32.bf16.bf16.f32", D4, A4, B2, bfloats, bfloats, singles)
    MMA("m16n8k4.row.col.f32.tf32.tf32.f32", D4, A2, B1, singles, singles, singles)
    MMA("m16n8k8.row.col.f32.tf32.tf32.f32", D4, A4, B2, ragged, ragged, singles)
    MMA("m16n8k32.row.col.f32.e4m3.e5m2.f32", D4, A4, B2, e4m3, e5m2, singles)
    MMA("m16n8k32.row.col.f32.e5m2.e4m3.f32", D4, A4, B2, e5m2, e4m3, singles)
    MMA("m8n8k16.row.col.s32.s8.u8.s32", D2, A1, B1, same, same, same)
    MMA("m16n8k16.row.col.s32.u8.s8.s32", D4, A2, B1, same, same, extreme)
    MMA("m16n8k32.row.col.s32.s8.s8.s32", D4, A4, B2, same, same, same)
    MMA("m16n8k16.row.col.satfinite.s32.s8.s8.s32", D4, A2, B1, same, same, extreme)
    MMA("m16n8k32.row.col.satfinite.s32.s8.s8.s32", D4, A4, B2, same, same, extreme)
    MMA("m8n8k32.row.col.s32.s4.u4.s32", D2, A1, B1, same, same, same)
    MMA("m16n8k32.row.col.s32.u4.u4.s32", D4, A2, B1, same, same, same)
    MMA("m16n8k64.row.col.s32.s4.s4.s32", D4, A4, B2, same, same, same)
    MMA("m8n8k128.row.col.s32.b1.b1.s32.and.popc", D2, A1, B1, same, same, same)
    MMA("m16n8k128.row.col.s32.b1.b1.s32.xor.popc", D4, A2, B1, same, same, same)
    MMA("m16n8k256.row.col.s32.b1.b1.s32.and.popc", D4, A4, B2, same, same, same)
    MMA64("m8n8k4", D2, A1, B1)
    MMA64("m16n8k4", D4, A2, B1)
    MMA64("m16n8k8", D4, A4, B2)

    INTEGERS(".reg .b32 r; add.cc.u32 r, %1, %2; addc.cc.u32 r, %3, %1; addc.u32 %0, r, 0;")
    INTEGERS(".reg .b32 r; sub.cc.u32 r, %1, %2; subc.cc.u32 r, %3, %1; subc.u32 %0, r, 0;")
    INTEGERS(".reg .b32 r; add.cc.u32 r, %1, %2; addc.cc.u32 r, -1, 0; addc.u32 %0, r, 5;")
    INTEGERS(".reg .b32 r; mad.lo.cc.u32 r, %1, %2, %3; madc.hi.cc.u32 r, %1, %2, r; madc.hi.s32 %0, %1, %3, r;")
    INTEGERS("add.sat.s32 %0, %1, %2;")
    INTEGERS("sub.sat.s32 %0, %1, %2;")
    INTEGERS("szext.clamp.s32 %0, %1, %4;")
    INTEGERS("szext.wrap.s32 %0, %1, %4;")
    INTEGERS("szext.clamp.u32 %0, %1, %4;")
    INTEGERS("slct.u32.s32 %0, %1, %2, %3;")
    INTEGERS("prmt.b32.f4e %0, %1, %2, %3;")
    INTEGERS("prmt.b32.b4e %0, %1, %2, %3;")
    INTEGERS("prmt.b32.rc8 %0, %1, %2, %3;")
    INTEGERS("prmt.b32.ecl %0, %1, %2, %3;")
    INTEGERS("prmt.b32.ecr %0, %1, %2, %3;")
    INTEGERS("prmt.b32.rc16 %0, %1, %2, %3;")

    // Zeros, subnormal numbers, infinities, NaNs and ties, of both signs.
    const unsigned masks[] = {0x80000000, 0x807fffff, 0x80000000, 0x807fffff, 0xfffff000, FULL};
    const unsigned odd = a & masks[t % 6] | (t % 6 == 2 || t % 6 == 3 ? 0x7f800000 : 0);
    CLASS("finite")
    CLASS("infinite")
    CLASS("number")
    CLASS("notanumber")
    CLASS("normal")
    CLASS("subnormal")
    PTX("slct.u32.f32 %0, 1, 2, %1;", "r"(odd))
    PTX("slct.ftz.u32.f32 %0, 1, 2, %1;", "r"(odd))
    const unsigned number = (odd & 0x7fffffff) > 0x7f800000 ? a & 0xbfffffff : odd;
    PTX("cvt.rna.tf32.f32 %0, %1;", "r"(number))
    PTX("cvt.rn.tf32.f32 %0, %1;", "r"(number))
    PTX("cvt.rz.tf32.f32 %0, %1;", "r"(number))
}
