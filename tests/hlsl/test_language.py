"""What HLSL's resources and wave operations compute."""

import numpy as np
import pytest
from support import run

LANES = np.arange(8)


def outputs(body, declarations="", **options):
    """Runs `body` in eight lanes `i`, in waves of four. What it returns is in `results`."""
    source = f"""RWStructuredBuffer<uint> results;
        {declarations}
        uint f(uint i) {{ {body} }}
        [numthreads(8, 1, 1)] void main(uint i : SV_GroupIndex) {{ results[i] = f(i); }}"""
    return run(source, "hlsl", subgroup_size=4, results=np.zeros(8, np.uint32), **options)


def evaluate(body, declarations="", **options):
    return outputs(body, declarations, **options)["results"].tolist()


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("WaveGetLaneCount() * 10 + WaveGetLaneIndex()", [40, 41, 42, 43] * 2),
        ("WaveIsFirstLane()", [1, 0, 0, 0] * 2),
        ("WaveActiveSum(i)", [6] * 4 + [22] * 4),
        ("WaveActiveProduct(i + 1)", [24] * 4 + [1680] * 4),
        ("WaveActiveMin(int(i) - 2) + 2 + 10 * WaveActiveMax(float(i))", [30] * 4 + [74] * 4),
        ("WaveActiveBitOr(i) * 100 + WaveActiveBitAnd(i) * 10 + WaveActiveBitXor(i / 3)", [301] * 4 + [740] * 4),
        ("WavePrefixSum(i + 1)", [0, 1, 3, 6, 0, 5, 11, 18]),
        ("WavePrefixProduct(2)", [1, 2, 4, 8] * 2),
        ("WavePrefixCountBits(i != 1) + 10 * WaveActiveCountBits(i != 1)", [30, 31, 31, 32, 40, 41, 42, 43]),
        ("WaveActiveBallot(i % 3 == 0).x", [9] * 4 + [4] * 4),
        ("WaveActiveAnyTrue(i == 5) + 2 * WaveActiveAllTrue(i < 6) + 4 * WaveActiveAllEqual(i / 6)", [6] * 4 + [1] * 4),
        ("WaveReadLaneFirst(i) * 10 + WaveReadLaneAt(i, 3 - i % 4)", [3, 2, 1, 0, 47, 46, 45, 44]),
        ("QuadReadAcrossX(i) * 10 + QuadReadLaneAt(i, 2)", [12, 2, 32, 22, 56, 46, 76, 66]),
        ("i % 2 ? WaveActiveSum(i) : 0", [0, 4, 0, 4, 0, 12, 0, 12]),
        ("WaveMatch(i / 3).x", [7, 7, 7, 8, 3, 3, 12, 12]),
        ("i % 4 ? WaveMatch(float2(1, i / 3)).x : 0", [0, 6, 6, 8, 0, 2, 12, 12]),
        ("WaveMultiPrefixSum(i, WaveMatch(i % 2))", [0, 0, 0, 1, 0, 0, 4, 5]),
    ],
)
def test_wave_operations(expression, expected):
    assert evaluate(f"return {expression};") == expected


def test_a_structured_buffer_is_packed_as_direct3d_packs_it():
    declarations = "struct Item { uint key; uint3 value; uint last; }; StructuredBuffer<Item> items;"
    body = (
        "uint count, stride; items.GetDimensions(count, stride); return items[i].value.y + 100 * count + 1e4 * stride;"
    )
    assert evaluate(body, declarations, items=np.arange(45, dtype=np.uint32)) == [*(5 * LANES + 2 + 200_900)]


def test_constant_buffers_and_loose_uniforms():
    declarations = "cbuffer Settings { uint scale; float3 tint; }; uint bias; static const uint TABLE[2] = {100, 200};"
    body = "return i * scale + tint.z + bias + TABLE[i / 4];"
    assert evaluate(body, declarations, scale=2, tint="0,0,5", bias=1) == [106, 108, 110, 112, 214, 216, 218, 220]


def test_registers_of_different_kinds_are_different_memory():
    declarations = "StructuredBuffer<uint> a : register(t1); RWStructuredBuffer<uint> b : register(u1);"
    assert evaluate("b[i] = 9; return a[i];", declarations, a=LANES.astype(np.uint32)) == [*LANES]


def test_the_views_of_a_byte_address_buffer_share_its_bytes():
    body = """
        bytes.Store2(16 * i, uint2(i, 1)); bytes.Store<float>(16 * i + 8, 1.0);
        uint old, size; bytes.InterlockedAdd(16 * i + 4, 5, old); bytes.InterlockedCompareStore(16 * i + 12, 0, 7);
        bytes.GetDimensions(size);
        return bytes.Load3(16 * i).y + old + size;"""
    found = outputs(body, "RWByteAddressBuffer bytes;", bytes=np.zeros(32, np.uint32))
    assert found["results"].tolist() == [135] * 8
    assert found["bytes"][-4:].tolist() == [7, 6, 0x3F80_0000, 7]


def test_an_append_buffer_has_a_counter():
    found = outputs("if (i % 2) kept.Append(i); return 0;", "AppendStructuredBuffer<uint> kept;")
    assert sorted(found["kept.elements"][:4]) == [1, 3, 5, 7]
    assert found["kept.counter"][0] == 4


def test_a_texture_has_the_channels_of_its_type():
    declarations = "Texture2D<float2> picture; RWTexture2D<float> copy; SamplerState nearest;"
    body = """
        uint2 at = uint2(i % 4, i / 4), size; picture.GetDimensions(size.x, size.y);
        copy[at] = picture[at].y;
        return picture.SampleLevel(nearest, (at + 0.5) / size, 0).x + picture.Load(int3(9, 9, 0)).y;"""
    found = outputs(body, declarations, picture="float[16]:iota", **{"picture.size": "4,2", "copy.size": "4,2"})
    assert (found["results"].tolist(), found["copy"].tolist()) == ([*2 * LANES], [*2 * LANES + 1])


def test_atomics_on_texels_and_typed_buffers():
    body = "InterlockedAdd(counts[uint2(i / 4, 0)], i); InterlockedMax(peaks[i % 2], int(i) - 6); return 0;"
    found = outputs(body, "RWTexture2D<uint> counts; RWBuffer<int> peaks;", peaks="int[2]:-9")
    assert (found["counts"][:2].tolist(), found["peaks"].tolist()) == ([6, 22], [0, 1])


def test_two_loops_may_declare_the_same_counter():
    assert evaluate("for (uint k = 0; k < 2; k++) i++; for (uint k = 0; k < 3; k++) i += k; return i;") == [*LANES + 5]


@pytest.mark.parametrize(("qualifier", "expected"), [("", 4), ("row_major", 1)])
def test_a_matrix_lies_column_by_column_unless_it_says_otherwise(qualifier, expected):
    declarations = f"cbuffer Settings {{ {qualifier} float4x4 turn; }};"
    assert evaluate("return turn[0][1];", declarations, turn="float[16]:iota")[0] == expected


def test_half_has_16_bits():
    assert evaluate("return halves[1];", "StructuredBuffer<half> halves;", halves="half[4]:iota")[0] == 1
