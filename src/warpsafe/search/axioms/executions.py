"""Enumerates the executions of a bounded program that a memory model allows.

The program runs in the core. Stores and fences run as soon as they can. A read then takes any write so far, or guesses
a value that a write has yet to give, which is how load buffering arises. Guesses come from the writes that earlier
passes saw, so passes repeat until one sees no new write. A spin loop goes round once: a lap that changes nothing adds
no outcome.

It misses no execution silently. A program that is too long, a loop that waits and also writes, and accesses of
different sizes that overlap each raise `UnboundedError`.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from warpsafe.engine.records import Code, Event, SyncKind
from warpsafe.engine.stepper import COUNTED_BARRIERS, Frame, Stride, Unit, bits
from warpsafe.ir import Leniency, Op, Order, Scope, Variable
from warpsafe.search.axioms.dependencies import feeds
from warpsafe.search.axioms.execution import Execution
from warpsafe.search.axioms.relations import Act, Does, MemoryModel
from warpsafe.search.world import Values, Word, World

MOST_ACTS = 256
AS_ATOMIC = Leniency.VOLATILE_FLAG | Leniency.CONFIRMED_READ
FOR_READS, FOR_WRITES = ~int(Order.RELEASE | Order.AVAILABLE), ~int(Order.ACQUIRE | Order.VISIBLE)


class UnboundedError(Exception):
    """The executions cannot all be enumerated; the message is a clause that says why."""


class Executions:
    def __init__(
        self,
        world: World,
        model: type[MemoryModel],
        plain: Iterable[Variable],
        also: Callable[[MemoryModel], bool] = lambda _: True,
    ) -> None:
        """The variables in `plain` are not of an atomic type. `also` is a further axiom."""
        self.world, self.model, self.plain, self.also = world, model, set(plain), also
        self.words: list[Word] = []  # by place
        self.checks_left = 0
        self._possible: defaultdict[Word, set[tuple[int, int, int]]] = defaultdict(set)  # lane, site and value
        self._places: dict[int, int] = {}  # by cell
        self._numbers: dict[object, int] = {}
        self._feeds = feeds(world)
        self._eventful = _eventful_positions(world)
        lanes = range(world.lane_count)
        self._distances = np.full((len(lanes) + 1,) * 2, Scope.DEVICE + 1)
        self._distances[:-1, :-1] = [[world.distance(first, second) for second in lanes] for first in lanes]

    def suppose(self, word: Word, lane: int, site: int, value: int) -> None:
        """Lets reads guess that this write will come."""
        self._possible[word].add((lane, site, value))

    def all(self, checks: int, *, only_stuck: bool = False) -> Iterator[tuple[Execution, MemoryModel]]:
        """Some come more than once. Those with lanes left spinning come last, and stop once nothing could free them.

        With `only_stuck`, many of those that finish are left out.
        """
        self.checks_left, known_writes = checks, -1
        while known_writes != self._count_writes():
            known_writes = self._count_writes()
            runs = [Execution()]
            for group in range(self.world.group_count):
                runs = [each for run in runs for each in self._take(run, self.world.stepper.start(group))]
            pending = deque(runs)
            while pending:
                run = pending.pop()
                choice = self._next_lane(run)
                if not all(self._may_come(run, read) for read in run.guesses):
                    continue
                if not choice or ((run.laps or only_stuck) and self._is_settled(run)):
                    if not run.guesses and (judged := self._judge(run, is_whole=True)):
                        self._learn(run, range(len(run.acts)))
                        yield run, judged
                elif run.is_checked or self._judge(run, is_whole=False):
                    run.is_checked = True
                    for branch in reversed(list(self._branches(run, *choice))):
                        if branch.laps == run.laps:
                            pending.append(branch)
                        else:
                            pending.appendleft(branch)

    def endings(self, run: Execution, judged: MemoryModel) -> Iterator[Values]:
        """The cells' final values. Writes that nothing orders leave a choice."""
        last = judged.writes & ~judged.overwritten().any(axis=1)
        choices = [
            {run.values[each] for each in run.writes_to(place) if last[each]} for place in range(len(self.words))
        ]
        written = [word for word, values in zip(self.words, choices, strict=True) if values]
        for values in product(*filter(None, choices)):
            memory = 0
            for word, value in (*zip(written, values, strict=True), *run.outputs.items()):
                memory = word.write(memory, value)
            yield memory

    def events(self, run: Execution) -> list[Event]:
        """A read's `stale` is 1 if it missed a write that ran before it."""
        events: list[Event] = []
        for index, (act, value) in enumerate(zip(run.acts, run.values, strict=True)):
            if act.updates:
                events[-1] = replace(events[-1], stored=value, wrote=1)
            elif act.does <= Does.WRITE and act.lane >= 0:
                word, writes = self.words[act.place], act.does == Does.WRITE
                is_stale = not writes and any(run.later[run.sources[index]] >> each & 1 for each in range(index))
                events.append(Event(act.site, act.lane, word.region, word.offset, value, value, writes, is_stale))
        return events

    def _count_writes(self) -> int:
        return sum(map(len, self._possible.values()))

    def _judge(self, run: Execution, *, is_whole: bool) -> MemoryModel | None:
        self.checks_left -= 1 + len(run.acts) // 32
        if self.checks_left < 0 or len(run.acts) > MOST_ACTS:
            raise UnboundedError("there are too many executions")
        acts = run.acts or [Act(Does.FENCE, 0, 0)]
        judged = self.model(acts, run.sources, run.later or [0], self._distances, self._feeds)
        return judged if judged.is_consistent(is_whole=is_whole) and self.also(judged) else None

    def _next_lane(self, run: Execution) -> tuple[Frame, Unit, int] | None:
        """Any that does not read; else one that has more to do than read, with the least to guess."""
        readers = {}
        for frame in run.frames.values():
            if frame.busy:
                if self.world.stepper.step(frame, (), ()).frame is not frame:
                    raise UnboundedError("a loop is too long")
                stuck = (lane for lane in range(self.world.lane_count) if frame.busy >> lane & 1)
                run.laps = run.laps | dict.fromkeys(stuck, MOST_ACTS)
            for unit in frame.units:
                for lane in (lane for lane in unit.lanes if lane not in run.laps):
                    word = self.world.word_of(frame, unit, lane)
                    if not word or self.world.sites[unit.site].op == Op.STORE:
                        return frame, unit, lane
                    readers[frame, unit, lane] = self._only_reads(frame, lane), len(self._future(run, word, lane))
        return min(readers, key=readers.__getitem__, default=None)

    def _only_reads(self, frame: Frame, lane: int) -> bool:
        stepper = self.world.stepper
        return not stepper.prospects.positions[stepper.position(frame, lane)] & self._eventful

    def _is_settled(self, run: Execution) -> bool:
        """Whether it is known by now that the run will hang, or that it will not."""
        paused = {lane: frame for frame in run.frames.values() for unit in frame.units for lane in unit.lanes}
        none_waits = not any(frame.live & ~bits(paused) for frame in run.frames.values())
        return bool(run.laps or none_waits) and all(
            lane in run.laps or self._only_reads(frame, lane) for lane, frame in paused.items()
        )

    def _future(self, run: Execution, word: Word, reader: int) -> set[int]:
        """The values that other lanes may yet write to the word."""
        return {
            value
            for lane, site, value in self._possible[word]
            if lane != reader and lane not in run.laps
            if self.world.stepper.can_reach(run.frames[lane // self.world.group_size], lane, site)
        }

    def _may_come(self, run: Execution, read: int) -> bool:
        return run.values[read] in self._future(run, self.words[run.acts[read].place], run.acts[read].lane)

    def _learn(self, run: Execution, indices: Iterable[int]) -> None:
        for index in indices:
            if (act := run.acts[index]).does == Does.WRITE and act.lane >= 0:
                self.suppose(self.words[act.place], act.lane, act.site, run.values[index])

    def _branches(self, run: Execution, frame: Frame, unit: Unit, lane: int) -> Iterator[Execution]:
        stepper, word = self.world.stepper, self.world.word_of(frame, unit, lane)
        if word is None:
            yield from self._take(run, stepper.step(frame, (lane,), (0,)))
            return
        if _is_output(self.world, unit.site):
            stride = stepper.step(frame, (lane,), (0,))
            run.outputs = {**run.outputs, word: stride.events[0].stored}
            yield from self._take(run, stride)
            return
        act = self._access(word, lane, unit.site)
        if not run.writes_to(act.place):
            run.add(Act(Does.WRITE, -1, 0, act.place, act.storage, is_plain_word=act.is_plain_word), word.initial)
        reads = self.world.sites[unit.site].op != Op.STORE
        options: list[tuple[int | None, int]] = [(each, run.values[each]) for each in run.writes_to(act.place)]
        options += [(None, value) for value in sorted(self._future(run, word, lane))]
        run.visits = {**run.visits, self._visit(frame, lane): len(run.acts)}
        for source, value in options if reads else [(None, 0)]:
            branch, stride = copy(run), stepper.step(frame, (lane,), (value,))
            (event,) = stride.events
            if reads:
                site = self.world.sites[unit.site]
                order = site.failure_order if site.op == Op.CAS and not event.wrote else site.order
                read = branch.add(act._replace(does=Does.READ, order=order & FOR_READS), value)
                branch.is_checked = len(options) == 1
                if source is None:
                    branch.guesses += (read,)
                else:
                    branch.sources = {**branch.sources, read: source}
            written = act._replace(order=act.order & FOR_WRITES, updates=reads)
            for each in self._write(branch, written, event.stored) if event.wrote else [branch]:
                self._note_lap(each, stride.frame, lane)
                yield from self._take(each, stride)

    def _access(self, word: Word, lane: int, index: int) -> Act:
        place = self._places.get(word.cells[0], len(self.words))
        if place == len(self.words):
            self.words.append(word)
        if self.words[place] is not word or any(self._places.setdefault(cell, place) != place for cell in word.cells):
            raise UnboundedError("accesses of different sizes overlap")
        site, access = self.world.sites[index], self.world.program.sites[index].access
        is_plain_word = self.world.program.variable(word.region) in self.plain
        return Act(
            Does.WRITE,
            lane,
            index,
            place,
            storage=int(access.storage) or word.space,
            spaces=site.spaces,
            scope=site.scope if site.leniencies & Leniency.ANY_PUBLISHER else access.scope,
            order=site.order,
            atomic=site.atomic or (bool(site.leniencies & AS_ATOMIC) and not is_plain_word),
            nonprivate=access.nonprivate or access.scope > Scope.LANE,
            is_plain_word=is_plain_word,
            leniencies=site.leniencies,
        )

    def _write(self, run: Execution, act: Act, value: int) -> Iterator[Execution]:
        first, *rivals = run.writes_to(act.place)
        write = run.add(act, value)
        run.put_before(first, write)
        if not run.guesses:
            self._learn(run, [write])
        waiting = [read for read in run.guesses if (run.acts[read].place, run.values[read]) == (act.place, value)]
        waiting = [read for read in waiting if run.acts[read].lane != act.lane]
        for placed in self._orders(run, write, rivals):
            for served in (each for size in range(len(waiting) + 1) for each in combinations(waiting, size)):
                branch = copy(placed)
                branch.sources = branch.sources | dict.fromkeys(served, write)
                branch.guesses = tuple(read for read in run.guesses if read not in served)
                branch.is_checked &= not served
                yield branch

    def _orders(self, run: Execution, new: int, rivals: list[int]) -> list[Execution]:
        """Each way to order the new act with the rivals that the model wants it ordered with."""
        branches, act = [run], run.acts[new]
        for rival in reversed(rivals):
            other = run.acts[rival]
            if not self.model.must_order(other, act, self._distances[other.lane, act.lane]):
                continue
            for branch in list(branches):
                if not (branch.later[rival] >> new | branch.later[new] >> rival) & 1:
                    if other.lane != act.lane:
                        branch.is_checked = False
                        branches.append(copy(branch))
                        branches[-1].put_before(new, rival)
                    branch.put_before(rival, new)
        return branches

    def _visit(self, frame: Frame, lane: int) -> tuple[int, ...]:
        return lane, self._number(self.world.stepper.own_state(frame, lane))

    def _number(self, key: object) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def _note_lap(self, run: Execution, frame: Frame, lane: int) -> None:
        """Stops a lane that is back in an earlier state: it spins."""
        start = run.visits.get(self._visit(frame, lane))
        if start is None:
            return
        for index, act in enumerate(run.acts[start:], start):
            keeps_value = act.updates and run.values[index] == run.values[index - 1]
            is_idle = keeps_value or act.does in (Does.READ, Does.FENCE)
            if act.lane == lane and not is_idle:
                raise UnboundedError("a loop that waits also writes, or passes a barrier")
        run.laps = {**run.laps, lane: start}

    def _take(self, run: Execution, stride: Stride) -> list[Execution]:
        """Adds the fences and barriers of a step, in every order that the model tells apart."""
        group, branches = stride.frame.group, [run]
        run.frames, run.incidents = {**run.frames, group: stride.frame}, run.incidents + stride.incidents
        for kind, index, number, lanes in stride.syncs:
            site, barrier = self.world.sites[index], (group, number % COUNTED_BARRIERS)
            if kind == SyncKind.DEPART:
                for each in branches:
                    each.meetings = {**each.meetings, barrier: each.meetings.get(barrier, 0) + 1}
                continue
            at_barrier = Does.ARRIVE if site.op == Op.COUNTED_ARRIVAL else Does.WAIT
            does = Does.FENCE if kind == SyncKind.FENCE else at_barrier
            first = branches[0]
            occasion = (group, number, first.meetings.get(barrier, 0)) if kind == SyncKind.ARRIVE else len(first.acts)
            for lane in lanes:
                act = Act(does, lane, index, self._number(occasion), 0, site.spaces, site.scope, site.order)
                act = act._replace(leniencies=site.leniencies)
                fences = [each for each, other in enumerate(first.acts) if other.does == does == Does.FENCE]
                branches = [placed for each in branches for placed in self._orders(each, each.add(act), fences)]
        return branches


def _is_output(world: World, site: int) -> bool:
    """Whether it stores to a front end's own memory that nothing reads."""
    traffic = world.program.traffic
    variables = traffic.accesses.get(world.program.sites[site])
    return variables is not None and not any(each.checked or each in traffic.read for each in variables)


def _eventful_positions(world: World) -> int:
    """Of the writes, barriers and loops."""
    code = [Code(*row) for row in world.program.code.tolist()]
    return bits(
        position
        for position, each in enumerate(code)
        if each.detail >= 0 and each.op not in (Op.LOAD, Op.FENCE)
        if each.op == Op.JUMP or not _is_output(world, each.detail)
    )
