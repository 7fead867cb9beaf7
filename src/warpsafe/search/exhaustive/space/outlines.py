"""The strongly connected components of a complete state space, sorted by what the lanes do in them.

Nearly every state of a lock lies on a cycle, in which some lane polls. Most are plainly no hang, because a lane that is
promised steps can leave at any time. An outline says enough to see that, and many components share one.
"""

from warpsafe.search.exhaustive.space.paths import Move
from warpsafe.search.exhaustive.space.states import Edge, Phases, StateSpace, phases_of

# Counting only moves that could go on for ever: the running lanes that can leave a component from every state, and
# those that could step in every state but have no step inside it.
Outline = tuple[int, int]
Catalogue = dict[Phases, dict[Outline, list[int]]]  # the first states of the components, in rising order


class Outlines:
    """A component in which no move can last has none."""

    def __init__(self, space: StateSpace) -> None:
        self._space = space
        self.components: dict[int, list[int]] = {each[0]: each for each in components(dict(enumerate(space.edges)))}
        self.if_fresh: Catalogue = {}  # where every read comes to find the newest value
        self.if_clinging: Catalogue = {}  # where those that may stay stale do
        for first in sorted(self.components):
            self._file(self.components[first], self.if_fresh, clings=False)
            if space.moves.batches.clinging:
                self._file(self.components[first], self.if_clinging, clings=True)
        if not space.moves.batches.clinging:
            self.if_clinging = self.if_fresh

    def _file(self, component: list[int], catalogue: Catalogue, *, clings: bool) -> None:
        inside = component if len(component) == 1 else set(component)
        stepped, always_leaving = 0, -1
        move: Move
        for number in component:
            leaving = 0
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
            always_enabled &= self._space.moves.enabled_in(self._space.states[number].frames)
        outline = always_leaving & always_enabled, always_enabled & ~stepped
        phases = phases_of(self._space.states[component[0]].frames)
        catalogue.setdefault(phases, {}).setdefault(outline, []).append(component[0])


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
