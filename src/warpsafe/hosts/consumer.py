"""Takes every launch that a program makes: executes it, checks it while its kernel's budget lasts, and counts it.

A check is spared where an earlier launch stands for this one; see `likeness`. Once a kernel's budget is spent, its
launches are only executed, on one schedule. One in which that shows something new is still checked.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from warpsafe.engine.footprints import Footprint
from warpsafe.engine.records import Stop
from warpsafe.errors import InputError
from warpsafe.frontends import choose_language
from warpsafe.frontends.opencl.signatures import Signature
from warpsafe.frontends.source import Source
from warpsafe.hosts.arguments import LaunchArguments, Passed
from warpsafe.hosts.builds import CompiledKernel, Library
from warpsafe.hosts.dispatch import Buffer, Dispatch, HostMemory, HostModule
from warpsafe.hosts.draws import made_up
from warpsafe.hosts.execution import Executor, LaunchExecution
from warpsafe.hosts.faults import HostFault
from warpsafe.hosts.files import Files
from warpsafe.hosts.likeness import Series
from warpsafe.hosts.repeats import Repeats
from warpsafe.hosts.reports import as_launched, of_call, with_faults, without_older_targets
from warpsafe.ir import Kernel, Language, Position
from warpsafe.job import Checked, Job
from warpsafe.judge import Cause, Kind
from warpsafe.launch import bind
from warpsafe.launch.memory import Bytes
from warpsafe.project import Plan
from warpsafe.project.tasks import Task
from warpsafe.report.allowances import Allowances
from warpsafe.report.model import KernelReport
from warpsafe.search import Options
from warpsafe.targets import Traits

if TYPE_CHECKING:
    from warpsafe.hosts.recording.writer import Writer

# A device may wait for ever at a barrier or a shuffle to which some lanes never come.
HANGING = (Kind.HANG, Kind.BARRIER_DIVERGENCE, Cause.ABSENT_FROM_MEETING, Cause.MEETING_APART)

# The default budget of a kernel, in launches. A large one counts once for each so many work-items, or steps.
LAUNCHES = 100
WORK_ITEMS_PER_LAUNCH = 10_000
STEPS_PER_LAUNCH = 10_000_000

# By how the names of an API's calls begin.
LANGUAGES = {"cl": Language.OPENCL, "gl": Language.GLSL, "vk": Language.GLSL}

Watch = Callable[[LaunchExecution], Iterable[HostFault]]  # a host's own checks, of what an execution did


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
    report: KernelReport | None  # None if it has nothing to add to an earlier one
    failure: Failure | None
    hangs_on: list[str]
    # The rest is only for a program that has no device.
    left: Mapping[Buffer, Bytes] = {}  # what the kernel may have written
    steps: int = 0
    printed: bytes = b""


@dataclass
class Account:
    """Of one compiled kernel."""

    compiled: CompiledKernel
    path: str  # whose project applies
    plan: Plan  # from the options and the project
    executor: Executor
    repeats: Repeats
    spent: int = 0
    incidents: set[Hashable] = field(default_factory=set)  # of its executions so far


class Consumer:
    """With `once`, the first launch of a kernel with some sizes stands for all. `launches` is each kernel's budget."""

    def __init__(
        self, job: Job, *, once: bool = False, launches: int | None = None, files: Files | None = None
    ) -> None:
        self.job = job
        self.once = once
        self._launches = launches
        self._files = files or Files()
        self.recorder: Writer | None = None
        self._accounts: dict[tuple[HostModule, str], Account | InputError] = {}
        self._series: dict[Hashable, Series] = {}
        self._reported: set[Hashable] = set()
        self.library = Library(self._files)
        self.counts: Counter[Treatment] = Counter()

    def consume(
        self,
        dispatch: Dispatch,
        memory: HostMemory,
        *,
        has_device: bool,
        watch: Watch | None = None,
        faults: Sequence[HostFault] = (),
    ) -> Consumed:
        """`faults` are those that the host has found in the launch already, and `watch` finds more."""
        account = self._account(dispatch.module, dispatch.name, dispatch.site)
        noting = self.recorder and self.recorder.noting(memory)
        arguments = LaunchArguments(account.compiled.kernel, dispatch.arguments, noting or memory)
        series = self._series_of(dispatch, account, arguments)
        hangs_on = series.recall(arguments)
        treatment = Treatment.EXECUTED if hangs_on is None else Treatment.ALIKE
        is_due = hangs_on is None and account.spent < (self._launches or LAUNCHES)
        report, execution = None, None
        if not has_device:
            account.executor.require_lasting_variables()
        if not has_device or (hangs_on is None and not is_due):
            execution = self._execute(account, dispatch, arguments, wants_footprints=bool(watch))
            shows_news = not execution.incidents <= account.incidents
            is_due |= shows_news or (hangs_on is None and not _ends(execution))
            account.incidents |= execution.incidents
            if watch:
                faults = [*faults, *watch(execution)]
        faults = self._unreported(faults)
        if self.recorder and noting and arguments.everything:
            self.recorder.add_launch(dispatch, account.compiled.kernel.name, noting, faults)
        if is_due or faults:
            treatment = Treatment.CHECKED
            report = self._check(account, dispatch, arguments)
            hangs_on = _hanging_targets(report, HANGING if has_device else (Kind.HANG,))
            series.remember(arguments, report, hangs_on)
            account.spent += 1 if self._launches else _weight(report, execution)
            report = self._with_faults(report, faults, account.path) if faults else self._if_news(dispatch, report)
        self.counts[treatment] += 1
        if has_device or not execution:
            return Consumed(report, Failure.HANG if hangs_on else None, hangs_on or [])
        failure = _failure(execution, can_hang=account.compiled.device.name in (hangs_on or ()))
        left = arguments.left(execution.memory)
        return Consumed(report, failure, hangs_on or [], left, execution.steps, execution.printed)

    def footprints(self, dispatch: Dispatch, memory: HostMemory) -> Iterable[Footprint]:
        """Of a launch that a device runs. It is neither checked nor counted."""
        account = self._account(dispatch.module, dispatch.name, dispatch.site)
        arguments = LaunchArguments(account.compiled.kernel, dispatch.arguments, memory)
        return self._execute(account, dispatch, arguments, wants_footprints=True).footprints

    def blame(self, name: str, faults: Iterable[HostFault]) -> KernelReport | None:
        """For the faults of a call that launches nothing."""
        if not (faults := self._unreported(faults)):
            return None
        if self.recorder:
            self.recorder.add_call(name, faults)
        site = faults[0].places[0].position
        path = self._files.project_of(site.file)
        targets = self.targets(path, LANGUAGES.get(name[:2], Language.CUDA))
        return self._with_faults(of_call(name, site, [each.name for each in targets]), faults, path)

    def targets(self, path: str, language: Language) -> list[Traits]:
        return self.job.targets(self._plan_for(path), language)

    def kernel(self, module: HostModule, name: str, site: Position) -> Kernel:
        """`site` is where the program asks for it."""
        return self._account(module, name, site).compiled.kernel

    def signatures(self, module: HostModule, site: Position) -> dict[str, Signature]:
        """Of the kernels of an OpenCL program."""
        return self.library.signatures(module, self.targets(self._path(module, site), Language.OPENCL))

    def static_shared_bytes(self, module: HostModule, name: str, site: Position) -> int:
        return self._account(module, name, site).executor.static_shared_bytes

    def _account(self, module: HostModule, name: str, site: Position) -> Account:
        if (module, name) not in self._accounts:
            try:
                self._accounts[module, name] = self._open_account(module, name, site)
            except InputError as error:
                self._accounts[module, name] = error
        if isinstance(known := self._accounts[module, name], InputError):
            raise InputError(str(known))
        return known

    def _open_account(self, module: HostModule, name: str, site: Position) -> Account:
        path = self._path(module, site)
        targets = self.targets(path, choose_language(module.file, module.language).language)
        compiled = self.library.compile(module, name, site, targets)
        executor = Executor(compiled.executed, compiled.device)
        return Account(compiled, path, self._plan_for(path), executor, Repeats(compiled.executed))

    def _plan_for(self, path: str) -> Plan:
        config = self.job.config(path)
        return self.job.plan.over(config.defaults if config else Plan())

    def _series_of(self, dispatch: Dispatch, account: Account, arguments: LaunchArguments) -> Series:
        key = dispatch.shape if self.once else (dispatch.shape, dispatch.global_offset, arguments.layout)
        if key not in self._series:
            self._series[key] = Series(account.compiled, None if self.once else arguments.aliasing)
        return self._series[key]

    def _plan(self, account: Account, dispatch: Dispatch, passed: Passed) -> Plan:
        kernel = account.compiled.kernel
        groups, group_size = dispatch.sizes(kernel)
        given = Plan(
            groups=groups,
            group_size=group_size or (None if kernel.group_size else (1,)),  # a shader's own, unless it is specialized
            shared_bytes=dispatch.shared_bytes,
            args=passed.args,
            global_offset=dispatch.global_offset,
            memory=passed.memory,
            resident=account.plan.resident or dispatch.resident,
            origin=str(dispatch.site) if dispatch.site.line else dispatch.site.file,
        )
        return (made_up(kernel, dispatch, given) if kernel.is_fragment_shader else given).over(account.plan)

    def _execute(
        self, account: Account, dispatch: Dispatch, arguments: LaunchArguments, *, wants_footprints: bool
    ) -> LaunchExecution:
        key = dispatch.shape, dispatch.global_offset, wants_footprints
        if not (machine := account.repeats.restarted(key, arguments)):
            plan = self._plan(account, dispatch, arguments.everything)
            options = Options(subgroup_size=plan.subgroup_size, resident=plan.resident)
            launch = bind(account.compiled.executed, plan.request)
            machine = account.executor.prepare(launch, options, wants_footprints=wants_footprints)
            account.repeats.keep(key, arguments, machine)
        return account.executor.run(machine, self.job.budget, wants_footprints=wants_footprints)

    def _check(self, account: Account, dispatch: Dispatch, arguments: LaunchArguments) -> KernelReport:
        compiled = account.compiled
        checked = Checked()
        plan = self._plan(account, dispatch, arguments.everything)
        self.job.check(account.path, Task(compiled.source, compiled.kernel, plan, compiled.builds), checked)
        if checked.problems:
            raise InputError(checked.problems[0])
        report = checked.kernels[0]
        if dispatch.module.language == "ptx":
            report = without_older_targets(report)
        return as_launched(report, dispatch.site, arguments.wild_pointers, self._files.text_of)

    def _path(self, module: HostModule, site: Position) -> str:
        return self._files.project_of(site.file if module.file.startswith("<") else module.file)

    def _unreported(self, faults: Iterable[HostFault]) -> list[HostFault]:
        fresh = {fault.key: fault for fault in reversed(list(faults)) if fault.key not in self._reported}
        self._reported.update(fresh)
        return list(reversed(fresh.values()))

    def _with_faults(self, report: KernelReport, faults: list[HostFault], path: str) -> KernelReport:
        config = self.job.config(path)
        source = Source("", b"", inputs=self._files.inputs(path))
        allowances = Allowances(source, config.allowances_in if config else lambda _: ())
        return with_faults(report, faults, allowances, self._text_of)

    def _text_of(self, file: str) -> str:
        """A fault may point into a text that the program has built for another kernel."""
        built = (module.content for module, _ in self._accounts if module.file == file and file.startswith("<"))
        return next(built, b"").decode(errors="replace") or self._files.text_of(file)

    def _if_news(self, dispatch: Dispatch, report: KernelReport) -> KernelReport | None:
        faults = frozenset(
            (x.finding.cause, x.finding.severity, x.finding.locations[0].line) for x in report.merged_findings
        )
        gist = (dispatch.shape, report.verdict, faults)
        is_news = gist not in self._reported
        self._reported.add(gist)
        return report if is_news else None


def tally(counts: Counter[Treatment]) -> str:
    parts = ", ".join(f"{counts[each]:,} {each}" for each in Treatment if counts[each])
    hint = " (--launches N checks more)" if counts[Treatment.EXECUTED] else ""
    return f"{counts.total():,} {'launch' if counts.total() == 1 else 'launches'}: {parts}{hint}"


def _ends(execution: LaunchExecution) -> bool:
    return execution.stop is Stop.FINISHED


def _failure(execution: LaunchExecution, *, can_hang: bool) -> Failure | None:
    if execution.fails_assertion:
        return Failure.ASSERTION
    if can_hang or execution.stop is Stop.CYCLE:
        return Failure.HANG
    return None if _ends(execution) else Failure.UNFINISHED


def _weight(report: KernelReport, execution: LaunchExecution | None) -> int:
    launch = report.results[0].launch
    by_size = prod(launch.groups) * prod(launch.group_size) // WORK_ITEMS_PER_LAUNCH
    return max(1, by_size, execution.steps // STEPS_PER_LAUNCH if execution else 0)


def _hanging_targets(report: KernelReport, hanging: tuple[str, ...]) -> list[str]:
    return [
        result.target
        for result in report.results
        if any(each.severity == "error" and (each.kind in hanging or each.cause in hanging) for each in result.findings)
    ]
