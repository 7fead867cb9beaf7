"""Hangs in a complete graph of states, under each model of who is promised to run.

The models and both kinds of fairness are those of Sorensen et al., Specifying and Testing GPU Workgroup Progress Models
(OOPSLA 2021). With weak fairness a launch hangs if it has a cycle in which every promised lane steps or is blocked.
With strong fairness it hangs only if no steps of the promised lanes lead out of that cycle.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import product
from operator import or_

from warpsafe.classes import dataclass
from warpsafe.passes.graph import components
from warpsafe.search.exhaustive.graph import FINISHED, Edge, Graph, State, may_start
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
    def __init__(self, graph: Graph) -> None:
        self.graph, self.world = graph, graph.world
        self._everything = dict(enumerate(graph.edges))
        self._cycles = sorted(_cycles(self._everything), key=min)
        self._found: dict[Promise, Cycle | None] = {}
        self._reachable: dict[tuple[int, bool], set[int]] = {}

    def find(self, promise: Promise) -> Cycle | None:
        if promise not in self._found:
            self._found[promise] = self._find(promise)
        return self._found[promise]

    def _find(self, promise: Promise) -> Cycle | None:
        """Groups neither start nor finish within a cycle, so the same lanes are promised all through it."""
        for cycle in self._cycles:
            first = next(iter(cycle))
            if first in self._within(promise):
                search = self._inescapable if promise.fairness is Fairness.STRONG else self._fair
                if found := search(cycle, promise, self._promised(self.graph.states[first], promise)):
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
                targets = {edge.target for edge in self._edges(pending.pop(), promise)} - reached
                reached |= targets
                pending += targets
            self._reachable[limits] = reached
        return self._reachable[limits]

    def _edges(self, number: int, promise: Promise) -> list[Edge]:
        state = self.graph.states[number]
        startable = may_start(state, promise.resident, promise.starts_in_order)
        return [edge for edge in self.graph.edges[number] if state.frames[edge.group] or edge.group in startable]

    def _promised(self, state: State, promise: Promise) -> int:
        if promise.starves_subgroups:
            return 0
        unfinished = [group for group, frame in enumerate(state.frames) if frame is not FINISHED]
        started = [group for group, frame in enumerate(state.frames) if frame]
        groups = {
            Progress.NONE: [],
            Progress.HSA: unfinished[:1],
            Progress.OBE: started,
            Progress.HSA_OBE: unfinished[:1] + started,
            Progress.LOBE: list(range(max(started, default=-1) + 1)),
            Progress.FAIR: unfinished,
        }[promise.progress]
        admitted = may_start(state, promise.resident, promise.starts_in_order) if promise.fills_room else []
        return sum(map(self.world.lanes_of, {*groups, *admitted}))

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
                    each for each in self._edges(number, promise) if each.move.stepped & lanes and _lasts(each, promise)
                ]
                for number in cycle
            }
            for found in _cycles(steps):
                if all(len(found[number]) == len(steps[number]) for number in found):
                    return found
        return None

    def _fair(self, cycle: Cycle, promise: Promise, promised: int) -> Cycle | None:
        """A part of the cycle that starves no promised lane, and no lane whose team runs in it."""
        pending = list(_cycles(_only(cycle, lambda edge: _lasts(edge, promise))))
        while pending:
            found = pending.pop()
            stepped = _union(edge.move.stepped for edges in found.values() for edge in edges)
            starved = ~stepped & ~_union(~self._enabled(number, promise) for number in found)
            if starved & promised:
                continue
            unfair = sum(team for team in self._teams(promise) if team & starved and team & stepped)
            if not unfair:
                return found
            pending += _cycles(_only(found, lambda edge: not edge.move.stepped & unfair))  # noqa: B023
        return None

    def _enabled(self, number: int, promise: Promise) -> int:
        state = self.graph.states[number]
        starting = map(self.world.lanes_of, may_start(state, promise.resident, promise.starts_in_order))
        return sum(starting) + sum(self.graph.moves.enabled(frame) for frame in state.frames if frame)


def least(models: set[tuple[Progress, Fairness]]) -> tuple[str, ...]:
    """The names of those that promise no more than any other does. Strong fairness is the greater promise."""
    return tuple(
        Promise(progress, fairness, 0).name
        for fairness, progress in product(Fairness, Progress)
        if (progress, fairness) in models and not any((weaker, fairness) in models for weaker in WEAKER[progress])
        if fairness is Fairness.WEAK or (progress, Fairness.WEAK) not in models
    )


def _lasts(edge: Edge, promise: Promise) -> bool:
    return edge.move.clings if promise.clings else edge.move.is_fresh


def _only(cycle: Cycle, is_kept: Callable[[Edge], bool]) -> Cycle:
    return {number: list(filter(is_kept, edges)) for number, edges in cycle.items()}


def _union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def _cycles(edges: dict[int, list[Edge]]) -> Iterator[Cycle]:
    """The strongly connected components that have an edge."""

    def targets(number: int) -> Iterable[int]:
        return edges if number < 0 else [edge.target for edge in edges[number] if edge.target in edges]

    for component in [list(edges)] if len(edges) == 1 else components(-1, targets):
        members = set(component)
        cycle = {number: [edge for edge in edges.get(number, ()) if edge.target in members] for number in component}
        if any(cycle.values()):
            yield cycle
