import pytest

import warpsafe

GLSL = """#version 450
layout(local_size_x = 8) in;
layout(binding = 0) QUALIFIER buffer Data { uint data[]; };
layout(binding = 1) buffer Other { uint other[]; };
void main() {
    data[gl_LocalInvocationIndex] = 1u;
    other[gl_LocalInvocationIndex] = data[7u - gl_LocalInvocationIndex];
}"""
HLSL = """QUALIFIER RWStructuredBuffer<uint> data;
RWStructuredBuffer<uint> flag;
[numthreads(1, 1, 1)] void main(uint3 id : SV_GroupID) {
    uint seen;
    if (id.x == 0) data[0] = 1;
    InterlockedAdd(flag[0], 1, seen);
    if (id.x == 1 && seen == 1) data[1] = data[0];
}"""


@pytest.mark.parametrize(("source", "qualifier", "groups"), [(GLSL, "coherent", 1), (HLSL, "globallycoherent", 2)])
def test_coherent_is_asked_for_only_where_it_is_missing(source, qualifier, groups):
    for declared in (qualifier, ""):
        (finding,) = warpsafe.check(source.replace("QUALIFIER", declared), groups=groups, targets="amd-rdna").findings
        assert (f"must be `{qualifier}` too" in finding.fix) == (not declared)


@pytest.mark.parametrize(
    ("given", "is_noted"),
    [("int[4]:7", True), ("double[4]:iota", True), ("int[4]", False), ("float[4]:7", False), ("uchar[16]:7", False)],
)
def test_numbers_of_another_type_get_a_note(given, is_noted):
    source = "kernel void k(global float *x) { x[get_global_id(0)] += 1; }"
    report = warpsafe.check(source, groups=1, group_size=4, args={"x": given}, targets="amd-rdna")
    assert ("`x` holds float but is given as" in str(report)) == is_noted
