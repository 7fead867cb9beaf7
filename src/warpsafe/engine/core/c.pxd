# C's types and library, as the core names them. c.pyi says the same to the type checker.
from libc.math cimport (
    acos, acosh, asin, asinh, atan, atan2, atanh, cbrt, ceil, cos, cosh, erf, erfc, exp, exp2, expm1, fabs,
    floor, fma, fmaf, fmax, fmin, fmod, hypot, ldexp, lgamma, log, log1p, log2, log10, logb, pow, remainder, rint,
    round, sin, sinh, sqrt, tan, tanh, tgamma, trunc,
)
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memcmp, memcpy, memmove, memset

cdef extern from *:
    """
    /* Registers and memory are read as several of these types. No other type is used so. */
    typedef unsigned char __attribute__((may_alias)) u8;
    typedef unsigned short __attribute__((may_alias)) u16;
    typedef unsigned int __attribute__((may_alias)) u32;
    typedef unsigned long long __attribute__((may_alias)) u64;
    typedef int __attribute__((may_alias)) i32;
    typedef long long __attribute__((may_alias)) i64;
    typedef float __attribute__((may_alias)) f32;
    typedef double __attribute__((may_alias)) f64;

    /* Defines a function that calls the plain one, or a copy of it with wider vectors if the processor has them. */
    #if defined(__x86_64__) && !defined(__clang__)
    #define VECTORIZE(Result, name, parameters, arguments) \\
        static Result plain_##name parameters; \\
        __attribute__((target("avx2"), flatten)) static Result wide_##name parameters { \\
            return plain_##name arguments; \\
        } \\
        static inline Result vectorized_##name parameters { \\
            return __builtin_cpu_supports("avx2") ? wide_##name arguments : plain_##name arguments; \\
        }
    #else
    #define VECTORIZE(Result, name, parameters, arguments) \\
        static Result plain_##name parameters; \\
        static inline Result vectorized_##name parameters { return plain_##name arguments; }
    #endif
    """
    ctypedef unsigned char u8
    ctypedef unsigned short u16
    ctypedef unsigned int u32
    ctypedef unsigned long long u64
    ctypedef int i32
    ctypedef long long i64
    ctypedef float f32
    ctypedef double f64

    const long long SOURCE_DIGEST
