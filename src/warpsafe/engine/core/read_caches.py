"""Loads that go through a cache which writes do not update, so that happens-before is not enough for them.

A read-only load, such as `__ldg`, races with every write of its word in the launch; one of a CUDA surface or texture,
with every earlier write. A load of an OpenCL image races with its own lane's store, unless a fence or barrier for
images lies between.
"""

from typing import TYPE_CHECKING

from cython import NULL, cast, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core.c import i64, u64
    from warpsafe.engine.core.pools import HashTable
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.layouts import LaneTouch
    from warpsafe.engine.records import Problem, Site
    from warpsafe.ir.ops import Scope, Space

LANE_BITS: int = 32


class ReadCaches:
    state: RunState
    readers: HashTable  # by cell: the site and the lane of its last read-only load
    writers: HashTable  # likewise, of its last write
    write_ticks: HashTable  # by cell of an image
    fence_ticks: HashTable  # by lane

    def __init__(self, state: RunState) -> None:
        self.state, self.readers, self.writers = state, HashTable(), HashTable()
        self.write_ticks, self.fence_ticks = HashTable(), HashTable()

    def is_full(self) -> bool:
        return self.readers.full or self.writers.full or self.write_ticks.full or self.fence_ticks.full

    def observe(self, touch: pointer[LaneTouch]) -> None:
        state = self.state
        site, region = state.sites + touch.site, state.regions + touch.region
        party = touch.site << LANE_BITS | state.lane_number(touch.lane)
        for part in range(site.size >> region.granule_shift):
            cell = touch.word + (part << region.granule_shift)
            if touch.writes:
                self._report(touch, self.readers.get(cell))
                self.writers.put(cell, party)
                if region.space == Space.IMAGE:
                    self.write_ticks.put(cell, state.group.tick)
            elif site.is_read_only:
                self._report(touch, self.writers.get(cell))
                if region.space != Space.IMAGE:
                    self.readers.put(cell, party)
            elif site.needs_own_fence and self._lacks_fence(cell, state.lane_number(touch.lane)):
                self._report(touch, self.writers.get(cell))

    def fence(self, site: pointer[Site]) -> None:
        state = self.state
        if self.write_ticks.count and site.spaces & Space.IMAGE:
            state.group.tick += 1
            for k in range(state.count):
                self.fence_ticks.put(state.lane_number(state.active[k]) + 1, state.group.tick)

    def _lacks_fence(self, cell: u64, lane: int) -> bool:
        state = self.state
        images: int = Space.IMAGE >> 1
        barrier: int = max(state.barrier_ticks(Scope.WORKGROUP)[images], state.barrier_ticks(Scope.SUBGROUP)[images])
        fenced: int = max(barrier, cast(i64, self.fence_ticks.get(lane + 1)))
        return _lane_of(self.writers.get(cell)) == lane and cast(i64, self.write_ticks.get(cell)) >= fenced

    def _report(self, touch: pointer[LaneTouch], other: u64) -> None:
        if other:
            incident = self.state.report(Problem.RACE, touch.site, touch.lane, other >> LANE_BITS, _lane_of(other))
            if incident != NULL:
                incident.region, incident.offset = touch.region, touch.offset


def _lane_of(party: u64) -> int:
    return party & (cast(u64, 1) << LANE_BITS) - 1
