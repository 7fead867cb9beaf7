"""Shaders as Unity and Godot keep them, and files whose suffix names another language."""

import pytest

import warpsafe
from warpsafe.errors import InputError
from warpsafe.frontends import read_kernels
from warpsafe.frontends.languages import record_for_file
from warpsafe.frontends.permutations import combinations
from warpsafe.frontends.source import PartlyReadError, Source

QUICK = {"targets": "intel", "groups": 1, "schedules": 1}
FLIP = """#pragma kernel Flip
#pragma multi_compile _ TILE BROKEN
#pragma multi_compile_local __ UNUSED
RWStructuredBuffer<uint> o; groupshared uint t[8];
[numthreads(8, 1, 1)] void Flip(uint k : SV_GroupIndex) {
#if defined(TILE) || defined(BROKEN)
    t[k] = k;
    if (TILE)
        GroupMemoryBarrierWithGroupSync();

    o[k] = t[7 - k];
#endif
}"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def verdicts(path, **options):
    return [(each.defines, each.verdict == "fail") for each in warpsafe.check(path, **QUICK, **options).results]


def test_unitys_permutations_are_checked_once_each_unless_one_is_named(tmp_path):
    write(tmp_path, {"flip.compute": FLIP})
    assert verdicts(tmp_path / "flip.compute") == [(("TILE",), False), (("BROKEN",), True)]
    assert verdicts(tmp_path / "flip.compute", defines=["TILE", "UNUSED=0"]) == [(("TILE", "UNUSED=0"), False)]


def test_a_permutation_that_does_not_compile_is_named_and_the_others_are_read():
    source = FLIP.replace("o[k] =", "#ifdef TILE\n#error no tile\n#endif\no[k] =").replace("__ UNUSED", "_")
    with pytest.raises(PartlyReadError, match=r"a.compute:12: .*no tile, with -D TILE") as caught:
        read_kernels(Source("a.compute", source.encode()))
    assert [each.defines for each in caught.value.kernels] == [(), ("BROKEN",)]


def test_of_too_many_permutations_each_keyword_is_set_and_a_note_says_so():
    taken, note = combinations([[(), (f"K{number}",)] for number in range(10)])
    assert set(taken) == {(), *((f"K{x}",) for x in range(10)), tuple(f"K{x}" for x in range(10))}
    assert note.startswith("12 of 1,024 permutations")


def test_unitys_packages_and_platform(tmp_path):
    shader = """#pragma kernel Fill
        #include "Packages/com.mine.own/a.hlsl"
        #include "Packages/com.unity.cached/b.hlsl"
        #include_with_pragmas "Assets/c.hlsl"
        #if !defined(SHADER_API_D3D11) || SHADER_TARGET < 45 || !defined(WIDE)
        #error another platform
        #endif
        RWStructuredBuffer<half> o;
        [numthreads(1, 1, 1)] void Fill() { half2 pair = half4(A + B + C, 0, 0, 0); o[1] = pair; }"""
    files = {
        "Assets/Mes ombres/fill.compute": shader,
        "Assets/c.hlsl": "#pragma multi_compile WIDE\n#define C 100",
        "Packages/Own/package.json": '\ufeff{"name": "com.mine.own"}',
        "Packages/Own/a.hlsl": "#define A 1",
        "Library/PackageCache/com.unity.cached@1.2.3/b.hlsl": "#define B 20",
    }
    write(tmp_path, files)
    path = tmp_path / "Assets/Mes ombres/fill.compute"
    assert verdicts(path, args={"o": "float[2]"}, expect="o[1] == 121") == [(("WIDE",), False)]
    with pytest.raises(InputError, match="another platform"):
        verdicts(path, defines=["SHADER_API_METAL"])


def test_godots_sections_versions_and_includes(tmp_path):
    shader = """#[versions]
        own = "#define AT gl_LocalInvocationIndex";  // one for each lane
        first = "#define FIRST\\n#define AT 0";
        #[compute]
        #version 450
        #VERSION_DEFINES
        #include "res://common/data.glsl"
        layout(local_size_x = 4) in;
        void main() { v[AT] = gl_LocalInvocationIndex; }""".replace("\n", "\r\n")
    data = "layout(set = 0, binding = 0) buffer B { uint v[]; };"
    write(tmp_path, {"project.godot": "", "common/data.glsl": data, "effects/a.glsl": shader})
    own, first = warpsafe.check(tmp_path / "effects/a.glsl", **QUICK).results
    assert (own.findings, first.defines, first.findings[0].locations[0].line) == ((), ("FIRST", "AT=0"), 9)
    assert verdicts(tmp_path / "effects/a.glsl", defines=["AT=0"]) == [(("AT=0",), True)]


@pytest.mark.parametrize(
    ("name", "text", "language"),
    [
        ("a.comp", "[numthreads(1, 1, 1)] void main() {}", "hlsl"),
        ("a.frag", "float4 main() : SV_TARGET { return 0; }", "hlsl"),
        ("a.hlsl", "#version 450\nvoid main() {}", "glsl"),
        ("a.glsl", "@compute @workgroup_size(1) fn main() {}", "wgsl"),
        ("a.cl", "__global__ void k() {}", "cuda"),
        ("a.cl", "#include <metal_stdlib>\nkernel void k() {}", "metal"),
        ("a.cu", "__kernel void k() {}", "opencl"),
        ("a.cu", '#include "hip/hip_runtime.h"\n__global__ void k() {}', "hip"),
        ("a.hip", "__global__ void k() {}", "hip"),
        ("a.cu", "#ifdef ROCM\n#include <hip/hip_runtime.h>\n#endif\n__global__ void k() {}", "cuda"),
        ("a.cl", "#define KERNEL __global__\n#if CUDA\n__global__\n#endif\nvoid k() {}", "opencl"),
        ("a.cu", 'auto text = R"(\n#version 450\n)"; // [numthreads]', "cuda"),
        ("a.comp", "#version 450\nvoid main() { int x = 1 > 0 ? 1 : SV_GroupIndex; }", "glsl"),
    ],
)
def test_a_file_is_read_as_the_language_that_it_plainly_is(name, text, language):
    assert record_for_file(name, text.encode()).name == language
