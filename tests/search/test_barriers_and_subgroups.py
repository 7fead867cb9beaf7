import pytest
from support import findings

OPENCL = """kernel void k(global int *data) {
    local int tile[64];
    int me = get_global_id(0), lane = get_local_id(0);
    %s
}"""
GLSL = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
layout(local_size_x = 128) in;
layout(binding = 0) buffer B { uint count; uint data[256]; };
void main() { uint me = gl_LocalInvocationID.x, lane = gl_SubgroupInvocationID; %s }"""
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"if (get_group_id(0)) {BARRIER}", "proved"),
        (f"if (lane == 63) return; {BARRIER}", "barrier-divergence/skipped-barrier"),
        (f"if (lane < 32) {BARRIER} else {BARRIER}", "barrier-divergence/skipped-barrier"),
        (f"for (int i = 0; i < 2; i++) if (i == lane / 32) {BARRIER}", "barrier-divergence/different-trip"),
        (f"for (int i = 0; i < 3; i++) {{ for (int j = 0; j < lane; j++) data[me]++; {BARRIER} }}", "proved"),
        (f"for (int i = lane; i < lane + 3; i++) for (int j = 0; j < i - lane; j++) {BARRIER}", "proved"),
        (
            f"if (lane) {{ {BARRIER} atomic_inc(data); }} else while (!atomic_or(data, 0));",
            "barrier-divergence/skipped-barrier",
        ),
    ],
)
@pytest.mark.parametrize("target", ["amd-gcn", "nvidia-volta", "cpu"])
def test_barriers(body, expected, target):
    assert findings(OPENCL % body, target, groups=2, group_size=64, args={"data": "int[128]"}) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("uint x = subgroupShuffleUp(me, 1); data[me] = lane > 0 ? x - me + 1 : 0;", "pass"),
        ("data[me] = subgroupShuffleUp(me, 1);", "subgroup-misuse/inactive-lane"),
        ("if (lane % 2 == 0) data[me] = subgroupShuffleXor(me, 1);", "subgroup-misuse/inactive-lane"),
        ("uint sum = subgroupAdd(me); if (subgroupElect()) atomicAdd(count, sum);", "pass"),
        ("uint sum = subgroupAdd(me); if (me % 32 == 0) atomicAdd(count, sum);", "~wrong-result/subgroup-size"),
        (
            "uint n = subgroupAdd(1u), base; if (subgroupElect()) base = atomicAdd(count, n);"
            "data[subgroupBroadcastFirst(base) + lane] = me;",
            "pass",
        ),
    ],
)
def test_subgroups(body, expected):
    assert findings(GLSL % body, "intel", groups=1) == expected
