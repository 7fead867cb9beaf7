// Metal's functions of numbers. Each works on every part of a vector; a half is computed as a float.
#pragma clang system_header

namespace metal {
namespace __warpsafe {
template <class A, class... Rest> struct Common { using Type = A; };
template <class A, class B, class... Rest> struct Common<A, B, Rest...> {
    static constexpr auto choose() {
        if constexpr (count<A> > 1) return vec<Part<A>, count<A>>();
        else if constexpr (count<B> > 1) return vec<Part<B>, count<B>>();
        else if constexpr (is_same_v<A, B>) return A();
        else return decltype(+A() + +B())();
    }
    using Type = typename Common<decltype(choose()), Rest...>::Type;
};
template <class T> using Plain = conditional_t<(count<T> > 1), vec<Part<T>, count<T>>, conditional_t<__is_enum(T), int, T>>;
template <class... A> constexpr bool are_numbers = ((is_arithmetic_v<Part<A>> || __is_enum(A)) && ...);
template <class... A> using Number = typename enable_if_t<are_numbers<A...>, Common<Plain<A>...>>::Type;
template <class T, class Like> using Shaped = conditional_t<(count<Like> > 1), vec<T, count<Like>>, T>;
template <class... A> using Real = conditional_t<is_integral_v<Number<A...>>, float, Number<A...>>;
template <class... A> using Truth = Shaped<bool, Number<A...>>;
}  // namespace __warpsafe

// Defines `name`, which gives a Result, from its value for parts that have been converted to P.
#define __WARPSAFE_EACH(name, Result, P, parameters, value)                                          \
    namespace __warpsafe { template <class T> constexpr auto name##_part parameters { return value; } } \
    template <class... A> constexpr auto name(A... a) -> decltype(__warpsafe::name##_part<P>(__warpsafe::part<0>(a)...), Result()) { \
        using R = Result;                                                                            \
        if constexpr (__warpsafe::count<R> == 1) return __warpsafe::name##_part<P>(a...);            \
        else if constexpr (__warpsafe::count<R> == 2) return R(__WARPSAFE_OF_2(__WARPSAFE_CALL, name##_part<P>)); \
        else if constexpr (__warpsafe::count<R> == 3) return R(__WARPSAFE_OF_3(__WARPSAFE_CALL, name##_part<P>)); \
        else return R(__WARPSAFE_OF_4(__WARPSAFE_CALL, name##_part<P>));                             \
    }                                                                                                \
    namespace fast { using metal::name; } namespace precise { using metal::name; }
#define __WARPSAFE_CALL(_, index, function) __warpsafe::function(__warpsafe::part<index>(a)...)
#define __WARPSAFE_REAL(name, parameters, value) __WARPSAFE_EACH(name, __warpsafe::Real<A...>, float, parameters, value)
#define __WARPSAFE_TRUTH(name, value) __WARPSAFE_EACH(name, __warpsafe::Truth<A...>, float, (T x), value)
#define __WARPSAFE_NUMBER(name, parameters, value) \
    __WARPSAFE_EACH(name, __warpsafe::Number<A...>, __warpsafe::Part<__warpsafe::Number<A...>>, parameters, value)
// builtins.py lowers these as the C library's.
#define __WARPSAFE_C1(name) namespace __warpsafe { extern "C" float __##name##f(float); } __WARPSAFE_REAL(name, (T x), __##name##f(x))
#define __WARPSAFE_C2(name) \
    namespace __warpsafe { extern "C" float __##name##f(float, float); } __WARPSAFE_REAL(name, (T x, T y), __##name##f(x, y))
__WARPSAFE_C1(acos) __WARPSAFE_C1(acosh) __WARPSAFE_C1(asin) __WARPSAFE_C1(asinh) __WARPSAFE_C1(atan) __WARPSAFE_C1(atanh)
__WARPSAFE_C1(ceil) __WARPSAFE_C1(cos) __WARPSAFE_C1(cosh) __WARPSAFE_C1(cospi) __WARPSAFE_C1(exp) __WARPSAFE_C1(exp2)
__WARPSAFE_C1(exp10) __WARPSAFE_C1(fabs) __WARPSAFE_C1(floor) __WARPSAFE_C1(log) __WARPSAFE_C1(log2) __WARPSAFE_C1(log10)
__WARPSAFE_C1(rint) __WARPSAFE_C1(round) __WARPSAFE_C1(rsqrt) __WARPSAFE_C1(sin) __WARPSAFE_C1(sinh) __WARPSAFE_C1(sinpi)
__WARPSAFE_C1(sqrt) __WARPSAFE_C1(tan) __WARPSAFE_C1(tanh) __WARPSAFE_C1(trunc)
__WARPSAFE_C2(atan2) __WARPSAFE_C2(copysign) __WARPSAFE_C2(fdim) __WARPSAFE_C2(fmax) __WARPSAFE_C2(fmin) __WARPSAFE_C2(fmod)
__WARPSAFE_C2(pow) __WARPSAFE_C2(nextafter)
__WARPSAFE_REAL(powr, (T x, T y), __powf(x, y))
__WARPSAFE_REAL(divide, (T x, T y), x / y)
__WARPSAFE_REAL(fma, (T x, T y, T z), __builtin_elementwise_fma(x, y, z))
__WARPSAFE_REAL(fract, (T x), __fminf(x - __floorf(x), 0x1.fffffep-1f))
__WARPSAFE_REAL(ldexp, (T x, int exponent), x * __exp2f(exponent))
__WARPSAFE_REAL(saturate, (T x), __fminf(__fmaxf(x, 0), 1))
__WARPSAFE_REAL(mix, (T x, T y, T weight), x + (y - x) * weight)
__WARPSAFE_REAL(step, (T edge, T x), x < edge ? 0.f : 1.f)
__WARPSAFE_REAL(sign, (T x), x > 0 ? 1.f : x < 0 ? -1.f : x == x ? x : 0.f)
__WARPSAFE_REAL(smoothstep, (T low, T high, T x), (x = saturate_part((x - low) / (high - low)), x * x * (3 - 2 * x)))
__WARPSAFE_TRUTH(isnan, x != x)
__WARPSAFE_TRUTH(isinf, __fabsf(x) == INFINITY)
__WARPSAFE_TRUTH(isfinite, __fabsf(x) < INFINITY)
__WARPSAFE_TRUTH(signbit, as_type<int>(x) < 0)

namespace __warpsafe {
// These take no branch, so that an index which they bound stays plain to the solver.
template <class T> constexpr T least(T x, T y) {
    if constexpr (is_floating_point_v<T>) return __builtin_fminf(x, y);
    else return __builtin_is_constant_evaluated() ? (y < x ? y : x) : __builtin_elementwise_min(+x, +y);
}
template <class T> constexpr T most(T x, T y) {
    if constexpr (is_floating_point_v<T>) return __builtin_fmaxf(x, y);
    else return __builtin_is_constant_evaluated() ? (x < y ? y : x) : __builtin_elementwise_max(+x, +y);
}
template <class T> constexpr int width = 8 * sizeof(T);
template <class T> constexpr make_unsigned_t<T> bits(T x) { return x; }
}  // namespace __warpsafe
__WARPSAFE_NUMBER(min, (T x, T y), least(x, y))
__WARPSAFE_NUMBER(max, (T x, T y), most(x, y))
__WARPSAFE_NUMBER(min3, (T x, T y, T z), least(least(x, y), z))
__WARPSAFE_NUMBER(max3, (T x, T y, T z), most(most(x, y), z))
__WARPSAFE_NUMBER(clamp, (T x, T low, T high), least(most(x, low), high))
__WARPSAFE_NUMBER(abs, (T x), x <= T(0) ? T(0 - x) : x)
__WARPSAFE_NUMBER(absdiff, (T x, T y), x < y ? y - x : x - y)
__WARPSAFE_NUMBER(popcount, (T x), __builtin_popcountg(bits(x)))
__WARPSAFE_NUMBER(clz, (T x), __builtin_clzg(bits(x), width<T>))
__WARPSAFE_NUMBER(ctz, (T x), __builtin_ctzg(bits(x), width<T>))
__WARPSAFE_NUMBER(reverse_bits, (T x), __builtin_bitreverse64(x) >> (64 - width<T>))
__WARPSAFE_NUMBER(rotate, (T x, T by), bits(x) << (by & width<T> - 1) | bits(x) >> (-by & width<T> - 1))
__WARPSAFE_NUMBER(mulhi, (T x, T y), (enable_if_t<sizeof(T) < 8, long>)(ulong(x) * ulong(y)) >> width<T>)
__WARPSAFE_NUMBER(mul24, (T x, T y), x * y)
__WARPSAFE_NUMBER(mad24, (T x, T y, T z), x * y + z)
template <class T> T extract_bits(T x, uint at, uint count) {
    return count ? T(x << (__warpsafe::width<T> - at - count)) >> (__warpsafe::width<T> - count) : 0;
}
template <class T> T insert_bits(T base, T x, uint at, uint count) {
    const T mask = count ? ~0ul >> (64 - count) << at : 0;
    return base & ~mask | x << at & mask;
}
template <class T> T sincos(T x, T &cosine) { return cosine = cos(x), sin(x); }
template <class T> T modf(T x, T &whole) { return x - (whole = trunc(x)); }

template <class A, class B, class C> constexpr __warpsafe::Number<A, B> select(A if_false, B if_true, C condition) {
    __warpsafe::Number<A, B> result = if_false, other = if_true;
    if constexpr (__warpsafe::count<C> == 1) return condition ? other : result;
    else for (int index = 0; index < __warpsafe::count<C>; index++) result[index] = condition[index] ? other[index] : result[index];
    return result;
}
constexpr bool all(bool x) { return x; }
constexpr bool any(bool x) { return x; }
template <int N> constexpr bool all(vec<bool, N> x) { return x.x & x.y & __warpsafe::part<N / 2>(x) & __warpsafe::part<N - 1>(x); }
template <int N> constexpr bool any(vec<bool, N> x) { return !all(!x); }

template <class A, class B, class V = __warpsafe::Number<A, B>> __warpsafe::Part<V> dot(A a, B b) {
    const V products = V(a) * V(b);
    __warpsafe::Part<V> sum = products.x + products.y;
    if constexpr (__warpsafe::count<V> > 2) sum += products.z;
    if constexpr (__warpsafe::count<V> > 3) sum += products.w;
    return sum;
}
template <class A, class B> __warpsafe::Number<A, B> cross(A a, B b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
template <class A, class V = __warpsafe::Number<A>> __warpsafe::Part<V> length_squared(A a) { return dot(a, a); }
template <class A, class V = __warpsafe::Number<A>> __warpsafe::Part<V> length(A a) { return sqrt(dot(a, a)); }
template <class A, class B, class V = __warpsafe::Number<A, B>> __warpsafe::Part<V> distance(A a, B b) { return length(a - b); }
template <class A, class B, class V = __warpsafe::Number<A, B>> __warpsafe::Part<V> distance_squared(A a, B b) { return length_squared(a - b); }
template <class A> __warpsafe::Number<A> normalize(A a) { return a / length(a); }
template <class A, class B> __warpsafe::Number<A, B> reflect(A ray, B normal) { return ray - normal * (2 * dot(normal, ray)); }

// Both give the exact result.
namespace fast { using namespace metal; }
namespace precise { using namespace metal; }
}  // namespace metal
