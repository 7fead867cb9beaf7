"""Binaries: from another compiler, optimized, stripped, of other stages, and damaged."""

import json
import random
import re
import struct
from pathlib import Path

import numpy as np
import pytest
from glsl.random_shaders import LANES, random_shader
from glsl.shaders import compile_with_glslang, extensions, members, read, tool
from support import run

import warpsafe
from warpsafe.errors import InputError
from warpsafe.frontends.spirv import opcodes
from warpsafe.ir import Op
from warpsafe.passes import prepare

GRAMMARS = Path("/usr/include/spirv/unified1")
KINDS = ("arithmetic", "ballot", "shuffle")
BROAD = f"""#version 450
{extensions("KHR_memory_scope_semantics", *(f"KHR_shader_subgroup_{kind}" for kind in KINDS))}
layout(local_size_x_id = 0, local_size_x = 8) in;
layout(constant_id = 1) const int N = 4;
struct Item {{ mat2 turn; uint tags[2]; }};
layout(binding = 0) coherent buffer Items {{ uint lock; Item items[]; }};
layout(set = 1, binding = 2, r32ui) uniform uimage2D counts;
layout(binding = 3) uniform sampler2D pictures[2];
layout(push_constant) uniform Push {{ vec2 at; }};
shared uint tile[2 * N];
float bend(inout Item item) {{ item.turn = inverse(item.turn); return length(item.turn * at); }}
void main() {{
    uint id = gl_LocalInvocationIndex;
    tile[id] = subgroupInclusiveAdd(id) + subgroupShuffle(id, 1) + subgroupBallot(id > 2).x;
    barrier();
    while (atomicCompSwap(lock, 0, 1) != 0 && id < 9) {{
        switch (tile[id]) {{ case 1: continue; case 2: items[id].tags[1] = uint(bend(items[items.length() - 1])); }}
    }}
    imageAtomicAdd(counts, ivec2(id), packUnorm4x8(textureLod(pictures[id], at, 0)));
    atomicStore(lock, 0u, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
}}"""
VULKAN = ("-V", "--target-env", "vulkan1.1")


def compiled(folder, text, *flags, name="shader.comp"):
    (folder / name).write_text(text)
    return compile_with_glslang(folder / name, *flags)


def words_of(binary):
    return list(struct.unpack(f"<{len(binary) // 4}I", binary))


@pytest.mark.parametrize("flags", [("-V",), ("-G",), ("-V", "--target-env", "vulkan1.3"), ("-V", "-Os")])
def test_a_binary_computes_what_its_source_does(tmp_path, flags):
    source = random_shader(100)
    args = {"inputs": np.arange(64, dtype=np.uint32) ** 5, "results": np.zeros(LANES, np.uint32)}
    binary = compiled(tmp_path, source, *flags).read_bytes()
    assert run(binary, "spirv", **args)["results"].tolist() == run(source, "glsl", **args)["results"].tolist()


def test_phis_that_read_each_other_swap(tmp_path):
    source = """#version 450
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer B { uint results[]; };
        void main() {
            uint a = 1, b = 2;
            for (uint i = 0; i < gl_LocalInvocationIndex; i++) { uint t = a; a = b; b = t; }
            results[gl_LocalInvocationIndex] = 10 * a + b;
        }"""
    binary = tool(
        "spirv-opt", "--ssa-rewrite", "--eliminate-dead-code-aggressive", compiled(tmp_path, source, "-V"), "-o", "-"
    )
    assert b"OpPhi" in tool("spirv-dis", "-", input=binary)
    assert run(binary, "spirv", results=np.zeros(4, np.uint32))["results"].tolist() == [12, 21, 12, 21]


@pytest.mark.parametrize("flag", ["-g", "-gVS"])
def test_debug_information_gives_the_source_lines(tmp_path, flag):
    kernel = read(compiled(tmp_path, BROAD, *VULKAN, flag).read_bytes(), "shader.spv")
    (swap,) = (each.position for each in prepare(kernel).instructions() if each.op is Op.CAS)
    assert Path(swap.file).name == "shader.comp"
    assert "atomicCompSwap" in BROAD.splitlines()[swap.line - 1]


def test_a_stripped_binary_names_its_arguments_by_binding(tmp_path):
    kernel = read(compiled(tmp_path, BROAD, *VULKAN, "-g0").read_bytes(), "shader.spv")
    assert {"binding0_0", "binding0_1", "set1_binding2", "binding3[1]", "push"} <= members(kernel).keys()
    assert kernel.specialized == {"constant1"}


def test_either_byte_order_is_read(tmp_path):
    binary = compiled(tmp_path, BROAD, *VULKAN).read_bytes()
    swapped = struct.pack(f">{len(binary) // 4}I", *words_of(binary))
    assert members(read(swapped, "shader.spv")) == members(read(binary, "shader.spv"))


def test_another_stage_is_refused_by_name(tmp_path):
    binary = compiled(tmp_path, "#version 450\nvoid main() {}", "-V", name="shader.vert")
    with pytest.raises(InputError, match="`main` is a vertex shader"):
        read(binary.read_bytes(), "shader.spv")


@pytest.mark.parametrize("content", [b"", b"#version 450\n"])
def test_another_kind_of_file_is_refused(content):
    with pytest.raises(InputError, match="no SPIR-V binary"):
        read(content, "shader.spv")


def test_a_binary_that_is_cut_short_is_refused(tmp_path):
    binary = compiled(tmp_path, BROAD, *VULKAN).read_bytes()
    for length in range(4, len(binary), 131):
        with pytest.raises(InputError, match=r"^shader\.spv: the SPIR-V (is damaged|has no entry point)"):
            read(binary[:length], "shader.spv")


def mutated(words, seed):
    choice, words = random.Random(seed), list(words)
    for _ in range(choice.choice((1, 1, 2, 4))):
        at = choice.randrange(5, len(words))
        opcode = words[at] & ~0xFFFF | choice.choice(list(opcodes.NAMES))
        nearby = (words[at] + choice.choice((-1, 1))) % (1 << 32)
        words[at] = choice.choice((0, 0xFFFFFFFF, nearby, opcode, choice.choice(words), choice.randrange(words[3])))
    return struct.pack(f"<{len(words)}I", *words)


def test_a_damaged_binary_gives_a_kernel_or_an_input_error(tmp_path):
    words, refused, seeds = words_of(compiled(tmp_path, BROAD, *VULKAN).read_bytes()), 0, range(600)
    for seed in seeds:
        try:
            prepare(read(mutated(words, seed), "shader.spv"))
        except InputError as error:
            refused += 1
            assert str(error).startswith("shader.spv:"), seed
    assert len(seeds) / 3 < refused < len(seeds)


def test_the_opcodes_are_those_of_the_grammar():
    if not GRAMMARS.is_dir():
        pytest.skip("spirv-headers is not installed")
    core, extended = (
        json.loads((GRAMMARS / f"{name}.grammar.json").read_text())["instructions"]
        for name in ("spirv.core", "extinst.glsl.std.450")
    )
    assert {each["opcode"]: each["opname"] for each in extended} == opcodes.GLSL_STD_450
    for each in (each for each in core if each["opcode"] in opcodes.NAMES):
        kinds = [operand["kind"] for operand in each.get("operands", ())]
        table = opcodes.WITH_RESULT if "IdResult" in kinds else opcodes.WITHOUT_RESULT
        table = opcodes.WITH_TYPE_AND_RESULT if "IdResultType" in kinds else table
        assert (
            len({re.sub("^Op|(KHR|EXT|NV|GOOGLE)$", "", name) for name in (table[each["opcode"]], each["opname"])}) == 1
        )


def test_cooperative_matrices_are_refused_by_name():
    with pytest.raises(InputError, match=r":2: .*cooperative matrices"):
        warpsafe.check("#version 450\n#extension GL_NV_cooperative_matrix2 : require\nvoid main() {}")


def test_a_constant_may_be_made_from_a_specialized_group_size():
    source = """#version 450
        layout(local_size_x_id = 0) in;
        layout(constant_id = 1) const uint TILE = 128;
        const uint LANES = gl_WorkGroupSize.x, EACH = TILE / LANES;
        layout(binding = 0) buffer B { uint cell; };
        void main() { if (gl_LocalInvocationIndex == 0) cell = EACH; }"""
    assert warpsafe.check(source, groups=1, group_size=32, targets="intel", expect="cell == 4").exit_code == 0


def test_an_operation_of_floats_on_an_integer_is_refused(tmp_path):
    text = "#version 450\nlayout(binding = 0) buffer B { int n; };\nvoid main() { n = -n; }"
    words = words_of(compiled(tmp_path, text, "-V").read_bytes())
    negate, is_infinite = (4 << 16 | opcode for opcode in (126, 157))
    words[words.index(negate)] = is_infinite
    with pytest.raises(InputError, match=r"damaged: in instruction \d+ \(OpIsInf\)"):
        read(struct.pack(f"<{len(words)}I", *words), "shader.spv")
