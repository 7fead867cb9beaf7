"""The audit's report for people, laid out like `check`'s."""

from collections.abc import Iterator, Mapping, Sequence

from warpsafe.audit.findings import AuditFinding, AuditResult
from warpsafe.report.excerpt import Sources, excerpt
from warpsafe.report.terminal import Pen, count, wrap


def format_text(results: Sequence[AuditResult], texts: Mapping[str, str], *, colour: bool = False) -> str:
    pen, sources = Pen(colour), Sources(texts)
    blocks = ["\n".join(_finding(each, sources, pen)) for result in results for each in result.findings]
    return "\n\n".join([*blocks, "\n".join(line for result in results for line in _summary(result, pen))])


def _finding(finding: AuditFinding, sources: Sources, pen: Pen) -> Iterator[str]:
    gutter = max(len(str(at.line)) for at in finding.locations)
    heading = f"{finding.severity}[{finding.kind}: {finding.cause}]"
    yield pen(heading, finding.severity) + pen(f": {finding.message}", "strong")
    yield from excerpt(finding.locations, sources, gutter, pen, finding.severity)
    for title, text in [*(("note", note) for note in finding.notes), ("help", finding.fix)]:
        first, *rest = wrap(text, gutter + len(title) + 5)
        yield f"{' ' * gutter} {pen('=', 'frame')} {pen(f'{title}:', 'strong')} {first}"
        yield from (" " * (gutter + len(title) + 5) + line for line in rest)


def _summary(result: AuditResult, pen: Pen) -> Iterator[str]:
    severities = [finding.severity for finding in result.findings]
    parts = [pen(count(severities.count(each), each), each) for each in ("error", "warning") if each in severities]
    if result.reason:
        parts.append(pen("inconclusive", "warning"))
    tally = ", ".join(parts) or pen("no errors", "good")
    name = pen(f"{result.file}: {result.kernel}", "strong")
    yield f"{name}: {tally} ({count(result.loops, 'loop')}, {result.target})"
    yield from (f"  {line}" for line in wrap(result.reason or "", 2))
