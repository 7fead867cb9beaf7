"""Loads, stores and atomics: finds each lane's bytes, moves them, and tells the checks. A bad read gives zero, and a
bad write is dropped.

An access is held to the bounds of the variable or allocation that its address came from. One that strays into another
member of the same struct is not seen here; the front ends add their own checks for inner arrays.
"""

from typing import TYPE_CHECKING

from cython import NULL, address, cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.arithmetic import combine
    from warpsafe.engine.core.c import calloc, free, i64, u8, u64
    from warpsafe.engine.core.checks import CAREFUL_ACCESS_STEPS, Checks
    from warpsafe.engine.core.footprints import note_accesses, note_shape
    from warpsafe.engine.core.moves import load_each, load_shape, read, store_each, store_shape, update_each, write
    from warpsafe.engine.core.rows import find_offsets
    from warpsafe.engine.core.shapes import highest, lowest, shape_of
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.core.trace import word_of
    from warpsafe.engine.core.windows import window_of
    from warpsafe.engine.layouts import LaneRun, LaneTouch, RowShape
    from warpsafe.engine.records import Choice, Code, Problem, Region, RegionWindow, Site
    from warpsafe.ir.ops import Hopper, Op, Space

SCATTERED_ACCESS_STEPS: int = 40
CACHED_BYTES: int = 1 << 23


class MemoryUnit:
    state: RunState
    checks: Checks
    touch: pointer[LaneTouch]
    script: pointer[u64]  # in single steps, the caller keeps shared memory: this is what each lane finds there
    changed: bool  # by the last instruction, where other lanes can see it

    # The instruction that is running, and the region that its current lanes name.
    code: pointer[Code]
    site: pointer[Site]
    offsets: pointer[u64]
    results: pointer[u64]
    changes: pointer[u64]  # for each lane: not 0 if its update changed the word
    region: pointer[Region]
    region_index: int
    window: pointer[RegionWindow]
    data: pointer[u8]
    lane_stride: int

    def __init__(self, state: RunState) -> None:
        self.state, self.checks = state, Checks(state)
        self.touch = cast(pointer[LaneTouch], calloc(1, sizeof(LaneTouch)))
        self.offsets = cast(pointer[u64], calloc(2 * self.state.width, sizeof(u64)))
        if self.touch == NULL or self.offsets == NULL:
            raise MemoryError
        self.changes = self.offsets + self.state.width

    def __dealloc__(self) -> None:
        free(self.touch)
        free(self.offsets)
        free(self.script)

    def access(self, code: pointer[Code]) -> None:
        self.code = code
        self.site = self.state.sites + code.detail
        self.changed = False
        if self._access_shape():
            return
        self.state.row(code.a)  # the result may take the place of an operand that has a shape
        self.state.row(code.b)
        self.state.row(code.c)
        self.results = self.state.result_row(code.result)
        start: int = 0
        while start < self.state.count:
            stop = self._locate(start)
            if stop == start:
                self._access_far(start)
                start += 1
            else:
                self._access_region(start, stop)
                start = stop

    def _access_shape(self) -> bool:
        """All lanes at once, if their addresses have a shape, all are in bounds, and the checks can take them so."""
        state = self.state
        site = self.site
        addresses = shape_of(self.state, self.code.a)
        if addresses == NULL or site.op not in (Op.LOAD, Op.STORE) or not self._select(lowest(state, addresses)):
            return False
        first, base = state.active[0], addresses.base - self.window.origin
        shape = RowShape(base, addresses.step, addresses.jump, first, first + state.count, False)
        offsets = address(shape)
        low, high = lowest(state, offsets), highest(state, offsets)
        is_inside: bool = cast(u64, self.window.start) <= low <= high <= cast(u64, self.window.end - site.size)
        if not is_inside or (offsets.base | offsets.step | offsets.jump) & site.align - 1:
            return False
        self._find_data()
        if self.region.writable and not self.checks.takes_shape(offsets):
            return False
        if self.region.footprint:
            note_shape(state, self.region, self.code.detail, offsets)
        offsets.step += self.lane_stride
        offsets.jump += self.lane_stride * state.columns
        if site.op == Op.LOAD:
            load_shape(state, self.code, self.data, offsets)
        else:
            store_shape(state, self.code, self.data, offsets)
            self.changed = not self.lane_stride
        return True

    def _select(self, bits: u64) -> bool:
        """The region that an address names. Returns whether the instruction can use any of it."""
        window, site = window_of(self.state, self.site, bits), self.site
        self.window = window
        self.region_index = window.region
        self.region = self.state.regions + window.region
        return window.end - window.start >= site.size and (site.op == Op.LOAD or self.region.writable != 0)

    def _locate(self, start: int) -> int:
        """Selects the region that the active lane `start` names, and returns the end of the run of lanes in it."""
        state, site = self.state, self.site
        active = state.active
        addresses = state.row(self.code.a)
        offsets = self.offsets
        if not self._select(addresses[active[start]]):
            return start
        window = self.window
        origin, misalignment = cast(u64, window.origin), cast(u64, site.align - 1)
        least, last = cast(u64, window.start), cast(u64, window.end - site.size)
        count = state.count
        is_whole_row: bool = not start and not state.has_gaps()
        if is_whole_row and find_offsets(offsets, addresses + active[0], count, origin, least, last, site.align):
            return count
        for k in range(start, count):
            offset = addresses[active[k]] - origin
            if offset < least or offset > last or offset & misalignment:
                return k
            offsets[k] = offset
        return count

    def _access_far(self, k: int) -> None:
        """What misses the group's own memory may lie in that of another group of its cluster."""
        state = self.state
        site = self.site
        window = self.window
        lane = self.state.active[k]
        offset = cast(i64, state.row(self.code.a)[lane] - cast(u64, window.origin))
        peer = state.peer_in(offset) if self.region.space == Space.SHARED else 0
        offset -= peer << Hopper.PEER_AT
        is_inside: bool = window.start <= offset <= window.end - site.size and not offset & site.align - 1
        if not (peer and is_inside and (site.op == Op.LOAD or self.region.writable)):
            self._refuse(lane, offset)
            return
        state.host, self.offsets[k] = state.peer(peer - 1), offset
        self.checks.clusters.observe(self.code.detail, lane, self.region_index, offset)
        self._access_region(k, k + 1)
        state.host = state.group

    def _refuse(self, lane: int, offset: int) -> None:
        """Reports an access that is outside its region, misaligned or not allowed."""
        if self.site.unchecked and not self.site.is_unused:
            self.results[lane] = 0
            return
        problem: int = Problem.MISALIGNED
        if not self.region_index or (self.site.op != Op.LOAD and not self.region.writable):
            problem = Problem.WILD
        elif not self.window.start <= offset <= self.window.end - self.site.size:
            problem = Problem.OUTSIDE
            if offset >= self.window.start:
                self.region.reach = max(self.region.reach, offset + self.site.size)
        is_before: bool = offset < self.window.start
        incident = self.state.report(problem, self.code.detail, lane, 2 * self.region_index + is_before, -1)
        if incident != NULL:
            incident.region, incident.offset = self.region_index, offset
        if self.site.op != Op.STORE:
            self.results[lane] = 0
        self.state.steps += CAREFUL_ACCESS_STEPS

    def _find_data(self) -> None:
        state, region = self.state, self.region
        self.lane_stride = state.setup.private_bytes if region.space == Space.PRIVATE else 0
        if region.space == Space.PRIVATE:
            self.data = state.frame + state.private_at + state.first_lane * self.lane_stride + region.data
        elif region.space == Space.SHARED:
            self.data = cast(pointer[u8], state.host) + state.shared_at + region.data
        else:
            self.data = cast(pointer[u8], region.data)
        self.checks.select(self.region_index, self.code.detail)

    def _access_region(self, start: int, stop: int) -> None:
        state, region, site = self.state, self.region, self.site
        self._find_data()
        if region.footprint:
            note_accesses(state, region, self.code.detail, self.offsets + start, stop - start)
        if region.size > CACHED_BYTES or self.lane_stride * state.group_size > CACHED_BYTES:
            self._charge_scatter(start, stop)

        if not region.writable:
            self._move(start, stop)
        elif self.script != NULL and not self.lane_stride:
            for k in range(start, stop):
                self._access_at(k, cast(pointer[u8], self.script + state.active[k]))
        elif self.checks.wants_each_lane(self.offsets, start, stop):
            backwards = state.chooser.choose(Choice.REVERSE_LANES, 2) if site.atomic and stop - start > 1 else 0
            if self.checks.is_bare_update() and not backwards:
                self._update(start, stop)
            else:
                self.checks.expect_lanes(self.offsets, start, stop)
                for k in range(start, stop):
                    self._access_carefully(start + stop - 1 - k if backwards else k)
        elif self.checks.takes_lanes(self.offsets, start, stop):
            self._move(start, stop)
        else:
            self.checks.expect_lanes(self.offsets, start, stop)
            while start < stop:
                plain = self.checks.record_plainly(self.offsets, start, stop)
                self._move(start, plain)
                if plain < stop:
                    self._access_carefully(plain)
                start = plain + 1

    def _charge_scatter(self, start: int, stop: int) -> None:
        """Lanes whose words lie far apart, at uneven distances, each wait for the host's memory."""
        offsets, last = self.offsets, stop - 1
        if last > start and offsets[last] - offsets[last - 1] != offsets[start + 1] - offsets[start]:
            spread = max(offsets[last], offsets[start]) - min(offsets[last], offsets[start])
            if spread > cast(u64, self.region.size >> 5):
                self.state.charge(SCATTERED_ACCESS_STEPS * (stop - start))

    def _update(self, start: int, stop: int) -> None:
        self.changed |= update_each(
            self.state, self.code, self.data, self.offsets, LaneRun(start, stop, 0), self.changes
        )
        self.checks.record_updates(self.offsets, self.changes, start, stop)
        self.state.steps += CAREFUL_ACCESS_STEPS * (stop - start)

    def _move(self, start: int, stop: int) -> None:
        if self.site.op == Op.STORE:
            store_each(self.state, self.code, self.data, self.offsets, LaneRun(start, stop, self.lane_stride))
            self.changed |= stop > start and not self.lane_stride
        else:
            load_each(self.state, self.code, self.data, self.offsets, LaneRun(start, stop, self.lane_stride))

    def _access_carefully(self, k: int) -> None:
        self._access_at(k, self.data + self.state.active[k] * self.lane_stride + self.offsets[k])

    def _access_at(self, k: int, where: pointer[u8]) -> None:
        state, code, site, touch = self.state, self.code, self.site, self.touch
        lane = state.active[k]
        old = new = read(where, site.size)
        writes: bool = site.op != Op.LOAD and (site.op != Op.CAS or old == state.row(code.b)[lane])
        if writes:
            new = state.row(code.c if site.op == Op.CAS else code.b)[lane]
            if site.op == Op.UPDATE:
                new = combine(site.combine, code.bits, old, new)

        touch.site = code.detail
        touch.lane = lane
        touch.region = self.region_index
        touch.offset = self.offsets[k]
        touch.where, touch.word = cast(i64, where), word_of(state, state.host.number, touch.region, touch.offset)
        touch.writes = writes
        touch.old = old
        touch.seen = old
        touch.stored = new
        touch.order = site.failure_order if site.op == Op.CAS and not writes else site.order
        self.checks.before(touch)
        if new != old:
            write(where, site.size, new)
            self.changed |= not self.lane_stride
        if site.op != Op.STORE:
            self.results[lane] = touch.seen & ~cast(u64, 0) >> (64 - code.bits)
        self.checks.after(touch)
        state.steps += CAREFUL_ACCESS_STEPS
