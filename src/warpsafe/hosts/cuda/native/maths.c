// CUDA's additions to the maths library, which nvcc gives host code too.
#include <math.h>

#define BOTH_WIDTHS(name, value)                                \
    __attribute__((weak)) double name(double x) { return value; } \
    __attribute__((weak)) float name##f(float x) { return name(x); }

BOTH_WIDTHS(rsqrt, 1 / sqrt(x))
BOTH_WIDTHS(sinpi, x == rint(x) ? copysign(0, x) : sin(M_PI * remainder(x, 2)))
BOTH_WIDTHS(cospi, sinpi(0.5 - fabs(remainder(x, 2))))
