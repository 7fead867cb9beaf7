"""A shader's variable has no value where it is declared, though its SPIR-V does not say where that is."""

import pytest
from support import findings

import warpsafe
from warpsafe.frontends.unset import Scanner

UNSET = "uninitialized-read/never-written"
FRAMES = {
    "glsl": """#version 450
        layout(local_size_x = 2) in; layout(binding = 0) buffer B { uint o[2]; }; struct S { uint a; uint b[2]; };
        #define DECLARE(name) uint name
        void main() { uint t = gl_LocalInvocationIndex; for (uint i = 0u; i < 2u; i++) { %s } }""",
    "hlsl": """RWStructuredBuffer<uint> o; struct S { uint a; uint b[2]; };
        #define DECLARE(name) uint name
        [numthreads(2, 1, 1)] void main(uint t : SV_GroupIndex) { for (uint i = 0u; i < 2u; i++) { %s } }""",
}


@pytest.mark.parametrize("language", FRAMES)
@pytest.mark.parametrize(
    "body",
    [
        "uint x; if (i < TRIPS) x = 1u; o[t] = x;",
        "uint y = 1u, x[2]; if (i < TRIPS) x[t] = y; o[t] = x[t];",
        "S s; if (i < TRIPS) s.b[t] = 1u; o[t] = s.b[t];",
        "DECLARE(x); if (i < TRIPS) x = t; o[t] = x;",
    ],
)
def test_a_variable_that_a_later_trip_does_not_set(language, body):
    found = [findings(FRAMES[language] % body.replace("TRIPS", n), language=language, groups=1) for n in ("1u", "2u")]
    assert found == [UNSET, "proved"]


@pytest.mark.parametrize(("use", "expected"), [("return x;", UNSET), ("return c ? x : 0;", "proved")])
def test_hlsl_keeps_a_variable_that_one_path_sets_to_a_constant(tmp_path, use, expected):
    (tmp_path / "pick.hlsli").write_text(f"uint pick(bool c) {{ uint x; if (c) x = 1; {use} }}")
    (tmp_path / "k.hlsl").write_text('#include "pick.hlsli"\n' + FRAMES["hlsl"] % "o[t] = pick(t == 0);")
    assert findings(tmp_path / "k.hlsl", groups=1) == expected


def test_the_notes_move_no_column():
    text = FRAMES["hlsl"] % "uint x; uint y; o[t + 9] = 1;"
    (finding,) = warpsafe.check(text, targets="spec", groups=1, args={"o": "uint[2]"}).findings
    assert text.splitlines()[2][finding.locations[0].column - 1 :].startswith("o[t + 9]")


@pytest.mark.parametrize(("sets", "expected"), [("p.life = 2;", f"~{UNSET}"), ("p.life = p.pad = 2;", "proved")])
def test_an_hlsl_struct_with_an_unset_member_is_a_warning(sets, expected):
    text = f"""struct P {{ float3 at; float life, pad; }}; RWStructuredBuffer<P> o;
        [numthreads(2, 1, 1)] void main(uint t : SV_GroupIndex) {{ P p; p.at = 1; {sets} o[t] = p; }}"""
    assert findings(text, groups=1) == expected


def test_a_constructor_sets_a_variable():
    text = "struct Four { uint a; __init() { a = 4; } };" + FRAMES["hlsl"] % "Four four; o[t] = four.a;"
    assert findings(text, groups=1) == "proved"


@pytest.mark.parametrize("language", FRAMES)
def test_a_source_that_the_notes_would_break_is_read_without_them_and_not_proved(language):
    text = FRAMES[language] % "\n#define NOTHING\nNOTHING NOTHING; o[t] = 1u;"
    (result,) = warpsafe.check(text, language=language, targets="spec", groups=1).results
    assert result.verdict == "pass" and result.leniencies[0].startswith("variables-are-set (line ")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("float a; struct S { int b; void f() { int c; } }; cbuffer C : register(b0) { int d; }", "c"),
        ("void f(uniform int p) { vector<uint, 2> a, b = g(1, 2), c[2]; precise highp float[2] d; }", "a c d"),
        ("void f() { return a; else b; a.b; a < b; a * b; i++; f(a, b); static int c; Texture2D t; }", ""),
        ("void f() { for (int i = 0, j = 1; i < j; i++, j--) { switch (i) { case 1: int a; } } }", "a"),
        ('void f() { /* int a; */ // int b;\n g("int c;"); }', ""),
        ("#if A\nvoid f() {\n#else\nvoid g() {\n#endif\nint a; }\nint b;", "a"),
        ("#define FIELD int a;\n#define SWAP { \\\r\n int b; }\nstruct S { FIELD };", "b"),
    ],
)
def test_which_names_are_declared_without_a_value(text, names):
    assert " ".join(each.name for each in Scanner(text).declarations()) == names
