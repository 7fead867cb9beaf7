"""The words and layout of reports, from faults made by hand."""

import json
import re
import subprocess
from dataclasses import replace

import pytest
from support import kernel_of

from warpsafe import Report, include
from warpsafe.frontends.source import Source
from warpsafe.ir import Kernel, Language, Position, Space
from warpsafe.judge import Cause, Fault, Kind, Lane, Mark, Outcome, Premise, Role, Step
from warpsafe.launch import Description
from warpsafe.report.assemble import Invocation, OnTarget, Variant, assemble
from warpsafe.report.terminal import shell_command
from warpsafe.targets import find_target

SOURCE = """\
kernel void insert(global int *lock, global int *total) {
    while (atomic_cmpxchg(lock, 0, 1) != 0) {}  // spin
    *total += 1;
}
"""


def at(line, caller=None, file="table.cl"):
    return Position(file, line, 5, caller)


SPIN = Fault(
    Kind.HANG,
    Cause.DIVERGENT_SPIN,
    marks=(
        Mark(Role.SPINS, at(2), Lane(0, 1)),
        Mark(Role.HOLDS, at(2), Lane(0, 0), "lock[0]"),
        Mark(Role.PARKED, at(3), Lane(0, 0)),
    ),
    space=Space.GLOBAL,
    subgroup_size=64,
    work_items=2,
    trace=(Step(Lane(0, 0), at(2), "lock[0]", 0, 1), Step(Lane(0, 1), at(2), "lock[0]", 1, None)),
    replay="TOKEN",
)
RACE = Fault(
    Kind.DATA_RACE,
    Cause.MISSING_BARRIER,
    marks=(Mark(Role.WRITES, at(2), Lane(0, 0), "tile[3]"), Mark(Role.READS, at(3), Lane(0, 1), "tile[3]")),
    space=Space.SHARED,
)


def outcome(target, *faults, **evidence):
    return Outcome(target, faults, (64,), 1, **evidence)


def report(*outcomes, language=Language.OPENCL, source=SOURCE, named=False, strict=False):
    kernel = Kernel("insert", language, at(1), kernel_of("kernel void insert() {}").function, [])
    variant = Variant(kernel, Description((4,), (64,), {"lock": "int[1]"}))
    targets = [OnTarget(find_target(each.target).traits(language), "", variant, each) for each in outcomes]
    invocation = Invocation(Source("table.cl", source.encode()), ["warpsafe", "check", "table.cl"], named, False)
    return Report([assemble(targets, invocation)], strict=strict)


def test_a_finding_is_shown_once_with_its_targets():
    text = str(report(outcome("amd-gcn", SPIN), outcome("nvidia-volta"), outcome("intel", SPIN)))
    assert text == SNAPSHOT


SNAPSHOT = """\
error[hang: divergent-spin]: the lane that holds `lock[0]` waits for the lanes that want it
 --> table.cl:2:5
  |
2 |     while (atomic_cmpxchg(lock, 0, 1) != 0) {}  // spin
  |     ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ lane 1 spins here
  |                                                lane 0 takes `lock[0]`
3 |     *total += 1;
  |     ------------ lane 0 is parked here until the others leave the loop
  |
  = note: on amd-gcn, the 64 lanes of a subgroup share one program counter
  = note: a `done` flag is no sure cure: a compiler may turn it back into this loop
  = trace: shrunk from 256 work-items to 2
           1  lane 0  line 2  lock[0]: 0 -> 1
           2  lane 1  line 2  lock[0] is 1
           and the same state comes back, for ever
  = hangs on: amd-gcn, intel
  = no hang found on: nvidia-volta
  = help: drop the lock: update the data with one atomic, such as `atomic_add`, or retry an `atomic_cmpxchg`
          on the data itself. If the lock must stay, let one lane of each workgroup take it for the others; a
          lock between workgroups can still starve. `#include "warpsafe/opencl.h"` has `WS_LOCKED`, and
          `WS_SUBMIT`, a critical section that never waits
  = replay: warpsafe check table.cl --replay TOKEN

table.cl: insert: 1 error
  launch:            --groups 4 --group-size 64 --arg 'lock=int[1]'
  fails on:          amd-gcn, intel
  no error found on: nvidia-volta"""


def test_hangs_may_hang_and_out_of_budget_stay_apart():
    threaded = replace(SPIN, premises=frozenset({Premise.JUMP_THREADING}))
    starved = replace(SPIN, cause=Cause.STARVATION)
    text = str(
        report(
            outcome("intel", threaded),
            outcome("amd-gcn", SPIN),
            outcome("apple", starved),
            outcome("mali", shortfall="a run took 100 steps"),
            outcome("cpu"),
        )
    )
    spin = text.split("\n\n")[0]
    assert spin.startswith("error[hang: divergent-spin]")
    assert dict(re.findall(r"= ([a-z ]+ on): (.*)", spin)) == {
        "hangs on": "amd-gcn",
        "may hang on": "intel",
        "another hang on": "apple",
        "no hang found on": "cpu",
    }
    assert re.search(r"inconclusive on: +mali \(a run took 100 steps\)", text)


SIGNS = {
    Language.OPENCL: r"CLK_|\batomic_(?!\w+_explicit|thread_fence)|get_\w+\(|mem_fence",
    Language.GLSL: r"gl_|memoryBarrier|atomicCompSwap|`coherent`",
    Language.CUDA: r"__[a-z]|atomicCAS|warp(?!safe)",
    Language.HLSL: r"Interlocked|MemoryBarrier|Wave|globallycoherent",
    Language.METAL: r"mem_flags|SIMD-group|threadgroup",
    Language.WGSL: r"storageBarrier|workgroupBarrier|@builtin",
}


def test_translation_leaves_the_users_words_alone():
    marks = tuple(mark._replace(place="lane[3]") for mark in RACE.marks)
    wrong = replace(RACE, kind=Kind.WRONG_RESULT, cause=Cause.EXPECTATION, detail="`lane == 1` is false: lane is 2")
    race, result = report(outcome("spec", replace(RACE, marks=marks), wrong), language=Language.CUDA).findings
    assert race.message.startswith("`lane[3]` is written by thread 0 and read by thread 1")
    assert result.message.endswith(wrong.detail)


@pytest.mark.parametrize("space", [Space.GLOBAL, Space.SHARED, Space.IMAGE])
@pytest.mark.parametrize("language", Language)
def test_each_cause_has_its_own_words_in_the_kernels_language(language, space):
    own = Language.CUDA if language is Language.HIP else language  # they spell most things alike
    foreign = "|".join(signs for other, signs in SIGNS.items() if other is not own)
    if own is Language.CUDA:
        foreign += r"|lane|workgroup|(?<!-)subgroup"
    causes = set(Cause) - ({Cause.GROUP_MISUSE} if language is not Language.OPENCL else set())
    faults = [replace(RACE, cause=cause, space=space) for cause in causes]
    findings = [report(outcome("amd-gcn", fault), language=language).findings[0] for fault in faults]
    assert len({(finding.message, finding.fix) for finding in findings}) == len(causes)
    for finding in findings:
        assert finding.fix
        assert not re.search(foreign, " ".join([finding.message, finding.fix, *finding.notes]))
    offered = {name for finding in findings for name in re.findall(include.PUBLIC_NAME, finding.fix)}
    assert set() < offered <= include.names(language)


@pytest.mark.parametrize("premise", Premise)
def test_each_premise_is_stated(premise):
    (plain,) = report(outcome("amd-gcn", SPIN)).findings
    (finding,) = report(outcome("amd-gcn", replace(SPIN, premises=frozenset({premise})))).findings
    assert finding.premises == (premise,)
    assert set(finding.notes) - set(plain.notes)


def test_a_line_in_an_include_is_followed_by_its_callers(tmp_path):
    header = tmp_path / "lock.h"
    header.write_bytes(b"// caf\xe9\r\n\twhile (held) {}\r\n")
    fault = replace(SPIN, marks=(Mark(Role.SPINS, at(2, caller=at(3), file=str(header)), Lane(0, 1)),))
    found = report(outcome("amd-gcn", fault))
    assert [(each.file, each.line) for each in found.findings[0].locations] == [(str(header), 2), ("table.cl", 3)]
    assert "2 |     while (held) {}\n  |     ^^^^^^^^^^^^^^^ lane 1 spins here" in str(found)
    assert "------------ called from here" in str(found)


def test_the_users_text_cannot_command_the_terminal():
    fault = replace(RACE, cause=Cause.EXPECTATION, detail="\x1b[2J[red]x[/red]")
    found = report(outcome("cpu", fault), source="\n/* \x1b]0;title\x07 \u202e */\n" + "x" * 10_000)
    assert str(found).replace("\n", "").isprintable()
    assert "\\x1b[2J[red]x[/red]" in str(found)
    assert max(map(len, str(found).splitlines())) < 200
    assert re.sub(r"\x1b\[[\d;]+m", "", found.to_text(colour=True)) == str(found) != found.to_text(colour=True)


def test_a_printed_command_survives_the_shell():
    words = ["it's a $name", "a\nb\x1b'\\", "x[0] > `1`", "café"]
    command = shell_command(["printf", "%s|", *words])
    assert command.isprintable()
    assert subprocess.check_output(["bash", "-c", command]).decode().split("|")[:-1] == words


WARNING = outcome("intel", RACE.resting_on(Premise.GUESS))
UNSUPPORTED = outcome("mali", obstacle="no 64-bit atomics")
INCONCLUSIVE = outcome("apple", shortfall="too long")


@pytest.mark.parametrize(
    ("outcomes", "options", "status"),
    [
        ([outcome("cpu")], {"strict": True}, 0),
        ([WARNING], {}, 0),
        ([WARNING], {"strict": True}, 1),
        ([UNSUPPORTED, outcome("cpu")], {}, 0),
        ([UNSUPPORTED, outcome("cpu")], {"named": True}, 1),
        ([UNSUPPORTED, outcome("cpu")], {"strict": True}, 1),
        ([UNSUPPORTED], {}, 3),
        ([INCONCLUSIVE, outcome("cpu")], {}, 3),
        ([INCONCLUSIVE, outcome("cpu", RACE)], {}, 1),
    ],
)
def test_exit_codes(outcomes, options, status):
    found = report(*outcomes, **options)
    assert (found.exit_code, found.ok, bool(found)) == (status, status == 0, status == 0)


def test_json_keeps_its_contract():
    data = json.loads(report(outcome("amd-gcn", SPIN), outcome("cpu", is_complete=True), UNSUPPORTED).to_json())
    failed, proved, unsupported = data["results"]
    assert data["schema"] == 1
    assert failed.items() >= {"file": "table.cl", "kernel": "insert", "target": "amd-gcn", "verdict": "fail"}.items()
    (finding,) = failed["findings"]
    assert (
        finding.items() >= {"kind": "hang", "cause": "divergent-spin", "severity": "error", "replay": "TOKEN"}.items()
    )
    assert finding["locations"][0].items() >= {"file": "table.cl", "line": 2, "role": "lane 1 spins here"}.items()
    assert "covers" not in failed
    assert all(part in proved["covers"] for part in ("--groups 4 --group-size 64", "cpu", "sizes 64"))
    assert unsupported["reason"] == "no 64-bit atomics"
