#include "rows.cuh"

// A NaN's bits are not promised.
template <class T> __device__ T plain(T value) { return value == value ? value : 7; }

#define ROUNDED(name, ...)                                                       \
    PUT(plain(name##_rz(__VA_ARGS__))); PUT(plain(name##_ru(__VA_ARGS__))); PUT(plain(name##_rd(__VA_ARGS__)));
#define BASIC(f, x, y)                                                           \
    ROUNDED(f##add, x, y) ROUNDED(f##sub, x, y) ROUNDED(f##mul, x, y)            \
    ROUNDED(f##div, x, y) ROUNDED(f##rcp, x) ROUNDED(f##sqrt, x)

// With their negatives: 16 by 16 pairs, one for each thread.
__device__ const float FLOATS[] = {0, 1e-45f, 1.1754944e-38f, 1e-25f, 1, 3, 3.4028235e38f, __builtin_huge_valf()};
__device__ const double DOUBLES[] = {0, 5e-324, 2.3e-308, 1e-200, 1, 3, 1.7976931348623157e308, __builtin_huge_val()};
template <class T> __device__ T edge(const T *table, unsigned i) { return i & 8 ? -table[i % 8] : table[i % 8]; }

KERNEL {
    BASIC(__f, x, y)
    BASIC(__f, __uint_as_float(a), __uint_as_float(b))
    BASIC(__f, edge(FLOATS, t), edge(FLOATS, t / 16))
    BASIC(__d, x / 7.0, y / 3.0)
    BASIC(__d, __hiloint2double(a, c), __hiloint2double(b, a))
    BASIC(__d, edge(DOUBLES, t), edge(DOUBLES, t / 16))
    ROUNDED(__fmaf, x, y, z)
    ROUNDED(__fmaf, x, y, -x * y)
    ROUNDED(__fmaf, __uint_as_float(a), __uint_as_float(b), __uint_as_float(c))
    ROUNDED(__fmaf, edge(FLOATS, t), edge(FLOATS, t / 16), edge(FLOATS, a))
}
