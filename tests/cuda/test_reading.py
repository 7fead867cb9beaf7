"""CUDA files as people write them, and what is said of those that cannot be read."""

import numpy as np
import pytest
from support import run

import warpsafe
from warpsafe.errors import InputError
from warpsafe.frontends import read_kernels
from warpsafe.frontends.source import PartlyReadError, Source
from warpsafe.ir import Op, Order, Position, Space
from warpsafe.passes import prepare

SEVERAL = """
namespace outer::inner { __global__ void nested(int *p) { *p = 1; } }
static __global__ void unused(int *p) { *p = 2; }
__global__ void fill(int *p) { *p = 3; }
__global__ void fill(float *p) { *p = 4; }
template <class T, int N> __global__ void scale(T *p) { *p *= N; }
int main() { scale<float, 2><<<1, 1>>>(nullptr); scale<int, 3><<<dim3(1, 2), 1, 0, 0>>>(nullptr); }
"""


def read(text, name="kernel.cu", **options):
    return read_kernels(Source(name, text if isinstance(text, bytes) else text.encode(), **options))


def refusal(text, **options):
    with pytest.raises(InputError) as error:
        read(text, **options)
    return str(error.value)


def run_cuda(text, group_size=1, **args):
    return run(text, "cuda", group_size=group_size, target="nvidia-volta", **args)


@pytest.mark.parametrize(
    ("wanted", "names"),
    [
        (None, ["outer::inner::nested", "unused", "fill", "fill#2", "scale<float, 2>", "scale<int, 3>"]),
        ("nested", ["outer::inner::nested"]),
        ("fill#2", ["fill#2"]),
        ("scale", ["scale<float, 2>", "scale<int, 3>"]),
        ("scale<short,2+5>", ["scale<short, 7>"]),
    ],
)
def test_kernels_are_found_by_their_names_in_the_source(wanted, names):
    assert [kernel.name for kernel in read(SEVERAL, kernel=wanted)] == names


def test_a_missing_kernel_is_explained():
    assert "its kernels are outer::inner::nested, unused" in refusal(SEVERAL, kernel="absent")
    assert "--kernel 'reduce<float, 256>'" in refusal("template <class T> __global__ void k(T *) {}")
    assert "--kernel:1:" in refusal("template <class T> __global__ void k(T *) {}", kernel="k<Unknown>")


def test_host_code_and_includes(tmp_path):
    folder = tmp_path / "my kernels"
    folder.mkdir()
    (folder / "math_functions.h").write_text("\n__device__ void put(int *p) { atomicAdd(p, STEP); }")
    text = """#include <iostream>
        #include <vector>
        #include <cuda_runtime.h>
        #include "math_functions.h"
        __global__ void k(int *p) { /* é */ put(p); }
        int main() {
            int *p;
            cudaMallocManaged(&p, 4);
            k<<<1, 1>>>(p);
            std::cout << std::vector<int>(p, p + 1)[0] << cudaGetErrorString(cudaDeviceSynchronize());
        }"""
    name = str(folder / "é.cu")
    (kernel,) = read(text.replace("\n", "\r\n").encode("utf-8-sig"), name, defines=("STEP=2",))
    (update,) = (each for each in prepare(kernel).instructions() if each.op is Op.UPDATE)
    assert update.position == Position(str(folder / "math_functions.h"), 2, 31, Position(name, 5, 45))
    assert update.args[1].bits == 2


def test_all_of_cub_and_thrusts_containers_can_be_included():
    text = """#include <cub/cub.cuh>
        #include <thrust/device_vector.h>
        __global__ void k(int *p) {
            using Sum = cub::WarpReduce<int>;
            __shared__ Sum::TempStorage storage;
            int sum = Sum(storage).Sum(threadIdx.x);
            if (threadIdx.x == 0) *p = sum;
        }"""
    assert run_cuda(text, group_size=32, p="int[1]")["p"][0] == sum(range(32))


def test_the_architecture_and_a_newer_standard_can_be_had():
    text = "template <class T> requires true __device__ T same(T x) { return x; }\n"
    text += "__global__ void k(int *p) { *p = same(__CUDA_ARCH__); }"
    for defines, expected in (((), 800), (("__CUDA_ARCH__=600",), 600)):
        (kernel,) = read(text, defines=defines)
        assert [each.args[1].bits for each in prepare(kernel).instructions() if each.op is Op.STORE] == [expected]


def test_structs_and_variables_are_arguments():
    text = """
        struct Matrix { short rows; float scale; float *cells; };
        struct Settings { const int *tables[2]; int which; };
        __constant__ Settings settings;
        __constant__ int bias[2] = {100, 200};
        __device__ int calls = 5;
        __global__ void k(Matrix m, bool doubles, int3 at, int) {
            m.cells[at.y] = m.rows * m.scale * (doubles + 1) + settings.tables[settings.which][0] + bias[1];
            ++calls;
        }"""
    args = {"m.rows": 3, "m.scale": 0.5, "m.cells": np.zeros(2, np.float32), "doubles": 1, "at.y": 1}
    results = run_cuda(text, **args, **{"settings.tables.1": np.array([40], np.int32), "settings.which": 1})
    assert results["m.cells"].tolist() == [0, 243]
    assert results["calls"] == 6


def test_a_device_pointer_is_a_buffer_unless_the_kernel_may_set_it():
    text = """
        __device__ struct { int count; int *items; } queue;
        static __device__ int *input, *assigned, *passed;
        __device__ void point(int *&pointer, int *target) { pointer = target; }
        __global__ void k() {
            assigned = input + 1;
            point(passed, input + 2);
            queue.items[queue.count++] = *input + *assigned + *passed;
        }"""
    results = run_cuda(text, input="int[3]:1,20,300", **{"queue.items": "int[2]", "queue.count": 1})
    assert results["queue.items"].tolist() == [0, 321]
    assert results["queue.count"] == 2


def test_every_extern_shared_array_is_the_same_memory():
    text = """
        namespace pool { extern __shared__ unsigned char bytes[]; }
        __global__ void k(int *out) {
            extern __shared__ int words[];
            words[1] = 0x0700;
            out[0] = pool::bytes[5];
            asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(out[1]));
        }"""
    (kernel,) = read(text)
    assert [(each.name, each.size) for each in kernel.arguments if each.space is Space.SHARED] == [("words", None)]
    assert run_cuda(text, words="int[6]", out="int[2]")["out"].tolist() == [7, 24]


def test_a_shared_variables_constructor_is_not_run():
    text = """
        struct Counter { int n; __device__ Counter() : n(9) {} };
        __global__ void k(int *out) {
            for (int i = 0; i < 2; ++i) { static __shared__ Counter counters[2][2]; // kept between trips
                counters[1][1].n = i ? counters[1][1].n + 1 : 20;
                *out = counters[1][1].n;
            }
        }"""
    assert run_cuda(text, out="int[1]")["out"][0] == 21


def test_intrinsics_without_a_mask():
    text = """
        __global__ void k(long long *out) {
            int t = threadIdx.x;
            out[t] = __shfl_down((long long)t << 32, 1, 8) + __shfl(t, 3) + (int)__shfl_xor((float)t, 1);
            if (t < 4) out[32 + t] = __ballot(t & 1) + 100 * __any(t == 3) + 1000 * __all(t < 4) + __shfl_up(t, 2);
        }"""
    out = run_cuda(text, 32, out="long[36]")["out"]
    assert out[:32].tolist() == [(min(t + 1, t | 7) << 32) + 3 + (t ^ 1) for t in range(32)]
    assert out[32:].tolist() == [1110, 1111, 1110, 1111]


def test_the_old_fences_are_sequentially_consistent():
    text = """__global__ void k(int *p) {
        while (!atomicExch(p, 1));
        __threadfence();
        asm volatile("membar.cta; fence.sc.sys; fence.gpu; fence.release.gpu;");
    }"""
    orders = [each.sync.order for each in prepare(*read(text)).instructions() if each.op is Op.FENCE]
    assert orders == [Order.SEQ_CST] * 3 + [Order.ACQ_REL, Order.RELEASE]


def test_maths_agrees_with_numpy():
    x = np.linspace(0.1, 0.9, 8, dtype=np.float32)
    functions = {
        "expf(x) + __expf(x) + exp10f(x)": 2 * np.exp(x) + 10**x,
        "std::log(x) + __log2f(x) + log1p((double)x)": np.log(x) + np.log2(x) + np.log1p(x),
        "pow(x, 3) + __powf(x, 0.5f) + rsqrtf(x) + rcbrt(x)": x**3 + x**0.5 + x**-0.5 + x ** (-1 / 3),
        "sinpif(x) + __cosf(x) + atan2f(x, 2) + tanh(x)": np.sin(np.pi * x) + np.cos(x) + np.arctan2(x, 2) + np.tanh(x),
        "norm3df(x, 1, 2) + std::abs(-x) + __fdividef(1, x)": np.sqrt(x * x + 5) + x + 1 / x,
        "normcdff(x) + normcdff(-x) + erff(x) + erfcf(x)": 2 + 0 * x,
        "(sincosf(x, &s, &c), s - c)": np.sin(x) - np.cos(x),
    }
    stores = "".join(f"out[{8 * row} + threadIdx.x] = {call};" for row, call in enumerate(functions))
    text = f'__global__ void k(float *in, float *out) {{ float x = in[threadIdx.x], s, c; printf("%f", x); {stores} }}'
    out = run_cuda(text, 8, **{"in": x, "out": np.zeros((len(functions), 8), np.float32)})["out"]
    np.testing.assert_allclose(out, list(functions.values()), rtol=1e-5, atol=1e-6)


def test_video_instructions_sum_absolute_differences():
    text = """__global__ void k(int *p) {
        asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %3;" : "=r"(p[0]) : "r"(0xff000102), "r"(0x01000005), "r"(1000));
        asm("vabsdiff2.s32.s32.u32.add %0, %1, %2, %3;" : "=r"(p[1]) : "r"(0xffff0002), "r"(0xffff0005), "r"(0));
    }"""
    assert run_cuda(text, p="int[2]")["p"].tolist() == [1000 + 254 + 1 + 3, 65536 + 3]


def test_registers_outlive_an_asm_statement_and_the_clock_runs():
    text = """
        __global__ void k(int *p) {
            asm volatile("{ .reg .b32 kept; mov.b32 kept, 6;");
            asm volatile("{ .reg .b32 kept; mov.b32 kept, 1; }");
            asm volatile("add.s32 %0, kept, %1; }" : "=r"(*p) : "n"(-2));
            for (long long start = clock64(); clock64() - start < 5000;) __nanosleep(100);
        }"""
    assert run_cuda(text, p="int[1]")["p"][0] == 4


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('asm("discard.global.L2 [%0], 128;" :: "l"(p));', "the PTX instruction `discard.global.L2` is not modelled"),
        ('asm("mov.u32 %0, %%smid;" : "=r"(*p));', "the PTX register `%smid`"),
        ('asm("add.s32 %0, %0;" : "+r"(*p));', "`add.s32` with these operands"),
        ('asm("bra AWAY;");', "a jump to `AWAY`"),
        ("*p = cyl_bessel_i0(1.0f);", "`cyl_bessel_i0f`, which `cyl_bessel_i0` uses, has no body"),
        ("(*(void (**)())p)();", "a function pointer that only the host could set"),
        ("*p = absent;", "error: use of undeclared identifier 'absent'"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name_and_line(body, cause):
    message = refusal(f"__global__ void k(int *p) {{\n{body} }}")
    assert "kernel.cu:2:" in message
    assert cause in message


def test_what_cuda_12_removed_is_read():
    text = """
        texture<float, 2> picture;
        texture<uchar4, 1, cudaReadModeNormalizedFloat> colours;
        __device__ float green(const texture<uchar4, 1, cudaReadModeNormalizedFloat> from) {
            return tex1Dfetch(from, 0).y;
        }
        __global__ void k(float *p) {
            __device__ __shared__ float texel;
            texel = tex2D(picture, 1.5f, 0.5f);
            p[0] = texel;
            p[1] = saturate(green(colours));
        }
        void bind(uchar4 *data) { picture.normalized = 0; cudaBindTexture(0, colours, data); }"""
    args = {"picture": "float[8]:iota", "picture.size": "2,1,1", "colours": "float[4]:iota", "p": "float[2]"}
    report = warpsafe.check(text, groups=1, group_size=1, args=args, expect="p[0] == 4 and p[1] == 1")
    assert report.exit_code == 0


@pytest.mark.parametrize(
    ("type", "one", "verdict"), [("half2", "half(1), half(1)", "pass"), ("half", "1", "unsupported")]
)
def test_pascal_adds_pairs_of_halves_only(type, one, verdict):
    text = f"#include <cuda_fp16.h>\n__global__ void k({type} *p) {{ atomicAdd(p, {type}({one})); }}"
    launch = {"groups": 2, "group_size": 40, "args": {"p": "half[2]"}, "expect": "p[0] == p[1] == 80"}
    assert warpsafe.check(text, targets="nvidia-pascal", schedules=4, **launch).results[0].verdict == verdict


def test_a_launch_from_the_device_is_refused_and_leaves_the_other_kernels():
    text = "__global__ void child(int *p) { *p = 1; }\n__global__ void parent(int *p) { child<<<1, 1>>>(p); }"
    with pytest.raises(PartlyReadError, match=r"kernel.cu:2: .*from the device") as error:
        read(text)
    assert [kernel.name for kernel in error.value.kernels] == ["child"]


def test_guesses_suit_a_thread_rank_an_assertion_and_a_graph_condition():
    text = """
        #include <cooperative_groups.h>
        __global__ void k(int *p, int n, cudaGraphConditionalHandle handle) {
            assert(blockIdx.x * blockDim.x + threadIdx.x < n);
            if (cooperative_groups::this_thread_block().thread_rank() == 0) p[blockIdx.x] += 1;
            cudaGraphSetConditional(handle, 1);
        }"""
    (result,) = warpsafe.check(text, targets="nvidia-volta").results
    assert (result.verdict, len(result.launch.group_size)) == ("pass", 1)


def test_the_c_librarys_inner_names_tell_a_floats_class():
    text = """__global__ void k(float *x, int *p) {
        float y = x[threadIdx.x];
        p[threadIdx.x] = __isnanf(y) + 2 * __isinf(y) + 4 * __finitef(y) * __isnan(nan("")); }"""
    x = np.array([np.nan, np.inf, 1], np.float32)
    assert run_cuda(text, group_size=3, x=x, p=np.zeros(3, np.int32))["p"].tolist() == [1, 2, 4]


def test_a_tensor_core_instruction_is_refused_by_name():
    text = '__global__ void k(int *p) { asm("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%0];" : "+r"(p[0])); }'
    with pytest.raises(warpsafe.InputError, match=r":1: the tensor core instruction `tcgen05"):
        warpsafe.check(text)


@pytest.mark.parametrize("gap", ["", " ", "\n  "])
def test_operands_need_no_comma_between_them(gap):
    text = f'__global__ void k(int *p) {{ asm("add.s32 %0, %1, %2;" : "=r"(p[0]) : "r"(3){gap}"r"(4)); }}'
    assert run_cuda(text, group_size=1, p=np.zeros(1, np.int32))["p"].tolist() == [7]


def test_a_register_needs_only_one_percent_sign():
    text = '__global__ void k(int *p) { int lane; asm("mov.u32 %0, %laneid;" : "=r"(lane)); p[threadIdx.x] = lane; }'
    assert run_cuda(text, group_size=3, p=np.zeros(3, np.int32))["p"].tolist() == [0, 1, 2]
