"""The strongly connected components of a complete state space, sorted by what the lanes do in them.

Nearly every state of a lock lies on a cycle, in which some lane polls. Most are plainly no hang, because a lane that is
promised steps can leave at any time. An outline says enough to see that, and many components share one.
"""

from warpsafe.search.exhaustive.paths import FINISHED, Move
from warpsafe.search.exhaustive.states import Edge, Frames, StateSpace

Phases = tuple[bool | None, ...]  # for each group: whether it is running; None if it has not started
# Counting only moves that could go on for ever: a component's phases, the running lanes that can leave it from every
# state, and those that could step in every state but have no step inside it.
Outline = tuple[Phases, int, int]


class Outlines:
    """A component in which no move can last has none."""

    def __init__(self, space: StateSpace) -> None:
        self._space = space
        self.if_fresh: dict[Outline, list[list[int]]] = {}  # where every read comes to find the newest value
        self.if_clinging: dict[Outline, list[list[int]]] = {}  # where those that may stay stale do
        for component in components(dict(enumerate(space.edges))):
            self._file(component, self.if_fresh, clings=False)
            self._file(component, self.if_clinging, clings=True)

    def _file(self, component: list[int], outlines: dict[Outline, list[list[int]]], *, clings: bool) -> None:
        inside = component if len(component) == 1 else set(component)
        stepped, always_leaving = 0, -1
        for number in component:
            leaving = 0
            move: Move
            for target, move in self._space.edges[number]:
                if move.clings if clings else move.is_fresh:
                    if target in inside:
                        stepped |= move.stepped
                    else:
                        leaving |= move.stepped
            always_leaving &= leaving
        if not stepped:
            return
        always_enabled = -1
        for number in component:
            frames: Frames = self._space.states[number].frames
            always_enabled &= self._space.moves.enabled_in(frames)
        phases = tuple([None if frame is None else frame is not FINISHED for frame in frames])
        outline = phases, always_leaving & always_enabled, always_enabled & ~stepped
        outlines.setdefault(outline, []).append(component)


def components(edges: dict[int, list[Edge]]) -> list[list[int]]:
    """The strongly connected ones, each in rising order, by Tarjan's algorithm. Edges to other states are ignored."""
    found = []
    unplaced: list[int] = []
    lowest: dict[int, int] = {}  # by state: the first place in `unplaced` that it is known to reach
    placed = len(edges)
    for root in edges:
        if root in lowest:
            continue
        lowest[root] = 0
        unplaced.append(root)
        path = [(root, 0, iter(edges[root]))]
        while path:
            state, place, remaining = path[-1]
            for target, _ in remaining:
                if target in lowest:
                    if lowest[target] < lowest[state]:
                        lowest[state] = lowest[target]
                elif target in edges:
                    lowest[target] = len(unplaced)
                    path.append((target, len(unplaced), iter(edges[target])))
                    unplaced.append(target)
                    break
            else:
                path.pop()
                if lowest[state] < place:
                    parent = path[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[state])
                    continue
                component = sorted(unplaced[place:])
                del unplaced[place:]
                for each in component:
                    lowest[each] = placed
                found.append(component)
    return found
