"""A stranger's repository is only data: it gives no compiler an option, runs no code, and shows no other file."""

import subprocess
import sys
from pathlib import Path

import pytest

SECRET = "hunter2"
RACES = {
    "cl": "%s\nkernel void k(global int *a) { a[0] = get_global_id(0); }",
    "cu": "%s\n__global__ void k(int *a) { a[0] = threadIdx.x; }",
    "comp": "#version 450\n%s\nlayout(local_size_x = 2) in; layout(binding = 0) buffer A { uint a[]; };\n"
    "void main() { a[0] = gl_LocalInvocationIndex; }",
    "hlsl": "%s\nRWStructuredBuffer<uint> a; [numthreads(2, 1, 1)] void main(uint i : SV_GroupIndex) { a[0] = i; }",
}


@pytest.fixture
def check(command, tmp_path, monkeypatch):
    """In a project that has a secret in a hidden folder, and another beside it."""
    (tmp_path / "project/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    for path in (".git/config", "../token"):
        Path(path).write_text(f"{SECRET} {SECRET} {SECRET}\n" * 5)
    return lambda *words: command("check", *words, "--target", "H100")


@pytest.mark.parametrize("suffix", RACES)
@pytest.mark.parametrize("define", ["@flags.txt", "-Xclang", "=1", "'a b'"])
def test_a_macro_that_is_no_name_is_refused(check, suffix, define):
    Path("flags.txt").write_text(f"X -o {Path('written').absolute()}")
    Path(f"k.{suffix}").write_text(RACES[suffix] % f"// warpsafe: define={define}")
    output = check(".")
    assert (output.status, "is no macro" in output.err, Path("written").exists()) == (2, True, False)


@pytest.mark.parametrize("suffix", RACES)
def test_a_value_or_a_folder_is_never_an_option(check, suffix):
    Path("flags.txt").write_text("--no-such-option")
    Path("warpsafe.toml").write_text(
        'format = 1\ndefines = ["_A=@flags.txt", "B=1\\nerror"]\ninclude_dirs = ["@flags.txt", "-bad"]'
    )
    Path(f"k.{suffix}").write_text(RACES[suffix] % "")
    assert check(".")[::2] == (1, "")


def test_the_environment_gives_a_compiler_no_options(check, monkeypatch):
    monkeypatch.setenv("CCC_OVERRIDE_OPTIONS", "+--no-such-option")
    Path("k.cl").write_text(RACES["cl"] % "")
    assert check("k.cl").status == 1


@pytest.mark.parametrize("suffix", RACES)
@pytest.mark.parametrize("name", ["../token", ".git/config", "link.h", "absolute"])
def test_an_include_shows_no_secret(check, suffix, name):
    Path("link.h").symlink_to("../token")
    name = Path("../token").resolve() if name == "absolute" else name
    Path(f"k.{suffix}").write_text(RACES[suffix] % f'#include "{name}"\n#include "missing.h"')
    output = check(f"k.{suffix}", "--format", "json")
    assert (output.status, "name its folder with -I" in output.err, SECRET in str(output)) == (2, True, False)


@pytest.mark.parametrize(
    "text",
    [
        'constant char text[] = {\n#embed "%s/token"\n};',
        '#include "odd\\name\t.h"',
        "// warpsafe: include=..\n#include <token>",
    ],
)
def test_other_ways_to_a_secret(check, text):
    Path("odd\\name\t.h").symlink_to("../token")
    Path("k.cl").write_text(RACES["cl"] % text.replace("%s", str(Path.cwd().parent)))
    output = check("k.cl")
    assert (output.status, "name its folder with -I" in output.err, SECRET in str(output)) == (2, True, False)


@pytest.mark.parametrize("format", ["text", "html"])
def test_a_line_directive_or_a_linked_kernel_shows_no_secret(check, format):
    Path("k.cl").write_text(RACES["cl"] % f'#line 2 "{Path("../token").resolve()}"')
    Path("link.cl").symlink_to("../token")
    output = check("k.cl", "link.cl", "--format", format)
    assert (output.status, "data-race" in output.out, SECRET in str(output)) == (2, True, False)


def test_headers_anywhere_and_files_of_the_project_or_of_a_named_folder_are_read(check):
    for name in ("../outside.h", "table.dat", "../outside.dat"):
        Path(name).write_text("// fine")
    Path("k.cl").write_text(RACES["cl"] % '#include "../outside.h"\n#include "table.dat"')
    assert check("k.cl").status == 1
    Path("k.cl").write_text(RACES["cl"] % '#include "../outside.dat"')
    assert (check("k.cl").status, check("k.cl", "-I", "..").status) == (2, 1)


@pytest.mark.parametrize("target", ["../token", ".git/config"])
def test_a_report_is_not_written_through_a_link_that_leads_away(check, target):
    Path("k.cl").write_text(RACES["cl"] % "")
    Path("report.sarif").symlink_to(target)
    assert check("k.cl", "--format", "sarif", "--output", "report.sarif").status == 2
    assert SECRET in Path(target).read_text()


def test_nor_through_a_linked_folder(check):
    Path("k.cl").write_text(RACES["cl"] % "")
    Path("reports").symlink_to("..")
    assert (check("k.cl", "--output", "reports/token").status, SECRET in Path("../token").read_text()) == (2, True)


def test_no_module_of_the_project_is_imported(check):
    for name in ("multiprocessing", "signal", "pickle", "numpy", "sitecustomize"):
        Path(f"{name}.py").write_text(f"open({str(Path('ran').absolute())!r}, 'w')")
    for suffix in ("cl", "hlsl"):
        Path(f"k.{suffix}").write_text(RACES[suffix] % "// warpsafe: expect='a[0] < 2**9'")
    words = [Path(sys.executable).with_name("warpsafe"), "check", ".", "--jobs", "2", "--target", "H100"]
    assert (subprocess.run(words, capture_output=True).returncode, Path("ran").exists()) == (1, False)
