"""What a running program adds to the report of a kernel: the host's line, and the faults that the host finds."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from warpsafe.hosts.faults import HostFault
from warpsafe.ir import Position
from warpsafe.job import Job
from warpsafe.judge import Fault, Kind, Mark, Premise, Role, Verdict
from warpsafe.judge.tables import Standing, verdict_of
from warpsafe.project.plan import Plan, as_operand
from warpsafe.report.allowances import Allowances
from warpsafe.report.callers import with_callers
from warpsafe.report.findings import PREMISE_NOTES
from warpsafe.report.model import Finding, KernelReport, LaunchSummary, Location, MergedFinding, Result
from warpsafe.report.terminal import shell_command
from warpsafe.targets.choice import names_to_repeat

LAUNCHED = "launched from here"
ADVICE_ON_OPTIONS = re.compile(r"[;.] [^;.]*--arg\b[^;.]*")  # the program gives the launch
MADE_UP = "the draw's fragments are made up: {} on each pixel, in one corner of the frame"
NOTES = PREMISE_NOTES | {
    Premise.PART_OF_A_WHOLE: "other bytes of that memory are written; this matters if the program uses these",
}

Texts = Callable[[str], str]  # of a file that a finding points into


def as_launched(report: KernelReport, site: Position, wild_pointers: Mapping[str, int], texts: Texts) -> KernelReport:
    """Each finding names the host's line. `wild_pointers` lead to no memory, and come with their values."""
    launch = (Location(site.file, site.line, 0, LAUNCHED, is_caller=True),) if site.line else ()
    notes = tuple(
        f"`{name}` is {address:#x}, which is no memory of the device's; a kernel cannot use what `malloc` or `new` gave"
        for name, address in wild_pointers.items()
    )
    layers = report.results[0].launch.layers

    def placed(finding: Finding) -> Finding:
        own = notes if finding.kind == Kind.OUT_OF_BOUNDS else ()
        if layers:
            own += (MADE_UP.format(layers),)
        fix = ADVICE_ON_OPTIONS.sub("", finding.fix)
        return replace(finding, locations=finding.locations + launch, notes=finding.notes + own, fix=fix)

    report = _with_each(report, placed)
    if not (report.merged_findings and launch):
        return report
    # A kernel in a string was compiled without the rest of its file.
    return replace(report, texts={**report.texts, site.file: texts(site.file) or report.texts.get(site.file, "")})


def replayable(report: KernelReport, job: Job, capture: str | None, number: int) -> KernelReport:
    """A token is of use only with the program's data, as launch `number` of a capture has it."""
    if capture is None:
        return _with_each(report, lambda finding: replace(finding, replay=""))
    given = job.plan
    words = ["warpsafe", "check", as_operand(capture), "--only-launch", str(number)]
    words += Plan(targets=given.targets, subgroup_size=given.subgroup_size, resident=given.resident).words() or []
    words += [word for name in names_to_repeat(given.targets) for word in ("--target", name)]
    if job.budget:
        words += ["--budget", str(job.budget)]

    def with_command(finding: Finding) -> Finding:
        return replace(finding, replay_command=shell_command([*words, "--replay", finding.replay]))

    return _with_each(report, lambda finding: with_command(finding) if finding.replay else finding)


def _with_each(report: KernelReport, change: Callable[[Finding], Finding]) -> KernelReport:
    results = (replace(each, findings=tuple(map(change, each.findings))) for each in report.results)
    merged_findings = (replace(each, finding=change(each.finding)) for each in report.merged_findings)
    return replace(report, results=tuple(results), merged_findings=tuple(merged_findings))


def without_older_targets(report: KernelReport) -> KernelReport:
    """PTX is made for one GPU, so it is no news that a default target cannot run it."""
    able = tuple(each for each in report.results if each.verdict != Verdict.UNSUPPORTED)
    return report if report.targets_were_named or not able else replace(report, results=able)


def of_call(name: str, site: Position, targets: Sequence[str]) -> KernelReport:
    """For the faults of a call that launches nothing, as a copy's."""
    launch = LaunchSummary((), (), 0, {})
    results = (Result(site.file, name, each, Verdict.PASS, (), launch, False, (), 0, None, None) for each in targets)
    return KernelReport(tuple(results), (), {}, (), "", "thread", targets_were_named=False, texts={})


def with_faults(
    report: KernelReport, faults: Sequence[HostFault], allowances: Allowances, texts: Texts
) -> KernelReport:
    """They hold on every target that can run the kernel."""
    targets = tuple(each.target for each in report.results if each.verdict != Verdict.UNSUPPORTED)
    if not (faults and targets):
        return report
    every = [_finding(fault, targets, allowances, report.results[0].kernel) for fault in faults]
    findings = tuple(each for each in every if not each.allowed_because)
    allowed = tuple(each for each in every if each.allowed_because)

    def judged(result: Result) -> Result:
        standing = Standing(
            has_errors=result.verdict == Verdict.FAIL or any(each.severity == "error" for each in findings),
            fell_short=result.verdict == Verdict.INCONCLUSIVE,
        )
        grown = replace(result, findings=result.findings + findings, allowed=result.allowed + allowed)
        return replace(grown, verdict=verdict_of(standing).value, covers=None)

    files = {at.file for each in every for at in each.locations if at.line} - report.texts.keys()
    return replace(
        report,
        results=tuple(judged(each) if each.target in targets else each for each in report.results),
        merged_findings=(
            *report.merged_findings,
            *(MergedFinding(each, dict.fromkeys(targets, each)) for each in findings),
        ),
        texts={**report.texts, **{file: texts(file) for file in files}},
    )


def _finding(fault: HostFault, targets: tuple[str, ...], allowances: Allowances, kernel: str) -> Finding:
    marks = tuple(Mark(Role.KERNEL, place.position) for place in fault.places)
    judged = Fault(fault.kind, fault.cause, marks, premises=frozenset(fault.premises))
    locations = [
        replace(at, is_caller=at.is_caller or place.is_caller)
        for place in [each for each in fault.places if each.position.line] or fault.places[:1]
        for at in with_callers(place.position, place.label)
    ]
    return Finding(
        kind=fault.kind.value,
        cause=fault.cause.value,
        severity="error" if judged.is_error else "warning",
        message=fault.message,
        fix=fault.fix,
        locations=tuple(locations),
        notes=tuple(NOTES[each] for each in fault.premises),
        premises=tuple(each.value for each in fault.premises),
        trace=(),
        subgroup_size=0,
        schedule="",
        work_items=0,
        replay="",
        replay_command=None,
        targets=targets,
        allowed_because=allowances.reason_for(judged, kernel),
    )
