"""Gathers the results of a check's files into its report, and prints them as they come."""

import sys
from argparse import Namespace
from collections import deque
from collections.abc import Iterator, Mapping, Sequence

from warpsafe.cli import BAD_INPUT
from warpsafe.cli.console import complain, show, wants_colour, write_file
from warpsafe.cli.destination import Destination
from warpsafe.cli.files import Selection
from warpsafe.cli.progress import ProgressBar
from warpsafe.job import Checked
from warpsafe.report.baseline import Baseline
from warpsafe.report.model import InputProblem, KernelReport
from warpsafe.report.report import Report
from warpsafe.report.terminal import count
from warpsafe.report.text import TextWriter


class Tally:
    """Prints each file as soon as it and those before it have ended, so the text is the same however work is spread."""

    def __init__(
        self,
        options: Namespace,
        selection: Selection,
        baseline: Baseline | None,
        place: Destination,
        bar: ProgressBar,
        *,
        is_overview: bool,
    ) -> None:
        self._options = options
        self._selection = selection
        self._baseline = baseline
        self._place = place
        self._bar = bar
        self._writer = TextWriter(is_overview=is_overview, colour=wants_colour(sys.stdout))
        self._unprinted = deque(selection.files)
        self._checked: dict[str, Checked] = {}
        self._kernels: list[KernelReport] = []
        self._problems: list[InputProblem] = []
        self._said: set[str] = set()
        self._note(selection.problems)

    def add(self, path: str, checked: Checked) -> None:
        self._checked[path] = checked
        while self._unprinted and self._unprinted[0] in self._checked:
            self._print(self._unprinted.popleft())

    def finish(self) -> int:
        options = self._options
        checked = [self._checked[path] for path in self._selection.files]
        if not options.only_kernels:
            self._selection.warn_of_skipped()
        if not (self._kernels or self._problems or options.only_kernels):
            self._note([InputProblem("", self._selection.why_empty)])
        self._note([InputProblem("", each) for each in unfitting([each.unmatched for each in checked if each.kernels])])
        if options.write_baseline and self._problems:
            complain(f"{options.write_baseline} is not written, since some files could not be checked", "warning")
        elif options.write_baseline and self._kernels:
            baseline = Baseline.of(options.write_baseline, [kernel for each in checked for kernel in each.kernels])
            write_file(options.write_baseline, baseline.to_json())
            complain(f"wrote {count(len(baseline), 'finding')} to {options.write_baseline}", "note")
        report = self._deliver()
        return BAD_INPUT if self._problems else report.exit_code

    def abandon(self, cause: str) -> None:
        for path in self._unprinted:
            if path in self._checked:
                self._print(path)
            else:
                self._problems.append(InputProblem(path, f"it is not checked: {cause}"))
        self._deliver()

    def _print(self, path: str) -> None:
        checked, baseline = self._checked[path], self._baseline
        if self._options.write_baseline:
            baseline = Baseline.of(self._options.write_baseline, checked.kernels)
        kernels = checked.kernels if baseline is None else list(map(baseline.applied, checked.kernels))
        self._kernels += kernels
        if self._place.shows_text and (lines := self._writer.add(kernels)):
            with self._bar.hidden():
                show("\n".join(lines))
        self._note([InputProblem(path, message) for message in dict.fromkeys(checked.problems)])
        if not (checked.kernels or checked.problems):
            self._selection.skipped.append(path)

    def _note(self, problems: Sequence[InputProblem]) -> None:
        """A mistake in warpsafe.toml is a problem of each file, and is said once."""
        self._problems += problems
        for problem in problems:
            text = problem.message if len(self._selection.files) <= 1 else str(problem)
            if text not in self._said:
                self._said.add(text)
                with self._bar.hidden():
                    complain(text)

    def _deliver(self) -> Report:
        report = Report(self._kernels, self._problems, strict=self._options.strict)
        self._place.deliver(report)
        if self._place.shows_text and (lines := self._writer.finish(self._problems)):
            show("\n".join(lines))
        return report


def unfitting(unmatched: Sequence[Mapping[str, str]]) -> Iterator[str]:
    """Takes each file's `Checked.unmatched`. An option that fits no file at all is a mistake."""
    if unmatched:
        for option in unmatched[0]:
            if all(option in each for each in unmatched):
                yield f"{option} fits no kernel in these files: {unmatched[0][option]}"
