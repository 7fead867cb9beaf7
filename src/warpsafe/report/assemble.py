"""Gathers one kernel's outcomes into results, and finds what the targets have in common."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from warpsafe.frontends.source import Source
from warpsafe.ir import Kernel
from warpsafe.launch import Description
from warpsafe.report.findings import explain
from warpsafe.report.model import Finding, KernelReport, LaunchSummary, Result, Sighting
from warpsafe.report.scene import Scene
from warpsafe.report.terminal import shell_command
from warpsafe.search.outcome import Fault, Outcome, Verdict
from warpsafe.targets import Traits


class Invocation(NamedTuple):
    """How the check was asked for."""

    source: Source
    command: Sequence[str] | None  # the words that repeat it in a shell
    targets_were_named: bool
    guessed: bool


def assemble(
    kernel: Kernel,
    launch: Description,
    outcomes: Sequence[tuple[Traits, Outcome]],
    invocation: Invocation,
) -> KernelReport:
    work_items = prod(launch.groups) * prod(launch.group_size)
    summary = LaunchSummary(launch.groups, launch.group_size, work_items, dict(launch.args))
    forms: dict[object, dict[str, Finding]] = {fault.key: {} for _, outcome in outcomes for fault in outcome.faults}
    keys = {traits.name: {fault.key for fault in outcome.faults} for traits, outcome in outcomes}
    results = []
    for traits, outcome in outcomes:
        findings = []
        for fault in outcome.faults:
            targets = tuple(name for name in keys if fault.key in keys[name])
            findings.append(explain(Scene(fault, kernel.language, traits), targets, _replay(fault, invocation)))
            forms[fault.key][traits.name] = findings[-1]
        results.append(
            Result(
                file=invocation.source.name,
                kernel=kernel.name,
                target=traits.name,
                verdict=outcome.verdict.value,
                findings=tuple(sorted(findings, key=_reading_order)),
                launch=summary,
                guessed=invocation.guessed,
                subgroup_sizes=outcome.subgroup_sizes,
                schedules=outcome.schedules,
                reason=outcome.reason or None,
                covers=_covers(outcome, shell_command(launch.options)),
            )
        )
    sightings = [Sighting(min(by_target.values(), key=_clarity), by_target) for by_target in forms.values()]
    sightings.sort(key=lambda sighting: _reading_order(sighting.finding))
    return KernelReport(
        tuple(results), tuple(sightings), tuple(launch.options), invocation.targets_were_named, invocation.source.text
    )


def _replay(fault: Fault, invocation: Invocation) -> str | None:
    if invocation.command is None or not fault.replay:
        return None
    return shell_command([*invocation.command, "--replay", fault.replay])


def _covers(outcome: Outcome, launch: str) -> str | None:
    if outcome.verdict is not Verdict.PROVED:
        return None
    sizes = ", ".join(map(str, outcome.subgroup_sizes))
    return f"every execution of this launch ({launch}) on the {outcome.target} model, at subgroup sizes {sizes}"


def _clarity(finding: Finding) -> tuple[bool, int, bool, int]:
    """Lowest for the form to show: an error, with few premises, a trace, and few lanes."""
    return finding.severity != "error", len(finding.premises), not finding.trace, finding.work_items


def _reading_order(finding: Finding) -> tuple[bool, bool, str, int]:
    first = finding.locations[0]
    return finding.severity != "error", finding.kind != "hang", first.file, first.line
