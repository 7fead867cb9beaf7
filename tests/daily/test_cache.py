import json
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


@pytest.mark.parametrize(
    "question", ['#define NAME "x.h"\n#if !__has_include(NAME)', '#define HAS __has_include\n#if !HAS("x.h")']
)
def test_what_is_never_cached(check, question):
    assert check("src", "--no-cache")[1] and check("src/k.cl")[1] and check("src/k.cl")[1]
    write("lib/slot.h", question + "\n#define SLOT get_global_id(0)\n#endif")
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


def test_an_entry_is_text_and_only_entries_are_deleted(check, cache_folder):
    (entry,) = cache_folder.glob("*/*")
    assert json.loads(entry.read_text().partition("\n")[2])["kernels"][0]["results"][0]["target"] == "intel"
    others = [entry.with_name(name) for name in ("notes.txt", entry.stem, f"x{entry.name}")]
    for other in others:
        other.write_text("mine")
        os.utime(other, (0, 0))
    check("src", "--seed", "1")
    assert all(other.exists() for other in others)


KERNELS = {
    "cl": "%s\nkernel void k(global int *a) { int i = get_global_id(0); a[SLOT] = i; }",
    "cu": "%s\n__global__ void k(int *a) { int i = threadIdx.x + blockIdx.x * blockDim.x; a[SLOT] = i; }",
    "comp": "#version 450\n%s\nlayout(local_size_x = 2) in; layout(binding = 0) buffer A { uint a[]; };\n"
    "void main() { uint i = gl_GlobalInvocationID.x; a[SLOT] = i; }",
    "hlsl": "%s\nRWStructuredBuffer<uint> a;\n"
    "[numthreads(2, 1, 1)] void main(uint3 id : SV_DispatchThreadID) { uint i = id.x; a[SLOT] = i; }",
}
GOOD, BAD = "#define SLOT i\n", "#define SLOT 0\n"
ASKING = '#if __has_include("inc/extra.h")\n#define SLOT 0\n#else\n#define SLOT i\n#endif'
# Each is the languages, the directive, the header that is there at first, and the one that is then written.
INCLUDES = {
    "a backslash": ("hlsl", '#include "inc\\slot.h"', "src/inc/slot.h", "src/inc/slot.h"),
    "a backslash in the name": ("cl", '#include "inc\\slot.h"', "src/inc\\slot.h", "src/inc\\slot.h"),
    "a comment": ("cl cu comp hlsl", '# /* c */ include "slot.h"', "src/slot.h", "src/slot.h"),
    "a macro": ("cl cu", '#define NAME "slot.h"\n#include NAME', "src/slot.h", "src/slot.h"),
    "odd letters": ("cl hlsl", '#include "é #$  {x}\t.h"', "src/é #$  {x}\t.h", "src/é #$  {x}\t.h"),
    "CPATH": ("cl cu", "#include <slot.h>", "path/slot.h", "path/slot.h"),
    "one that hides it": ("cl cu comp hlsl", '#include "inc/slot.h"', "lib/inc/slot.h", "src/inc/slot.h"),
    "one that hides it, above": ("cl hlsl", '#include "../slot.h"', "lib/slot.h", "slot.h"),
    "one that hides CPATH": ("cl", "#include <slot.h>", "path/slot.h", "lib/slot.h"),
    "one that is asked after, guarded": ("cl", f"#ifdef __has_include\n{ASKING}\n#endif", "src/a.h", "src/inc/extra.h"),
    "one that is asked after": ("cl", ASKING, "src/other.h", "lib/inc/extra.h"),
}


@pytest.mark.parametrize(("case", "suffix"), [(case, x) for case, each in INCLUDES.items() for x in each[0].split()])
def test_every_way_to_a_header_is_followed(command, monkeypatch, case, suffix):
    _, directive, first, then = INCLUDES[case]
    monkeypatch.setenv("CPATH", "path")
    write(f"src/k.{suffix}", KERNELS[suffix] % directive)
    write("lib/deep/nothing.h", "")
    write(first, GOOD)
    words = ["check", "src", "-I", "lib", "-I", "lib/deep", "--target", "H100"]
    output = command(*words)
    with monkeypatch.context() as patch:
        patch.delattr(Job, "run")
        assert (output.status, command(*words)) == (0, output), output
    write(then, BAD)
    assert command(*words).status == 1


@pytest.mark.parametrize("suffix", KERNELS)
def test_a_link_that_is_pointed_elsewhere_is_seen(command, suffix):
    for name, text in {f"src/k.{suffix}": KERNELS[suffix] % '#include "slot.h"', "a.h": GOOD, "b.h": BAD}.items():
        write(name, text)
    statuses = []
    for header in ("a.h", "b.h"):
        Path("src/slot.h").unlink(missing_ok=True)
        Path("src/slot.h").symlink_to(Path("..", header))
        statuses.append(command("check", "src", "--target", "H100").status)
    assert statuses == [0, 1]


def test_a_header_that_is_edited_during_the_check_leaves_no_entry(check, monkeypatch):
    run = Job.run

    def run_and_edit(*args):
        checked = run(*args)
        write("lib/inner/lane.h", "#define LANE 0")
        return checked

    with monkeypatch.context() as patch:
        patch.setattr(Job, "run", run_and_edit)
        assert check("src", "--seed", "1")[0].status == 0
    assert check("src", "--seed", "1")[0].status == 1


@pytest.mark.parametrize("format", ["json", "sarif", "html", "text"])
def test_a_recalled_report_is_the_same_in_every_format(command, root, monkeypatch, format):
    for name in ("spin_lock.cl", "missing_barrier.comp", "blend.frag"):
        write(f"src/{name}", (root / "examples/mistakes" / name).read_text())
    words = ["check", "src", "--target", "amd-rdna", "--format", format]
    fresh = command(*words), command(*words, "--write-baseline", "known.json")
    monkeypatch.delattr(Job, "run")
    assert (command(*words), command(*words, "--write-baseline", "known.json")) == fresh
    assert [each.status for each in fresh] == [1, 0]
