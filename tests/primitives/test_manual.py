"""The manual's examples do what their comments expect, and the page and the headers name the same things."""

import re
from pathlib import Path

import pytest

import warpsafe
from warpsafe import include
from warpsafe.cli import main
from warpsafe.include import FOLDER

PAGE = (Path(__file__).parents[2] / "docs/reference/primitives.md").read_text()
EXAMPLES = re.findall(r"```(cuda|opencl|glsl|hlsl|metal|wgsl)\n(.*?)```", PAGE, re.DOTALL)
PUBLIC_NAME = re.compile(r"\b(?:ws|WS)_\w+")


@pytest.mark.parametrize(("language", "source"), EXAMPLES, ids=[f"{n}-{each[0]}" for n, each in enumerate(EXAMPLES)])
def test_example(language, source):
    assert "expect=" in source
    targets = {"cuda": ["nvidia-volta"], "metal": ["apple"]}.get(language, ["intel", "amd-gcn"])
    report = warpsafe.check(source, language=language, targets=targets, schedules=8)
    assert not report.findings, str(report)
    assert {result.verdict for result in report.results} in ({"pass"}, {"proved"})


def test_the_page_and_the_headers_have_the_same_names():
    files = [*FOLDER.rglob("*.h"), *FOLDER.rglob("*.wgsl")]
    defined = {name for file in files for name in PUBLIC_NAME.findall(file.read_text())}
    defined = {re.sub(r"^(ws_\w*(?:reduce|scan|sort|sort_pairs))_[a-z0-9]+$", r"\1_int", name) for name in defined}
    assert set(PUBLIC_NAME.findall(PAGE)) - {"ws_group_reduce_uint", "ws_device_scan_uint"} == {
        name for name in defined if not name.endswith(("_H", "_bfloat16"))
    }


def test_each_language_has_cudas_names_but_those_that_it_cannot_promise():
    everywhere = include.names("cuda")
    assert include.names("hip") == everywhere and everywhere - include.names("hlsl") == {"WS_GROUP"}
    assert {"WS_SUBMIT", "WS_GROUP_OF"} <= include.names("metal") and "WS_LOCKED" not in include.names("metal")
    assert "ws_append" in include.names("wgsl") and "WS_SUBMIT" not in include.names("wgsl")
    assert not include.names("ptx")


def test_fixes_name_only_primitives_that_exist():
    report = Path(warpsafe.__file__).with_name("report")
    named = {name for file in report.glob("*.py") for name in PUBLIC_NAME.findall(file.read_text())}
    assert {"WS_LOCKED", "WS_SUBMIT", "WS_PIXEL_SUBMIT"} <= named <= set(PUBLIC_NAME.findall(PAGE))


def test_include_prints_the_folder(capsys):
    assert main(["include"]) == 0
    assert Path(capsys.readouterr().out.strip(), "warpsafe", "cuda.h").is_file()


def test_a_printed_header_needs_no_other_file(capsys):
    assert main(["include", "--print", "glsl"]) == 0
    header = capsys.readouterr().out
    assert "#include" not in header
    assert "define WS_SUBMIT(" in header


def test_a_finding_in_the_wgsl_module_is_shown_at_the_users_line():
    source = include.line("wgsl", "ws_store", "ws_subgroup_lane")
    source += "\n@compute @workgroup_size(1) fn main() {\nws_store(9, ws_subgroup_lane()); }"
    (finding,) = warpsafe.check(source, groups=1, args={"ws_memory": "uint[2]"}, targets="apple").findings
    assert (finding.kind, finding.locations[0].file, finding.locations[0].line) == ("out-of-bounds", "<source>", 3)
