"""Storage images and textures: which texel a coordinate names."""

import numpy as np
import pytest
from glsl.shaders import evaluate, outputs
from support import run

import warpsafe

OFFSETS = "ivec2[](ivec2(0, 1), ivec2(3, 1), ivec2(0, 2), ivec2(2))"


def counting(width, height=1, depth=1, name="picture"):
    """A texture whose texel n holds 10 n, 10 n + 1, 10 n + 2 and 10 n + 3."""
    texels = 10 * np.arange(width * height * depth)[:, None] + np.arange(4)
    return {name: texels.astype(np.float32), f"{name}.size": np.uint32([width, height, depth])}


def test_an_image_is_rows_then_layers():
    prelude = "layout(binding = 0, r32i) uniform iimage3D picture;"
    body = "if (i == 0) imageStore(picture, ivec3(2, 1, 1), ivec4(7)); return imageSize(picture)[i];"
    after = outputs(body, prelude, lanes=3, **{"picture.size": "3,2,4"})
    assert after["results"].tolist() == [3, 2, 4]
    assert np.flatnonzero(after["picture"]).tolist() == [2 + 3 * (1 + 2 * 1)]


def test_outside_an_image_nothing_is_written_and_zero_is_read():
    prelude = "layout(binding = 0, r32i) uniform iimage2D picture;"
    body = """ivec2 at = ivec2[](ivec2(-1, 1), ivec2(2, 0), ivec2(0, 2))[i];
        imageStore(picture, at, ivec4(7));
        return imageAtomicAdd(picture, at, 1) + imageLoad(picture, at).x;"""
    after = outputs(body, prelude, lanes=3, picture=np.int32([1, 2, 3, 4]), **{"picture.size": "2,2"})
    assert (after["results"].tolist(), after["picture"].tolist()) == ([0, 0, 0], [1, 2, 3, 4])


def test_image_atomics():
    prelude = "layout(binding = 0, r32ui) uniform uimage1D bins;"
    after = outputs("imageAtomicAdd(bins, i % 2, uint(i)); return 0;", prelude, lanes=4)
    assert after["bins"].tolist() == [2, 4, 0, 0]


def test_a_texel_buffer_is_a_buffer():
    source = """#version 450
        layout(local_size_x = 1) in;
        layout(binding = 0, rg32i) uniform iimageBuffer list;
        void main() { imageStore(list, 99, imageLoad(list, 1) + imageSize(list)); }"""
    assert run(source, "glsl", list=np.arange(200, dtype=np.int32))["list"][-2:].tolist() == [102, 103]
    assert warpsafe.check(source, groups=1, expect="list[-1] == 100")
    assert [each.cause for each in warpsafe.check(source, groups=1, args={"list": "int[4]"}).findings] == [
        "past-the-end"
    ]


def test_images_are_passed_to_functions():
    prelude = """layout(binding = 0) uniform sampler2D picture;
        layout(binding = 1) uniform sampler2D other;
        int corner(sampler2D source) { return int(texelFetch(source, textureSize(source, 0) - 1, 0).y); }"""
    textures = counting(2, 2) | counting(3, 1, name="other")
    assert evaluate("return 100 * corner(picture) + corner(other);", prelude, **textures) == [3121]


@pytest.mark.parametrize(
    ("kind", "size", "call", "texel"),
    [
        ("2D", (4, 2), "textureLod(picture, vec2(0.6, 0.9), 0.0)", [60, 61, 62, 63]),
        ("2D", (4, 2), "texture(picture, vec2(7.0, -1.0))", [30, 31, 32, 33]),
        ("2D", (4, 2), "textureLodOffset(picture, vec2(0.1), 0.0, ivec2(1, 1))", [50, 51, 52, 53]),
        ("2D", (4, 2), "textureGather(picture, vec2(0.5), 1)", [51, 61, 21, 11]),
        ("2D", (4, 2), "texelFetchOffset(picture, ivec2(1, 0), 0, ivec2(1, 1))", [60, 61, 62, 63]),
        ("2DRect", (4, 2), "texture(picture, vec2(1.5, 1.5))", [50, 51, 52, 53]),
        ("2DArray", (2, 1, 3), "textureLod(picture, vec3(0.9, 0.0, 1.6), 0.0)", [50, 51, 52, 53]),
        ("2D", (4, 2), "textureProj(picture, vec4(1.2, 1.8, 9.0, 2.0))", [60, 61, 62, 63]),
        ("2D", (4, 2), f"textureGatherOffsets(picture, vec2(0.2), {OFFSETS})", [0, 30, 40, 60]),
        ("2DShadow", (4, 2), "texture(picture, vec3(0.6, 0.9, 58.5 + float(i)))", [1, 1, 0, 0]),
        ("2DShadow", (4, 2), "textureGather(picture, vec2(0.5), 30.0)", [1, 1, 0, 0]),
        ("2DMS", (4, 2), "texelFetch(picture, ivec2(1), i / 2)", [50, 51, 0, 0]),
        ("CubeArray", (1, 1, 12), "texture(picture, vec4(0.0, -1.0, 0.5, 1.0))", [90, 91, 92, 93]),
    ],
)
def test_a_sampler_takes_the_nearest_texel(kind, size, call, texel):
    prelude = f"layout(binding = 0) uniform sampler{kind} picture;"
    assert evaluate(f"return vec4({call})[i];", prelude, lanes=4, type="float", **counting(*size)) == texel
