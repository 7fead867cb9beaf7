"""Cooperative matrices: their products are NumPy's at every subgroup size, and they order no memory."""

import numpy as np
import pytest
from support import findings, run

import warpsafe

SHADER = """#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define MATRIX(type, rows, columns, use) coopmat<type, gl_ScopeSubgroup, rows, columns, gl_MatrixUse##use>
#define ROWS gl_CooperativeMatrixLayoutRowMajor
#define COLUMNS gl_CooperativeMatrixLayoutColumnMajor
layout(local_size_x = %d) in;
layout(binding = 0) readonly buffer A { uvec4 a[]; };
layout(binding = 1) readonly buffer B { uint b[]; };
layout(binding = 2) buffer C { uint c[]; };
shared float tile[256];
void main() {
    uint t = gl_LocalInvocationID.x;
    %s
}"""
PRODUCTS = """
    MATRIX(float16_t, 16, 16, A) left; MATRIX(float16_t, 16, 8, B) right;
    coopMatLoad(left, a, 0, 3, ROWS); coopMatLoad(right, b, 0, 8, COLUMNS);
    MATRIX(float, 16, 8, Accumulator) sum = coopMatMulAdd(left, right, MATRIX(float, 16, 8, Accumulator)(0.5));
    for (int i = 0; i < sum.length(); ++i) sum[i] = max(sum[i], 0.0);
    coopMatStore(MATRIX(int, 16, 8, Accumulator)(sum * 2.0 + sum + sum), c, 0, 8, ROWS);

    MATRIX(int8_t, 8, 32, A) signs; MATRIX(uint8_t, 32, 8, B) bytes;
    coopMatLoad(signs, a, 0, 2, ROWS); coopMatLoad(bytes, b, 0, 2, ROWS);
    MATRIX(int, 8, 8, Accumulator) top = MATRIX(int, 8, 8, Accumulator)(0x7fffff00);
    coopMatStore(coopMatMulAdd(signs, bytes, top, gl_MatrixOperandsSaturatingAccumulation), c, 128, 8, COLUMNS);
"""
ONES, STORE = (
    "MATRIX(float, 16, 16, Accumulator) m = MATRIX(float, 16, 16, Accumulator)(1.0);",
    "coopMatStore(m, tile, %s, ROWS);",
)


@pytest.mark.parametrize("size", [8, 32, 128])
def test_products(size):
    a, b = (np.random.RandomState(seed).randint(-4, 5, 384).astype(np.float16) for seed in (1, 2))
    args = {"a": a.view(np.uint32), "b": b.view(np.uint32), "c": np.zeros(192, np.uint32)}
    c = run(SHADER % (size, PRODUCTS), "glsl", subgroup_size=size, **args)["c"].view(np.int32)
    floats = a.reshape(16, 24)[:, :16].astype(float) @ b[:128].reshape(8, 16).T + 0.5
    assert (c[:128].reshape(16, 8) == 4 * np.maximum(floats, 0)).all()
    integers = a.view(np.int8)[:256].reshape(8, 32).astype(np.int64) @ b.view(np.uint8)[:256].reshape(32, 8)
    assert (np.minimum(integers + 0x7FFFFF00, 2**31 - 1) == c[128:].reshape(8, 8).T).all()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (STORE % "0, 16" + "barrier(); c[t] = uint(tile[t]);", "pass"),
        (STORE % "0, 16" + "\nc[t] = uint(tile[t]);", "data-race/missing-barrier"),
        (STORE % "0, 20", "out-of-bounds/past-the-end"),
        ("coopMatLoad(m, b, 0, 17, ROWS);", "out-of-bounds/bad-access"),
        ("coopMatLoad(m, b, t / 16 * 4, 16, ROWS);", "subgroup-misuse/bad-operand"),
        ("if (t < 16) " + STORE % "0, 16", "subgroup-misuse/partial-subgroup"),
        ("c[t] = uint(m[8]);", "out-of-bounds/inner-index"),
        ("coopMatLoad(m, tile, 0, 16, ROWS); c[t] = uint(m[0]);", "uninitialized-read/never-written"),
    ],
)
def test_rules(body, expected):
    result = findings(SHADER % (32, ONES + body), "nvidia-volta", groups=1, args={"b": "uint[512]"}, schedules=3)
    assert result == expected


def test_a_family_needs_the_extension_and_the_shapes_are_named():
    report = warpsafe.check(SHADER % (32, PRODUCTS), targets=["nvidia-pascal", "nvidia-volta"], groups=1, schedules=1)
    older, newer = report.results
    assert (older.verdict, newer.verdict) == ("unsupported", "pass")
    assert ":18 needs cooperative-matrices" in older.reason
    assert [note.split(" of ")[1].split()[0] for note in newer.notes] == ["16x8x16", "8x8x32"]
