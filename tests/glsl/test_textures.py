"""Formats, levels and samplers, against Mesa's llvmpipe."""

import ctypes

import numpy as np
import pytest
from glsl.llvmpipe import context, on_llvmpipe
from glsl.shaders import read
from support import kernel_of

import warpsafe
from warpsafe.engine.machine import Machine, Policy
from warpsafe.engine.records import Rules
from warpsafe.frontends.textures import Sampler, TexelFormat
from warpsafe.launch import Request, arrays, bind
from warpsafe.search.forms import forms_of

LANES = 64
TARGETS = {"1D": 0x0DE0, "2D": 0x0DE1, "3D": 0x806F, "2DArray": 0x8C1A, "Cube": 0x8513, "2DShadow": 0x0DE1}
# The internal format, and the format and type of the same bytes.
FORMATS = {
    "rgba32f": (0x8814, 0x1908, 0x1406),
    "r32f": (0x8CAC, 0x1902, 0x1406),  # a depth
    "rg16": (0x822C, 0x8227, 0x1403),
    "bgra8": (0x8058, 0x80E1, 0x1401),
    "rgba8_srgb": (0x8C43, 0x1908, 0x1401),
    "rg8_snorm": (0x8F95, 0x8227, 0x1400),
    "b5g6r5": (0x8D62, 0x1907, 0x8363),
    "rgb10_a2": (0x8059, 0x1908, 0x8368),
}
WRAPS = {"clamp": 0x812F, "repeat": 0x2901, "mirror": 0x8370, "border": 0x812D, "mirror-once": 0x8743}
LEVEL = "textureLod(NAME, p.xy, p.w)"
CASES = [
    ("2D", (5, 3), 1, "rgba32f", "wrap=repeat/mirror", LEVEL),
    ("2D", (5, 3), 1, "rgba32f", "filter=linear,wrap=mirror/mirror-once", LEVEL),
    ("2D", (5, 3), 1, "rg16", "filter=linear,wrap=border/repeat,border=0.25/0.5/0.75/0.125", LEVEL),
    ("2D", (8, 5), 4, "rgba32f", "filter=linear,mipmap=linear,wrap=repeat", LEVEL),
    ("2D", (8, 5), 3, "rgba32f", "magnify=linear,bias=0.5,max-lod=1.25", LEVEL),
    ("2D", (8, 8), 4, "rgba32f", "mipmap=linear", "textureGrad(NAME, p.xy, vec2(0.2 * p.z, 0), vec2(0, 0.1 * p.w))"),
    ("2D", (8, 4), 3, "bgra8", "", "texelFetch(NAME, ivec2(i % 2, 0), i % 3) + vec4(textureSize(NAME, 2), 0, 0)"),
    ("2D", (4, 4), 1, "rgba8_srgb", "", LEVEL),
    ("2D", (4, 4), 1, "rg8_snorm", "filter=linear", "textureLodOffset(NAME, p.xy, 0.0, ivec2(1, -2))"),
    ("2D", (4, 4), 1, "b5g6r5", "", LEVEL),
    ("2D", (4, 4), 1, "rgb10_a2", "wrap=repeat", "textureGather(NAME, p.xy, 2)"),
    ("1D", (7,), 3, "rgba32f", "minify=linear,mipmap=linear", "textureLod(NAME, p.x, p.w)"),
    ("3D", (4, 3, 5), 2, "rgba32f", "filter=linear,wrap=repeat/clamp/mirror", "textureLod(NAME, p.xyz, p.w)"),
    ("2DArray", (4, 2, 3), 2, "rgba32f", "filter=linear", "textureLod(NAME, p.xyz, p.w)"),
    ("Cube", (2, 2, 6), 2, "rgba32f", "filter=linear", "textureLod(NAME, p.xyz - 0.5, p.w)"),
    ("2DShadow", (4, 4), 1, "r32f", "filter=linear,compare=greater", "vec4(textureLod(NAME, fract(p.xyz), 0.0))"),
]


def levels_of(kind, size, count, format, random):
    axes = 3 if kind == "3D" else 2
    for level in range(count):
        sides = [max(side >> level, 1) if axis < axes else side for axis, side in enumerate(size)]
        shape = (*sides[::-1], TexelFormat.named(format).size)
        if format.endswith("f"):
            yield sides, random.random((*shape[:-1], shape[-1] // 4), np.float32).view(np.uint8)
        else:
            yield sides, random.integers(0, 256, shape, np.uint8)


def upload(unit, kind, format, levels, sampler):
    gl, target, name = ctypes.CDLL("libGL.so.1"), TARGETS[kind], ctypes.c_uint()
    gl.glGenTextures(1, ctypes.byref(name))
    gl.glActiveTexture(0x84C0 + unit)
    gl.glBindTexture(target, name)
    gl.glPixelStorei(0x0CF5, 1)
    gl.glEnable(0x884F)  # seamless cube maps
    sides = levels[0][0][: 2 if kind == "Cube" else 3]
    getattr(gl, f"glTexStorage{len(sides)}D")(target, len(levels), FORMATS[format][0], *sides)
    for level, (sides, data) in enumerate(levels):
        store = getattr(gl, f"glTextureSubImage{len(sides)}D")
        store(name, level, *[0] * len(sides), *sides, *FORMATS[format][1:], data.tobytes())
    numbers = {
        0x2800: 0x2600 + (sampler.magnify == "linear"),
        0x2801: 0x2700 + (sampler.minify == "linear") + 2 * (sampler.mipmap == "linear"),
        **dict(zip((0x2802, 0x2803, 0x8072), map(WRAPS.get, sampler.wrap), strict=True)),
        **({0x884C: 0x884E, 0x884D: 0x204} if "Shadow" in kind else {}),
        0x8501: sampler.bias,
        0x813B: sampler.max_lod,
    }
    for parameter, value in numbers.items():
        gl.glTexParameterf(target, parameter, ctypes.c_float(value))
    gl.glTexParameterfv(target, 0x1004, (ctypes.c_float * 4)(*sampler.border))
    assert gl.glGetError() == 0


def outputs(kernel, args):
    launch = bind(kernel, Request((1,), None, args))
    machine = Machine(forms_of(kernel, launch).program(), launch, 32, Rules(1), Policy({}))
    machine.run(10**9)
    assert not machine.incidents()
    return arrays(kernel, launch, machine.memory())["results"]


def test_samplers_and_formats_agree_with_llvmpipe():
    random, args, declarations, reads = np.random.default_rng(1), {}, "", ""
    context()
    for unit, (kind, size, count, format, sampler, call) in enumerate(CASES):
        name, levels = f"t{unit}", list(levels_of(kind, size, count, format, random))
        upload(unit, kind, format, levels, Sampler.parse(sampler))
        declarations += f"layout(binding = {unit}) uniform sampler{kind} {name};\n"
        reads += f"results[{unit * LANES} + i] = {call.replace('NAME', name)};\n"
        args |= {name: np.concatenate([data.ravel() for _, data in levels]), f"{name}.size": size}
        args |= {f"{name}.format": format, f"{name}.levels": str(count), f"{name}.sampler": sampler}
    source = f"""#version 450
        layout(local_size_x = {LANES}) in;
        layout(binding = 0) buffer Points {{ vec4 points[]; }};
        layout(binding = 1) buffer Results {{ vec4 results[]; }};
        {declarations}
        void main() {{ int i = int(gl_LocalInvocationIndex); vec4 p = points[i]; {reads} }}"""
    # llvmpipe takes one level of detail for each four lanes.
    points = random.uniform(-1.5, 2.5, (LANES, 4)).astype(np.float32)
    points[:, 2:] = points[::4, 2:].repeat(4, axis=0)
    buffers = {"points": points, "results": np.zeros(len(CASES) * LANES * 4, np.float32)}
    theirs = on_llvmpipe(source, **buffers)["results"].reshape(len(CASES), -1)
    kernel = read(source, values={name: value for name, value in args.items() if isinstance(value, str)})
    errors = np.abs(outputs(kernel, args | buffers).reshape(theirs.shape) - theirs).max(axis=1)
    # It decodes small formats in 8 bits, and estimates logarithms.
    limits = [1e-5 if case[3].endswith("f") and "Grad" not in case[5] else 0.03 for case in CASES]
    assert [(case, error) for case, error, limit in zip(CASES, errors, limits, strict=True) if error > limit] == []


SEPARATE = {
    "glsl": """#version 450
        #extension GL_EXT_nonuniform_qualifier : require
        layout(local_size_x = 2) in;
        layout(set = 0, binding = 0) uniform texture2D picture;
        layout(set = 0, binding = 1) uniform sampler ways[2];
        layout(set = 0, binding = 2) buffer Results { float results[]; };
        float at(texture2D image, sampler way) { return textureLod(sampler2D(image, way), vec2(1.0), 0.0).x; }
        void main() { uint i = gl_LocalInvocationIndex; results[i] = at(picture, ways[nonuniformEXT(i)]); }""",
    "wgsl": """@group(0) @binding(0) var picture: texture_2d<f32>;
        @group(0) @binding(1) var plain: sampler;
        @group(0) @binding(3) var other: sampler;
        @group(0) @binding(2) var<storage, read_write> results: array<f32>;
        @compute @workgroup_size(1) fn main() {
            results[0] = textureSampleBaseClampToEdge(picture, other, vec2(1.0)).x;
            results[1] = textureSampleLevel(picture, other, vec2(1.0), 0.0).x;
        }""",
    "hlsl": """Texture2D<float> picture; SamplerState plain, other; RWStructuredBuffer<float> results;
        [numthreads(1, 1, 1)] void main() {
            results[0] = picture.SampleLevel(plain, 1.0, 0);
            results[1] = picture.SampleLevel(other, 1.0, 0);
        }""",
}


@pytest.mark.parametrize("language", SEPARATE)
def test_a_sampler_of_its_own_serves_any_texture(language):
    sampler = "set0_binding1[1]" if language == "glsl" else "other"
    values = {"picture.format": "r8", f"{sampler}.sampler": "filter=linear,wrap=repeat"}
    args = {"picture": np.uint8([51, 255]), "picture.size": "2,1", "results": np.zeros(2, np.float32)}
    assert outputs(kernel_of(SEPARATE[language], language, values), args | values) == pytest.approx([1, 0.6])


def test_a_fragment_shader_takes_its_level_from_its_neighbours():
    source = """#version 450
        layout(binding = 0) uniform sampler2D picture;
        layout(location = 0) out vec4 colour;
        void main() { colour = vec4(texture(picture, gl_FragCoord.xy / 2.0).x, textureQueryLevels(picture), 0, 0); }"""
    args = {"picture": np.float32([1] * 16 + [2] * 4 + [3]), "picture.size": "4,4"}
    args |= {"picture.format": "r32f", "picture.levels": 3}
    assert warpsafe.check(
        source, groups=(2, 2), layers=1, args=args, targets="amd-gcn", expect="colour[0] + colour[1] == 5"
    )


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("picture.format", "rgb7", "'rgb7' is no image format"),
        ("picture.levels", "0", "a whole number from 1 to 32"),
        ("picture.levels", "2", "too few for an image of 2 texels in 2 levels, which needs 48"),
        ("other.sampler", "wrap=round", "`wrap` is one of clamp, repeat"),
        ("other.sampler", "linear", "a sampler's settings are filter, magnify"),
        ("plains.sampler", "filter=linear", "has no argument `plains.sampler`"),
    ],
)
def test_a_wrong_setting_is_named(name, value, complaint):
    args = {"picture": "float[8]", "picture.size": "2", name: value}
    with pytest.raises(warpsafe.InputError, match=complaint):
        warpsafe.check(SEPARATE["wgsl"], language="wgsl", groups=1, args=args)
