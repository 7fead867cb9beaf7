"""What each language says of derivatives, `discard`, helpers in subgroup operations, and interlocks."""

import pytest
from fragments.frames import DEMOTE, IMAGES, INTERLOCK, causes, check, shader
from glsl.shaders import extensions

INACTIVE = {("error", "inactive-lane")}
PICTURE = "layout(binding = 0) uniform sampler2D picture; layout(location = 0) out vec4 colour;"


def found(source, frame=(2, 2), layers=1, **options):
    return causes(check(source, frame, layers, **{"schedules": 1, **options}))


def pixel_shader(body, attribute="", resources="RWStructuredBuffer<uint> total; Texture2D picture; SamplerState near;"):
    return f"""{resources}
        struct Inputs {{ float4 at : SV_Position; float2 uv : TEXCOORD0; }};
        {attribute} [shader("pixel")] float4 main(Inputs inputs) : SV_Target {{ float4 at = inputs.at;
        {body} return 0; }}"""


@pytest.mark.parametrize(
    "value",
    [
        "texture(picture, gl_FragCoord.xy)",
        "vec4(dFdxCoarse(gl_FragCoord.x))",
        "textureQueryLod(picture, gl_FragCoord.xy).xxxx",
    ],
)
def test_a_derivative_takes_the_whole_quad(value):
    assert found(shader(f"if (pixel != ivec2(1)) colour = {value};", PICTURE)) == INACTIVE
    assert not found(shader(f"if (pixel.x < 2) colour = {value};", PICTURE), (4, 2))


@pytest.mark.parametrize(
    ("before", "prelude", "is_proved"),
    [
        ("if (pixel.x < 2)", "", False),
        ("if (pixel.x >= 2) discard;", "", False),
        ("int n = 0; if (pixel.x < 2) n = 1; for (int i = 0; i < n; i++)", "", False),
        ("if (pixel.x < 2)", extensions("EXT_shader_quad_control") + "layout(quad_derivatives) in;", True),
        ("if (gl_PrimitiveID == 0)", "", True),
        ("for (int i = 0; i < taps + 2; i++)", "layout(push_constant) uniform P { int taps; };", True),
        ("if (pixel.x < 2) colour = vec4(1);", "", True),
    ],
)
def test_a_derivative_that_only_some_quads_of_a_primitive_take_is_no_proof(before, prelude, is_proved):
    source = shader(f"{before} colour = texture(picture, gl_FragCoord.xy);", prelude + PICTURE)
    (result,) = check(source, (4, 2), 1, args={"taps": 0} if "taps" in before else {}, exhaustive=True).results
    assert result.verdict == ("proved" if is_proved else "pass") and not result.findings
    assert is_proved or result.leniencies == ("quad-derivatives (line 5)",)


def test_a_level_that_is_given_takes_no_derivative():
    assert not found(shader("if (pixel.x == 0) colour = textureLod(picture, gl_FragCoord.xy, 0.0);", PICTURE))


def test_sampling_outside_any_branch_costs_no_proof():
    report = check(shader("colour = texture(picture, gl_FragCoord.xy);", PICTURE), (2, 2), 1)
    assert [result.verdict for result in report.results] == ["proved"]


@pytest.mark.parametrize(("word", "expected"), [("discard", INACTIVE), ("demote", set())])
def test_only_a_demoted_fragment_still_serves_its_quad(word, expected):
    body = f"if (pixel.x == 0) {word}; colour = texture(picture, gl_FragCoord.xy);"
    assert found(shader(body, DEMOTE + PICTURE)) == expected


@pytest.mark.parametrize(
    ("call", "expected"), [("textureSample(t, s, at.xy)", INACTIVE), ("textureSampleLevel(t, s, at.xy, 0)", set())]
)
def test_wgsl_samples_with_derivatives_too(call, expected):
    source = f"""@group(0) @binding(0) var t: texture_2d<f32>; @group(0) @binding(1) var s: sampler;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{
            if at.x < 1 {{ return {call}; }}
            return at;
        }}"""
    assert found(source, language="wgsl") == expected


def test_a_pixel_that_direct3d_discards_runs_on_but_writes_nothing():
    body = "clip(at.x - 1); InterlockedAdd(total[0], uint(ddx(3 * at.x)));"
    assert not found(pixel_shader(body), language="hlsl", args={"total": "uint[1]"}, expect="total[0] == 6")


def test_in_direct3d_only_an_input_has_derivatives_in_a_branch():
    body = "if (at.x < 1) {{ InterlockedAdd(total[0], uint(ddx(at.x))); return picture.Sample(near, {}); }}".format
    options = {"language": "hlsl", "args": {"total": "uint[1]"}, "expect": "total[0] == 2"}
    assert not found(pixel_shader(body("inputs.uv")), **options)
    assert found(pixel_shader(body("2 * inputs.uv")), **options) == INACTIVE


@pytest.mark.parametrize(("attribute", "count"), [("", 3), ("[WaveOpsIncludeHelperLanes]", 8)])
def test_direct3d_keeps_helpers_out_of_wave_operations(attribute, count):
    body = "uint lanes = WaveActiveCountBits(true); if (WaveIsFirstLane()) InterlockedAdd(total[0], lanes);"
    options = {"language": "hlsl", "args": {"total": "uint[1]"}, "expect": f"total[0] == {count}"}
    assert not found(pixel_shader(body, attribute), (3, 1), **options)


@pytest.mark.parametrize(
    ("attribute", "call", "expected"),
    [
        ("", "subgroupShuffleXor(pixel.x, 1u)", INACTIVE),
        ("", "subgroupQuadSwapHorizontal(pixel.x)", set()),
        ("", "subgroupShuffle(pixel.x, subgroupBallotFindMSB(subgroupBallot(true)))", set()),
        ("[[maximally_reconverges]]", "subgroupShuffleXor(pixel.x, 1u)", set()),
    ],
)
def test_in_vulkan_helpers_may_sit_out(attribute, call, expected):
    kinds = (f"KHR_shader_subgroup_{kind}" for kind in ("shuffle", "quad", "ballot"))
    source = shader(f"colour = vec4({call});", extensions(*kinds, "EXT_maximal_reconvergence") + PICTURE)
    assert found(source.replace("main()", f"main() {attribute}"), (1, 1), schedules=None, subgroup_size=64) == expected


def test_a_helper_is_not_blamed_for_what_a_wave_operation_gives_it():
    body = """clip(at.x - 1); uint lanes = WaveActiveCountBits(true), start;
        if (WaveIsFirstLane()) InterlockedAdd(total[0], lanes, start);
        uint slot = WaveReadLaneFirst(start) + WavePrefixCountBits(true);
        if (slot < 6) total[1 + slot] = 1;"""
    options = {"language": "hlsl", "args": {"total": "uint[7]"}, "expect": "sum(total) == 12"}
    assert not found(pixel_shader(body), (3, 3), **options)


def test_a_helper_breaks_no_rule_with_what_it_reads():
    block = "layout(binding = 0) buffer B { uint sizes[3]; uint results[3]; };"
    source = shader("if (6u / sizes[pixel.x] > 1u) results[pixel.x] = 1u;", block)
    assert not found(source, (3, 1), args={"sizes": "uint[3]:2"})
    assert ("error", "inner-index") in found(source, (4, 1), args={"sizes": "uint[3]:2"})


@pytest.mark.parametrize(
    ("test", "expected"), [("gl_HelperInvocation", {("error", "endless-loop")}), ("helperInvocationEXT()", set())]
)
def test_only_the_function_notices_a_demote(test, expected):
    body = f"if (pixel.x == 0) demote; if (!{test}) while (imageAtomicExchange(locks, pixel, 1u) == 1u) {{}}"
    assert found(shader(body, DEMOTE + IMAGES)) == expected


def test_an_output_may_stay_unwritten():
    assert not found(shader("colour.r = 1.0;", PICTURE))


@pytest.mark.parametrize(
    ("end", "expected"), [("endInvocationInterlockARB();", set()), ("", {("error", "bad-barrier")})]
)
def test_an_interlock_must_be_ended(end, expected):
    prelude = f"{INTERLOCK} layout(pixel_interlock_ordered) in;"
    assert found(shader(f"beginInvocationInterlockARB(); {end}", prelude)) == expected


@pytest.mark.parametrize("other", ["Texture2D<uint>", "StructuredBuffer<uint>"])
def test_an_ordered_view_orders_no_other_resource(other):
    place = "uint2(at.xy)" if "Texture" in other else "uint(at.x)"
    body = f"ordered[{place}] += 1; count[{place}] += 1;"
    views = f"RasterizerOrdered{other} ordered; globallycoherent {{}}{other} count;".format
    options = {"frame": (2, 1), "layers": 2, "language": "hlsl", "targets": "intel", "schedules": 1}
    assert not check(pixel_shader(body, "", views("RasterizerOrdered")), **options).findings
    (finding,) = check(pixel_shader(body, "", views("RW")), **options).findings
    assert (finding.kind, finding.severity) == ("data-race", "error")
    assert "`count[" in finding.message and "RasterizerOrdered" in finding.fix
