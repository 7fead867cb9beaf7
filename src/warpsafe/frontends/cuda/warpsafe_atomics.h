// The atomics that nvcc has built in. ordered_atomics.py lowers those without a body.
#pragma clang system_header

#define __WARPSAFE_ORDER int order, int scope = __NV_THREAD_SCOPE_SYSTEM
#define __WARPSAFE_UPDATE(T, name)                                   \
    __device__ T __nv_atomic_fetch_##name(T *, T, __WARPSAFE_ORDER); \
    __device__ void __nv_atomic_##name(T *, T, __WARPSAFE_ORDER);
#define __WARPSAFE_MOVES(T)                                        \
    __device__ T __nv_atomic_load_n(const T *, __WARPSAFE_ORDER);  \
    __device__ void __nv_atomic_store_n(T *, T, __WARPSAFE_ORDER); \
    __device__ T __nv_atomic_exchange_n(T *, T, __WARPSAFE_ORDER); \
    __device__ T __nv_atomic_cas(T *, T expected, T desired, int failure_order, __WARPSAFE_ORDER);
#define __WARPSAFE_NUMBER(T) \
    __WARPSAFE_MOVES(T) __WARPSAFE_UPDATE(T, add) __WARPSAFE_UPDATE(T, sub) __WARPSAFE_UPDATE(T, min) __WARPSAFE_UPDATE(T, max)
#define __WARPSAFE_INTEGER(T) __WARPSAFE_NUMBER(T) __WARPSAFE_UPDATE(T, and) __WARPSAFE_UPDATE(T, or) __WARPSAFE_UPDATE(T, xor)
__WARPSAFE_MOVES(char) __WARPSAFE_MOVES(signed char) __WARPSAFE_MOVES(unsigned char)
__WARPSAFE_MOVES(short) __WARPSAFE_MOVES(unsigned short) __WARPSAFE_NUMBER(float) __WARPSAFE_NUMBER(double)
__WARPSAFE_INTEGER(int) __WARPSAFE_INTEGER(long) __WARPSAFE_INTEGER(long long)
__WARPSAFE_INTEGER(unsigned) __WARPSAFE_INTEGER(unsigned long) __WARPSAFE_INTEGER(unsigned long long)
__device__ void __nv_atomic_thread_fence(__WARPSAFE_ORDER);

template <class T> __device__ void __nv_atomic_load(const T *word, T *value, __WARPSAFE_ORDER) {
    *value = __nv_atomic_load_n(word, order, scope);
}
template <class T> __device__ void __nv_atomic_store(T *word, const T *value, __WARPSAFE_ORDER) {
    __nv_atomic_store_n(word, *value, order, scope);
}
template <class T> __device__ void __nv_atomic_exchange(T *word, const T *value, T *old, __WARPSAFE_ORDER) {
    *old = __nv_atomic_exchange_n(word, *value, order, scope);
}
template <class T>
__device__ bool __nv_atomic_compare_exchange_n(T *word, T *expected, decltype(T()) desired, bool, int order,
                                               int failure_order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    const T wanted = *expected, old = __nv_atomic_cas(word, wanted, desired, failure_order, order, scope);
    unsigned long long bits[2] = {};
    memcpy(&bits[0], &wanted, sizeof(T));
    memcpy(&bits[1], &old, sizeof(T));
    if (bits[0] != bits[1]) *expected = old;
    return bits[0] == bits[1];
}
template <class T>
__device__ bool __nv_atomic_compare_exchange(T *word, T *expected, const T *desired, bool weak, int order,
                                             int failure_order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    return __nv_atomic_compare_exchange_n(word, expected, *desired, weak, order, failure_order, scope);
}
