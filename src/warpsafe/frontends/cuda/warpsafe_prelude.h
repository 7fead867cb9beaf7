// What nvcc gives every file before its first line. A device function without a body is lowered by name.
#pragma clang system_header

#define __CUDACC__
#define __CUDACC_RELAXED_CONSTEXPR__
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define __CUDACC_VER_BUILD__ 0
#ifdef __CUDA_ARCH__
#define __CUDA_ARCH_LIST__ __CUDA_ARCH__
#endif
#define _CG_CLUSTER_INTRINSICS_AVAILABLE
#define CCCL_DISABLE_CTK_COMPATIBILITY_CHECK
#define _CCCL_ATOMIC_UNSAFE_AUTOMATIC_STORAGE  // spares each atomic a test for local memory
#define __NV_NO_HOST_COMPILER_CHECK 1  // crt refuses any clang that is newer than itself
#define _ALLOW_UNSUPPORTED_LIBCPP
#define __THROW

// The settings that libc++ takes from its build.
#define _LIBCPP_ABI_VERSION 1
#define _LIBCPP_ABI_NAMESPACE __1
#define _LIBCPP_HAS_MUSL_LIBC 1
#define _LIBCPP_HAS_THREADS 1
#define _LIBCPP_HAS_MONOTONIC_CLOCK 1
#define _LIBCPP_HAS_FILESYSTEM 1
#define _LIBCPP_HAS_LOCALIZATION 1
#define _LIBCPP_HAS_RANDOM_DEVICE 1
#define _LIBCPP_HAS_UNICODE 1
#define _LIBCPP_HAS_WIDE_CHARACTERS 1
#define _LIBCPP_PSTL_BACKEND_SERIAL
#define _LIBCPP_HARDENING_MODE _LIBCPP_HARDENING_MODE_NONE
#define _LIBCPP_ASSERTION_SEMANTIC_DEFAULT _LIBCPP_ASSERTION_SEMANTIC_IGNORE

// The host's maths serves the device too. What it needs besides is included outside the pragmas, and stays the host's.
#pragma clang force_cuda_host_device begin
#include <__math/abs.h>
#pragma clang force_cuda_host_device end
#include <__utility/swap.h>
#include <assert.h>
#include <limits.h>
#include <new>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <time.h>
#pragma clang force_cuda_host_device begin
#include <cmath>
#pragma clang force_cuda_host_device end

// These two of NVIDIA's headers declare the C library again, in a way that only nvcc accepts. This file stands in.
#define __COMMON_FUNCTIONS_H__
#define __MATH_FUNCTIONS_H__
#define __WARPSAFE_DEVICE __attribute__((device))
#define __WARPSAFE_BOTH inline __attribute__((host, device))

extern "C" {
__WARPSAFE_DEVICE __attribute__((noreturn)) void __assert_fail(const char *, const char *, int, const char *);
__WARPSAFE_DEVICE __attribute__((noreturn)) void __trap();
__WARPSAFE_DEVICE int printf(const char *, ...);
__WARPSAFE_DEVICE void *memcpy(void *, const void *, size_t);
__WARPSAFE_DEVICE void *memset(void *, int, size_t);
__WARPSAFE_DEVICE void *malloc(size_t);
__WARPSAFE_DEVICE void free(void *);
__WARPSAFE_DEVICE clock_t clock();
__WARPSAFE_DEVICE long labs(long);
__WARPSAFE_DEVICE long long llabs(long long);
__WARPSAFE_DEVICE unsigned __match32_any_sync(unsigned mask, unsigned value);
__WARPSAFE_DEVICE unsigned __match64_any_sync(unsigned mask, unsigned long long value);
__WARPSAFE_DEVICE unsigned __match32_all_sync(unsigned mask, unsigned value, int *same);
__WARPSAFE_DEVICE unsigned __match64_all_sync(unsigned mask, unsigned long long value, int *same);
}
// <cstdlib> has already named the host's functions, and a using-declaration misses later overloads.
namespace std { using ::free, ::labs, ::llabs, ::malloc; }

__WARPSAFE_DEVICE inline void *operator new(size_t, void *place) noexcept { return place; }
__WARPSAFE_DEVICE inline void *operator new[](size_t, void *place) noexcept { return place; }
__WARPSAFE_DEVICE inline void operator delete(void *, void *) noexcept {}
__WARPSAFE_DEVICE inline void operator delete[](void *, void *) noexcept {}

#include "warpsafe_maths.h"

#define __STORAGE__ extern const __device__  // of threadIdx and its kin
#define __TEXTURE_INDIRECT_FUNCTIONS_H__
#define __SURFACE_INDIRECT_FUNCTIONS_H__
#ifdef __WARPSAFE_RUN  // a handle is then a number that the program gives, and no image that a launch must make up
#define cudaTextureObject_t __warpsafe_handle
#define cudaSurfaceObject_t __warpsafe_handle
#define CUtexObject __warpsafe_handle
#define CUsurfObject __warpsafe_handle
#endif
#include <cuda.h>
#include <cuda_runtime.h>

#include "warpsafe_atomics.h"
#ifdef __WARPSAFE_RUN
#include "warpsafe_described_textures.h"
#else
#include "warpsafe_textures.h"
#endif

// CCCL 3.1 to 3.3 mark deduction guides as the host's, which clang refuses. What has no mark is the host's anyway.
#include <cuda/std/__cccl/version.h>
#if CCCL_VERSION >= 3001000 && CCCL_VERSION < 3004000
#include <cuda/std/__cccl/execution_space.h>
#undef _CCCL_HOST
#define _CCCL_HOST
#endif

// clang launches through the first where it finds no toolkit.
extern "C" cudaError_t cudaConfigureCall(dim3 groups, dim3 threads, size_t shared = 0, cudaStream_t stream = 0);

// Stands for a statement that does not compile. A kernel that reaches it is refused.
extern "C" __host__ __device__ void __warpsafe_left_out(int number);

// A static kernel is checked even if nothing launches it.
#undef __global__
#ifdef __CUDA_ARCH__
#define __global__ __attribute__((global, used))
#else
#define __global__ __attribute__((global, noinline, nomerge))  // each launch stays a call of its own
#endif
#undef __cluster_dims__  // clang accepts it, and then forgets it
#define __cluster_dims__(...) __attribute__((annotate("cluster_dims", ##__VA_ARGS__)))
#undef __managed__
#define __managed__ __device__

// Room for a shared variable whose constructor is not run.
template <class T> struct __warpsafe_room {
    alignas(T) char bytes[sizeof(T)];
    __device__ T *value() { return (T *)bytes; }
};
#define __WARPSAFE_UNCONSTRUCTED(name, ...) auto &name = *({ __shared__ __warpsafe_room<__VA_ARGS__> name; name.value(); })

// Removed for Volta and later, and still in the code that warpsafe is asked about.
#if __CUDA_ARCH__ >= 700
#define __WARPSAFE_SHUFFLE(name, mode, clamp)                                                                  \
    template <class T> __device__ auto name(T value, int lane, int width = 32) {                               \
        auto result = +value;                                                                                  \
        unsigned words[sizeof result / 4];                                                                     \
        memcpy(words, &result, sizeof result);                                                                 \
        for (unsigned &word : words)                                                                           \
            asm("shfl." mode ".b32 %0, %0, %1, %2;" : "+r"(word) : "r"(lane), "r"((32 - width) << 8 | clamp)); \
        memcpy(&result, words, sizeof result);                                                                 \
        return result;                                                                                         \
    }
__WARPSAFE_SHUFFLE(__shfl, "idx", 31)
__WARPSAFE_SHUFFLE(__shfl_up, "up", 0)
__WARPSAFE_SHUFFLE(__shfl_down, "down", 31)
__WARPSAFE_SHUFFLE(__shfl_xor, "bfly", 31)
#endif
