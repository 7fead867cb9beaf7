"""Subgroup operations with a mask, and counted barriers: lanes wait for those that are named, wherever they are.

A waiting lane stays on its instruction, so its operands can be read when the last one comes. A counted barrier starts
as a meeting of the whole subgroup. Subgroups have at most 32 lanes here, and a set of them is a number.

The rules are those of the `.sync` instructions and of `barrier` in the PTX ISA. Lanes that wait in vain are reported
and then let go, so that the run can find other faults.
"""

from typing import TYPE_CHECKING

from cython import NULL, cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.arithmetic import combine
    from warpsafe.engine.core.barriers import may_be_absent, order_accesses
    from warpsafe.engine.core.c import calloc, free, i64, memset, u64
    from warpsafe.engine.core.clocks import Clocks
    from warpsafe.engine.core.numbered import count_of, note_arrival, note_opening, report_clash
    from warpsafe.engine.core.state import COUNTED_BARRIERS, SPACES, RunState
    from warpsafe.engine.core.undefined import UndefinedCheck
    from warpsafe.engine.records import Code, Problem, Status, SyncKind
    from warpsafe.ir.ops import MEETINGS, Op, Scope


class Meetings:
    state: RunState
    clocks: Clocks
    undefined: UndefinedCheck
    values: pointer[u64]  # that each lane brought

    def __init__(self, state: RunState, clocks: Clocks, undefined: UndefinedCheck) -> None:
        self.state, self.clocks, self.undefined = state, clocks, undefined
        self.values = cast(pointer[u64], calloc(self.state.width, sizeof(u64)))
        if self.values == NULL:
            raise MemoryError

    def __dealloc__(self) -> None:
        free(self.values)

    def join(self, position: int) -> bool:
        """Returns whether the active lanes were all that is needed, and can run on together."""
        state = self.state
        state.move_active(position)
        present, everyone = active_mask(state), (cast(i64, 1) << state.lane_count) - 1
        is_complete: bool = state.code[position].op in MEETINGS
        for k in range(state.count):
            is_complete &= self._mask(state.active[k]) & everyone == present
        if is_complete:
            self._exchange(present)
            return True
        state.move_active(position | Status.AT_MEETING)
        state.subgroup.runnable -= state.count
        state.group.meeting += state.count
        self.settle()
        return False

    def settle(self) -> None:
        """Holds each meeting of the selected subgroup to which all have come."""
        seen: int = 0
        for lane in range(self.state.lane_count):
            if self.state.positions[lane] & Status.AT_MEETING and not seen >> lane & 1:
                present = self._companions(lane)
                seen |= present
                if not self._mask(lane) >> lane & 1:
                    self.state.report(Problem.NOT_IN_MASK, self._code(lane).detail, lane, -1, -1)
                if self._absentee(lane, present, False) < 0:
                    self._hold(lane, present)

    def break_deadlock(self) -> None:
        """No lane of the selected group can run. Reports one meeting or barrier that cannot open, and opens it."""
        state = self.state
        for index in range(2 * state.subgroup_count):
            state.select_subgroup(index % state.subgroup_count)
            for lane in range(state.lane_count):
                if state.positions[lane] & Status.AT_MEETING:
                    self._report(Problem.MEETING_SKIPPED, lane, self._absentee(lane, self._companions(lane), False))
                    self._hold(lane, self._companions(lane))
                    return
                if state.positions[lane] & Status.AT_COUNTED_BARRIER and index >= state.subgroup_count:
                    self._force_open(lane)
                    return

    def _force_open(self, lane: int) -> None:
        state, code = self.state, self._code(lane)
        number: int = state.row(code.a)[lane] % COUNTED_BARRIERS
        if state.row(code.b)[lane] or state.group.waiting:  # a count of 0 is all that have not returned
            if count_of(state, number).may_have_clashed:
                report_clash(state, number, code.detail, lane)
            else:
                state.report(Problem.BARRIER_COUNT, code.detail, lane, -1, -1)
        self._open(number)

    def _code(self, lane: int) -> pointer[Code]:
        return self.state.code + self.state.positions[lane] % Status.RESTING

    def _mask(self, lane: int) -> int:
        code = self._code(lane)
        return self.state.row(code.a)[lane] if code.op in MEETINGS else 0xFFFFFFFF

    def _companions(self, lane: int) -> int:
        """The lanes that wait to do the same with the same mask."""
        found: int = 0
        code, mask = self._code(lane), self._mask(lane)
        for other in range(lane, self.state.lane_count):
            if self.state.positions[other] & Status.AT_MEETING and self._is_alike(self._code(other), code):
                found |= cast(i64, self._mask(other) == mask) << other
        return found

    def _is_alike(self, one: pointer[Code], other: pointer[Code]) -> bool:
        sites = self.state.sites
        return one.op == other.op and sites[one.detail].combine == sites[other.detail].combine

    def _absentee(self, lane: int, present: int, has_returned: bool) -> int:
        """A lane that the mask names and that is neither here nor excused, or -1."""
        state, missing = self.state, self._mask(lane) & ~present
        rank = state.sites[self._code(lane).detail].rank
        if missing:
            for other in range(state.lane_count):
                is_candidate: bool = (
                    missing >> other & 1 != 0 and (state.positions[other] >= Status.DONE) == has_returned
                )
                if is_candidate and not (
                    has_returned and (not rank or may_be_absent(state, state.first_lane + other, rank))
                ):
                    return other
        return -1

    def _report(self, problem: int, lane: int, other: int) -> None:
        if other >= 0:
            state, position = self.state, self.state.positions[other]
            position = position % Status.RESTING - (1 if position & Status.AT_BARRIER else 0)
            state.report(problem, self._code(lane).detail, lane, position, state.lane_number(other))

    def _hold(self, first: int, present: int) -> None:
        """Holds the meeting of the lanes in `present`, and lets them go on or counts them in at their barrier."""
        state = self.state
        code = self._code(first)
        position = self.state.positions[first] % Status.RESTING
        self._report(Problem.MEETING_SKIPPED, first, self._absentee(first, present, True))
        state.count = 0
        for lane in range(state.lane_count):
            if present >> lane & 1:
                state.active[state.count] = lane
                state.count += 1
                if code.op not in MEETINGS and not self._may_arrive_together(first, lane):
                    self._report(Problem.BARRIER_APART, first, lane)
                elif not state.rules.independent and self._code(lane) != code:
                    self._report(Problem.MEETING_APART, first, lane)
        if code.op in MEETINGS:
            self._exchange(present)
        for k in range(state.count):
            state.positions[state.active[k]] += Status.AT_COUNTED_BARRIER - Status.AT_MEETING
            if code.op != Op.COUNTED_BARRIER:
                self._resume(state.active[k])
        if code.op not in MEETINGS:
            self._count_in(position, first)

    def _may_arrive_together(self, first: int, lane: int) -> bool:
        state, one, other = self.state, self._code(first), self._code(lane)
        is_aligned: bool = state.sites[one.detail].is_aligned != 0 or state.sites[other.detail].is_aligned != 0
        if one != other and (is_aligned or not state.rules.independent):
            return False
        is_same_number: bool = state.row(one.a)[first] == state.row(other.a)[lane]
        return is_same_number and state.row(one.b)[first] == state.row(other.b)[lane]

    def _resume(self, lane: int) -> None:
        self.state.positions[lane] = self.state.positions[lane] % Status.RESTING + 1
        self.state.subgroup.runnable += 1
        self.state.group.meeting -= 1

    def _exchange(self, present: int) -> None:
        """Does the operation for the active lanes, each of which may have come by another instruction."""
        state = self.state
        values = self.values
        first = self._code(self.state.active[0])
        site = state.sites + first.detail
        if first.op == Op.MEET:
            order_accesses(state, self.clocks, Scope.SUBGROUP, first.detail, state.count == state.lane_count)
            return
        self.undefined.exchange(first)
        memset(values, 0, state.width * sizeof(u64))
        total: u64 = 0
        for k in range(state.count):
            lane = state.active[k]
            values[lane] = state.row(self._code(lane).b)[lane]
            if first.op == Op.MEET_BALLOT:
                total |= values[lane] << lane
            elif first.op == Op.MEET_REDUCE:
                total = combine(site.combine, first.bits, total, values[lane]) if k else values[lane]
        for k in range(state.count):
            lane = state.active[k]
            code = self._code(lane)
            if first.op == Op.MEET_SHUFFLE:
                source = state.row(code.c)[lane]
                total = values[source] if source < cast(u64, state.width) else 0
            elif first.op == Op.MEET_MATCH:
                total = 0
                for other in range(state.lane_count):
                    total |= cast(u64, values[other] == values[lane]) << other & present
            state.put(code.result, lane, total)
        state.steps += 4 * state.count

    def _count_in(self, position: int, lane: int) -> None:
        """A subgroup counts in full, however many of its lanes have returned."""
        state, code = self.state, self.state.code + position
        number = state.row(code.a)[lane] % COUNTED_BARRIERS
        wanted = cast(i64, state.row(code.b)[lane])
        count, everyone = count_of(state, number), state.subgroup_count * state.width
        note_arrival(state, number, wanted or everyone, position, lane)
        count.arrived += state.width
        state.group.tick += 1
        for k in range(state.count):
            state.note_sync(SyncKind.ARRIVE, code.detail, state.active[k], state.row(code.a)[lane])
        if state.setup.synchronizes:
            for space in range(SPACES):
                if (state.sites[code.detail].spaces & state.setup.written_spaces) >> space & 1:
                    cast(pointer[i64], count)[1 + space] = self.clocks.pool(space, cast(pointer[i64], count)[1 + space])
        if count.arrived >= (wanted or everyone):
            if state.sites[code.detail].ends_products and state.setup.synchronizes:
                count.shared_clock = self.clocks.products_so_far()
            self._open(number)

    def _open(self, number: int) -> None:
        state, selected = self.state, self.state.subgroup_index
        count = count_of(state, number)
        departed: int = 0
        for index in range(state.subgroup_count):
            state.select_subgroup(index)
            for lane in range(state.lane_count):
                is_waiting: bool = state.positions[lane] & Status.AT_COUNTED_BARRIER != 0
                if is_waiting and cast(i64, state.row(self._code(lane).a)[lane] % COUNTED_BARRIERS) == number:
                    state.note_sync(SyncKind.DEPART, self._code(lane).detail, lane, state.row(self._code(lane).a)[lane])
                    self._resume(lane)
                    departed |= cast(i64, 1) << (index & 63)
                    if state.setup.synchronizes:
                        for space in range(SPACES):
                            self.clocks.learn(lane, space, cast(pointer[i64], count)[1 + space])
        note_opening(state, number, departed, count.wanted == state.subgroup_count * state.width)
        count.arrived = count.global_clock = count.shared_clock = count.image_clock = 0
        state.select_subgroup(selected)


def active_mask(state: RunState) -> int:
    mask: int = 0
    for k in range(state.count):
        mask |= cast(i64, 1) << state.active[k]
    return mask
