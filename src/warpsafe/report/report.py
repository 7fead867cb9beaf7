"""The outcome of a whole check."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from enum import IntEnum

from warpsafe.report.model import Finding, InputProblem, KernelReport, Result, listed
from warpsafe.report.terminal import neutralise
from warpsafe.report.text import format_text

SCHEMA = 1


class Exit(IntEnum):
    OK = 0
    ERRORS = 1
    INCONCLUSIVE = 3


def _without_unset(fields: list[tuple[str, object]]) -> dict[str, object]:
    return {key: value for key, value in fields if (value is not None or key == "replay_command") and key[0] != "_"}


class Report:
    """What `warpsafe.check` found. `str(report)` is the text that the command prints."""

    def __init__(
        self, kernels: Iterable[KernelReport], problems: Iterable[InputProblem] = (), *, strict: bool = False
    ) -> None:
        self._kernels = tuple(kernels)
        self._problems = tuple(problems)
        self._strict = strict

    @property
    def results(self) -> tuple[Result, ...]:
        """One for each kernel and target."""
        return tuple(result for kernel in self._kernels for result in kernel.results)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Each finding once, in its worst form; its `targets` say where it was found."""
        return tuple(merged.finding for kernel in self._kernels for merged in kernel.merged_findings)

    @property
    def exit_code(self) -> int:
        """0 if no error was found, 1 if one was, and 3 if the check is inconclusive."""
        if any(self._fails(result, kernel) for kernel in self._kernels for result in kernel.results):
            return Exit.ERRORS.value
        return (Exit.INCONCLUSIVE if any(kernel.is_inconclusive for kernel in self._kernels) else Exit.OK).value

    @property
    def ok(self) -> bool:
        return self.exit_code == Exit.OK

    def to_json(self) -> str:
        results = [asdict(each, dict_factory=_without_unset) for each in self.results]
        return json.dumps({"schema": SCHEMA, "results": results, **listed(self._problems)}, indent=2)

    def to_sarif(self) -> str:
        from warpsafe.report.sarif import format_sarif

        return format_sarif(self._kernels, self._problems)

    def to_html(self) -> str:
        from warpsafe.report.html import format_html

        return format_html(self._kernels, self._problems)

    def to_text(self, *, colour: bool = False) -> str:
        return format_text(self._kernels, self._problems, colour=colour)

    def render(self, format: str) -> str:
        """A whole document, so its text also says what could not be checked."""
        if format != "text":
            return str(getattr(self, f"to_{format}")())
        complaints = (neutralise(f"error: {each}") for each in self._problems)
        return "\n".join(filter(None, [self.to_text(), *complaints]))

    def __bool__(self) -> bool:
        # Otherwise `assert warpsafe.check(...)` would pass whatever was found.
        return self.ok

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        causes = ", ".join(f"{finding.kind}: {finding.cause}" for finding in self.findings)
        return f"<Report exit_code={self.exit_code} findings=[{causes}]>"

    def _fails(self, result: Result, kernel: KernelReport) -> bool:
        if result.verdict == "unsupported":
            return kernel.targets_were_named or self._strict
        return result.verdict == "fail" or (self._strict and bool(result.findings))
