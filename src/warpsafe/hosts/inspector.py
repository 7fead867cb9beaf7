"""Checks one launch that a program makes, and says where it could hang."""

from dataclasses import replace

from warpsafe.errors import InputError
from warpsafe.frontends import read_kernels
from warpsafe.hosts.arguments import Reader, bind_arguments
from warpsafe.hosts.captured import Captured
from warpsafe.job import Checked, Job
from warpsafe.project import Plan
from warpsafe.project.tasks import Task
from warpsafe.report.model import KernelReport
from warpsafe.search.outcome import Cause, Kind

# A device may wait for ever at a barrier or a shuffle to which some lanes never come.
HANGING = (Kind.HANG, Kind.BARRIER_DIVERGENCE, Cause.ABSENT_FROM_MEETING, Cause.MEETING_APART)


def inspect(job: Job, launch: Captured, read: Reader) -> KernelReport:
    if launch.obstacle:
        raise InputError(launch.obstacle)
    source = launch.to_source()
    kernel, *namesakes = read_kernels(source, launch.language)
    if namesakes:
        raise InputError(f"its name fits {len(namesakes) + 1} kernels")
    groups, group_size = launch.sizes(kernel)
    file, line = launch.site
    given = Plan(
        groups=groups,
        group_size=group_size,
        shared_bytes=launch.shared_bytes,
        args=bind_arguments(kernel, launch.arguments, read),
        origin=f"{file}:{line}",
    )
    path = file if source.name.startswith("<") else source.name
    config = job.config(path)
    plan = job.plan.over(given.over(config.defaults if config else Plan()))
    checked = Checked()
    job.check(path, Task(source, kernel, plan), checked)
    if checked.problems:
        raise InputError(checked.problems[0])
    return _without_replays(checked.kernels[0])


def hanging_targets(report: KernelReport) -> list[str]:
    return [
        result.target
        for result in report.results
        if any(each.severity == "error" and (each.kind in HANGING or each.cause in HANGING) for each in result.findings)
    ]


def _without_replays(report: KernelReport) -> KernelReport:
    """A token is of no use without the program's data. Running the program again gives the same findings."""
    sightings = (replace(each, finding=replace(each.finding, replay="")) for each in report.sightings)
    return replace(report, sightings=tuple(sightings))
