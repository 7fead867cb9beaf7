"""Explores every state of a launch, breadth first, so that the first error comes with a shortest way to it.

An attempt takes for granted what `contention` has learned so far, and is made again if it learns more. A complete graph
has every execution that its `Views` allow; `widening` covers those that they do not.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache
from typing import NamedTuple

from warpsafe.classes import dataclass
from warpsafe.engine.arrangement import Arrangement
from warpsafe.engine.program import Program
from warpsafe.engine.records import Event, Incident, Site
from warpsafe.ir import Op
from warpsafe.launch import Launch, Memory
from warpsafe.search.assumed import assumption_of
from warpsafe.search.exhaustive.contention import Contention, is_signal
from warpsafe.search.exhaustive.dependencies import Dependencies
from warpsafe.search.exhaustive.forecast import Forecast, extent
from warpsafe.search.exhaustive.space.batches import LaneBatches, clinging_sites
from warpsafe.search.exhaustive.space.budget import OutOfBudgetError, StepBudget
from warpsafe.search.exhaustive.space.delays import Delays
from warpsafe.search.exhaustive.space.moves import Moves
from warpsafe.search.exhaustive.space.paths import Move
from warpsafe.search.exhaustive.space.states import Edge, LaunchState, StateSpace
from warpsafe.search.exhaustive.space.views import Lag, Slack, Views, is_sequential_fence
from warpsafe.search.world import Values, World

STEPS_PER_STATE, STEPS_PER_EDGE = 10_000, 4_000  # mostly for the memory that they take
LEAST_BETWEEN_RESTARTS = 32  # states
STATES_PER_REVIEW = 16  # of the budget, and of what has been learned
STATES_PER_ADVANCE = 256  # of the progress bar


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


class Counterexample(NamedTuple):
    events: list[Event]  # from the start
    incidents: tuple[Incident, ...] = ()
    complaint: str = ""  # about the final memory


class Judge(NamedTuple):
    """Says whether incidents, or the memory at the end, make an execution a failure."""

    is_error: Callable[[tuple[Incident, ...]], bool]
    complaint: Callable[[Memory], str | None] | None = None


@contextmanager
def without_collection() -> Iterator[None]:
    """A search keeps nearly all that it makes, so the garbage collector would only go through it again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class StateGraph:
    """Without `reduces`, any lane may run between any two accesses to memory that is shared."""

    def __init__(self, program: Program, launch: Launch, model: Model, judge: Judge, *, reduces: bool = True) -> None:
        self.model, self.judge, self.reduces = model, judge, reduces
        pauses = _other_pauses(program, model)
        self.world = World(program, launch, model.width, model.independent, pauses, model.arrangement)
        self.slack: Slack | None = None
        self.contention = Contention(self.world, assumes_the_worst=not reduces)
        self.failure: Counterexample | None = None
        self.warnings: dict[tuple[int, int, int], Counterexample] = {}  # by `kind_of`
        self.assumptions: dict[tuple[int, int, int], Incident] = {}  # likewise
        self.is_complete = False
        self.shortfall = ""  # if it has no failure and is not complete

    @property
    def states(self) -> list[LaunchState]:
        return self.space.states

    @property
    def edges(self) -> list[list[Edge]]:
        return self.space.edges

    def widened(self, slack: Slack, judge: Judge) -> "StateGraph":
        """A graph of the same launch that is yet to be explored, and shares all that this one has learned."""
        wide = copy(self)
        wide.slack, wide.judge, wide.failure, wide.warnings, wide.is_complete = slack, judge, None, {}, False
        wide.assumptions = {}
        return wide

    @without_collection()
    def explore(
        self, steps: int, advance: Callable[[int], None] = lambda steps: None, *, looks_ahead: bool = True
    ) -> "StateGraph":
        """Until the stepper has counted so many steps. For `looks_ahead`, see `StepBudget`."""
        budget = StepBudget(self.world.stepper, steps, looks_ahead=looks_ahead)
        model, slack = self.model, self.slack
        dependencies = Dependencies(self.world, holds_updates=slack.holds_updates) if slack else None
        clinging = clinging_sites(self.world, stale_volatile=model.stale_volatile) if model.has_caches else set()
        try:
            while not (self.is_complete or self.failure):
                views = Views(self.world, self.contention, model.lag, slack)
                delays = Delays(views, dependencies) if dependencies else None
                self.moves = Moves(
                    LaneBatches(views, delays, clinging, budget, serial=model.serial, reduces=self.reduces)
                )
                self._search(advance)
                if len(self.contention.found.raced) > len(views.watch.raced):
                    self.failure = None  # those words carried no order, so the race may be false
        except OutOfBudgetError as error:
            self.shortfall = str(error) or f"the budget ran out {extent(self.space)}"
        self.space.close()
        return self

    def events_to(self, state: int) -> list[Event]:
        return [event for move in self.space.moves_to(state) for event in move.events]

    def outcomes(self) -> Iterator[Memory]:
        """What the arguments can hold at the end."""
        return (self.world.memory(state.memory.values) for state in self.states if not state.memory.live)

    def _search(self, advance: Callable[[int], None]) -> None:
        """One attempt, which stops a while after it learns of contention that it did not allow for."""
        self.space = StateSpace(self.moves, self.model.resident, self.model.starts_in_order)
        self.warnings = {}
        is_error, complaint = cache(self._is_error), cache(self._complaint)
        states, edges, budget = self.states, self.edges, self.moves.budget
        forecast = Forecast(self.space)
        assumed, last = self._learned(), None
        while (done := len(edges)) < len(states):
            if last is None and self._learned() > assumed:
                last = max(2 * done, LEAST_BETWEEN_RESTARTS)
            if last is not None and done >= last:
                return
            for number in range(done, min(done + STATES_PER_REVIEW, len(states))):
                memory = states[number].memory
                if not memory.live and complaint(memory.values):
                    self.failure = Counterexample(self.events_to(number), complaint=complaint(memory.values))
                    return
                if move := self.space.expand_next(is_error):
                    self.failure = Counterexample([*self.events_to(number), *move.events], move.incidents)
                    return
            budget.spend(STEPS_PER_STATE * (len(edges) - done) + STEPS_PER_EDGE * sum(map(len, edges[done:])))
            forecast.review()
            if done // STATES_PER_ADVANCE < len(edges) // STATES_PER_ADVANCE:
                advance(self.world.stepper.steps)
        self.is_complete = self._learned() == assumed

    def _learned(self) -> int:
        """It grows with all that an attempt takes for granted. A wide one also guesses from the values written."""
        return len(self.contention.found) + (sum(map(len, self.contention.written.values())) if self.slack else 0)

    def _is_error(self, move: Move) -> bool:
        """The move has incidents, and leaves the state that is being expanded. Notes those that are no error."""
        if self.judge.is_error(move.incidents):
            return True
        for incident in move.incidents:
            if assumption_of(self.world.program, incident):
                self.assumptions.setdefault(kind_of(incident), incident)
            elif kind_of(incident) not in self.warnings:
                self.warnings[kind_of(incident)] = Counterexample(
                    [*self.events_to(len(self.edges)), *move.events], (incident,)
                )
        return False

    def _complaint(self, values: Values) -> str:
        """About the memory at the end."""
        return (self.judge.complaint and self.judge.complaint(self.world.memory(values))) or ""


def kind_of(incident: Incident) -> tuple[int, int, int]:
    return incident.problem, incident.site, incident.other_site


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
