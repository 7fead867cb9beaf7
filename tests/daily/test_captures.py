"""`run --record`, and `check` on what it wrote."""

import json
import os
import shlex
import shutil
import sys
import zipfile
from hashlib import sha256
from pathlib import Path

import pytest

from warpsafe import InputError
from warpsafe.cli import main
from warpsafe.hosts.recording.checking import parts_of
from warpsafe.job import Job
from warpsafe.project import Plan

PROGRAMS = Path(__file__).with_name("programs")
REPORT = ("--format", "json", "--output", "report.json")
HEADER = """__constant__ int step;
__global__ void shift(int **rows) { rows[0][threadIdx.x * step] = threadIdx.x; }
"""
APP = """#include <kernels.h>
__global__ void keep(const int *large, int *out) { out[1] = large[*out]; }
int main() {
    int *large, *out, **rows;
    cudaMalloc(&large, 3 << 20), cudaMalloc(&out, 32), cudaMalloc(&rows, 8);
    for (int i = 0; i < 3; i++) cudaMemset(large + (i << 18), i + 1, 1 << 20);
    cudaMemcpy(rows, &out, 8, cudaMemcpyHostToDevice);
    for (int i = 0; i < 3; i++) keep<<<1, 1>>>(large, out);
    for (int i = 1; i >= 0; i--) cudaMemcpyToSymbol(step, &i, 4), shift<<<1, THREADS>>>(rows);
    cudaFree(out), cudaFree(out);
}
"""


def findings():
    results = json.loads(Path("report.json").read_text())["results"]
    return [each for result in results for each in result["findings"]]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A capture, whose sources are gone, and the findings of the run that wrote it."""
    folder, home = tmp_path_factory.mktemp("recorded"), Path.cwd()
    (folder / "include").mkdir()
    (folder / "include/kernels.h").write_text(HEADER)
    (folder / "app.cu").write_text(APP)
    os.chdir(folder)
    try:
        assert main(["run", "app.cu", "-Iinclude", "-DTHREADS=8", "--record", "my run", *REPORT]) == 1
        live = findings()
    finally:
        os.chdir(home)
    content = (folder / "my run").read_bytes()
    shutil.rmtree(folder)
    return content, live


@pytest.fixture
def capture(recorded, command):
    Path("my run").write_bytes(recorded[0])
    return Path("my run")


def rewrite(capture, name, change):
    with zipfile.ZipFile(capture) as old:
        members = {each: old.read(each) for each in old.namelist()}
    change(content := json.loads(members[name]))
    with zipfile.ZipFile(capture, "w") as new:
        for each, data in (members | {name: json.dumps(content)}).items():
            new.writestr(each, data)
        new.comment = bytes(64)
    sealed = capture.read_bytes()[:-64]
    capture.write_bytes(sealed + sha256(sealed).hexdigest().encode())


def test_a_capture_gives_the_findings_of_its_run_anywhere_and_replays_them(recorded, capture, command):
    Path("include").mkdir()
    Path("include/kernels.h").write_text("#error this machine's file")
    output = command("check", capture, *REPORT)
    assert (output.status, findings()) == (1, recorded[1]), output.err
    assert {each["cause"] for each in findings()} == {"never-written", "unsynchronized", "wild-pointer"}
    assert "rows[0][threadIdx.x * step]" in output.out and "shift<<<1, THREADS>>>" in output.out
    assert "5 launches: 4 checked, 1 like a checked one" in output.err

    race = next(each for each in findings() if each["kind"] == "data-race")
    assert (race["locations"][0]["file"], race["locations"][-1]["line"]) == (str(Path("include/kernels.h")), 9)
    assert command(*shlex.split(race["replay_command"])[1:], *REPORT).status == 1
    assert [each["locations"] for each in findings()] == [race["locations"]]


def test_workers_share_a_capture(recorded, capture, command):
    assert (command("check", capture, "--jobs", "2", *REPORT).status, findings()) == (1, recorded[1])


def test_equal_data_is_stored_once(capture):
    with zipfile.ZipFile(capture) as members:
        assert sum(each.file_size == 1 << 20 for each in members.infolist()) == 3


def test_damage_to_any_byte_is_refused(capture):
    whole = capture.read_bytes()
    for place in range(0, len(whole), 97):
        capture.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        with pytest.raises(InputError, match="my run is a capture that is cut or damaged"):
            parts_of(Job(Plan()), str(capture), only=None, launches=None, most=1)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda x: x.write_bytes(x.read_bytes()[:-300]), "cut or damaged: its end is missing"),
        (lambda x: rewrite(x, "warpsafe-capture.json", lambda head: head.update(version=2)), "capture of version 2"),
        (lambda x: rewrite(x, "index.json", lambda index: index.pop("folder")), "its index cannot be read"),
        (
            lambda x: rewrite(x, "index.json", lambda index: index["launches"][1].update(module=5)),
            "launch 2 is unsound",
        ),
    ],
)
def test_a_damaged_capture_is_refused_by_name(capture, command, damage, message):
    damage(capture)
    output = command("check", capture)
    assert output.status == 2
    assert "my run is a capture" in output.err and message in output.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--groups", "2"], "leave those options out"),
        (["--only-launch", "6"], "it has 5"),
        (["--kernel", "k"], "of `k`"),
    ],
)
def test_options_that_fit_no_launch_are_refused(capture, command, words, message):
    output = command("check", capture, *words)
    assert (output.status, message in output.err) == (2, True), output.err


def test_a_python_program_is_recorded_with_what_could_not_be(command, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(PROGRAMS))
    Path("app.py").write_text(
        "import numpy as np; from no_device import launch\n"
        "launch('__global__ void k(int *a) { a[threadIdx.x] = 1; }', 1, 9, np.zeros(8, np.int32))\n"
        "launch('__global__ void k(int *a, int n) {}', 1, 1)"
    )
    command("run", "--record", "x.capture", "--target", "A100", "--", sys.executable, "app.py")
    output = command("check", "x.capture", "--target", "A100", *REPORT)
    assert (output.status, [each["cause"] for each in findings()]) == (2, ["past-the-end"])
    assert "not recorded: app.py:3: `k` cannot be run" in output.err


def test_a_capture_does_not_overwrite_the_program(command):
    Path("app.py").write_text("pass")
    assert command("run", "--record", "app.py", "--", sys.executable, "app.py").status == 2
    assert Path("app.py").read_text() == "pass"
