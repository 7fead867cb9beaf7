"""What follows the findings: each kernel's launch, reach and verdicts, and the sum of them all."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from warpsafe.report.model import InputProblem, KernelReport, Location
from warpsafe.report.terminal import Pen, count, fill, shell_command

VERDICTS = {
    "fail": ("fails on", "error"),
    "unsupported": ("cannot run on", "warning"),
    "inconclusive": ("inconclusive on", "warning"),
    "pass": ("no error found on", "good"),
    "proved": ("proved on", "good"),
}
PROMISES = {
    "unfair": "no promise of progress",
    "hsa": "HSA (the lowest unfinished workgroup runs)",
    "obe": "OBE (started workgroups keep running)",
    "hsa_obe": "HSA+OBE (started workgroups, and the lowest unfinished one, run)",
    "lobe": "LOBE (started workgroups, and those with lower ids, run)",
    "fair": "fair scheduling (every workgroup runs)",
}
CLAIMS = {"data-race": "races", "barrier-divergence": "broken barriers"}
MOST_LISTED = 12

Row = tuple[str, str, Sequence[str]]  # a title, its style, and phrases that stay whole


def kernel_summary(kernel: KernelReport, pen: Pen) -> Iterator[str]:
    first = kernel.results[0]
    yield f"{pen(title_of(kernel), 'strong')}: {tally([kernel], pen)}"
    table: list[Row] = [
        *_settings(kernel),
        *_launches(kernel),
        ("launch given at", "", kernel.origin.split()),
        ("left as zeros", "", _listed(kernel.left_out)),
        *(("note", "warning", note.split()) for note in first.launch.notes),
        *_coverage(kernel),
    ]
    allowed = (finding for result in kernel.results for finding in result.allowed)
    for text in {f"{x.cause} at {_place(x.locations[0], kernel)}: {x.allowed_because}": None for x in allowed}:
        table.append(("allowed", "", text.split()))
    for verdict, (title, style) in VERDICTS.items():
        by_reason: dict[str | None, list[str]] = {}
        for result in kernel.results:
            if result.verdict == verdict:
                by_reason.setdefault(result.reason, []).append(result.target)
        for reason, targets in by_reason.items():
            table.append((title, style, (name_targets(targets, kernel) + (f" ({reason})" if reason else "")).split()))
    yield from _table([row for row in (*table, *_claims(kernel), *_proofs(kernel)) if row[2]], pen)


def rows(kernels: Sequence[KernelReport], pen: Pen) -> Iterator[str]:
    """A line for each kernel: its worst verdict, and the share of its lines that ran."""
    width = max(len("proved"), *(len(kernel.verdict) for kernel in kernels))
    for kernel in kernels:
        coverage = kernel.coverage
        remarks = [tally([kernel], pen)] if kernel.merged_findings else []
        if missed := Counter(at.role for at in (coverage.unreached if coverage else ()) if not at.is_caller):
            remarks.append(pen(f"{' and '.join(count(n, role) for role, n in missed.items())} not reached", "warning"))
        if unable := [result.target for result in kernel.results if result.verdict == "unsupported"]:
            remarks.append(pen(f"cannot run on {name_targets(unable, kernel)}", "warning"))
        if allowed := {(x.cause, x.locations[0].line) for result in kernel.results for x in result.allowed}:
            remarks.append(f"{len(allowed)} allowed")
        share = f"{coverage.percent}%" if coverage else ""
        verdict = pen(f"{kernel.verdict:<{width}}", VERDICTS[kernel.verdict][1])
        yield f"{verdict} {share:>4}  {pen(title_of(kernel))}" + (f": {'; '.join(remarks)}" if remarks else "")


def total(kernels: Sequence[KernelReport], problems: Sequence[InputProblem], pen: Pen) -> str:
    verdicts = Counter(kernel.verdict for kernel in kernels)
    files = {kernel.results[0].file for kernel in kernels}
    where = f" in {count(len(files), 'file')}" if len(files) > 1 else ""
    spread = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in VERDICTS if verdict in verdicts)
    text = f"{count(len(kernels), 'kernel')} checked{where} ({spread}): {tally(kernels, pen)}"
    if left_out := sum(kernel.instances_left_out for kernel in kernels):
        text += "; " + pen(f"{count(left_out, 'instance')} of templates left out", "warning")
    if broken := {problem.file for problem in problems if problem.file}:
        text += "; " + pen(f"{count(len(broken), 'file')} could not be checked", "error")
    return text


def total_of_program(reports: Sequence[KernelReport], problems: Sequence[InputProblem], pen: Pen) -> str:
    """A kernel has a report for each launch that showed something new, and a call that is at fault has one too."""
    worst: dict[str, str] = {}
    for report in sorted(reports, key=lambda each: list(VERDICTS).index(each.verdict)):
        if report.results[0].launch.groups:
            worst.setdefault(title_of(report), report.verdict)
    spread = ", ".join(f"{number:,} {verdict}" for verdict, number in Counter(worst.values()).items())
    text = f"{count(len(worst), 'kernel')} checked{f' ({spread})' if spread else ''}: {tally(reports, pen)}"
    return text + ("; " + pen(f"{count(len(problems), 'thing')} could not be checked", "error") if problems else "")


def tally(kernels: Sequence[KernelReport], pen: Pen) -> str:
    severities = [merged.finding.severity for kernel in kernels for merged in kernel.merged_findings]
    for kernel in kernels:
        if any(result.verdict == "unsupported" for result in kernel.results):
            severities.append("error" if kernel.targets_were_named else "warning")
    parts = [pen(count(severities.count(each), each), each) for each in ("error", "warning") if each in severities]
    if len(kernels) == 1 and kernels[0].is_inconclusive:
        parts.append(pen("inconclusive", "warning"))
    return ", ".join(parts) or pen("no errors", "good")


def name_targets(targets: Sequence[str], kernel: KernelReport) -> str:
    is_all = len(targets) == len(kernel.results) > 3
    return f"all {len(targets)} targets" if is_all else ", ".join(targets)


def title_of(kernel: KernelReport) -> str:
    first = kernel.results[0]
    return f"{first.file}: {first.kernel}" + (f" [{' '.join(first.defines)}]" if first.defines else "")


def _settings(kernel: KernelReport) -> Iterator[Row]:
    by_settings: dict[str, list[str]] = {}
    for result in kernel.results:
        if result.compiled_as and result.verdict != "unsupported":
            by_settings.setdefault(result.compiled_as, []).append(result.target)
    for settings, targets in by_settings.items():
        where = f" (on {name_targets(targets, kernel)})" if len(by_settings) > 1 else ""
        yield "compiled as", "", (settings + where).split()


def _launches(kernel: KernelReport) -> Iterator[Row]:
    by_words: dict[tuple[str, ...], list[str]] = {}
    for target, words in kernel.launch_options.items():
        by_words.setdefault(words, []).append(target)
    for words, targets in by_words.items():
        options = [shell_command(pair) for pair in zip(words[::2], words[1::2], strict=True)]
        where = f"(on {name_targets(targets, kernel)})" if len(by_words) > 1 else ""
        yield "guessed launch" if kernel.results[0].guessed else "launch", "", [*options, *where.split()]


def _claims(kernel: KernelReport) -> Iterator[Row]:
    by_claim: dict[tuple[tuple[str, ...], tuple[str, ...], str | None], list[str]] = {}
    for result in kernel.results:
        if result.verdict != "unsupported":
            by_claim.setdefault((result.always_free_of, result.assumes, result.unclaimed), []).append(result.target)
    for (kinds, assumes, unclaimed), targets in by_claim.items():
        where = f" (on {name_targets(targets, kernel)})" if len(by_claim) > 1 else ""
        conditions = [*(f"{each} and" for each in assumes[:-1]), *assumes[-1:]]
        if "data-race" in kinds:
            claim = f"no {' or '.join(CLAIMS[each] for each in kinds)} for any input{where}{', if' if assumes else ''}"
            yield "shown", "good", [*claim.split(), *conditions]
            continue
        yield "assumes", "", [*conditions, *where.split()] if assumes else []
        yield "other inputs", "", f"may race: {unclaimed}{where}".split() if unclaimed else []


def _proofs(kernel: KernelReport) -> Iterator[Row]:
    by_promise: dict[tuple[str, ...], list[str]] = {}
    for result in kernel.results:
        if result.ends_under:
            by_promise.setdefault(result.ends_under, []).append(result.target)
    for models, targets in by_promise.items():
        where = f" (on {name_targets(targets, kernel)})" if len(by_promise) > 1 else ""
        yield "needs, to end", "", (" or ".join(map(_describe_progress, models)) + where).split()
    if lenient := [result for result in kernel.results if result.leniencies and result.verdict == "pass"]:
        yield "relies on", "", _listed(name for result in lenient for name in result.leniencies or ())
    proved = [result for result in kernel.results if result.states and result.covers]
    if proved:
        others = " (--format json has each target's)" if len(proved) > 1 else ""
        yield "proof covers", "", f"{proved[0].covers}{others}".split()


def _coverage(kernel: KernelReport) -> Iterator[Row]:
    if not (coverage := kernel.coverage) or not coverage.lines:
        return
    share = f"{coverage.reached:,} of {count(coverage.lines, 'line')} with an access or a barrier ({coverage.percent}%)"
    yield "reached", "", share.split()
    missed: list[str] = []
    for at in coverage.unreached:
        if at.is_caller:
            missed[-1] += f" from {_place(at, kernel)}"
        else:
            missed.append(f"the {at.role} at {_place(at, kernel)}")
    yield "not reached", "warning", _listed(missed)


def _place(at: Location, kernel: KernelReport) -> str:
    return f"line {at.line}" if at.file == kernel.results[0].file else f"{at.file}:{at.line}"


def _listed(items: Iterable[str]) -> list[str]:
    items = list(dict.fromkeys(items))
    if len(items) > MOST_LISTED:
        items[MOST_LISTED - 1 :] = [f"and {len(items) - MOST_LISTED + 1:,} more"]
    return [f"{item}," for item in items[:-1]] + items[-1:]


def _table(table: Sequence[Row], pen: Pen) -> Iterator[str]:
    width = max(len(title) for title, _, _ in table) + 1
    for title, style, phrases in table:
        for number, line in enumerate(fill(phrases, width + 3)):
            lead = f"{title}:" if number == 0 else ""
            yield f"  {pen(lead, style)}{' ' * (width - len(lead))} {line}"


def _describe_progress(model: str) -> str:
    name = model.removesuffix("_strong")
    return PROMISES[name] + (", with strong fairness" if name != model else "")
