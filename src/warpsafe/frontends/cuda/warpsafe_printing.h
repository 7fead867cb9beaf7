// What `printf` does where a kernel is executed for its results. `hosts/cuda/printing.py` reads the buffer.
// A record is its format, and then each argument: eight bytes, or a text. Texts end with a zero.
#pragma clang system_header

extern "C" {
__device__ struct { unsigned __length; char __bytes[1 << 20]; } __warpsafe_printed;
}

// With nowhere to write, it only measures.
static __device__ unsigned __warpsafe_record(const char *__format, const char *__values, char *__to) {
    unsigned __length = 0, __at = 0;
    auto __put = [&](const char *__from, unsigned __count) {
        for (unsigned __i = 0; __count ? __i < __count : !__i || __from[__i - 1]; ++__i, ++__length)
            if (__to) __to[__length] = __from[__i];
    };
    auto __next = [&](bool __is_wide) {
        __at = __is_wide ? (__at + 15) & ~7u : __at + 4;
        return __is_wide ? *(const long *)(__values + __at - 8) : *(const int *)(__values + __at - 4);
    };
    __put(__format, 0);
    for (bool __is_open = false, __is_long = false; const char __c = *__format; ++__format) {
        const char __lower = __c | 32;
        if (__c == '%') {
            __is_open = !__is_open, __is_long = false;
        } else if (__is_open && (__c == 'l' || __c == 'z' || __c == 'j' || __c == 't')) {
            __is_long = true;
        } else if (__is_open && __c == 's') {
            const char *__text = *(const char *const *)(__values + (__at = (__at + 15) & ~7u) - 8);
            __put(__text ? __text : "(null)", 0), __is_open = false;
        } else if (__is_open && (__c == '*' || (__lower >= 'a' && __lower <= 'z' && __c != 'h' && __c != 'L'))) {
            const bool __is_real = __lower == 'a' || (__lower >= 'e' && __lower <= 'g');
            const long __value = __next(__c != '*' && (__is_long || __is_real || __c == 'p'));
            __put((const char *)&__value, 8), __is_open = __c == '*';
        }
    }
    return __length;
}

extern "C" __device__ __attribute__((used)) int __warpsafe_vprintf(const char *__format, const char *__values) {
    const unsigned __most = sizeof __warpsafe_printed.__bytes, __length = __warpsafe_record(__format, __values, nullptr);
    if (__uAtomicAdd(&__warpsafe_printed.__length, 0) > __most) return 0;
    const unsigned __start = __uAtomicAdd(&__warpsafe_printed.__length, __length);
    if (__start + __length <= __most) __warpsafe_record(__format, __values, __warpsafe_printed.__bytes + __start);
    return 0;
}
