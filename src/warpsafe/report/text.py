"""The report for people: each finding once, then a summary."""

from collections.abc import Iterable, Iterator, Sequence

from warpsafe.report.excerpt import Sources, excerpt
from warpsafe.report.model import Finding, InputProblem, KernelReport, MergedFinding, Result
from warpsafe.report.summary import kernel_summary, name_targets, rows, total
from warpsafe.report.terminal import Pen, count, wrap


def format_text(kernels: Sequence[KernelReport], problems: Sequence[InputProblem] = (), *, colour: bool = False) -> str:
    files = {kernel.results[0].file for kernel in kernels} | {each.file for each in problems if each.file}
    writer = TextWriter(is_overview=len(files) > 1, colour=colour)
    return "\n".join([*writer.add(kernels), *writer.finish(problems)])


class TextWriter:
    """Gives the lines for kernels as they come.

    In an overview, a kernel with nothing to say gets one row. The rows of the others stand together at the end.
    """

    def __init__(self, *, is_overview: bool, colour: bool) -> None:
        self._is_overview = is_overview
        self._pen = Pen(colour)
        self._kernels: list[KernelReport] = []
        self._shown: set[object] = set()
        self._last_was_row = False
        self._has_begun = False

    def add(self, kernels: Sequence[KernelReport]) -> list[str]:
        self._kernels += kernels
        lines = []
        for kernel in kernels:
            sources = Sources(kernel.texts)
            for note in (note for result in kernel.results for note in result.notes if note not in self._shown):
                self._shown.add(note)  # the kernels of a file share it
                lines += self._block([f"{self._pen('note:', 'warning')} {self._pen(note)}"])
            for merged in kernel.merged_findings:
                # A permutation or a template's next instance often has the same fault.
                if (identity := _identity(merged)) not in self._shown:
                    self._shown.add(identity)
                    lines += self._block(_finding(merged, kernel, sources, self._pen))
            if self._is_overview and not _needs_a_look(kernel):
                lines += self._block(rows([kernel], self._pen), is_row=True)
            else:
                lines += self._block(kernel_summary(kernel, self._pen))
        return lines

    def finish(self, problems: Sequence[InputProblem]) -> list[str]:
        lines = []
        if self._is_overview and (notable := list(filter(_needs_a_look, self._kernels))):
            lines += self._block(rows(notable, self._pen))
        if len(self._kernels) > (0 if self._is_overview else 1):
            lines += self._block([total(self._kernels, problems, self._pen)])
        return lines

    def _block(self, lines: Iterable[str], *, is_row: bool = False) -> list[str]:
        gap = [""] if self._has_begun and not (is_row and self._last_was_row) else []
        self._has_begun, self._last_was_row = True, is_row
        return [*gap, *lines]


def _identity(merged: MergedFinding) -> object:
    finding = merged.finding
    return finding.cause, finding.severity, finding.targets, frozenset((at.file, at.line) for at in finding.locations)


def _needs_a_look(kernel: KernelReport) -> bool:
    is_refused = kernel.targets_were_named and any(result.verdict == "unsupported" for result in kernel.results)
    remarks = kernel.results[0].launch.notes or (kernel.coverage and kernel.coverage.unreached)
    return bool(kernel.merged_findings or kernel.is_inconclusive or is_refused or remarks)


def _finding(merged: MergedFinding, kernel: KernelReport, sources: Sources, pen: Pen) -> Iterator[str]:
    finding = merged.finding
    gutter = max(len(str(at.line)) for at in finding.locations)

    def remark(title: str, lines: Iterable[str]) -> Iterator[str]:
        for number, line in enumerate(lines):
            lead = f"{pen('=', 'frame')} {pen(f'{title}:', 'strong')}" if number == 0 else " " * (len(title) + 3)
            yield f"{' ' * gutter} {lead} {pen(line)}"

    def prose(title: str, text: str) -> Iterator[str]:
        return remark(title, wrap(text, gutter + len(title) + 5))

    heading = f"{finding.severity}[{finding.kind}: {finding.cause}]"
    yield pen(heading, finding.severity) + pen(f": {finding.message}", "strong")
    yield from excerpt(finding.locations, sources, gutter, pen, finding.severity)
    for note in finding.notes:
        yield from prose("note", note)
    yield from remark("trace", _trace(finding, kernel))
    for title, targets in reach_of(merged, kernel.results).items():
        yield from prose(title, name_targets(targets, kernel))
    yield from prose("help", finding.fix)
    if finding.replay:
        yield from remark("replay", [finding.replay_command or f"pass replay={finding.replay!r}"])


def _trace(finding: Finding, kernel: KernelReport) -> Iterator[str]:
    launched = kernel.results[0].launch.work_items
    if 0 < finding.work_items < launched:
        yield f"shrunk from {count(launched, kernel.work_item)} to {finding.work_items:,}"
    elif finding.trace:
        yield f"of {count(finding.work_items or launched, kernel.work_item)}"
    one_file = all(step.file == finding.locations[0].file for step in finding.trace)
    lanes = [step.who for step in finding.trace]
    places = [f"line {step.line}" if one_file else f"{step.file}:{step.line}" for step in finding.trace]
    for number, (step, lane, place) in enumerate(zip(finding.trace, lanes, places, strict=True), 1):
        yield f"{number:<2} {lane:<{max(map(len, lanes))}}  {place:<{max(map(len, places))}}  {step.action}"
    if finding.trace and finding.kind == "hang" and "retry-limit" not in finding.premises:
        yield "and the same state comes back, for ever"


def reach_of(merged: MergedFinding, results: Sequence[Result]) -> dict[str, list[str]]:
    """The targets, under headings that say how this finding affects them."""
    is_hang = merged.finding.kind == "hang"
    found: dict[str, list[str]] = {}
    spared: dict[str, list[str]] = {}
    for result in results:
        if form := merged.forms.get(result.target):
            found.setdefault(_effect(form, merged.finding), []).append(result.target)
        elif result.verdict not in ("inconclusive", "unsupported"):
            title = "not found on"
            if is_hang:
                hangs = any(each.kind == "hang" for each in result.findings)
                title = "another hang on" if hangs else "no hang found on"
            spared.setdefault(title, []).append(result.target)
    return found | spared


def _effect(form: Finding, worst: Finding) -> str:
    if form.kind != "hang":
        return "found on" if form.severity == worst.severity else "a warning on"
    if "retry-limit" in form.premises:
        return "gives up on"
    return "hangs on" if form.severity == "error" else "may hang on"
