"""What a file's own launches say of its kernels."""

import warpsafe
from warpsafe.frontends import read_kernels
from warpsafe.frontends.source import Source

LAUNCHES = """\
#include <missing.h>
#define SIDE 16
namespace v2 { template <int N> __global__ void tiled(int *a) { *a = N; } }
static __global__ void either(int *a) { *a = 1; }
extern "C" __global__ void passed(int *a) { *a = 1; }
__global__ void open_ended(int *a) { *a = 1; }
__global__ void never(int *a) { *a = 1; }
int *choose(int *);
static void helper(int *a, int threads) { passed<<<4, threads, threads * sizeof(int)>>>(a); }
void host(int *a, int n) {
    missing_call();
    dim3 block(SIDE, SIDE);
    block.y /= 2;
    int threads = 256;
    if (n > 9) v2::tiled<1><<<(n + threads - 1) / threads, block>>>(n > 20 ? choose(a) : a);
    else v2::tiled<2><<<dim3(n, 2), threads, n>>>(a);
    if (n > 3) either<<<1, 32>>>(a); else either<<<1, 64>>>(a);
    helper(a, 128);
    open_ended<<<1, n>>>(a);
}
"""


def test_constant_sizes_reach_the_instance_that_is_launched_with_them():
    kernels = read_kernels(Source("k.cu", LAUNCHES.encode(), is_launch_guessed=True))
    assert {kernel.name: set(kernel.written_launches) for kernel in kernels} == {
        "v2::tiled<1>": {((None, 1, 1), (16, 8, 1), 0)},
        "v2::tiled<2>": {((None, 2, 1), (256, 1, 1), None)},
        "either": {((1, 1, 1), (32, 1, 1), 0), ((1, 1, 1), (64, 1, 1), 0)},
        "passed": {((4, 1, 1), (128, 1, 1), 512)},
        "open_ended": {((1, 1, 1), (None, 1, 1), 0)},
        "never": set(),
    }


def test_a_guess_takes_the_block_size_of_the_launch(tmp_path):
    (path := tmp_path / "k.cu").write_text(
        "__global__ void k(int *a) { a[blockIdx.x * blockDim.x + threadIdx.x] = 1; }\n"
        "void host(int *a, int n) { const int threads = 96; k<<<n, threads>>>(a); }"
    )
    (result,) = warpsafe.check(path, targets=["nvidia-volta"]).results
    assert (result.verdict, result.launch.group_size) == ("pass", (96,))
