"""Finds a write that an access through the async proxy may miss (PTX ISA 8.6).

Bulk copies and matrix products reach memory by a way of their own. An ordinary write comes before them only if a proxy
fence lies between: some lane made it after the write, and before the access. An ordinary read needs no such fence, as
in every pipeline that refills a tile; and a completed access is seen by all, as PTX says.
"""

from typing import TYPE_CHECKING

from cython import NULL, cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.c import i64, u64
    from warpsafe.engine.core.clocks import Clocks
    from warpsafe.engine.core.pools import HashTable, RecordPool
    from warpsafe.engine.core.shadow import Shadow
    from warpsafe.engine.core.state import SPACES, RunState
    from warpsafe.engine.layouts import LaneTouch, ProxyFence
    from warpsafe.engine.records import Plane, Problem
    from warpsafe.ir.ops import Scope

PROXY_STEPS: int = 8


class Proxies:
    state: RunState
    shadow: Shadow
    clocks: Clocks
    fences: RecordPool
    latest: HashTable  # by lane and space: its last fence, which leads to the others
    reported: HashTable  # by the two sites

    def __init__(self, state: RunState, shadow: Shadow, clocks: Clocks) -> None:
        self.state, self.shadow, self.clocks = state, shadow, clocks
        self.fences = RecordPool(sizeof(ProxyFence))
        self.latest = HashTable()
        self.reported = HashTable()

    def is_full(self) -> bool:
        return self.fences.full or self.latest.full

    def fence(self, spaces: int) -> None:
        """By the active lanes."""
        state = self.state
        if state.is_stepping:
            return
        for space in range(SPACES):
            if (spaces & state.setup.written_spaces) >> space & 1:
                for k in range(state.count):
                    index, key = self.fences.add(), _fence_key(state.lane_number(state.active[k]), space)
                    fence = cast(pointer[ProxyFence], self.fences.data) + index
                    fence.tick, fence.previous = state.group.tick, self.latest.get(key)
                    fence.group_barrier = state.barrier_ticks(Scope.WORKGROUP)[space]
                    fence.subgroup_barrier = state.barrier_ticks(Scope.SUBGROUP)[space]
                    fence.known = self.clocks.known(state.active[k], space) if state.setup.synchronizes else 0
                    self.latest.put(key, index)
                    state.steps += PROXY_STEPS
        state.group.tick += 1

    def observe(self, touch: pointer[LaneTouch]) -> None:
        """Is told of each access through the async proxy, before the shadow is."""
        region, size = self.state.regions + touch.region, self.state.sites[touch.site].size
        for cell in range(
            touch.offset >> region.granule_shift, ((touch.offset + size - 1) >> region.granule_shift) + 1
        ):
            self._check(touch, self.shadow.last_write(cell, Plane.WRITE))
            if region.has_atomics:
                self._check(touch, self.shadow.last_write(cell, Plane.ATOMIC_WRITES))

    def _check(self, touch: pointer[LaneTouch], write: u64) -> None:
        state, site = self.state, self.shadow.site_of(write)
        if not write or state.sites[site].in_async_proxy:
            return
        writer, tick = self.shadow.lane_of(write), cast(i64, write >> self.shadow.tick_shift)
        lane, sites = touch.lane, cast(u64, touch.site) << 32 | site
        if self._has_fence(writer, writer, tick, lane) or self._has_fence(state.lane_number(lane), writer, tick, lane):
            return
        if self.reported.get(sites) or not self.shadow.is_after(lane, writer, tick):  # that is a race of the usual kind
            return
        writers_group = writer - writer % state.group_size
        for index in range(state.group_size):
            if self._has_fence(state.group_base + index, writer, tick, lane):
                return
            if writers_group != state.group_base and self._has_fence(writers_group + index, writer, tick, lane):
                return
        self.reported.put(sites, 1)
        incident = state.report(Problem.UNFENCED, touch.site, lane, site, writer)
        if incident != NULL:
            incident.region, incident.offset = touch.region, touch.offset

    def _has_fence(self, fencer: int, writer: int, tick: int, lane: int) -> bool:
        """Whether `fencer` made one that is after the write, and that `lane` is after."""
        index: int = self.latest.get(_fence_key(fencer, self.shadow.space))
        while index:
            fence = cast(pointer[ProxyFence], self.fences.data) + index
            self.state.steps += PROXY_STEPS
            if not self._follows_write(fence, fencer, writer, tick):
                return False
            if self.shadow.is_after(lane, fencer, fence.tick):
                return True
            index = fence.previous
        return False

    def _follows_write(self, fence: pointer[ProxyFence], fencer: int, writer: int, tick: int) -> bool:
        size, width = self.state.group_size, self.state.width
        if fencer == writer:
            return tick <= fence.tick
        if fencer // size == writer // size:
            is_beside: bool = fencer % size // width == writer % size // width
            if tick < fence.group_barrier or (is_beside and tick < fence.subgroup_barrier):
                return True
        return self.clocks.covers(fence.known, self.shadow.space, writer, tick)


def _fence_key(lane: int, space: int) -> int:
    return 4 * lane + space + 1
