"""Runs one workgroup in single steps, for a search that keeps shared memory and makes every choice itself.

The caller puts a group's state into the one frame, lets some lanes through the instruction at which they have paused,
and reads back the state in which all have paused again.
"""

from typing import TYPE_CHECKING

from cython import NULL, cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.c import calloc, free, i32, i64, memcmp, memcpy, memset, u8, u64
    from warpsafe.engine.core.interpreter import Interpreter
    from warpsafe.engine.core.memory import MemoryUnit
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.records import Event, Incident, Rules, Status, SyncEvent

MAX_ROUNDS: int = 64  # of a group that does not pause


class Steps:
    state: RunState
    memory: MemoryUnit
    interpreter: Interpreter
    pauses: pointer[u8]
    before: pointer[u8]  # the positions when a round began

    def __init__(self, setup: dict[str, int], rules: dict[str, int], pauses: int) -> None:
        self.state = RunState(setup)
        self.memory = MemoryUnit(self.state)
        self.interpreter = Interpreter(self.state, self.memory)
        self.state.rules, self.state.is_stepping = cast(Rules, rules), True
        self.state.frames.add()
        self.pauses = cast(pointer[u8], cast(i64, pauses))
        self.before = cast(pointer[u8], calloc(self.state.group_size, sizeof(i32)))
        self.memory.script = cast(pointer[u64], calloc(self.state.width, sizeof(u64)))
        if self.before == NULL or self.memory.script == NULL or self.state.frames.full:
            raise MemoryError
        if not self.interpreter.undefined.marks.block_of(1):
            raise MemoryError

    def __dealloc__(self) -> None:
        free(self.before)

    def layout(self) -> dict[str, int]:
        state, marks = self.state, self.interpreter.undefined.marks
        return {
            "address": cast(i64, state.frames.data + state.frames.size),
            "size": state.frames.size,
            "head_size": state.laps_at,
            "positions_at": state.positions_at,
            "registers_at": state.registers_at,
            "private_at": state.private_at,
            "marks_address": marks.block_of(1),
            "marks_size": marks.block_size,
            "shared_bits_at": marks.shared_bits_at,
            "private_bits_at": marks.private_bits_at,
            "shared_origins_at": marks.shared_origins_at,
            "lanes_at": marks.lanes_at,
        }

    def start(self, group: int) -> tuple[object, ...]:
        self.state.start_group(1, group)
        self.interpreter.undefined.marks.start_group(1)
        return self._report(self._settle())

    def step(self, lanes: list[int], values: list[int], goes_on: bool, log: int) -> tuple[object, ...]:
        """`lanes`, of one subgroup and at one instruction, find `values` in memory. With none, the group just runs.

        `log` is 0, or the address for `Interpreter.branches`.
        """
        state = self.state
        self.interpreter.branches = cast(pointer[i64], cast(i64, log))
        self._resume()
        if lanes:
            state.select_subgroup(lanes[0] // state.width)
            state.count = len(lanes)
            for k in range(state.count):
                state.active[k] = lanes[k] - state.first_lane
                self.memory.script[state.active[k]] = values[k]
            state.pauses = NULL
            self.interpreter.run_one(state.positions[state.active[0]])
        return self._report(self._settle() if goes_on else False)

    def reached_sites(self) -> list[int]:
        return [index for index in range(self.state.setup.site_count) if self.state.reached[index]]

    def _report(self, has_settled: object) -> tuple[object, ...]:
        state = self.state
        events = cast(pointer[Event], self.memory.checks.trace.events.data)
        sync_events = cast(pointer[SyncEvent], state.sync_events.data)
        incidents = cast(pointer[Incident], state.incidents.data)
        report = (
            has_settled,
            state.steps,
            [events[index] for index in range(1, self.memory.checks.trace.events.count)],
            [sync_events[index] for index in range(1, state.sync_events.count)],
            [incidents[index] for index in range(1, state.incidents.count)],
        )
        self.interpreter.branches = NULL
        self._forget()
        return report

    def _resume(self) -> None:
        state = self.state
        state.select_group(1)
        positions = cast(pointer[i32], state.frame + state.positions_at)
        for lane in range(state.group_size if state.group.waiting else 0):
            if positions[lane] == (state.group.barrier_position + 1) | Status.AT_BARRIER:
                state.group.barrier_lane = state.group_base + lane

    def _settle(self) -> bool:
        """Runs until no lane can. Returns False if that takes too long, as an endless loop does."""
        state, group, interpreter = self.state, self.state.group, self.interpreter
        state.pauses = self.pauses
        for _ in range(MAX_ROUNDS):
            memcpy(self.before, state.frame + state.positions_at, state.group_size * sizeof(i32))
            interpreter.looped, tick = False, group.tick
            for index in range(state.subgroup_count):
                state.select_subgroup(index)
                if state.subgroup.runnable:
                    interpreter.take_turn()
            if group.meeting and group.meeting + group.waiting == group.live:
                interpreter.meetings.break_deadlock()
            moved = memcmp(self.before, state.frame + state.positions_at, state.group_size * sizeof(i32))
            if not moved and not interpreter.looped and tick == group.tick:
                return True
        return False

    def _forget(self) -> None:
        """Clears all that tells two histories of one state apart."""
        state, group = self.state, self.state.group
        self.memory.checks.trace.events.count = state.sync_events.count = state.incidents.count = 1
        state.known_incidents.clear()
        state.steps = group.tick = group.acquired = group.barrier_lane = 0
        if not group.waiting:
            group.barrier_site = group.barrier_position = group.barrier_trip = 0
        memset(state.frame + state.ticks_at, 0, state.counts_at - state.ticks_at)
        for index in range(state.subgroup_count):
            state.select_subgroup(index)
            state.subgroup.trips = state.subgroup.wrote = 0
