"""HIP, with the wave of each AMD target."""

import numpy as np
import pytest

import warpsafe
from warpsafe.cli import main

KERNELS = """\
#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#include <hip/hip_cooperative_groups.h>
#if defined(__CUDA_ARCH__) || !defined(__HIP_PLATFORM_AMD__)
#error
#endif
__global__ void right(int *out) {
    __shared__ int slots[128];
    int t = hipThreadIdx_x, lane = t % warpSize, first = t - lane, sum = t;
    for (int step = warpSize / 2; step; step /= 2) sum += __shfl_xor(sum, step);
    assert(sum == (2 * first + warpSize - 1) * warpSize / 2 && sum == __reduce_add_sync(~0ull, t));
    assert(__popcll(__ballot(t & 1)) == warpSize / 2 && __all(t < 128) && !__any(t < 0));
    assert(__shfl(t, 3, 8) == (t & -8) + 3 && __shfl_up(t, 2, 16) == (t % 16 < 2 ? t : t - 2));
    assert(__shfl_down_sync(~0ull, 0.5 * t, 1) == 0.5 * (lane + 1 < warpSize ? t + 1 : t));
    assert(__match_any(t / 2) == 3ull << (lane & -2) && __builtin_amdgcn_readfirstlane(t) == first);
    assert(float(__shfl(__float2half(t), 0)) == first && (make_float2(1, t) * 2.f + make_float2(0, 1)).y == 2 * t + 1);
    auto tile = cooperative_groups::tiled_partition<16>(cooperative_groups::this_thread_block());
    assert(tile.shfl(t, 1) == tile.meta_group_rank() * 16 + 1 && tile.ballot(t % 16 == 2) == 4);
    slots[t] = t;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    __hip_atomic_fetch_add(out, slots[127 - t] == 127 - t, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
__global__ void for_32(int *out) { int n = __popcll(__ballot(1)); if (threadIdx.x % 32 == 0) atomicAdd(out, n); }
__global__ void short_mask(int *out) { atomicAdd(out, __shfl_sync(0xffffffff, 1, 0)); }
__global__ void absent(int *out) { if (threadIdx.x % 2) __syncwarp(~0ull); atomicAdd(out, 1); }
__global__ void bare(int *out) {
    __shared__ int slots[128];
    slots[threadIdx.x] = 1;
    __builtin_amdgcn_s_barrier();
    atomicAdd(out, slots[127 - threadIdx.x]);
}
"""
HOST = """\
#include <hip/hip_runtime.h>
template <class T> __global__ void fill(T *out) { out[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
int main() {
    float *out;
    hipStream_t stream;
    if (hipMalloc(&out, 4096) != hipSuccess || hipStreamCreate(&stream)) return 1;
    hipLaunchKernelGGL(HIP_KERNEL_NAME(fill<float>), dim3(4), dim3(192), 0, stream, out);
}
"""


@pytest.fixture(scope="module")
def results():
    report = warpsafe.check(KERNELS, groups=1, group_size=128, args={"out": np.zeros(1, "i4")}, expect="out[0] == 128")
    return {(result.kernel, result.target): result for result in report.results}


@pytest.mark.parametrize(
    ("kernel", "on_gcn", "on_rdna"),
    [
        ("right", [], []),
        ("for_32", ["expectation"], []),
        ("short_mask", ["bad-operand"], []),
        ("absent", ["partial-subgroup"], ["partial-subgroup"]),
    ],
)
def test_each_target_has_its_own_wave(results, kernel, on_gcn, on_rdna):
    causes = {target: [each.cause for each in x.findings] for (name, target), x in results.items() if name == kernel}
    assert causes == {"amd-gcn": on_gcn, "amd-rdna": on_rdna}


def test_a_bare_barrier_orders_no_memory(results):
    assert "data-race" in {finding.kind for finding in results["bare", "amd-gcn"].findings}


def test_host_code_compiles_and_gives_the_launch():
    (result,) = warpsafe.check(HOST, targets=["MI300X"]).results
    assert (result.kernel, result.verdict, result.launch.group_size, result.notes) == (
        "fill<float>",
        "pass",
        (192,),
        (),
    )
    assert result.compiled_as == "HIP for gfx942, with waves of 64"


def test_rdna_has_waves_of_64_where_the_build_asks_for_them(tmp_path, capfd):
    (file := tmp_path / "wide.hip").write_text("__global__ void k(int *out) { *out = __popcll(__ballot(1)); }")
    launch = ["--groups", "1", "--group-size", "64", "--expect", "out[0] == 64", "--schedules", "1"]
    assert main(["check", str(file), "-mwavefrontsize64", "--offload-arch=gfx1100", *launch]) == 0
    assert "waves of 64" in capfd.readouterr().out
