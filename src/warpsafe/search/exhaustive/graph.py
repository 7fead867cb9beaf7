"""Explores every state of a launch, breadth first, so that the first error comes with a shortest way to it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from warpsafe.engine.program import Program
from warpsafe.engine.records import Event, Incident, Site
from warpsafe.engine.stepper import Frame
from warpsafe.ir import Op
from warpsafe.launch import Launch, Memory
from warpsafe.search.exhaustive.contention import Contention, is_signal
from warpsafe.search.exhaustive.moves import Move, Moves, OutOfBudgetError
from warpsafe.search.exhaustive.views import Lag, Snapshot, Views, is_sequential_fence
from warpsafe.search.world import World

STEPS_PER_EDGE = 4_000
FINISHED = Frame(-1, (), [], (), 0, 0)
LEAST_BETWEEN_RESTARTS = 32  # states


@dataclass(frozen=True)
class Model:
    """All of a device that decides which states can be reached."""

    width: int
    resident: int
    independent: bool = False
    serial: bool = False
    starts_in_order: bool = False
    lag: Lag = Lag.NOBODYS
    stale_volatile: bool = False


class State(NamedTuple):
    frames: tuple[Frame | None, ...]  # None for a group that has not started
    memory: Snapshot


class Edge(NamedTuple):
    target: int
    move: Move
    group: int


class Failure(NamedTuple):
    events: list[Event]  # from the start
    incidents: tuple[Incident, ...] = ()
    complaint: str = ""  # about the final memory


class Judge(NamedTuple):
    """Says whether incidents, or the memory at the end, make an execution a failure."""

    is_error: Callable[[tuple[Incident, ...]], bool]
    complaint: Callable[[Memory], str | None] | None = None


class Graph:
    """State 0 is the start. Without `reduces`, any lane may run between any two accesses to memory that is shared."""

    def __init__(self, program: Program, launch: Launch, model: Model, judge: Judge, *, reduces: bool = True) -> None:
        self.model, self.judge, self.reduces = model, judge, reduces
        self.world = World(program, launch, model.width, model.independent, _other_pauses(program, model))
        self.contention = Contention(self.world, assumes_the_worst=not reduces)
        self.states: list[State] = []
        self.edges: list[list[Edge]] = []
        self.parents: list[tuple[int, Move] | None] = []
        self.failure: Failure | None = None
        self.is_complete = False

    def explore(self, budget: int, advance: Callable[[int], None] = lambda steps: None) -> "Graph":
        try:
            while not (self.is_complete or self.failure):
                views, model = Views(self.world, self.contention, self.model.lag), self.model
                self.moves = Moves(
                    views, serial=model.serial, stale_volatile=model.stale_volatile, reduces=self.reduces, budget=budget
                )
                self._search(advance)
                if len(self.contention.found.raced) > len(views.watch.raced):
                    self.failure = None  # those words carried no order, so the race may be false
        except OutOfBudgetError:
            pass
        return self

    def events_to(self, state: int) -> list[Event]:
        return [event for move in self._moves_to(state) for event in move.events]

    def depth(self, state: int) -> int:
        return len(self._moves_to(state))

    def outcomes(self) -> Iterator[Memory]:
        """What the arguments can hold at the end."""
        return (self.world.memory(state.memory.values) for state in self.states if not state.memory.live)

    def _moves_to(self, state: int) -> list[Move]:
        moves = []
        while parent := self.parents[state]:
            state, move = parent
            moves.append(move)
        return moves[::-1]

    def _search(self, advance: Callable[[int], None]) -> None:
        """One attempt, which stops a while after it learns of contention that it did not allow for."""
        first, assumed = State((None,) * self.world.group_count, self.moves.views.first()), len(self.contention.found)
        self.states, self.edges, self.parents = [first], [], [None]
        numbers, last = {first: 0}, None
        for number, state in enumerate(self.states):
            if last is None and len(self.contention.found) > assumed:
                last = 2 * number + LEAST_BETWEEN_RESTARTS
            if number == last or not self._accepts(number, state):
                return
            edges = []
            for group, move in self._moves(state):
                if move.incidents and self.judge.is_error(move.incidents):
                    self.failure = Failure([*self.events_to(number), *move.events], move.incidents)
                    return
                frames = (
                    *state.frames[:group],
                    move.frame if move.frame.live else FINISHED,
                    *state.frames[group + 1 :],
                )
                target = numbers.setdefault(following := State(frames, move.memory), len(numbers))
                if target == len(self.states):
                    self.states.append(following)
                    self.parents.append((number, move))
                edges.append(Edge(target, move, group))
            self.edges.append(edges)
            self.moves.spend(STEPS_PER_EDGE * len(edges))
            if number % 256 == 0:
                advance(self.world.stepper.steps)
        self.is_complete = len(self.contention.found) == assumed

    def _accepts(self, number: int, state: State) -> bool:
        complain = None if state.memory.live else self.judge.complaint
        if complain and (complaint := complain(self.world.memory(state.memory.values))):
            self.failure = Failure(self.events_to(number), complaint=complaint)
        return not self.failure

    def _moves(self, state: State) -> Iterator[tuple[int, Move]]:
        startable = may_start(state, self.model.resident, self.model.starts_in_order)
        for group, frame in enumerate(state.frames):
            if frame is None:
                moves = self.moves.start(group, state.memory) if group in startable else []
            else:
                moves = self.moves.of(frame, state.memory) if frame.live else []
            for move in moves:
                yield group, move


def may_start(state: State, resident: int, in_order: bool) -> list[int]:
    waiting = [group for group, frame in enumerate(state.frames) if frame is None]
    has_room = len(state.frames) - len(waiting) - state.frames.count(FINISHED) < resident
    return waiting[: 1 if in_order else None] if has_room else []


def _other_pauses(program: Program, model: Model) -> list[int]:
    """The sites other than accesses at which it matters who comes first."""
    sites = [Site(*row) for row in program.site_table.tolist()]
    can_lag = model.lag is not Lag.NOBODYS and any(site.op == Op.LOAD and is_signal(site) for site in sites)
    return [
        index
        for index, site in enumerate(sites)
        if site.op in (Op.COUNTED_BARRIER, Op.COUNTED_ARRIVAL)
        or (site.op == Op.ACTIVE_MASK and model.independent)
        or (can_lag and is_sequential_fence(site))
    ]
