"""WESL's imports and conditions, and what Bevy's shaders use besides."""

import numpy as np
import pytest
from support import findings, run

import warpsafe
from warpsafe.errors import InputError
from warpsafe.frontends import read_kernels
from warpsafe.frontends.source import Source

OUT = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;\n"
MAIN = "@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {{\n{}\n}}\n"
QUICK = {"targets": "intel", "groups": 1, "schedules": 1}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def permutations(text, **options):
    kernels = read_kernels(Source("shader.wesl", text.encode(), **options))
    return [" ".join(each.defines) for each in kernels]


def test_every_kind_of_import_leads_to_its_own_declaration(tmp_path, monkeypatch):
    body = "let one = 50u; out[0] = uno() + two + maths::THREE + package::deep::four() + one + five + six + seven;"
    write(
        tmp_path,
        {
            ".git/HEAD": "",
            "Cargo.lock": '[[package]]\nname = "far-away"\nversion = "1.2.0"',
            "cargo/registry/src/index/far-away-1.2.0/src/numbers.wesl": "const six = 6000u;",
            "crates/app/Cargo.toml": "",
            "crates/app/src/passes/main.wesl": "\ufeffimport super::near::{one as uno, two};\r\n"
            "import {tools::maths, tools::maths::five, far_away::numbers::six, listed::seven, nowhere::unused};\n"
            + OUT
            + MAIN.format(f"if i == 0 {{ {body} }}"),
            "crates/app/src/passes/near.wgsl": "fn one() -> u32 { return helper(); } const two = 20u;"
            "fn helper() -> u32 { return 1; }",
            "crates/app/src/passes/deep.wesl": "fn four() -> u32 { return 0; }",
            "crates/app/src/deep.wesl": "fn four() -> u32 { return helper(); } fn helper() -> u32 { return 400; }",
            "crates/tools/src/maths.wesl": "import package::inner::five; const THREE = 3u;",
            "crates/tools/src/inner.wesl": "const five = 50000u;",
            "wesl.toml": '[dependencies]\nlisted = { path = "vendor/é x" }',
            "vendor/é x/wesl.toml": '[package]\nroot = "code"',
            "vendor/é x/code/package.wesl": "const seven = 700000u;",
        },
    )
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    report = warpsafe.check(tmp_path / "crates/app/src/passes/main.wesl", expect="out[0] == 756474", **QUICK)
    assert [each.findings for each in report.results] == [()]


def test_a_finding_in_an_imported_module_has_that_file_and_line(tmp_path):
    write(tmp_path, {"a.wesl": "import package::b::put;\n" + MAIN.format("put(i);")})
    write(tmp_path, {"b.wesl": OUT + "fn put(i: u32) {\n out[0] = i; }"})
    (result,) = warpsafe.check(tmp_path / "a.wesl", **QUICK).results
    assert (result.findings[0].locations[0].file, result.findings[0].locations[0].line) == (str(tmp_path / "b.wesl"), 3)


@pytest.mark.parametrize(
    ("head", "message"),
    [
        ("import far::b::x;", "a.wesl:1: cannot find the module `far::b`; name the folder that holds `far` with -I"),
        ("import super::b::y as x;", r"a.wesl:1: .*b.wesl declares no `y`"),
        ("import super::b::x;", "the imports of `x` go round in a circle"),
        ("@else const x = 1;", "a.wesl:1: `@else` must follow an `@if`"),
        ("@if(N > 1) const x = 1;", "a.wesl:1: a condition is made of features"),
        ("const x = constants::N;", "the host defines `constants::N`; give it with -D N=VALUE"),
    ],
)
def test_a_refusal_names_its_line_and_cause(tmp_path, head, message):
    write(tmp_path, {"b.wesl": "import super::a::x;"})
    write(tmp_path, {"a.wesl": f"{head}\n{OUT}{MAIN.format('out[i] = x;')}"})
    with pytest.raises(InputError, match=message):
        warpsafe.check(tmp_path / "a.wesl", **QUICK)


def test_conditions_choose_declarations_members_cases_and_statements():
    source = f"""{OUT}
        @if(A) enable f16;
        @if(A && !B) {{ const x = 1u; const y = 10u; }} @elif(B || false) {{ const x = 2u; const y = 20u; }}
        @else {{ const x = 3u; const y = 30u; }}
        struct S {{ @if(A) a: u32, b: u32 }}
        fn f(@if(A) a: u32, b: u32) -> u32 {{ @if(A) return a; @else return b; }}
        @compute @if(A) @workgroup_size(1) fn main() {{
            var sum = x + y + f(100, S(0, 200).b);
            @if(B) (sum)++;
            switch sum {{ @if(!B) case 111 {{ sum += 1000; }} default {{}} }}
            out[0] = sum;
        }}"""
    for defines, value in (("A",), 1111), (("A", "B"), 123), (("A", "B=false"), 1111):
        report = warpsafe.check(source, language="wgsl", defines=defines, expect=f"out[0] == {value}", **QUICK)
        assert [each.findings for each in report.results] == [()]


def test_each_branch_is_compiled_under_features_that_make_it_valid():
    declarations = """@if(PASS) var<workgroup> tile: array<u32, 4>;
        struct Count { @if(WRITES) n: atomic<u32>, @else n: u32 } var<workgroup> count: Count;"""
    body = """out[i] = tile[i];
        @if(COUNT) { atomicAdd(&count.n, 1u); @if(TWICE) atomicAdd(&count.n, 1u); }
        @if(NEVER) out[i] = missing;"""
    text = f"{OUT}{declarations}\n{MAIN.format(body)}"
    assert permutations(text) == ["PASS", "COUNT PASS WRITES", "COUNT PASS TWICE WRITES"]
    assert permutations(text, defines=("COUNT",)) == ["PASS WRITES"]
    assert "the code at shader.wesl:7" in read_kernels(Source("shader.wesl", text.encode()))[0].notes[0]


def test_a_fault_under_a_feature_is_reported_with_it_and_replayed(tmp_path):
    write(tmp_path, {"a.wesl": OUT + MAIN.format("@if(SHARE) out[0] = i; @else out[i] = i;")})
    results = warpsafe.check(tmp_path / "a.wesl", **QUICK).results
    assert [(each.defines, each.verdict == "fail") for each in results] == [((), False), (("SHARE",), True)]


def test_a_constant_of_the_host_is_given_or_guessed():
    text = OUT + "var<workgroup> a: array<u32, constants::N / 64>;" + MAIN.format("out[i] = a[i] + constants::K;")
    assert permutations(text, is_launch_guessed=True) == ["K=4 N=16384"]
    report = warpsafe.check(text, language="wgsl", defines=["N=256", "K=9"], expect="out[3] == 9", **QUICK)
    assert [each.findings for each in report.results] == [()]


def test_linear_indices_count_row_by_row():
    source = f"""{OUT} @compute @workgroup_size(2, 2)
        fn main(@builtin(global_invocation_index) i: u32, @builtin(workgroup_index) g: u32) {{ out[i] = g; }}"""
    groups = np.arange(12).reshape(2, 3, 2).repeat(2, axis=1).repeat(2, axis=2)
    assert run(source, "wgsl", groups=(2, 3, 2), out="uint[48]")["out"].tolist() == groups.ravel().tolist()


VIEWS = """@group(0) @binding(0) var<storage, read_write> raw: buffer; var<workgroup> scratch: buffer<32>;
    struct Tail { n: u32, items: array<u32> }
    fn size(p: ptr<workgroup, buffer<16>>) -> u32 { return bufferLength(p); }
    fn put(p: ptr<storage, array<u32>, read_write>, at: u32) { p[at] = 1; }
"""


def test_views_of_a_buffer():
    body = """if i == 0 {
        *bufferView<vec2u>(&scratch, 8) = vec2(5, 6);
        *bufferView<u32>(&raw, 0) = bufferView<array<u32>>(&scratch, 4)[2];
        let tail = bufferArrayView<Tail>(&raw, 4 + i, 16);
        tail.n = arrayLength(&tail.items);
        tail.items[0] = bufferLength(&raw);
        tail.items[1] = size(&scratch);
        *bufferView<u32>(&raw, 19 + i) = arrayLength(bufferView<array<vec2u>>(&raw, 8));
    }"""
    assert run(VIEWS + MAIN.format(body), "wgsl", raw="uint[8]")["raw"].tolist() == [6, 3, 32, 16, 3, 0, 0, 0]


@pytest.mark.parametrize(
    ("code", "wrong", "right"),
    [
        ("bufferArrayView<array<u32>>(&raw, 0, {})[i] = 1;", 12, 16),
        ("put(bufferArrayView<array<u32>>(&raw, 0, {}), i);", 12, 16),
        ("bufferView<array<u32, 6>>(&raw, {} + i / 4)[i] = 1;", 12, 8),
    ],
)
def test_an_access_must_stay_in_its_view_and_a_view_in_its_buffer(code, wrong, right):
    def found(number):
        options = {"target": "intel", "groups": 1, "schedules": 1, "args": {"raw": "uint[8]"}}
        return findings(VIEWS + MAIN.format(code.format(number)), language="wgsl", **options)

    assert (found(wrong), found(right)) == ("out-of-bounds/inner-index", "proved")


def test_a_ray_query_gives_one_of_its_structures_answers_and_bindings_may_be_an_array():
    source = f"""{OUT} @group(0) @binding(1) var scene: acceleration_structure;
        struct Bin {{ n: atomic<u32> }} @group(0) @binding(2) var<storage, read_write> bins: binding_array<Bin, 2>;
        """
    body = """var query: ray_query;
        rayQueryInitialize(&query, scene, RayDesc(RAY_FLAG_NONE, 255, 2, 9, vec3(f32(i)), vec3(1)));
        while rayQueryProceed(&query) {}
        let hit = rayQueryGetCommittedIntersection(&query);
        bins[i % 2].n = 1;
        if hit.kind == RAY_QUERY_INTERSECTION_TRIANGLE { out[i] = hit.instance_index + u32(hit.t); }"""
    answer = np.zeros(44, np.uint32)
    answer[[0, 3]] = 1, 40
    found = run(source + MAIN.format(body), "wgsl", out="uint[4]", scene=answer)
    assert found["out"].tolist() == [42] * 4
    assert found["bins[1].n"] == 1
