"""Hangs in a complete graph of states, under each model of who is promised to run.

The models and both kinds of fairness are those of Sorensen et al., Specifying and Testing GPU Workgroup Progress Models
(OOPSLA 2021). With weak fairness a launch hangs if it has a cycle in which every promised lane steps or is blocked.
With strong fairness it hangs only if no steps of the promised lanes lead out of that cycle.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, reduce
from heapq import merge
from itertools import product
from operator import or_

from warpsafe.classes import dataclass
from warpsafe.search.exhaustive.graph import StateGraph
from warpsafe.search.exhaustive.space.outlines import Outlines, components
from warpsafe.search.exhaustive.space.paths import Move
from warpsafe.search.exhaustive.space.states import Edge, Phases, may_start, phases_of
from warpsafe.targets.model import Fairness, Progress

Cycle = dict[int, list[Edge]]  # its states, each with its edges inside the cycle

# Each model, and those that promise a little less.
WEAKER = {
    Progress.NONE: (),
    Progress.HSA: (Progress.NONE,),
    Progress.OBE: (Progress.NONE,),
    Progress.HSA_OBE: (Progress.HSA, Progress.OBE),
    Progress.LOBE: (Progress.HSA_OBE,),
    Progress.FAIR: (Progress.LOBE,),
}


@dataclass(frozen=True)
class Promise:
    progress: Progress
    fairness: Fairness
    resident: int
    starts_in_order: bool = False
    fills_room: bool = False  # a group for which there is room does start
    starves_subgroups: bool = False
    clings: bool = False  # the loads that may stay stale do

    @property
    def name(self) -> str:
        model = "unfair" if self.progress is Progress.NONE else self.progress.replace("-", "_")
        return f"{model}_strong" if self.fairness is Fairness.STRONG else model


class Hangs:
    def __init__(self, graph: StateGraph) -> None:
        self.graph, self.world = graph, graph.world
        self._everything = dict(enumerate(graph.edges))
        self._outlines = Outlines(graph.space)
        self._owed, self._admitted = cache(self._find_owed), cache(self._find_admitted)
        self._found: dict[Promise, Cycle | None] = {}
        self._reachable: dict[tuple[int, bool], set[int]] = {}

    def find(self, promise: Promise) -> Cycle | None:
        if promise not in self._found:
            self._found[promise] = self._find(promise)
        return self._found[promise]

    def _find(self, promise: Promise) -> Cycle | None:
        """Groups neither start nor finish within a cycle, so the same lanes are promised all through it."""
        is_strong = promise.fairness is Fairness.STRONG
        search = self._inescapable if is_strong else self._fair
        catalogue = self._outlines.if_clinging if promise.clings else self._outlines.if_fresh
        suspects = []
        for phases, outlines in catalogue.items():
            promised = self._promised(phases, promise)
            for (leaving, starved), firsts in outlines.items():
                if not promised & (leaving if is_strong else starved):
                    suspects.append(firsts)
        for first in merge(*suspects):
            if first in self._within(promise):
                cycle = _inside(self._everything, self._outlines.components[first])
                promised = self._promised(phases_of(self.graph.states[first].frames), promise)
                if found := search(cycle, promise, promised):
                    return found
        return None

    def ending_models(self) -> set[tuple[Progress, Fairness]]:
        """Those under which the launch always ends."""
        resident = self.graph.model.resident
        return {model for model in product(Progress, Fairness) if not self.find(Promise(*model, resident))}

    def _within(self, promise: Promise) -> set[int] | dict[int, list[Edge]]:
        """The states that can be reached with the promise's room and order of starting."""
        limits, model = (promise.resident, promise.starts_in_order), self.graph.model
        if limits == (model.resident, model.starts_in_order):
            return self._everything
        if limits not in self._reachable:
            reached, pending = {0}, [0]
            while pending:
                targets = {target for target, _ in self._edges(pending.pop(), promise)} - reached
                reached |= targets
                pending += targets
            self._reachable[limits] = reached
        return self._reachable[limits]

    def _edges(self, number: int, promise: Promise) -> list[Edge]:
        state = self.graph.states[number]
        startable = may_start(phases_of(state.frames), promise.resident, promise.starts_in_order)
        allowed = {group for group, frame in enumerate(state.frames) if frame}.union(startable)
        return [(target, move) for target, move in self.graph.edges[number] if move.frame.group in allowed]

    def _promised(self, phases: Phases, promise: Promise) -> int:
        """The lanes that are promised steps."""
        if promise.starves_subgroups:
            return 0
        admitted = self._admitted(phases, promise.resident, promise.starts_in_order) if promise.fills_room else 0
        return self._owed(phases)[promise.progress] | admitted

    def _find_owed(self, phases: Phases) -> dict[Progress, int]:
        lanes = list(map(self.world.lanes_of, range(len(phases))))
        unfinished = [own for own, is_running in zip(lanes, phases, strict=True) if is_running is not False]
        started = sum(own for own, is_running in zip(lanes, phases, strict=True) if is_running is not None)
        lowest = unfinished[0] if unfinished else 0
        return {
            Progress.NONE: 0,
            Progress.HSA: lowest,
            Progress.OBE: started,
            Progress.HSA_OBE: lowest | started,
            Progress.LOBE: (1 << started.bit_length()) - 1,
            Progress.FAIR: sum(unfinished),
        }

    def _find_admitted(self, phases: Phases, resident: int, in_order: bool) -> int:
        """The lanes of the groups that can start."""
        return sum(map(self.world.lanes_of, may_start(phases, resident, in_order)))

    def _teams(self, promise: Promise) -> list[int]:
        """Sets of lanes that take fair turns among themselves, whenever any of them runs."""
        teams: dict[object, int] = {}
        for lane, home in enumerate(self.world.homes):
            team = home if promise.starves_subgroups else home[0]
            teams[team] = teams.get(team, 0) | 1 << lane
        return list(teams.values())

    def _inescapable(self, cycle: Cycle, promise: Promise, promised: int) -> Cycle | None:
        """Where nobody is promised steps, any one team may get them all."""
        for lanes in [promised] if promised else self._teams(promise):
            steps = {
                number: [
                    (target, move)
                    for target, move in self._edges(number, promise)
                    if move.stepped & lanes and _lasts(move, promise)
                ]
                for number in cycle
            }
            for found in _cycles(steps):
                if all(len(found[number]) == len(steps[number]) for number in found):
                    return found
        return None

    def _fair(self, cycle: Cycle, promise: Promise, promised: int) -> Cycle | None:
        """A part of the cycle that starves no promised lane, and no lane whose team runs in it."""
        pending = list(_cycles(_only(cycle, lambda move: _lasts(move, promise))))
        while pending:
            found = pending.pop()
            stepped = _union(move.stepped for edges in found.values() for _, move in edges)
            starved = ~stepped & ~_union(~self._enabled(number, promise) for number in found)
            if starved & promised:
                continue
            unfair = sum(team for team in self._teams(promise) if team & starved and team & stepped)
            if not unfair:
                return found
            pending += _cycles(_only(found, lambda move: not move.stepped & unfair))  # noqa: B023
        return None

    def _enabled(self, number: int, promise: Promise) -> int:
        frames = self.graph.states[number].frames
        admitted = self._admitted(phases_of(frames), promise.resident, promise.starts_in_order)
        return admitted | self.graph.moves.enabled_in(frames)


def least(models: set[tuple[Progress, Fairness]]) -> tuple[str, ...]:
    """The names of those that promise no more than any other does. Strong fairness is the greater promise."""
    return tuple(
        Promise(progress, fairness, 0).name
        for fairness, progress in product(Fairness, Progress)
        if (progress, fairness) in models and not any((weaker, fairness) in models for weaker in WEAKER[progress])
        if fairness is Fairness.WEAK or (progress, Fairness.WEAK) not in models
    )


def _lasts(move: Move, promise: Promise) -> bool:
    return move.clings if promise.clings else move.is_fresh


def _only(cycle: Cycle, is_kept: Callable[[Move], bool]) -> Cycle:
    return {number: [(target, move) for target, move in edges if is_kept(move)] for number, edges in cycle.items()}


def _union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def _cycles(edges: dict[int, list[Edge]]) -> Iterator[Cycle]:
    """The strongly connected components that have an edge."""
    cycles = (_inside(edges, component) for component in components(edges))
    return (cycle for cycle in cycles if any(cycle.values()))


def _inside(edges: dict[int, list[Edge]], component: list[int]) -> Cycle:
    states = set(component)
    return {number: [(target, move) for target, move in edges[number] if target in states] for number in component}
