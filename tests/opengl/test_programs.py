"""OpenGL programs under `warpsafe run`, on Mesa's llvmpipe."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from glsl.llvmpipe import context

PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture
def warpsafe(tmp_path):
    """Gives the finished process, and its results."""
    context()

    def run(command, *words):
        report = tmp_path / "report.json"
        options = ("--target", "mesa-cpu", "--format", "json", "--output", report)
        words = [sys.executable, "-m", "warpsafe", command, *map(str, (*options, *words))]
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


def test_the_transparency_example_draws_its_image(warpsafe):
    example = PROGRAMS.parents[2] / "examples" / "applications" / "transparency" / "transparency.py"
    done, results = warpsafe("run", "--", sys.executable, example, "--size", 12, 10, "--discs", 3, "--radius", 9)
    assert done.returncode == 0 and "0 pixels differ" in done.stdout and len(results) == 2, done.stderr
