"""Finds a hang's cause by experiment.

The stuck run goes on while the GPU model is relaxed one rule at a time, for example by letting lanes run independently.
The rule whose removal ends the hang is the cause. If none does, the hang is the kernel's own.

Any device may be kinder than its model in fair turns, in the order of steps and in fresh reads. So where the run sticks
again without those rules, that too is a hang on this device, and the surer one to report.

Each experiment has a budget. One that runs out counts as no help, which can make the cause wrong, but never the hang.
"""

from dataclasses import replace

import numpy as np

from warpsafe.engine.machine import Ending, Machine, Odds, Policy
from warpsafe.engine.program import POSITION_MASK
from warpsafe.engine.records import Choice, Incident, Problem, Status, Stop
from warpsafe.ir import Instruction, Op, Position, Scope, Space
from warpsafe.ir.barrier_word import BarrierState
from warpsafe.ir.ops import WRITES
from warpsafe.judge import Cause, Fault, Kind, Mark, Premise, Role
from warpsafe.passes.fragments import is_queue
from warpsafe.passes.slices import is_spin
from warpsafe.search.incidents import IncidentDecoder, Occurrence
from warpsafe.search.scenario import Scenario
from warpsafe.search.schedules import STALE

JOSTLING: Odds = {
    Choice.SKIP_TURN: (128, 0),
    Choice.PAUSE_AFTER_CHANGE: (32, 0),
    Choice.PAUSE_AFTER_POLL: (32, 0),
    Choice.DRIFT: (128, 0),
}
JOSTLES = 6
EXPERIMENT_STEPS = 20_000_000
MOST_PARKED = 3


class Cycle:
    """Who is where, and who polls what, in a machine that has just found a repeated state."""

    def __init__(self, machine: Machine, ending: Ending) -> None:
        self.decoder, self.program = IncidentDecoder.of(machine), machine.program
        self.writes, self.unstarted_groups = ending.cycle_writes, ending.unstarted_groups
        lanes = machine.lanes()
        # A lane that waits at an interlock is parked, though the core sees it spin.
        queues = [number for number, loop in enumerate(self.program.loops, 1) if is_queue(loop, self.program.traffic)]
        self.lanes = lanes = lanes._replace(laps=np.where(np.isin(lanes.laps, queues), 0, lanes.laps))
        self.spinners = lanes.numbers[lanes.laps > 0]
        loops, firsts = np.unique(lanes.laps[lanes.laps > 0], return_index=True)
        self.loops = {
            self.program.loops[loop - 1]: int(self.spinners[k]) for loop, k in zip(loops, firsts, strict=True)
        }
        inside = {instruction for loop in self.loops for instruction in loop.instructions()}
        polls = [each for each in machine.incidents() if each.problem == Problem.POLL]
        self.polls = sorted((poll for poll in polls if self.program.sites[poll.site] in inside), key=self._relevance)

    def has_moved(self, machine: Machine) -> bool:
        """Whether a lane that was spinning has since finished."""
        lanes = machine.lanes()
        return not np.isin(self.spinners, lanes.numbers[lanes.positions < Status.DONE]).all()

    def has_left(self, machine: Machine) -> bool:
        """Or is now stuck in another loop."""
        lanes, before = machine.lanes(), self.lanes.laps[self.lanes.laps > 0]
        if self.has_moved(machine):
            return True
        now = lanes.laps[np.isin(lanes.numbers, self.spinners)]
        return bool(((now > 0) & (now != before)).any())

    def skipped_barrier(self) -> Occurrence | None:
        """If a lane spins where no way leads on to the barrier at which its group waits."""
        numbers, positions, laps = self.lanes
        groups = numbers // self.decoder.group_size
        waiters = np.flatnonzero((positions & Status.AT_BARRIER > 0) & (laps == 0))
        for waiter in waiters[np.unique(positions[waiters], return_index=True)[1]]:
            barrier = self.program.sites[self.program.detail((positions[waiter] & POSITION_MASK) - 1)]
            spinners = np.flatnonzero((groups == groups[waiter]) & (laps > 0))
            for spinner in spinners[np.unique(laps[spinners], return_index=True)[1]]:
                loop = self.program.loops[laps[spinner] - 1]
                if not loop.leads_to(barrier):
                    waits = Mark(Role.WAITS, barrier.position, self.decoder.lane(int(numbers[waiter])))
                    skips = Mark(Role.SKIPS, loop.position, self.decoder.lane(int(numbers[spinner])))
                    return Occurrence(Fault(Kind.BARRIER_DIVERGENCE, Cause.SKIPPED_BARRIER, (waits, skips)))
        return None

    def lockstep_cause(self) -> Cause:
        holders = [poll for poll in self.polls if self._is_held(poll) and not self._waits_for_helpers(poll.other_lane)]
        is_elsewhere = bool(holders) and all(self._distance(poll) > Scope.SUBGROUP for poll in holders)
        return Cause.HOLD_AND_WAIT if is_elsewhere else Cause.DIVERGENT_SPIN

    def inherent_cause(self) -> Cause:
        """For a cycle that no device could leave."""
        swaps = [poll for poll in self.polls if self.program.sites[poll.site].op is Op.CAS]
        if not self.polls or (swaps and all(poll.detail for poll in swaps)):
            return Cause.ENDLESS_LOOP
        if any(map(self._owed_bytes, self.polls)):
            return Cause.BYTE_COUNT
        return Cause.HOLD_AND_WAIT if any(map(self._is_held, self.polls)) else Cause.NEVER_RELEASED

    def _owed_bytes(self, poll: Incident) -> int:
        """What a barrier in memory lacks, to which all have come."""
        state = BarrierState.of(poll.detail) if self.program.sites[poll.site].access.is_barrier else None
        return state.owed_bytes if state and not state.arrivals else 0

    def is_of_helpers(self) -> bool:
        """Whether fragments go round a spin loop without reading memory, as only helper lanes can."""
        if self.polls or not self.decoder.lane(0).fragment:
            return False
        return any(is_spin(loop, self.program.traffic) for loop in self.loops)

    def occurrence(self, cause: Cause, *premises: Premise) -> Occurrence:
        if cause is Cause.BYTE_COUNT:
            return self._wrong_count()
        decoder = self.decoder
        poller = {self.program.sites[poll.site]: poll.lane for poll in reversed(self.polls)}
        marks = []
        for loop, spinner in self.loops.items():
            lane = next((poller[each] for each in loop.instructions() if each in poller), spinner)
            marks.append(Mark(Role.SPINS, loop.position, decoder.lane(lane)))
        marks += [decoder.access(poll, Role.POLLS) for poll in self.polls]
        if cause is not Cause.ENDLESS_LOOP:
            marks += [decoder.access(poll, Role.HOLDS, other=True) for poll in self.polls if poll.other_site >= 0]
        if cause in (Cause.DIVERGENT_SPIN, Cause.HOLD_AND_WAIT):
            marks += self._parked()
        distinct: dict[object, Mark] = {}
        for mark in marks:  # a deadlock shows both its sides, though they run the same lines
            distinct.setdefault((mark.role, mark.position, cause is Cause.HOLD_AND_WAIT and mark.place), mark)
        marks = list(distinct.values())
        space = decoder.space(self.polls[0]) if self.polls else Space.NOWHERE
        fault = Fault(Kind.HANG, cause, tuple(marks), space, premises=frozenset(premises))
        return Occurrence(fault, tuple(self.polls))

    def _wrong_count(self) -> Occurrence:
        """Whoever else waits is only held up by it."""
        poll, decoder = next(filter(self._owed_bytes, self.polls)), self.decoder
        site, owed = self.program.sites[poll.site], self._owed_bytes(poll)
        loop = max((each for each in self.program.loops if site in each.instructions()), key=lambda each: each.depth)
        marks = [Mark(Role.SPINS, loop.position, decoder.lane(poll.lane)), decoder.access(poll, Role.POLLS)]
        marks += [decoder.access(poll, Role.HOLDS, other=True)] if poll.other_site >= 0 else []
        detail = f"{abs(owed):,} {'more' if owed > 0 else 'fewer'} bytes"
        return Occurrence(Fault(Kind.HANG, Cause.BYTE_COUNT, tuple(marks), Space.SHARED, detail), (poll,))

    def _parked(self) -> list[Mark]:
        """The holders that stand still; where none is known, the first lane that stands beside a spinner."""
        numbers, positions, laps = self.lanes
        waits = (laps == 0) & (positions < Status.DONE)
        wanted = np.isin(numbers, [poll.other_lane for poll in self.polls]) & waits
        chosen = list(np.flatnonzero(wanted)[:MOST_PARKED])
        if not chosen:
            first = int(self.spinners[0])
            nearby = np.flatnonzero(waits & (abs(numbers - first) < self.decoder.width))
            chosen = [k for k in nearby if self.decoder.distance(first, int(numbers[k])) is Scope.SUBGROUP][:1]
        return [
            Mark(Role.PARKED, self._position(int(positions[k])), self.decoder.lane(int(numbers[k]))) for k in chosen
        ]

    def _position(self, state: int) -> Position:
        return self.program.positions[(state & POSITION_MASK) - bool(state & Status.AT_BARRIER)]

    def _is_held(self, poll: Incident) -> bool:
        """Whether a lane that is still running put the polled value there, as a lock's holder does."""
        if poll.other_site < 0:
            return False
        write = self.program.sites[poll.other_site]
        own = self.lanes.numbers == poll.other_lane
        if not self.lanes.laps[own].any() and self._is_for_good(write):
            return False
        is_live = (self.lanes.positions[own] < Status.DONE).any()
        return bool(is_live) and write.access.atomic and write.access.combine not in (Op.ADD, Op.SUB, Op.STEP_BARRIER)

    def _is_for_good(self, write: Instruction) -> bool:
        """Whether nothing in or after its loop could give the word back, as when it fills a slot of a table."""
        accesses = self.program.traffic.accesses
        others = [
            each for each in accesses if each.op in WRITES and each is not write and accesses[each] & accesses[write]
        ]
        return any(
            not any(each in loop.nest()[-1].instructions() or loop.leads_to(each) for each in others)
            for loop in self.loops
            if write in loop.instructions()
        )

    def _waits_for_helpers(self, lane: int) -> bool:
        """Helpers spin without wanting any lock."""
        if not self.decoder.lane(lane).fragment:
            return False
        nearby = map(int, self.spinners[abs(self.spinners - lane) < self.decoder.width])
        beside = [self.decoder.lane(each) for each in nearby if self.decoder.distance(lane, each) is Scope.SUBGROUP]
        return bool(beside) and all(each.fragment and each.fragment.is_helper for each in beside)

    def _relevance(self, poll: Incident) -> tuple[bool, bool, Scope]:
        """Lowest for a read that is meant for waiting, whose word another lane holds, and the nearer the better."""
        listens = self.program.traffic.listens(self.program.sites[poll.site])
        return not listens, poll.other_lane in (-1, poll.lane), self._distance(poll)

    def _distance(self, poll: Incident) -> Scope:
        return self.decoder.distance(poll.lane, poll.other_lane)


def diagnose(machine: Machine, ending: Ending, scenario: Scenario) -> Occurrence:
    """Uses up `machine`."""
    cycle, rules = Cycle(machine, ending), scenario.rules
    if skipped := cycle.skipped_barrier():
        return skipped
    steps = EXPERIMENT_STEPS + machine.steps
    staleness = STALE if rules.stale_plain else {}

    def frees(odds: Odds, seed: int = 0) -> bool:
        nonlocal cycle
        machine.adopt(rules, Policy(odds, seed))
        ending = machine.run(steps)
        if ending.stop != Stop.CYCLE:
            return cycle.has_moved(machine)
        cycle = Cycle(machine, ending)
        return False

    if cycle.is_of_helpers():
        return cycle.occurrence(Cause.ENDLESS_LOOP, Premise.HELPER_LANE)
    if rules.serial or ending.hostile_kinds >> Choice.MONOPOLIZE & 1:
        rules = replace(rules, serial=False)
        if frees(staleness):
            return cycle.occurrence(Cause.STARVATION)
    first = cycle
    for seed in range(JOSTLES):
        if cycle.writes and (frees(JOSTLING | staleness, seed) or (cycle.writes and first.has_moved(machine))):
            return first.occurrence(Cause.LIVELOCK)
    if rules.stale_plain:
        rules = replace(rules, stale_plain=False)
        if frees({}):
            sites = [cycle.program.sites[poll.site] for poll in cycle.polls]
            is_volatile = any(site.op is Op.LOAD and site.access.volatile and not site.access.atomic for site in sites)
            premises = [Premise.STALE_VOLATILE] if is_volatile and scenario.rules.stale_volatile else []
            return cycle.occurrence(Cause.STALE_READ, *premises)

    # From here on the device is no longer the target, so the cycle to report stays.
    stuck = cycle
    if not rules.independent and scenario.width > 1:
        rules = replace(rules, independent=True)
        if frees(JOSTLING if stuck.writes else {}) or stuck.has_left(machine):
            return stuck.occurrence(stuck.lockstep_cause())
    if stuck.unstarted_groups:
        rules = replace(rules, resident=rules.resident + stuck.unstarted_groups)
        steps *= 20
        if frees({}) or stuck.has_left(machine):
            return stuck.occurrence(Cause.STARVATION, Premise.NOT_RESIDENT)
    return cycle.skipped_barrier() or stuck.occurrence(stuck.inherent_cause())
