// Barriers, atomics, SIMD-groups and textures. builtins.py lowers the functions that have no body.
#pragma clang system_header

extern "C" {
uint __warpsafe_lane();
uint __warpsafe_width();
void __warpsafe_barrier(int flags, bool is_of_simdgroup);
void __warpsafe_fence(int flags, int scope);
uint __warpsafe_ballot(bool holds, int word);
void __warpsafe_same(uint operand);
void __warpsafe_whole_simdgroup();
void __warpsafe_most_threads(uint count);
uint *__warpsafe_texels(ulong handle);
const int *__warpsafe_sides(ulong handle);
}
template <class T> T __warpsafe_shuffle(T value, uint lane);
template <class T> T __warpsafe_first(T value);
template <class T> T __warpsafe_combine(T value, int scan, int operation, bool is_signed, int cluster);
template <class T> T __warpsafe_load(const volatile T *word);
template <class T> void __warpsafe_store(volatile T *word, T value);
template <class T> T __warpsafe_update(volatile T *word, T value, int operation, bool is_signed);
template <class T> T __warpsafe_swap(volatile T *word, T expected, T desired);

namespace metal {
namespace __warpsafe {
enum Operation { EXCHANGE, ADD, SUB, MUL, MIN, MAX, AND, OR, XOR };
enum Scan { REDUCE, INCLUSIVE, EXCLUSIVE };
template <class T> using Held = conditional_t<is_same_v<Part<T>, bfloat>, float, Part<T>>;
template <class T> using Operand = typename Same<T>::Type;
}  // namespace __warpsafe

enum class mem_flags { mem_none, mem_device, mem_threadgroup, mem_texture = 4 };
constexpr mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(int(a) | int(b)); }
inline void threadgroup_barrier(mem_flags flags) { __warpsafe_barrier(int(flags), false); }
inline void simdgroup_barrier(mem_flags flags) { __warpsafe_barrier(int(flags), true); }
template <class T> constexpr bool is_function_constant_defined(const T &) { return true; }

// Nothing is printed.
struct os_log {
    constexpr os_log(const char *, const char *) {}
#define __WARPSAFE_LOG(name) template <class... A> void name(const char *, A...) const {}
    __WARPSAFE_LOG(log) __WARPSAFE_LOG(log_debug) __WARPSAFE_LOG(log_info) __WARPSAFE_LOG(log_error) __WARPSAFE_LOG(log_fault)
};
constexpr os_log os_log_default("", "");

// Atomics are relaxed. The other order is for fences alone, so it has a type of its own.
enum memory_order { memory_order_relaxed };
enum __warpsafe_fence_order { memory_order_seq_cst };
enum thread_scope { thread_scope_thread, thread_scope_simdgroup, thread_scope_threadgroup, thread_scope_device };
inline void atomic_thread_fence(mem_flags, memory_order, thread_scope = thread_scope_device) {}
inline void atomic_thread_fence(mem_flags flags, __warpsafe_fence_order, thread_scope scope = thread_scope_device) {
    __warpsafe_fence(int(flags), scope);
}
template <class T> struct atomic { T value; };
using atomic_int = atomic<int>;
using atomic_uint = atomic<uint>;
using atomic_bool = atomic<bool>;
using atomic_ulong = atomic<ulong>;
using atomic_float = atomic<float>;
template <class T> T atomic_load_explicit(const volatile atomic<T> *word, memory_order) { return __warpsafe_load(&word->value); }
template <class T> void atomic_store_explicit(volatile atomic<T> *word, __warpsafe::Operand<T> value, memory_order) {
    __warpsafe_store(&word->value, value);
}
template <class T>
bool atomic_compare_exchange_weak_explicit(volatile atomic<T> *word, T *expected, __warpsafe::Operand<T> desired, memory_order, memory_order) {
    using Bits = conditional_t<sizeof(T) == 1, uchar, conditional_t<sizeof(T) == 4, uint, ulong>>;
    const Bits wanted = as_type<Bits>(*expected), old = __warpsafe_swap((volatile Bits *)word, wanted, as_type<Bits>(desired));
    if (old != wanted) *expected = as_type<T>(old);
    return old == wanted;
}
#define __WARPSAFE_UPDATE(name, operation)                                                                        \
    template <class T> T atomic_##name##_explicit(volatile atomic<T> *word, __warpsafe::Operand<T> value, memory_order) { \
        return __warpsafe_update(&word->value, value, __warpsafe::operation, is_signed_v<T>);                     \
    }
__WARPSAFE_UPDATE(exchange, EXCHANGE) __WARPSAFE_UPDATE(fetch_add, ADD) __WARPSAFE_UPDATE(fetch_sub, SUB)
__WARPSAFE_UPDATE(fetch_min, MIN) __WARPSAFE_UPDATE(fetch_max, MAX) __WARPSAFE_UPDATE(min, MIN) __WARPSAFE_UPDATE(max, MAX)
__WARPSAFE_UPDATE(fetch_and, AND) __WARPSAFE_UPDATE(fetch_or, OR) __WARPSAFE_UPDATE(fetch_xor, XOR)

// Returns `value` with `function` applied to each part.
#define __WARPSAFE_PARTWISE(function, ...)                                                                       \
    using H = __warpsafe::Held<T>;                                                                               \
    if constexpr (__warpsafe::count<T> == 1) return function(H(value), ##__VA_ARGS__);                           \
    else {                                                                                                       \
        value.x = function(H(value.x), ##__VA_ARGS__), value.y = function(H(value.y), ##__VA_ARGS__);            \
        if constexpr (__warpsafe::count<T> > 2) value.z = function(H(value.z), ##__VA_ARGS__);                   \
        if constexpr (__warpsafe::count<T> > 3) value.w = function(H(value.w), ##__VA_ARGS__);                   \
        return value;                                                                                            \
    }
namespace __warpsafe {
template <class T> T read(T value, uint lane) { __WARPSAFE_PARTWISE(__warpsafe_shuffle, lane) }
// Within a run of `width` lanes; `other` comes in at the end that `value` leaves.
template <class T> T shifted(T value, T other, int by, uint width) {
    const uint lane = __warpsafe_lane(), source = lane & -width | lane + by & width - 1;
    const T own = read(value, source), filling = read(other, source);
    return __warpsafe_same(by), (lane & width - 1) + by < width ? own : filling;
}
template <class T> T moved(T value, int by, uint width) {
    const uint lane = __warpsafe_lane();
    return __warpsafe_same(by), read(value, (lane & width - 1) + by < width ? lane + by : lane);
}
inline ulong ballot(bool holds) { return __warpsafe_ballot(holds, 0) | ulong(__warpsafe_ballot(holds, 1)) << 32; }
}  // namespace __warpsafe

struct simd_vote {
    using vote_t = ulong;
    vote_t votes;
    explicit constexpr simd_vote(vote_t votes = 0) : votes(votes) {}
    explicit constexpr operator vote_t() const { return votes; }
    bool any() const { return votes; }
    bool all() const { return popcount(votes) == __warpsafe_width(); }
};
inline simd_vote simd_ballot(bool holds) { return simd_vote(__warpsafe::ballot(holds)); }
inline simd_vote simd_active_threads_mask() { return simd_ballot(true); }
inline bool simd_is_first() { return __warpsafe_first(__warpsafe_lane()) == __warpsafe_lane(); }
template <class T> __warpsafe::Number<T> simd_broadcast_first(T value) { __WARPSAFE_PARTWISE(__warpsafe_first) }

#define __WARPSAFE_OF_LANES template <class T> __warpsafe::Number<T>
#define __WARPSAFE_COMBINED(name, scan, operation, cluster)                                                       \
    __WARPSAFE_OF_LANES name(T value) {                                                                           \
        __WARPSAFE_PARTWISE(__warpsafe_combine, __warpsafe::scan, __warpsafe::operation, is_signed_v<H>, cluster) \
    }
#define __WARPSAFE_GROUP(g, width, cluster)                                                                                       \
    __WARPSAFE_OF_LANES g##_shuffle(T value, ushort lane) { return __warpsafe::read(value, (__warpsafe_lane() & -width) + lane); } \
    __WARPSAFE_OF_LANES g##_broadcast(T value, ushort lane) { return __warpsafe_same(lane), g##_shuffle(value, lane); }           \
    __WARPSAFE_OF_LANES g##_shuffle_xor(T value, ushort bits) { return __warpsafe_same(bits), __warpsafe::read(value, __warpsafe_lane() ^ bits); } \
    __WARPSAFE_OF_LANES g##_shuffle_up(T value, ushort by) { return __warpsafe::moved(value, -by, width); }                       \
    __WARPSAFE_OF_LANES g##_shuffle_down(T value, ushort by) { return __warpsafe::moved(value, by, width); }                      \
    __WARPSAFE_OF_LANES g##_shuffle_rotate_up(T value, ushort by) { return __warpsafe::shifted(value, value, -by, width); }       \
    __WARPSAFE_OF_LANES g##_shuffle_rotate_down(T value, ushort by) { return __warpsafe::shifted(value, value, by, width); }      \
    __WARPSAFE_OF_LANES g##_shuffle_and_fill_up(T value, __warpsafe::Operand<T> other, ushort by, ushort run = width) {           \
        return __warpsafe::shifted(value, other, -by, run);                                                                       \
    }                                                                                                                             \
    __WARPSAFE_OF_LANES g##_shuffle_and_fill_down(T value, __warpsafe::Operand<T> other, ushort by, ushort run = width) {         \
        return __warpsafe::shifted(value, other, by, run);                                                                        \
    }                                                                                                                             \
    __WARPSAFE_COMBINED(g##_sum, REDUCE, ADD, cluster) __WARPSAFE_COMBINED(g##_product, REDUCE, MUL, cluster)                     \
    __WARPSAFE_COMBINED(g##_min, REDUCE, MIN, cluster) __WARPSAFE_COMBINED(g##_max, REDUCE, MAX, cluster)                         \
    __WARPSAFE_COMBINED(g##_and, REDUCE, AND, cluster) __WARPSAFE_COMBINED(g##_or, REDUCE, OR, cluster)                           \
    __WARPSAFE_COMBINED(g##_xor, REDUCE, XOR, cluster)                                                                            \
    inline bool g##_all(bool holds) { return g##_and(int(holds)); }                                                               \
    inline bool g##_any(bool holds) { return g##_or(int(holds)); }
__WARPSAFE_GROUP(simd, __warpsafe_width(), 0) __WARPSAFE_GROUP(quad, 4u, 4)
__WARPSAFE_COMBINED(simd_prefix_inclusive_sum, INCLUSIVE, ADD, 0) __WARPSAFE_COMBINED(simd_prefix_inclusive_product, INCLUSIVE, MUL, 0)
__WARPSAFE_COMBINED(simd_prefix_exclusive_sum, EXCLUSIVE, ADD, 0) __WARPSAFE_COMBINED(simd_prefix_exclusive_product, EXCLUSIVE, MUL, 0)

// Each of 32 lanes holds two neighbours in a row. The language does not say which; this is where MLX expects them.
namespace __warpsafe {
inline uint row_of_lane() { const uint lane = __warpsafe_lane(); return (lane >> 2 & 4) + (lane >> 1 & 3); }
inline uint column_of_lane() { const uint lane = __warpsafe_lane(); return (lane >> 1 & 4) + 2 * (lane & 1); }
inline uint lane_at(uint row, uint column) { return (row & 4) << 2 | (column & 4) << 1 | (row & 3) << 1 | column >> 1 & 1; }
template <class T> T *element(T *start, ulong stride, ulong2 origin, bool is_transposed, uint index) {
    const uint row = row_of_lane(), column = column_of_lane() + index;
    return start + (origin.y + (is_transposed ? column : row)) * stride + origin.x + (is_transposed ? row : column);
}
}  // namespace __warpsafe
template <class T, int C, int R = C> struct simdgroup_matrix {
    static_assert(C == 8 && R == 8, "a SIMD-group's matrix is 8 by 8");
    vec<T, 2> elements;

    simdgroup_matrix() = default;
    simdgroup_matrix(T diagonal) {
        const uint place = __warpsafe::row_of_lane() - __warpsafe::column_of_lane();
        elements = vec<T, 2>(place == 0 ? diagonal : T(0), place == 1 ? diagonal : T(0));
    }
    vec<T, 2> &thread_elements() { return elements; }
    const vec<T, 2> &thread_elements() const { return elements; }
};
using simdgroup_float8x8 = simdgroup_matrix<float, 8>;
using simdgroup_half8x8 = simdgroup_matrix<half, 8>;
using simdgroup_bfloat8x8 = simdgroup_matrix<bfloat, 8>;
template <class T, int C, int R = C> simdgroup_matrix<T, C, R> make_filled_simdgroup_matrix(__warpsafe::Operand<T> value) {
    simdgroup_matrix<T, C, R> filled;
    return filled.elements = value, filled;
}
template <class T>
void simdgroup_load(simdgroup_matrix<T, 8> &into, const T *start, ulong stride = 8, ulong2 origin = 0, bool is_transposed = false) {
    __warpsafe_whole_simdgroup();
    into.elements.x = *__warpsafe::element(start, stride, origin, is_transposed, 0);
    into.elements.y = *__warpsafe::element(start, stride, origin, is_transposed, 1);
}
template <class T>
void simdgroup_store(simdgroup_matrix<T, 8> from, T *start, ulong stride = 8, ulong2 origin = 0, bool is_transposed = false) {
    __warpsafe_whole_simdgroup();
    *__warpsafe::element(start, stride, origin, is_transposed, 0) = from.elements.x;
    *__warpsafe::element(start, stride, origin, is_transposed, 1) = from.elements.y;
}
template <class D, class A, class B, class C>
void simdgroup_multiply_accumulate(simdgroup_matrix<D, 8> &into, simdgroup_matrix<A, 8> a, simdgroup_matrix<B, 8> b, simdgroup_matrix<C, 8> c) {
    __warpsafe_whole_simdgroup();
    const uint row = __warpsafe::row_of_lane(), column = __warpsafe::column_of_lane();
    const float2 left(a.elements), right(b.elements);
    float2 sum(c.elements);
    for (uint k = 0; k < 8; k += 2) {
        const float2 factors = __warpsafe::read(left, __warpsafe::lane_at(row, k));
        sum += factors.x * __warpsafe::read(right, __warpsafe::lane_at(k, column));
        sum += factors.y * __warpsafe::read(right, __warpsafe::lane_at(k + 1, column));
    }
    into.elements = vec<D, 2>(sum);
}
template <class D, class A, class B> void simdgroup_multiply(simdgroup_matrix<D, 8> &into, simdgroup_matrix<A, 8> a, simdgroup_matrix<B, 8> b) {
    simdgroup_multiply_accumulate(into, a, b, make_filled_simdgroup_matrix<float, 8>(0));
}
template <class T> simdgroup_matrix<T, 8> operator*(simdgroup_matrix<T, 8> a, simdgroup_matrix<T, 8> b) {
    return simdgroup_multiply(a, a, b), a;
}

// A texture is an image of texels with four 32-bit channels, and one level.
enum class access { sample, read, write, read_write };
enum class coord { normalized, pixel };
enum class filter { nearest, linear };
enum class min_filter { nearest, linear };
enum class mag_filter { nearest, linear };
enum class mip_filter { none, nearest, linear };
enum class address { clamp_to_edge, clamp_to_zero, clamp_to_border, repeat, mirrored_repeat };
struct level {
    float lod;
    constexpr level(float lod) : lod(lod) {}
};
struct sampler {
    bool is_in_pixels, magnifies_linearly, minifies_linearly;
    uchar addressing;
    template <class Kind, class... A> static constexpr int chosen(A... options) { return (0 | ... | (is_same_v<A, Kind> ? int(options) : 0)); }
    template <class... A> constexpr sampler(A... options)
        : is_in_pixels(chosen<coord>(options...)),
          magnifies_linearly(chosen<filter>(options...) | chosen<mag_filter>(options...)),
          minifies_linearly(chosen<filter>(options...) | chosen<min_filter>(options...)),
          addressing(chosen<address>(options...)) {}
};
namespace __warpsafe {
template <class T, int AXES> struct Texture {
    using Channel = conditional_t<is_floating_point_v<T>, float, conditional_t<is_signed_v<T>, int, uint>>;
    ulong handle;

    uint get_width(uint = 0) const { return __warpsafe_sides(handle)[0]; }
    uint get_height(uint = 0) const { return __warpsafe_sides(handle)[1]; }
    uint get_depth(uint = 0) const { return __warpsafe_sides(handle)[2]; }
    // Outside the texture it is just before it, and so out of bounds.
    Channel *texel(uint3 at) const {
        const bool is_inside = at.x < get_width() & at.y < get_height() & at.z < get_depth();
        return (Channel *)__warpsafe_texels(handle) + 4 * (is_inside ? (long(at.z) * get_height() + at.y) * get_width() + at.x : -1);
    }
    template <class At> static uint3 place(At at) { return uint3(part<0>(at), AXES > 1 ? part<1>(at) : 0, AXES > 2 ? part<AXES - 1>(at) : 0); }
    template <class At> vec<T, 4> read(At at, uint = 0) const {
        const Channel *from = texel(place(at));
        return vec<T, 4>(from[0], from[1], from[2], from[3]);
    }
    template <class At> void write(vec<T, 4> value, At at, uint = 0) const {
        Channel *to = texel(place(at));
        to[0] = value.x, to[1] = value.y, to[2] = value.z, to[3] = value.w;
    }
    // The texel that an index along one axis leads to. Where there is a border, it may lie outside.
    static long addressed(address mode, long index, long side) {
        if (mode == address::clamp_to_zero | mode == address::clamp_to_border) return index;
        if (mode != address::repeat & mode != address::mirrored_repeat) return clamp(index, 0l, side - 1);
        const long period = mode == address::repeat ? side : 2 * side, phase = (index % period + period) % period;
        return phase < side ? phase : period - 1 - phase;
    }
    vec<T, 4> fetch(address mode, int3 at) const {
        const long x = addressed(mode, at.x, get_width());
        const long y = AXES > 1 ? addressed(mode, at.y, get_height()) : 0, z = AXES > 2 ? addressed(mode, at.z, get_depth()) : 0;
        return ulong(x) < get_width() & ulong(y) < get_height() & ulong(z) < get_depth() ? read(uint3(x, y, z)) : vec<T, 4>(0);
    }
    template <class At> vec<T, 4> sample(sampler how, At at, level detail = 0) const {
        const float3 sides(get_width(), get_height(), get_depth()), where(part<0>(at), part<AXES / 2>(at), part<AXES - 1>(at));
        const float3 place = clamp(how.is_in_pixels ? where : where * sides, -0x1p30f, 0x1p30f);
        const bool is_linear = is_floating_point_v<T> & (detail.lod > 0 ? how.minifies_linearly : how.magnifies_linearly);
        if (!is_linear) return fetch(address(how.addressing), int3(floor(place)));
        const float3 first = floor(place - 0.5f), beyond = place - 0.5f - first;
        float4 sum = 0;
        for (int corner = 0; corner < 1 << AXES; corner++) {
            const int3 step(corner & 1, corner >> 1 & 1, corner >> 2);
            const float3 weights = select(1 - beyond, beyond, step == 1);
            const float weight = weights.x * (AXES > 1 ? weights.y : 1) * (AXES > 2 ? weights.z : 1);
            if (weight != 0) sum += weight * float4(fetch(address(how.addressing), int3(first) + step));
        }
        return vec<T, 4>(sum);
    }
};
}  // namespace __warpsafe
template <class T, access = access::sample> struct texture1d : __warpsafe::Texture<T, 1> {};
template <class T, access = access::sample> struct texture2d : __warpsafe::Texture<T, 2> {};
template <class T, access = access::sample> struct texture3d : __warpsafe::Texture<T, 3> {};
}  // namespace metal
