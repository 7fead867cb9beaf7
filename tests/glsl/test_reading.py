"""From a file to a kernel: includes, macros, positions, and what is refused."""

import re

import pytest
from glsl.shaders import extensions, members, read

from warpsafe.errors import InputError
from warpsafe.ir import Op, Space
from warpsafe.ir.printer import format_function
from warpsafe.passes import prepare

HEAD = "#version 450\nlayout(local_size_x = 4) in;\nlayout(binding = 0) buffer B { int cell; };\n"


def stores(kernel):
    """Each store to a buffer: the value, the file's last part, and the line."""
    found = (each for each in prepare(kernel).instructions() if each.op is Op.STORE)
    return [(each.args[1].bits, each.position.file.rpartition("/")[2], each.position.line) for each in found]


def read_files(folder, files, **options):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return read(files["main.comp"], folder / "main.comp", **options)


def test_macros_come_from_the_command_line():
    kernel = read(HEAD + "void main() {\n cell = A + B_(2); }", defines=("A", "B_(x)=x * 20"))
    assert stores(kernel) == [(41, "shader.comp", 5)]


def test_comments_before_the_version_and_line_directives_move_no_line():
    text = "/* a\n licence */\n// more\n" + HEAD + "#line 500\n#define X \\\n 1\nvoid main() {\n cell = X; }"
    assert stores(read(text)) == [(1, "shader.comp", 11)]


@pytest.mark.parametrize("save", [lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n")])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, save):
    folder = tmp_path / "mes données"
    files = {
        "main.comp": HEAD + '#include "en tête.glsl"\n// café\nvoid main() { set();\n cell = 2; }',
        "en tête.glsl": "/* naïve */\n#define ONE \\\n 1\nvoid set() { cell = ONE; }",
    }
    clean = format_function(prepare(read_files(folder, files)))
    kernel = read_files(folder, {name: save(text) for name, text in files.items()})
    assert stores(kernel) == [(1, "en tête.glsl", 4), (2, "main.comp", 7)]
    assert format_function(prepare(kernel)) == clean


def test_a_comment_may_be_in_another_encoding():
    assert stores(read(HEAD.encode() + b"// caf\xe9\nvoid main() { cell = 1; }")) == [(1, "shader.comp", 5)]


def test_includes_are_found_beside_their_parent_and_then_in_the_folders_named(tmp_path):
    files = {
        "main.comp": HEAD + '#include "lib/a.glsl"\nvoid main() { cell = A + B_ + C; }',
        "lib/a.glsl": '#include "b.glsl"\n#include <c.glsl>\n#define A 100',
        "lib/b.glsl": "#define B_ 20",
        "other/b.glsl": "#define B_ 90",
        "other/c.glsl": "#define C 3",
    }
    assert stores(read_files(tmp_path, files, include_dirs=(tmp_path / "other",))) == [(123, "main.comp", 5)]


@pytest.mark.parametrize("header", ["#pragma once\n{}", "#ifndef A\n#define A\n{}\n#endif"])
def test_a_guarded_file_counts_once_even_if_first_named_in_dead_code(tmp_path, header):
    include = '#include "a.glsl"\n'
    files = {
        "main.comp": HEAD + f"#if 0\n{include}#endif\n{include}{include}void main() {{ set(); }}",
        "a.glsl": header.format(include + "void set() { cell = 1; }"),
    }
    assert [value for value, *_ in stores(read_files(tmp_path, files))] == [1]


def test_an_unguarded_file_counts_each_time(tmp_path):
    files = {
        "main.comp": HEAD + 'void main() {\n#include "a.glsl"\n#undef N\n#define N 2\n#include "a.glsl"\n}',
        "a.glsl": "cell = N;",
    }
    assert stores(read_files(tmp_path, files, defines=("N",))) == [(1, "a.glsl", 1), (2, "a.glsl", 1)]


def test_a_missing_file_matters_only_in_live_code(tmp_path):
    files = {"main.comp": HEAD + '#ifdef LIVE\n#include "gone.glsl"\n#endif\nvoid main() { cell = 1; }'}
    assert stores(read_files(tmp_path, files))
    with pytest.raises(InputError, match=r"main\.comp:5: cannot find the included file gone\.glsl"):
        read_files(tmp_path, files, defines=("LIVE",))


@pytest.mark.parametrize(
    ("header", "message"),
    [('#include "a.glsl"', r"a\.glsl:1: a\.glsl includes itself"), ("\nint x = nothing;", r"a\.glsl:2: 'nothing'")],
)
def test_an_error_in_an_included_file_is_placed_there(tmp_path, header, message):
    with pytest.raises(InputError, match=message):
        read_files(tmp_path, {"main.comp": HEAD + '#include "a.glsl"\nvoid main() {}', "a.glsl": header})


def test_arguments_are_named_by_member_and_by_block_where_that_is_not_enough():
    kernel = read(
        HEAD
        + """layout(binding = 1) buffer In { float data[]; } source;
        layout(binding = 2) buffer Out { uvec2 data[]; } sink;
        layout(binding = 3, rgba8) uniform image2D picture;
        void main() { sink.data[0].x = uint(source.data[0] + imageLoad(picture, ivec2(0)).x); }"""
    )
    assert {name: (member.dtype, member.stride) for name, member in members(kernel).items()} == {
        "cell": ("int32", 0),
        "source.data": ("float32", 4),
        "sink.data": ("uint32", 8),
        "picture": ("uint8", 4),
        "picture.size": ("uint32", 4),
    }
    assert {each.name: each.position.line for each in kernel.arguments if each.space is Space.GLOBAL} == {
        "B": 3,
        "source": 4,
        "sink": 5,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there is no #version line"),
        ("void main() {}", "there is no #version line"),
        ("#version 120\nvoid main() {}", ":1: `#version 120` is not read"),
        (HEAD, "there is no `void main()`"),
        (HEAD + "void main() {\n cell = missing; }", ":5: 'missing' : undeclared identifier"),
        (
            HEAD + "void main() {\n cell\u00a0= 1; }",
            ":5: GLSL allows only ASCII outside comments, and here is a no-break",
        ),
        (HEAD + "void main() {\n gl_Position = vec4(0); }", "looks like another stage"),
        (HEAD + "int f() { return f(); }\nvoid main() { cell = f(); }", "Recursion"),
        (HEAD + "#include nothing\nvoid main() {}", ":4: #include needs a file name"),
        (HEAD + "#error not ported\nvoid main() {}", ":4: '#error' : not ported"),
        (
            HEAD + "shared int big[1 << 30];\nvoid main() {\n big[0] = 1; }",
            ":6: `big` is larger than the limit of 2 GiB",
        ),
    ],
)
def test_bad_input_is_named(text, message, capfd):
    with pytest.raises(InputError, match=re.escape(message)):
        read(text)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("names", "declaration", "statement", "feature"),
    [
        (["EXT_shader_realtime_clock"], "", "cell = int(clockRealtime2x32EXT().x);", "shader clocks"),
        (["EXT_ray_query"], "rayQueryEXT query;", "rayQueryProceedEXT(query);", "ray queries"),
        (
            ["KHR_cooperative_matrix", "KHR_memory_scope_semantics"],
            "coopmat<float, gl_ScopeSubgroup, 12, 16, gl_MatrixUseAccumulator> tile;",
            "tile[0] = 1.0;",
            "cooperative matrices",
        ),
    ],
)
def test_what_is_not_modelled_is_refused_where_it_is_used(names, declaration, statement, feature):
    start = HEAD.replace("450\n", "460\n" + extensions(*names)) + declaration + "\nvoid main() {\n"
    assert stores(read(start + "cell = 1; }"))
    line = start.count("\n") + 1
    with pytest.raises(InputError, match=f"shader.comp:{line}: warpsafe does not model {feature}"):
        read(start + statement + " }")


@pytest.mark.parametrize("value", ["1.5", "-1", "4294967296", "many"])
def test_a_specialization_constant_must_fit_its_type(value):
    with pytest.raises(InputError, match="`N` is a specialization constant of type uint32"):
        read(HEAD + "layout(constant_id = 0) const uint N = 1;\nvoid main() { cell = int(N); }", values={"N": value})
