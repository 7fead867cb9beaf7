"""What only the host needs blocks no kernel, and a kernel that needs what is missing is never checked without it."""

import pytest

import warpsafe
from warpsafe.cli import main
from warpsafe.frontends import read_kernels
from warpsafe.frontends.inputs import Inputs
from warpsafe.frontends.source import CompileError, PartlyReadError, Source

HOST = """\
#include <solver/api.h>
#include <cublas_v2.h>
#include "helpers é.h"
template <class T> __global__ void fill(T *p) { p[threadIdx.x] = twice(1.f); }
__global__ void halves(__half *p, Tile tile) { p[tile.side()] = __float2half(1); }
static solver_t solver;
int modes[] = {
#ifdef _WIN32
    1};
#else
    POSIX_MODE};
#endif
void run(float *p, int mode) {
    plan_t plan = make_plan(solver);
    int steps = plan.steps;
#pragma unroll
    for (int i = 0; i < steps; i++) start(plan);
    switch (mode) {
    case 0: solve(plan, R"(})"); break;
#ifdef FAST
    case 1: if (mode) {
#else
    case 2: if (!mode) {
#endif
        fill << <1, 32>> >(p); }
    }
}
"""
HELPERS = """\
struct Tile {
    int n;
    Tile(solver_t from) : n{from.n} {}
    __device__ int side() const { return n; }
};
inline void start(plan_t plan) { solver_start(plan); }
__device__ inline float twice(float x) { return 2 * x; }
"""
DEVICE = """\
#include "missing.h"
__global__ void whole(int *p) { *p = 1; }
typedef word_t word;
__device__ int deep() { return LIMIT; }
__device__ int pick(word_t) { return 1; }
__device__ int pick(float) { return 2; }
template <class T> struct Traits { static const int n = 1; };
template <> struct Traits<int> { static const int n = WIDTH; };
struct Pair { word_t first; int second; };
const int N = 1;
namespace inner { const int N = WIDTH; __global__ void shadowed(int *p) { *p = N; } }
__global__ void in_body(int *p) { *p = 1; SYNC(); }
__global__ void in_callee(int *p) { *p = deep(); }
__global__ void in_signature(word_t *p) { *p = 1; }
__global__ void by_alias(int *p) { word x = 1; *p = x; }
__global__ void overloaded(int *p) { *p = pick(1u); }
__global__ void specialized(int *p) { *p = Traits<int>::n; }
__global__ void laid_out(Pair *p) { p->second = 1; }
KERNEL void by_macro(int *p) { p[threadIdx.x] = 1; }
"""
TEMPLATES = """\
template <typename T, int blockSize, bool IS_ON = false> __global__ void reverse(T *a) {
    __shared__ T s[blockSize];
    s[threadIdx.x] = a[threadIdx.x];
    a[threadIdx.x] = s[blockSize - 1 - threadIdx.x];
}
template <class T> __global__ void mask(T *a) { a[threadIdx.x] &= 1; }
template <int ROWS, int STEP> __global__ void tiled(int *a) { a[ROWS] = STEP; }
template <int ROWS, int STEP> __global__ void written(int *a) { a[ROWS] = STEP; }
template <class T> void host(int *a) { written<4, 2><<<1, 1>>>(a); }
"""


def read(text, name="kernel.cu", **options):
    return read_kernels(Source(name, text.encode(), **options))


def test_host_code_without_its_headers_is_left_out_and_the_headers_are_named(tmp_path):
    (tmp_path / "helpers é.h").write_text(HELPERS, encoding="utf-8")
    kernels = read(HOST, str(tmp_path / "main.cu"))
    assert [(kernel.name, kernel.position.line) for kernel in kernels] == [("fill<float>", 4), ("halves", 5)]
    assert "without `solver/api.h`, `cublas_v2.h`, which may set macros" in kernels[0].notes[0]


def test_each_kernel_that_needs_what_is_missing_is_refused_with_the_line_of_its_cause():
    with pytest.raises(PartlyReadError) as error:
        read(DEVICE)
    assert [kernel.name for kernel in error.value.kernels] == ["whole"]
    causes = {"inner::shadowed": 11, "in_body": 12, "in_callee": 4, "in_signature": 14, "by_alias": 3}
    causes |= {"overloaded": 5, "specialized": 8, "laid_out": 9, "by_macro": 19}
    assert error.value.refusals.keys() == causes.keys()
    for name, why in error.value.refusals.items():
        assert f"kernel.cu:{causes[name]}: " in why
        assert "`missing.h` was not found" in why


def test_a_missing_header_is_taken_from_the_repository_if_only_one_folder_has_it(tmp_path):
    def place(folder):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "sizes.h").write_text("constexpr int SIZE = 4;")

    text, name = "#include <sizes.h>\n__global__ void k(int *p) { p[SIZE] = 1; }", str(tmp_path / "k.cu")
    (tmp_path / ".git").mkdir()
    place("third_party/library/include")
    [kernel] = read(text, name, inputs=Inputs(name))
    assert kernel.notes[0].endswith("third_party/library/include")
    place("include")
    with pytest.raises(CompileError, match="SIZE"):
        read(text, name, inputs=Inputs(name))


def test_a_launch_is_kept_whose_context_holds_a_handle_of_cublas():
    [kernel] = read("""#include <cublas_v2.h>
    struct Context { cublasHandle_t handle = nullptr; int *p; ~Context() { cublasDestroy(handle); } };
    template <int N> __global__ void k(int *p) { *p = N; }
    void launch(Context &context) { k<77><<<1, 1>>>(context.p); }""")
    assert kernel.name == "k<77>"


def test_a_file_whose_only_kernel_needs_the_header_shows_that_error_and_not_those_of_the_host():
    with pytest.raises(CompileError) as error:
        read('void host() { other(); }\n#include "sizes.h"\n__global__ void k(int *p) { p[SIZE] = 1; }')
    assert "kernel.cu:3:31: error: use of undeclared identifier 'SIZE'" in str(error.value)
    assert "kernel.cu:2: note: 'sizes.h' file not found" in str(error.value)
    assert "other" not in str(error.value)


def test_an_error_in_a_host_function_is_noted_once_and_the_kernel_is_checked(tmp_path, capfd):
    (path := tmp_path / "old.cu").write_text(
        "void f() { cudaFree(); }\n__global__ void k(int *p) { *p = threadIdx.x; }"
    )
    assert main(["check", str(path)]) == 1
    assert capfd.readouterr().out.count(f"was left out: {path}:1: ") == 1


def test_a_template_that_nothing_launches_gets_an_instance_unless_its_numbers_are_unknown():
    with pytest.raises(PartlyReadError) as error:
        read(TEMPLATES, is_launch_guessed=True)
    names = [kernel.name for kernel in error.value.kernels]
    assert names == ["reverse<float, 128, false>", "mask<int>", "written<4, 2>"]
    assert list(error.value.templates) == ["tiled"]


def test_a_guessed_instance_is_checked(tmp_path):
    (path := tmp_path / "templates.cu").write_text(TEMPLATES)
    (result,) = warpsafe.check(path, kernel="reverse", targets=["nvidia-volta"]).results
    assert "data-race" in {finding.kind for finding in result.findings}
    assert "nothing launches this template" in result.notes[0]


def test_a_missing_header_does_not_keep_a_kernel_from_the_newer_gpu_that_it_needs():
    text = "#include <omp.h>\n__global__ void old(int *p) { *p = 1; }\n"
    text += "__global__ void wide(float4 *p) { atomicAdd(p, make_float4(1, 1, 1, 1)); }"
    assert [kernel.name for kernel in read(text)] == ["old", "wide"]
