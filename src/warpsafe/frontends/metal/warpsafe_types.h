// Metal's scalars, vectors and matrices, and the traits of types.
#pragma clang system_header

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned;
using ulong = unsigned long;
using half = _Float16;
using size_t = ulong;
using ptrdiff_t = long;
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = uchar;
using uint16_t = ushort;
using uint32_t = uint;
using uint64_t = ulong;
using intptr_t = long;
using uintptr_t = ulong;

extern "C" void __warpsafe_assert(bool holds);
extern "C" void __warpsafe_left_out(int number);  // stands for a statement that does not compile

template <class To, class From> constexpr To as_type(const From &from) {
    static_assert(sizeof(To) == sizeof(From), "as_type needs two types of one size");
    return __builtin_bit_cast(To, from);
}

// It is computed as a float, and rounded to the nearest even when it is kept.
struct bfloat {
    ushort bits;

    bfloat() = default;
    template <class T, class = decltype(float(T()))> constexpr bfloat(T value) : bits(rounded(as_type<uint>(float(value)))) {}
    constexpr operator float() const { return as_type<float>(uint(bits) << 16); }
    constexpr bfloat operator-() const { return -float(*this); }
    bfloat &operator+=(float other) { return *this = *this + other; }
    bfloat &operator-=(float other) { return *this = *this - other; }
    bfloat &operator*=(float other) { return *this = *this * other; }
    bfloat &operator/=(float other) { return *this = *this / other; }
    static constexpr ushort rounded(uint word) { return word << 1 > 0xff000000u ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16; }
};
// With another bfloat or an integer, the result is a bfloat too.
template <class T> constexpr bool __warpsafe_is_bfloat = __is_same(T, bfloat);
template <class A, class B> constexpr bool __warpsafe_give_bfloat =
    __warpsafe_is_bfloat<A> ? __warpsafe_is_bfloat<B> || __is_integral(B) : __warpsafe_is_bfloat<B> && __is_integral(A);
template <bool> struct __warpsafe_Bfloat {};
template <> struct __warpsafe_Bfloat<true> { using Type = bfloat; };
#define __WARPSAFE_OF_BFLOATS(op)                                                                                  \
    template <class A, class B> constexpr typename __warpsafe_Bfloat<__warpsafe_give_bfloat<A, B>>::Type operator op(A a, B b) { \
        return float(a) op float(b);                                                                               \
    }
__WARPSAFE_OF_BFLOATS(+) __WARPSAFE_OF_BFLOATS(-) __WARPSAFE_OF_BFLOATS(*) __WARPSAFE_OF_BFLOATS(/)

// The compiler fills this for a list in braces.
namespace std {
template <class T> struct initializer_list {
    const T *first;
    size_t count;
};
}  // namespace std

namespace metal {
template <class T, T V> struct integral_constant {
    static constexpr T value = V;
    using value_type = T;
    constexpr operator T() const { return V; }
};
template <bool B> using bool_constant = integral_constant<bool, B>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;
template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool B, class T = void> using enable_if_t = typename enable_if<B, T>::type;
template <bool, class T, class> struct conditional { using type = T; };
template <class T, class F> struct conditional<false, T, F> { using type = F; };
template <bool B, class T, class F> using conditional_t = typename conditional<B, T, F>::type;
template <class T> T &&declval();
#define __WARPSAFE_TRAIT(name, holds)                  \
    template <class T> constexpr bool name##_v = holds; \
    template <class T> struct name : bool_constant<name##_v<T>> {};
__WARPSAFE_TRAIT(is_floating_point, __is_floating_point(T) || __is_same(__remove_cv(T), bfloat))
__WARPSAFE_TRAIT(is_integral, __is_integral(T))
__WARPSAFE_TRAIT(is_arithmetic, is_integral_v<T> || is_floating_point_v<T>)
__WARPSAFE_TRAIT(is_signed, __is_signed(T) || is_floating_point_v<T>)
__WARPSAFE_TRAIT(is_unsigned, __is_unsigned(T))
__WARPSAFE_TRAIT(is_pointer, __is_pointer(T))
__WARPSAFE_TRAIT(is_const, __is_const(T))
template <class A, class B> constexpr bool is_same_v = __is_same(A, B);
template <class A, class B> struct is_same : bool_constant<is_same_v<A, B>> {};
template <class A, class B> constexpr bool is_convertible_v = __is_convertible(A, B);
template <class A, class B> struct is_convertible : bool_constant<is_convertible_v<A, B>> {};
#define __WARPSAFE_CHANGE(name, changed)                       \
    template <class T> struct name { using type = changed; }; \
    template <class T> using name##_t = typename name<T>::type;
__WARPSAFE_CHANGE(remove_cv, __remove_cv(T))
__WARPSAFE_CHANGE(remove_addrspace, T)
__WARPSAFE_CHANGE(remove_const, __remove_const(T))
__WARPSAFE_CHANGE(remove_reference, __remove_reference_t(T))
__WARPSAFE_CHANGE(remove_pointer, __remove_pointer(T))
__WARPSAFE_CHANGE(make_unsigned, __make_unsigned(T))
__WARPSAFE_CHANGE(make_signed, __make_signed(T))

template <class T> struct numeric_limits {
    static constexpr bool is_signed = is_signed_v<T>, is_integer = is_integral_v<T>, has_infinity = !is_integer;
    static constexpr bool is_half = is_same_v<T, half>, is_bfloat = is_same_v<T, bfloat>;
    static constexpr int digits = is_integer ? 8 * sizeof(T) - is_signed : is_half ? 11 : is_bfloat ? 8 : 24;
    static constexpr T max() {
        if constexpr (is_integer) return ~0ul >> (64 - digits);
        else return is_half ? 65504.f : is_bfloat ? 0x1.fep127f : FLT_MAX;
    }
    static constexpr T lowest() { return is_integer ? T(is_signed ? -max() - 1 : 0) : T(-max()); }
    static constexpr T min() { return is_integer ? lowest() : T(is_half ? 0x1p-14f : FLT_MIN); }
    static constexpr T epsilon() { return is_integer ? T(0) : T(2.f / (1ul << digits)); }
    static constexpr T infinity() { return is_integer ? T(0) : T(INFINITY); }
    static constexpr T quiet_NaN() { return is_integer ? T(0) : T(NAN); }
};

template <class T, size_t N> struct array {
    T elements[N];
    constexpr T &operator[](size_t index) { return elements[index]; }
    constexpr const T &operator[](size_t index) const { return elements[index]; }
    static constexpr size_t size() { return N; }
    constexpr T *data() { return elements; }
    constexpr const T *data() const { return elements; }
};

template <class T> using uniform = T;
template <class T> constexpr T make_uniform(T value) { return value; }

template <class T, int N> struct vec;
// The last parameter lets the operators of `vec` be found.
template <class T, int N, class = vec<T, N>> struct packed_vec;

namespace __warpsafe {
template <class T> struct Same { using Type = T; };
template <class T> struct Parts { using Part = T; static constexpr int count = 1; };
template <class T, int N> struct Parts<vec<T, N>> { using Part = T; static constexpr int count = N; };
template <class T, int N> struct Parts<packed_vec<T, N>> : Parts<vec<T, N>> {};
template <class T> using Part = typename Parts<__remove_cv(T)>::Part;
template <class T> constexpr int count = Parts<__remove_cv(T)>::count;

// A scalar stands for each part.
template <int I, class T> constexpr Part<T> part(const T &from) {
    if constexpr (count<T> == 1) return from;
    else if constexpr (I == 0) return from.x;
    else if constexpr (I == 1) return from.y;
    else if constexpr (I == 2) return from.z;
    else return from.w;
}
template <int I, class First, class... Rest> constexpr auto joined(const First &first, const Rest &...rest) {
    if constexpr (I < count<First>) return part<I>(first);
    else if constexpr (sizeof...(Rest) == 0) return 0;
    else return joined<I - count<First>>(rest...);
}
template <int N, class... A> constexpr bool fill = sizeof...(A) < N && ((0 + ... + count<A>) == N || (sizeof...(A) > 1 && ((count<A> == 1) && ...)));
}  // namespace __warpsafe

#define __WARPSAFE_OF_2(f, ...) f(x, 0, __VA_ARGS__), f(y, 1, __VA_ARGS__)
#define __WARPSAFE_OF_3(f, ...) __WARPSAFE_OF_2(f, __VA_ARGS__), f(z, 2, __VA_ARGS__)
#define __WARPSAFE_OF_4(f, ...) __WARPSAFE_OF_3(f, __VA_ARGS__), f(w, 3, __VA_ARGS__)
#define __WARPSAFE_NAMED(name, index, before) before name
#define __WARPSAFE_OWN(name, index, _) name(name)
#define __WARPSAFE_ALL(name, index, _) name(all)
#define __WARPSAFE_CONVERTED(name, index, _) name(T(other.name))
#define __WARPSAFE_JOINED(name, index, _) name(T(__warpsafe::joined<index>(parts...)))
#define __WARPSAFE_LISTED(name, index, _) name(index < list.count ? list.first[index] : T(0))  // `{1}` is (1, 0, 0, 0)
#define __WARPSAFE_UNARY(name, index, op) op a.name
#define __WARPSAFE_BINARY(name, index, op) a.name op b.name
#define __WARPSAFE_OPERATOR(OF, op)                                                                         \
    friend constexpr vec operator op(const vec &a, const vec &b) { return vec(OF(__WARPSAFE_BINARY, op)); } \
    vec &operator op##=(const vec &b) { return *this = *this op b; }
#define __WARPSAFE_TEST(OF, N, op) \
    friend constexpr vec<bool, N> operator op(const vec &a, const vec &b) { return vec<bool, N>(OF(__WARPSAFE_BINARY, op)); }
#define __WARPSAFE_MEMBERS(Self, N, OF)                                                                  \
    T OF(__WARPSAFE_NAMED, );                                                                            \
    Self() = default;                                                                                    \
    constexpr Self(T all) : OF(__WARPSAFE_ALL, ) {}                                                      \
    constexpr Self(OF(__WARPSAFE_NAMED, T)) : OF(__WARPSAFE_OWN, ) {}                                    \
    constexpr Self(std::initializer_list<T> list) : OF(__WARPSAFE_LISTED, ) {}                           \
    template <class... A, enable_if_t<__warpsafe::fill<N, A...>, int> = 0>                               \
    constexpr explicit(sizeof...(A) == 1) Self(const A &...parts) : OF(__WARPSAFE_JOINED, ) {}           \
    T &operator[](int index) { return ((T *)this)[index]; }                                              \
    const T &operator[](int index) const { return ((const T *)this)[index]; }                            \
    __WARPSAFE_SWIZZLES
#define __WARPSAFE_PACKED_UPDATE(op) packed_vec &operator op##=(const V &b) { return *this = V(*this) op b; }
#define __WARPSAFE_VECTOR(N, OF)                                                                                  \
    template <class T> struct alignas(sizeof(T) * (N == 2 ? 2 : 4)) vec<T, N> {                                   \
        __WARPSAFE_MEMBERS(vec, N, OF)                                                                            \
        constexpr vec(const packed_vec<T, N> &other) : OF(__WARPSAFE_CONVERTED, ) {}                              \
        friend constexpr vec operator+(const vec &a) { return a; }                                                \
        friend constexpr vec operator-(const vec &a) { return vec(OF(__WARPSAFE_UNARY, -)); }                     \
        friend constexpr vec operator~(const vec &a) { return vec(OF(__WARPSAFE_UNARY, ~)); }                     \
        friend constexpr vec<bool, N> operator!(const vec &a) { return vec<bool, N>(OF(__WARPSAFE_UNARY, !)); }   \
        __WARPSAFE_OPERATOR(OF, +) __WARPSAFE_OPERATOR(OF, -) __WARPSAFE_OPERATOR(OF, *) __WARPSAFE_OPERATOR(OF, /) \
        __WARPSAFE_OPERATOR(OF, %) __WARPSAFE_OPERATOR(OF, &) __WARPSAFE_OPERATOR(OF, |) __WARPSAFE_OPERATOR(OF, ^) \
        __WARPSAFE_OPERATOR(OF, <<) __WARPSAFE_OPERATOR(OF, >>)                                                   \
        __WARPSAFE_TEST(OF, N, ==) __WARPSAFE_TEST(OF, N, !=) __WARPSAFE_TEST(OF, N, <) __WARPSAFE_TEST(OF, N, >) \
        __WARPSAFE_TEST(OF, N, <=) __WARPSAFE_TEST(OF, N, >=) __WARPSAFE_TEST(OF, N, &&) __WARPSAFE_TEST(OF, N, ||) \
    };                                                                                                            \
    template <class T, class V> struct packed_vec<T, N, V> {                                                      \
        static_assert(sizeof(V));                                                                                 \
        __WARPSAFE_MEMBERS(packed_vec, N, OF)                                                                     \
        constexpr packed_vec(const V &other) : OF(__WARPSAFE_CONVERTED, ) {}                                      \
        __WARPSAFE_PACKED_UPDATE(+) __WARPSAFE_PACKED_UPDATE(-) __WARPSAFE_PACKED_UPDATE(*) __WARPSAFE_PACKED_UPDATE(/) \
    };
__WARPSAFE_VECTOR(2, __WARPSAFE_OF_2) __WARPSAFE_VECTOR(3, __WARPSAFE_OF_3) __WARPSAFE_VECTOR(4, __WARPSAFE_OF_4)

template <class T, int C, int R = C> struct matrix {
    using Column = vec<T, R>;
    using Row = vec<T, C>;
    Column columns[C];

    matrix() = default;
    matrix(T diagonal) {
        for (int column = 0; column < C; column++) {
            columns[column] = T(0);
            if (column < R) columns[column][column] = diagonal;
        }
    }
    template <class... A, enable_if_t<sizeof...(A) == C, int> = 0> constexpr matrix(const A &...each) : columns{Column(each)...} {}
    template <class... A, enable_if_t<sizeof...(A) == C * R, long> = 0> matrix(A... each) {
        const T parts[] = {T(each)...};
        for (int index = 0; index < C * R; index++) columns[index / R][index % R] = parts[index];
    }
    template <class U> explicit matrix(const matrix<U, C, R> &other) {
        for (int column = 0; column < C; column++) columns[column] = Column(other[column]);
    }
    constexpr Column &operator[](int column) { return columns[column]; }
    constexpr const Column &operator[](int column) const { return columns[column]; }
    matrix &operator+=(const matrix &b) { for (int column = 0; column < C; column++) columns[column] += b[column]; return *this; }
    matrix &operator-=(const matrix &b) { for (int column = 0; column < C; column++) columns[column] -= b[column]; return *this; }
    matrix &operator*=(T b) { for (int column = 0; column < C; column++) columns[column] *= b; return *this; }
    friend matrix operator+(matrix a, const matrix &b) { return a += b; }
    friend matrix operator-(matrix a, const matrix &b) { return a -= b; }
    friend matrix operator*(matrix a, T b) { return a *= b; }
    friend matrix operator*(T b, matrix a) { return a *= b; }
    friend Column operator*(const matrix &a, const Row &b) {
        Column sum = a[0] * b[0];
        for (int column = 1; column < C; column++) sum += a[column] * b[column];
        return sum;
    }
    friend Row operator*(const Column &a, const matrix &b) { return transpose(b) * a; }
    template <int K> friend matrix<T, K, R> operator*(const matrix &a, const matrix<T, K, C> &b) {
        matrix<T, K, R> product;
        for (int column = 0; column < K; column++) product[column] = a * b[column];
        return product;
    }
};
template <class T, int C, int R> matrix<T, R, C> transpose(const matrix<T, C, R> &from) {
    matrix<T, R, C> result;
    for (int index = 0; index < C * R; index++) result[index % R][index / R] = from[index / R][index % R];
    return result;
}

#define __WARPSAFE_MATRICES(T, C) using T##C##x2 = matrix<T, C, 2>; using T##C##x3 = matrix<T, C, 3>; using T##C##x4 = matrix<T, C, 4>;
__WARPSAFE_MATRICES(float, 2) __WARPSAFE_MATRICES(float, 3) __WARPSAFE_MATRICES(float, 4)
__WARPSAFE_MATRICES(half, 2) __WARPSAFE_MATRICES(half, 3) __WARPSAFE_MATRICES(half, 4)
}  // namespace metal

#define __WARPSAFE_NAME(T, N) using T##N = metal::vec<T, N>; using packed_##T##N = metal::packed_vec<T, N>;
#define __WARPSAFE_NAMES(T) __WARPSAFE_NAME(T, 2) __WARPSAFE_NAME(T, 3) __WARPSAFE_NAME(T, 4)
__WARPSAFE_NAMES(bool) __WARPSAFE_NAMES(char) __WARPSAFE_NAMES(uchar) __WARPSAFE_NAMES(short) __WARPSAFE_NAMES(ushort)
__WARPSAFE_NAMES(int) __WARPSAFE_NAMES(uint) __WARPSAFE_NAMES(long) __WARPSAFE_NAMES(ulong)
__WARPSAFE_NAMES(half) __WARPSAFE_NAMES(bfloat) __WARPSAFE_NAMES(float)
