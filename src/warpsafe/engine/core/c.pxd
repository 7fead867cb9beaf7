# C's types and library, as the core names them. c.pyi says the same to the type checker.
from libc.math cimport (
    acos, acosh, asin, asinh, atan, atan2, atanh, cbrt, ceil, cos, cosh, erf, erfc, exp, exp2, expm1, fabs,
    floor, fma, fmaf, fmax, fmin, fmod, hypot, ldexp, lgamma, log, log1p, log2, log10, logb, pow, remainder, rint,
    round, sin, sinh, sqrt, tan, tanh, tgamma, trunc,
)
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memcmp, memcpy, memset

ctypedef unsigned char u8
ctypedef unsigned short u16
ctypedef unsigned int u32
ctypedef unsigned long long u64
ctypedef int i32
ctypedef long long i64
ctypedef float f32
ctypedef double f64

cdef extern from *:
    const long long SOURCE_DIGEST
