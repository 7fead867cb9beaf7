"""Proves a hang by finding a repeated state.

When no lane has finished for a while, the watch takes a snapshot, and compares it with the state after each round,
for windows of growing length (Brent's method). The comparison is exact, and covers each lane's position, the slice of
the widest loop that it went round, and every word that a read in a slice saw. A repeat counts if every lane that is
owed progress had its turn, and no read was stale that must catch up. A second lap confirms it, since an acquire in the
first may have ended a stale view.

A loop whose state never repeats, such as one that counts to a time-out, is not found. It runs until the budget ends,
and the verdict is `inconclusive`.
"""

from typing import TYPE_CHECKING

from cython import NULL, cast, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core.c import free, i32, i64, memcmp, memcpy, memset, realloc, u8, u32, u64
    from warpsafe.engine.core.pools import HashTable
    from warpsafe.engine.core.state import RunState

FIRST_WINDOW: int = 4  # rounds


class Watch:
    state: RunState
    is_on: bool
    is_confirming: bool
    snapshot: pointer[u8]  # of each frame's positions and registers
    journal: HashTable  # by host address: the word at the snapshot, then whether it is read, then a 1
    wrote: bool
    had_full_round: bool

    idle_since: int  # the step at which a lane last finished or started
    idle_rounds: int
    next_step: int  # the watch turns on, or off, once both of these are reached
    next_round: int
    lap_start: int
    lap_end: int

    def __init__(self, state: RunState) -> None:
        self.state, self.journal = state, HashTable()

    def __dealloc__(self) -> None:
        free(self.snapshot)

    def reset(self) -> None:
        self.is_on = self.is_confirming = False
        self.idle_since = self.next_step = self.state.steps
        self.idle_rounds, self.next_round = 0, FIRST_WINDOW

    def touch(self, where: pointer[u8], size: int, is_read: bool, changes: bool) -> None:
        self.wrote |= changes
        for word in range(cast(i64, where) & ~3, cast(i64, where) + size, 4):
            entry = self.journal.get(word) or cast(u64, cast(pointer[u32], word)[0]) << 2 | 1
            self.journal.put(word, entry | is_read << 1)

    def note_trip(self, loop: int) -> None:
        state = self.state
        laps = cast(pointer[i32], state.frame + state.laps_at) + state.first_lane
        for k in range(state.count):
            widest = laps[state.active[k]]
            if not widest or state.loops[loop].depth < state.loops[widest - 1].depth:
                laps[state.active[k]] = loop + 1

    def finds_cycle(self, was_full_round: bool, is_settled: bool) -> bool:
        """Called after each round in which a lane went round a loop and gave way."""
        self.idle_rounds += 1
        idle_steps = self.state.steps - self.idle_since
        is_due: bool = self.idle_rounds >= self.next_round and self.state.steps >= self.next_step
        if not self.is_on:
            if is_due and self._take_snapshot():
                self.next_round = self.idle_rounds + FIRST_WINDOW + self.idle_rounds // 2
                self.next_step = self.state.steps + idle_steps // 4
            return False

        self.had_full_round |= was_full_round
        if is_settled and self.had_full_round and self.idle_rounds >= self.lap_end and self._is_repeat():
            if self.is_confirming:
                return True
            period = self.idle_rounds - self.lap_start
            self.is_confirming = self._take_snapshot()
            self.lap_end = self.idle_rounds + period
            self.next_round = max(self.next_round, self.lap_end + period)
        elif is_due or not is_settled:
            self.is_on = self.is_confirming = False
            self.next_round, self.next_step = self.idle_rounds + 1, self.state.steps + idle_steps
        return False

    def _take_snapshot(self) -> bool:
        state = self.state
        size = state.shared_at - state.positions_at
        snapshot = cast(pointer[u8], realloc(self.snapshot, state.frames.count * size))
        self.is_on = snapshot != NULL
        if not self.is_on:
            return False
        self.snapshot = snapshot
        for frame in range(1, state.frames.count):
            state.select_group(frame)
            state.write_out_rows()
            memcpy(snapshot + frame * size, state.frame + state.positions_at, size)
            memset(state.frame + state.laps_at, 0, state.positions_at - state.laps_at)
        self.journal.clear()
        self.wrote = self.had_full_round = False
        self.lap_start = self.lap_end = self.idle_rounds
        return True

    def _is_repeat(self) -> bool:
        state = self.state
        for frame in range(1, state.frames.count):
            state.select_group(frame)
            if state.group.live and not self._lanes_repeat(
                self.snapshot + frame * (state.shared_at - state.positions_at)
            ):
                return False
        pairs = self.journal.pairs
        for index in range(self.journal.capacity):
            word, entry = pairs[2 * index], pairs[2 * index + 1]
            if entry & 2 and cast(pointer[u32], word)[0] != entry >> 2:
                state.steps += index
                return False
        return True

    def _lanes_repeat(self, before: pointer[u8]) -> bool:
        state = self.state
        positions_size = state.registers_at - state.positions_at
        if memcmp(before, state.frame + state.positions_at, positions_size):
            return False
        state.write_out_rows()
        laps = cast(pointer[i32], state.frame + state.laps_at)
        slices = cast(pointer[i64], state.setup.slices)
        old = cast(pointer[u64], before + positions_size)
        new = cast(pointer[u64], state.frame + state.registers_at)
        for lane in range(state.group_size):
            if laps[lane]:
                loop = state.loops + (laps[lane] - 1)
                column = (lane - lane % state.width) * state.setup.register_count + lane % state.width
                for index in range(loop.slice_start, loop.slice_end):
                    if old[column + slices[index] * state.width] != new[column + slices[index] * state.width]:
                        return False
        return True
