"""OpenGL programs under `warpsafe run`, on Mesa's llvmpipe."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from glsl.llvmpipe import context

from warpsafe.hosts.locating import Nearby, located
from warpsafe.ir import Position

PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture
def warpsafe(tmp_path):
    """Gives the finished process, and its results."""
    context()

    def run(command, *words, start=("-m", "warpsafe")):
        report = tmp_path / "report.json"
        options = ("--target", "mesa-cpu", "--format", "json", "--output", report)
        words = [sys.executable, *start, command, *map(str, (*options, *words))]
        done = subprocess.run(words, capture_output=True, text=True, cwd=PROGRAMS, check=False)
        return done, json.loads(report.read_text())["results"]

    return run


def places(results, file):
    """Each finding's cause, and the text of its lines."""
    lines = (PROGRAMS / file).read_text().splitlines()
    return [
        (finding["cause"], [lines[at["line"] - 1].strip() for at in finding["locations"] if at["file"] == file])
        for result in results
        for finding in result["findings"]
    ]


def test_a_hang_is_skipped_however_the_program_finds_its_functions(warpsafe, tmp_path):
    program, capture = tmp_path / "lock", tmp_path / "lock.capture"
    script = 'gcc -g lock.c -o "$0" -lEGL -Wl,--no-as-needed -lGL -ldl && "$0"'  # as `make test` would
    done, results = warpsafe("run", "--record", capture, "--", "sh", "-c", script, program)
    assert (done.returncode, done.stdout) == (1, "count 24, error 0\n"), done.stderr
    assert done.stderr.count("warpsafe stopped this launch") == 4 and "5 launches" in done.stderr
    ((cause, lines),) = places(results, "lock.c")
    assert cause == "divergent-spin" and "while (atomicExchange" in lines[0] and "glDispatchCompute(1" in lines[-1]
    assert [each["launch"]["groups"][0] for each in results] == [1, 3]
    assert places(warpsafe("check", capture)[1], "lock.c") == [(cause, lines)]


def test_a_shader_sees_what_the_driver_gives_it(warpsafe):
    done, _ = warpsafe("run", "--", sys.executable, "state.py")
    assert (done.returncode, done.stdout) == (0, "GL_NO_ERROR\n"), done.stderr
    _, results = warpsafe("run", "--", sys.executable, "state.py", "stale")
    assert [cause for cause, _ in places(results, "state.py")] == ["past-the-end"] * 2


def test_a_draw_has_as_many_layers_as_its_fragments_overlap(warpsafe):
    done, results = warpsafe("run", "--", sys.executable, "draws.py")
    assert (done.returncode, done.stdout) == (1, "{1} 160 GL_NO_ERROR\n"), done.stderr
    assert [each["verdict"] == "fail" for each in results] == [False, True]
    ((_, lines),) = places(results, "draws.py")
    assert lines[0] == "counts[4 * at.y + at.x]++;" and lines[-1].startswith("gl.glDrawArraysInstanced")


def marked(file):
    """What the comments of a program's lines announce."""
    lines = enumerate((PROGRAMS / file).read_text().splitlines(), 1)
    return {(number, *each) for number, line in lines for each in re.findall(r"(?:#|,) (error|warning) ([-\w]+)", line)}


def announced(results):
    """Each finding's call, its severity, and the bit that it asks for or else its cause."""
    found = set()
    for finding in (each for result in results for each in result["findings"]):
        at = next(each for each in finding["locations"] if re.search(r"launched from|buffer|texture", each["role"]))
        (what,) = re.findall(r"GL_(\w+?)_BARRIER_BIT", finding["fix"]) or [finding["cause"]]
        found.add((at["line"], finding["severity"], what))
    return found


def test_each_use_of_a_write_needs_its_barrier(warpsafe, tmp_path):
    capture = tmp_path / "order.capture"
    done, results = warpsafe("run", "--record", capture, "--", sys.executable, "order.py")
    assert (done.returncode, done.stdout) == (1, "GL_NO_ERROR\n"), done.stderr
    assert announced(results) == marked("order.py") == announced(warpsafe("check", capture)[1])


def test_draws_in_a_row_meet_where_they_overlap(warpsafe):
    soon = "from warpsafe.hosts.opengl import server; server.MANY_BYTES = 100; from warpsafe.cli import main; main()"
    done, results = warpsafe("run", "--", sys.executable, "row.py", start=("-c", soon))
    assert announced(results) == marked("row.py"), done.stderr
    assert len({each["file"] for each in results}) == 3 and "another stage" not in done.stderr
    assert done.stderr.count("--once reads only") == 1
    done, _ = warpsafe("run", "--once", "--", sys.executable, "row.py", start=("-c", soon))
    assert "can hang" in done.stderr and "--once" not in done.stderr


def test_of_two_files_with_one_text_only_that_which_the_program_names_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, site = "void main() {\n    one();\n    two();\n}\n", Position("app", 0)
    for name in ("blur.comp", "old_blur.comp"):
        Path(name).write_text(text)
    Path("app").write_bytes(b"\0shaders/old_blur.comp\0")
    Path("app.c").write_text('char *s = "' + text.replace("\n", '\\n"\n"') + '";')
    unnamed = Nearby(["blur.comp", "old_blur.comp"])
    named, joined = unnamed._replace(mentions=[Path("app")]), f"#version 450\n{text}"
    assert located(text, [], site, nearby=named).file == "old_blur.comp"
    assert located(text, ["app.c"], site, nearby=named).file == "app.c"
    assert '"old_blur.comp"' in located(joined, [], site, nearby=named).text
    assert located(text, [], site, nearby=unnamed) == ("<built by app>", text)
    assert located(joined, [], Position("util.h", 9), Position("app.c", 4)).file == "<built at util.h:9 from app.c:4>"


def test_the_transparency_example_draws_its_image(warpsafe):
    example = PROGRAMS.parents[2] / "examples" / "applications" / "transparency" / "transparency.py"
    done, results = warpsafe("run", "--", sys.executable, example, "--size", 12, 10, "--discs", 3, "--radius", 9)
    assert done.returncode == 0 and "0 pixels differ" in done.stdout and len(results) == 2, done.stderr
