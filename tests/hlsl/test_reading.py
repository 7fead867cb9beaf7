"""What a file may look like, and how a wrong one is refused."""

import pytest
from support import kernel_of

from warpsafe.errors import InputError
from warpsafe.frontends import read_kernels
from warpsafe.frontends.source import Source
from warpsafe.ir.printer import format_function
from warpsafe.passes import prepare
from warpsafe.processes import Limits

SHADER = "RWStructuredBuffer<uint> data;\n[numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) {{\n{}\n}}\n"


def read(text, name="shader.hlsl", **options):
    return read_kernels(Source(str(name), text.encode(), **options))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace("\n", " // é 中\n"),
    ],
    ids=["BOM", "CRLF", "no-break spaces", "accents"],
)
def test_how_a_file_was_saved_changes_nothing(spoil):
    clean = SHADER.format("data[i] = i;")
    assert format_function(kernel_of(spoil(clean), "hlsl").function) == format_function(
        kernel_of(clean, "hlsl").function
    )


def test_includes_and_defines(tmp_path):
    (folder := tmp_path / "mes en-têtes").mkdir()
    (folder / "put.hlsli").write_text("\ufeff\r\nvoid put(uint i) { data[i] = VALUE; }", encoding="utf-8")
    source = SHADER.format("put(i);").replace("\n", '\n#include "put.hlsli"\n', 1)
    (kernel,) = read(source, tmp_path / "shader.hlsl", include_dirs=(folder,), defines=("VALUE=3",))
    assert (str(folder / "put.hlsli"), 2) in {each.position[:2] for each in prepare(kernel).instructions()}
    with pytest.raises(InputError, match=r"shader.hlsl:2: .*put.hlsli.*; name its folder with -I"):
        read(source, tmp_path / "shader.hlsl")


def test_each_of_unitys_kernels_has_its_own_defines():
    source = """#pragma kernel Small SIZE=8
        #pragma kernel Large SIZE=64
        RWStructuredBuffer<uint> a, b;
        [numthreads(SIZE, 1, 1)] void Small(uint i : SV_GroupIndex) { a[i] = i; }
        [numthreads(SIZE, 1, 1)] void Large(uint i : SV_GroupIndex) { b[i] = i; }"""
    kernels = [(each.name, each.group_size[0], [x.name for x in each.arguments]) for each in read(source, "a.compute")]
    assert kernels == [("Small", 8, ["a"]), ("Large", 64, ["b"])]


def test_slang_files_are_read_as_slang():
    source = "T twice<T : IArithmetic>(T x) { return x + x; }\n" + SHADER.format("let n = twice(i); data[i] = n;")
    assert [each.name for each in read(source, "shader.slang")] == ["main"]


def test_a_pixel_shader_is_found_by_its_name():
    (kernel,) = read("float4 paint(float4 at : SV_Position) : SV_Target { return at; }", kernel="paint")
    assert kernel.is_fragment_shader


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (SHADER.format("data[i] = size;"), "shader.hlsl:3: undefined identifier 'size'"),
        (SHADER.format("data[i] =\u200bi;"), r"shader.hlsl:3: this line has an invisible character \(U\+200B\)"),
        (SHADER.format("RayQuery<0> query; data[i] = query.Proceed();"), "shader.hlsl:3: .* ray queries"),
        ("uint helper() { return 1; }", "shader.hlsl: there is no compute or pixel shader"),
        ("", "shader.hlsl: there is no compute or pixel shader"),
    ],
)
def test_a_refusal_names_its_line_and_cause(source, message):
    with pytest.raises(InputError, match=message):
        read(source)


def test_a_compiler_that_takes_too_long_is_stopped_and_the_next_file_is_read(monkeypatch):
    doubling = "".join(f"#define A{index + 1} A{index} + A{index}\n" for index in range(40))
    with monkeypatch.context() as patch, pytest.raises(InputError, match="the Slang compiler took over 1 seconds"):
        patch.setattr("warpsafe.processes.COMPILER_LIMITS", Limits(1, 2 << 30))
        read("#define A0 1\n" + doubling + SHADER.format("data[i] = A40;"))
    assert read(SHADER.format("data[i] = i;"))[0].name == "main"


def test_a_pixel_shader_is_found_beside_a_vertex_shader():
    source = """struct Pixel { float4 at : SV_Position; };
        [shader("vertex")] Pixel place(float4 at : POSITION) { Pixel pixel = { at }; return pixel; }
        // float4 old(Pixel pixel) : SV_Target
        float4 paint(Pixel pixel) : SV_TARGET0 { return pixel.at; }"""
    assert [(each.name, each.is_fragment_shader) for each in read(source)] == [("paint", True)]
