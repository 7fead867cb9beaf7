"""Runs a launch in rounds: admits workgroups, gives each subgroup a turn, and stops at the end or at a cycle.

Calmly answered, it admits a group only when the resident ones have finished or are waiting, and lets a subgroup run
until it blocks. That keeps the working set small, and contention linear. The groups of a cluster are admitted together,
and keep their frames until all have ended; any other group is a cluster of one.

A run is one execution. What only another order would show is left to the other schedules in `search.schedules`, and to
`search.exhaustive`.
"""

from typing import TYPE_CHECKING

from cython import cast, nogil, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core.barriers import report_early_return
    from warpsafe.engine.core.c import i64
    from warpsafe.engine.core.clusters import group_in_cluster
    from warpsafe.engine.core.interpreter import Interpreter
    from warpsafe.engine.core.memory import MemoryUnit
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.records import Choice, Event, Rules, Status, Stop

MAX_EARLY_LANES: int = 1 << 13  # a schedule admits groups unasked only up to this many lanes, or four groups


class Scheduler:
    state: RunState
    memory: MemoryUnit
    interpreter: Interpreter
    resident: int  # clusters
    next_low: int  # the clusters that have not started are those from this one
    next_high: int  # to this one
    finished: int  # lanes
    hostile_steps: int
    hostile_until: int  # a step
    last_step: int
    out_of_ticks: bool

    # Where no progress is promised: the one group, and the one subgroup of it, that the hardware chooses to run.
    favoured_frame: int
    favoured_subgroup: int

    def __init__(self, setup: dict[str, int]) -> None:
        self.state = RunState(setup)
        self.memory = MemoryUnit(self.state)
        self.interpreter = Interpreter(self.state, self.memory)
        self.next_high = self.state.group_count // self.state.cluster_size - 1

    def adopt(self, rules: dict[str, int], policy: list[int], seed: int, allowance: int, hostile_steps: int) -> None:
        """Goes on from here under these rules, and with no incidents."""
        self.state.rules = cast(Rules, rules)
        self.state.incidents.count, self.state.awaited_lane = 1, 0
        self.state.known_incidents.clear()
        self.favoured_frame = 0
        cast(object, self.state.chooser).adopt(policy, seed, allowance)  # type: ignore[attr-defined]
        self.hostile_steps = hostile_steps
        self._start_hostile_spell()
        for frame in range(1, self.state.frames.count):
            self.state.select_group(frame)
            self.state.group.suspended_at = 0
        self.memory.checks.watch.reset()

    def trace(self, places: list[tuple[int, int, int]]) -> None:
        for group, region, offset in places:
            self.memory.checks.trace.follow(group, region, offset)

    def confine(self, groups: tuple[int, int]) -> None:
        """From now on, it starts only the groups from the first of these up to the second. It has no clusters."""
        self.next_low, self.next_high = groups[0], groups[1] - 1

    def run(self, until_step: int, last_step: int) -> dict[str, int]:
        """Pauses between rounds at `until_step`. At `last_step` it drops the rest of a round too."""
        self.last_step = last_step
        pause = cast(i64, until_step)
        with nogil:
            stop = self._run(pause)
        return {
            "stop": stop,
            "steps": self.state.steps,
            "finished_lanes": self.finished,
            "unstarted_groups": (self.next_high + 1 - self.next_low) * self.state.cluster_size,
            "cycle_writes": self.memory.checks.watch.wrote,
            "hostile_kinds": self.state.chooser.used,
            "hostile_answers": self.state.chooser.answers,
            "is_hostile": self.state.chooser.hostile,
        }

    def incidents(self) -> tuple[int, int]:
        """Their host address, and their size in bytes."""
        incidents = self.state.incidents
        return cast(i64, incidents.data) + incidents.size, (incidents.count - 1) * incidents.size

    def incident_keys(self) -> dict[int, int]:
        """By their numbers, from 1. A run keeps only the first incident with each key."""
        table = self.state.known_incidents
        pairs = table.pairs
        return {pairs[2 * index + 1]: pairs[2 * index] for index in range(table.capacity) if pairs[2 * index]}

    def events(self) -> list[Event]:
        events = cast(pointer[Event], self.memory.checks.trace.events.data)
        return [events[index] for index in range(1, self.memory.checks.trace.events.count)]

    def reached_sites(self) -> dict[int, int]:
        reached = self.state.reached
        return {index: reached[index] for index in range(self.state.setup.site_count) if reached[index]}

    def resident_lanes(self) -> dict[int, tuple[int, int]]:
        """For each resident group, the host addresses of its lanes' positions and widest loops."""
        state, groups = self.state, {}
        for frame in range(1, state.frames.count):
            state.select_group(frame)
            if state.group.live:
                start = cast(i64, state.frame)
                groups[state.group.number] = (start + state.positions_at, start + state.laps_at)
        return groups

    def _run(self, until_step: int) -> int:
        state = self.state
        interpreter = self.interpreter
        watch = self.memory.checks.watch
        while state.steps < until_step:
            if state.setup.has_spins and not interpreter.has_signalled:
                self._start_hostile_spell()  # work that comes before the first signal must not use it up
            state.chooser.hostile &= state.steps - state.surcharge < self.hostile_until
            self._admit_early()
            if not self.resident and not self._admit(1):
                return Stop.OUT_OF_ROOM if state.frames.full else Stop.FINISHED

            interpreter.finished = 0
            interpreter.looped = False
            interpreter.spun = False
            catch_ups = self.memory.checks.cache.catch_ups
            was_full = self._run_round()
            self.finished += interpreter.finished
            if self.out_of_ticks or state.frames.full or self.memory.checks.is_full():
                return Stop.OUT_OF_ROOM
            if state.steps >= self.last_step and self.resident:
                break
            if not self.favoured_frame:
                self._resume_a_group()
            if interpreter.spun and not self.favoured_frame:
                self._admit(self.resident)
            if interpreter.finished:
                watch.reset()
            elif interpreter.looped or watch.is_on:
                has_cycle = watch.finds_cycle(was_full, catch_ups == self.memory.checks.cache.catch_ups)
                if has_cycle and (self.favoured_frame or not self._admit(self.resident)):
                    self._report_absentees()
                    return Stop.CYCLE
        return Stop.PAUSED

    def _start_hostile_spell(self) -> None:
        self.hostile_until = self.state.steps - self.state.surcharge + self.hostile_steps

    def _resume_a_group(self) -> None:
        """The one that was suspended last, unless another is getting on with its work."""
        state = self.state
        latest: int = 0
        latest_step: int = 0
        if state.chooser.used >> Choice.SUSPEND_GROUP & 1:
            for frame in range(1, state.frames.count):
                state.select_group(frame)
                if state.group.live and not state.group.suspended_at and not self.interpreter.looped:
                    return
                if state.group.suspended_at > latest_step:
                    latest, latest_step = frame, state.group.suspended_at
        if latest:
            state.select_group(latest)
            state.group.suspended_at = 0

    def _admit_early(self) -> None:
        state = self.state
        wanted = max(4, MAX_EARLY_LANES // (state.group_size * state.cluster_size)) - self.resident
        if wanted > 0 and self._has_room() and state.chooser.choose(Choice.ADMIT_EARLY, 2):
            self._admit(wanted)

    def _has_room(self) -> bool:
        is_allowed: bool = self.resident * self.state.cluster_size < self.state.rules.resident
        return self.next_low <= self.next_high and is_allowed and not self.state.frames.full

    def _admit(self, count: int) -> bool:
        state = self.state
        before = self.resident
        frame: int = 1
        while self.resident < before + count and self._has_room():
            frame, cluster = self._free_frames(frame), self.next_low
            if state.rules.starts_in_any_order and state.chooser.choose(Choice.ADMIT_LAST, 2):
                cluster, self.next_high = self.next_high, self.next_high - 1
            else:
                self.next_low += 1
            if not self._start_cluster(frame, cluster):
                break
            self.resident += 1
            self.memory.checks.watch.reset()
        return self.resident > before

    def _free_frames(self, start: int) -> int:
        """The first of enough for a cluster."""
        state = self.state
        while start < state.frames.count:
            live: int = 0
            for frame in range(start, start + state.cluster_size):
                state.select_group(frame)
                live |= state.group.live
            if not live:
                return start
            start += state.cluster_size
        for _ in range(state.cluster_size):
            state.frames.add()
        return start

    def _start_cluster(self, first: int, cluster: int) -> bool:
        """Returns whether there was room."""
        state = self.state
        for frame in range(first, first + state.cluster_size):
            if frame >= state.frames.count or not self.interpreter.undefined.marks.has_room(frame):
                state.frames.full = True
                return False
        for rank in range(state.cluster_size):
            state.start_group(first + rank, group_in_cluster(state, cluster, rank))
            self.interpreter.undefined.marks.start_group(first + rank)
        return True

    def _run_round(self) -> bool:
        """Returns whether every subgroup that is owed progress had its turn."""
        state = self.state
        backwards: bool = state.chooser.choose(Choice.REVERSE_ROUND, 2) != 0
        if self.favoured_frame:
            return self._run_group(self.favoured_frame, backwards)
        was_full = True
        for index in range(1, state.frames.count):
            was_full &= self._run_group(state.frames.count - index if backwards else index, backwards)
            if self.favoured_frame:
                return False
        return was_full

    def _run_group(self, frame: int, backwards: bool) -> bool:
        state, interpreter = self.state, self.interpreter
        state.select_group(frame)
        if not state.group.live:
            return True
        if state.setup.groups_in_lockstep:
            self._run_in_lockstep()
            return True
        if frame == self.favoured_frame and state.rules.starves_subgroups:
            state.select_subgroup(self.favoured_subgroup)
            if state.subgroup.runnable:
                interpreter.take_turn()
                self._after_turns()
                return True
        was_full = True
        for index in range(state.subgroup_count):
            state.select_subgroup(state.subgroup_count - 1 - index if backwards and not state.rules.serial else index)
            if not state.subgroup.runnable or state.steps >= self.last_step:
                continue
            if (state.group.suspended_at and frame != self.favoured_frame) or self._sits_out():
                was_full = False
            else:
                looped = interpreter.looped
                interpreter.looped = False
                waiting = state.group.waiting
                gave_way = interpreter.take_turn()
                if interpreter.looped and self._can_starve() and state.chooser.choose(Choice.MONOPOLIZE, 2):
                    self.favoured_frame, self.favoured_subgroup = frame, state.subgroup_index
                interpreter.looped |= looped
                if not gave_way and not (waiting and not state.group.waiting):
                    continue
            if state.rules.serial:
                break
        self._after_turns()
        return was_full

    def _run_in_lockstep(self) -> None:
        """Until the group's hindmost lanes go round a loop, or none can run."""
        state = self.state
        gave_way = False
        while not gave_way:
            lowest: int = Status.DONE
            for index in range(state.subgroup_count):
                state.select_subgroup(index)
                lowest = min(lowest, state.lowest_position(-1))
            if lowest >= Status.RESTING:
                break
            for index in range(state.subgroup_count):
                state.select_subgroup(index)
                gave_way |= self.interpreter.step_together(lowest)
            state.steps += state.group_size
        self._after_turns()

    def _can_starve(self) -> bool:
        rules = self.state.rules
        return self.state.cluster_size == 1 and (rules.starves_groups != 0 or rules.starves_subgroups != 0)

    def _sits_out(self) -> bool:
        subgroup = self.state.subgroup
        if subgroup.asleep:
            subgroup.asleep -= 1
            return True
        return self.state.chooser.choose(Choice.SKIP_TURN, 2) != 0

    def _after_turns(self) -> None:
        group = self.state.group
        if group.meeting and group.meeting + group.waiting == group.live:
            self.interpreter.meetings.break_deadlock()
        self.memory.checks.backlog.leave_group()
        self.out_of_ticks |= self.state.group.tick > self.memory.checks.shadow.max_tick
        if not self.state.group.live:
            self.resident -= self.memory.checks.end_group()
            self.favoured_frame = 0

    def _report_absentees(self) -> None:
        """A barrier that a cycle keeps shut has had no chance to say who returned without it."""
        for frame in range(1, self.state.frames.count):
            self.state.select_group(frame)
            self.state.select_subgroup(0)
            if self.state.group.waiting:
                report_early_return(self.state)
