// Turns CUDA's prelude into HIP's. kernel.py lowers the functions that have no body.
#pragma clang system_header

// NVIDIA's numbers are compiled while this is still CUDA. Their shuffles are never called.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>

#define __HIP__ 1
#define __HIPCC__ 1
#define __HIP_PLATFORM_AMD__ 1
#define __HIP_PLATFORM_HCC__ 1
#define HIP_VERSION_MAJOR 6
#define HIP_VERSION_MINOR 4
#define HIP_VERSION 60400000
#ifdef __CUDA_ARCH__
#define __HIP_DEVICE_COMPILE__ 1
#define __AMDGCN__ 1
#define __AMDGPU__ 1
#endif
#undef __AMDGCN_WAVEFRONT_SIZE
#define __AMDGCN_WAVEFRONT_SIZE __WARPSAFE_WAVE
#define __AMDGCN_WAVEFRONT_SIZE__ __WARPSAFE_WAVE
#undef __CUDA_ARCH__
#undef __CUDACC__
#undef __CUDA__
#undef __NVPTX__

constexpr __device__ int warpSize = __WARPSAFE_WAVE;

// The host's names that differ from CUDA's in more than their prefix.
#define hipDeviceProp_t cudaDeviceProp
#define hipDeviceAttribute_t cudaDeviceAttr
#define hipDeviceAttributeWarpSize cudaDevAttrWarpSize
#define hipDeviceAttributeMultiprocessorCount cudaDevAttrMultiProcessorCount
#define hipHostMalloc cudaMallocHost
#define hipHostMallocDefault cudaHostAllocDefault
#define hipHostFree cudaFreeHost
#define HIP_SYMBOL(name) name
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipLaunchKernelGGL(kernel, groups, lanes, bytes, stream, ...) (kernel)<<<groups, lanes, bytes, stream>>>(__VA_ARGS__)
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

extern "C" {
__device__ unsigned __warpsafe_wave_lane();
__device__ unsigned long long __warpsafe_wave_ballot(int holds);
__device__ int __warpsafe_wave_read(int value, int lane);
__device__ int __warpsafe_wave_first(int value);
__device__ void __warpsafe_wave_width(int width);
__device__ void __warpsafe_wave_mask(unsigned long long mask);
__device__ void __warpsafe_wave_barrier();
__device__ void __warpsafe_wave_bare_barrier();
__device__ void __warpsafe_wave_bare_block_barrier();
__device__ void __warpsafe_wave_fence(int order, int scope);
}

namespace __warpsafe_hip {
using Mask = unsigned long long;
template <class T> using Word = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, int, T>;

template <class T> __device__ T read(T value, int lane) {
    int words[(sizeof value + 3) / 4] = {};
    memcpy(words, &value, sizeof value);
    for (int &word : words) word = __warpsafe_wave_read(word, lane);
    memcpy(&value, words, sizeof value);
    return value;
}
__device__ inline int lane_in(int width) { return __warpsafe_wave_width(width), __warpsafe_wave_lane(); }
template <class T> __device__ Word<T> shfl(T value, int source, int width = warpSize) {
    return read<Word<T>>(value, (lane_in(width) & -width) + (source & (width - 1)));
}
template <class T> __device__ Word<T> shfl_up(T value, unsigned distance, int width = warpSize) {
    int lane = lane_in(width);
    return read<Word<T>>(value, distance <= (lane & (width - 1)) ? lane - distance : lane);
}
template <class T> __device__ Word<T> shfl_down(T value, unsigned distance, int width = warpSize) {
    int lane = lane_in(width);
    return read<Word<T>>(value, distance < width - (lane & (width - 1)) ? lane + distance : lane);
}
template <class T> __device__ Word<T> shfl_xor(T value, int bits, int width = warpSize) {
    int lane = lane_in(width);
    return read<Word<T>>(value, (lane ^ bits) < (lane & -width) + width ? lane ^ bits : lane);
}

__device__ inline Mask ballot(int holds) { return __warpsafe_wave_ballot(holds); }
__device__ inline Mask activemask() { return ballot(1); }
__device__ inline int any(int holds) { return ballot(holds) != 0; }
__device__ inline int all(int holds) { return ballot(!holds) == 0; }
__device__ inline Mask ballot_sync(Mask mask, int holds) { return __warpsafe_wave_mask(mask), ballot(holds) & mask; }
__device__ inline int any_sync(Mask mask, int holds) { return ballot_sync(mask, holds) != 0; }
__device__ inline int all_sync(Mask mask, int holds) { return ballot_sync(mask, !holds) == 0; }
__device__ inline void syncwarp() { __warpsafe_wave_barrier(); }
__device__ inline void syncwarp(Mask mask) { __warpsafe_wave_mask(mask), syncwarp(); }

template <class T> __device__ Mask match_any(T value) {
    Mask peers = 0;
    for (Mask rest = activemask(); rest; rest &= rest - 1)
        if (read(value, __builtin_ctzll(rest)) == value) peers |= rest & -rest;
    return peers;
}
template <class T> __device__ Mask match_any_sync(Mask mask, T value) {
    return __warpsafe_wave_mask(mask), match_any(value) & mask;
}
template <class T> __device__ Mask match_all_sync(Mask mask, T value, int *same) {
    Mask active = activemask() & mask;
    return (*same = match_any_sync(mask, value) == active) ? active : 0;
}
template <class T> __device__ Mask match_all(T value, int *same) { return match_all_sync(activemask(), value, same); }

#define __WARPSAFE_MASKED(name)                                                                  \
    template <class T> __device__ Word<T> name##_sync(Mask mask, T value, int operand, int width = warpSize) { \
        return __warpsafe_wave_mask(mask), name(value, operand, width);                          \
    }
__WARPSAFE_MASKED(shfl) __WARPSAFE_MASKED(shfl_up) __WARPSAFE_MASKED(shfl_down) __WARPSAFE_MASKED(shfl_xor)

#define __WARPSAFE_REDUCTION(name, combined)                                   \
    template <class T> __device__ T reduce_##name##_sync(Mask mask, T value) { \
        __warpsafe_wave_mask(mask);                                            \
        T a = value;                                                           \
        for (Mask rest = activemask(); rest; rest &= rest - 1) {               \
            int lane = __builtin_ctzll(rest);                                  \
            T b = read(value, lane);                                           \
            if (mask >> lane & 1 && lane != __warpsafe_wave_lane()) a = combined; \
        }                                                                      \
        return a;                                                              \
    }
__WARPSAFE_REDUCTION(add, a + b) __WARPSAFE_REDUCTION(min, b < a ? b : a) __WARPSAFE_REDUCTION(max, a < b ? b : a)
__WARPSAFE_REDUCTION(and, a & b) __WARPSAFE_REDUCTION(or, a | b) __WARPSAFE_REDUCTION(xor, a ^ b)

// Of the scopes that LLVM names, as in "workgroup".
constexpr int fence_scope(const char *name) { return *name == 's' ? 0 : *name != 'w' ? 3 : name[1] == 'a' ? 1 : 2; }
template <int SCOPE> constexpr int atomic_scope() {
    static_assert(SCOPE != 2, "an atomic with the scope of a wave is not modelled");
    return SCOPE == 1 ? __NV_THREAD_SCOPE_THREAD : SCOPE == 3 ? __NV_THREAD_SCOPE_BLOCK : __NV_THREAD_SCOPE_DEVICE;
}
template <class T> struct Same { using Type = T; };
template <class T> __device__ T *word(const volatile T *pointer) { return (T *)pointer; }

// HIP's vectors have arithmetic.
template <class V> constexpr bool is_vector = false;
#define __WARPSAFE_VECTORS(T) \
    template <> inline constexpr bool is_vector<T##1> = true; template <> inline constexpr bool is_vector<T##2> = true; \
    template <> inline constexpr bool is_vector<T##3> = true; template <> inline constexpr bool is_vector<T##4> = true;
__WARPSAFE_VECTORS(char) __WARPSAFE_VECTORS(uchar) __WARPSAFE_VECTORS(short) __WARPSAFE_VECTORS(ushort)
__WARPSAFE_VECTORS(int) __WARPSAFE_VECTORS(uint) __WARPSAFE_VECTORS(long) __WARPSAFE_VECTORS(ulong)
__WARPSAFE_VECTORS(float) __WARPSAFE_VECTORS(double)
template <class A, class B, class V = std::conditional_t<is_vector<A>, A, B>>
using Vector = std::enable_if_t<is_vector<V> && (std::is_same_v<A, B> || std::is_arithmetic_v<A> || std::is_arithmetic_v<B>), V>;
template <int I, class T> __host__ __device__ auto part(const T &from) {
    if constexpr (!is_vector<T>) return from;
    else if constexpr (I == 0) return from.x;
    else if constexpr (I == 1) return from.y;
    else if constexpr (I == 2) return from.z;
    else return from.w;
}
}  // namespace __warpsafe_hip

#define __WARPSAFE_PART(index, name, op) \
    if constexpr (sizeof result > index * sizeof result.x) result.name = __warpsafe_hip::part<index>(a) op __warpsafe_hip::part<index>(b);
#define __WARPSAFE_OPERATOR(op)                                                                                  \
    template <class A, class B> __host__ __device__ __warpsafe_hip::Vector<A, B> operator op(const A &a, const B &b) { \
        __warpsafe_hip::Vector<A, B> result;                                                                     \
        __WARPSAFE_PART(0, x, op) __WARPSAFE_PART(1, y, op) __WARPSAFE_PART(2, z, op) __WARPSAFE_PART(3, w, op)  \
        return result;                                                                                           \
    }                                                                                                            \
    template <class A, class B> __host__ __device__ __warpsafe_hip::Vector<A, B, A> &operator op##=(A &a, const B &b) { \
        return a = a op b;                                                                                       \
    }
__WARPSAFE_OPERATOR(+) __WARPSAFE_OPERATOR(-) __WARPSAFE_OPERATOR(*) __WARPSAFE_OPERATOR(/)

// Atomics that CUDA lacks.
template <class T> __device__ T unsafeAtomicAdd(T *word, typename __warpsafe_hip::Same<T>::Type value) { return atomicAdd(word, value); }
template <class T> __device__ T safeAtomicAdd(T *word, typename __warpsafe_hip::Same<T>::Type value) { return atomicAdd(word, value); }
#define __WARPSAFE_ATOMIC(T, name, lower) \
    __device__ inline T atomic##name(T *word, T value) { return __nv_atomic_##lower(word, value, __ATOMIC_RELAXED); }
#define __WARPSAFE_ATOMICS(T) __WARPSAFE_ATOMIC(T, Sub, fetch_sub) __WARPSAFE_ATOMIC(T, Min, fetch_min) __WARPSAFE_ATOMIC(T, Max, fetch_max)
__WARPSAFE_ATOMICS(float) __WARPSAFE_ATOMICS(double) __WARPSAFE_ATOMICS(unsigned long)
__WARPSAFE_ATOMIC(unsigned long long, Sub, fetch_sub) __WARPSAFE_ATOMIC(unsigned long, Add, fetch_add)
__WARPSAFE_ATOMIC(double, Exch, exchange_n) __WARPSAFE_ATOMIC(unsigned long, Exch, exchange_n)

#define __HIP_MEMORY_SCOPE_SINGLETHREAD 1
#define __HIP_MEMORY_SCOPE_WAVEFRONT 2
#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4
#define __HIP_MEMORY_SCOPE_SYSTEM 5
#define __WARPSAFE_SCOPE(scope) std::integral_constant<int, __warpsafe_hip::atomic_scope<scope>()>::value
#define __WARPSAFE_SCOPED(name, at, value, order, scope) \
    __nv_atomic_##name(__warpsafe_hip::word(at), value, order, __WARPSAFE_SCOPE(scope))
#define __hip_atomic_load(at, order, scope) __nv_atomic_load_n(__warpsafe_hip::word(at), order, __WARPSAFE_SCOPE(scope))
#define __hip_atomic_store(...) __WARPSAFE_SCOPED(store_n, __VA_ARGS__)
#define __hip_atomic_exchange(...) __WARPSAFE_SCOPED(exchange_n, __VA_ARGS__)
#define __hip_atomic_fetch_add(...) __WARPSAFE_SCOPED(fetch_add, __VA_ARGS__)
#define __hip_atomic_fetch_sub(...) __WARPSAFE_SCOPED(fetch_sub, __VA_ARGS__)
#define __hip_atomic_fetch_min(...) __WARPSAFE_SCOPED(fetch_min, __VA_ARGS__)
#define __hip_atomic_fetch_max(...) __WARPSAFE_SCOPED(fetch_max, __VA_ARGS__)
#define __hip_atomic_fetch_and(...) __WARPSAFE_SCOPED(fetch_and, __VA_ARGS__)
#define __hip_atomic_fetch_or(...) __WARPSAFE_SCOPED(fetch_or, __VA_ARGS__)
#define __hip_atomic_fetch_xor(...) __WARPSAFE_SCOPED(fetch_xor, __VA_ARGS__)
#define __WARPSAFE_SWAP(is_weak, at, expected, desired, order, failure, scope) \
    __nv_atomic_compare_exchange_n(__warpsafe_hip::word(at), expected, desired, is_weak, order, failure, __WARPSAFE_SCOPE(scope))
#define __hip_atomic_compare_exchange_strong(...) __WARPSAFE_SWAP(false, __VA_ARGS__)
#define __hip_atomic_compare_exchange_weak(...) __WARPSAFE_SWAP(true, __VA_ARGS__)

// The compiler's own functions for AMD's GPUs.
__device__ inline int __builtin_amdgcn_readfirstlane(int value) { return __warpsafe_wave_first(value); }
__device__ inline int __builtin_amdgcn_readlane(int value, int lane) { return __warpsafe_wave_read(value, lane & (warpSize - 1)); }
__device__ inline int __builtin_amdgcn_ds_bpermute(int byte, int value) { return __builtin_amdgcn_readlane(value, byte >> 2); }
__device__ inline unsigned __builtin_amdgcn_mbcnt_lo(unsigned mask, unsigned base) {
    return base + __popc(mask & ((1ull << __warpsafe_wave_lane()) - 1));
}
__device__ inline unsigned __builtin_amdgcn_mbcnt_hi(unsigned mask, unsigned base) {
    return base + __popc(mask & ((1ull << __warpsafe_wave_lane()) - 1) >> 32);
}
__device__ inline void __builtin_amdgcn_s_sleep(int) {}
__device__ inline void __builtin_amdgcn_sched_barrier(int) {}
__device__ inline float __builtin_amdgcn_rcpf(float x) { return 1 / x; }
#define __builtin_amdgcn_wavefrontsize() __WARPSAFE_WAVE
#define __builtin_amdgcn_ballot_w32(holds) ((unsigned)__warpsafe_wave_ballot(holds))
#define __builtin_amdgcn_ballot_w64 __warpsafe_wave_ballot
#define __builtin_amdgcn_wave_barrier __warpsafe_wave_bare_barrier
#define __builtin_amdgcn_s_barrier __warpsafe_wave_bare_block_barrier
#define __builtin_amdgcn_fence(order, scope) \
    __warpsafe_wave_fence(order, std::integral_constant<int, __warpsafe_hip::fence_scope(scope)>::value)
#define __builtin_nontemporal_load(at) (*(at))
#define __builtin_nontemporal_store(value, at) (void)(*(at) = (value))
__device__ inline unsigned __bitextract_u32(unsigned from, unsigned at, unsigned bits) {
    return from >> (at & 31) & ((1u << (bits & 31)) - 1);
}
#define __lane_id __warpsafe_wave_lane
__device__ inline unsigned long long __lanemask_eq() { return 1ull << __lane_id(); }
__device__ inline unsigned long long __lanemask_lt() { return __lanemask_eq() - 1; }
__device__ inline unsigned long long __lanemask_gt() { return ~1ull << __lane_id() & ~0ull >> (64 - warpSize); }

// NVIDIA's headers have declared these names for warps of 32.
#define __shfl(...) __warpsafe_hip::shfl(__VA_ARGS__)
#define __shfl_up(...) __warpsafe_hip::shfl_up(__VA_ARGS__)
#define __shfl_down(...) __warpsafe_hip::shfl_down(__VA_ARGS__)
#define __shfl_xor(...) __warpsafe_hip::shfl_xor(__VA_ARGS__)
#define __shfl_sync(...) __warpsafe_hip::shfl_sync(__VA_ARGS__)
#define __shfl_up_sync(...) __warpsafe_hip::shfl_up_sync(__VA_ARGS__)
#define __shfl_down_sync(...) __warpsafe_hip::shfl_down_sync(__VA_ARGS__)
#define __shfl_xor_sync(...) __warpsafe_hip::shfl_xor_sync(__VA_ARGS__)
#define __ballot(...) __warpsafe_hip::ballot(__VA_ARGS__)
#define __any(...) __warpsafe_hip::any(__VA_ARGS__)
#define __all(...) __warpsafe_hip::all(__VA_ARGS__)
#define __activemask(...) __warpsafe_hip::activemask(__VA_ARGS__)
#define __ballot_sync(...) __warpsafe_hip::ballot_sync(__VA_ARGS__)
#define __any_sync(...) __warpsafe_hip::any_sync(__VA_ARGS__)
#define __all_sync(...) __warpsafe_hip::all_sync(__VA_ARGS__)
#define __syncwarp(...) __warpsafe_hip::syncwarp(__VA_ARGS__)
#define __match_any(...) __warpsafe_hip::match_any(__VA_ARGS__)
#define __match_all(...) __warpsafe_hip::match_all(__VA_ARGS__)
#define __match_any_sync(...) __warpsafe_hip::match_any_sync(__VA_ARGS__)
#define __match_all_sync(...) __warpsafe_hip::match_all_sync(__VA_ARGS__)
#define __reduce_add_sync(...) __warpsafe_hip::reduce_add_sync(__VA_ARGS__)
#define __reduce_min_sync(...) __warpsafe_hip::reduce_min_sync(__VA_ARGS__)
#define __reduce_max_sync(...) __warpsafe_hip::reduce_max_sync(__VA_ARGS__)
#define __reduce_and_sync(...) __warpsafe_hip::reduce_and_sync(__VA_ARGS__)
#define __reduce_or_sync(...) __warpsafe_hip::reduce_or_sync(__VA_ARGS__)
#define __reduce_xor_sync(...) __warpsafe_hip::reduce_xor_sync(__VA_ARGS__)
