"""Checks the launches that a program makes, and says where each could hang.

A launch is checked unless an earlier one stands for it: one with the same code and sizes, whose buffers overlapped in
the same way, and which had the same values wherever a value can steer the kernel. Where the kernel
can follow addresses that lie in memory, every value counts.
"""

from collections.abc import Hashable
from dataclasses import field, replace
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.frontends.source import Source
from warpsafe.hosts.arguments import Arguments, Message, Passed, Reader
from warpsafe.hosts.builds import Compiled, compile_launch
from warpsafe.hosts.captured import Build, Captured
from warpsafe.ir import Aliasing, Language, Variable
from warpsafe.job import Checked, Job
from warpsafe.judge import Cause, Kind
from warpsafe.launch import Binding
from warpsafe.passes import prepare
from warpsafe.passes.steering import steering_variables
from warpsafe.project import Plan
from warpsafe.project.tasks import Task
from warpsafe.report.model import KernelReport

# A device may wait for ever at a barrier or a shuffle to which some lanes never come.
HANGING = (Kind.HANG, Kind.BARRIER_DIVERGENCE, Cause.ABSENT_FROM_MEETING, Cause.MEETING_APART)


class Inspection(NamedTuple):
    hangs_on: list[str]
    report: KernelReport | None = None  # None if it has nothing to add to an earlier one


@dataclass
class Series:
    """The launches that differ only in their values."""

    compiled: Compiled
    plan: Plan  # from the options and the project
    steering: set[Variable]
    hangs: dict[bytes, list[str]] = field(default_factory=dict)  # by the digest of the steering values


class Inspector:
    """With `once`, the first launch of a kernel with some sizes stands for all."""

    def __init__(self, job: Job, *, once: bool) -> None:
        self._job, self._once = job, once
        self._kernels: dict[Build, tuple[Compiled, Plan] | InputError] = {}
        self._series: dict[Hashable, Series] = {}
        self._reported: set[Hashable] = set()

    def inspect(self, launch: Captured, read: Reader) -> Inspection:
        if self._once and (first := self._series.get(launch.shape)) and first.hangs:
            return Inspection(next(iter(first.hangs.values())))
        compiled, plan = self._compiled(launch)
        kernel = compiled.kernel
        arguments = Arguments(kernel, launch.arguments, _remembering(launch, read))
        key = launch.shape if self._once else (launch.shape, launch.build, launch.offset, arguments.layout)
        if self._once or key not in self._series:
            self._series[key] = Series(compiled, plan, set() if self._once else _steering(compiled, arguments.aliasing))
        series = self._series[key]
        if (digest := _digest(series, arguments)) in series.hangs:
            return Inspection(series.hangs[digest])
        report = self._check(series, launch, arguments.passed(kernel.arguments))
        if not self._once and any(each.finding.cause == Cause.SAME_VALUE for each in report.sightings):
            series.steering = set(kernel.arguments)  # other values would make that race an error
            digest = _digest(series, arguments)
        series.hangs[digest] = _hanging_targets(report)
        faults = frozenset((x.finding.cause, x.finding.severity, x.finding.locations[0].line) for x in report.sightings)
        is_news = (gist := (launch.shape, report.verdict, faults)) not in self._reported
        self._reported.add(gist)
        return Inspection(series.hangs[digest], report if is_news else None)

    def _compiled(self, launch: Captured) -> tuple[Compiled, Plan]:
        if launch.build not in self._kernels:
            try:
                self._kernels[launch.build] = self._compile(launch)
            except InputError as error:
                self._kernels[launch.build] = error
        if isinstance(known := self._kernels[launch.build], InputError):
            raise InputError(str(known))
        return known

    def _compile(self, launch: Captured) -> tuple[Compiled, Plan]:
        source = launch.to_source()
        config = self._job.config(_path(launch, source))
        plan = self._job.plan.over(config.defaults if config else Plan())
        return compile_launch(launch, source, self._job.targets(plan, Language(launch.language))), plan

    def _check(self, series: Series, launch: Captured, passed: Passed) -> KernelReport:
        source, kernel, builds = series.compiled
        groups, group_size = launch.sizes(kernel)
        file, line = launch.site
        given = Plan(
            groups=groups,
            group_size=group_size,
            shared_bytes=launch.shared_bytes,
            args=passed.args,
            global_offset=launch.offset,
            memory=passed.memory,
            origin=f"{file}:{line}",
        )
        checked = Checked()
        self._job.check(_path(launch, source), Task(source, kernel, given.over(series.plan), builds), checked)
        if checked.problems:
            raise InputError(checked.problems[0])
        return _without_replays(checked.kernels[0])


def _path(launch: Captured, source: Source) -> str:
    return launch.site[0] if source.name.startswith("<") else source.name


def _steering(compiled: Compiled, aliasing: Aliasing) -> set[Variable]:
    """The arguments that can steer any target's code."""
    homes = {variable.name: home.name for variable, home in aliasing.homes.items()}
    names = set()
    for kernel in {build.kernel for build in compiled.builds.values() if build.kernel}:
        own = {variable.name: variable for variable in kernel.arguments}
        shared = {own[name]: own[home] for name, home in homes.items() if name in own and home in own}
        names |= {each.name for each in steering_variables(replace(prepare(kernel), aliasing=Aliasing(shared, {})))}
    return {variable for variable in compiled.kernel.arguments if variable.name in names}


def _remembering(launch: Captured, read: Reader) -> Reader:
    known: dict[str, bytes] = {}

    def read_once(request: Message) -> bytes:
        if launch.obstacle:
            raise InputError(launch.obstacle)
        if (key := str(request)) not in known:
            known[key] = read(request)
        return known[key]

    return read_once


def _digest(series: Series, arguments: Arguments) -> bytes:
    passed, digest = arguments.passed(series.steering), sha256()
    if passed.holds_addresses:
        passed = arguments.passed(series.compiled.kernel.arguments)
        digest.update(repr([each for each in passed.args.values() if isinstance(each, Binding)]).encode())
        for address, data in sorted(passed.memory.items()):
            digest.update(repr((address, len(data))).encode() + data.tobytes())
    for name, value in passed.args.items():
        if value is not None:
            data = passed.memory[value.allocation] if isinstance(value, Binding) else np.asarray(value)
            digest.update(name.encode() + data.tobytes())
    return digest.digest()


def _hanging_targets(report: KernelReport) -> list[str]:
    return [
        result.target
        for result in report.results
        if any(each.severity == "error" and (each.kind in HANGING or each.cause in HANGING) for each in result.findings)
    ]


def _without_replays(report: KernelReport) -> KernelReport:
    """A token is of no use without the program's data. Running the program again gives the same findings."""
    sightings = (replace(each, finding=replace(each.finding, replay="")) for each in report.sightings)
    return replace(report, sightings=tuple(sightings))
