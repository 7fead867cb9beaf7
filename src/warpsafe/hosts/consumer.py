"""Takes every launch that a program makes: executes it, checks it while its kernel's budget lasts, and counts it.

A check is spared where an earlier launch stands for this one; see `likeness`. Once a kernel's budget is spent, its
launches are only executed, on one schedule. One in which that shows something new is still checked.
"""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from math import prod
from typing import NamedTuple

from warpsafe.engine.records import Stop
from warpsafe.errors import InputError
from warpsafe.frontends import choose_language
from warpsafe.hosts.arguments import Arguments, Passed
from warpsafe.hosts.builds import Compiled, compile_launch
from warpsafe.hosts.dispatch import Buffer, Dispatch, HostMemory
from warpsafe.hosts.execution import Execution, Executor
from warpsafe.hosts.likeness import Series
from warpsafe.hosts.reports import as_launched
from warpsafe.job import Checked, Job
from warpsafe.judge import Cause, Kind
from warpsafe.launch import bind
from warpsafe.launch.memory import Bytes
from warpsafe.project import Plan
from warpsafe.project.tasks import Task
from warpsafe.report.model import KernelReport
from warpsafe.search import Options

# A device may wait for ever at a barrier or a shuffle to which some lanes never come.
HANGING = (Kind.HANG, Kind.BARRIER_DIVERGENCE, Cause.ABSENT_FROM_MEETING, Cause.MEETING_APART)

# The default budget of a kernel, in launches. A large one counts once for each so many work-items, or steps.
LAUNCHES = 100
WORK_ITEMS_PER_LAUNCH = 10_000
STEPS_PER_LAUNCH = 10_000_000


class Treatment(StrEnum):
    CHECKED = "checked"
    ALIKE = "like a checked one"
    EXECUTED = "only executed"


class Failure(StrEnum):
    """Why a launch must give the program an error."""

    HANG = "can hang"
    ASSERTION = "fails an assertion"
    UNFINISHED = "did not finish within the budget"


class Consumed(NamedTuple):
    treatment: Treatment
    report: KernelReport | None  # None if it has nothing to add to an earlier one
    failure: Failure | None
    hangs_on: list[str]
    left: Mapping[Buffer, Bytes]  # what the kernel may have written; only for a program that has no device


@dataclass
class Account:
    """Of one compiled kernel."""

    compiled: Compiled
    plan: Plan  # from the options and the project
    executor: Executor
    spent: int = 0
    incidents: set[Hashable] = field(default_factory=set)  # of its executions so far


class Consumer:
    """With `once`, the first launch of a kernel with some sizes stands for all. `launches` is each kernel's budget."""

    def __init__(self, job: Job, *, once: bool = False, launches: int | None = None) -> None:
        self._job, self._once, self._launches = job, once, launches
        self._accounts: dict[Hashable, Account | InputError] = {}
        self._series: dict[Hashable, Series] = {}
        self._reported: set[Hashable] = set()
        self.counts: Counter[Treatment] = Counter()

    def consume(self, dispatch: Dispatch, memory: HostMemory, *, has_device: bool) -> Consumed:
        account = self._account(dispatch)
        arguments = Arguments(account.compiled.kernel, dispatch.arguments, memory)
        series = self._series_of(dispatch, account, arguments)
        hangs_on = series.recall(arguments)
        treatment = Treatment.EXECUTED if hangs_on is None else Treatment.ALIKE
        is_due = hangs_on is None and account.spent < (self._launches or LAUNCHES)
        report, execution, left = None, None, {}
        if not has_device or (hangs_on is None and not is_due):
            passed = arguments.everything
            execution = self._execute(account, self._plan(account, dispatch, passed))
            left = {} if has_device else passed.left(execution.memory)
            is_due |= not execution.incidents <= account.incidents or (hangs_on is None and not _ends(execution))
            account.incidents |= execution.incidents
        if is_due:
            treatment, report = Treatment.CHECKED, self._check(account, dispatch, arguments.everything)
            hangs_on = _hanging_targets(report, HANGING if has_device else (Kind.HANG,))
            series.remember(arguments, report, hangs_on)
            account.spent += 1 if self._launches else _weight(report, execution)
        self.counts[treatment] += 1
        if has_device or not execution:
            failure = Failure.HANG if hangs_on else None
        else:
            failure = _failure(execution, can_hang=account.compiled.device.name in (hangs_on or ()))
        return Consumed(treatment, report and self._if_news(dispatch, report), failure, hangs_on or [], left)

    def _account(self, dispatch: Dispatch) -> Account:
        if dispatch.code not in self._accounts:
            try:
                self._accounts[dispatch.code] = self._open_account(dispatch)
            except InputError as error:
                self._accounts[dispatch.code] = error
        if isinstance(known := self._accounts[dispatch.code], InputError):
            raise InputError(str(known))
        return known

    def _open_account(self, dispatch: Dispatch) -> Account:
        config = self._job.config(_path(dispatch))
        plan = self._job.plan.over(config.defaults if config else Plan())
        language = choose_language(dispatch.module.file, dispatch.module.language).language
        compiled = compile_launch(dispatch, self._job.targets(plan, language))
        return Account(compiled, plan, Executor(compiled.kernel, compiled.device))

    def _series_of(self, dispatch: Dispatch, account: Account, arguments: Arguments) -> Series:
        key = dispatch.shape if self._once else (dispatch.shape, dispatch.global_offset, arguments.layout)
        if key not in self._series:
            self._series[key] = Series(account.compiled, None if self._once else arguments.aliasing)
        return self._series[key]

    def _plan(self, account: Account, dispatch: Dispatch, passed: Passed) -> Plan:
        groups, group_size = dispatch.sizes(account.compiled.kernel)
        given = Plan(
            groups=groups,
            group_size=group_size,
            shared_bytes=dispatch.shared_bytes,
            args=passed.args,
            global_offset=dispatch.global_offset,
            memory=passed.memory,
            origin=str(dispatch.site),
        )
        return given.over(account.plan)

    def _execute(self, account: Account, plan: Plan) -> Execution:
        options = Options(subgroup_size=plan.subgroup_size, resident=plan.resident, budget=self._job.budget)
        return account.executor.run(bind(account.compiled.kernel, plan.request), options)

    def _check(self, account: Account, dispatch: Dispatch, passed: Passed) -> KernelReport:
        compiled, checked = account.compiled, Checked()
        task = Task(compiled.source, compiled.kernel, self._plan(account, dispatch, passed), compiled.builds)
        self._job.check(_path(dispatch), task, checked)
        if checked.problems:
            raise InputError(checked.problems[0])
        return as_launched(checked.kernels[0], dispatch.site)

    def _if_news(self, dispatch: Dispatch, report: KernelReport) -> KernelReport | None:
        faults = frozenset((x.finding.cause, x.finding.severity, x.finding.locations[0].line) for x in report.sightings)
        is_news = (gist := (dispatch.shape, report.verdict, faults)) not in self._reported
        self._reported.add(gist)
        return report if is_news else None


def _path(dispatch: Dispatch) -> str:
    return dispatch.site.file if dispatch.module.file.startswith("<") else dispatch.module.file


def _ends(execution: Execution) -> bool:
    return execution.stop is Stop.FINISHED


def _failure(execution: Execution, *, can_hang: bool) -> Failure | None:
    if execution.fails_assertion:
        return Failure.ASSERTION
    if can_hang or execution.stop is Stop.CYCLE:
        return Failure.HANG
    return None if _ends(execution) else Failure.UNFINISHED


def _weight(report: KernelReport, execution: Execution | None) -> int:
    launch = report.results[0].launch
    by_size = prod(launch.groups) * prod(launch.group_size) // WORK_ITEMS_PER_LAUNCH
    return max(1, by_size, execution.steps // STEPS_PER_LAUNCH if execution else 0)


def _hanging_targets(report: KernelReport, hanging: tuple[str, ...]) -> list[str]:
    return [
        result.target
        for result in report.results
        if any(each.severity == "error" and (each.kind in hanging or each.cause in hanging) for each in result.findings)
    ]
