"""The three memory models, each as a source of the ways in which a test can end."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from warpsafe.engine.lowering import lower
from warpsafe.engine.machine import Machine, Policy
from warpsafe.engine.program import Program
from warpsafe.engine.records import Choice, Incident, Problem, Rules, Stop
from warpsafe.errors import InputError
from warpsafe.ir import Constant, Language, Leniency, Op, Type, Variable
from warpsafe.launch import Launch, Memory, arrays
from warpsafe.litmus.placing import place
from warpsafe.litmus.threads import WORD, Threads
from warpsafe.passes.graph import tidy
from warpsafe.search.axioms import model_of
from warpsafe.search.axioms.execution import Execution
from warpsafe.search.axioms.executions import Executions, UnboundedError
from warpsafe.search.axioms.relations import Does, MemoryModel
from warpsafe.search.exhaustive.graph import Judge, Model, StateGraph
from warpsafe.search.exhaustive.progress import Hangs, Promise
from warpsafe.search.exhaustive.space.views import Lag, Slack
from warpsafe.search.exhaustive.widening import DEPTHS
from warpsafe.search.schedules import Need, schedules
from warpsafe.search.world import Values, World
from warpsafe.targets.model import Fairness, Progress

MAX_CHECKS = 20_000  # of consistency, for one test
MAX_STEPS = 20_000_000_000  # for the states of one test
ACCEPTING = Judge(lambda _: False)
RUNS = 200  # of the core
RUN_STEPS = 20_000_000
RACES = (Problem.RACE, Problem.INCOHERENT, Problem.SAME_VALUE_RACE)
STRAY_ACCESSES = (Problem.OUTSIDE, Problem.WILD, Problem.MISALIGNED)


class ModelName(StrEnum):
    AXIOMS = "axioms"
    EXHAUSTIVE = "exhaustive"
    CORE = "core"


class LitmusEnding(NamedTuple):
    """Of one execution that finishes."""

    value_of: Callable[[Variable], int]
    has_race: Callable[[], bool]


class Search(ABC):
    """Its methods raise UnboundedError where they cannot tell."""

    @abstractmethod
    def endings(self) -> Iterator[LitmusEnding]: ...

    @abstractmethod
    def can_hang(self) -> bool:
        """When every thread is scheduled fairly."""


def lower_as_written(threads: Threads) -> Program:
    function = threads.finish()
    tidy(function)
    return lower(function, Language.GLSL, withheld=~Leniency.NONE)


class AxiomSearch(Search):
    """All threads run as one workgroup of the core, and the memory model is told where the test puts them."""

    def __init__(self, threads: Threads, language: Language, constants: set[int]) -> None:
        self.program, model = lower_as_written(threads), model_of(language)
        self.world = World(self.program, Launch((1, 1, 1), (len(threads.homes), 1, 1), 1, {}), 1, True, ())
        self.world.homes = threads.homes
        self.regions = {usage.variable: region for region, usage in enumerate(self.program.usages, 1)}
        self.executions = Executions(self.world, model, threads.plain)
        self._suppose_writes(threads, constants if model.allows_thin_air else set())

    def endings(self) -> Iterator[LitmusEnding]:
        for _, ending in self.judged_endings():
            yield ending

    def judged_endings(self) -> Iterator[tuple[MemoryModel, LitmusEnding]]:
        for run, judged in self.executions.all(MAX_CHECKS):
            _refuse_stray_accesses(self.program, run.incidents)
            for cells in self.executions.endings(run, judged) if run.has_finished and not run.incidents else ():
                yield judged, LitmusEnding(self._reader(cells), judged.has_race)

    def can_hang(self) -> bool:
        can_wait = self.program.loops or any(site.op == Op.COUNTED_BARRIER for site in self.world.sites)
        runs = self.executions.all(MAX_CHECKS, only_stuck=True) if can_wait else ()
        return any(self._hangs(run, judged) for run, judged in runs)

    def _hangs(self, run: Execution, judged: MemoryModel) -> bool:
        """A fair spin ends unless each word that it polls keeps, at the last, the value that it saw."""
        last = judged.writes & ~judged.overwritten().any(axis=1)
        return bool(run.laps or run.incidents) and all(
            any(last[write] and run.values[write] == run.values[index] for write in run.writes_to(act.place))
            for index, act in enumerate(run.acts)
            if act.does == Does.READ and index >= run.laps.get(act.lane, len(run.acts))
        )

    def _reader(self, cells: Values) -> Callable[[Variable], int]:
        def value_of(variable: Variable) -> int:
            bits = int.from_bytes((variable.initial or b"")[:WORD], "little")
            if variable in self.regions:
                bits = self.world.word(0, self.regions[variable], 0, WORD).read(cells)
            return Constant(Type.I32, bits).signed

        return value_of

    def _suppose_writes(self, threads: Threads, thin_air: set[int]) -> None:
        """A value from thin air is one that no execution shows first, so it must come from the test's text."""
        sites = {instruction: index for index, instruction in enumerate(self.program.sites)}
        for lane, variable, write in threads.writes:
            if write in sites and write.access.combine is Op.MOVE:
                value, word = write.args[-1], self.world.word(0, self.regions[variable], 0, WORD)
                for bits in [value.bits] if isinstance(value, Constant) else thin_air:
                    self.executions.suppose(word, lane, sites[write], bits)


class LaunchSearch(Search):
    """The threads run as the lanes of a launch, as those of a kernel do."""

    def __init__(self, threads: Threads, language: Language) -> None:
        self.placed = place(threads, language)
        self.groups = self.placed.launch.groups[0]

    def _ending(self, memory: Memory, has_race: bool) -> LitmusEnding:
        values = arrays(self.placed.kernel, self.placed.launch, memory)
        return LitmusEnding(lambda variable: int(values[variable.name].flat[0]), lambda: has_race)


class CoreSearch(LaunchSearch):
    """The schedules of `warpsafe check`, on a device with every hardship that can change what a lane reads."""

    def endings(self) -> Iterator[LitmusEnding]:
        for machine, stop in self._runs(goes_stale=True):
            problems = {each.problem for each in machine.incidents()}
            if stop == Stop.FINISHED and Problem.BARRIER_COUNT not in problems:
                yield self._ending(machine.memory(), not problems.isdisjoint(RACES))

    def can_hang(self) -> bool:
        """No read is stale here, since the core lets a plain one stay so for ever."""
        if not (self.placed.program.loops or any(each.op is Op.COUNTED_BARRIER for each in self.placed.program.sites)):
            return False
        return any(
            stop == Stop.CYCLE or any(each.problem == Problem.BARRIER_COUNT for each in machine.incidents())
            for machine, stop in self._runs(goes_stale=False)
        )

    def _runs(self, *, goes_stale: bool) -> Iterator[tuple[Machine, int]]:
        placed = self.placed
        for schedule in islice(schedules(Need.ATOMICS | Need.INDEPENDENT_LANES | Need.STALE_READS, 0), RUNS):
            rules = Rules(
                self.groups,
                independent=True,
                starts_in_any_order=True,
                stale_plain=goes_stale and Choice.READ_STALE in schedule.odds,
                first_read_is_fresh=schedule.first_read_is_fresh,
            )
            machine = Machine(placed.program, placed.launch, placed.width, rules, Policy(schedule.odds, schedule.seed))
            stop = machine.run(RUN_STEPS).stop
            if stop not in (Stop.FINISHED, Stop.CYCLE):
                raise UnboundedError("a run neither ends nor repeats a state")
            _refuse_stray_accesses(placed.program, machine.incidents())
            yield machine, stop


class ExhaustiveSearch(LaunchSearch):
    """The wide search of `--exhaustive` on `spec`, except that it goes on after a race."""

    def __init__(self, threads: Threads, language: Language, *, is_wide: bool = True) -> None:
        super().__init__(threads, language)
        model = Model(self.placed.width, self.groups, independent=True, lag=Lag.OTHER_LANES)
        self.narrow = StateGraph(self.placed.program, self.placed.launch, model, ACCEPTING).explore(MAX_STEPS)
        self.graph = self.narrow.widened(Slack(DEPTHS[-1]), ACCEPTING).explore(MAX_STEPS) if is_wide else self.narrow

    def endings(self) -> Iterator[LitmusEnding]:
        ends, racy = self._reached(), self._after(RACES)
        for number, state in enumerate(self.graph.states):
            if not state.memory.live and number in ends:
                yield self._ending(self.graph.world.memory(state.memory.values), number in racy)

    def can_hang(self) -> bool:
        self._reached()
        promise = Promise(Progress.FAIR, Fairness.WEAK, self.groups)
        return bool(self._after((Problem.BARRIER_COUNT,)) or Hangs(self.narrow).find(promise))

    def _reached(self, starts: Iterable[int] = (0,)) -> set[int]:
        """The states that follow from these with no barrier broken."""
        if not self.graph.is_complete:
            raise UnboundedError("there are too many states")
        found, pending = set(), list(starts)
        while pending:
            if (state := pending.pop()) not in found:
                found.add(state)
                for target, move in self.graph.edges[state]:
                    _refuse_stray_accesses(self.placed.program, move.incidents)
                    if all(each.problem != Problem.BARRIER_COUNT for each in move.incidents):
                        pending.append(target)
        return found

    def _after(self, problems: tuple[Problem, ...]) -> set[int]:
        edges = (edge for edges in self.graph.edges for edge in edges)
        return self._reached(
            target for target, move in edges if any(each.problem in problems for each in move.incidents)
        )


def _refuse_stray_accesses(program: Program, incidents: Iterable[Incident]) -> None:
    for incident in incidents:
        if incident.problem in STRAY_ACCESSES:
            raise InputError(f"{program.sites[incident.site].position}: this access can fall outside its array")
