"""Shaders as programs ship them, whose findings once named the wrong line or cause."""

import subprocess

import warpsafe

SIZED_BY_CONSTANT = """#version 450
layout(local_size_x = 2, local_size_x_id = 0) in;
layout(binding = 0) buffer Out { uint result[]; };
shared uint tile[gl_WorkGroupSize.x * 2];
void put(uint i) {
    tile[0] = i;
}
void main() {
    put(gl_LocalInvocationID.x);
    barrier();
    result[gl_GlobalInvocationID.x] = tile[0];
}
"""
FULL_TABLE = """#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Table { uint tries; uint slots[4]; };
void main() {
    atomicAdd(tries, 1);
    for (uint at = gl_LocalInvocationID.x; atomicCompSwap(slots[at % 4], 0, 1) != 0; at = (at + 1) % 4) {}
}
"""


def findings(folder, source):
    (folder / "a.comp").write_text(source)
    subprocess.run(["glslangValidator", "--quiet", "-V", "-g", "a.comp", "-o", "a.spv"], cwd=folder, check=True)
    return warpsafe.check(folder / "a.spv", groups=1, targets=["nvidia-pascal"]).results[0].findings


def test_an_access_is_not_placed_at_its_arrays_declaration(tmp_path):
    assert {at.line for each in findings(tmp_path, SIZED_BY_CONSTANT) for at in each.locations} == {6, 9}


def test_a_filled_slot_is_no_lock(tmp_path):
    assert [each.cause for each in findings(tmp_path, FULL_TABLE)] == ["never-released"]
