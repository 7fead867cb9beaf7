"""Compiles a file for each of its launches, and decides which kernels each launch is for."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from warpsafe.errors import InputError
from warpsafe.frontends import choose_language
from warpsafe.frontends.builds import Build, Builds
from warpsafe.frontends.source import CompileError, NoKernelError, PartlyReadError, Source, bare_name
from warpsafe.ir import Kernel, Language
from warpsafe.launch import Condition, expectation
from warpsafe.launch.assumptions import Assumption, unknown_names
from warpsafe.launch.coverage import has_no_effect
from warpsafe.launch.members import givable, suggestion
from warpsafe.launch.sizes import checked_sizes, padded
from warpsafe.launch.tensor_maps import part_names
from warpsafe.project.plan import Plan
from warpsafe.project.reuse import SharedBuilds
from warpsafe.targets import Traits

ChooseTargets = Callable[[Plan, Language], Sequence[Traits]]


class Part(NamedTuple):
    """One variant of a kernel, and the targets that compile it so."""

    kernel: Kernel
    plan: Plan  # with only the arguments and conditions that this variant has
    targets: Sequence[Traits]


class Task(NamedTuple):
    source: Source
    kernel: Kernel  # one of its variants
    plan: Plan  # with only the arguments and conditions that some variant has
    builds: Mapping[str, Build]  # by target

    @property
    def variants(self) -> list[Kernel]:
        return list(dict.fromkeys([self.kernel, *(each.kernel for each in self.builds.values() if each.kernel)]))

    def parts(self, targets: Sequence[Traits]) -> list[Part]:
        """At least one, though no target may have the kernel."""
        by_variant: dict[Kernel, list[Traits]] = {}
        for traits in targets:
            if kernel := self.builds[traits.name].kernel:
                by_variant.setdefault(kernel, []).append(traits)
        if len(self.variants) == 1:
            return [Part(self.kernel, self.plan, by_variant.get(self.kernel, []))]
        by_variant = by_variant or {self.kernel: []}
        return [Part(kernel, _fitted(self.plan, [kernel]), own) for kernel, own in by_variant.items()]


class Planner:
    """`instances` are the templates that the file's launches instantiate, also those launches that it is not given."""

    def __init__(
        self, source: Source, options: Plan, defaults: Plan, instances: Set[str], choose_targets: ChooseTargets
    ) -> None:
        self._source = source
        self._options = options
        self._defaults = defaults
        self._instances = instances
        self._choose_targets = choose_targets
        self._builds = SharedBuilds()
        self._last_line = cache(_last_line)
        self.problems: list[str] = []
        self.passed_over: list[str] = []  # why kernels that no launch is for cannot be checked
        self.unmatched: dict[str, str] = {}  # what the options give that fits no kernel, each with its complaint
        self.failure: InputError | None = None  # the last
        self._others: dict[tuple[str, tuple[str, ...]], Task] = {}  # by name and permutation

    def tasks(self, stored: Sequence[Plan]) -> list[Task]:
        """A kernel that no launch is for is checked with the options alone, as its file was first compiled."""
        tasks = [task for launch in stored or [Plan()] for task in self._launched(launch)]
        wanted = self._options.kernel
        if stored and all(instance_of(launch) for launch in stored) and not (wanted or self.problems):
            self._launched(_bare(stored[0]))  # so far, only those instances were read
        launched = {task.kernel.name for task in tasks}
        tasks += [task for (name, _), task in self._others.items() if name not in launched and not self.problems]
        if wanted:
            if stored:
                tasks = self._only(wanted, tasks)
            self.passed_over = []
        if tasks:
            self.unmatched = _unmatched(self._options, [kernel for task in tasks for kernel in task.variants])
        return [task._replace(plan=_fitted(task.plan, task.variants)) for task in tasks]

    def _launched(self, launch: Plan) -> list[Task]:
        plan = self._options.over(launch.over(self._defaults))
        alone = self._options.over(_bare(plan).over(self._defaults))
        try:
            source, builds, kernels = self._compile(plan, launch, alone)
            kernels = _with_work(kernels)
            meant = _choose(kernels, launch, source.name, self._last_line)
            chosen = [_task(source, each, plan, builds) for each in meant]
            if chosen and (unmatched := _unmatched(launch, [kernel for task in chosen for kernel in task.variants])):
                raise InputError(next(iter(unmatched.values())))
        except InputError as error:
            self.problems.append(plan.blame(error))
            self.failure = error
            if isinstance(error, CompileError):
                self._source.inputs.trail.is_whole = False
            return []
        for kernel in kernels:
            is_replaced = kernel.is_guessed_instance and self._has_instance(kernel.name.partition("<")[0])
            if not is_replaced and (kernel.name, kernel.defines) not in self._others:
                self._others[kernel.name, kernel.defines] = _task(source, kernel, alone, builds)
        return chosen

    def _compile(self, plan: Plan, launch: Plan, alone: Plan) -> tuple[Source, Builds, list[Kernel]]:
        """A stored launch is matched against all the kernels, unless naming one is what brings it into being."""
        size = None if plan.group_size is None else padded(checked_sizes("--group-size", plan.group_size))
        is_particular = launch.kernel or launch.line or plan.groups is not None  # so it is for every instance
        source = replace(
            self._source,
            defines=plan.defines,
            include_dirs=plan.include_dirs,
            preincludes=plan.preincludes,
            standard=plan.standard or self._source.standard,
            kernel=plan.kernel if instance_of(plan) or not launch.origin else None,
            values=plan.scalars,
            group_size=size,
            is_launch_guessed=(alone if launch.kernel else plan).groups is None,
            samples_instances=self._source.samples_instances and not is_particular,
        )
        language = choose_language(source.name, plan.language, source.content).language
        targets = {x.name: x.compilers for each in (alone, plan) for x in self._choose_targets(each, language)}
        builds = self._builds.read(source, plan.language, targets)
        try:
            return source, builds, builds.kernels()
        except InputError as error:
            failure = error
        refusals = [] if type(failure) is NoKernelError else [str(failure)]
        if isinstance(failure, PartlyReadError):
            self.passed_over += (why for name, why in failure.templates.items() if not self._has_instance(name))
            # The instances of a template are refused alike.
            by_template = {name.partition("<")[0]: why for name, why in failure.refusals.items()}
            refusals = list(dict.fromkeys(by_template.values()))
            # A comment is about the kernel below it, which may be a refused one.
            if not (refusals and (launch.line or launch.kernel)) and (failure.kernels or not launch.kernel):
                self.problems += refusals
                return source, builds, failure.kernels
        if not launch.kernel or source.kernel:
            raise failure
        # The kernel that is refused may be another, and a pixel shader may be an entry point only by being named.
        source = replace(source, kernel=launch.kernel)
        named_builds = self._builds.read(source, plan.language, targets)
        named = named_builds.kernels()
        self.passed_over += refusals
        if isinstance(failure, PartlyReadError) and failure.kernels:
            return source, builds, failure.kernels
        return source, named_builds, named

    def _has_instance(self, template: str) -> bool:
        """A `using` in the file may let a launch leave namespaces out."""
        return any(f"::{template}".endswith(f"::{name}") for name in self._instances if name)

    def _only(self, name: str, tasks: list[Task]) -> list[Task]:
        if (chosen := [task for task in tasks if _is_called(task.kernel, name)]) or self.problems:
            return chosen
        self.failure = NoKernelError(_no_such_kernel(self._source.name, name, [task.kernel for task in tasks]))
        self.problems.append(str(self.failure))
        return []


def instance_of(plan: Plan) -> str:
    """The template that a plan names an instance of, as `ns::sum` for `ns::sum<int>`; empty if it names none."""
    name, bracket, _ = (plan.kernel or "").partition("<")
    return name.strip().removeprefix("::") if bracket else ""


def _task(source: Source, kernel: Kernel, plan: Plan, builds: Builds) -> Task:
    """A permutation's macros become options, so that the report shows them and its commands repeat them."""
    if kernel.defines:
        plan = Plan(defines=kernel.defines).over(plan)
        source = replace(source, defines=plan.defines)
    return Task(source, kernel, plan, builds.of(kernel))


def _with_work(kernels: list[Kernel]) -> list[Kernel]:
    """A permutation that does nothing is meant so, if another has the kernel's body."""
    permuted = {kernel.name for kernel in kernels if kernel.defines}
    idle = {kernel for kernel in kernels if kernel.name in permuted and has_no_effect(kernel)}
    working = {kernel.name for kernel in kernels if kernel not in idle}
    return [kernel for kernel in kernels if kernel not in idle or kernel.name not in working]


def _bare(plan: Plan) -> Plan:
    """Only what says how to compile."""
    return Plan(
        language=plan.language,
        defines=plan.defines,
        include_dirs=plan.include_dirs,
        preincludes=plan.preincludes,
        standard=plan.standard,
    )


def _choose(kernels: list[Kernel], launch: Plan, file: str, last_line: Callable[[Kernel], int]) -> list[Kernel]:
    """The kernels that a launch is for: the named one, or the one at its comment, or else all."""
    if launch.kernel:
        is_instance = "<" in launch.kernel  # then it is all that was compiled
        if chosen := [each for each in kernels if is_instance or _is_called(each, launch.kernel)]:
            return chosen
        raise InputError(_no_such_kernel(file, launch.kernel, kernels))
    ends = {kernel: last_line(kernel) for kernel in kernels if kernel.position.file == file}
    if not (launch.line and ends):
        return kernels
    # The instances of a template end on one line.
    nearest = min((end for end in ends.values() if end >= launch.line), default=max(ends.values()))
    return [kernel for kernel, end in ends.items() if end == nearest]


def _last_line(kernel: Kernel) -> int:
    positions = (kernel.position, *(instruction.position for instruction in kernel.function.instructions()))
    return max(position.line for position in positions if position.file == kernel.position.file)


def _is_called(kernel: Kernel, name: str) -> bool:
    plain = kernel.name.partition("<")[0].partition("#")[0]
    return name in (kernel.name, plain, bare_name(kernel.name)) or name.partition("<")[0] == plain != name


def _no_such_kernel(file: str, name: str, kernels: Sequence[Kernel]) -> str:
    return f"{file} has no kernel named {name!r}; its kernels are {', '.join({each.name: None for each in kernels})}"


def _fitted(plan: Plan, kernels: Sequence[Kernel]) -> Plan:
    names = {name for kernel in kernels for name in _argument_names(kernel)}
    args = {name: value for name, value in plan.args.items() if name in names}
    expect = tuple(each for each in plan.expect if not all(_misfit(each, kernel) for kernel in kernels))
    assumes = tuple(
        each for each in plan.assumes if not all(unknown_names(Assumption(each), kernel) for kernel in kernels)
    )
    return replace(plan, args=args, expect=expect, assumes=assumes)


def _unmatched(plan: Plan, kernels: Sequence[Kernel]) -> dict[str, str]:
    first = kernels[0]
    known = [name for kernel in kernels for name in _argument_names(kernel)]
    is_alone = all(kernel.name == first.name for kernel in kernels)
    nobody = f"`{first.name}` has no" if is_alone else f"no kernel in {first.position.file} has an"
    unmatched = {
        f"--arg {name}": f"{nobody} argument `{name}`; {suggestion(str(name), known)}"
        for name in plan.args
        if name not in known
    }
    if plan.layers is not None and not any(kernel.is_fragment_shader for kernel in kernels):
        unmatched["--layers"] = f"--layers is for fragment shaders, and `{first.name}` is none"
    for condition in plan.expect:
        if all(_misfit(condition, kernel) for kernel in kernels):
            unmatched[f"--expect {condition}"] = _misfit(condition, first)
    for text in plan.assumes:
        if all(unknown_names(Assumption(text), kernel) for kernel in kernels):
            name = unknown_names(Assumption(text), first)[0]
            unmatched[f"--assume {text}"] = f"`{text}`: {nobody} argument `{name}`; {suggestion(name, known)}"
    return unmatched


def _argument_names(kernel: Kernel) -> list[str]:
    return [*givable(kernel), *sorted(kernel.specialized), *part_names(kernel)]


def _misfit(condition: Condition, kernel: Kernel) -> str:
    """Why the condition does not apply to the kernel; empty if it does."""
    try:
        expectation(kernel, [condition])
    except InputError as error:
        return str(error)
    return ""
