"""Every mistake is found on its line and replays, and every cure is clean."""

import re
import shlex
from pathlib import Path

import pytest

from warpsafe.judge import Cause

ROOT = Path(__file__).parents[2]
NAMES = sorted(path.name for path in (ROOT / "examples/mistakes").iterdir())
OPTIONS = ["--strict", "--format", "json"]


def marked(path):
    marks = (line.partition("// <- ")[2] for line in path.read_text().splitlines())
    return [(cause, number) for number, causes in enumerate(marks, 1) if causes for cause in causes.split(", ")]


def shows(finding, cause, line):
    return finding["cause"] == cause and line in [at["line"] for at in finding["locations"]]


@pytest.mark.parametrize("name", NAMES)
def test_the_mistake_is_found_and_replays(cli, name):
    path = ROOT / "examples/mistakes" / name
    ran = cli("check", path, *OPTIONS)
    assert ran.status == 1, ran.err
    assert marked(path)
    for cause, line in marked(path):
        found = [finding for finding in ran.findings if shows(finding, cause, line)]
        assert found, f"no {cause} on line {line}"
        printed = shlex.split(found[0]["replay_command"])[1:]
        original = ["check", path, *OPTIONS, "--replay", found[0]["replay"]]
        for command in (printed, original):
            again = cli(*command, "--format", "json")
            assert (again.status, len(again.results)) == (1, 1)
            assert any(shows(finding, cause, line) for finding in again.findings)


@pytest.mark.parametrize("name", NAMES)
def test_the_cure_is_clean(cli, name):
    path = ROOT / "examples/cures" / name
    ran = cli("check", path, "--format", "json")  # with --strict, it would fail where a cure needs OpenCL C 2.0
    assert (ran.err, ran.findings, ran.status) == ("", [], 0)


@pytest.mark.parametrize("cause", Cause)
def test_the_manual_shows_each_cause_by_example(cause):
    page = (ROOT / "docs/reference/findings.md").read_text()
    (section,) = re.findall(rf"(?ms)^### `{cause}`$(.*?)(?=^#+ |\Z)", page)
    names = re.findall(r"examples/mistakes/(.*?)\)", section)
    assert any(cause in dict(marked(ROOT / "examples/mistakes" / name)) for name in names)
    for sign, line in re.findall(r"(?m)^([-+])(.*)", section):
        assert line in (ROOT / "examples" / {"-": "mistakes", "+": "cures"}[sign] / names[0]).read_text()
