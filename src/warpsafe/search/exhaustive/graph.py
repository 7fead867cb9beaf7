"""Explores every state of a launch, breadth first, so that the first error comes with a shortest way to it."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import NamedTuple

from warpsafe.classes import dataclass
from warpsafe.engine.arrangement import Arrangement
from warpsafe.engine.program import Program
from warpsafe.engine.records import Event, Incident, Site
from warpsafe.engine.stepper import Frame
from warpsafe.ir import Op
from warpsafe.launch import Launch, Memory
from warpsafe.search.assumed import assumption_of
from warpsafe.search.exhaustive.contention import Contention, is_signal
from warpsafe.search.exhaustive.delays import Delays
from warpsafe.search.exhaustive.dependencies import Dependencies
from warpsafe.search.exhaustive.moves import Move, Moves, OutOfBudgetError, clinging_sites
from warpsafe.search.exhaustive.snapshot import Snapshot
from warpsafe.search.exhaustive.views import Lag, Slack, Views, is_sequential_fence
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
    has_caches: bool = True  # which can serve a load that is not atomic for ever
    fails_spuriously: bool = False
    arrangement: Arrangement = Arrangement.CONSECUTIVE


class State(NamedTuple):
    frames: tuple[Frame | None, ...]  # None for a group that has not started
    memory: Snapshot
    is_suspect: bool = False  # an error came on the way here, which counts once every delayed access has been made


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
        pauses = _other_pauses(program, model)
        self.world = World(program, launch, model.width, model.independent, pauses, model.arrangement)
        self.slack: Slack | None = None
        self.contention = Contention(self.world, assumes_the_worst=not reduces)
        self.states: list[State] = []
        self.edges: list[list[Edge]] = []
        self.parents: list[tuple[int, Move] | None] = []
        self.failure: Failure | None = None
        self.warnings: dict[tuple[int, int, int], Failure] = {}  # by `kind_of`
        self.assumptions: dict[tuple[int, int, int], Incident] = {}  # likewise
        self.is_complete = False

    def widened(self, slack: Slack, judge: Judge) -> "Graph":
        """A graph of the same launch that is yet to be explored, and shares all that this one has learned."""
        wide = copy(self)
        wide.slack, wide.judge, wide.failure, wide.warnings, wide.is_complete = slack, judge, None, {}, False
        wide.assumptions = {}
        return wide

    def explore(self, budget: int, advance: Callable[[int], None] = lambda steps: None) -> "Graph":
        model, slack = self.model, self.slack
        dependencies = Dependencies(self.world, holds_updates=slack.holds_updates) if slack else None
        clinging = clinging_sites(self.world, stale_volatile=model.stale_volatile) if model.has_caches else set()
        try:
            while not (self.is_complete or self.failure):
                views = Views(self.world, self.contention, model.lag, slack)
                delays = Delays(views, dependencies) if dependencies else None
                self.moves = Moves(views, delays, clinging, serial=model.serial, reduces=self.reduces, budget=budget)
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
        first, assumed = State((None,) * self.world.group_count, self.moves.views.first()), self._learned()
        self.states, self.edges, self.parents, self.warnings = [first], [], [None], {}
        numbers, last = {first: 0}, None
        for number, state in enumerate(self.states):
            if last is None and self._learned() > assumed:
                last = 2 * number + LEAST_BETWEEN_RESTARTS
            if number == last or not self._accepts(number, state):
                return
            edges = []
            for group, move in self._moves(state):
                is_suspect = state.is_suspect or self._is_error(number, move)
                if is_suspect and not move.memory.delayed:
                    self.failure = Failure([*self.events_to(number), *move.events], move.incidents)
                    return
                frame = move.frame if self.moves.views.is_running(move.memory, group) else FINISHED
                following = State((*state.frames[:group], frame, *state.frames[group + 1 :]), move.memory, is_suspect)
                target = numbers.setdefault(following, len(numbers))
                if target == len(self.states):
                    self.states.append(following)
                    self.parents.append((number, move))
                edges.append(Edge(target, move, group))
            self.edges.append(edges)
            self.moves.spend(STEPS_PER_EDGE * len(edges))
            if number % 256 == 0:
                advance(self.world.stepper.steps)
        self.is_complete = self._learned() == assumed

    def _learned(self) -> int:
        """It grows with all that an attempt takes for granted. A wide one also guesses from the values written."""
        return len(self.contention.found) + (sum(map(len, self.contention.written.values())) if self.slack else 0)

    def _is_error(self, state: int, move: Move) -> bool:
        if move.incidents and self.judge.is_error(move.incidents):
            return True
        for incident in move.incidents:
            if assumption_of(self.world.program, incident):
                self.assumptions.setdefault(kind_of(incident), incident)
            elif kind_of(incident) not in self.warnings:
                self.warnings[kind_of(incident)] = Failure([*self.events_to(state), *move.events], (incident,))
        return False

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
                moves = self.moves.of(frame, state.memory) if frame is not FINISHED else []
            for move in moves:
                yield group, move


def kind_of(incident: Incident) -> tuple[int, int, int]:
    return incident.problem, incident.site, incident.other_site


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
        or (site.op == Op.MAY_FAIL and model.fails_spuriously)
        or (can_lag and is_sequential_fence(site))
    ]
