"""Whatever the source, the end is a verdict or a refusal."""

import random
import re

import pytest
from support import findings
from wgsl.test_reading import refusal, shader

from warpsafe.errors import InputError
from warpsafe.frontends.wgsl.builtins import BUILTINS

BROAD = """
struct Item { turn: mat2x2f, tags: array<u32, N> }
const N = 2; override scale: f32 = 0.5;
@group(0) @binding(0) var<storage, read_write> items: array<Item>;
@group(0) @binding(1) var picture: texture_2d<f32>;
var<workgroup> count: atomic<u32>;
fn bend(item: ptr<function, Item>) -> f32 { return length((*item).turn * vec2(scale, 1)); }
@compute @workgroup_size(N) fn main(@builtin(local_invocation_id) id: vec3u) {
    var item = items[min(id.x, arrayLength(&items) - 1)];
    for (var i = 0; i < N && atomicAdd(&count, 1) < 9; i++) {
        switch subgroupAdd(i) { case 1: { continue; } default { item.tags[i] += u32(bend(&item)) << 2; } }
    }
    workgroupBarrier();
    items[id.x].tags[0] = select(item.tags[1], pack4x8unorm(textureLoad(picture, id.xy, 0)), id.x > 0);
}"""
WORDS = re.findall(r"[\w.]+|\s+|.", BROAD)
NUMBERS = ("0", "1", "-1", "32", "1u", "1.0", "1h", "1lu", "true", "4294967296", "1e38", "vec2(1)", "array(1, 2)")


def mutated(seed):
    choice, words = random.Random(seed), list(WORDS)
    at = choice.choice([index for index, word in enumerate(words) if word.strip()])
    if words[at][0].isdigit():
        words[at] = choice.choice(NUMBERS)
    elif words[at] in BUILTINS:
        words[at] = choice.choice(list(BUILTINS))
    else:
        kin = [word for word in WORDS if word.strip() and word[0].isalpha() == words[at][0].isalpha()]
        words[at] = choice.choice(["", *kin])
    return "".join(words)


def test_a_damaged_shader_gets_a_verdict_or_a_refusal():
    refused, seeds = 0, range(300)
    for seed in seeds:
        try:
            findings(mutated(seed), language="wgsl", groups=1, schedules=1, budget=10_000)
        except InputError as error:
            refused += 1
            assert "SPIR-V" not in str(error), seed
    assert len(seeds) / 2 < refused < len(seeds) - 15


def chain(first, link, length):
    return first + "".join(link.format(this=index + 1, last=index) for index in range(length))


@pytest.mark.parametrize(
    ("body", "declarations", "message"),
    [
        ("{" * 2000 + "}" * 2000, "", "nest more than 128 deep"),
        ("_ = " + "~" * 2000 + "1;", "", "nest more than 128 deep"),
        ("_ = " + "1" * 2000 + ";", "", "more than 400 digits"),
        ("var a: S99;", chain("struct S0 { a: u32 }", "struct S{this} {{ a: S{last} }}", 99), "nest more than 64 deep"),
        ("_ = S60();", chain("alias S0 = u32;", "struct S{this} {{ a: S{last}, b: S{last} }}", 60), "limit of 2 GiB"),
        ("_ = c60;", chain("const c0 = 1;", "const c{this} = array(c{last}, c{last});", 60), "131,072 scalars"),
        ("f300();", chain("fn f0() {}", "fn f{this}() {{ f{last}(); }}", 300), "calls nest more than 200 deep"),
        ("_ = S();", chain("struct S {", "m{this}: u32,", 1024) + "}", "over 1,023 members"),
        ("_ = a[1][0];", "var<storage> a: array<array<u32, 1 << 62>>;", "limit of 2 GiB"),
        ("", chain("", "@fragment fn f{this}() {{}}", 256), "over 256 entry points"),
    ],
    ids=range(10),
)
def test_a_source_past_a_limit_is_refused(body, declarations, message):
    assert message in refusal(shader(body, declarations))


@pytest.mark.parametrize(
    "body",
    [
        "if data[0] == 0 {" * 120 + "data[0] = 1;" + "}" * 120,
        "data[0] = " + "abs(" * 120 + "data[0] + 1" + ")" * 120 + ";",
        "data[0] = " + "(" * 2000 + "1" + ")" * 2000 + ";",
        "let a = data[0]; data[0] = " + "a + " * 2000 + "1;",
        "if data[0] > 0 {} else " * 1000 + "{ data[0] = 1; }",
    ],
    ids=["branches", "calls", "brackets", "sum", "else if"],
)
def test_a_deep_or_wide_source_within_the_limits_runs(body):
    assert findings(shader(body), language="wgsl", groups=1, expect="data[0] == 1") == "proved"
