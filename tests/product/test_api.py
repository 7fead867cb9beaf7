import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import warpsafe

ROOT = Path(__file__).parents[2]
SPIN_LOCK = ROOT / "examples/mistakes/spin_lock.cl"
FILL = "kernel void fill(global int *out, int n) { out[get_global_id(0)] = n; }"
ONE_GROUP = {"groups": 1, "group_size": 4, "targets": "intel"}


def test_the_manuals_example_runs():
    scope = {}
    page = (ROOT / "docs/guides/integrations.md").read_text()
    exec(re.search(r"(?s)## Python API\n.*?```python\n(.*?)```", page)[1], scope)
    assert len(scope["report"].results) == 10


def test_importing_loads_nothing_heavy():
    code = "import sys, warpsafe.cli; print([name for name in ('numpy', 'tqdm') if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_every_export_exists():
    assert all(hasattr(warpsafe, name) for name in warpsafe.__all__)


def test_a_path_and_its_source_give_the_same_finding():
    reports = [warpsafe.check(each, targets="HD 7970") for each in (SPIN_LOCK, str(SPIN_LOCK), SPIN_LOCK.read_text())]
    assert {(report.findings[0].cause, report.findings[0].targets) for report in reports} == {
        ("divergent-spin", ("amd-gcn",))
    }
    assert "while (atomic_cmpxchg" in str(reports[2])
    assert reports[2].findings[0].replay_command is None
    assert json.loads(reports[0].to_json())["results"][0]["guessed"]


def test_a_version_line_means_glsl():
    source = (ROOT / "examples/mistakes/missing_barrier.comp").read_text()
    (finding,) = warpsafe.check(source, groups=1, targets=["intel"]).findings
    assert "`barrier()`" in finding.fix


@pytest.mark.parametrize(
    ("expect", "ok"),
    [
        ("out[3] == 7", True),
        (["out[3] == 7", "out[0] == 8"], False),
        (lambda args: args["out"].sum() == 28, True),
        (lambda args: np.testing.assert_array_equal(args["out"], 8), False),
    ],
)
def test_expectations_see_the_output_and_leave_the_input(expect, ok):
    out = np.zeros(4, np.int32)
    assert warpsafe.check(FILL, args={"out": out, "n": 7}, expect=expect, **ONE_GROUP).ok is ok
    assert not out.any()


@pytest.mark.parametrize("defines", ["N=5", ["N=5"], {"N": 5}])
def test_defines(defines):
    assert warpsafe.check(FILL.replace("= n", "= N"), defines=defines, expect="out[0] == 5", **ONE_GROUP).ok


def test_a_finding_replays_from_python():
    options = {"groups": 4, "group_size": 64, "args": {"lock": np.zeros(1, np.int32)}}
    (finding,) = warpsafe.check(SPIN_LOCK, targets="intel", **options).findings
    (result,) = warpsafe.check(SPIN_LOCK, replay=finding.replay, **options).results
    assert (result.target, result.findings[0].cause) == ("intel", finding.cause)
    assert result.launch.work_items == finding.work_items < 256


def test_arguments_and_conditions_go_to_the_kernels_that_have_them():
    source = FILL + "\nkernel void count(global int *total) { atomic_inc(total); }"
    report = warpsafe.check(source, args={"n": 2}, expect=["out[0] == 2", "total[0] == 5"], **ONE_GROUP)
    assert [(result.kernel, result.verdict == "fail") for result in report.results] == [
        ("fill", False),
        ("count", True),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"args": [1]}, "args maps names"),
        ({"groups": "4"}, "whole numbers"),
        ({"groups": 1.5}, "whole numbers"),
        ({"expect": 3}, "expect cannot hold 3"),
        ({"targets": [7]}, "targets cannot hold 7"),
        ({"seed": "x"}, "--seed is a whole number"),
        ({"language": "fortran"}, "unknown language"),
        ({"replay": 7}, "replay"),
    ],
)
def test_bad_options_raise(options, message):
    with pytest.raises(warpsafe.InputError, match=message):
        warpsafe.check(FILL, **ONE_GROUP | options)
