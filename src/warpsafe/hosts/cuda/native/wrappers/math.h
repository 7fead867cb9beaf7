// glibc declares private functions under the names of some of CUDA's.
#define __sinf __glibc_sinf
#define __cosf __glibc_cosf
#define __tanf __glibc_tanf
#define __tanhf __glibc_tanhf
#define __sincosf __glibc_sincosf
#define __expf __glibc_expf
#define __exp10f __glibc_exp10f
#define __logf __glibc_logf
#define __log2f __glibc_log2f
#define __log10f __glibc_log10f
#define __powf __glibc_powf
#include_next <math.h>
#undef __sinf
#undef __cosf
#undef __tanf
#undef __tanhf
#undef __sincosf
#undef __expf
#undef __exp10f
#undef __logf
#undef __log2f
#undef __log10f
#undef __powf
