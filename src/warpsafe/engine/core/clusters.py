"""Finds accesses to the shared memory of a group that may not have started, or may have ended.

A group knows that the others of its cluster have started once it has passed the cluster's barrier. Each access must
also come before the end of some lane of the group that owns the memory. A relaxed atomic that the owner may poll can
show that by its value alone, so it is a fault only in a run in which it does come too late.
"""

from typing import TYPE_CHECKING

from cython import NULL, cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.c import i32, u8, u64
    from warpsafe.engine.core.clocks import Clocks
    from warpsafe.engine.core.pools import HashTable, RecordPool
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.layouts import GroupHead, Visit
    from warpsafe.engine.records import Problem, Status
    from warpsafe.ir.ops import Order, Space


class Clusters:
    state: RunState
    clocks: Clocks
    visits: RecordPool
    known_visits: HashTable  # by lane and rank

    def __init__(self, state: RunState, clocks: Clocks) -> None:
        self.state = state
        self.clocks = clocks
        self.visits = RecordPool(sizeof(Visit))
        self.known_visits = HashTable()

    def is_full(self) -> bool:
        return self.visits.full or self.known_visits.full

    def observe(self, site_index: int, lane: int, region_index: int, offset: int) -> None:
        """`lane`, of the selected subgroup, accesses the host's shared memory."""
        state = self.state
        site = self.state.sites + site_index
        host = self.state.host
        if site.is_of_cluster or host == state.group:
            return
        visit = Visit(site_index, region_index, offset, state.lane_number(lane), state.group.tick, 0)
        if not (state.group.has_met_cluster or self._has_heard_from(lane, host)):
            report_visit(state, Problem.PEER_UNSTARTED, visit, host)
        elif not host.live:
            report_visit(state, Problem.PEER_LEFT, visit, host)
        elif not site.atomic or site.order & Order.RELEASE or not state.regions[region_index].may_be_polled:
            key = cast(u64, visit.lane + 1) << 8 | host.rank
            index: int = self.known_visits.get(key)
            if index:
                visit.previous = cast(pointer[Visit], self.visits.data)[index].previous
            else:
                index = self.visits.add()
                visit.previous, host.visits = host.visits, index
                self.known_visits.put(key, index)
            cast(pointer[Visit], self.visits.data)[index] = visit

    def end_group(self) -> None:
        """The selected group has ended."""
        index: int = self.state.group.visits
        while index:
            visit = cast(pointer[Visit], self.visits.data) + index
            if not self._is_before_the_end(visit):
                report_visit(self.state, Problem.PEER_LEFT, visit[0], self.state.group)
            index = visit.previous

    def _has_heard_from(self, lane: int, host: pointer[GroupHead]) -> bool:
        state = self.state
        if state.setup.synchronizes:
            for other in range(state.group_size):
                if self.clocks.knows(lane, Space.SHARED >> 1, host.number * state.group_size + other, 1):
                    return True
        return False

    def _is_before_the_end(self, visit: pointer[Visit]) -> bool:
        state, space = self.state, Space.SHARED >> 1
        if not state.setup.synchronizes:
            return False
        for lane in range(-state.first_lane, state.group_size - state.first_lane):
            state.steps += 8
            if self.clocks.knows(lane, space, visit.lane, visit.tick):
                return True
            if self.clocks.would_know(lane, space, visit.lane, visit.tick):
                return True
        return False


def report_visit(state: RunState, problem: int, visit: Visit, host: pointer[GroupHead]) -> None:
    """The other party is the host's first lane, with the position at which it stands or has returned."""
    position = cast(pointer[i32], cast(pointer[u8], host) + state.positions_at)[0] % Status.RESTING
    lane = visit.lane - state.lane_number(0)
    incident = state.report(problem, visit.site, lane, -1, host.number * state.group_size)
    if incident != NULL:
        incident.region = visit.region
        incident.offset = visit.offset
        incident.detail = position


def group_in_cluster(state: RunState, cluster: int, rank: int) -> int:
    """Its number in the launch."""
    number: int = 0
    stride: int = 1
    for axis in range(3):
        side, count = state.cluster_sides[axis], state.geometry[3 + axis]
        number += (cluster % (count // side) * side + rank % side) * stride
        cluster = cluster // (count // side)
        rank = rank // side
        stride = stride * count
    return number
