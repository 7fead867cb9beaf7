"""From a failure or a cycle in a graph of states to a fault in the source's terms."""

from collections.abc import Iterable
from dataclasses import replace

from warpsafe.engine.records import Code, Event, Status
from warpsafe.ir import Kernel, Op, Position, Scope, Space
from warpsafe.judge import Cause, Fault, Kind, Mark, Premise, Role, Step
from warpsafe.search.exhaustive.graph import Counterexample, StateGraph
from warpsafe.search.exhaustive.progress import Cycle, Hangs, Promise
from warpsafe.search.incidents import IncidentDecoder, Occurrence
from warpsafe.search.traces import as_step
from warpsafe.search.world import Word
from warpsafe.targets.model import Fairness, Progress

MOST_STEPS = 24
INITIAL = -1  # in place of the index of a write


class Reporter:
    def __init__(self, kernel: Kernel, graph: StateGraph) -> None:
        self.kernel, self.graph, self.world = kernel, graph, graph.world
        self.decoder = IncidentDecoder(self.world.program, self.world.launch, self.world.width, self.world.arrangement)

    def failure(self, failure: Counterexample) -> Occurrence:
        if failure.complaint:
            marks = (Mark(Role.KERNEL, self.kernel.position),)
            occurrence = Occurrence(Fault(Kind.WRONG_RESULT, Cause.EXPECTATION, marks, detail=failure.complaint))
        else:
            occurrences = self.decoder.occurrences(list(failure.incidents), self.kernel)
            occurrence = max(occurrences, key=lambda each: each.fault.is_error)
        places = {(each.region, each.offset) for each in occurrence.incidents}
        shown = [each for each in failure.events if self._matters(each) or (each.region, each.offset) in places]
        return occurrence._replace(fault=replace(occurrence.fault, trace=self._trace(shown)))

    def hang(self, hangs: Hangs, cycle: Cycle, promise: Promise) -> Fault:
        before = self.graph.events_to(min(cycle))
        moves = [move for edges in cycle.values() for _, move in edges]
        lap = list(dict.fromkeys(event for move in moves for event in move.events))
        polls = [event for event in lap if self.world.sites[event.site].decides]
        changes = {self._word(event): event for event in before if event.wrote and event.seen != event.stored}
        holds = [changes[word] for word in dict.fromkeys(map(self._word, polls)) if word in changes]
        spinners = {self.world.stepper.position_of[event.site]: event.lane for event in polls or lap}
        for move in () if spinners else moves:
            lane = move.stepped.bit_length() - 1
            spinners[self.world.stepper.position(move.frame, lane)] = lane
        marks = [Mark(Role.SPINS, self._loop_at(at), self.decoder.lane(lane)) for at, lane in spinners.items()]
        marks += [self._mark(Role.POLLS, event) for event in polls]
        marks += [self._mark(Role.HOLDS, event) for event in holds]
        distinct = {(mark.role, mark.position): mark for mark in marks}
        cause, premises = self._device_cause(hangs, promise)
        cause = cause or self._inherent_cause(cycle, polls, holds)
        return Fault(
            Kind.HANG,
            cause,
            tuple(distinct.values()),
            Space(self._word(polls[0]).space) if polls else Space.NOWHERE,
            premises=frozenset(premises),
            trace=self._trace(filter(self._matters, [*before, *lap])),
        )

    def _device_cause(self, hangs: Hangs, promise: Promise) -> tuple[Cause | None, list[Premise]]:
        """Relaxes the device's rules one at a time. The one whose removal ends the hang is its cause."""
        strong = replace(promise, fairness=Fairness.STRONG)
        if not hangs.find(strong):
            return Cause.LIVELOCK, []
        if not hangs.find(fresh := replace(strong, clings=False)):
            return Cause.STALE_READ, []
        if not hangs.find(roomy := replace(fresh, resident=self.graph.model.resident)):
            return Cause.STARVATION, [Premise.NOT_RESIDENT]
        if not hangs.find(replace(roomy, progress=Progress.FAIR, starves_subgroups=False)):
            return Cause.STARVATION, []
        return None, []

    def _inherent_cause(self, cycle: Cycle, polls: list[Event], holds: list[Event]) -> Cause:
        state, world = self.graph.states[min(cycle)], self.world
        stepped = {event.lane for event in polls}
        if not polls:
            return Cause.ENDLESS_LOOP
        ready = [
            frame.group * world.group_size + index
            for frame in filter(None, state.frames)
            for index, position in enumerate(frame.positions)
            if position < Status.RESTING
        ]
        idle = [lane for lane in ready if lane not in stepped]
        holders = [each.lane for each in holds if each.lane in ready and world.sites[each.site].combine != Op.ADD]
        if (idle and self.graph.model.serial) or None in state.frames:
            return Cause.STARVATION
        is_parked = any(world.distance(lane, other) is Scope.SUBGROUP for lane in idle for other in stepped)
        if is_parked and len({world.homes[lane] for lane in holders}) < 2:
            return Cause.DIVERGENT_SPIN
        return Cause.HOLD_AND_WAIT if holders else Cause.NEVER_RELEASED

    def _loop_at(self, position: int) -> Position:
        program = self.world.program
        onward = (Code(*row) for row in program.code[position:].tolist())
        back = next(code for code in onward if code.op == Op.JUMP and code.detail >= 0 and code.target <= position)
        return program.loops[back.detail].position

    def _mark(self, role: Role, event: Event) -> Mark:
        position = self.world.program.sites[event.site].position
        place = self.decoder.place(event.site, event.region, event.offset)
        return Mark(role, position, self.decoder.lane(event.lane), place)

    def _word(self, event: Event) -> Word:
        group = event.lane // self.world.group_size
        return self.world.word(group, event.region, event.offset, self.world.sites[event.site].size)

    def _matters(self, event: Event) -> bool:
        return not self.graph.contention.found.raced.isdisjoint(self._word(event).cells)

    def _trace(self, chosen: Iterable[Event]) -> tuple[Step, ...]:
        events = list(chosen)
        skipped = max(len(events) - MOST_STEPS, 0)
        steps = []
        for index, event in enumerate(events[skipped:], skipped):
            source = None if self.world.sites[event.site].op == Op.STORE else self._source(events, index)
            if source == INITIAL:
                shown = 0
            elif source is not None and source >= skipped:
                shown = source - skipped + 1
            else:
                shown = None
            steps.append(as_step(self.decoder, event)._replace(source=shown))
        return tuple(steps)

    def _source(self, events: list[Event], read: int) -> int | None:
        """The write whose value the read found: the nearest before it, the initial one, or a later one."""
        word, seen = self._word(events[read]), events[read].seen
        writes = [
            index for index, each in enumerate(events) if each.wrote and index != read and self._word(each) is word
        ]
        earlier = [index for index in writes if index < read][: -1 if events[read].stale else None]
        values = {INITIAL: word.initial} | {index: events[index].stored for index in writes}
        return next((index for index in (*reversed(earlier), INITIAL, *writes) if values[index] == seen), None)
