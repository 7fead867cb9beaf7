"""Buffer references, descriptor arrays with no size, and binaries with no lines."""

import pytest
from glsl.shaders import compile_with_glslang, extensions, tool
from support import findings, run

import warpsafe

NEEDED = extensions(
    "EXT_buffer_reference2", "EXT_buffer_reference_uvec2", "EXT_nonuniform_qualifier", "ARB_gpu_shader_int64"
)
WORDS = "layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint v[]; };"
HEAP = "layout(binding = 0) buffer Words { uint v[]; } heap[];"


def shader(types, pushed, body):
    return f"""#version 460
        {NEEDED}
        layout(local_size_x = 4) in;
        {types}
        layout(push_constant) uniform Pushed {{ {pushed} }};
        void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"""


def test_a_reference_is_an_argument():
    types = f"""{WORDS}
        layout(buffer_reference, buffer_reference_align = 8) buffer Pair {{ uint first, second; }};
        Words later(Words words, uint count) {{ return Words(uint64_t(words) + 4 * count); }}"""
    body = """Words either = i < 2 ? Words(uvec2(words)) : later(words, 4);
        either.v[i] = pairs[i].second + n;
        atomicAdd(Words(total + 4).v[0], i);"""
    source = shader(types, "Words words; uint n; Pair pairs; uint64_t total;", body)
    after = run(source, "glsl", words="uint[8]", pairs="uint[8]:iota", total="uint[2]", n=10)
    assert (after["words"].tolist(), after["total"].tolist()) == ([11, 13, 0, 0, 0, 0, 15, 17], [0, 6])


def test_references_in_memory_are_followed():
    types = """layout(buffer_reference) buffer Node;
        layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; uint64_t value; };
        layout(binding = 0) buffer Sums { uint sums[]; };"""
    body = "for (Node node = list; uint64_t(node) != 0; node = node.next) sums[i] += uint(node.value);"
    assert run(shader(types, "Node list;", body), "glsl", list="[[[null,4],20],300]")["sums"].tolist() == [324] * 4


@pytest.mark.parametrize(
    ("source", "options", "found"),
    [
        (shader(WORDS, "Words words;", "words.v[i] = 1;"), {}, "pass"),
        (shader(WORDS, "Words words;", "words.v[i / 2] = i;"), {}, "data-race/"),
        (shader(WORDS, "Words a, b;", "a.v[i] = b.v[i + 1];"), {"groups": 1, "args": {"b": "&a"}}, "data-race/"),
        (shader(WORDS, "Words w;", "w.v[i] = 1;"), {"groups": 1, "args": {"w": "uint[3]"}}, "out-of-bounds/past"),
        (
            shader(WORDS.replace("= 4", "= 16").replace("v[]", "v"), "Words a, b;", "if (i == 0) b.v = 1;"),
            {"groups": 1, "args": {"a": "uint[8]", "b": "&a[1]"}},
            "out-of-bounds/misaligned",
        ),
        (shader(HEAP, "uint handle;", "heap[handle].v[i] = 1;"), {}, "pass"),
        (shader(HEAP, "uint handle;", "heap[handle].v[0] = i;"), {}, "data-race/"),
        (shader(HEAP, "uint n;", "heap[nonuniformEXT(i)].v[0] = i;"), {"groups": 3}, "~out-of-bounds/inner-index"),
        (shader(HEAP, "uint n;", "heap[nonuniformEXT(i)].v[0] = i;"), {"groups": 3, "args": {"heap.length": 12}}, "p"),
        (shader(HEAP, "uint n;", "heap[n + 2].v[i] = i;"), {"groups": 1, "args": {"heap.length": 2}}, "out-of-bounds/"),
    ],
    ids=range(10),
)
def test_findings(source, options, found):
    assert findings(source, **options).startswith(found)


def test_a_stripped_binary_shows_the_instruction_and_its_variable(tmp_path):
    path = tmp_path / "count.comp"
    path.write_text(shader("layout(set = 1, binding = 2) buffer B { uint v[]; };", "uint n;", "v[0] += i;"))
    binary = compile_with_glslang(path, "-V", "-g0")
    tool("spirv-opt", "-O", binary, "-o", binary)
    report = warpsafe.check(binary, groups=1, targets="amd-gcn")
    store = next(
        line.strip() for line in tool("spirv-dis", "--raw-id", binary, text=True).splitlines() if "OpStore" in line
    )
    assert f"{store}  // set1_binding2" in str(report)
    assert "compile with -g" in " ".join(str(report).split())
    assert "-Zi" not in str(warpsafe.check(compile_with_glslang(path, "-V", "-g"), groups=1, targets="amd-gcn"))
