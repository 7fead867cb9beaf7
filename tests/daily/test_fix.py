import shutil
import subprocess
from pathlib import Path

import pytest

TARGETS = ("--target", "amd-rdna")
REPAIRS = {
    "missing_barrier.cl": "barrier(CLK_LOCAL_MEM_FENCE);",
    "missing_barrier.comp": "barrier();",
    "scan_in_place.cl": "updated",
    "divergent_barrier.cl": "if (",
    "divergent_barrier.comp": "if (",
    "wrong_barrier_flag.cl": "CLK_LOCAL_MEM_FENCE",
    "buffer_barrier.comp": "memoryBarrierBuffer();",
    "missing_fence.cl": "memory_scope_device",
    "narrow_fence.cl": "memory_scope_device",
    "narrow_fence.comp": "memoryBarrier",
    "missing_coherent.comp": "coherent",
    "blend.frag": "beginInvocationInterlockARB();",
    "spin_lock_leader.cl": "while (!served)",
    "spin_lock.comp": "",
    "histogram.cl": "atomic_add(&bins[",
}
OTHER_LANGUAGES = {
    "k.cu": """// warpsafe: groups=2 group_size=4 target=nvidia-pascal lock=int[1] sums=int[2] expect='sums[1] == 16'
__global__ void k(int *lock, int *sums) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    sums[0] += 1;
    sums[1] += 2;
    atomicExch(lock, 0);
}""",
    "wait.cu": """// warpsafe: groups=1 group_size=64 target=nvidia-volta in=int[64]:iota a=int[64] expect='a[0] == 63'
#include <cuda_pipeline.h>
__global__ void k(const int *in, int *a) {
    __shared__ int s[64];
    __pipeline_memcpy_async(&s[threadIdx.x], &in[threadIdx.x], 4);
    __pipeline_commit();
    __syncthreads();
    a[threadIdx.x] = s[63 - threadIdx.x];
}""",
    "event.cl": """// warpsafe: groups=1 group_size=64 target=intel in=int[64]:iota a=int[64] expect='a[0] == 63'
kernel void k(global const int *in, global int *a) {
    local int s[64];
    event_t copied = async_work_group_copy(s, in, 64, 0);
    a[get_local_id(0)] = s[63 - get_local_id(0)];
}""",
    "mask.cu": """// warpsafe: groups=1 group_size=32 target=nvidia-volta a=int[32] expect='sum(a) == 60'
__global__ void k(int *a) {
    if (threadIdx.x < 20) a[threadIdx.x] = __shfl_sync(0xffffffff, threadIdx.x, 3);
    __syncthreads();
}""",
    "poll.cl": """// warpsafe: groups=4 group_size=1 target=amd-gcn word=int[1] expect='word[0] == 4'
kernel void k(volatile global int *word) {
    for (volatile bool todo = true; todo;) {
        int old = *word;
        if (old >= 0 && atomic_cmpxchg(word, old, -1) == old) { *word = old + 1; todo = false; }
    }
}""",
    "k.hlsl": """// warpsafe: groups=1 target=intel
RWStructuredBuffer<uint> data;
groupshared uint tile[64];
[numthreads(64, 1, 1)] void main(uint i : SV_GroupIndex) {
    tile[i] = data[i];
    data[i] = tile[63 - i];
}""",
    "k.wgsl": """// warpsafe: groups=1 target=apple
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
var<workgroup> tile: array<u32, 64>;
@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
    tile[i] = data[i];
    storageBarrier();
    data[i] = tile[63 - i];
}""",
}


@pytest.mark.parametrize("name", REPAIRS)
def test_a_mistake_is_repaired_and_then_left_alone(command, root, name):
    shutil.copy(root / "examples/mistakes" / name, name)
    assert command("check", name, "--strict", *TARGETS).status == 1
    output = command("fix", name, "--write", *TARGETS)
    added = [line for line in output.out.splitlines()[2:] if line.startswith("+")]
    assert any(REPAIRS[name] in line for line in added), output
    assert (output.status, command("check", name, "--strict", *TARGETS).status) == (0, 0)
    assert command("fix", name, *TARGETS)[:2] == (0, "")


@pytest.mark.parametrize("name", OTHER_LANGUAGES)
def test_other_languages(command, name):
    Path(name).write_text(OTHER_LANGUAGES[name])
    output = command("fix", name, "--write")
    assert output.status == 0 and "before the patch, and none after" in output.err
    assert Path(name).read_text() != OTHER_LANGUAGES[name]


def test_a_race_is_repaired_though_that_shows_the_output_to_depend_on_the_subgroup_size(command):
    Path("k.comp").write_text("""#version 450
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 128) in;
layout(binding = 0) buffer Result { uint result; };
shared uint partial[128];
void main() {
    uint me = gl_LocalInvocationIndex;
    partial[me] = 1u;
    barrier();
    for (uint gap = gl_SubgroupSize / 2u; gap > 0u; gap /= 2u) {
        if (me < gap) partial[me] += partial[me + gap];
    }
    if (me == 0u) result = partial[0];
}""")
    command("fix", "k.comp", "--write", "--groups", "1", *TARGETS)
    (result,) = command("check", "k.comp", "--groups", "1", *TARGETS, "--format", "json").json["results"]
    assert [finding["cause"] for finding in result["findings"]] == ["subgroup-size"]


def test_the_patch_applies_to_a_file_as_people_save_it(command, root):
    path = Path("my é.cl")
    old = (
        ("\ufeff// café\n" + (root / "examples/mistakes/missing_barrier.cl").read_text())
        .rstrip()
        .replace("\n", "\r\n")
        .encode()
    )
    path.write_bytes(old)
    patch = command("fix", path, *TARGETS).out
    assert path.read_bytes() == old
    subprocess.run(["git", "apply"], input=patch.encode(), check=True)
    patched = path.read_bytes()
    path.write_bytes(old)
    command("fix", path, "--write", *TARGETS)
    assert path.read_bytes() == patched != old
    assert patched.startswith(old[:12]) and patched.count(b"\n") == patched.count(b"\r\n")


def test_what_it_cannot_repair_is_shown_and_the_file_is_kept(command, root):
    shutil.copy(original := root / "examples/mistakes/inverted_lock.cl", "k.cl")
    output = command("fix", "k.cl", "--write", *TARGETS)
    assert (output.status, output.out, Path("k.cl").read_bytes()) == (1, "", original.read_bytes())
    assert "no patch was found" in output.err and "broken-lock" in output.err


def test_a_condition_that_fits_none_of_several_files_is_refused_before_any_is_patched(command, root):
    racy = (root / "examples/mistakes/missing_barrier.cl").read_bytes()
    Path("a.cl").write_bytes(racy)
    Path("b.cl").write_text("kernel void k(global int *only_here) { only_here[get_global_id(0)] = 1; }")
    output = command("fix", ".", "--write", "--expect", "mistyped[0] == 1", *TARGETS)
    assert output.status == 2
    assert "fits no kernel" in output.err
    assert Path("a.cl").read_bytes() == racy
    assert command("fix", ".", "--expect", "only_here[0] == 1", *TARGETS).status == 0
