"""What Direct3D's compilers accept and Slang alone does not, and entry points that do not block each other."""

import pytest
from support import findings, run

from warpsafe.frontends import read_kernels
from warpsafe.frontends.source import CompileError, PartlyReadError, Source
from warpsafe.ir import Op

# With a = (1, 2, 3, 4), b = (10, 20, 30) and m counting from 1 row by row. HLSL keeps a vector's first parts.
TRUNCATIONS = {
    "float3 c = a; x = c.z": 3,
    "x = a": 1,
    "x = (uint)(uint4)a.wzyx": 4,
    "int2 c = a.zwxy; x = c.y": 4,
    "x = (a * b).z": 90,
    "x = (b - a).y": 18,
    "x = (narrow(a) + b).y": 22,
    "x = (second(a) / b).z": 0.1,
    "float3 c = b; c += a; x = c.z": 33,
    "x = 5; x *= a.wzyx": 20,
    "x = (a * 10 == b).z": 1,
    "x = dot(a, b)": 140,
    "x = lerp(a, b, 0.5).y": 11,
    "x = max(a * 11, b).z": 33,
    "float3x3 c = m; x = c[2][1]": 10,
    "x = mul(m, b).w": 860,
    "x = mul(b, m).w": 560,
    "o[a.w + 15.5] = 6; x = o[19]": 6,
    "x = countbits((uint)WaveActiveBallot(true))": 1,
    "min16float3 c = b; min16uint n = 2; unsigned int k = 3; dword d = 4; x = c.y * n + k + d": 47,
}


def read(text, name="shader.hlsl", **options):
    return read_kernels(Source(name, text.encode(), **options))


def test_vectors_and_matrices_are_cut_to_their_first_parts():
    body = "\n".join(f"{{ float x; {code}; o[{at}] = x; }}" for at, code in enumerate(TRUNCATIONS))
    source = f"""RWStructuredBuffer<float> o; StructuredBuffer<float4> given;
        float2 narrow(float2 v) {{ return v; }}
        float4 second(float3 v) {{ return v.xyzz; }}
        [numthreads(1, 1, 1)] void main() {{
            float4 a = given[0]; float3 b = a.xyz * 10; float4x4 m = float4x4(a, a + 4, a + 8, a + 12);
            {body}
        }}"""
    values = run(source, "hlsl", o=f"float[{len(TRUNCATIONS)}]", given="float[4]:1,2,3,4")["o"]
    assert dict(zip(TRUNCATIONS, values, strict=True)) == pytest.approx(TRUNCATIONS)


def test_a_type_of_minimum_precision_has_32_bits_in_a_buffer_and_may_have_overloads():
    source = "RWStructuredBuffer<min16uint> o; [numthreads(1, 1, 1)] void main() { o[1] = 7; }"
    assert list(run(source, "hlsl", o="uint[2]")["o"]) == [0, 7]
    overloads = """RWStructuredBuffer<float> o; float f(float x) { return 1; } float f(min16float x) { return 2; }
        [numthreads(1, 1, 1)] void main() { min16float x = o[0]; o[0] = f(x); }"""
    assert run(overloads, "hlsl", o="float[1]")["o"][0] == 2


def test_a_statement_that_begins_with_such_a_type_keeps_its_line():
    source = """RWStructuredBuffer<uint> o; [numthreads(1, 1, 1)] void main() { o[1] = 1;
        min16uint n = o[2];
        half h = o[3];
        o[0] = n + h; }"""
    (kernel,) = read(source, "a.compute")
    assert [each.position.line for each in kernel.function.instructions() if each.op is Op.LOAD][:2] == [2, 3]


def test_a_global_const_is_a_uniform():
    source = "RWStructuredBuffer<float> o; const float K = 3; [numthreads(1, 1, 1)] void main() { o[0] = K; }"
    assert run(source, "hlsl", o="float[1]", K=5)["o"][0] == 5


def test_numthreads_on_a_helper_is_ignored():
    source = """RWStructuredBuffer<float> v;
        [numthreads(16, 1, 1)] bool positive(float x) { return x > 0; }
        [numthreads(16, 1, 1)] void clear(uint i) { v[i] = 0; }
        [numthreads(16, 1, 1)] void main(uint i : SV_DispatchThreadID) { if (positive(v[i])) clear(i); }"""
    assert [each.name for each in read(source)] == ["main"]


def test_pixel_shaders_are_found_without_a_colour_output():
    source = """RWStructuredBuffer<uint> n;
        struct In { float4 at : SV_Position; }; struct Out { float4 colour : SV_Target0; };
        void place(float4 p : POSITION, out float4 at : SV_Position) { at = p; }
        void helper(In pixel) { n[0] += 1; }
        void count(In pixel) { helper(pixel); }
        #if 0
        float4 absent() : SV_Target { return 0; }
        #endif
        Out paint(In pixel) { Out result = { pixel.at }; return result; }"""
    assert [(each.name, each.is_fragment_shader) for each in read(source)] == [("count", True), ("paint", True)]
    assert "data-race" in findings(source, language="hlsl", kernel="count")


def test_an_entry_point_that_is_refused_does_not_block_the_others():
    source = """RWStructuredBuffer<uint> a;
        template <typename T> T same(T x) { return x; }
        uint pick(uint x) { return x; }
        #define PICK pick
        [numthreads(4, 1, 1)] void templated(uint i : SV_GroupIndex) { a[i] = same(i); }
        [numthreads(4, 1, 1)] void good(uint i : SV_GroupIndex) { a[i] = PICK(i); }
        [numthreads(4, 1, 1)] void traces() { RayQuery<0> query; a[0] = query.Proceed(); }
        #if 0
        [numthreads(4, 1, 1)] void absent() {}
        #endif"""
    with pytest.raises(PartlyReadError) as caught:
        read(source)
    (kernel,) = caught.value.kernels
    assert kernel.name == "good"
    assert "left out: shader.hlsl:2" in kernel.notes[0]
    assert [why.partition(": ")[0] for why in caught.value.refusals.values()] == ["shader.hlsl:2", "shader.hlsl:7"]
    assert [each.name for each in read(source, kernel="good")] == ["good"]


def test_a_call_never_falls_to_another_overload_than_the_one_that_does_not_compile():
    source = """RWStructuredBuffer<uint> a;
        uint f(float x) { return 1; }
        uint f(uint x) { return missing; }
        [numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) { a[i] = f(i); }"""
    with pytest.raises(CompileError, match=r"shader.hlsl:3: undefined identifier 'missing'"):
        read(source)
