"""The builtin functions against PoCL. It compiles slowly, so each kernel evaluates a long list of expressions."""

import math
from itertools import product

import numpy as np
import pytest
from opencl.pocl import on_pocl
from support import run

LANES = 256
INTEGERS = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong")
ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")
BITS = [0, 1, 2, 127, 128, 255, 0x7FFF, 0x8000, 2**24 + 1, 2**31 - 1, 2**31, 2**53 + 1, 2**63 - 1, 2**63, -2, -1]
REALS = [0.0, -0.0, 0.3, -0.5, 1.0, -1.0, 1.5, 2.5, -2.75, 3.0, 100.7, -70000.1, 3e10, math.inf, -math.inf, math.nan]
ORDINARY = [0.01, -0.2, 0.3, -0.5, 0.75, -0.9, 1.1, -1.3, 1.6, 2.4, -2.7, 3.2, 4.4, -5.6, 7.1, 9.8]


def compare(rows, values, *, result="ulong", tolerance=0.0):
    """Each row is a type and an expression over `x`, `y` and `z` of that type. (x, y) runs over all pairs of values."""
    is_real = isinstance(values[0], float)
    pool = np.array(values) if is_real else np.array([value % 2**64 for value in values], np.uint64)
    index = np.arange(LANES)
    inputs = np.stack([pool[index // 16], pool[index % 16], pool[(index * 7 + index // 16) % 16]], axis=1).ravel()
    lines = [
        f"{{ {type} x = in[0], y = in[1], z = in[2], r; int n = lane % 16 - 7, e; {type}4 w, u = ({type}4)(x, y, z, 2),"
        f" v = ({type}4)(z, 1, x, y); out[{number * LANES}] = {expression}; }}"
        for number, (type, expression) in enumerate(rows)
    ]
    source = f"""
        #pragma OPENCL FP_CONTRACT OFF
        kernel void library(global const {"double" if is_real else "ulong"} *in, global {result} *out) {{
            int lane = get_global_id(0);
            in += 3 * lane, out += lane;
            {chr(10).join(lines)}
        }}"""
    args = {"in": inputs, "out": np.zeros(len(rows) * LANES, np.uint64 if result == "ulong" else np.float64)}
    expected = on_pocl(source, LANES, 1, **args)["out"].reshape(-1, LANES)
    outputs = run(source, groups=LANES // 64, group_size=64, **args)["out"].reshape(-1, LANES)
    wrong = []
    for row, got, wanted in zip(rows, outputs, expected, strict=True):
        agree = (
            got == wanted if result == "ulong" else np.isclose(got, wanted, tolerance, tolerance / 100, equal_nan=True)
        )
        if not agree.all():
            lane = np.argmin(agree)
            wrong.append(f"{row} of {inputs[3 * lane :][:3]}, n={lane % 16 - 7}: {got[lane]}, not {wanted[lane]}")
    assert not wrong, "\n".join(wrong)


def calls(names, arguments):
    return [f"{name}({arguments})" for name in names.split()]


def test_integer_functions():
    expressions = [
        *calls("abs clz popcount", "x"),
        *calls("abs_diff add_sat sub_sat hadd rhadd min max mul_hi rotate", "x, y"),
        *calls("mad_hi mad_sat bitselect select", "x, y, z"),
        *("clamp(x, min(y, z), max(y, z))", "max(u, y).z", "select(u, v, u).y", "(u < v).x", "(!u).y", "(u && v).z"),
    ]
    rows = list(product(INTEGERS, expressions))
    rows += product(("char", "short", "int", "long"), ("any(u)", "all(u.xyz)", "any(x)"))
    rows += product(("int", "uint"), ("mul24(x >> 9, y >> 9)", "mad24(x >> 20, y >> 20, z >> 2)"))
    rows += [(type, f"upsample(x, (u{type.removeprefix('u')})y)") for type in INTEGERS[:6]]
    rows += [("uint", "shuffle(u, v).z"), ("uint", "shuffle2(u, v, (uint8)(u, v)).s1"), ("uint", "as_uchar16(u).s5")]
    compare(rows, BITS)


def test_conversions_from_integers():
    rows = [(type, f"convert_{to}{mode}(x)") for type, to, mode in product(INTEGERS, INTEGERS, ("", "_sat"))]
    rows += [(type, f"as_uint(convert_float{mode}(x))") for type, mode in product(INTEGERS[4:], ROUNDINGS[:2])]
    rows += [("int", "convert_uchar4_sat(u).y"), ("ulong", "as_ulong(convert_double4(u).z)")]
    compare(rows, BITS)


@pytest.mark.parametrize("type", INTEGERS[4:])
def test_integers_round_to_floats_in_every_mode(type):
    """Against exact arithmetic, since PoCL's own go wrong at the ends of the range."""
    dtype = np.dtype(f"{'u' * type.startswith('u')}int{64 if 'long' in type else 32}")
    values = np.array([value % 2**64 for value in (*BITS, -(2**24) - 1, -(2**53) - 1)], np.uint64).astype(dtype)
    source = f"""kernel void k(global {type} *in, global float *out) {{
        int i = get_global_id(0);
        vstore3((float3)(convert_float_rtn(in[i]), convert_float_rtp(in[i]), convert_float_rtz(in[i])), i, out);
    }}"""
    out = run(source, group_size=len(values), **{"in": values}, out=np.zeros(3 * len(values), np.float32))["out"]
    for exact, (down, up, toward_zero) in zip(values.tolist(), out.reshape(-1, 3), strict=True):
        assert int(down) <= exact <= int(up)
        assert up == down if exact in (int(down), int(up)) else up == np.nextafter(down, np.float32(np.inf))
        assert toward_zero == (up if exact < 0 else down)


def test_conversions_from_floats():
    rows = [("float", f"isnan(x) ? 0 : convert_{to}_sat{mode}(x)") for to, mode in product(INTEGERS, ROUNDINGS)]
    rows += [("double", f"isnan(x) ? 0 : as_uint(convert_float{mode}(x))") for mode in ROUNDINGS]
    rows += [
        (type, f"(e = 0, vstore_half{mode}(x, 0, (half *)&e), isnan(x) ? 0 : e)")
        for type, mode in product(("float", "double"), ROUNDINGS)
    ]
    rows.append(("float", "(vstore_half4(u, 0, (half *)&w), as_uint(vload_half2(0, (half *)&w).y) * !isnan(y))"))
    compare(rows, REALS)


def test_exact_float_functions_at_special_values():
    expressions = [
        *calls("ceil floor trunc rint round fabs sqrt sign logb isfinite isinf isnan isnormal", "x"),
        *calls("copysign fdim fmax fmin fmod maxmag minmag nextafter step", "x, y"),
        *calls("isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater", "x, y"),
        *calls("isordered isunordered", "x, y"),
        *("fma(x, y, z)", "ldexp(x, n)", "signbit(x) * !isnan(x)", "isless(u, v).y", "isnan(u).x", "fmax(u, y).z"),
        *("fract(x, &r)", "(fract(x, &r), r)", "modf(x, &r)", "(modf(u, &w), w.y)", "frexp(x, &e)"),
        *("isfinite(x) ? (frexp(x, &e), e) : 0", "x != 0 && isfinite(x) ? ilogb(x) : 0", "isnan(nan(7u))"),
        *("x < y", "x >= y", "x != y", "!x", "(u == v).x", "(u > v ? u : v).y", "bitselect(x, y, y - y) * isfinite(y)"),
    ]
    compare(list(product(("float", "double"), expressions)), REALS, result="double")


def test_approximate_float_functions():
    expressions = [
        *calls("acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt cos cosh cospi erf erfc exp exp2", "x"),
        *calls("exp10 expm1 lgamma log log2 log10 log1p rsqrt sin sinh sinpi tan tanh tgamma degrees radians", "x"),
        *calls("atan2 atan2pi hypot pow powr remainder", "x, y"),
        *calls("dot distance", "u, v"),
        *(
            "tanpi(x / 32)",
            "pown(x, n)",
            "rootn(x, n)",
            "mad(x, y, z)",
            "mix(x, y, z)",
            "clamp(u, -fabs(y), fabs(z)).x",
        ),
        *("smoothstep(x, x + 3, y)", "sincos(x, &r) + 2 * r", "remquo(x, y, &e)", "(remquo(x, y, &e), e % 8)"),
        *("lgamma_r(x, &e)", "length(u.xyz)", "normalize(u).y", "cross(u, v).y", "cross(u.xyz, v.xyz).z"),
    ]
    rows = list(product(("float", "double"), expressions))
    fast = [f"{prefix}_{name}" for prefix in ("native", "half") for name in ("cos", "exp2", "exp10", "recip", "tan")]
    rows += product(["float"], [*calls(" ".join(fast), "x"), "native_divide(x, y)", "half_powr(fabs(x), y)"])
    rows += product(["float"], ["fast_length(u)", "fast_distance(u, v)", "fast_normalize(u).x"])
    compare(rows, ORDINARY, result="double", tolerance=2e-5)


def test_constants():
    maths = "E LOG2E LOG10E LN2 LN10 PI PI_2 PI_4 1_PI 2_PI 2_SQRTPI SQRT2 SQRT1_2"
    limits = "DIG MANT_DIG MAX_10_EXP MAX_EXP MIN_10_EXP MIN_EXP MAX MIN EPSILON"
    names = [f"M_{name}{suffix}" for name in maths.split() for suffix in ("", "_F")]
    names += [f"{prefix}_{name}" for prefix in ("FLT", "DBL") for name in limits.split()]
    names += [f"{prefix}_{end}" for prefix in ("CHAR", "SCHAR", "SHRT", "INT", "LONG") for end in ("MIN", "MAX")]
    names += [f"U{prefix}_MAX" for prefix in ("CHAR", "SHRT", "INT", "LONG")]
    names += ["MAXFLOAT", "HUGE_VALF", "HUGE_VAL", "INFINITY", "NAN", "CHAR_BIT", "FLT_RADIX", "CLK_RGBA", "CLK_FLOAT"]
    compare([("float", name) for name in names], REALS, result="double")


def test_image_sampling():
    modes = ("CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT")
    samplers = [f"CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_{mode}" for mode in modes]
    samplers += [f"CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_{mode}" for mode in modes[:2]]
    samplers = [f"{sampler} | CLK_FILTER_{filter}" for sampler in samplers for filter in ("NEAREST", "LINEAR")]
    source = "".join(f"constant sampler_t s{number} = {sampler};\n" for number, sampler in enumerate(samplers))
    source += f"""kernel void sample(read_only image2d_t picture, global const float2 *points, global float4 *out) {{
        int i = get_global_id(0);
        out += i * {len(samplers) + 1};
        {"".join(f"out[{number}] = read_imagef(picture, s{number}, points[i]);" for number in range(len(samplers)))}
        out[{len(samplers)}] = read_imagef(picture, s10, (int2)(i % 8 - 1, i / 8 - 1)) + get_image_width(picture);
    }}"""
    random = np.random.default_rng(1)
    picture = random.random((3, 5, 4), np.float32)
    args = {"points": random.uniform(-1.5, 2.5, 128).astype(np.float32), "out": np.zeros(64 * 13 * 4, np.float32)}
    expected = on_pocl(source, 1, 64, picture=picture, **args)["out"]
    outputs = run(source, group_size=64, picture=picture, **{"picture.size": np.uint32([5, 3, 1])}, **args)
    np.testing.assert_allclose(outputs["out"].ravel(), expected, atol=1e-5)
