"""However a run ends, its report is a whole document, and nothing of it is left running."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

RACE = "kernel void race(global int *a) { a[0] = get_global_id(0); }"
ENDLESS = "// warpsafe: groups=1 group-size=1\nkernel void k(global int *a) { for (ulong n = 1; n; n++) *a = n; }"
WARPSAFE = [sys.executable, "-m", "warpsafe"]
FAILURES = {
    "nothing compiles": ["broken.cl"],
    "no such file": ["absent.cl"],
    "an empty folder": ["empty"],
    "only includes": ["includes"],
    "a bad project": ["project"],
    "a bad target": ["broken.cl", "--target", "voodoo"],
    "a bad baseline": ["broken.cl", "--baseline", "absent.json"],
    "an unknown option": ["broken.cl", "--voodoo"],
}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_run_gives_a_whole_document_in_place_of_the_old_one(command, failure):
    for folder in ("empty", "includes", "project"):
        Path(folder).mkdir()
    for name, text in {"broken.cl": "kernel", "includes/a.cl": "", "project/a.cl": RACE}.items():
        Path(name).write_text(text)
    Path("project/warpsafe.toml").write_text("nonsense")
    words = ["check", *FAILURES[failure]]
    output = command(*words, "--format", "json")
    assert (output.status, output.json["results"], len(output.json["problems"])) == (2, [], 1)
    for format in ("text", "html", "sarif"):
        Path("report").write_text("all is well")
        assert command(*words, "--format", format, "--output", "report").status == 2
        assert "all is well" not in Path("report").read_text() and len(Path("report").read_text()) > 20
    assert not json.loads(Path("report").read_text())["runs"][0]["invocations"][0]["executionSuccessful"]


@pytest.mark.parametrize("verb", ["audit", "litmus"])
def test_the_other_commands_give_whole_json_too(command, verb):
    output = command(verb, "absent", "--format", "json")
    assert (output.status, output.json["results"], output.json["problems"][0]["file"]) == (2, [], "absent")


def test_a_program_that_cannot_be_run_replaces_the_old_report(command):
    Path("report").write_text("all is well")
    assert command("run", "--format", "json", "--output", "report", "--", "./absent").status == 2
    assert "cannot run" in json.loads(Path("report").read_text())["problems"][0]["message"]


def processes_marked(folder):
    """Those that run in the folder, or write to a file in it."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        places = []
        with suppress(OSError):  # it has ended
            places += (str((process / name).readlink()) for name in ("cwd", "fd/1"))
        if int(process.name) != os.getpid() and any(place.startswith(str(folder)) for place in places):
            found.append(process.name)
    return found


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_loses_no_finished_file_and_leaves_no_worker(tmp_path, cache_folder, jobs, ending):
    for name, text in {"a.cl": RACE, "b.cl": ENDLESS, "c.cl": ENDLESS}.items():
        (tmp_path / name).write_text(text)
    options = ["--jobs", jobs, "--budget", str(10**15), "--target", "H100", "--format", "json", "--output", "report"]
    with subprocess.Popen([*WARPSAFE, "check", ".", *options], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        try:
            assert b"data-race" in process.stdout.readline()
            assert len(list(cache_folder.glob("*/*"))) == 1
            process.send_signal(ending)
            process.communicate(timeout=60)
        finally:
            process.kill()
    wait_until(lambda: not processes_marked(tmp_path))
    report = json.loads((tmp_path / "report").read_text())
    if ending == signal.SIGKILL:
        assert "stopped before it finished" in report["problems"][0]["message"]
    else:
        assert process.returncode == 128 + ending
        assert [each["file"] for each in (*report["results"], *report["problems"])] == ["a.cl", "b.cl", "c.cl"]


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_compiler_does_not_outlive_the_run(tmp_path, monkeypatch, jobs):
    os.mkfifo(tmp_path / "never.h")
    (tmp_path / "k.cl").write_text(f'#include "never.h"\n{RACE}')
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    process = subprocess.Popen([*WARPSAFE, "check", "k.cl", "--jobs", jobs], cwd=tmp_path)
    with (tmp_path / "never.h").open("w"):  # the compiler is now reading it
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
        wait_until(lambda: not processes_marked(tmp_path))


@pytest.mark.parametrize("verb", ["check", "fix"])
@pytest.mark.parametrize("redirection", [">&-", "2>&-", ">&- 2>&-", "2>&1 | true"])
def test_a_closed_stream_changes_nothing_else(tmp_path, verb, redirection):
    (tmp_path / "k.cl").write_text(RACE)
    script = f'set -o pipefail; "$@" {verb} k.cl --target H100 {redirection}'
    done = subprocess.run(["bash", "-c", script, "-", *WARPSAFE], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr, "warpsafe:" in done.stdout) == (1, False, False)
