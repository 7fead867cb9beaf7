"""Answers a test's questions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from warpsafe.engine.lowering import lower
from warpsafe.engine.program import Program
from warpsafe.engine.records import Problem
from warpsafe.errors import InputError
from warpsafe.ir import Constant, Language, Op, Type, Variable
from warpsafe.launch import Launch
from warpsafe.litmus.claims import Claim
from warpsafe.litmus.columns import write_columns
from warpsafe.litmus.opencl import write_opencl
from warpsafe.litmus.progress import write_progress
from warpsafe.litmus.syntax import LitmusError, Node, parse
from warpsafe.litmus.threads import WORD, Threads
from warpsafe.passes.graph import tidy
from warpsafe.search.axioms import model_of
from warpsafe.search.axioms.execution import Execution
from warpsafe.search.axioms.executions import Executions, UnboundedError
from warpsafe.search.axioms.relations import Does, MemoryModel
from warpsafe.search.exhaustive.graph import Graph, Judge, Model
from warpsafe.search.exhaustive.progress import Hangs, Promise
from warpsafe.search.world import World
from warpsafe.targets.model import Fairness, Progress

LANGUAGES = {"PTX": Language.CUDA, "VULKAN": Language.GLSL, "OPENCL": Language.OPENCL}
MAX_CHECKS = 20_000  # of consistency, for one test
MAX_STEPS = 20_000_000_000  # for the states of one progress test


@dataclass
class Answers:
    known: dict[str, bool] = field(default_factory=dict)
    open: dict[str, str] = field(default_factory=dict)  # each question that was not decided, and why


def answer(name: str, text: str) -> Answers:
    kind, tree = parse(name, text)
    threads = Threads(name)
    try:
        if kind == "THREAD":
            write_progress(threads, tree)
            return _progress(_lower(threads), len(threads.homes))
        if kind == "OPENCL":
            write_opencl(threads, tree)
        else:
            write_columns(threads, tree, is_ptx=kind == "PTX")
        return MemoryTest(threads, tree.children[-1], model_of(LANGUAGES[kind])).answers()
    except LitmusError as error:
        raise InputError(f"{name}:{error.line}: {error}") from None


def _lower(threads: Threads) -> Program:
    function = threads.finish()
    tidy(function)
    return lower(function, Language.GLSL)


def _progress(program: Program, count: int) -> Answers:
    launch = Launch((count, 1, 1), (1, 1, 1), 1, {})
    graph = Graph(program, launch, Model(width=1, resident=count), Judge(bool)).explore(MAX_STEPS)
    promises = [
        Promise(progress, fairness, count) for fairness in (Fairness.WEAK, Fairness.STRONG) for progress in Progress
    ]
    promises.remove(Promise(Progress.NONE, Fairness.STRONG, count))
    if not graph.is_complete:
        return Answers(open={promise.name: "there are too many states" for promise in promises})
    hangs = Hangs(graph)
    return Answers({promise.name: not hangs.find(promise) for promise in promises})


class MemoryTest:
    """All threads run as one workgroup of the core, and the memory model is told where the test puts them."""

    def __init__(self, threads: Threads, closing: Node, model: type[MemoryModel]) -> None:
        clauses = list(closing.children)  # a filter, then a quantifier and its claim; either may be missing
        self.filter = Claim(clauses.pop(0).children[0], threads) if len(clauses) % 2 else None
        self.quantifier = str(clauses[0]) if clauses else ""
        self.claim = Claim(clauses[1], threads) if clauses else None
        self.program = _lower(threads)
        self.world = World(self.program, Launch((1, 1, 1), (len(threads.homes), 1, 1), 1, {}), 1, True, ())
        self.world.homes = threads.homes
        self.regions = {usage.variable: region for region, usage in enumerate(self.program.usages, 1)}
        self.executions, self.found = Executions(self.world, model, threads.plain), Answers()
        self._suppose_writes(threads, model.allows_thin_air)

    def answers(self) -> Answers:
        # Each answer stands until one execution speaks against it.
        presumed = {"race_free": True} | ({"condition": self.quantifier != "exists"} if self.claim else {})
        with self._presuming(presumed):
            for run, judged in self.executions.all(MAX_CHECKS):
                if self._finishes(run):
                    self._weigh(run, judged, presumed)
                if presumed.keys() <= self.found.known.keys():
                    break
        with self._presuming({"terminates": True}):
            can_wait = self.program.loops or any(site.op == Op.COUNTED_BARRIER for site in self.world.sites)
            runs = self.executions.all(MAX_CHECKS, only_stuck=True) if can_wait else ()
            if any(self._hangs(run, judged) for run, judged in runs):
                self.found.known["terminates"] = False
        self.found.known = dict(sorted(self.found.known.items()))
        return self.found

    @contextmanager
    def _presuming(self, presumed: dict[str, bool]) -> Iterator[None]:
        """What the search inside leaves unanswered is as presumed if it ends, and open if it is cut short."""
        try:
            yield
        except UnboundedError as error:
            self.found.open |= {question: str(error) for question in presumed if question not in self.found.known}
        else:
            self.found.known = presumed | self.found.known

    def _weigh(self, run: Execution, judged: MemoryModel, presumed: dict[str, bool]) -> None:
        """Records each presumed answer that this execution refutes."""
        known = self.found.known
        for value_of in map(self._reader, self.executions.endings(run, judged)):
            if self.filter and not self.filter.holds(value_of):
                continue
            if self.claim and self.claim.holds(value_of) != (self.quantifier == "forall"):
                known["condition"] = not presumed["condition"]
            if "race_free" not in known and judged.races().any():
                known["race_free"] = False

    def _finishes(self, run: Execution) -> bool:
        for incident in run.incidents:
            if incident.problem != Problem.BARRIER_COUNT:
                position = self.program.sites[incident.site].position
                raise InputError(f"{position}: this access can fall outside its array")
        return run.has_finished and not run.incidents

    def _hangs(self, run: Execution, judged: MemoryModel) -> bool:
        """A fair spin ends unless each word that it polls keeps, at the last, the value that it saw."""
        last = judged.writes & ~judged.overwritten().any(axis=1)
        return bool(run.laps or run.incidents) and all(
            any(last[write] and run.values[write] == run.values[index] for write in run.writes_to(act.place))
            for index, act in enumerate(run.acts)
            if act.does == Does.READ and index >= run.laps.get(act.lane, len(run.acts))
        )

    def _reader(self, cells: dict[int, int]) -> Callable[[Variable], int]:
        def value_of(variable: Variable) -> int:
            bits = int.from_bytes((variable.initial or b"")[:WORD], "little")
            if variable in self.regions:
                bits = self.world.word(0, self.regions[variable], 0, WORD).read(cells)
            return Constant(Type.I32, bits).signed

        return value_of

    def _suppose_writes(self, threads: Threads, thin_air: bool) -> None:
        """A value from thin air is one that no execution shows first, so it must come from the test's text."""
        named = {bits for claim in (self.claim, self.filter) if claim and thin_air for bits in claim.constants}
        sites = {instruction: index for index, instruction in enumerate(self.program.sites)}
        for lane, variable, write in threads.writes:
            if write in sites and write.access.combine is Op.MOVE:
                value, word = write.args[-1], self.world.word(0, self.regions[variable], 0, WORD)
                for bits in [value.bits] if isinstance(value, Constant) else named:
                    self.executions.suppose(word, lane, sites[write], bits)
