import os
from pathlib import Path

import numpy as np
import pytest

from warpsafe.cli import cache
from warpsafe.job import Job

FILES = {
    "src/k.cl": '#include "slot.h"\nkernel void k(global int *a, global const int *at) { a[SLOT] = get_global_id(0); }',
    "lib/slot.h": '#include "inner/lane.h"\n#ifndef SLOT\n#define SLOT at[LANE]\n#endif',
    "lib/inner/lane.h": "#define LANE get_global_id(0)",
    "warpsafe.toml": """format = 1
include_dirs = ["lib"]
[[launch]]
file = "src/k.cl"
groups = 1
group_size = 2
args = { at = "at.npy" }""",
}


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


@pytest.fixture
def check(command, monkeypatch):
    """Gives the output, and whether the kernel was run."""
    for name, text in FILES.items():
        write(name, text)
    np.save("at.npy", np.int32([0, 1]))
    runs, run = [], Job.run
    monkeypatch.setattr(Job, "run", lambda *args: runs.append(1) or run(*args))

    def check(*words):
        runs.clear()
        return command("check", *(words or ["src"]), "--target", "intel"), bool(runs)

    output, was_run = check()
    assert (output.status, was_run) == (0, True), output
    assert check() == (output, False)
    return check


@pytest.mark.parametrize(
    "change",
    [
        lambda: write("src/k.cl", FILES["src/k.cl"].replace("SLOT", "0")),
        lambda: write("lib/inner/lane.h", "#define LANE 0"),
        lambda: write("src/slot.h", "#define SLOT 0"),
        lambda: write("warpsafe.toml", FILES["warpsafe.toml"].replace("at.npy", "int[2]")),
        lambda: np.save("at.npy", np.int32([1, 1])),
    ],
    ids=["source", "header", "new header", "project", "argument"],
)
def test_a_change_is_seen(check, change):
    change()
    output, _ = check()
    assert output.status == 1
    assert check() == (output, False)


def test_an_option_or_a_release_is_seen(check, monkeypatch):
    assert check("src", "-D", "SLOT=0")[0].status == 1
    monkeypatch.setattr(cache, "_release", lambda: "another")
    assert check()[1]


def test_what_is_never_cached(check):
    assert check("src", "--no-cache")[1] and check("src/k.cl")[1] and check("src/k.cl")[1]
    write("lib/slot.h", '#define NAME "inner/lane.h"\n#include NAME\n#define SLOT LANE')
    assert [(output.status, was_run) for output, was_run in (check(), check())] == [(0, True)] * 2


@pytest.mark.parametrize("damage", [lambda x: b"", lambda x: x[:-9], lambda x: x.replace(b"proved", b"failed")])
def test_a_damaged_entry_is_replaced(check, cache_folder, damage):
    output, _ = check()
    (entry,) = cache_folder.glob("*/*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [check(), check()] == [(output, True), (output, False)]


def test_old_entries_go_and_a_cache_that_cannot_be_written_is_no_error(check, cache_folder, monkeypatch):
    (entry,) = cache_folder.glob("*/*")
    os.utime(entry, (0, 0))
    check("src", "--seed", "1")
    assert not entry.exists()
    monkeypatch.setenv("WARPSAFE_CACHE", "warpsafe.toml")
    assert check()[0][::2] == (0, "")
