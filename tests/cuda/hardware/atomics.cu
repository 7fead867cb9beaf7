#include "rows.cuh"

// On a word of the thread's own: what the atomic returns, and what it leaves.
#define OWN(T, start, call) { T *p = (T *)own; *p = (start); PUT(call); PUT(*p); }
// On one word, from the whole block.
#define ALL(T, start, call) {                  \
    T *p = (T *)common;                        \
    if (threadIdx.x == 0) *p = (start);        \
    __syncthreads(); call; __syncthreads();    \
    PUT(*p); __syncthreads();                  \
}
#define PTX(text, operand) [&] {                                                          \
    unsigned old;                                                                         \
    asm volatile(text : "=r"(old) : "l"(p), "r"(operand) : "memory");                     \
    return old;                                                                           \
}()

typedef unsigned long long u64;

KERNEL {
    __shared__ u64 cells[129];
    const u64 wide = (u64)a << 32 | b, other = (u64)c << 32 | a;
    for (int in_shared = 0; in_shared < 2; ++in_shared) {
        u64 *own = in_shared ? &cells[threadIdx.x] : (u64 *)work + t;
        u64 *common = in_shared ? &cells[128] : (u64 *)work + THREADS + blockIdx.x;
        OWN(int, a, atomicAdd(p, b))
        OWN(unsigned, a, atomicAdd_block(p, b))
        OWN(u64, wide, atomicAdd_system(p, other))
        OWN(float, x, atomicAdd(p, y))
        OWN(double, x, atomicAdd(p, (double)y))
        OWN(int, a, atomicSub(p, b))
        OWN(unsigned, a, atomicSub_block(p, b))
        OWN(int, a, atomicExch(p, b))
        OWN(u64, wide, atomicExch(p, other))
        OWN(float, x, atomicExch_system(p, y))
        OWN(int, a, atomicMin(p, b))
        OWN(unsigned, a, atomicMin(p, b))
        OWN(long long, wide, atomicMin(p, (long long)other))
        OWN(u64, wide, atomicMin_block(p, other))
        OWN(int, a, atomicMax_block(p, b))
        OWN(unsigned, a, atomicMax(p, b))
        OWN(long long, wide, atomicMax_system(p, (long long)other))
        OWN(u64, wide, atomicMax(p, other))
        OWN(unsigned, a % 4, atomicInc(p, b % 4))
        OWN(unsigned, a, atomicInc_block(p, b))
        OWN(unsigned, a % 4, atomicDec(p, b % 4))
        OWN(unsigned, a, atomicDec_system(p, b))
        OWN(int, a, atomicAnd(p, b))
        OWN(u64, wide, atomicAnd(p, other))
        OWN(unsigned, a, atomicOr(p, b))
        OWN(long long, wide, atomicOr(p, (long long)other))
        OWN(int, a, atomicXor_block(p, b))
        OWN(u64, wide, atomicXor(p, other))
        OWN(int, a % 2, atomicCAS(p, b % 2, c))
        OWN(unsigned, a % 2, atomicCAS_block(p, b % 2, c))
        OWN(u64, wide, atomicCAS(p, wide + b % 2, other))
        OWN(unsigned short, a % 2, atomicCAS(p, b % 2, (unsigned short)c))
        OWN(unsigned, a, PTX("atom.acq_rel.gpu.add.u32 %0, [%1], %2;", b))
        OWN(unsigned, a, PTX("atom.max.relaxed.cta.s32 %0, [%1+0], %2;", b))
        OWN(unsigned, a, PTX("atom.exch.release.sys.b32 %0, [%1], %2;", b))
        OWN(unsigned, a % 2, PTX("atom.acquire.gpu.cas.b32 %0, [%1], 1, %2;", b))
        OWN(unsigned, a, PTX("red.release.gpu.xor.b32 [%1], %2; fence.acq_rel.gpu; ld.acquire.gpu.u32 %0, [%1];", b))
        OWN(unsigned, a, PTX("ld.volatile.s8 %0, [%1+1]; membar.cta; st.relaxed.cta.u16 [%1+2], %2;", b))

        ALL(int, 5, atomicAdd(p, a))
        ALL(float, 0.5f, atomicAdd(p, (float)(a % 100)))
        ALL(int, 0, atomicMin(p, a))
        ALL(u64, 0, atomicMax(p, wide))
        ALL(unsigned, 3, atomicInc(p, 9))
        ALL(unsigned, 3, atomicDec(p, 9))
        ALL(unsigned, 0, atomicXor(p, a))
    }

    // Shared memory by its 32-bit addresses.
    const unsigned address = __cvta_generic_to_shared(&cells[threadIdx.x]);
    unsigned old, low, high;
    asm volatile("st.shared.v2.u32 [%0], {%1, %2};" :: "r"(address), "r"(a), "r"(b) : "memory");
    asm volatile("atom.shared.add.u32 %0, [%1+4], %2;" : "=r"(old) : "r"(address), "r"(c) : "memory");
    asm volatile("ld.shared.v2.u32 {%0, %1}, [%2];" : "=r"(low), "=r"(high) : "r"(address) : "memory");
    PUT(old);
    PUT(make_uint2(low, high));
    PUT(*(u64 *)__cvta_shared_to_generic(address));
    PUT(__isShared(cells) + 2 * __isShared(work) + 4 * __isGlobal(cells) + 8 * __isGlobal(work));

    uint4 *four = (uint4 *)(work + 1024) + t;
    __stcg(four, make_uint4(a, b, c, t));
    PUT(__ldcg(four));
    PUT(__ldcv((float2 *)four));
    PUT((int)__ldca((signed char *)four));
}
