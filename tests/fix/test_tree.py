"""One grammar reads every language, and each statement keeps its place in the user's text."""

import pytest

from warpsafe.fix.edits import Edit, Splice, crosses_a_conditional
from warpsafe.fix.tree import SyntaxTree, name_of
from warpsafe.frontends.languages import RECORDS

# Each is a function's head, and its statements.
SOURCES = {
    "opencl": (
        "__kernel void k(__global const int *restrict in, read_only image2d_t image)",
        ["__local int s[4];", "if (in[0]) *(global int *)in = 1; else { return; }", 'printf("é } //");'],
    ),
    "cuda": (
        "template <int N> __global__ void __launch_bounds__(64) k(const float *__restrict__ in)",
        ["__shared__ __align__(16) int s[N];", "if constexpr (N > 1) wait<N - 2>();", 'asm("bar.sync 1, 64;");'],
    ),
    "hip": ("__global__ void k(int *in)", ["do { in[0]++; } while (in[1] < 3);"]),
    "metal": (
        "kernel void k(device uint *in [[buffer(0)]], uint t [[thread_index_in_threadgroup]])",
        ["threadgroup float s[64];", "threadgroup_barrier(mem_flags::mem_threadgroup);"],
    ),
    "glsl": (
        "layout(local_size_x = 4) in; layout(binding = 0) coherent buffer B { uint d[]; }; void k(inout uint x)",
        ["[[unroll]] for (int i = 0; i < 2; i++) d[i] = 1u;", "highp float y = 1.0;"],
    ),
    "hlsl": (
        "cbuffer C : register(b0) { uint n; }; [numthreads(64, 1, 1)] void k(uint3 id : SV_DispatchThreadID)",
        ["[unroll(4)] while (n) {}", "[branch] if (n) s[id.x] = 1;", "s[n] = t[n];"],
    ),
    "wgsl": (
        "var<workgroup> s: array<atomic<u32>, 4>; @compute @workgroup_size(64) fn k(@builtin(local_id) t: vec3u)",
        [
            "var x: u32 = max(1u, 2u,);",
            "workgroupBarrier();",
            "if x < 3 { return; } else if (x > 4) && true { x = 2; }",
            "loop { x--; continuing { break if x > 3; } }",
            "switch x { case 1, 2: { x = 1; } default { } }",
        ],
    ),
}


@pytest.mark.parametrize("language", SOURCES)
def test_each_statement_is_found(language):
    head, statements = SOURCES[language]
    text = "// café {\n" + head + " {\n#pragma unroll\n" + " /* ; */\n".join(statements) + "\n}"
    tree = SyntaxTree(text, RECORDS[language].syntax)
    (function,) = tree.functions
    assert (name_of(function), function.node.has_error) == ("k", False)
    assert [text[each.start : each.end] for each in function.children] == statements


def test_no_edit_rewrites_a_part_of_a_conditional():
    text = "a;\n#if A\nb;\n#else\nc;\n#endif\nd;"

    def crosses(first, last):
        return crosses_a_conditional(text, Edit((Splice(text.index(first), text.index(last) + 2, ""),), 0, ""))

    assert [crosses("a;", "d;"), crosses("b;", "b;"), crosses("a;", "b;"), crosses("b;", "c;")] == [0, 0, 1, 1]
