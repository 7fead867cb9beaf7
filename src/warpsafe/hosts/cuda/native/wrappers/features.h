// The device's code is read against musl, and the host's runs on glibc, so that `rand` gives what it does under nvcc.
#undef _LIBCPP_HAS_MUSL_LIBC
#define _LIBCPP_HAS_MUSL_LIBC 0
#include_next <features.h>
