"""Runs one subgroup's turn.

The unit that runs is the set of lanes at one position. In lockstep it is the lowest position, and when that unit gives
way the turn is over. Independent lanes rest instead, and the turn goes on to the others; they may also drift, and run
alone. A unit gives way after a fruitless trip round a spin loop, when its time slice ends, or when the schedule says.

Running the lowest position first models a GPU that reconverges as early as it can. A real one may choose another order
for the two sides of a branch, which `Schedule.else_first` covers, or may not reconverge at all, which drifting covers.
"""

from typing import TYPE_CHECKING

from cython import NULL, cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.arithmetic import compute_row, division_effort
    from warpsafe.engine.core.barriers import arrive, finish, order_accesses
    from warpsafe.engine.core.c import calloc, free, i64, u64
    from warpsafe.engine.core.collectives import run_collective
    from warpsafe.engine.core.lane_ids import LaneIds
    from warpsafe.engine.core.meetings import Meetings, active_mask
    from warpsafe.engine.core.memory import MemoryUnit
    from warpsafe.engine.core.rows import choose_positions, fill_positions, list_lanes, sum_row
    from warpsafe.engine.core.shapes import compute_shape, highest, is_uniform, shape_of
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.core.undefined import UndefinedCheck
    from warpsafe.engine.layouts import Halt
    from warpsafe.engine.records import Choice, Code, Drift, Problem, Status
    from warpsafe.ir.ops import ACCESSES, ARITHMETIC, CONTROL, COPYING, COUNTED, MEETINGS, PURE, Half, Op, Scope, Space

TIME_SLICE: int = 512  # trips round loops
LONGEST_PAUSE: int = 8  # rounds
INSTRUCTION_STEPS: int = 12  # an instruction costs this many steps, and one for each lane


class Interpreter:
    state: RunState
    memory: MemoryUnit
    undefined: UndefinedCheck
    meetings: Meetings
    ids: LaneIds
    scratch: pointer[u64]  # two rows
    branches: pointer[i64]  # if set, a log: how many entries it has room for, then those entries from the last
    position: int
    horizon: int  # the next position at which other lanes stand

    # What happened since the scheduler last cleared these.
    finished: int
    looped: bool  # a unit went round a loop and gave way
    spun: bool  # and the trip was a fruitless one, which a further group may help
    has_signalled: bool  # some lane made an atomic or volatile access

    def __init__(self, state: RunState, memory: MemoryUnit) -> None:
        self.state, self.memory = state, memory
        self.undefined, self.ids = UndefinedCheck(state), LaneIds(state)
        self.meetings = Meetings(state, self.memory.checks.clocks, self.undefined)
        self.scratch = cast(pointer[u64], calloc(2 * self.state.width, sizeof(u64)))
        if self.scratch == NULL:
            raise MemoryError

    def __dealloc__(self) -> None:
        free(self.scratch)

    def take_turn(self) -> bool:
        """Returns whether a unit gave way, rather than all being blocked."""
        state = self.state
        gave_way = False
        while state.subgroup.runnable and self._pick_unit():
            halt = self._run_unit()
            if halt == Halt.GAVE_WAY:
                gave_way = True
                if not state.rules.independent:
                    state.move_active(self.position)
                    return True
                state.move_active(self.position | Status.RESTING)
            elif halt == Halt.BLOCKED and not state.group.waiting and state.code[self.position].op == Op.BARRIER:
                break  # it opened, and the other subgroups are as far as this one
        if gave_way:
            self._wake()
        return gave_way

    def run_one(self, position: int) -> None:
        """Runs the active lanes, which stand at `position`, through that one instruction."""
        self.position, self.horizon = position, position + 1
        self._run_unit()

    def step_together(self, position: int) -> bool:
        """Runs the subgroup's lanes at `position` through that one instruction. Returns whether they gave way."""
        self.state.gather(position)
        self.position, self.horizon = position, position + 1
        if not self.state.count or self._run_unit() != Halt.GAVE_WAY:
            return False
        self.state.move_active(self.position)
        return True

    def _wake(self) -> None:
        positions = self.state.positions
        for lane in range(self.state.lane_count):
            positions[lane] &= ~Status.RESTING

    def _pick_unit(self) -> bool:
        state = self.state
        are_together = state.stand_together()
        self.position = state.positions[0] if are_together else state.lowest_position(-1)
        if self.position >= Status.RESTING:
            return False
        drift = state.chooser.choose(Choice.DRIFT, Drift.DRIFT_COUNT) if state.rules.independent else 0
        if drift == Drift.FURTHEST_FIRST:
            while state.lowest_position(self.position) < Status.RESTING:
                self.position = state.lowest_position(self.position)
        if are_together:
            state.gather_all()
        else:
            state.gather(self.position)
        if drift in (Drift.FIRST_ALONE, Drift.LAST_ALONE):
            state.active[0] = state.active[0 if drift == Drift.FIRST_ALONE else state.count - 1]
            state.count = 1
        is_alone: bool = drift != 0 or state.count == state.subgroup.runnable
        self.horizon = Status.DONE if is_alone else state.lowest_position(self.position)
        state.steps += state.lane_count
        return True

    def _run_unit(self) -> int:
        state = self.state
        state.find_rectangle()
        while self.position < self.horizon:
            code = state.code + self.position
            op = code.op
            if op in PURE:
                self._run_pure()
                continue
            state.steps += INSTRUCTION_STEPS + state.count
            if state.pauses != NULL and op not in CONTROL and state.pauses[code.detail]:
                return Halt.GAVE_WAY
            if (state.group.has_marks or code.may_mark) and op not in ACCESSES:
                self.undefined.observe(code)
            if op == Op.BRANCH:
                if not self._branch(code):
                    return Halt.REGROUP
                continue
            elif op == Op.JUMP:
                if code.detail < 0:
                    self.position = code.target
                elif not self._go_round(code):
                    return Halt.GAVE_WAY
                continue
            elif op == Op.RETURN:
                self.finished += state.count
                finish(state, self.memory.checks.clocks, self.position)
                if state.group.meeting:
                    self.meetings.settle()
                return Halt.BLOCKED
            else:
                state.note_visit(code.detail)
                if op == Op.BARRIER:
                    arrive(state, self.memory.checks.clocks, code, self.position)
                    return Halt.BLOCKED
                if op in MEETINGS or op in COUNTED:
                    if not self.meetings.join(self.position):
                        return Halt.REGROUP
                elif not (self._access(code) if op in ACCESSES else self._other(code)):
                    return Halt.GAVE_WAY
            self.position += 1
        state.move_active(self.position)
        return Halt.REGROUP

    def _run_pure(self) -> None:
        """All the pure instructions in a row. They are the most common, and none changes the unit."""
        state, position, horizon = self.state, self.position, self.horizon
        code, group = state.code + position, state.group
        while position < horizon and code.op in PURE:
            if group.has_marks or code.may_mark:
                self.undefined.observe(code)
            if code.op not in ARITHMETIC and code.op != Op.UNDEFINED_IF:
                self.ids.run(code)
            elif not compute_shape(state, code):
                self._compute(code)
            position, code = position + 1, code + 1
        state.steps += (position - self.position) * (INSTRUCTION_STEPS + state.count)
        self.position = position

    def _compute(self, code: pointer[Code]) -> None:
        """Operations are total, so the idle lanes between the active ones are computed too, and then left out."""
        state = self.state
        first = state.active[0]
        span = state.active[state.count - 1] + 1 - first
        x = state.row(code.a) + first
        y = state.row(code.b) + first
        z = state.row(code.c) + first
        out = (state.result_row(code.result) if span == state.count else self.scratch) + first
        if code.effort:
            state.charge(code.effort * span + division_effort(code.op, code.bits, x, y, span))
        compute_row(code.op, code.bits, code.operand_bits, out, x, y, z, span)
        if span != state.count:
            self._keep_scratch(code)

    def _keep_scratch(self, code: pointer[Code]) -> None:
        active = self.state.active
        result = self.state.result_row(code.result)
        scratch = self.scratch
        for k in range(self.state.count):
            result[active[k]] = scratch[active[k]]

    def _branch(self, code: pointer[Code]) -> bool:
        """Returns whether some of the lanes run on."""
        state = self.state
        shape = shape_of(state, code.a)
        if is_uniform(shape):
            self.position = code.target if shape.base else code.otherwise
            return True
        conditions = state.row(code.a)
        if self.branches != NULL:
            self._log_branch(conditions)
        taken = self._count_true(conditions)
        if taken == 0 or taken == state.count:
            self.position = code.target if taken else code.otherwise
            return True
        if not (state.has_gaps() or state.rules.independent) and self._run_on_with_lower(code, conditions, taken):
            return True
        active, positions = state.active, state.positions
        if state.has_gaps():
            for k in range(state.count):
                positions[active[k]] = code.otherwise + (code.target - code.otherwise) * conditions[active[k]]
        else:
            choose_positions(positions + active[0], conditions + active[0], state.count, code.target, code.otherwise)
        return False

    def _run_on_with_lower(self, code: pointer[Code], conditions: pointer[u64], taken: int) -> bool:
        """Where a branch cuts neighbours in two, as `lane < n` does, finds the next unit with no look at each lane."""
        state, first = self.state, self.state.active[0]
        front_is_taken: bool = conditions[first] != 0
        front_count = taken if front_is_taken else state.count - taken
        front = code.target if front_is_taken else code.otherwise
        back = code.otherwise if front_is_taken else code.target
        lower, horizon = min(front, back), min(max(front, back), self.horizon)
        if not self.position < lower < horizon or sum_row(conditions + first, front_count) != taken * front_is_taken:
            return False
        if front == lower:
            fill_positions(state.positions + first + front_count, state.count - front_count, back)
            state.count = front_count
        else:
            fill_positions(state.positions + first, front_count, front)
            state.count -= front_count
            list_lanes(state.active, first + front_count, state.count)
        state.find_rectangle()
        state.steps += state.lane_count  # as in `_pick_unit`
        self.position, self.horizon = lower, horizon
        return True

    def _count_true(self, conditions: pointer[u64]) -> int:
        """Of the active lanes."""
        state = self.state
        if not state.has_gaps():
            return sum_row(conditions + state.active[0], state.count)
        count: int = 0
        for k in range(state.count):
            count += conditions[state.active[k]]
        return count

    def _log_branch(self, conditions: pointer[u64]) -> None:
        """An entry is twice the lane's seat in its group, plus its condition."""
        state, log = self.state, self.branches
        for k in range(min(state.count, log[0])):
            log[log[0]] = 2 * (state.first_lane + state.active[k]) + conditions[state.active[k]]
            log[0] -= 1

    def _go_round(self, code: pointer[Code]) -> bool:
        """Takes a loop's way back. Like `_converge`, `_access` and `_other`, it returns whether the unit runs on."""
        state, watch = self.state, self.memory.checks.watch
        loop, subgroup = state.loops + code.detail, state.subgroup
        if loop.converges and not self._converge():
            return False
        self.position = code.target
        subgroup.trips += 1
        is_fruitless: bool = loop.spins != 0 and not subgroup.wrote
        if loop.spins:
            subgroup.wrote = False
        if is_fruitless:
            self.spun |= not loop.waits_nearby
            state.chooser.note_fruitless_trip()
        if watch.is_on:
            watch.note_trip(code.detail)
        elif not is_fruitless and subgroup.trips % TIME_SLICE and not state.setup.groups_in_lockstep:
            self.looped |= loop.spins != 0 and state.chooser.hostile
            return True
        self.looped = True
        return False

    def _converge(self) -> bool:
        """Brings together the independent lanes that lockstep would bring here, unless some are still behind."""
        state = self.state
        if state.count == state.subgroup.runnable or not state.rules.independent:
            return True
        state.move_active(self.position)
        for lane in range(state.lane_count):
            if state.positions[lane] & ~Status.RESTING < self.position:
                return False
        for lane in range(state.lane_count):
            if state.positions[lane] == self.position | Status.RESTING:
                state.positions[lane] = self.position
        state.gather(self.position)
        state.find_rectangle()
        return True

    def _access(self, code: pointer[Code]) -> bool:
        state = self.state
        memory = self.memory
        site = self.state.sites + code.detail
        is_hostile = state.chooser.hostile
        was_split: bool = is_hostile and site.atomic != 0 and site.half == Half.WHOLE and self._split(code)
        if state.group.has_marks or code.may_mark:
            self.undefined.observe_access(code)
        memory.access(code)
        state.subgroup.wrote |= memory.changed
        if not is_hostile or site.half == Half.FIRST:
            return True
        kind: int = Choice.PAUSE_AFTER_PLAIN
        if site.atomic or site.is_volatile:
            kind = Choice.PAUSE_AFTER_CHANGE if memory.changed else Choice.PAUSE_AFTER_POLL
            self.has_signalled = True
        if site.atomic and memory.changed and self._suspends():
            self.position += 1
            return False
        pause = state.chooser.choose(kind, LONGEST_PAUSE + 1) if memory.region.checked else 0
        if not pause and not was_split:
            return True
        state.subgroup.asleep = max(pause - 1, 0)
        self.position += 1
        return False

    def _suspends(self) -> bool:
        state = self.state
        if state.group.was_suspended or self.memory.region.space == Space.SHARED:
            return False
        if not state.chooser.choose(Choice.SUSPEND_GROUP, 2):
            return False
        state.group.was_suspended, state.group.suspended_at = True, state.steps
        return True

    def _split(self, code: pointer[Code]) -> bool:
        """Leaves the lanes that name one half of an atomic's words for later. Neighbours take opposite halves."""
        state = self.state
        if state.chooser.is_calm(Choice.SPLIT_ATOMIC):
            return False
        active, addresses = state.active, state.row(code.a)
        low = high = addresses[active[0]]
        for k in range(state.count):
            low, high = min(low, addresses[active[k]]), max(high, addresses[active[k]])
        half = state.chooser.choose(Choice.SPLIT_ATOMIC, 3) if low < high else 0
        if not half:
            return False
        takes_upper: bool = (half + state.group.number + state.subgroup_index) % 2 == 0
        state.move_active(self.position)
        count: int = 0
        for k in range(state.count):
            if (addresses[active[k]] > low + (high - low) // 2) == takes_upper:
                active[count] = active[k]
                count += 1
        state.count = count
        state.find_rectangle()
        return True

    def _other(self, code: pointer[Code]) -> bool:
        """Fences, assertions, waits for copies, and subgroup operations without a mask."""
        state = self.state
        if code.op == Op.FENCE:
            self.memory.checks.fence(code.detail)
        elif code.op == Op.ASSERT:
            self._test(code)
        elif code.op == Op.REQUIRE_BELOW:
            self._test_limit(code)
        elif code.op == Op.MAY_FAIL:
            self._fail_spuriously(code)
        elif code.op == Op.PROXY_FENCE:
            self.memory.checks.proxies.fence(state.row(code.a)[0])
        elif code.op in COPYING:
            self.memory.checks.copies.run(code)
        elif code.op == Op.ACTIVE_MASK:
            mask = active_mask(state)
            for k in range(state.count):
                state.put(code.result, state.active[k], mask)
        elif not self._converge():
            return False
        elif code.op == Op.SUBGROUP_BARRIER:
            order_accesses(
                state, self.memory.checks.clocks, Scope.SUBGROUP, code.detail, state.count == state.lane_count
            )
        else:
            state.charge(code.effort * state.count)
            self.undefined.exchange(code)
            run_collective(state, code, self.scratch, self.scratch + state.width)
            self._keep_scratch(code)
        return True

    def _fail_spuriously(self, code: pointer[Code]) -> None:
        """Every other try fails, so a loop that retries still ends. In single steps, the caller decides."""
        state, script = self.state, self.memory.script
        for k in range(state.count):
            lane = state.active[k]
            fails: bool = state.rules.fails_spuriously != 0 and not state.row(code.a)[lane]
            if script != NULL:
                fails = state.pauses == NULL and script[lane] != 0
            state.put(code.result, lane, fails)

    def _test_limit(self, code: pointer[Code]) -> None:
        state = self.state
        number, limit = shape_of(state, code.a), shape_of(state, code.b)
        if number != NULL and is_uniform(limit) and highest(state, number) < cast(u64, limit.base):
            return
        numbers, limits = state.row(code.a), state.row(code.b)
        signs: u64 = ~cast(u64, 0)
        for lane in range(state.active[0], state.active[state.count - 1] + 1):  # with idle lanes, it is vectorized
            signs &= (numbers[lane] - limits[lane]) & ~numbers[lane]
        for k in range(0 if signs >> 63 else state.count):
            lane = state.active[k]
            if numbers[lane] >= limits[lane]:
                incident = state.report(Problem.BREACH, code.detail, lane, -1, -1)
                if incident != NULL:
                    incident.detail = numbers[lane]
                return

    def _test(self, code: pointer[Code]) -> None:
        state, values = self.state, self.state.row(code.a)
        for k in range(state.count):
            lane = state.active[k]
            if not values[lane]:
                state.report(Problem.ASSERTION, code.detail, lane, -1, -1)
