"""What a fragment sees and leaves: its coordinates, inputs, outputs and derivatives."""

import numpy as np
import pytest
from fragments.frames import DEMOTE, causes, check, lines, shade, shader
from glsl.llvmpipe import context
from glsl.shaders import compile_with_glslang, extensions, members, read

from warpsafe.errors import InputError

COLOUR = "layout(location = 0) out vec4 colour;"


@pytest.mark.parametrize("size", [4, 16, 128])
@pytest.mark.parametrize("frame", [(1, 1), (5, 3), (2, 7), (16, 12)])
def test_each_layer_covers_each_pixel_once(frame, size):
    prelude = f"layout(binding = 0) buffer B {{ uint counts[3][{frame[1]}][{frame[0]}]; }};"
    source = shader(
        "atomicAdd(counts[gl_PrimitiveID][pixel.y][pixel.x], 1u + atomicOr(counts[0][0][0], 0u) / 9u);", prelude
    )
    assert check(source, frame, targets="spec", subgroup_size=size, expect="all(counts == 1)")


@pytest.mark.parametrize(("layout", "centre"), [("", 0.5), ("layout(pixel_center_integer) in vec4 gl_FragCoord;", 0)])
def test_a_fragment_knows_where_it_is(layout, centre):
    colours = shade(shader("colour = gl_FragCoord;", layout + COLOUR), (3, 2), 2)["colour"]
    wanted = [[x + centre, y + centre, depth, 1] for depth in (0.25, 0.75) for y in range(2) for x in range(3)]
    assert colours.reshape(-1, 4).tolist() == wanted


def test_there_is_one_sample_and_every_primitive_faces_forward():
    body = "colour = vec4(gl_SampleMaskIn[0] + 2 * gl_SampleID, gl_SamplePosition, gl_FrontFacing); gl_FragDepth = 0.0;"
    assert shade(shader(body, COLOUR), (1, 1))["colour"].tolist() == [1, 0.5, 0.5, 1]


@pytest.mark.parametrize(
    ("given", "seen"),
    [(None, [0] * 8), ("int[1]:7", [7] * 8), ("int[4]:iota", [0, 1, 2, 3] * 2), ("int[8]:iota", [*range(8)])],
)
def test_an_input_repeats_over_the_fragments(given, seen):
    source = shader("copy = tag;", "layout(location = 0) flat in int tag; layout(location = 0) out int copy;")
    assert shade(source, (2, 2), 2, args={"tag": given} if given else {})["copy"].tolist() == seen


def test_a_block_of_inputs_is_given_by_member():
    prelude = COLOUR + "layout(location = 0) in Vertex { vec2 uv; float fog[2]; } vertex;"
    source = shader("colour = vec4(interpolateAtCentroid(vertex.uv), vertex.fog[pixel.x], 0);", prelude)
    colours = shade(source, (2, 1), args={"vertex.uv": [1, 2], "vertex.fog": [3, 4]})["colour"]
    assert colours.tolist() == [1, 2, 3, 0, 1, 2, 4, 0]


def test_a_discard_ends_the_fragment_from_inside_a_call_and_keeps_its_earlier_stores():
    prelude = """layout(binding = 0) buffer B { int steps[]; };
        layout(location = 0) out int kept;
        int test(int x) { for (int k = 0; k < x; k++) if (k == 1) discard; return 5; }"""
    after = shade(shader("kept = 4; steps[pixel.x] = 1; kept = test(pixel.x); steps[pixel.x] = 2;", prelude), (4, 1))
    assert (after["kept"].tolist(), after["steps"].tolist()) == ([5, 5, 0, 0], [2, 2, 1, 1])


def test_a_subpass_input_is_read_at_the_fragment():
    prelude = COLOUR + "layout(input_attachment_index = 0, binding = 0) uniform subpassInput under;"
    colours = shade(shader("colour = subpassLoad(under);", prelude), (3, 2), args={"under": "float[24]:iota"})["colour"]
    assert colours.tolist() == [*range(24)]


@pytest.mark.parametrize(
    "colour",
    [
        "dFdxFine(f), dFdyFine(f), fwidthFine(f), dFdxFine(dFdyFine(f))",
        "dFdxCoarse(p.x * p.x), dFdyCoarse(p.y * p.y), fwidth(p.x - 3.0 * p.y), 0",
        "texture(picture, p.yx / 5.0)",
    ],
)
def test_a_frame_with_odd_edges_is_shaded_as_mesa_shades_it(colour):
    source = shader(
        f"vec2 p = gl_FragCoord.xy; float f = p.x * p.x - p.x * p.y * p.y; colour = vec4({colour});",
        COLOUR + "layout(binding = 0) uniform sampler2D picture;",
    )
    gl, texels = context(), np.arange(5 * 3 * 4, dtype=np.float32)
    picture = gl.texture((5, 3), 4, texels, dtype="f4")
    picture.filter, picture.repeat_x, picture.repeat_y = (gl.NEAREST, gl.NEAREST), False, False
    picture.use(0)
    corners = "#version 450\nvoid main() { gl_Position = vec4(4 * ivec2(gl_VertexID & 1, gl_VertexID / 2) - 1, 0, 1); }"
    target = gl.simple_framebuffer((5, 3), dtype="f4")
    target.use()
    gl.vertex_array(gl.program(corners, source), []).render(vertices=3)
    theirs = np.frombuffer(target.read(components=4, dtype="f4"), np.float32)
    ours = shade(source, (5, 3), args={"picture": texels})["colour"]
    assert theirs.any()
    # llvmpipe's fine derivatives are coarse, so the two agree only at the first pixel of each quad.
    step = 2 if "Fine" in colour else 1
    assert ours.reshape(3, 5, 4)[::step, ::step, :3].tolist() == theirs.reshape(3, 5, 4)[::step, ::step, :3].tolist()


def test_a_fine_derivative_is_of_the_fragments_own_row_and_a_coarse_one_of_the_first():
    body = "float f = pixel.x * (1 + pixel.y); colour = vec4(dFdxFine(f), dFdyFine(f), dFdxCoarse(f), dFdyCoarse(f));"
    colours = shade(shader(body, COLOUR), (2, 2))["colour"].reshape(4, 4)
    assert colours.tolist() == [[1, 0, 1, 0], [1, 1, 1, 0], [2, 0, 1, 0], [2, 1, 1, 0]]


@pytest.mark.parametrize(("leave", "is_undefined"), [("discard", True), ("return", True), ("demote", False)])
def test_a_derivative_needs_the_whole_quad(leave, is_undefined):
    source = shader(f"if (pixel.x == 1) {leave};\ncolour = dFdx(gl_FragCoord);", DEMOTE + COLOUR)
    report = check(source)
    assert causes(report) == ({("error", "inactive-lane")} if is_undefined else set())
    assert all("colour = dFdx(gl_FragCoord);" in lines(source, finding) for finding in report.findings)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("#version 330 core\nin vec2 uv;\nflat in int a, b;\nout vec4 c;\nvoid main() { c.x = uv.x + b; }", "uv a b c"),
        ("#version 130\nuniform vec4 tint;\nvoid main() { gl_FragColor = tint; }", "tint glFragColor"),
        (
            "#version 320 es\nprecision mediump float;\nin Data { vec2 uv; };\nout vec4 c;\n"
            "void f(in vec2 x, out vec4 y) { y = x.xyxy; }\nvoid main() { f(uv, c); }",
            "uv c",
        ),
        ("#version 300 es\nout lowp vec4 c;\nvoid main() { c = vec4(1); }", "c"),
        (
            "#version 420\n"
            + extensions("NV_fragment_shader_interlock", "EXT_shader_image_load_store")
            + "layout(early_fragment_tests) in;\ncoherent uniform layout(size1x32) uimage2D hits;\n"
            "void main() { beginInvocationInterlockNV(); imageLoad(hits, ivec2(0)); endInvocationInterlockNV(); }",
            "hits hits.size",
        ),
    ],
)
@pytest.mark.parametrize("name", ["shader.frag", "shader.glsl"])
def test_opengl_shaders_are_read(text, names, name):
    kernel = read(text, name)
    assert kernel.is_fragment_shader
    assert members(kernel).keys() == set(names.split())


def test_a_file_is_read_as_the_stage_that_its_name_gives():
    assert read("#version 450\nvoid main() {}", "shader.frag.glsl").is_fragment_shader
    with pytest.raises(InputError, match=r"shader\.comp:4: .* read as a compute shader, this looks like another stage"):
        read(shader("", ""))
    with pytest.raises(InputError, match=r"shader\.frag:2: "):
        read("#version 450\nvoid main() { barrier(); }", "shader.frag")


@pytest.mark.parametrize("flags", [("-V", "-g"), ("-V", "-g0", "--target-env", "vulkan1.3")])
def test_a_binary_is_shaded_too(tmp_path, flags):
    (tmp_path / "a.frag").write_text(shader("if (pixel.x == 0) discard; colour = vec4(pixel, 0, 9);", COLOUR))
    (colours,) = shade(compile_with_glslang(tmp_path / "a.frag", *flags), (2, 1)).values()
    assert colours.tolist() == [0, 0, 0, 0, 1, 0, 0, 9]
