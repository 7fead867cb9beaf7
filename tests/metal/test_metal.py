"""Metal's compute kernels: their values, their faults, and what is refused."""

import numpy as np
import pytest

import warpsafe
from warpsafe.frontends import read_kernels
from warpsafe.frontends.inputs import Inputs
from warpsafe.frontends.source import CompileError, PartlyReadError, Source

HEAD = """\
#include <metal_stdlib>
using namespace metal;
#define IDS uint t [[thread_index_in_threadgroup]], ushort lane [[thread_index_in_simdgroup]]
"""
RIGHT = """\
struct Params { uint count; packed_float3 offset; };
constant int STEP [[function_constant(0)]];
constant bool IS_ODD = STEP % 2 == 1;
constant int NEXT = STEP + IS_ODD;
float first(device const float *p) { return p[0]; }
float first(threadgroup const float *p) { return p[0]; }
template <class T> struct Target {};
template <class T> struct Target<device T *> { using Type = T; };
template <class T> struct Target<thread T *> { using Type = T; };

kernel void numbers(device const float *in [[buffer(0)]], constant Params &params, IDS,
                    ushort3 size [[threads_per_threadgroup]], uint2 at [[thread_position_in_grid]]) {
    assert(NEXT == 4 && params.count == 7 && all(size == ushort3(64, 1, 1)) && all(at == uint2(t, 0)));
    Target<device float4 *>::Type v(float2(t, 1), 2, 3);
    v.zw = v.yx * 2;
    v.g += .5h + 1e-1h * 0;
    assert(all(v == float4(t, 1.5, 2, 2 * t)) && int4(v).y == 1 && sizeof(float3) == 16 && sizeof(1.0) == 4);
    assert(dot(v.xyz, float3(1)) == t + 3.5f && length(params.offset + float3(3, 4, 0)) == 5 && first(in) == 0);
    assert(all(select(int2(1), int2(2), bool2(true, false)) == int2(2, 1)));
    assert(clamp(int(t), 3, 5) == min(max(t, 3u), 5u));
    assert((float2x2(1, 2, 3, 4) * float2(1, t)).y == 2 + 4 * t && as_type<uint>(half2(1, 0)) == 0x3c00);
    assert(float(bfloat(257.f)) == 256 && clz(uchar(1)) == 7 && 1u << (32 + t % 2) == 1 + t % 2);
    assert(precise::sqrt(4.h) == 2);
    constexpr float4 braced = {1};
    const uint3 two = {t, 2}, copied = {two};
    assert(all(braced == float4(1, 0, 0, 0)) && all(int2{3} == int2(3, 0)) && all(copied == uint3(t, 2, 0)));
}

kernel void waves(IDS) {
    assert(simd_sum(t) == (t - lane) * 32 + 496 && simd_prefix_exclusive_sum(1) == lane && simd_max(-int(lane)) == 0);
    assert(simd_shuffle_down(t, 3) == (lane < 29 ? t + 3 : t) && simd_shuffle_up(t, 3) == (lane < 3 ? t : t - 3));
    assert(simd_shuffle_and_fill_up(int(lane), -int(lane), 2, 8) == (lane % 8 < 2 ? -lane - 6 : lane - 2));
    assert(simd_shuffle_rotate_down(lane, 1) == (lane + 1) % 32 && simd_shuffle_xor(float2(t, 0), 1).x == (t ^ 1));
    assert(quad_sum(1) == 4 && quad_broadcast(t, 2) == (t & ~3) + 2 && ulong(simd_ballot(lane < 3)) == 7);
    assert(simd_is_first() == !lane && simd_all(t < 64) && !simd_any(t > 64) && simd_broadcast_first(t) == t - lane);
}

template <typename T> [[kernel]] void product(device const T *in, threadgroup T *tile [[threadgroup(0)]], IDS) {
    simdgroup_matrix<T, 8, 8> a, b, sum(1);
    simdgroup_load(a, in);
    simdgroup_load(b, in, 8, ulong2(0), true);
    simdgroup_multiply_accumulate(sum, a, b, sum);
    if (t < 32) simdgroup_store(sum, tile);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    T expected = t / 8 == t % 8;
    for (int k = 0; k < 8; k++) expected += in[t / 8 * 8 + k] * in[t % 8 * 8 + k];
    assert(tile[t] == expected);
}
template [[host_name("product_" "f32")]] [[kernel]] decltype(product<float>) product<float>;

kernel void counted(texture2d<half, access::read_write> picture [[texture(0)]], IDS) {
    threadgroup atomic_uint count;
    if (t == 0) atomic_store_explicit(&count, 0, memory_order_relaxed);
    picture.write(half4(t), uint2(t, 0));
    threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_texture);
    uint seen = atomic_load_explicit(&count, memory_order_relaxed), part = picture.read(uint2(63 - t, 0)).a;
    while (!atomic_compare_exchange_weak_explicit(&count, &seen, seen + part,
                                                  memory_order_relaxed, memory_order_relaxed)) {}
    threadgroup_barrier(mem_flags::mem_threadgroup);
    assert(atomic_load_explicit(&count, memory_order_relaxed) == 2016 && picture.get_width() == 64);
    constexpr sampler blending(coord::pixel, filter::linear), repeating(address::repeat);
    constexpr sampler mirroring(address::mirrored_repeat), bordered(address::clamp_to_zero, mag_filter::linear);
    assert(picture.sample(blending, float2(2.75, 0.5)).x == 2.25 && picture.sample(blending, float2(99, 0)).x == 63);
    assert(picture.sample(repeating, float2(1.25, 0)).x == 16 && picture.sample(mirroring, float2(1.25, 0)).x == 47);
    assert(picture.sample(bordered, float2(1, 0.5)).x == 31.5);
}
"""
WRONG = """\
#define SHARED threadgroup
kernel void other_memory(device int *out, IDS) {
    SHARED int slots[64];
    slots[t] = 1; threadgroup_barrier(mem_flags::mem_device); out[t] = slots[63 - t];
}
kernel void too_narrow(device int *out, threadgroup int *slots, IDS) {
    slots[t] = 1; simdgroup_barrier(mem_flags::mem_threadgroup); out[t] = slots[63 - t];
}
kernel void skipped(device int *out, IDS) { if (t < 9) threadgroup_barrier(mem_flags::mem_none); out[t] = 1; }
kernel void unequal(device int *out, IDS) { out[t] = simd_shuffle_down(t, lane % 2); }
kernel void inactive(device int *out, IDS) { if (lane) out[t] = simd_shuffle(t, 0); }
kernel void few(device float *out, IDS) { if (t < 9) simdgroup_store(simdgroup_float8x8(1), out); }
kernel void unset(device int *out, IDS) { threadgroup int word; out[t] = word; }
kernel void outside(texture2d<float, access::write> picture, IDS) { picture.write(1, uint2(t + 1, 0)); }
kernel void returned(device int *out, IDS) { if (t > 9) return; threadgroup_barrier(mem_flags::mem_none); out[t] = 1; }
kernel void partial(device int *out, IDS) {
    if (lane < 9) simdgroup_barrier(mem_flags::mem_none);
    threadgroup_barrier(mem_flags::mem_none); out[t] = 1;
}
kernel void fewer(device int *out, IDS) {
    if (t < 32) simdgroup_barrier(mem_flags::mem_none);
    for (int i = 0; i < lane % 3; i++) simdgroup_barrier(mem_flags::mem_none);
    out[t] = 1;
}
"""
PARTLY = """\
int pick(device int *) { return 1; }
int pick(threadgroup int *) { return 2; }
kernel void whole(device int *out) { *out = 1; }
kernel void by_space(device int *out) { threadgroup int word; *out = pick(&word); }
kernel void cube(texturecube<float> sky) {}
kernel void staged(uint2 origin [[stage_in_grid_origin]]) {}
template <class T> kernel void never(device T *out) { *out = 1; }
fragment float4 shade(depth2d<float> depth) { return 0; }
"""


def results(text, **options):
    report = warpsafe.check(HEAD + text, groups=1, group_size=64, shared_bytes=256, **options)
    return {result.kernel: result for result in report.results}


def read(text):
    return read_kernels(Source("k.metal", (HEAD + text).encode()))


def test_values_are_those_of_the_specification():
    found = results(RIGHT, args={"in": np.arange(64, dtype="f4"), "params.count": 7, "STEP": 3})
    assert list(found) == ["numbers", "waves", "product_f32", "counted"]
    for result in found.values():
        assert (result.target, result.findings, result.verdict in ("pass", "proved")) == ("apple", (), True)


def test_each_fault_is_found_at_its_line():
    found = {name: {(x.kind, x.locations[0].line) for x in each.findings} for name, each in results(WRONG).items()}
    assert {name: min(faults, default=None) for name, faults in found.items()} == {
        "other_memory": ("data-race", 7),
        "too_narrow": ("data-race", 10),
        "skipped": ("barrier-divergence", 12),
        "unequal": ("subgroup-misuse", 13),
        "inactive": ("subgroup-misuse", 14),
        "few": ("subgroup-misuse", 15),
        "unset": ("uninitialized-read", 16),
        "outside": ("out-of-bounds", 17),
        "returned": None,
        "partial": ("barrier-divergence", 21),
        "fewer": None,
    }


HAND_OVER = """\
#define HAND_OVER(name, Writer, Reader, order, scope) \\
    kernel void name(device int *data, coherent device atomic_int *count, device int *out, IDS, \\
                     uint group [[threadgroup_position_in_grid]]) { \\
        ((Writer int *)data)[group] = 1; \\
        atomic_thread_fence(mem_flags::mem_device, memory_order_##order, thread_scope_##scope); \\
        bool coherent = atomic_fetch_add_explicit(count, 1, memory_order_relaxed); \\
        atomic_thread_fence(mem_flags::mem_device, memory_order_##order, thread_scope_##scope); \\
        if (coherent) *out = ((Reader int *)data)[1 - group]; \\
    }
#define COHERENT coherent(device) device
HAND_OVER(right, COHERENT, COHERENT, seq_cst, device)
HAND_OVER(plain, device, device, seq_cst, device)
HAND_OVER(plain_reader, COHERENT, volatile device, seq_cst, device)
HAND_OVER(narrow, COHERENT, COHERENT, seq_cst, threadgroup)
HAND_OVER(relaxed, COHERENT, COHERENT, relaxed, device)
"""


def test_a_fence_carries_what_is_coherent_as_far_as_its_scope():
    report = warpsafe.check(HEAD + HAND_OVER, groups=2, group_size=1)
    causes = {result.kernel: {each.cause for each in result.findings} for result in report.results}
    assert causes == {
        "right": set(),
        "plain": {"missing-coherent"},
        "plain_reader": {"missing-coherent"},
        "narrow": {"narrow-scope"},
        "relaxed": {"missing-fence"},
    }


def test_a_kernel_that_is_refused_leaves_the_others():
    with pytest.raises(PartlyReadError) as error:
        read(PARTLY)
    assert [kernel.name for kernel in error.value.kernels] == ["whole"]
    lines = {name: why.split(":")[1] for name, why in (error.value.refusals | error.value.templates).items()}
    assert lines == {"by_space": "5", "cube": "8", "staged": "9", "never": "10"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('#include "absent.h"', "k.metal:4:1: error: 'absent.h' file not found"),
        ("kernel void k(device int *out) {\n  *out  =  absent; }", "k.metal:5:12: error: use of undeclared identifier"),
    ],
)
def test_an_error_has_the_line_of_the_source(text, complaint):
    with pytest.raises(CompileError, match=complaint):
        read(text)


LIBRARY = """\
#include "project/kernels/step.h"
namespace metal {
inline bfloat simd_sum(bfloat x) { return static_cast<bfloat>(__metal_simd_sum(static_cast<float>(x))); }
}
struct Log { constexpr Log(constant char *) constant {} };
static constant constexpr const int TIMES [[function_constant(0)]];
void add(device float *to, int first, int second, int trips) {
    *to += first;
    if (trips > 1) add(to, second, first, trips - 1);
}
template <int N> [[kernel, max_total_threads_per_threadgroup(N * 32)]] void sums(device float *out, IDS) {
    const bfloat n = N;
    out[t] = simd_sum(t ? n : n + n - 3) * TIMES + (bfloat(256) + bfloat(1) - 256);
    add(out + t, 1, STEP - 2, 3);
}
kernel void plain(device float *out, IDS) { out[t] = 0; }
#define INSTANCE(N) template [[host_name("sums_" #N)]] [[kernel]] decltype(sums<N>) sums<N>;
INSTANCE(1) INSTANCE(2) INSTANCE(3)
"""


def test_a_library_is_read_where_it_lies_a_batch_of_instances_at_a_time(tmp_path, monkeypatch):
    (folder := tmp_path / "project" / "kernels").mkdir(parents=True)
    (folder / "step.h").write_text("#define STEP 5")
    (path := folder / "sums.metal").write_text(HEAD + LIBRARY)
    launch = {"groups": 1, "group_size": 32, "subgroup_size": 32, "args": {"out": "float[32]", "TIMES": 2}}
    (result,) = warpsafe.check(path, kernel="sums_3", expect="all(out == 197)", **launch).results
    assert not result.findings
    assert ["private functions" in note for note in result.notes] == [True]
    monkeypatch.setattr("warpsafe.frontends.metal.BATCH", 2)
    kernels = read_kernels(Source(str(path), path.read_bytes(), inputs=Inputs(str(path))))
    assert {x.name: x.most_lanes for x in kernels} == {"plain": None, "sums_1": 32, "sums_2": 64, "sums_3": 96}
