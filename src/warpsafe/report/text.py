"""The report for people: each finding once, then a summary."""

from collections.abc import Iterable, Iterator, Sequence

from warpsafe.report.excerpt import Sources, excerpt
from warpsafe.report.model import Finding, KernelReport, Result, Sighting
from warpsafe.report.scene import name_lane
from warpsafe.report.terminal import Pen, count, fill, shell_command, wrap

VERDICTS = {
    "fail": ("fails on", "error"),
    "unsupported": ("cannot run on", "warning"),
    "inconclusive": ("ran out of budget on", "warning"),
    "pass": ("no error found on", "good"),
    "proved": ("proved on", "good"),
}


def format_text(kernels: Sequence[KernelReport], *, colour: bool = False) -> str:
    pen = Pen(colour)
    blocks = []
    for kernel in kernels:
        sources = Sources(kernel.results[0].file, kernel.source_text)
        blocks += ["\n".join(_finding(sighting, kernel.results, sources, pen)) for sighting in kernel.sightings]
        blocks.append("\n".join(_summary(kernel, pen)))
    if len(kernels) > 1:
        blocks.append(f"{count(len(kernels), 'kernel')} checked: {_tally(kernels, pen)}")
    return "\n\n".join(blocks)


def _finding(sighting: Sighting, results: Sequence[Result], sources: Sources, pen: Pen) -> Iterator[str]:
    finding = sighting.finding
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
    yield from remark("trace", _trace(finding, results[0].launch.work_items))
    for title, targets in _reach(sighting, results).items():
        yield from prose(title, ", ".join(targets))
    yield from prose("help", finding.fix)
    if finding.replay:
        yield from remark("replay", [finding.replay_command or f"pass replay={finding.replay!r}"])


def _trace(finding: Finding, launched: int) -> Iterator[str]:
    if 0 < finding.work_items < launched:
        yield f"shrunk from {count(launched, 'work-item')} to {finding.work_items:,}"
    elif finding.trace:
        yield f"of {count(finding.work_items or launched, 'work-item')}"
    with_group = any(step.group for step in finding.trace)
    one_file = all(step.file == finding.locations[0].file for step in finding.trace)
    lanes = [name_lane(step.group, step.lane, with_group=with_group) for step in finding.trace]
    places = [f"line {step.line}" if one_file else f"{step.file}:{step.line}" for step in finding.trace]
    for number, (step, lane, place) in enumerate(zip(finding.trace, lanes, places, strict=True), 1):
        yield f"{number:<2} {lane:<{max(map(len, lanes))}}  {place:<{max(map(len, places))}}  {step.action}"
    if finding.trace and finding.kind == "hang" and "retry-limit" not in finding.premises:
        yield "and the same state comes back, for ever"


def _reach(sighting: Sighting, results: Sequence[Result]) -> dict[str, list[str]]:
    """The targets, under headings that say how this finding affects them."""
    is_hang = sighting.finding.kind == "hang"
    found: dict[str, list[str]] = {}
    spared: dict[str, list[str]] = {}
    for result in results:
        if form := sighting.forms.get(result.target):
            found.setdefault(_effect(form, sighting.finding), []).append(result.target)
        elif result.verdict not in ("inconclusive", "unsupported"):
            title = "not found on"
            if is_hang:
                title = (
                    "another hang on" if any(each.kind == "hang" for each in result.findings) else "no hang found on"
                )
            spared.setdefault(title, []).append(result.target)
    return found | spared


def _effect(form: Finding, worst: Finding) -> str:
    if form.kind != "hang":
        return "found on" if form.severity == worst.severity else "a warning on"
    if "retry-limit" in form.premises:
        return "gives up on"
    return "hangs on" if form.severity == "error" else "may hang on"


def _summary(kernel: KernelReport, pen: Pen) -> Iterator[str]:
    first = kernel.results[0]
    yield f"{pen(f'{first.file}: {first.kernel}', 'strong')}: {_tally([kernel], pen)}"
    words = kernel.launch_options
    options = [shell_command(pair) for pair in zip(words[::2], words[1::2], strict=True)]
    rows = [("guessed launch" if first.guessed else "launch", "", options)]
    for verdict, (title, style) in VERDICTS.items():
        by_reason: dict[str | None, list[str]] = {}
        for result in kernel.results:
            if result.verdict == verdict:
                by_reason.setdefault(result.reason, []).append(result.target)
        for reason, targets in by_reason.items():
            rows.append((title, style, (", ".join(targets) + (f" ({reason})" if reason else "")).split()))
    width = max(len(title) for title, _, _ in rows) + 1
    for title, style, phrases in rows:
        for number, line in enumerate(fill(phrases, width + 3)):
            lead = f"{title}:" if title and number == 0 else ""
            yield f"  {pen(lead, style)}{' ' * (width - len(lead))} {line}"


def _tally(kernels: Sequence[KernelReport], pen: Pen) -> str:
    severities = [sighting.finding.severity for kernel in kernels for sighting in kernel.sightings]
    for kernel in kernels:
        if any(result.verdict == "unsupported" for result in kernel.results):
            severities.append("error" if kernel.targets_were_named else "warning")
    parts = [pen(count(severities.count(each), each), each) for each in ("error", "warning") if each in severities]
    if any(kernel.is_inconclusive for kernel in kernels):
        parts.append(pen("inconclusive", "warning"))
    return ", ".join(parts) or pen("no errors", "good")
