"""From a report to a test's outcome."""

import warnings
from typing import Any

import pytest

from warpsafe.report.report import Report
from warpsafe.testing import KernelWarning


def session_options(config: pytest.Config) -> dict[str, Any]:
    given = {"targets": "warpsafe_target", "schedules": "warpsafe_schedules", "strict": "warpsafe_strict"}
    return {name: value for name, flag in given.items() if (value := config.getoption(flag)) is not None}


def require_ok(report: Report) -> None:
    """An inconclusive check fails too."""
    __tracebackhide__ = True
    if not report.ok:
        pytest.fail(report.to_text(), pytrace=False)
    for finding in report.findings:
        at = finding.locations[0]
        warnings.warn_explicit(f"{finding.kind}: {finding.cause}: {finding.message}", KernelWarning, at.file, at.line)
    for result in {each.kernel: each for each in report.results if each.instances_left_out}.values():
        message = f"{result.instances_left_out} instances like `{result.kernel}` are not checked; see all_instances"
        warnings.warn_explicit(message, KernelWarning, result.file, 1)
