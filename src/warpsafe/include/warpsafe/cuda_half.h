// warpsafe's primitives for CUDA, with those on __half and __nv_bfloat16. They are apart because NVIDIA's headers for
// these types take long to compile. Every sum is kept as a float, and rounded once, when it is given back.
#ifndef WS_CUDA_HALF_H
#define WS_CUDA_HALF_H

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "cuda.h"

// ---- Each type's 16 bits, as the bits of a float and back

struct wsi_half {
    static __device__ uint widen(unsigned short bits) { return ws_bits(__half2float(__ushort_as_half(bits))); }
    static __device__ unsigned short narrow(uint bits) { return __half_as_ushort(__float2half_rn(ws_float(bits))); }
};

struct wsi_bfloat16 {
    static __device__ uint widen(unsigned short bits) { return (uint)bits << 16; }
    static __device__ unsigned short narrow(uint bits) {
        return __bfloat16_as_ushort(__float2bfloat16_rn(ws_float(bits)));
    }
};

// ---- An array of them, which the functions over arrays take for one of floats

template <class Format> struct wsi_narrow_value {
    unsigned short *bits;
    __device__ operator uint() const { return Format::widen(*bits); }
    __device__ void operator=(uint value) const { *bits = Format::narrow(value); }
};

template <class Format> struct wsi_narrow_array {
    unsigned short *bits;
    __device__ wsi_narrow_array operator+(uint distance) const { return {bits + distance}; }
    __device__ wsi_narrow_value<Format> operator*() const { return {bits}; }
    // The address that it would have in an array of floats, for WSI_HAS_QUADS.
    __device__ explicit operator ws_u64() const { return 2 * (ws_u64)bits; }
};

template <class Format> WSI_FUNCTION wsi_quad wsi_read_quad(wsi_narrow_array<Format> values) {
    ushort4 bits = *(const ushort4 *)values.bits;
    return make_uint4(Format::widen(bits.x), Format::widen(bits.y), Format::widen(bits.z), Format::widen(bits.w));
}

template <class Format> WSI_FUNCTION void wsi_write_quad(wsi_narrow_array<Format> results, wsi_quad quad) {
    *(ushort4 *)results.bits =
        make_ushort4(Format::narrow(quad.x), Format::narrow(quad.y), Format::narrow(quad.z), Format::narrow(quad.w));
}

// ---- Atomics

#if __CUDA_ARCH__ >= 700
WSI_FUNCTION unsigned short wsi_load_16(unsigned short *place) {
    unsigned short bits;
    asm volatile("ld.relaxed.gpu.u16 %0, [%1];" : "=h"(bits) : "l"(place) : "memory");
    return bits;
}
WSI_FUNCTION unsigned short wsi_cas_16(unsigned short *place, unsigned short expected, unsigned short bits) {
    return atomicCAS(place, expected, bits);
}
#else
// Pascal has no atomic on 16 bits, so these use the word that holds them.
WSI_FUNCTION ws_ptr wsi_word_of(unsigned short *place) { return (ws_ptr)(place - (ws_u64)place / 2 % 2); }
WSI_FUNCTION uint wsi_shift_of(unsigned short *place) { return 8 * (uint)((ws_u64)place % 4); }

WSI_FUNCTION unsigned short wsi_load_16(unsigned short *place) {
    return (unsigned short)(ws_load(wsi_word_of(place)) >> wsi_shift_of(place));
}
WSI_FUNCTION unsigned short wsi_cas_16(unsigned short *place, unsigned short expected, unsigned short bits) {
    uint shift = wsi_shift_of(place), seen = ws_load(wsi_word_of(place));
    while ((unsigned short)(seen >> shift) == expected) {
        uint found = atomicCAS(wsi_word_of(place), seen, seen ^ (uint)(expected ^ bits) << shift);
        if (found == seen) break;
        seen = found;
    }
    return (unsigned short)(seen >> shift);
}
#endif

template <class Format> WSI_FUNCTION unsigned short wsi_apply_16(uint op, unsigned short old, unsigned short offered) {
    uint held = Format::widen(old), value = Format::widen(offered);
    if (op == WS_ADD) return Format::narrow(wsi_combine(WSI_FLOAT + WS_ADD, held, value));
    return wsi_better(WSI_FLOAT + op, held, value) == held ? old : offered;
}

template <class Format> WSI_FUNCTION unsigned short wsi_atomic_16(uint op, void *pointer, unsigned short offered) {
    unsigned short *place = (unsigned short *)pointer, seen = wsi_load_16(place);
    while (true) {
        unsigned short next = wsi_apply_16<Format>(op, seen, offered);
        unsigned short found = next == seen ? seen : wsi_cas_16(place, seen, next);
        if (found == seen) return seen;
        seen = found;
    }
}

WSI_FUNCTION __half wsi_atomic_half(uint op, __half *pointer, __half value) {
#if __CUDA_ARCH__ >= 700
    if (op == WS_ADD) return atomicAdd(pointer, value);
#endif
    return __ushort_as_half(wsi_atomic_16<wsi_half>(op, pointer, __half_as_ushort(value)));
}

WSI_FUNCTION __nv_bfloat16 wsi_atomic_bfloat16(uint op, __nv_bfloat16 *pointer, __nv_bfloat16 value) {
#if __CUDA_ARCH__ >= 900
    if (op == WS_ADD) return atomicAdd(pointer, value);
#endif
    return __ushort_as_bfloat16(wsi_atomic_16<wsi_bfloat16>(op, pointer, __bfloat16_as_ushort(value)));
}

// ---- The public functions

#define WSI_NARROW_ATOMIC(name, inner, type, op) \
    WSI_FUNCTION type name(type *pointer, type value) { return inner(op, pointer, value); }

WSI_NARROW_ATOMIC(ws_atomic_add_half, wsi_atomic_half, __half, WS_ADD)
WSI_NARROW_ATOMIC(ws_atomic_min_half, wsi_atomic_half, __half, WS_MIN)
WSI_NARROW_ATOMIC(ws_atomic_max_half, wsi_atomic_half, __half, WS_MAX)
WSI_NARROW_ATOMIC(ws_atomic_add_bfloat16, wsi_atomic_bfloat16, __nv_bfloat16, WS_ADD)
WSI_NARROW_ATOMIC(ws_atomic_min_bfloat16, wsi_atomic_bfloat16, __nv_bfloat16, WS_MIN)
WSI_NARROW_ATOMIC(ws_atomic_max_bfloat16, wsi_atomic_bfloat16, __nv_bfloat16, WS_MAX)

#define WSI_HALF_BITS(value) wsi_half::widen(__half_as_ushort(value))
#define WSI_HALF_OF(bits) __ushort_as_half(wsi_half::narrow(bits))
#define WSI_BFLOAT16_BITS(value) wsi_bfloat16::widen(__bfloat16_as_ushort(value))
#define WSI_BFLOAT16_OF(bits) __ushort_as_bfloat16(wsi_bfloat16::narrow(bits))

WSI_GROUP_FUNCTIONS(__half, WSI_FLOAT, WSI_HALF_BITS, WSI_HALF_OF, ws_subgroup_reduce_half, ws_subgroup_scan_half,
                    ws_group_reduce_half, ws_group_scan_half)
WSI_GROUP_FUNCTIONS(__nv_bfloat16, WSI_FLOAT, WSI_BFLOAT16_BITS, WSI_BFLOAT16_OF, ws_subgroup_reduce_bfloat16,
                    ws_subgroup_scan_bfloat16, ws_group_reduce_bfloat16, ws_group_scan_bfloat16)

#define WSI_NARROW_DEVICE_FUNCTION(name, inner, type, Format) \
    WSI_FUNCTION void name(ws_group group, uint op, ws_ptr state, const type *values, uint count, type *results) { \
        wsi_narrow_array<Format> from = {(unsigned short *)values}, to = {(unsigned short *)results}; \
        inner(group, WSI_FLOAT + op, state, from, count, to); \
    }

WSI_NARROW_DEVICE_FUNCTION(ws_device_reduce_half, wsi_device_reduce, __half, wsi_half)
WSI_NARROW_DEVICE_FUNCTION(ws_device_reduce_bfloat16, wsi_device_reduce, __nv_bfloat16, wsi_bfloat16)
WSI_NARROW_DEVICE_FUNCTION(ws_device_scan_half, wsi_device_scan, __half, wsi_half)
WSI_NARROW_DEVICE_FUNCTION(ws_device_scan_bfloat16, wsi_device_scan, __nv_bfloat16, wsi_bfloat16)

#endif
