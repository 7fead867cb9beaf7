"""The manual's examples do what their comments expect, and the page and the headers name the same things."""

import re
from pathlib import Path

import pytest

import warpsafe
from warpsafe.cli import main
from warpsafe.include import FOLDER

PAGE = (Path(__file__).parents[2] / "docs/reference/primitives.md").read_text()
EXAMPLES = re.findall(r"```(cuda|opencl|glsl)\n(.*?)```", PAGE, re.DOTALL)
PUBLIC_NAME = re.compile(r"\b(?:ws|WS)_\w+")


@pytest.mark.parametrize(("language", "source"), EXAMPLES, ids=[f"{n}-{each[0]}" for n, each in enumerate(EXAMPLES)])
def test_example(language, source):
    assert "expect=" in source
    targets = ["nvidia-volta"] if language == "cuda" else ["intel", "amd-gcn"]
    report = warpsafe.check(source, language=language, targets=targets, schedules=8)
    assert not report.findings, str(report)
    assert {result.verdict for result in report.results} == {"pass"}


def test_the_page_and_the_headers_have_the_same_names():
    defined = {name for file in FOLDER.rglob("*.h") for name in PUBLIC_NAME.findall(file.read_text())}
    defined = {re.sub(r"^(ws_\w*(?:reduce|scan))_\w+$", r"\1_int", name) for name in defined}
    assert set(PUBLIC_NAME.findall(PAGE)) == {name for name in defined if not name.endswith("_H")}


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
