"""What a file may look like, and how a wrong one is refused."""

import pytest
from support import kernel_of, run

from warpsafe.errors import InputError
from warpsafe.frontends import read_kernels
from warpsafe.frontends.source import Source
from warpsafe.ir.printer import format_function
from warpsafe.passes import prepare

DATA = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;"


def shader(body, declarations=""):
    """The declarations are on line 2, and the body on line 4."""
    return f"{DATA}\n{declarations}\n@compute @workgroup_size(1) fn main() {{\n{body}\n}}"


def refusal(source):
    with pytest.raises(InputError) as raised:
        prepare(kernel_of(source, "wgsl"))
    return str(raised.value).removeprefix("kernel.wgsl:")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace("\n", " /* é /* 中 */ */ // ü\n"),
    ],
    ids=["BOM", "CRLF", "no-break spaces", "comments"],
)
def test_how_a_file_was_saved_changes_nothing(spoil):
    clean = shader("let größe = 2u;\ndata[0] = größe;")
    assert format_function(kernel_of(spoil(clean), "wgsl").function) == format_function(
        kernel_of(clean, "wgsl").function
    )


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("let a = 1; let b = 2; data[0] = u32(all(vec2((a < b), b > a)) || a<b || b>a);", 1),
        ("var t: array<vec2<u32>,(8>>2)>=array(vec2(1u), vec2(7u)); t[1].x >>= 1; data[0] = t[1].x;", 3),
        ("var a = 5; a--; data[0] = u32(a - -1) + u32(a-1);", 8),
        ("@diagnostic(off, derivative_uniformity) { data[0] = 0x1f + u32(0x1p2) + u32(1e1f);; }", 45),
        ("var t = vec2(1u, 2); let p = &t; p.x = 4; data[0] = p[0]*(*p).y&*&data[0]|8;", 8),
    ],
)
def test_corners_of_the_grammar(body, expected):
    assert run(shader(body), "wgsl")["data"][0] == expected


def test_each_entry_point_has_the_arguments_that_it_uses():
    source = shader("data[0] = 1;", "var<storage, read_write> n: u32; @compute @workgroup_size(2, 3) fn b() { n++; }")
    kernels = read_kernels(Source("two.wgsl", source.encode()))
    assert [(each.name, each.group_size, [x.name for x in each.arguments]) for each in kernels] == [
        ("b", (2, 3, 1), ["n"]),
        ("main", (1, 1, 1), ["data"]),
    ]
    with pytest.raises(InputError, match="there is no kernel `c`; the entry points are: b, main"):
        read_kernels(Source("two.wgsl", source.encode(), kernel="c"))


def test_an_override_gives_the_workgroup_size():
    source = f"""{DATA} override width: u32; var<workgroup> tile: array<u32, 2 * width>;
        @compute @workgroup_size(width) fn main() {{ data[0] = tile[2 * width - 1]; }}"""
    assert kernel_of(source, "wgsl").group_size == (64, 1, 1)
    assert kernel_of(source, "wgsl", group_size=8).group_size == (8, 1, 1)
    assert kernel_of(source, "wgsl", values={"width": "0x10"}).group_size == (16, 1, 1)
    with pytest.raises(InputError, match="`width` is an override of type `u32`; '-1' is none"):
        kernel_of(source, "wgsl", values={"width": "-1"})


@pytest.mark.parametrize(
    ("body", "declarations", "message"),
    [
        ("data[0] = 1", "", "5: expected `;` before `}`"),
        ("data[0] = 1i;", "", "4: expected `u32`, found `i32`"),
        ("data[0] = -1;", "", "4: -1 does not fit `u32`"),
        ("data[0] = size;", "", "4: there is no value `size`"),
        ("data[0] = min(1u);", "", "4: `min` does not take `u32`"),
        ("data[0] = 1 / 0;", "", "4: this divides by a constant zero"),
        ("let a = 1; a = 2;", "", "4: only a `var`, or one part of it, can be assigned"),
        ("n = 1;", "var<storage> n: u32;", "4: this is read-only"),
        (
            "data[0] = n;",
            "var<workgroup> n: atomic<u32>;",
            "4: `atomic<u32>` cannot be read or written; use `atomicLoad`",
        ),
        ("data[0] = n;", "override n: u32;", "2: the override `n` has no default; give it with --arg n=VALUE"),
        ("break;", "", "4: there is nothing here to break"),
        ("_ = a;", "const a = b; const b = a;", "2: `a` is declared in terms of itself"),
        ("", "const_assert 1 > 2;", "2: this `const_assert` is false"),
        ("", "#import config", "2: WGSL has no `#`; check the shader as your preprocessor"),
        ("", "\u200b", "2: WGSL has no zero width space (U+200B)"),
        ("", "/* /* */", "2: this comment has no end"),
        ("f();", "fn f() { f(); }", "2: recursion is not modelled, and `f` calls itself"),
        ("main();", "", "4: `main` is an entry point, which cannot be called"),
        ("_ = f();", "fn f() -> u32 { if true { return 1; } }", "2: `f` can end without returning a value"),
        ("var q: ray_query; rayQueryConfirmIntersection(&q);", "", "4: warpsafe does not model the candidates of ray"),
    ],
)
def test_a_refusal_names_its_line_and_cause(body, declarations, message):
    assert refusal(shader(body, declarations)).startswith(message)


def test_a_file_with_no_kernel():
    assert "there is no compute or fragment shader" in refusal("")


def test_a_member_gives_way_to_a_buffer_of_its_name():
    declarations = "struct Sizes { data: u32, n: u32 } var<uniform> sizes: Sizes;"
    found = run(shader("data[0] = sizes.data + sizes.n;", declarations), "wgsl", n=1, **{"sizes.data": 2})
    assert found["data"].tolist() == [3]


def test_buffers_of_one_struct_type_keep_their_own_lines():
    buffers = "struct S { x: u32 } var<storage, read_write> a: S;\nvar<storage, read_write> b: S;"
    kernel = kernel_of(shader("a.x = 1; b.x = 2; data[0] = 3;", buffers), "wgsl")
    assert {each.name: each.position.line for each in kernel.arguments} == {"data": 1, "a": 2, "b": 3}
