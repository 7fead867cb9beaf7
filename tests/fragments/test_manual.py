"""The shaders of the manual's page do what it says."""

import re
from pathlib import Path

import warpsafe

PAGE = (Path(__file__).parents[2] / "docs/reference/shaders.md").read_text()
LOCK, RETRY, INTERLOCK = re.findall(r"```glsl\n(.*?)```", PAGE, re.DOTALL)


def targets_with(report, verdict):
    return {result.target for result in report.results if result.verdict == verdict}


def test_the_lock_hangs_in_two_ways_on_every_gpu():
    for frame, layers, cause in [((2, 2), 2, "divergent-spin"), ((1, 1), 1, "endless-loop")]:
        for result in warpsafe.check(LOCK, groups=frame, layers=layers).results:
            assert cause in {finding.cause for finding in result.findings}, result.target


def test_the_retry_loop_counts_every_layer():
    report = warpsafe.check(RETRY, expect="all(hits == 3)")
    assert not report.findings
    assert len(targets_with(report, "pass")) == len(report.results)


def test_the_interlock_works_where_there_is_one():
    report = warpsafe.check(INTERLOCK, expect="all(hits == 3)")
    assert not report.findings
    assert targets_with(report, "unsupported") == {"amd-terascale", "mali", "adreno"}
