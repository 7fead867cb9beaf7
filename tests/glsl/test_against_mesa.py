"""The same shader, with the same input, gives the same output here and on llvmpipe."""

import numpy as np
import pytest
from glsl.llvmpipe import context, on_llvmpipe
from glsl.random_shaders import LANES, random_shader
from glsl.shaders import extensions
from support import run

# Expressions of the vec4s x, y and z, in [-2, 2]; p is in [0.1, 0.9], and m is a well-conditioned mat4.
FLOATS = (
    *(f"{name}(x)" for name in ("abs", "sign", "floor", "ceil", "trunc", "roundEven", "fract", "radians")),
    *(f"{name}(x)" for name in ("degrees", "sin", "cos", "atan", "sinh", "cosh", "tanh", "asinh")),
    *("exp(x)", "exp2(x)", "normalize(x)"),
    *(f"{name}(p)" for name in ("tan", "asin", "acos", "atanh", "log", "log2", "sqrt", "inversesqrt")),
    *(f"{name}(x, y)" for name in ("min", "max", "step", "atan", "reflect", "distance", "dot")),
    *("acosh(p + 1.0)", "pow(p, x)", "mod(x, p)", "mod(x, -p)", "clamp(x, -p, p)", "mix(x, y, z)", "fma(x, y, z)"),
    *("mix(x, y, lessThan(z, y))", "smoothstep(-p, p, x)", "length(x)", "cross(x.xyz, y.xyz), 0", "-x / p"),
    *("faceforward(x, y, z)", "refract(normalize(x), normalize(y), 2.0 * p.x)", "modf(x, t) + 3.0 * t"),
    *("frexp(x, e) + vec4(e)", "ldexp(x, ivec4(3.0 * y))", "ivec4(9.0 * x)", "uvec4(9.0 * p)", "notEqual(x, y.xxzz)"),
    *("m * x", "x * m", "(m * transpose(m))[1]", "inverse(m)[2]", "inverse(mat3(m))[1], 0", "inverse(mat2(m))"),
    *("determinant(m), determinant(mat3(m)), determinant(mat2(m)), 0", "outerProduct(x, y.xy)[1]"),
    *(
        "matrixCompMult(m, m)[3]",
        "mat4x2(m) * x, y.xy * mat2(m)",
        "(mat3x4(m) * mat2x3(m))[1]",
        "(m * 2.0 - m / 3.0)[0]",
    ),
    *("sqrt(dvec4(p)) * dvec4(x)", "isinf(x / floor(p))", "isnan(floor(p) / floor(p))"),
)
# Expressions of the uvec4s a, b and c, and of i and j, the same bits signed; n and k are below 16.
INTEGERS = (
    *("a / (b | 1u)", "a % (b | 1u)", "i / (j >> 8 | 1)", "i >> n", "a >> n", "a << n", "-i", "abs(i)", "sign(i)"),
    *("min(i, j)", "max(a, b)", "clamp(i, -abs(j), abs(j))", "bitCount(a)", "bitfieldReverse(a)", "findLSB(a << n)"),
    *("findMSB(a >> n)", "findMSB(i >> n >> k)", "findLSB(a & 1u)", "findMSB(i >> 31)", "bitfieldExtract(a, n, k)"),
    *("bitfieldExtract(i, n, k)", "bitfieldExtract(i, 0, 32)", "bitfieldInsert(a, b, n, k)", "uaddCarry(a, b, t) ^ t"),
    *("usubBorrow(a, b, t) ^ t", "(umulExtended(a, b, t, u), t ^ u)", "(imulExtended(i, j, e, f), e ^ f)"),
    *("lessThanEqual(i, j)", "greaterThan(a, b)", "not(bvec4(a & 1u))", "all(bvec2(a & 1u)), a == b, a != a, 0"),
    *(
        "floatBitsToUint(vec4(i))",
        "floatBitsToUint(vec4(a >> 1))",
        "unpackDouble2x32(packDouble2x32(a.xy >> 2) * 2.0), 0, 0",
    ),
    "packUnorm4x8(unpackUnorm4x8(a.x)), packSnorm4x8(unpackSnorm4x8(a.y)), packUnorm2x16(unpackUnorm2x16(a.z)), 0",
    "packSnorm2x16(unpackSnorm2x16(a.x)), packHalf2x16(2.0 * unpackHalf2x16(a.y & 0xb7ffb7ffu | 0x10001000u)), 0, 0",
    "unpackUint2x32(packUint2x32(a.xy) * packUint2x32(b.xy)), unpackInt2x32(packInt2x32(i.xy) >> n)",
)
# Image formats, with their numbers in OpenGL.
FORMATS = {
    **{"rgba32f": 0x8814, "rgba16f": 0x881A, "rg16f": 0x822F, "r11f_g11f_b10f": 0x8C3A, "r32f": 0x822E},
    **{"rgba16": 0x805B, "rgb10_a2": 0x8059, "rgba8": 0x8058, "rg8": 0x822B, "rgba8_snorm": 0x8F97},
}


def compare(source, **arrays):
    return run(source, "glsl", **arrays), on_llvmpipe(source, **arrays)


def table_shader(type, expressions, setup):
    stores = "\n".join(f"results[{index * LANES} + id] = {type}({each});" for index, each in enumerate(expressions))
    return f"""#version 450
        {extensions("ARB_gpu_shader_int64")}
        layout(local_size_x = {LANES}) in;
        layout(binding = 0, std430) buffer In {{ {type} inputs[]; }};
        layout(binding = 1, std430) buffer Out {{ {type} results[]; }};
        void main() {{ uint id = gl_LocalInvocationIndex; {setup} {stores} }}"""


def test_float_functions():
    setup = """vec4 x = inputs[3 * id], y = inputs[3 * id + 1], z = inputs[3 * id + 2], p = 0.5 + 0.2 * z, t;
        ivec4 e; mat4 m = mat4(x, y, z, p) + mat4(8.0);"""
    inputs = np.random.default_rng(1).uniform(-2, 2, 12 * LANES).astype(np.float32)
    results = np.zeros(4 * LANES * len(FLOATS), np.float32)
    ours, theirs = compare(table_shader("vec4", FLOATS, setup), inputs=inputs, results=results)
    rows = zip(FLOATS, *(each["results"].reshape(len(FLOATS), -1) for each in (ours, theirs)), strict=True)
    assert [text for text, a, b in rows if not (b.any() and np.allclose(a, b, rtol=1e-3, atol=1e-3))] == []


def test_integer_functions():
    setup = """uvec4 a = inputs[3 * id], b = inputs[3 * id + 1], c = inputs[3 * id + 2], t, u;
        ivec4 i = ivec4(a), j = ivec4(b), e, f; int n = int(c.x % 16u), k = int(c.y % 16u);"""
    inputs = np.random.default_rng(2).integers(0, 1 << 32, 12 * LANES, np.uint32)
    results = np.zeros(4 * LANES * len(INTEGERS), np.uint32)
    ours, theirs = compare(table_shader("uvec4", INTEGERS, setup), inputs=inputs, results=results)
    rows = zip(INTEGERS, *(each["results"].reshape(len(INTEGERS), -1) for each in (ours, theirs)), strict=True)
    assert [text for text, a, b in rows if not (b.any() and np.array_equal(a, b))] == []


@pytest.mark.parametrize("layout", ["std140", "std430", "std140, row_major", "std430, row_major"])
def test_members_lie_where_mesa_puts_them(layout):
    source = f"""#version 450
        layout(local_size_x = 1) in;
        struct Inner {{ float a; vec3 b; bool c; mat2x3 d; }};
        layout(binding = 0, {layout}) buffer Block {{
            float data[2]; vec2 pair; Inner inner[2]; mat3x2 wide[2]; vec3 rest[];
        }};
        void main() {{
            data[1] = 1.0; pair = vec2(2, 3); wide[1] = mat3x2(4, 5, 6, 7, 8, 9); wide[0][2].y = 10.0;
            inner[1] = Inner(11.0, vec3(12, 13, 14), false, mat2x3(15, 16, 17, 18, 19, 20));
            inner[0].d[1] = inner[1].d[0]; rest[1] = vec3(21, 22, 23);
        }}"""
    theirs = on_llvmpipe(source, block=np.zeros(128, np.float32))["block"]
    view = "layout(binding = 0, std430) buffer View { float block[]; }; void main() { block[127] = 0.0;"
    ours = run(source.replace("void main() {", view), "glsl", block=np.zeros(128, np.float32))["block"]
    assert np.count_nonzero(theirs) == 26
    assert ours.tolist() == theirs.tolist()


@pytest.mark.parametrize("format", FORMATS)
def test_a_texel_keeps_what_mesa_keeps(format):
    source = f"""#version 450
        layout(local_size_x = {LANES}) in;
        layout(binding = 0, std430) buffer Colours {{ vec4 colours[]; }};
        layout(binding = 1, {format}) coherent uniform image2D picture;
        void main() {{
            uint id = gl_LocalInvocationIndex;
            imageStore(picture, ivec2(id, 0), colours[id]);
            colours[id] = imageLoad(picture, ivec2(id, 0));
        }}"""
    # These are exact in every float format, and no tie in any other.
    colours = np.random.default_rng(3).choice([-1.25, -0.375, 0, 0.125, 0.3125, 0.75, 1, 1.5], 4 * LANES).astype("f4")
    picture = context().texture((LANES, 1), 4, dtype="f4", internal_format=FORMATS[format])
    picture.bind_to_image(1, format=FORMATS[format])
    theirs = on_llvmpipe(source, colours=colours)["colours"]
    assert run(source, "glsl", colours=colours)["colours"] == pytest.approx(theirs, abs=1e-6)


def test_a_cube_map_has_its_faces_where_mesa_has_them():
    source = """#version 450
        layout(local_size_x = 256) in;
        layout(binding = 0, std430) buffer Rays { vec4 rays[]; };
        layout(binding = 1) uniform samplerCube sky;
        void main() { uint id = gl_LocalInvocationIndex; rays[id] = textureLod(sky, rays[id].xyz, 0.0); }"""
    rays = np.random.default_rng(4).uniform(-1, 1, 4 * 256).astype(np.float32)
    texels = np.arange(6 * 3 * 3 * 4, dtype=np.float32)
    sky = context().texture_cube((3, 3), 4, texels, dtype="f4")
    sky.filter = (context().NEAREST, context().NEAREST)
    sky.use(1)
    ours = run(source, "glsl", rays=rays, sky=texels, **{"sky.size": "3,3,6"})["rays"]
    assert ours.tolist() == on_llvmpipe(source, rays=rays)["rays"].tolist()


@pytest.mark.parametrize("seed", range(12))
def test_random_shaders(seed):
    inputs = np.random.default_rng(seed).integers(0, 1 << 32, 64, np.uint32)
    ours, theirs = compare(random_shader(seed), groups=2, inputs=inputs, results=np.zeros(2 * LANES, np.uint32))
    assert len(set(theirs["results"].tolist())) > LANES
    assert ours["results"].tolist() == theirs["results"].tolist()
