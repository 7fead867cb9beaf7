#include <cuda_bf16.h>
#include <cuda_pipeline.h>

#include "rows.cuh"

#define UNARY(name) PUT(__v##name##2(left)); PUT(__v##name##4(left));
#define BINARY(name) PUT(__v##name##2(left, right)); PUT(__v##name##4(left, right));
#define BUILT_IN(T, start, name, ...) {                                                        \
    T *word = (T *)(work + 3072 + 2 * t), expected = b % 2;                                    \
    __nv_atomic_store_n(word, (T)(start), __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_BLOCK);       \
    PUT(__nv_atomic_##name(word, __VA_ARGS__, __NV_ATOMIC_ACQUIRE, __NV_THREAD_SCOPE_DEVICE)); \
    PUT(__nv_atomic_load_n(word, __NV_ATOMIC_SEQ_CST, __NV_THREAD_SCOPE_SYSTEM) + expected);   \
}

KERNEL {
    // Some elements are equal, and some the most negative.
    const unsigned left = t % 8 ? a : 0x80008000u, right = t % 4 ? b : (left & 0xffff) | b << 16;
    UNARY(abs) UNARY(absss) UNARY(neg) UNARY(negss)
    BINARY(add) BINARY(addss) BINARY(addus) BINARY(sub) BINARY(subss) BINARY(subus) BINARY(avgs) BINARY(avgu)
    BINARY(haddu) BINARY(absdiffs) BINARY(absdiffu) BINARY(sads) BINARY(sadu) BINARY(mins) BINARY(minu) BINARY(maxs)
    BINARY(maxu) BINARY(cmpeq) BINARY(cmpne) BINARY(cmplts) BINARY(cmpltu) BINARY(cmples) BINARY(cmpleu)
    BINARY(cmpgts) BINARY(cmpgtu) BINARY(cmpges) BINARY(cmpgeu) BINARY(seteq) BINARY(setne) BINARY(setlts)
    BINARY(setltu) BINARY(setles) BINARY(setleu) BINARY(setgts) BINARY(setgtu) BINARY(setges) BINARY(setgeu)

    float4 *four = (float4 *)work + t;
    *four = make_float4(x, y, z, 1);
    PUT(atomicAdd(four, make_float4(y, z, x, 2)));
    PUT(atomicAdd_block((float2 *)four + a % 2, make_float2(z, x)));
    PUT(atomicAdd_system(four, make_float4(1, 2, 3, 4)));
    PUT(*four);

    // Neighbours add to the two halves of one word, and then a whole block to one pair.
    __nv_bfloat16 *narrow = (__nv_bfloat16 *)(work + 2048) + t;
    *narrow = x;
    PUT(atomicAdd(narrow, (__nv_bfloat16)y));
    PUT(*narrow);
    extern __shared__ __nv_bfloat162 pairs[];
    pairs[threadIdx.x] = __floats2bfloat162_rn(0, 2);
    __syncthreads();
    atomicAdd(pairs, __floats2bfloat162_rn(a % 2, b % 2));
    __syncthreads();
    PUT(pairs[0]);

    __shared__ uint4 staged[2][128];
    uint4 *source = (uint4 *)(work + 1024) + t;
    *source = make_uint4(a, b, c, t);
    __pipeline_memcpy_async(&staged[0][threadIdx.x], source, 16);
    __pipeline_commit();
    __pipeline_memcpy_async(&staged[1][threadIdx.x], source, 16, 5);
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
    PUT(staged[0][127 - threadIdx.x]);
    __pipeline_wait_prior(0);
    PUT(staged[1][threadIdx.x]);

    BUILT_IN(int, a / 2, fetch_min, (int)b)
    BUILT_IN(unsigned, a, fetch_min, b)
    BUILT_IN(long long, (int)a, fetch_max, (long long)(int)b)
    BUILT_IN(unsigned long long, (int)a, fetch_max, (unsigned long long)(int)b)
    BUILT_IN(unsigned, a, fetch_sub, b)
    BUILT_IN(unsigned, a, fetch_and, b)
    BUILT_IN(unsigned, a, fetch_or, b)
    BUILT_IN(unsigned, a, fetch_xor, b)
    BUILT_IN(unsigned, a, exchange_n, b)
    BUILT_IN(unsigned, a % 2, compare_exchange_n, &expected, c, false, __NV_ATOMIC_ACQ_REL)
}
