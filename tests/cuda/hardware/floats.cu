#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "rows.cuh"

#define ROUNDED(name, value) PUT(name##_rn(value)); PUT(name##_rz(value)); PUT(name##_ru(value)); PUT(name##_rd(value));

// What half and bfloat16 have in common.
#define NARROW(T, T2, name)                                                                  \
    {                                                                                        \
        const T h = x / 4096, i = y / 4096, j = z / 4096;                                    \
        const T2 hi(h, i), ij(i, j), jh(j, h);                                               \
        ROUNDED(__float2##name, x) ROUNDED(__int2##name, (int)a >> b % 32)                   \
        ROUNDED(__ull2##name, wide) ROUNDED(__##name##2int, h) ROUNDED(__##name##2ushort, h) \
        PUT(__double2##name(d)); PUT((float)h); PUT(hfloor(h)); PUT(hrint(h));               \
        PUT(h + i); PUT(h - i); PUT(h * i); PUT(-h); PUT(__habs(h)); PUT(h < i); PUT(h != i);\
        PUT(__hfma(h, i, j)); PUT(__hfma_relu(h, i, j)); PUT(__hadd_sat(h, i));              \
        PUT(__hmax(h, i)); PUT(__hmin_nan(h, i)); PUT(__hisnan(h)); PUT(__hisinf(h * i));    \
        PUT(hi + ij); PUT(hi * ij); PUT(__hfma2(hi, ij, jh)); PUT(__hmax2(hi, ij));          \
        PUT(__hlt2(hi, ij)); PUT(__hge2_mask(hi, ij)); PUT(__hbgt2(hi, ij));                 \
        PUT(__lowhigh2highlow(hi)); PUT(__high2float(hi)); PUT(__floats2##name##2_rn(x, y)); \
        PUT(__shfl_xor_sync(FULL, h, 3)); PUT(__shfl_down_sync(FULL, hi, 1));                \
        T2 *own = (T2 *)work + t;                                                            \
        *own = hi;                                                                           \
        PUT(atomicAdd(own, ij)); PUT(atomicAdd((T *)own + a % 2, j)); PUT(*own);             \
    }

KERNEL {
    const unsigned long long wide = ((unsigned long long)a << 32 | b) >> c % 64;
    const double d = (double)x * y / 7;
    ROUNDED(__float2int, x)
    ROUNDED(__float2uint, x * 8192)
    ROUNDED(__float2ll, x * y)
    ROUNDED(__double2int, d)
    ROUNDED(__double2ull, d)
    ROUNDED(__double2float, d)
    ROUNDED(__int2float, a)
    ROUNDED(__uint2float, a)
    ROUNDED(__ll2float, -wide)
    ROUNDED(__ull2double, wide)
    PUT(__double2hiint(d));
    PUT(__double2loint(d));
    PUT(__hiloint2double(a >> 2, b));
    PUT(__float_as_uint(x));
    PUT(__fadd_rn(x, y));
    PUT(__fmul_rn(x, y));
    PUT(__fdiv_rn(x, y));
    PUT(__fmaf_rn(x, y, z));
    PUT(__frcp_rn(x));
    PUT(__fsqrt_rn(fabsf(x)));
    PUT(__frsqrt_rn(fabsf(x)));
    PUT(__ddiv_rn(d, z));
    PUT(__saturatef(x));

    // The functions that IEEE 754 defines exactly.
    int exponent;
    float whole;
    PUT(sqrt(fabs(d)));
    PUT(fmodf(x, y));
    PUT(remainderf(x, y));
    PUT(floorf(x));
    PUT(ceil(d));
    PUT(truncf(x));
    PUT(rintf(x));
    PUT(nearbyint(d));
    PUT(roundf(x));
    PUT(lroundf(x));
    PUT(llrint(d));
    PUT(fminf(x, y));
    PUT(max(d, z));
    PUT(fdimf(x, y));
    PUT(copysignf(x, y));
    PUT(nextafterf(x, y));
    PUT(ldexpf(x, (int)b % 140));
    PUT(scalbn(d, (int)b % 100));
    PUT(frexpf(x, &exponent));
    PUT(exponent);
    PUT(modff(x, &whole));
    PUT(whole);
    PUT(ilogbf(x));
    PUT(logb(d));
    const float odd = a % 3 ? x : a % 2 ? INFINITY : NAN;
    PUT(!!isnan(odd) + 2 * !!isinf(odd) + 4 * !!isfinite(odd) + 8 * !!signbit(x));

    NARROW(__half, __half2, half)
    NARROW(__nv_bfloat16, __nv_bfloat162, bfloat16)
}
