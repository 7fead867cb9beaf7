// `nvcuda::wmma` in each of its shapes and types. The floats are small multiples of a half, whose sums are exact.
#include <mma.h>

#include "rows.cuh"

using namespace nvcuda::wmma;
namespace narrow = experimental::precision;

constexpr int STRIDE = 32, SUM_STRIDE = 40;
struct Sums { unsigned w[8]; };

__device__ float small(unsigned bits) { return ((int)(bits % 9) - 4) / 2.0f; }

// Each warp multiplies the same factors, and has a sum of its own.
template <int M, int N, int K, class Factor, class A, class B, class Start, class Sum, class Stored>
__device__ Sums product(const Stored *factors, int stride, Start *starts, layout_t layout) {
    fragment<matrix_a, M, N, K, Factor, A> a;
    fragment<matrix_b, M, N, K, Factor, B> b;
    fragment<accumulator, M, N, K, Start> c;
    fragment<accumulator, M, N, K, Sum> d;
    const unsigned lane = threadIdx.x % 32;
    for (unsigned i = lane; i < 32 * SUM_STRIDE / (sizeof(Start) > 4 ? 2 : 1); i += 32) starts[i] = 2 * small(i * i);
    __syncwarp();
    load_matrix_sync(a, factors, stride);
    load_matrix_sync(b, factors + 32, stride);
    load_matrix_sync(c, starts, SUM_STRIDE, layout);
    if constexpr (K == 128) bmma_sync(d, a, b, c);
    else mma_sync(d, a, b, c);
    __syncwarp();
    store_matrix_sync((Sum *)starts, d, layout == mem_row_major ? M : N, layout == mem_row_major ? mem_col_major : mem_row_major);
    __syncwarp();
    Sums sums = {};
    for (unsigned i = 0; i < M * N / 32; ++i) sums.w[i] = (int)(4 * (float)((Sum *)starts)[32 * i + lane]);
    __syncwarp();
    return sums;
}

template <class T> __device__ const T *filled(void *memory, unsigned seed) {
    __syncthreads();
    for (unsigned i = 0; i < 9; ++i) ((T *)memory)[9 * threadIdx.x + i] = small(seed >> i) * (sizeof(T) == 1 ? 50 : 1);
    __syncthreads();
    return (T *)memory;
}

#define ROW row_major
#define COL col_major
#define PRODUCT(M, N, K, Factor, A, B, Start, Sum, layout) \
    PUT(product<M, N, K, Factor, A, B, Start, Sum>(factors, K == 128 ? 128 : STRIDE, (Start *)own, mem_##layout##_major))

KERNEL {
    __shared__ __align__(32) double memory[9 * 128];
    __shared__ __align__(32) float starts[4][32 * SUM_STRIDE];
    float *own = starts[threadIdx.x / 32];
    {
        const half *factors = filled<half>(memory, a);
        PRODUCT(16, 16, 16, half, ROW, COL, float, float, row);
        PRODUCT(16, 16, 16, half, COL, ROW, half, half, col);
        PRODUCT(32, 8, 16, half, ROW, ROW, half, float, row);
        PRODUCT(8, 32, 16, half, COL, COL, float, half, col);

        // Which lane holds what.
        fragment<matrix_a, 16, 16, 16, half, ROW> left;
        fragment<matrix_b, 16, 16, 16, half, COL> right;
        fragment<accumulator, 16, 16, 16, float> sum;
        load_matrix_sync(left, factors, STRIDE);
        load_matrix_sync(right, factors, STRIDE);
        fill_fragment(sum, 0.25f);
        mma_sync(sum, left, right, sum);
        PUT(left);
        PUT(right);
        PUT(sum);
    }
    {
        const __nv_bfloat16 *factors = filled<__nv_bfloat16>(memory, b);
        PRODUCT(32, 8, 16, __nv_bfloat16, COL, COL, float, float, row);
    }
    {
        const float *factors = filled<float>(memory, c);
        PRODUCT(16, 16, 8, precision::tf32, COL, ROW, float, float, row);
    }
    {
        const double *factors = filled<double>(memory, a);
        PRODUCT(8, 8, 4, double, ROW, ROW, double, double, col);
    }
    {
        const signed char *factors = filled<signed char>(memory, b);
        PRODUCT(16, 16, 16, signed char, ROW, ROW, int, int, row);
        PRODUCT(8, 8, 32, narrow::s4, ROW, COL, int, int, row);
        PRODUCT(8, 8, 128, narrow::b1, ROW, COL, int, int, col);
    }
    {
        const unsigned char *factors = (const unsigned char *)memory;
        PRODUCT(8, 32, 16, unsigned char, COL, COL, int, int, col);
    }
}
