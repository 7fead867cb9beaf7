"""The steps from a file to its results. The API and the command line both come here."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import field, replace
from functools import partial
from numbers import Integral
from pathlib import Path

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.frontends.inputs import Inputs, InputTrail
from warpsafe.frontends.source import CompileError, NoKernelError, Source
from warpsafe.inputs.given import broken_assumptions, idle_writes
from warpsafe.ir import Language, Position
from warpsafe.ir.quads import QUAD_LANES
from warpsafe.judge import Outcome, Verdict
from warpsafe.launch import bind, describe, expectation
from warpsafe.launch.coverage import Landmark, landmarks, lone_trap, outputs, writes_nothing
from warpsafe.project import Config, Plan, find_config, launches_in
from warpsafe.project.bodies import is_compiled_out
from warpsafe.project.plan import as_operand
from warpsafe.project.signs import may_hide_entry_point, mentions
from warpsafe.project.tasks import Part, Planner, Task, instance_of
from warpsafe.report.allowances import Allowances, allowances_in
from warpsafe.report.assemble import Invocation, OnTarget, Variant, assemble
from warpsafe.report.coverage import measure
from warpsafe.report.model import KernelReport
from warpsafe.search import Options, Replay, Results, search
from warpsafe.search.schedules import EXHAUSTIVE
from warpsafe.targets import Traits, default_targets, find_target
from warpsafe.targets.choice import named_targets, names_to_repeat
from warpsafe.targets.loader import SUBGROUP_SIZES

Progress = Callable[[str, int, int], None]  # the kernel's name, runs done, runs in all

UNNAMED_SOURCE = "<source>"
RANGES = {"resident": (1, 1 << 25), "schedules": (1, 1_000_000), "seed": (0, (1 << 63) - 1), "budget": (1, 1 << 62)}
IDLE = "nothing that writes a result was reached; give arguments that let its body run"
COMPILED_OUT = "as compiled, it writes no result; other macros may give it a body"
STUB = "as compiled, it only traps or fails an assertion, at line {}; other macros may give it a body"


@dataclass
class Checked:
    """What came of one file. A launch that cannot be checked does not stop the others."""

    kernels: list[KernelReport] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    unmatched: dict[str, str] = field(default_factory=dict)  # the arguments and conditions that fit none of its kernels
    trail: InputTrail = field(default_factory=InputTrail)
    passed_over: list[str] = field(default_factory=list)  # why kernels that no launch is for cannot be checked


@dataclass
class Job:
    """The options of one command or call, and the steps that apply them to each file."""

    plan: Plan  # from the options, which override what the project says
    schedules: int | None = None
    seed: int = 0
    budget: int | None = None
    replay: str | None = None
    strict: bool = False
    isolated: bool = False  # ignore the project's comments and warpsafe.toml
    exhaustive: bool = False
    all_instances: bool = False
    may_cache: bool = True
    is_thorough: bool = False  # see `Options`
    threads: int = 1  # likewise
    has_several_files: bool = False  # so an argument or a condition need not fit this one
    uncertain_files: frozenset[str] = frozenset()  # files that show no entry point, so only the compiler can tell
    builds: Mapping[str, tuple[Plan, ...]] = field(default_factory=dict)  # how a build compiles each of its files
    _configs: dict[Path, Config] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        # Bad options and targets are refused before any file is read.
        options = self.options(self.plan)
        if not options.replay:
            named_targets(self.plan.targets, Language.OPENCL)

    def config(self, path: str | None) -> Config | None:
        return None if self.isolated or path is None else find_config(path, self._configs)

    def run(self, path: str | None, content: bytes, progress: Progress | None = None) -> Checked:
        """Checks each launch of each kernel in `content`, which came from `path` if it has one."""
        tasks, checked = self.tasks(path, content, self.stored(path, content))
        for task in tasks:
            self.check(path, task, checked, progress)
        return checked

    def stored(self, path: str | None, content: bytes) -> list[Plan]:
        """The launches that the project gives for a file."""
        source = Source(path or UNNAMED_SOURCE, content)
        config = self.config(path)
        Inputs(source.name, self.plan.include_dirs).admit_link()
        builds = self.builds.get(source.name, ())
        if self.isolated:
            return list(builds)
        stored = [*launches_in(source.name, source.text), *(config.launches_of(source.name) if config else ())]
        allowances_in(source.name, source.text)  # a mistake in one is reported before the run
        if config and config.defaults.targets:
            builds = tuple(replace(build, targets=()) for build in builds)
        return [launch.over(build) for build in builds for launch in stored or [Plan()]] or stored

    def tasks(
        self,
        path: str | None,
        content: bytes,
        stored: Sequence[Plan],
        *,
        instances: Set[str] = frozenset(),
        minds_others: bool = True,
    ) -> tuple[list[Task], Checked]:
        """Compiles the file. The `Checked` has no reports yet, only the problems and unmatched options met so far.

        Where `stored` is not all of the file's launches, `instances` are the templates that the rest instantiate.
        Without `minds_others`, it is no problem if a kernel that no launch is for cannot be checked.
        """
        name = path or UNNAMED_SOURCE
        config = self.config(path)
        inputs = Inputs(name, self.plan.include_dirs)
        samples = not self.all_instances
        source = Source(name, content, samples_instances=samples, may_cache=self.may_cache, inputs=inputs)
        defaults = config.defaults if config else Plan()
        planner = Planner(source, self.plan, defaults, {*instances, *map(instance_of, stored)}, self.targets)
        tasks = self._replayed(planner.tasks(stored), name)
        problems = planner.problems + (planner.passed_over if minds_others and not self.replay else [])
        if path in self.uncertain_files:
            tasks = [task for task in tasks if outputs(task.kernel) or not task.kernel.is_fragment_shader]
            includes = source.inputs.trail.own_files()
            if self.plan.kernel and not mentions(self.plan.kernel, content, includes):
                problems = []
            elif isinstance(planner.failure, CompileError):
                problems = problems if may_hide_entry_point(name, content, includes) else []
            elif isinstance(planner.failure, NoKernelError):
                problems = []
        if planner.unmatched and not self.has_several_files:
            raise InputError(next(iter(planner.unmatched.values())))
        return tasks, Checked([], problems, planner.unmatched, source.inputs.trail, planner.passed_over)

    def portable(self, path: str) -> "Job":
        """A copy for a worker that checks `path`. It is handed its launches, so it need not read or carry them all."""
        job = replace(self, uncertain_files=self.uncertain_files & {path})
        config = self.config(path)
        job._configs = {key: replace(each, launches=()) for key, each in self._configs.items() if each is config}
        return job

    def targets(self, plan: Plan, language: Language) -> list[Traits]:
        named = named_targets(plan.targets, language)
        if not (replay := self.options(plan).replay):
            return named or [target.traits(language) for target in default_targets(language)]
        if given := [traits for traits in named if traits.name == replay.target]:
            return given
        try:
            return [find_target(replay.target).traits(language)]
        except InputError:
            raise InputError(f"the replay token is for {replay.target}; give its file with --target") from None

    def traits(self, task: Task) -> list[Traits]:
        targets = self.targets(task.plan, task.kernel.language)
        if task.kernel.is_fragment_shader and not (task.plan.targets or self.replay):
            return [traits for traits in targets if max(traits.subgroup_sizes) >= QUAD_LANES]
        return targets

    def parts(self, task: Task) -> list[Part]:
        return task.parts(self.traits(task))

    def check(
        self,
        path: str | None,
        task: Task,
        checked: Checked,
        progress: Progress | None = None,
        found: Sequence[Results] = (),
    ) -> None:
        """Adds the task's report, or its problem, to `checked`. It searches unless each part's results are `found`."""
        source = task.source
        allowances = self.allowances(task)
        has_project = self.config(path) or self.stored(path, source.content)
        command = self._command(path, task.plan, isolated=bool(has_project))
        named = bool(task.plan.targets or self.replay)
        guessed = task.plan.groups is None
        invocation = Invocation(source, command, named, guessed, task.plan.origin, allowances)
        try:
            checked.kernels.append(self._check(task, invocation, progress, found))
        except InputError as error:
            checked.problems.append(task.plan.blame(error))
        checked.trail.join(source.inputs.trail)

    def search(self, task: Task, part: Part, progress: Progress | None = None) -> Results:
        kernel = part.kernel
        request = part.plan.request
        traits = part.targets
        options = self.options(task.plan)
        if (allowances := self.allowances(task)) and allowances.may_accept_a_hang(kernel):
            options = replace(options, is_thorough=True)
        expect = expectation(kernel, part.plan.expect)
        advance = partial(progress, kernel.name) if progress else None
        is_exhaustive = options.replay.scenario.schedule is EXHAUSTIVE if options.replay else self.exhaustive
        # The guesser and the prover take long to load, and many runs need neither.
        if task.plan.groups is None:
            if is_exhaustive:
                from warpsafe.inputs.proving import prove_guessed

                return prove_guessed(kernel, request, traits, options, expect, advance)
            from warpsafe.inputs.checking import search_guessed

            return search_guessed(kernel, request, traits, options, expect, advance)
        on_launch: Callable[..., Results] = search
        if is_exhaustive:
            from warpsafe.search.proving import prove

            on_launch = prove
        if replay := options.replay:
            axes = replay.dimensions
            request = request.resized(kernel, replay.groups[:axes], replay.group_size[:axes])
        return on_launch(kernel, bind(kernel, request), traits, options, expect, advance)

    def allowances(self, task: Task) -> Allowances | None:
        config = self.config(None if task.source.name == UNNAMED_SOURCE else task.source.name)
        return None if self.isolated else Allowances(task.source, config.allowances_in if config else lambda _: ())

    def _replayed(self, tasks: list[Task], file: str) -> list[Task]:
        if self.replay is None or not tasks:
            return tasks
        name = Replay.parse(self.replay).kernel
        if not (chosen := [task for task in tasks if task.kernel.name == name]):
            raise InputError(f"the replay token is for the kernel `{name}`, which is not in {file}")
        return [task for task in chosen if not task.kernel.defines] or chosen  # the command names its permutation

    def _check(
        self, task: Task, invocation: Invocation, progress: Progress | None, found: Sequence[Results]
    ) -> KernelReport:
        if task.kernel.is_fragment_shader and (task.plan.subgroup_size or QUAD_LANES) < QUAD_LANES:
            raise InputError(f"a subgroup holds whole quads, so for fragments --subgroup-size is {QUAD_LANES} or more")
        targets = self.traits(task)
        parts = task.parts(targets)
        variants: dict[str, Variant] = {}
        outcomes: dict[str, Outcome] = {}
        places: dict[Position, Landmark] = {}
        reached: set[Position] = set()
        for index, part in enumerate(parts):
            results = found[index] if found else self.search(task, part, progress)
            variant = Variant(part.kernel, describe(part.kernel, results.launch))
            if part.plan.groups is not None:
                variant, results = _with_notes(part, variant, results)
            outcomes |= {each.target: each for each in self._outcomes(task, part, variant, results)}
            # A target that has no such kernel is shown with the first launch.
            variants |= {traits.name: variant for traits in (part.targets if index else targets)}
            places |= landmarks(part.kernel)
            reached |= results.reached
        rows = []
        for traits in targets:
            build = task.builds[traits.name]
            unbuilt = Outcome(traits.name, obstacle=build.obstacle, shortfall=build.shortfall)
            rows.append(OnTarget(traits, build.settings, variants[traits.name], outcomes.get(traits.name, unbuilt)))
        return assemble(rows, invocation, measure(places, reached))

    def _outcomes(self, task: Task, part: Part, variant: Variant, results: Results) -> Sequence[Outcome]:
        kernel = part.kernel
        is_guessed = part.plan.groups is None
        is_unplanned = (is_guessed or variant.launch.lacks_scalars) and not (part.plan.expect or self.replay)
        if is_unplanned and is_guessed and (trap := lone_trap(kernel)):
            return [Outcome(each.target, obstacle=STUB.format(trap.line)) for each in results.outcomes]
        if is_compiled_out(task.source, kernel):
            return _undecided(results, COMPILED_OUT)
        is_idle = is_unplanned and writes_nothing(kernel, results.reached)
        return _undecided(results, IDLE) if is_idle else results.outcomes

    def options(self, plan: Plan) -> Options:
        if plan.subgroup_size not in (None, *SUBGROUP_SIZES):
            raise InputError(f"--subgroup-size is a power of two from 1 to 128, not {plan.subgroup_size!r}")
        numbers = {"resident": plan.resident, "schedules": self.schedules, "seed": self.seed, "budget": self.budget}
        return Options(
            subgroup_size=None if plan.subgroup_size is None else int(plan.subgroup_size),
            replay=None if self.replay is None else Replay.parse(self.replay),
            is_thorough=self.is_thorough,
            threads=self.threads,
            **{name: _in_range(name, value) for name, value in numbers.items() if value is not None},  # type: ignore[arg-type]
        )

    def _command(self, path: str | None, plan: Plan, *, isolated: bool) -> list[str] | None:
        """The words that repeat one launch in a shell, if it needs nothing that exists only in Python."""
        if path is None or (words := plan.words()) is None:
            return None
        words += [word for name in names_to_repeat(plan.targets) for word in ("--target", name)]
        for option, value in (("--seed", self.seed), ("--budget", self.budget)):
            if value:
                words += [option, str(value)]
        flags = {
            "--isolated": isolated or self.isolated,
            "--strict": self.strict,
            "--all-instances": self.all_instances,
        }
        words += [flag for flag, is_set in flags.items() if is_set]
        return ["warpsafe", "check", as_operand(path), *words]


def _with_notes(part: Part, variant: Variant, results: Results) -> tuple[Variant, Results]:
    """A launch that the user gave may break an assumption, or leave work undone; then a proof of it says little."""
    idle = list(idle_writes(part.kernel, variant.launch.left_out, results.reached))
    notes = (*variant.launch.notes, *broken_assumptions(part.kernel, results.launch, part.plan.request.assumes), *idle)
    outcomes = tuple(replace(each, is_complete=each.is_complete and not idle) for each in results.outcomes)
    return variant._replace(launch=replace(variant.launch, notes=notes)), replace(results, outcomes=outcomes)


def _undecided(results: Results, reason: str) -> Sequence[Outcome]:
    """A launch that did no work must not pass."""
    return [
        each if each.verdict is Verdict.FAIL else replace(each, shortfall=each.shortfall or reason)
        for each in results.outcomes
    ]


def _in_range(option: str, value: object) -> int:
    least, most = RANGES[option]
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"--{option} is a whole number from {least} to {most:,}, not {value!r}")
    return int(value)
