"""Gathers one kernel's outcomes into results, and finds what the targets have in common."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple

from warpsafe.frontends.source import Source
from warpsafe.ir import Kernel
from warpsafe.judge import Fault, Outcome, Verdict, folded
from warpsafe.launch import Description
from warpsafe.report.allowances import Allowances
from warpsafe.report.dialects import dialect_of
from warpsafe.report.model import Coverage, Finding, KernelReport, LaunchSummary, MergedFinding, Result
from warpsafe.report.proofs import covers
from warpsafe.report.referrals import referrals
from warpsafe.report.terminal import shell_command
from warpsafe.targets import Traits


class Invocation(NamedTuple):
    """How the check was asked for."""

    source: Source
    command: Sequence[str] | None  # the words that repeat it in a shell
    targets_were_named: bool
    guessed: bool
    origin: str = ""  # where the launch is written
    allowances: Allowances | None = None


class Variant(NamedTuple):
    """A kernel as some targets compile it, and its launch, which differs from another variant's only if guessed."""

    kernel: Kernel
    launch: Description


class OnTarget(NamedTuple):
    traits: Traits
    settings: str  # under which it compiles the source
    variant: Variant
    outcome: Outcome


def assemble(targets: Sequence[OnTarget], invocation: Invocation, coverage: Coverage | None = None) -> KernelReport:
    forms: dict[object, dict[str, Finding]] = {}
    sifted = [_sift(each, invocation.allowances) for each in targets]
    keys = {each.traits.name: {fault.key for fault, _ in faults} for each, faults in zip(targets, sifted, strict=True)}
    results = []
    for (traits, settings, (kernel, launch), outcome), faults in zip(targets, sifted, strict=True):
        standing, findings, silenced = [], [], []
        for fault, reason in faults:
            found_on = tuple(name for name in keys if fault.key in keys[name])
            finding = _explain(fault, kernel, traits, found_on, _replay(fault, invocation))
            if reason:
                silenced.append(replace(finding, allowed_because=reason))
            else:
                standing.append(fault)
                findings.append(finding)
                forms.setdefault(fault.key, {})[traits.name] = finding
        results.append(
            Result(
                file=invocation.source.name,
                kernel=kernel.name,
                target=traits.name,
                verdict=outcome.verdict_with(standing).value,
                findings=tuple(sorted(findings, key=_reading_order)),
                launch=_summary(launch),
                guessed=invocation.guessed,
                subgroup_sizes=outcome.subgroup_sizes,
                schedules=outcome.schedules,
                reason=outcome.reason or None,
                covers=covers(kernel, outcome, launch),
                defines=invocation.source.defines,
                compiled_as=settings or None,
                instances_left_out=kernel.instances_left_out or None,
                notes=(*kernel.notes, *referrals(kernel, traits)),
                coverage=None if outcome.verdict is Verdict.UNSUPPORTED else coverage,
                allowed=tuple(sorted(silenced, key=_reading_order)),
                ends_under=outcome.ends_under or None,
                assumes=outcome.assumes,
                always_free_of=tuple(kind.value for kind in outcome.always_free_of),
                unclaimed=outcome.unclaimed or None,
                leniencies=tuple(sorted(outcome.leniencies)) or None,
                states=sum(proof.states for proof in outcome.proofs) or None,
            )
        )
    merged_findings = [MergedFinding(min(by_target.values(), key=_clarity), by_target) for by_target in forms.values()]
    merged_findings.sort(key=lambda merged: _reading_order(merged.finding))
    kernel, launch = targets[0].variant
    launches = {each.traits.name: each.variant.launch for each in targets}
    return KernelReport(
        results=tuple(results),
        merged_findings=tuple(merged_findings),
        launch_options={
            name: tuple(each.options if invocation.guessed else each.stated_options) for name, each in launches.items()
        },
        left_out=() if invocation.guessed else launch.left_out,
        origin=invocation.origin,
        work_item=dialect_of(kernel).translate("work-item"),
        targets_were_named=invocation.targets_were_named,
        texts={file: invocation.source.text_of(file) for file in _files(invocation.source, results)},
    )


def _explain(fault: Fault, kernel: Kernel, traits: Traits, found_on: tuple[str, ...], replay: str | None) -> Finding:
    # A clean check needs none of the wordings.
    from warpsafe.report.findings import explain
    from warpsafe.report.scene import Scene

    return explain(Scene(fault, kernel, traits), found_on, replay)


def _sift(row: OnTarget, allowances: Allowances | None) -> list[tuple[Fault, str | None]]:
    """Each fault, with the user's reason for accepting it. Only the others fold, so accepting one hides no other."""
    reasons = [
        (each, allowances and allowances.reason_for(each, row.variant.kernel.name)) for each in row.outcome.faults
    ]
    standing = folded([fault for fault, reason in reasons if not reason])
    return [*((fault, None) for fault in standing), *((fault, reason) for fault, reason in reasons if reason)]


def _summary(launch: Description) -> LaunchSummary:
    return LaunchSummary(
        launch.groups,
        launch.group_size,
        prod(launch.groups) * prod(launch.group_size) * (launch.layers or 1),
        dict(launch.args),
        launch.layers,
        launch.shared_bytes,
        launch.notes,
    )


def _files(source: Source, results: Sequence[Result]) -> list[str]:
    findings = [finding for result in results for finding in (*result.findings, *result.allowed)]
    files = {at.file for each in findings for at in each.locations}
    files |= {step.file for each in findings for step in each.trace}
    return sorted({source.name, *files}) if findings else []


def _replay(fault: Fault, invocation: Invocation) -> str | None:
    if invocation.command is None or not fault.replay:
        return None
    return shell_command([*invocation.command, "--replay", fault.replay])


def _clarity(finding: Finding) -> tuple[bool, int, bool, int]:
    """Lowest for the form to show: an error, with few premises, a trace, and few lanes."""
    return finding.severity != "error", len(finding.premises), not finding.trace, finding.work_items


def _reading_order(finding: Finding) -> tuple[bool, bool, str, int]:
    first = finding.locations[0]
    return finding.severity != "error", finding.kind != "hang", first.file, first.line
