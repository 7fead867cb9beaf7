"""WGSL computes here what it computes in wgpu."""

from itertools import product

import numpy as np
import pytest
from support import run
from wgsl.lavapipe import on_lavapipe

WORDS = [0, 1, 5, 31, 32, 0x1234_5678, 0x8000_0000, 0xFFFF_FFFF]
FLOATS = [-2.5, -0.75, 0.125, 0.5, 1.0, 1.5, 3.25, 100.0]
LANES = len(WORDS) ** 2
OPERANDS = """
    {0} i = i32(a); {0} j = i32(b);
    {0} v = vec3(x, y, 2); {0} w = vec3(y, 0.5, x); {0} m = mat2x3(v, w);"""

OF_INTEGERS = """
    a + b; a - b; a * b; a / b; a % b; i / j; i % j; -i; ~a; a & b; a | b; a ^ b; a << b; a >> b; i >> b
    a < b; i < j; a >= b; i >= j; a == b; a != b; !(a > b); a > 1 && b > 1; a > 1 || b > 1; (a > 1) & (b > 1)
    1 + a * 2 - b / 3 % 5; a - b - 1; (a << 1u) + 1; abs(i); sign(i); min(i, j); max(a, b); clamp(i, -3, 40)
    select(a, b, i < j); countOneBits(a); countLeadingZeros(a); countTrailingZeros(i); reverseBits(a)
    firstLeadingBit(a); firstLeadingBit(i); firstTrailingBit(a); extractBits(a, b, 7); extractBits(i, 3, b)
    insertBits(a, b, 4, b); dot(vec2(a, b), vec2(3, a)); dot4U8Packed(a, b); dot4I8Packed(a, b)
    pack4xU8(vec4(a, b, 1, 2)); pack4xI8Clamp(vec4(i, j, -1, 2)); pack4xU8Clamp(vec4(a, b, 1, 2))
    unpack4xI8(a).w; unpack4xU8(a)[b % 4]; any(vec2(a, b) > vec2(5)); all(vec2(a, b) > vec2(5)); bool(a)
    select(vec2(a), vec2(b), vec2(i < 0, j < 0)).y; (vec3(a, b, 1) * 3).zyx.g; array(a, b, 7)[a % 3]
    i32(x * 3); u32(y * 3); i32(x * 1e9); u32(x * 1e9); bitcast<u32>(x); x < y; x != y; frexp(x).exp
    pack2x16float(vec2(x, y)); pack4x8unorm(vec4(v / 3.1, 0)); pack4x8snorm(vec4(w / 3.1, 0))
    pack2x16unorm(v.xy / 3.1); pack2x16snorm(v.xy / 3.1); u32((u64(a) * u64(b)) >> 32)"""
OF_FLOATS = """
    x + y; x - y * 2; x / y; x % y; -x; f32(a); f32(i); f32(x < y); abs(x); sign(x); floor(x); ceil(x); round(x)
    trunc(x); fract(x); sqrt(abs(x)); inverseSqrt(abs(x)); exp(x / 50); exp2(x / 50); log(abs(x)); log2(abs(x))
    pow(abs(x), y / 50); sin(x); cos(x); tan(x / 99); asin(x / 101); acos(x / 101); atan(x); atan2(x, y); sinh(x / 50)
    cosh(x / 50); tanh(x / 50); asinh(x); acosh(abs(x) + 1); atanh(x / 101); degrees(x); radians(x); min(x, y)
    max(x, y); clamp(x, 0, 1); saturate(x); mix(x, y, 0.25); mix(v, w, 0.25).z; step(x, y); smoothstep(0.0, 2.0, x)
    fma(x, y, 1); ldexp(x, 3); modf(x).fract; modf(x).whole; frexp(x).fract; quantizeToF16(x / 3); dot(v, w)
    cross(v, w).y; length(v); distance(v, w); normalize(v).x; reflect(v, w).y; refract(normalize(v), w, 0.5).x
    faceForward(v, w, v).x; (m * vec2(x, 1)).z; (v * m).y; (transpose(m) * m)[1].x; (m + m * 2)[0][a % 3]
    determinant(mat2x2(x, y, 3, 4)); unpack2x16float(a & 0x3fff3fff).y; unpack4x8unorm(a).z; unpack4x8snorm(a).w
    unpack2x16unorm(a).x; unpack2x16snorm(a).y; 0x1.8p1 + 1e-1 + .5f + 2.; f32(f16(x) * 0.5h)"""
TOLERANCE = {"rtol": 2e-3, "atol": 1e-3}  # WGSL lets `sin`, `asin` and `atan` be about this far out


def expressions(table):
    return [each.strip() for line in table.strip().splitlines() for each in line.split(";")]


def table_shader(rows, type, operands):
    lines = "\n".join(f"results[{LANES * row} + lane] = {type}({each});" for row, each in enumerate(rows))
    return f"""enable f16;
        @group(0) @binding(0) var<storage> words: array<vec2u>;
        @group(0) @binding(1) var<storage> floats: array<vec2f>;
        @group(0) @binding(2) var<storage, read_write> results: array<{type}>;
        @compute @workgroup_size({LANES}) fn main(@builtin(local_invocation_index) lane: u32) {{
            {operands}
            {lines}
        }}"""


def differences(rows, ours, theirs):
    ours, theirs = (each.reshape(-1, LANES) for each in (ours, theirs))
    agree = np.isclose(ours, theirs, **TOLERANCE) if ours.dtype == np.float32 else ours == theirs
    return {rows[row]: (lane, ours[row, lane], theirs[row, lane]) for row, lane in np.argwhere(~agree).tolist()}


TABLES = pytest.mark.parametrize(
    ("rows", "type", "dtype"),
    [(expressions(OF_INTEGERS), "u32", np.uint32), (expressions(OF_FLOATS), "f32", np.float32)],
    ids=["integers", "floats"],
)


@TABLES
def test_operators_and_functions(rows, type, dtype):
    loads = "let a = words[lane].x; let b = words[lane].y; let x = floats[lane].x; let y = floats[lane].y;"
    source = table_shader(rows, type, loads + OPERANDS.format("let"))
    arrays = {
        "words": np.array([*product(WORDS, repeat=2)], np.uint32).ravel(),
        "floats": np.array([*product(FLOATS, repeat=2)], np.float32).ravel(),
        "results": np.zeros(len(rows) * LANES, dtype),
    }
    assert differences(rows, run(source, "wgsl", **arrays)["results"], on_lavapipe(source, **arrays)["results"]) == {}


@TABLES
def test_a_constant_expression_has_the_value_that_it_has_at_run_time(rows, type, dtype):
    values = "{0} a = 0x92345678u; {0} b = 5u; {0} x = -0.75f; {0} y = 3.25f;" + OPERANDS
    folded, computed = (
        run(table_shader(rows, type, values.format(keyword)), "wgsl", results=np.zeros(len(rows) * LANES, dtype))
        for keyword in ("const", "let")
    )
    assert differences(rows, folded["results"], computed["results"]) == {}


def assert_same(body, declarations="", *, groups=1, constants=None, subgroup_size=None):
    """`body` is that of 64 lanes, which change `data`."""
    source = f"""
        @group(0) @binding(0) var<storage, read_write> data: array<u32>;
        {declarations}
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32, ids: Ids) {{ {body} }}
        struct Ids {{ @builtin(global_invocation_id) all: vec3u, @builtin(num_workgroups) groups: vec3u }}"""
    data = np.random.default_rng(0).integers(0, 1000, 64 * groups, np.uint32)
    ours = run(source, "wgsl", groups, subgroup_size=subgroup_size, data=data, **constants or {})["data"]
    assert ours.tolist() == on_lavapipe(source, groups, constants, data=data)["data"].tolist() != data.tolist()


PROGRAMS = {
    "branches": (
        """if data[i] < 100 { data[i] = 1; } else if data[i] < 500 { data[i] += 2; } else { data[i]--; }
        switch i % 7 { case 0, 2: { data[i] *= 3; }
            case 5, default { if i > 30 { break; } data[i] <<= 1; } case 1 {} }""",
    ),
    "loops": (
        """var n = data[i]; var steps = 0u;
        while n > 1 { n = select(3 * n + 1, n / 2, n % 2 == 0); steps++; }
        for (var k = 0u; k < i; k++) { if k % 3 == 0 { continue; } if k > 40 { break; } steps += k; }
        loop { let step = n + 1; if n == 2 { continue; } steps ^= n; continuing { n = step; break if n > 5; } }
        data[i] = steps;""",
    ),
    "order of evaluation": (
        "let found = i > 9 && next() > 0 || next() > 1; data[i] = next() * 100 + count - next() * u32(found);",
        "var<private> count = 3u; fn next() -> u32 { count += 2; return count; }",
    ),
    "pointers": (
        """var pair = Pair(data[i], array(1u, 2, 3)); let p = &pair; swap(p, i % 3);
        data[i] = pair.first * 1000 + pair.rest[1] + arrayLength(&data);""",
        """struct Pair { first: Word, rest: array<u32, 3> } alias Word = u32;
        fn swap(p: ptr<function, Pair>, k: u32) { let x = &(*p).rest[k]; let y = *x; *x = p.first; p.first = y; }""",
    ),
    "shadowing and late declarations": (
        "let min = TABLE[i % N]; { let min = min + 1; data[i] = min; } data[i] += min * u32(HALF * 4);",
        "const TABLE = array<u32, N>(4, 8, 15); const N = 1 + 2; const HALF = 1 / 2.0; const_assert N < 4;",
    ),
    "a barrier": (
        "tile[i] = data[i]; workgroupBarrier(); data[i] = tile[63 - i];",
        "var<workgroup> tile: array<u32, 64>;",
    ),
    "workgroupUniformLoad": (
        """if i == 7 { chosen = data[7] % 9; }
        let n = workgroupUniformLoad(&chosen); if i == 0 { chosen = 0; } data[i] += n;""",
        "var<workgroup> chosen: u32;",
    ),
    "atomics": (
        """let x = data[i];
        if i < 8 { atomicStore(&cells[i], 0); atomicStore(&signed, 0); }
        workgroupBarrier();
        atomicAdd(&cells[0], x); atomicSub(&cells[1], x); atomicMax(&cells[2], x); atomicOr(&cells[3], x);
        atomicXor(&cells[4], x); atomicMin(&signed, 500 - i32(x));
        loop { let old = atomicLoad(&cells[5]);
            if atomicCompareExchangeWeak(&cells[5], old, old + x).exchanged { break; } }
        if i == 0 { atomicStore(&cells[6], 7); atomicAnd(&cells[6], 13);
            atomicAdd(&cells[7], atomicExchange(&cells[6], 1)); }
        workgroupBarrier();
        data[i] = atomicLoad(&cells[i % 8]) + u32(atomicLoad(&signed));""",
        "var<workgroup> cells: array<atomic<u32>, 8>; var<workgroup> signed: atomic<i32>;",
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(name):
    assert_same(*PROGRAMS[name])


def test_ids_of_several_groups():
    assert_same("data[ids.all.x] += i * ids.groups.x + ids.groups.y;", groups=3)


def test_overrides():
    declarations = "override scale: u32; override bias = 2 * scale; override is_on = false; override kept = 7u;"
    assert_same("if is_on { data[i] = i * scale + bias + kept; }", declarations, constants={"scale": 3, "is_on": True})


def test_the_layout_of_a_buffer():
    source = """
        struct Inner { a: f32, b: vec3f, c: f32, d: vec2f }
        struct Outer { a: f32, @align(32) b: f32, @size(20) c: f32, d: mat3x3f, e: mat3x2f, f: array<vec3f, 2>,
                       g: Inner, rest: array<Inner> }
        @group(0) @binding(0) var<storage, read_write> data: Outer;
        @compute @workgroup_size(1) fn main() {
            data.a = f32(arrayLength(&data.rest)); data.b = 2; data.c = 3; data.d[2] = vec3(4); data.e[1].y = 5;
            data.f[1] = vec3(6); data.g = Inner(7, vec3(8), 9, vec2(10)); data.rest[1] = data.g;
        }"""
    theirs = on_lavapipe(source, data=np.zeros(128, np.float32))["data"]
    starts = {"a": 0, "b": 8, "c": 9, "d": 16, "e": 28, "f": 36, "g": 44, "rest": 56}
    ours = run(source, "wgsl", rest=np.zeros(128 - starts["rest"], np.float32))
    assert np.count_nonzero(theirs) == 24
    for name, start in starts.items():
        assert np.ravel(ours[name]).tolist() == theirs[start : start + np.size(ours[name])].tolist()


SUBGROUP_OPERATIONS = """
    subgroupAdd(x); subgroupMul(x); subgroupMin(i32(x) - 500); subgroupMax(x); subgroupAnd(x | 6); subgroupOr(x)
    subgroupXor(x); subgroupInclusiveAdd(x); subgroupExclusiveAdd(x); subgroupInclusiveMul(x); subgroupExclusiveMul(x)
    subgroupAdd(vec2(f32(x), 1)).x; subgroupAll(x > 100); subgroupAny(x > 900); subgroupBallot(x > 500).x
    subgroupBroadcastFirst(x); lane + size"""
SHUFFLES = """
    subgroupBroadcast(x, 2u); subgroupShuffle(x, size - 1 - lane); subgroupShuffleXor(x, 3u)
    select(0, subgroupShuffleUp(x, 1u), lane > 0); select(0, subgroupShuffleDown(x, 2u), lane + 2 < size)"""


@pytest.mark.parametrize(
    ("rows", "condition"), [(SUBGROUP_OPERATIONS + SHUFFLES, "true"), (SUBGROUP_OPERATIONS, "x % 3 != 0")]
)
def test_subgroup_operations(rows, condition):
    rows = [*expressions(rows), "size"]
    lines = "\n".join(f"results[{LANES * row} + i] = u32({each});" for row, each in enumerate(rows))
    source = f"""
        @group(0) @binding(0) var<storage, read_write> results: array<u32>;
        @compute @workgroup_size({LANES}) fn main(@builtin(local_invocation_index) i: u32,
                @builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_size) size: u32) {{
            let x = (i + 1) * 7919 % 1000;
            if {condition} {{ {lines} }}
        }}"""
    zeros = np.zeros(len(rows) * LANES, np.uint32)
    theirs = on_lavapipe(source, results=zeros)["results"]
    ours = run(source, "wgsl", subgroup_size=int(theirs[-LANES:].max()), results=zeros)["results"]
    assert differences(rows, ours, theirs) == {}
