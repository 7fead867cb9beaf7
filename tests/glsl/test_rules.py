"""The rules that the manual lists for GLSL and SPIR-V: each is broken once, and kept by a twin."""

import numpy as np
import pytest
from glsl.shaders import compile_with_glslang, extensions, tool
from support import findings

import warpsafe
from warpsafe.errors import InputError

KINDS = ("vote", "ballot", "shuffle", "shuffle_relative", "clustered", "quad", "rotate", "arithmetic")
PRELUDE = extensions(
    *(f"KHR_shader_subgroup_{kind}" for kind in KINDS),
    *("NV_shader_subgroup_partitioned", "EXT_nonuniform_qualifier", "ARB_shader_ballot", "EXT_expect_assume"),
)
DECLARATIONS = """
    layout(binding = 0) buffer B { uint first; uint items[4]; uint results[8]; uint tail[]; };
    layout(binding = 1) buffer Many { uint value; } many[2];
    layout(binding = 2) uniform texture2D pictures[2];
    layout(binding = 3) uniform sampler samplers[2];
    layout(binding = 4) uniform usampler2D picture;
    layout(push_constant) uniform Push { uint weights[8]; };
    shared uint tile[2][4];
    uint maybe(uint x) { if (x < 8u) return 1u; }"""
UNDEFINED, OPERAND = "uninitialized-read/undefined-value", "subgroup-misuse/bad-operand"
INACTIVE, INNER = "subgroup-misuse/inactive-lane", "out-of-bounds/inner-index"
LOOK = "results[i] = uint(textureLod({}, vec2(0), 0.0).x);".format

# The finding, the code, what breaks the rule there, and what keeps it.
RULES = {
    "division": (UNDEFINED, "results[i] = 8u / {};", "i", "(i + 1u)"),
    "least by -1": (UNDEFINED, "results[i] = uint(int(0x80000000u + i) / {});", "(int(i) * 2 - 1)", "(int(i) + 1)"),
    "remainder": (UNDEFINED, "results[i] = uint((int(i) + {}) % 8);", "-1", "7"),
    "shift": (UNDEFINED, "results[i] = 1u << (i + {});", "25u", "24u"),
    "bit field": (UNDEFINED, "results[i] = bitfieldExtract(first, int(i), {});", "26", "25"),
    "inserted field": (UNDEFINED, "results[i] = bitfieldInsert(first, i, int(i), {});", "26", "25"),
    "conversion": (UNDEFINED, "results[i] = uint(float(i) - {});", "1.0", "0.5"),
    "component": (UNDEFINED, "results[i] = uvec4(i, 1, 2, 3)[i / {}];", "1u", "2u"),
    "built-in's component": (UNDEFINED, "results[i] = gl_LocalInvocationID[i % {}];", "4u", "3u"),
    "no return": (UNDEFINED, "results[i] = maybe(i + {});", "1u", "0u"),
    "unused": (UNDEFINED, "results[i] = mix(8u / i, 0u, i == {});", "1u", "0u"),
    "unset": ("uninitialized-read/never-written", "uint x; if (i < {}) x = 1u; results[i] = x;", "7u", "8u"),
    "assumption": ("wrong-result/assertion", "assumeEXT(i < {});", "7u", "8u"),
    "barrier": ("barrier-divergence/skipped-barrier", "if (i < {}) barrier(); results[i] = i;", "7u", "8u"),
    "buffer": ("out-of-bounds/past-the-end", "if (i == 0u) tile[i + {}][0] = 1u;", "2u", "1u"),
    "no such block": ("out-of-bounds/wild-pointer", "results[i] = many[first + {}].value;", "2u", "1u"),
    "member": (INNER, "if (i == 7u) first = items[i - {}];", "3u", "4u"),
    "row": (INNER, "if (i < 4u) tile[0][i + {}] = i;", "1u", "0u"),
    "atomic in a row": (INNER, "atomicExchange(tile[0][i / {}], 0u);", "1u", "2u"),
    "private row": (INNER, "uint own[2][4]; own[0][i / {}] = i;", "1u", "2u"),
    "before a runtime array": (INNER, "if (i == 0u) first = tail[int(i) - {}];", "1", "0"),
    "sampler": (INNER, LOOK("sampler2D(pictures[0], samplers[first + {}])"), "2u", "1u"),
    "fetch": (f"~{INNER}", "results[i] = texelFetch(picture, ivec2(i + {}, 0), 0).x;", "1u", "0u"),
    "blocks": (OPERAND, "results[i] = many[{}].value;", "i % 2u", "nonuniformEXT(i % 2u)"),
    "uniform blocks": (OPERAND, "results[i] = many[{} % 2u].value;", "i", "first"),
    "textures": (OPERAND, LOOK("{}(sampler2D(pictures[i % 2u], samplers[0]))"), "", "nonuniformEXT"),
    "push constants": (OPERAND, "for (uint k = 0u; k < 8u; k++) results[i] += weights[{}];", "i", "k"),
    "broadcast": (OPERAND, "results[i] = subgroupBroadcast(i, {});", "i ^ 1u", "first"),
    "older broadcast": (OPERAND, "results[i] = readInvocationARB(i, {});", "i ^ 1u", "first"),
    "quad broadcast": (OPERAND, "results[i] = subgroupQuadBroadcast(i, {});", "i % 4u", "i / 4u"),
    "rotation": (OPERAND, "results[i] = subgroupRotate(i, {});", "i", "first"),
    "inverse ballot": (OPERAND, "results[i] = uint(subgroupInverseBallot(uvec4({})));", "i", "first"),
    "cluster": (OPERAND, "results[i] = subgroupClusteredAdd(i, {});", "16", "8"),
    "rotated cluster": (OPERAND, "results[i] = subgroupClusteredRotate(i, 1u, {});", "16", "8"),
    "corner": (UNDEFINED, "results[i] = subgroupQuadBroadcast(i, first + {});", "4u", "3u"),
    "ballot's bit": (UNDEFINED, "results[i] = uint(subgroupBallotBitExtract(uvec4(1), i + {}));", "1u", "0u"),
    "empty ballot": (UNDEFINED, "results[i] = subgroupBallotFindLSB(subgroupBallot(i > {}));", "7u", "6u"),
    "partition": (UNDEFINED, "results[i] = subgroupPartitionedAddNV(i, uvec4(3u << {}));", "i", "(i & 6u)"),
    "own partition": (UNDEFINED, "results[i] = subgroupPartitionedAddNV(i, uvec4({}));", "127", "255"),
    "idle lane": (INACTIVE, "if (i < {}) results[i] = subgroupShuffleXor(i, 1u);", "7u", "6u"),
    "idle corner": (INACTIVE, "if (i < {}) results[i] = subgroupQuadSwapHorizontal(i);", "7u", "6u"),
    "huge delta": (INACTIVE, "uint x = subgroupShuffleDown(i, {}); if (i == 1u) results[i] = x;", "~0u", "1u"),
}


def shader(body, declarations=DECLARATIONS):
    return f"""#version 450
        {PRELUDE}
        layout(local_size_x = 8) in;
        {declarations}
        void main() {{ uint i = gl_LocalInvocationIndex;
        {body} }}"""


def found(source, **options):
    options = {"target": "intel", "subgroup_size": 8, "groups": 1, "schedules": 1, **options}
    return findings(source, **options).replace("proved", "pass")


@pytest.mark.parametrize("rule", RULES)
def test_a_breach_is_found_and_its_twin_is_not(rule):
    finding, code, wrong, right = RULES[rule]
    assert found(shader(code.format(wrong))) == finding
    assert found(shader(code.format(right))) == "pass"


def test_an_operand_need_only_be_uniform_within_one_trip():
    loop = "for (;;) {{ uint k = subgroupBroadcastFirst(i % 4u); if ({}) {{ results[i] = many[{}].value; break; }} }}"
    assert found(shader(loop.format("k == i % 4u", "k % 2u")), schedules=2) == "pass"
    assert found(shader(loop.format("k / 2u == i % 4u / 2u", "i % 2u")), schedules=2) == OPERAND


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("results[i] = many[weights[0] + gl_WorkGroupID.x].value;", "proved"),
        ("for (uint k = 0u; k < i; k++) results[i] += weights[k];", "proved"),
        ("uint k = 0u; for (; k < i; k++) {} results[i] = weights[k];", OPERAND),
        ("uint k = 0u; if (i == 1u) k = 1u; results[i] = weights[k];", OPERAND),
        ("for (uint j = 0u, k = 0u; j < 2u; j++) { results[i] += weights[k]; if (i == 1u) k++; }", OPERAND),
        (
            "uint k = 0u; for (uint j = 0u; j < 2u; j++) for (uint n = i % 2u; n < 2u; n++) first += weights[k++];",
            OPERAND,
        ),
    ],
)
def test_an_index_that_is_plainly_uniform_costs_no_proof(code, verdict):
    assert findings(shader(code.replace("first", "results[i]")), target="intel", groups=1) == verdict


@pytest.mark.parametrize(("layout", "expected"), [("", "pass"), ("set = 0, ", f"~{INNER}")])
@pytest.mark.parametrize("call", ["imageLoad(image, at).x", "imageAtomicAdd(image, at, 1u)"])
def test_only_opengl_gives_zero_outside_an_image(layout, expected, call):
    declarations = f"layout({layout}binding = 0, r32ui) uniform uimage2D image; buffer B {{ uint results[8]; }};"
    assert found(shader(f"ivec2 at = ivec2(i + 1u, 0); results[i] = {call};", declarations)) == expected
    assert found(shader("imageStore(image, ivec2(i + 1u, 0), uvec4(1));", declarations)) == "pass"


def test_quad_operations_come_only_with_subgroups_of_four_or_more():
    options = {"target": "mali", "subgroup_size": None}
    assert found(shader("results[i] = subgroupQuadSwapHorizontal(i);"), **options) == "pass"
    assert INACTIVE in found(shader("results[i] = subgroupShuffleXor(i, 1u);"), **options)


@pytest.mark.parametrize(("group", "step"), [("quads", 4), ("linear", 2)])
def test_a_compute_shader_has_the_derivatives_of_its_group(group, step):
    source = f"""#version 450
        {extensions("NV_compute_shader_derivatives")}
        layout(local_size_x = 4, local_size_y = 2, derivative_group_{group}NV) in;
        layout(binding = 0) buffer B {{ float results[8]; }};
        void main() {{ uint i = gl_LocalInvocationIndex; if (true) results[i] = dFdyFine(float(i)); }}"""
    assert found(source, expect=f"all(results == {step})") == "pass"
    assert found(source.replace("true", "i != 0u")) == INACTIVE


def test_a_restrict_binding_with_two_names_is_refused_once_it_is_written():
    views = "layout(binding = 0) {} buffer A {{ uint a[8]; }}; layout(binding = 0) buffer B {{ uint b[8]; }};".format
    assert found(shader("a[i] = b[i] + 1u;", views(""))) == "pass"
    assert found(shader("c[i] = a[i] + b[i];", views("restrict") + "buffer C { uint c[8]; };")) == "pass"
    with pytest.raises(InputError, match="`restrict` binding with two names, as `A` and `B`"):
        found(shader("a[i] = b[i] + 1u;", views("restrict")))


@pytest.mark.parametrize(
    ("qualifier", "start", "expected"), [("", 0, "pass"), ("restrict", 0, "unsupported"), ("restrict", 8, "pass")]
)
def test_a_launch_must_keep_a_restrict_buffer_apart(qualifier, start, expected):
    blocks = f"layout(binding = 0) {qualifier} buffer A {{ uint a[]; }}; layout(binding = 1) buffer B {{ uint b[]; }};"
    words = np.zeros(16, np.uint32)
    assert found(shader("b[i] = a[i] + 1u;", blocks), args={"a": words[:8], "b": words[start:][:8]}) == expected


def assembled(folder, declarations, code, decorations=""):
    """A binary that no compiler would write. `%out` points to a word of a buffer, and `%i` is the lane's index."""
    (folder / "shader.spvasm").write_text(f"""
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 8 1 1
        OpDecorate %index BuiltIn LocalInvocationIndex
        {decorations}
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %pair = OpTypeVector %uint 2
        %zero = OpConstant %uint 0
        %three = OpConstant %uint 3
        %eight = OpConstant %uint 8
        %words = OpTypeArray %uint %eight
        %block = OpTypeStruct %words
        %to_block = OpTypePointer StorageBuffer %block
        %to_word = OpTypePointer StorageBuffer %uint
        %to_input = OpTypePointer Input %uint
        %buffer = OpVariable %to_block StorageBuffer
        %index = OpVariable %to_input Input
        {declarations}
        %main = OpFunction %void None %signature
        %start = OpLabel
        %i = OpLoad %uint %index
        %out = OpAccessChain %to_word %buffer %zero %i
        {code}
        OpReturn
        OpFunctionEnd""")
    tool("spirv-as", "--target-env", "spv1.3", folder / "shader.spvasm", "-o", folder / "shader.spv")
    return folder / "shader.spv"


def test_an_undefined_constant_matters_only_where_it_is_used(tmp_path):
    code = "%both = OpCompositeInsert %pair %i %unset 0 \n %x = OpCompositeExtract %uint %both {} \n OpStore %out %x"
    assert found(assembled(tmp_path, "%unset = OpUndef %pair", code.format(0))) == "pass"
    assert found(assembled(tmp_path, "%unset = OpUndef %pair", code.format(1))) == UNDEFINED


def test_an_unreachable_block_must_not_be_reached(tmp_path):
    code = """%is_less = OpULessThan %bool %i {}
        OpBranchConditional %is_less %end %never \n %never = OpLabel \n OpUnreachable \n %end = OpLabel"""
    assert found(assembled(tmp_path, "", code.format("%eight"))) == "pass"
    assert found(assembled(tmp_path, "", code.format("%three"))) == "wrong-result/assertion"


def test_a_value_that_is_declared_uniform_must_be(tmp_path):
    code = "%x = OpUDiv %uint %i {} \n OpStore %out %x"
    assert found(assembled(tmp_path, "", code.format("%eight"), "OpDecorate %x Uniform")) == "pass"
    assert found(assembled(tmp_path, "", code.format("%three"), "OpDecorate %x Uniform")) == OPERAND


def test_what_no_compiler_accepts_is_refused(tmp_path):
    with pytest.raises(InputError, match="which is `readonly`"):
        found(assembled(tmp_path, "", "OpStore %out %i", "OpMemberDecorate %block 0 NonWritable"))
    with pytest.raises(InputError, match="power of two, not 3"):
        found(assembled(tmp_path, "", "%x = OpGroupNonUniformIAdd %uint %three ClusteredReduce %i %three"))


@pytest.mark.parametrize(("version", "expected"), [("1.2", "wrong-result/expectation"), ("1.3", "pass")])
def test_only_vulkan_1_3_promises_full_subgroups(tmp_path, version, expected):
    (tmp_path / "shader.comp").write_text(f"""#version 450
        {extensions("KHR_shader_subgroup_arithmetic")}
        layout(local_size_x = 128) in;
        layout(binding = 0) buffer B {{ uint first; }};
        void main() {{ atomicMax(first, gl_SubgroupSize - subgroupAdd(1u)); }}""")
    binary = compile_with_glslang(tmp_path / "shader.comp", "-V", "--target-env", f"vulkan{version}")
    assert found(binary, target="spec", subgroup_size=None, expect="first == 0") == expected


@pytest.mark.parametrize(
    ("call", "outside", "inside"),
    [
        ("sqrt(x - %s)", "1.5", "1.0"),
        ("log(x - %s)", "1.0", "0.5"),
        ("acos(%s * x)", "-1.5", "-1.0"),
        ("pow(x - 1.0, %s)", "0.0", "2.0"),
        ("clamp(x, 1.0, %s)", "0.5", "1.0"),
        ("smoothstep(x, %s, x)", "1.0", "2.0"),
    ],
)
def test_a_function_outside_its_domain_is_no_proof(call, outside, inside):
    text = "#version 450\nlayout(local_size_x = 1) in; buffer B { float x; }; void main() { x = %s; }"
    results = [
        warpsafe.check(text % call % each, targets="spec", groups=1, args={"x": 1}).results[0]
        for each in (outside, inside)
    ]
    assert [(each.verdict, each.leniencies) for each in results] == [
        ("pass", ("arguments-in-domain (line 2)",)),
        ("proved", None),
    ]
