"""Whether a write that overtakes an earlier access of its lane could make any difference.

It gives an execution that the graph lacks only by closing a cycle: each lane on the cycle accesses one contended word
and later writes the next. Coherence keeps a lane's accesses to one word in order, so the words must form a cycle too.
A compare-and-swap that fails counts as a write, since the graph has it read the newest value.
"""

from collections import defaultdict
from collections.abc import Hashable
from functools import cache
from graphlib import CycleError, TopologicalSorter

from warpsafe.engine.records import SyncKind
from warpsafe.engine.stepper import Synchronization, bits
from warpsafe.ir import Op, Order
from warpsafe.ir.ops import CONVERGENT, COUNTED
from warpsafe.search.exhaustive.graph import StateGraph
from warpsafe.search.exhaustive.space.paths import Move
from warpsafe.search.exhaustive.space.views import PreparedAccess
from warpsafe.search.world import World


def can_matter(graph: StateGraph) -> bool:
    raced = graph.contention.found.raced
    if len(raced) < 2 and not (raced and unordered_spaces(graph.world)):
        return False
    precedence = CellOrder(graph.world, raced)
    after = cache(precedence.after)
    touched, pending = [-1] * len(graph.states), {0}  # -1 for a state that has not been reached
    touched[0] = 0
    while pending and not precedence.has_cycle():
        for state in range(min(pending), len(touched)):
            if state in pending:
                pending.remove(state)
                for target, move in graph.edges[state]:
                    now = after(move, touched[state]) | max(touched[target], 0)
                    if now != touched[target]:
                        touched[target] = now
                        pending.add(target)
    return precedence.has_cycle()


class CellOrder:
    """Learns which contended cells are accessed before which are written.

    It follows which lane has accessed which cell, as a set with a bit for each pair. The set has three planes, by what
    the lane's group has passed since: nothing; a loose meeting, after which another lane's write to the same word may
    still come before the access; or a full barrier.
    """

    def __init__(self, world: World, raced: set[int]) -> None:
        self.world, self._unordered = world, unordered_spaces(world)
        self._first_bits = {cell: index * world.lane_count for index, cell in enumerate(raced)}
        self._plane_size = len(raced) * world.lane_count
        self._every_cell = bits(self._first_bits.values())  # times a set of lanes
        teams = _teams(world)
        self._teams = [bits(other for other, theirs in enumerate(teams) if theirs == own) for own in teams]
        # A subgroup operation leaves no record of its meeting.
        meets_unseen = world.independent and any(
            each.op in CONVERGENT and each.op != Op.BARRIER for each in world.sites
        )
        self._first_plane = self._plane_size if meets_unseen else 0
        self._earlier: defaultdict[int, int] = defaultdict(int)  # by cell: what was touched before a write to it

    def after(self, move: Move, touched: int) -> int:
        for step in move.steps:
            for access, _ in step.accesses:
                touched = self._after_access(access, touched)
            for sync in step.syncs:
                if sync.kind != SyncKind.FENCE:
                    touched = self._after_meeting(sync, move.frame.group, touched)
        return touched

    def has_cycle(self) -> bool:
        lanes = (1 << self.world.lane_count) - 1
        earlier_cells = {
            cell: [other for other, first in self._first_bits.items() if touched >> first & lanes]
            for cell, touched in self._earlier.items()
        }
        try:
            TopologicalSorter(earlier_cells).prepare()
        except CycleError:
            return True
        return False

    def _after_access(self, access: PreparedAccess, touched: int) -> int:
        cells = [cell for cell in access.word.cells if cell in self._first_bits]
        if not cells:
            return touched
        lane, own_cells = access.event.lane, bits(self._first_bits[cell] for cell in cells)
        if access.site.op != Op.LOAD:
            team, loose = self._teams[lane], touched >> self._plane_size
            anywhere = touched | loose | loose >> self._plane_size
            earlier = anywhere & team * (self._every_cell ^ own_cells)
            if access.word.space & self._unordered:
                earlier |= loose & (team ^ 1 << lane) * own_cells
            for cell in cells:
                self._earlier[cell] |= earlier
        return touched | own_cells << lane + self._first_plane

    def _after_meeting(self, sync: Synchronization, group: int, touched: int) -> int:
        own, size = self.world.lanes_of(group) * self._every_cell, self._plane_size
        passing = (touched | touched >> size) & own
        return touched & ~(own | own << size) | passing << size * (2 if self._orders_all(sync, group) else 1)

    def _orders_all(self, sync: Synchronization, group: int) -> bool:
        site, written = self.world.sites[sync.site], self.world.program.written_spaces
        is_whole = site.op == Op.BARRIER and bits(sync.lanes) == self.world.lanes_of(group)
        return is_whole and site.order & Order.ACQ_REL == Order.ACQ_REL and site.spaces & written == written


def unordered_spaces(world: World) -> int:
    """Those whose accesses some meeting of lanes puts one after the other, without ordering them in memory."""
    spaces = 0
    for site in world.sites[1:]:
        is_barrier = site.op == Op.BARRIER or site.op in COUNTED
        if is_barrier or (site.op in CONVERGENT and world.independent):
            spaces |= ~site.spaces
    return spaces


def _teams(world: World) -> list[Hashable]:
    """Barriers, subgroup operations and lockstep carry order from lane to lane, so such lanes count as one."""
    operations = {site.op for site in world.sites[1:]}
    if not operations.isdisjoint({Op.BARRIER, *COUNTED}):
        return [group for group, _ in world.homes]
    if not (world.independent and operations.isdisjoint(CONVERGENT)):
        return list(world.homes)
    return list(range(world.lane_count))
