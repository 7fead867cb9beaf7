"""What the cases leave out: reserved values, launches with three axes, GLSL ES, and misuse."""

import numpy as np
import pytest
from primitives.cases import RESERVED_HIGH
from support import run

import warpsafe
from warpsafe.include import header_text, line

OPENCL = '#include "warpsafe/opencl.h"\n'


def test_the_reserved_high_word_is_refused_and_never_stored():
    source = """kernel void k(global ulong *words, global uint *refused) {
        refused[0] = ws_was_refused(ws_atomic_exchange_64(words, ws_make_64(1, WS_RESERVED_HIGH)));
        refused[1] = ws_was_refused(ws_atomic_add_64(words, 1));
        refused[2] = ws_was_refused(ws_atomic_add_64(words, 1ul << 33));
    }"""
    just_below = (RESERVED_HIGH << 32) - 1
    after = run(OPENCL + source, group_size=1, words=np.array([just_below], np.uint64), refused=np.zeros(3, np.uint32))
    assert list(after["refused"]) == [1, 1, 0]
    assert list(after["words"]) == [just_below + (1 << 33)]


def test_an_item_too_large_for_the_queue_is_counted():
    source = "kernel void k(global uint *queue) { queue[4] = ws_push(queue, 1, 0xFFFFFFFE); }"
    assert list(run(OPENCL + source, group_size=1, queue="uint[5]")["queue"]) == [0, 1, 0, 0, 0]


BODY = "WS_GROUP(g); sums[g.index * g.size + g.lane] = g.count * ws_group_scan_uint(g, WS_ADD, g.lane);"


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("cuda", f'#include "warpsafe/cuda.h"\n__global__ void k(uint *sums) {{ {BODY} }}'),
        ("opencl", f"{OPENCL}kernel void k(global uint *sums) {{ {BODY} }}"),
        (
            "glsl",
            '#version 310 es\n#define WS_BINDING 1\n#include "warpsafe/glsl.h"\n'
            "layout(local_size_x = 5, local_size_y = 3, local_size_z = 3) in;\n"
            f"layout(binding = 0) buffer Sums {{ uint sums[]; }}; void main() {{ {BODY} }}",
        ),
    ],
    ids=["cuda", "opencl", "glsl-es"],
)
def test_three_axes_are_flattened(language, source):
    after = run(source, language, (2, 3, 2), (5, 3, 3), target="nvidia-volta", sums="uint[540]")
    lanes = np.arange(45)
    assert np.array_equal(after["sums"], np.tile(12 * (lanes.cumsum() - lanes), 12))


@pytest.mark.parametrize(
    "source",
    [
        OPENCL + "kernel void k(global uint *words) {\nWS_LOCKED(words[0]) return; }",
        '#version 450\n#include "warpsafe/glsl.h"\nlayout(binding = 0) buffer B { uint words[]; }; '
        "layout(local_size_x = 1) in; void main() { WS_LOCKED(words[0]) return; }",
        '#include "warpsafe/hlsl.h"\nRWStructuredBuffer<uint> words;\n'
        "[numthreads(1, 1, 1)] void main() { WS_LOCKED(words[0]) return; }",
    ],
    ids=["opencl", "glsl", "hlsl"],
)
def test_a_misuse_is_shown_at_the_users_line(source):
    (finding,) = warpsafe.check(source, groups=2, group_size=1, targets="amd-gcn").findings
    assert (finding.kind, finding.cause) == ("hang", "never-released")
    assert {(location.file, location.line) for location in finding.locations} == {("<source>", 3)}


@pytest.mark.parametrize("header", [line("hlsl"), header_text("hlsl")], ids=["included", "pasted"])
def test_the_hlsl_header_hides_no_unset_variable(header):
    source = """
        RWStructuredBuffer<uint> words;
        [numthreads(1, 1, 1)] void main() { uint unset; if (words[0]) unset = 1; words[1] = unset; }"""
    (finding,) = warpsafe.check(header + source, groups=1, targets="apple").findings
    assert finding.cause == "never-written"


def test_metal_takes_an_atomic_as_a_word_and_has_no_section_without_a_fence():
    source = """#undef __METAL_VERSION__
        #define __METAL_VERSION__ 310
        #include "warpsafe/metal.h"
        #if defined(WS_SUBMIT) || defined(WS_TRY_LOCKED)
        #error
        #endif
        kernel void k(device metal::atomic_uint *word) { WS_ATOMIC_UPDATE(*word, value) value = 2 * value + 1; }"""
    report = warpsafe.check(source, language="metal", groups=2, group_size=3, expect="word[0] == 63")
    assert report.ok and not report.findings, str(report)
