"""Follows undefined values, as MemorySanitizer does, and reports one that decides a branch, an address or an output.

They come from unwritten shared and private memory, from a shuffle of an idle lane, and from UNDEFINED_IF. A mark says
which bits of a value are undefined, and has the origin of the first. This check sees each instruction before it runs,
and changes nothing that the kernel can see.

It misses an undefined value that is never used in one of those ways. It takes global memory as defined; `run` checks
that itself.
"""

from typing import TYPE_CHECKING

from cython import NULL, address, cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.c import calloc, free, i64, memcpy, memset, u32, u64
    from warpsafe.engine.core.marks import Marks
    from warpsafe.engine.core.rows import count_words
    from warpsafe.engine.core.shapes import highest, lowest, shape_of
    from warpsafe.engine.core.spreading import spread
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.core.windows import window_of
    from warpsafe.engine.layouts import OriginField, ValueMark
    from warpsafe.engine.records import Code, Problem, Region, Status, UndefinedUse
    from warpsafe.ir.ops import COLLECTIVES, COUNTED, MEETINGS, PURE, Hopper, Op, Space

FOLLOWING_STEPS: int = 8  # for each lane


class UndefinedCheck:
    state: RunState
    marks: Marks
    brought: pointer[ValueMark]  # by each lane, to a subgroup operation
    is_present: pointer[i64]

    # The place in memory that `_locate` found.
    region: pointer[Region]
    region_index: int
    offset: int

    def __init__(self, state: RunState) -> None:
        self.state, self.marks = state, Marks(state)
        self.brought = cast(pointer[ValueMark], calloc(self.state.width, sizeof(ValueMark)))
        self.is_present = cast(pointer[i64], calloc(self.state.width, sizeof(i64)))
        if self.brought == NULL or self.is_present == NULL:
            raise MemoryError

    def __dealloc__(self) -> None:
        free(self.brought)
        free(self.is_present)

    def observe(self, code: pointer[Code]) -> None:
        """The active lanes are about to run `code`. Accesses and subgroup operations have their own methods."""
        op = code.op
        self.marks.select()
        if op in PURE:
            self._follow_arithmetic(code)
        elif code.only_picks:
            pass
        elif op in (Op.BRANCH, Op.ASSERT) or op in MEETINGS:
            self._require_defined(code, code.a)
        elif op in COUNTED:
            self._require_defined(code, code.a)
            self._require_defined(code, code.b)
        elif op not in COLLECTIVES:
            self.marks.clear(code.result)

    def exchange(self, first: pointer[Code]) -> None:
        """The active lanes are about to run a subgroup operation; a meeting, each by its own instruction."""
        state, marks = self.state, self.marks
        is_meeting: bool = first.op in MEETINGS
        is_shuffle: bool = first.op in (Op.SHUFFLE, Op.MEET_SHUFFLE)
        if not first.result or not (is_shuffle or state.group.has_marks):
            return
        marks.select()
        for lane in range(state.width):
            self.is_present[lane] = False
        for k in range(state.count):
            lane = state.active[k]
            code = self._code_of(first, lane)
            operand = code.b if is_meeting else code.a
            self.is_present[lane] = True
            self.brought[lane].bits = marks.bits(operand, lane)
            self.brought[lane].origin = self._origin_of(code, operand, lane)
        if is_shuffle:
            self._follow_shuffle(first)
        else:
            self._follow_reduction(first)

    def _follow_arithmetic(self, code: pointer[Code]) -> None:
        state, marks = self.state, self.marks
        if marks.is_suspect(code.a) or marks.is_suspect(code.b) or marks.is_suspect(code.c):
            for k in range(state.count):
                self._follow_lane(code, state.active[k])
            state.charge(FOLLOWING_STEPS * state.count)
        else:
            marks.clear(code.result)
        conditions = state.row(code.b)
        if code.op == Op.UNDEFINED_IF:
            for k in range(state.count):
                lane = state.active[k]
                if conditions[lane]:
                    marks.put(code.result, lane, _every(code.bits), self._origin_here(code, lane))

    def _follow_lane(self, code: pointer[Code], lane: int) -> None:
        marks = self.marks
        x = self.state.row(code.a)[lane]
        y = self.state.row(code.b)[lane]
        open_x, open_y = marks.bits(code.a, lane), marks.bits(code.b, lane)
        source = code.b if open_y else code.c
        if open_x:
            source = code.a
        bits: u64 = 0
        if code.op == Op.SELECT and not open_x:
            source = code.b if x else code.c
            bits = marks.bits(source, lane)
        elif open_x | open_y:
            bits = spread(code.op, code.bits, code.operand_bits, x, y, open_x, open_y)
        elif marks.bits(code.c, lane):
            bits = _every(code.bits)
        marks.put(code.result, lane, bits, self._origin_of(code, source, lane))

    def _follow_shuffle(self, first: pointer[Code]) -> None:
        state, marks = self.state, self.marks
        for k in range(state.count):
            lane = state.active[k]
            code = self._code_of(first, lane)
            operand = code.b if code.op == Op.SHUFFLE else code.c
            source = state.row(operand)[lane]
            if marks.bits(operand, lane):
                marks.put(code.result, lane, _every(code.bits), self._origin_of(code, operand, lane))
            elif source >= cast(u64, state.width) or not self.is_present[source]:
                marks.put(code.result, lane, _every(code.bits), self._origin_here(code, lane))
            elif state.group.has_marks:
                marks.put(code.result, lane, self.brought[source].bits, self.brought[source].origin)

    def _follow_reduction(self, first: pointer[Code]) -> None:
        """A result is undefined if a lane that it draws on brought a mark. In a ballot, only that lane's bit is."""
        state, op = self.state, first.op
        cluster = state.sites[first.detail].cluster or state.width
        is_ballot: bool = op in (Op.BALLOT, Op.MEET_BALLOT)
        word = cast(i64, state.row(first.b)[0]) if op == Op.BALLOT else 0
        for giver in range(state.width):
            self.is_present[giver] &= self.brought[giver].bits != 0 and (not is_ballot or giver >> 5 == word)
        for k in range(state.count):
            self.marks.put(self._code_of(first, state.active[k]).result, state.active[k], 0, 0)
        for giver in range(state.active[0] + 1 if op == Op.FIRST else state.width):
            if self.is_present[giver]:
                for k in range(state.count):
                    lane = state.active[k]
                    code = self._code_of(first, lane)
                    is_after: bool = giver > lane or (giver == lane and op == Op.EXCLUSIVE_SCAN)
                    is_left_out: bool = op in (Op.INCLUSIVE_SCAN, Op.EXCLUSIVE_SCAN) and is_after
                    if giver // cluster == lane // cluster and not is_left_out:
                        bits = cast(u64, 1) << (giver & 31) if is_ballot else _every(code.bits)
                        bits |= self.marks.bits(code.result, lane)
                        self.marks.put(code.result, lane, bits, self.brought[giver].origin)

    def observe_access(self, code: pointer[Code]) -> None:
        state, marks = self.state, self.marks
        marks.select()
        self._require_defined(code, code.a)
        if not (marks.is_suspect(code.b) or marks.is_suspect(code.c) or self._may_meet_undefined_memory(code)):
            marks.clear(code.result)
        elif state.group.has_marks or not self._follow_plainly(code):
            for k in range(state.count):
                self._follow_lane_access(code, state.active[k])
            state.charge(FOLLOWING_STEPS * state.count)

    def _may_meet_undefined_memory(self, code: pointer[Code]) -> bool:
        site = self.state.sites + code.detail
        regions = cast(pointer[i64], self.state.setup.site_regions)
        for index in range(site.regions_start, site.regions_end):
            if self.marks.undefined_bytes(regions[index])[0] or self.state.is_stepping:
                return True
            if self.state.cluster_size > 1 and self._is_undefined_in_a_peer(regions[index]):
                return True
        return False

    def _is_undefined_in_a_peer(self, region_index: int) -> bool:
        state = self.state
        if state.regions[region_index].space == Space.SHARED:
            for rank in range(state.cluster_size):
                if cast(pointer[i64], state.peer(rank).marks)[region_index]:
                    return True
        return False

    def _follow_plainly(self, code: pointer[Code]) -> bool:
        """The common case: whole words of one variable, in a group with no marks. Returns whether that was all."""
        state, site = self.state, self.state.sites + code.detail
        if site.size != 4 or site.regions_end != site.regions_start + 1 or state.is_stepping:
            return False
        if self._follow_range(code):
            return True
        addresses, active = state.row(code.a), state.active
        window = window_of(state, site, addresses[active[0]])
        region, start = state.regions + window.region, cast(u64, window.origin)
        count = self.marks.undefined_bytes(window.region)
        stride = state.setup.private_bytes if region.space == Space.PRIVATE else 0
        bits, end = self.marks.defined_bits(region, 0, 0), cast(u64, max(region.size - 3, 0))
        is_store: bool = code.op == Op.STORE
        for k in range(state.count):
            offset = addresses[active[k]] - start
            if offset >= end:
                return False
            word = cast(pointer[u32], bits + active[k] * stride + offset)
            if cast(u32, ~word[0]):
                if word[0] or not is_store:
                    return False
                word[0] = ~cast(u32, 0)
                count[0] -= 4
        return True

    def _follow_range(self, code: pointer[Code]) -> bool:
        """Likewise, where the lanes use neighbouring words of shared memory."""
        state, shape = self.state, shape_of(self.state, code.a)
        if shape == NULL:
            return False
        start, size = lowest(state, shape), cast(u64, 4 * state.count)
        window = window_of(state, state.sites + code.detail, start)
        region, offset = state.regions + window.region, start - cast(u64, window.origin)
        is_range: bool = shape.step == 4 and highest(state, shape) + 4 == start + size
        is_inside: bool = offset < cast(u64, region.size) and offset + size <= cast(u64, region.size)
        if not (is_range and is_inside and region.space == Space.SHARED):
            return False
        words = cast(pointer[u32], self.marks.defined_bits(region, 0, offset))
        if count_words(words, state.count, ~cast(u32, 0)) == state.count:
            return True
        if code.op != Op.STORE or count_words(words, state.count, 0) != state.count:
            return False
        memset(words, 255, size)
        self.marks.undefined_bytes(window.region)[0] -= size
        return True

    def _follow_lane_access(self, code: pointer[Code], lane: int) -> None:
        marks, site = self.marks, self.state.sites + code.detail
        source = code.b if marks.bits(code.b, lane) else code.c
        given, given_origin = marks.bits(source, lane), self._origin_of(code, source, lane)
        found: u64 = 0
        found_origin: u64 = 0
        if not self._locate(code, lane):
            pass  # it is reported as out of bounds, and moves nothing
        elif self.region.space in (Space.PRIVATE, Space.SHARED):
            found = self._load_mark(lane, site.size) & _every(code.bits)
            found_origin = self._origin_in_memory(code, lane, found) if found and code.op != Op.STORE else 0
            if code.op == Op.STORE or (code.op == Op.UPDATE and site.combine == Op.MOVE):
                self._store_mark(lane, site.size, given, given_origin)
            elif code.op != Op.LOAD and found | given:
                bits = self._updated(code, lane, found, given)
                self._store_mark(lane, site.size, bits, found_origin if found else given_origin)
        elif given:
            self._report(
                code, lane, source, UndefinedUse.STORES if given == _every(code.bits) else UndefinedUse.STORES_SOME
            )
        if code.result:
            marks.put(code.result, lane, found, found_origin)

    def _updated(self, code: pointer[Code], lane: int, found: u64, given: u64) -> u64:
        """The undefined bits that a read-modify-write leaves. Of the old value, only its mark is at hand."""
        op, operand = self.state.sites[code.detail].combine, self.state.row(code.b)[lane]
        if code.op == Op.CAS:
            return _every(code.bits)
        return spread(op, code.bits, code.bits, 0 if op == Op.OR else _every(code.bits), operand, found, given)

    def _locate(self, code: pointer[Code], lane: int) -> bool:
        site, bits = self.state.sites + code.detail, self.state.row(code.a)[lane]
        window = window_of(self.state, site, bits)
        self.region_index, self.region = window.region, self.state.regions + window.region
        self.offset = cast(i64, bits) - window.origin
        peer = self.state.peer_in(self.offset) if self.region.space == Space.SHARED else 0
        self.offset -= peer << Hopper.PEER_AT
        self.marks.host = self.state.peer(peer - 1) if peer else self.state.group
        return window.start <= self.offset <= window.end - site.size

    def _load_mark(self, lane: int, size: int) -> u64:
        defined: u64 = 0
        memcpy(address(defined), self.marks.defined_bits(self.region, lane, self.offset), size)
        return ~defined

    def _origin_in_memory(self, code: pointer[Code], lane: int, found: u64) -> u64:
        """That of the value which was stored there; or this access, if nothing was."""
        self.marks.begin()
        offset = self.offset if cast(u32, found) else self.offset + 4
        stored = self.marks.word_origin(self.region, lane, offset)[0]
        if stored:
            return stored
        if self.region.space == Space.SHARED:
            self.state.report(Problem.UNINITIALIZED, code.detail, lane, -1, -1)
        if self.region_index >> OriginField.REGION_BITS or self.offset >> OriginField.OFFSET_BITS:
            return self._origin_here(code, lane)
        return self._origin_here(code, lane) | self.region_index << OriginField.OFFSET_BITS | self.offset

    def _store_mark(self, lane: int, size: int, bits: u64, origin: u64) -> None:
        marks = self.marks
        defined = marks.defined_bits(self.region, lane, self.offset)
        count = marks.undefined_bytes(self.region_index)
        if bits:
            marks.begin()
        for byte in range(size):
            count[0] += cast(i64, bits >> 8 * byte & 255 != 0) - cast(i64, defined[byte] != 255)
            defined[byte] = ~bits >> 8 * byte & 255
        if self.state.group.has_marks and (bits or size >= 4):
            for word in range((size + 3) // 4):
                marks.word_origin(self.region, lane, self.offset + 4 * word)[0] = origin if bits else 0

    def _require_defined(self, code: pointer[Code], operand: int) -> None:
        if self.marks.is_suspect(operand):
            for k in range(self.state.count):
                if self.marks.bits(operand, self.state.active[k]):
                    self._report(code, self.state.active[k], operand, UndefinedUse.DECIDES)

    def _report(self, code: pointer[Code], lane: int, operand: int, use: int) -> None:
        state, origin = self.state, self._origin_of(code, operand, lane)
        source = cast(i64, origin >> OriginField.POSITION_SHIFT) - 1
        incident = state.report(Problem.UNDEFINED_USE, self._position(code), lane, source, -1)
        if incident != NULL:
            incident.other_lane = state.group_base + (origin >> OriginField.LANE_SHIFT & _every(OriginField.LANE_BITS))
            incident.region = origin >> OriginField.OFFSET_BITS & _every(OriginField.REGION_BITS)
            incident.detail = use
            incident.offset = origin & _every(OriginField.OFFSET_BITS)

    def _origin_of(self, code: pointer[Code], operand: int, lane: int) -> u64:
        """An unset variable's value has its origin where it is first read, and keeps the place of its declaration."""
        origin = self.marks.origin(operand, lane)
        position = cast(i64, origin >> OriginField.POSITION_SHIFT)
        if 0 < position <= self.state.setup.unset_variables:
            return self._origin_here(code, lane) | position
        return origin

    def _origin_here(self, code: pointer[Code], lane: int) -> u64:
        position = cast(u64, self._position(code) + 1)
        index = cast(u64, self.state.first_lane + lane)
        return position << OriginField.POSITION_SHIFT | index << OriginField.LANE_SHIFT

    def _position(self, code: pointer[Code]) -> int:
        return (cast(i64, code) - cast(i64, self.state.code)) // sizeof(Code)

    def _code_of(self, first: pointer[Code], lane: int) -> pointer[Code]:
        return self.state.code + self.state.positions[lane] % Status.RESTING if first.op in MEETINGS else first


def _every(bits: int) -> u64:
    return ~cast(u64, 0) >> (64 - bits)
