// CUDA's additions to the C library's maths.
#pragma clang system_header

#define __WARPSAFE_ORDER(smaller, larger, Result, Left, Right)                                     \
    __WARPSAFE_BOTH Result smaller(Left x, Right y) { return __builtin_elementwise_min((Result)x, (Result)y); } \
    __WARPSAFE_BOTH Result larger(Left x, Right y) { return __builtin_elementwise_max((Result)x, (Result)y); }
#define __WARPSAFE_MIXED(Narrow, Wide)                 \
    __WARPSAFE_ORDER(min, max, Narrow, Narrow, Narrow) \
    __WARPSAFE_ORDER(min, max, Wide, Narrow, Wide)     \
    __WARPSAFE_ORDER(min, max, Wide, Wide, Narrow)     \
    __WARPSAFE_ORDER(min, max, Wide, Wide, Wide)
__WARPSAFE_MIXED(int, unsigned)
__WARPSAFE_MIXED(long, unsigned long)
__WARPSAFE_MIXED(long long, unsigned long long)
__WARPSAFE_MIXED(float, double)
__WARPSAFE_ORDER(umin, umax, unsigned, unsigned, unsigned)
__WARPSAFE_ORDER(llmin, llmax, long long, long long, long long)
__WARPSAFE_ORDER(ullmin, ullmax, unsigned long long, unsigned long long, unsigned long long)

#define __WARPSAFE_UNARY(name)                                           \
    extern "C" __attribute__((host, device)) double name(double);        \
    extern "C" __attribute__((host, device)) float name##f(float);       \
    __WARPSAFE_BOTH float name(float x) { return name##f(x); }
__WARPSAFE_UNARY(rsqrt)
__WARPSAFE_UNARY(sinpi)
__WARPSAFE_UNARY(cospi)
__WARPSAFE_UNARY(erfinv)
__WARPSAFE_UNARY(erfcinv)
__WARPSAFE_UNARY(erfcx)
__WARPSAFE_UNARY(normcdfinv)
__WARPSAFE_UNARY(cyl_bessel_i0)
__WARPSAFE_UNARY(cyl_bessel_i1)

#define __WARPSAFE_COMPOSITES(T, f)                                                                      \
    __WARPSAFE_BOTH T rcbrt##f(T x) { return 1 / cbrt((double)x); }                                      \
    __WARPSAFE_BOTH T normcdf##f(T x) { return erfc(x * -M_SQRT1_2) / 2; }                               \
    __WARPSAFE_BOTH T rhypot##f(T x, T y) { return 1 / hypot((double)x, (double)y); }                    \
    __WARPSAFE_BOTH T norm3d##f(T x, T y, T z) { return hypot(hypot((double)x, y), z); }                 \
    __WARPSAFE_BOTH T norm4d##f(T x, T y, T z, T w) { return hypot(hypot((double)x, y), hypot((double)z, w)); } \
    __WARPSAFE_BOTH T rnorm3d##f(T x, T y, T z) { return 1 / norm3d(x, y, z); }                          \
    __WARPSAFE_BOTH T rnorm4d##f(T x, T y, T z, T w) { return 1 / norm4d(x, y, z, w); }                  \
    __WARPSAFE_BOTH T norm##f(int count, const T *x) {                                                   \
        double length = 0;                                                                               \
        for (int i = 0; i < count; ++i) length = hypot(length, x[i]);                                    \
        return length;                                                                                   \
    }                                                                                                    \
    __WARPSAFE_BOTH T rnorm##f(int count, const T *x) { return 1 / norm##f(count, x); }                  \
    __WARPSAFE_BOTH void sincospi##f(T x, T *sine, T *cosine) { *sine = sinpi(x), *cosine = cospi(x); }
__WARPSAFE_COMPOSITES(double, )
__WARPSAFE_COMPOSITES(float, f)

// Templates, so that a function of the user's own takes their place.
#define __WARPSAFE_CLASSES(T, f)                                                               \
    template <int = 0> __WARPSAFE_BOTH int __isnan##f(T x) { return __builtin_isnan(x); }      \
    template <int = 0> __WARPSAFE_BOTH int __isinf##f(T x) { return __builtin_isinf(x); }      \
    template <int = 0> __WARPSAFE_BOTH int __finite##f(T x) { return __builtin_isfinite(x); }
__WARPSAFE_CLASSES(double, )
__WARPSAFE_CLASSES(float, f)

__WARPSAFE_BOTH float exp10(float x) { return exp10f(x); }
__WARPSAFE_BOTH void sincos(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }
__WARPSAFE_BOTH void sincospi(float x, float *sine, float *cosine) { sincospif(x, sine, cosine); }
