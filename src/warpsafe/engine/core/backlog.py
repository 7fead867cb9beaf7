"""Puts off the recording of accesses to shared memory, since the next barrier usually makes it needless.

Between two barriers, most kernels only read an array, only update it atomically, or give each lane its own element.
Such accesses cannot race with each other, nor with any before the barrier, so they are only listed. The next barrier
drops the list. The first access that may race has the list recorded in the shadow, in order, and then takes the usual
way, as do all others until the barrier. Where a loop may poll the memory, a write does enter the shadow at once,
since a hang's report names it.

There is one list, of the group that is running.
"""

from typing import TYPE_CHECKING

from cython import NULL, address, cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.c import free, i32, i64, malloc, memcpy, memset, u64
    from warpsafe.engine.core.rows import fill_evenly
    from warpsafe.engine.core.shadow import Shadow
    from warpsafe.engine.core.shapes import highest, lowest, value_at
    from warpsafe.engine.core.shortcuts import check_updates, record_plain_loads, record_plain_stores
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.layouts import Listed, RowShape
    from warpsafe.engine.records import Plane
    from warpsafe.ir.ops import Op, Space

CAPACITY: int = 512


class Backlog:
    state: RunState
    shadow: Shadow
    is_kept: bool
    entries: pointer[Listed]
    offsets: pointer[u64]  # a row for each entry, which one with a shape fills only to be recorded; then one of zeros
    lanes: pointer[i32]  # likewise
    count: int
    operation: int  # of all entries, or 0 if they differ
    barrier: int  # the tick that they follow

    def __init__(self, state: RunState, shadow: Shadow) -> None:
        self.state, self.shadow = state, shadow
        setup = self.state.setup
        self.is_kept = self.state.has_shapes and setup.shared_bytes != 0 and not setup.synchronizes
        if self.is_kept:
            self.entries = cast(pointer[Listed], malloc(CAPACITY * sizeof(Listed)))
            self.offsets = cast(pointer[u64], malloc((CAPACITY + 1) * self.state.width * sizeof(u64)))
            self.lanes = cast(pointer[i32], malloc(CAPACITY * self.state.width * sizeof(i32)))
            if self.entries == NULL or self.offsets == NULL or self.lanes == NULL:
                raise MemoryError
            memset(self.offsets + CAPACITY * self.state.width, 0, self.state.width * sizeof(u64))

    def __dealloc__(self) -> None:
        free(self.entries)
        free(self.offsets)
        free(self.lanes)

    def takes_shape(self, offsets: pointer[RowShape]) -> bool:
        """A plain access by the active lanes, at the site and in the region that the shadow has selected."""
        state, site = self.state, self.shadow.site
        if not self._is_open() or (site.op == Op.STORE and not self._gives_each_its_own(offsets)):
            return False
        entry = self._next_entry(state.count)
        entry.first = offsets.first
        entry.base = offsets.base
        entry.step = offsets.step
        entry.jump = offsets.jump
        entry.start, entry.end = lowest(state, offsets), highest(state, offsets) + site.size
        if not self._add(entry):
            return False
        if site.op == Op.STORE and self.shadow.region.may_be_polled:
            self._name_writers(offsets)
        return True

    def takes_lanes(self, offsets: pointer[u64], changes: pointer[u64], start: int, stop: int) -> bool:
        """Likewise, for a plain load or an update, anywhere in the region. Only an update has `changes`."""
        state, shadow = self.state, self.shadow
        if not self._is_open() or shadow.site.op == Op.STORE or shadow.region.has_mixed_sizes:
            return False
        entry, row = self._next_entry(stop - start), self.count * state.width
        entry.first, entry.start, entry.end = -1, 0, shadow.region.size
        if shadow.site.size != 1 << shadow.region.granule_shift or not self._add(entry):
            return False
        memcpy(self.offsets + row, offsets + start, entry.count * sizeof(u64))
        memcpy(self.lanes + row, state.active + start, entry.count * sizeof(i32))
        if shadow.site.op == Op.UPDATE and shadow.region.may_be_polled:
            self._name_changers(offsets, changes, start, stop)
        return True

    def catch_up(self) -> None:
        """Records the list. The shadow is then in use until the next barrier."""
        state, shadow = self.state, self.shadow
        self._drop_if_behind_barrier()
        self._busy_since()[0] = self.barrier + 1
        if not self.count:
            return
        subgroup = state.subgroup_index
        tick = state.group.tick
        region = shadow.region_index
        site = shadow.site_index
        for index in range(self.count):
            self._record(self.entries + index, self.offsets + index * state.width, self.lanes + index * state.width)
        self.count, state.group.tick = 0, tick
        state.select_subgroup(subgroup)
        shadow.select(region, site)

    def leave_group(self) -> None:
        self._drop_if_behind_barrier()
        if self.count and self.state.group.live:
            self.catch_up()
        self.count = 0

    def _is_open(self) -> bool:
        region = self.shadow.region
        if not self.is_kept or region.space != Space.SHARED or not region.coherent or region.has_copies:
            return False
        self._drop_if_behind_barrier()
        return self.count < CAPACITY and self._busy_since()[0] != self.barrier + 1

    def _busy_since(self) -> pointer[i64]:
        """1 + the tick of the last barrier after which the group's shadow was in use."""
        return cast(pointer[i64], self.state.frame + self.state.backlog_at)

    def _drop_if_behind_barrier(self) -> None:
        barrier = cast(pointer[i64], self.state.frame + self.state.ticks_at)[Space.SHARED >> 1]
        if barrier != self.barrier:
            self.count, self.barrier = 0, barrier

    def _gives_each_its_own(self, offsets: pointer[RowShape]) -> bool:
        """In the whole subgroup, since entries with the same shape may have different lanes."""
        size = self.shadow.site.size
        columns = self.state.columns
        lines = self.state.width >> self.state.column_bits
        by_lines: bool = offsets.step >= size and (lines == 1 or offsets.jump >= offsets.step * columns)
        return by_lines or (offsets.jump >= size and offsets.step >= offsets.jump * lines)

    def _next_entry(self, count: int) -> pointer[Listed]:
        entry, shadow = self.entries + self.count, self.shadow
        entry.op = shadow.site.op
        entry.site = shadow.site_index
        entry.region = shadow.region_index
        entry.count = count
        entry.subgroup, entry.tick = self.state.subgroup_index, self.state.group.tick
        return entry

    def _add(self, entry: pointer[Listed]) -> bool:
        if self.count and (entry.op != self.operation or entry.op == Op.STORE):
            if self.count > self.state.width:  # the shadow is quicker than so long a list
                return False
            for index in range(self.count):
                if _may_race(self.entries + index, entry):
                    return False
        self.operation = entry.op if not self.count or entry.op == self.operation else 0
        self.count += 1
        return True

    def _name_writers(self, offsets: pointer[RowShape]) -> None:
        state = self.state
        shadow = self.shadow
        shift = self.shadow.region.granule_shift
        columns = min(state.columns, state.count)
        step = offsets.step >> shift
        first = offsets.first
        epoch = shadow.first_epoch + (first << shadow.lane_shift)
        next_lane = cast(u64, 1) << shadow.lane_shift
        while first < offsets.stop:
            cells = shadow.planes + (value_at(state, offsets, first) >> shift)
            if step == 1:
                fill_evenly(cells, columns, epoch, next_lane)
            else:
                for i in range(columns):
                    cells[i * step] = epoch + i * next_lane
            first, epoch = first + columns, epoch + columns * next_lane

    def _name_changers(self, offsets: pointer[u64], changes: pointer[u64], start: int, stop: int) -> None:
        shadow = self.shadow
        active = self.state.active
        shift = self.shadow.region.granule_shift
        cells = shadow.planes + Plane.CHANGE * shadow.region.cells
        epoch = shadow.first_epoch
        lane_shift = shadow.lane_shift
        for k in range(start, stop):
            if changes[k]:
                cells[offsets[k] >> shift] = epoch + (cast(u64, active[k]) << lane_shift)

    def _record(self, entry: pointer[Listed], offsets: pointer[u64], lanes: pointer[i32]) -> None:
        state, shadow = self.state, self.shadow
        shape = RowShape(entry.base, entry.step, entry.jump, entry.first, entry.first + entry.count, False)
        if entry.first >= 0:
            for k in range(entry.count):
                lanes[k], offsets[k] = entry.first + k, value_at(state, address(shape), entry.first + k)
        state.select_subgroup(entry.subgroup)
        state.group.tick = entry.tick
        shadow.select(entry.region, entry.site)
        if entry.op != Op.UPDATE and shadow.region.has_atomics:
            for k in range(entry.count):
                shadow.check(lanes[k], offsets[k], entry.op == Op.STORE, False)
        elif entry.op == Op.LOAD:
            record_plain_loads(shadow, lanes, offsets, 0, entry.count)
        elif entry.op == Op.STORE:
            record_plain_stores(shadow, lanes, offsets, 0, entry.count)
        else:
            check_updates(shadow, lanes, offsets, self.offsets + CAPACITY * state.width, 0, entry.count)


def _may_race(old: pointer[Listed], new: pointer[Listed]) -> bool:
    if old.region != new.region or old.end <= new.start or new.end <= old.start or old.op == new.op != Op.STORE:
        return False
    is_same_shape: bool = old.base == new.base and old.step == new.step and old.jump == new.jump
    return min(old.first, new.first) < 0 or old.subgroup != new.subgroup or not is_same_shape
