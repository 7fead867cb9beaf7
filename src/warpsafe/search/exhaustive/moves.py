"""What one workgroup can do next.

A move is one access that others can tell the time of, then all that the group can do without another such access.
Plain accesses are among the latter: if their order mattered there would be a race, which any one order shows.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from warpsafe.classes import dataclass
from warpsafe.engine.records import Event, Incident, SyncKind
from warpsafe.engine.stepper import Frame, Stride, Unit, bits
from warpsafe.ir import Op, Order, Scope
from warpsafe.ir.ops import ACCESSES
from warpsafe.search.exhaustive.contention import is_signal
from warpsafe.search.exhaustive.delays import Delays
from warpsafe.search.exhaustive.history import Source
from warpsafe.search.exhaustive.snapshot import Snapshot
from warpsafe.search.exhaustive.views import Views
from warpsafe.search.world import Word, World

MOST_GLUED = 4096  # accesses that follow the first in one move
STEPS_PER_ACCESS = 25_000
STEPS_PER_ENTRY = 400  # of a snapshot that is copied or searched


class OutOfBudgetError(Exception):
    pass


@dataclass(slots=True)
class Move:
    frame: Frame
    memory: Snapshot
    stepped: int = 0  # lanes
    events: tuple[Event, ...] = ()
    incidents: tuple[Incident, ...] = ()
    # A cycle counts only if its reads could go on for ever. These say under which cache this move's could.
    is_fresh: bool = True  # each found the newest value
    clings: bool = True  # each that need never catch up found the oldest, and the others the newest
    meetings: tuple[tuple[int, bool], ...] = ()  # how many events precede each, and whether it orders all of them

    def fork(self) -> "Move":
        shared = (self.stepped, self.events, self.incidents, self.is_fresh, self.clings, self.meetings)
        return Move(self.frame, self.memory.copy(), *shared)


class Moves:
    def __init__(
        self, views: Views, delays: Delays | None, clinging: set[int], *, serial: bool, reduces: bool, budget: int
    ) -> None:
        self.views, self.world, self.stepper = views, views.world, views.world.stepper
        self.serial, self.reduces, self.budget = serial, reduces, budget
        self.delays, self._clinging = delays, clinging
        self._known: dict[tuple[Frame | int, Snapshot], list[Move]] = {}

    def start(self, group: int, memory: Snapshot) -> list[Move]:
        if (group, memory) not in self._known:
            stride = self.stepper.start(group)
            move = Move(stride.frame, memory.copy(), self.world.lanes_of(group))
            self._settle(move, stride)
            self._known[group, memory] = [self._finish(move, None, memory)]
        return self._known[group, memory]

    def of(self, frame: Frame, memory: Snapshot) -> list[Move]:
        if (frame, memory) not in self._known:
            moves = list(self._moves(frame, memory))
            if self.delays:
                moves = [move for move in moves if not self.delays.is_idle(move.memory, move.frame)]
            for move in moves:
                if memory.delayed or move.memory.delayed:  # an access takes effect in the end
                    move.is_fresh = move.clings = False
            self._known[frame, memory] = moves
        return self._known[frame, memory]

    def enabled(self, frame: Frame) -> int:
        lanes = frame.busy | sum(bits(unit.lanes) for unit in frame.units)
        return lanes & -lanes if self.serial else lanes

    def spend(self, steps: int) -> None:
        self.stepper.steps += steps
        if self.stepper.steps > self.budget:
            raise OutOfBudgetError

    def _moves(self, frame: Frame, memory: Snapshot) -> Iterator[Move]:
        start, enabled = Move(frame, memory), self.enabled(frame)
        for unit in frame.units:
            for lanes in self._batches(frame, unit) if enabled >> unit.lanes[0] & 1 else ():
                # A twin's move is this one mirrored. It is kept only where it could lie on a cycle, for fairness.
                is_mirrored = len(lanes) == 1 and self.world.independent and self._has_twin(start, unit.lanes, lanes[0])
                for begun in self._begin(start, unit, lanes):
                    move = self._finish(begun, frame, memory)
                    if not is_mirrored or self.stepper.can_reach(move.frame, lanes[0], unit.site):
                        yield move
        if frame.busy & enabled:
            move = Move(frame, memory.copy(), frame.busy)
            self._take(move, (), ())
            yield self._finish(move, frame, memory)
        for after, incidents in self.delays.acts(memory, frame.group) if self.delays else ():
            self.spend(STEPS_PER_ACCESS + STEPS_PER_ENTRY * len(after.facts))
            yield self._finish(Move(frame, after, incidents=tuple(incidents)), None, memory)

    def _batches(self, frame: Frame, unit: Unit) -> Iterator[tuple[int, ...]]:
        """The sets of lanes between whose steps nothing else can run."""
        if self.world.sites[unit.site].op == Op.ACTIVE_MASK:
            yield from (lanes for size in range(len(unit.lanes)) for lanes in combinations(unit.lanes, size + 1))
        elif self.world.independent:
            yield from ((lane,) for lane in unit.lanes)
        elif self.world.sites[unit.site].op == Op.MAY_FAIL:
            yield unit.lanes[:1]
        else:
            by_word: dict[Word | None, list[int]] = {}
            for lane in unit.lanes:
                by_word.setdefault(self.world.word_of(frame, unit, lane), []).append(lane)
            yield from map(tuple, by_word.values())

    def _begin(self, start: Move, unit: Unit, lanes: tuple[int, ...]) -> list[Move]:
        """The lanes go in every order, and each finds every value that it may."""
        site, word = self.world.sites[unit.site], self.world.word_of(start.frame, unit, lanes[0])
        if word is None:
            return [self._answer(start, lanes, fails) for fails in range(2 if site.op == Op.MAY_FAIL else 1)]
        moves = [start]
        for _ in lanes:
            following: dict[object, Move] = {}
            for move in moves:
                waiting = [lane for lane in lanes if not move.stepped >> lane & 1]
                for lane in waiting[:1] if site.op == Op.LOAD else waiting:
                    for each in () if self._has_twin(move, waiting, lane) else self._ways(move, unit.site, word, lane):
                        each.memory = self.views.intern(each.memory) if len(lanes) > 1 else each.memory
                        key = each.frame, each.memory, each.stepped, each.is_fresh, each.clings, each.incidents
                        following.setdefault(key, each)
            moves = list(following.values())
        return [move.fork() for move in moves] if len(lanes) > 1 else moves

    def _answer(self, start: Move, lanes: tuple[int, ...], fails: int) -> Move:
        """A weak compare-and-swap may fail for no reason, but not for ever."""
        move = start.fork()
        move.is_fresh = move.clings = not fails
        self._step(move, lanes, [None] * len(lanes), [Source(fails)] * len(lanes))
        return move

    def _ways(self, start: Move, site: int, word: Word, lane: int) -> Iterator[Move]:
        """The lane makes the access now, or leaves it to an agent."""
        awaits = self.delays.awaited(start.memory, word, lane, site) if self.delays else 0
        if not awaits:
            yield from self._reads(start, site, word, lane)
        if not self.delays:
            return
        for value in self.delays.guesses(start.memory, word, lane, site, awaits):
            move, stride = start.fork(), self.stepper.step(start.frame, (lane,), (value,))
            move.stepped |= 1 << lane
            if self.delays.issue(move.memory, start.frame, word, stride.events[0], awaits):
                self._take(move, (lane,), (value,))
                yield move

    def _reads(self, start: Move, site: int, word: Word, lane: int) -> Iterator[Move]:
        sources = self.views.sources(start.memory, word, lane, self.world.sites[site])
        delays = self.delays if self.delays and self.delays.followed(start.memory, word, lane) else None
        for source in sources:
            if delays and not delays.leaves_room(start.memory, word, self.world.sites[site], source):
                continue
            if not source.is_open and self.stepper.step(start.frame, (lane,), (source.value,)).events[0].wrote:
                continue
            move = start.fork()
            move.is_fresh &= source.age == 0
            move.clings &= source.age == (sources[-1].age if site in self._clinging else 0)
            self._step(move, (lane,), [word], [source])
            yield move

    def _has_twin(self, move: Move, lanes: list[int] | tuple[int, ...], lane: int) -> bool:
        """Whether nothing tells `lane` from one before it in `lanes`."""
        return (
            self.reduces
            and not move.memory.delayed
            and any(
                self.stepper.are_twins(move.frame, other, lane)
                and self.views.knowledge.are_alike(move.memory.facts, other, lane)
                for other in lanes[: lanes.index(lane)]
            )
        )

    def _finish(self, move: Move, frame: Frame | None, memory: Snapshot) -> Move:
        """Runs on to the group's next contended access. `frame` and `memory` are those that the move began with."""
        seen: set[Frame] = set()
        while self.reduces and move.frame not in seen and len(seen) < MOST_GLUED:
            seen.add(move.frame)
            if not any(self._glue(move, unit) for unit in move.frame.units):
                break
        # A poll that changes nothing might as well not have run, and what it learned would only multiply the states.
        if self.reduces and move.frame is frame and self._only_polled(move, memory):
            move.memory = memory
        else:
            self.views.retire(move.memory, move.frame.group, move.frame.live)
            move.memory = self.views.intern(move.memory)
        return move

    def _only_polled(self, move: Move, before: Snapshot) -> bool:
        if move.memory.values != before.values or move.memory.delayed != before.delayed:
            return False
        for event in move.events:
            site = self.world.sites[event.site]
            cells = self.world.word(move.frame.group, event.region, event.offset, site.size).cells
            if not is_signal(site) and not self.views.watch.watched.isdisjoint(cells):
                return False  # a later write may yet race with it
            if event.stale and event.wrote and event.seen != event.stored:
                return False
        return True

    def _glue(self, move: Move, unit: Unit) -> bool:
        """Runs lanes of the unit whose access no other lane could be waiting to come before."""
        site, raced = self.world.sites[unit.site], self.views.watch.raced
        if site.op not in ACCESSES or (self.serial and not self.enabled(move.frame) >> unit.lanes[0] & 1):
            return False
        words = {lane: self.world.word_of(move.frame, unit, lane) for lane in unit.lanes}
        lanes = [lane for lane, word in words.items() if not (word and is_signal(site)) or raced.isdisjoint(word.cells)]
        if self.delays and move.memory.delayed:
            lanes = [lane for lane in lanes if not self.delays.awaited(move.memory, words[lane], lane, unit.site)]
            lanes = [lane for lane in lanes if not self.delays.followed(move.memory, words[lane], lane)]
        if site.op != Op.LOAD and len({words[lane] for lane in lanes}) < len(lanes):
            del lanes[1:]  # each must find what the one before it wrote
        if lanes:
            own = [words[lane] for lane in lanes]
            self._step(move, tuple(lanes), own, [Source(word.read(move.memory.values) if word else 0) for word in own])
        return bool(lanes)

    def _step(self, move: Move, lanes: tuple[int, ...], words: list[Word | None], sources: list[Source]) -> None:
        values = tuple(source.value for source in sources)
        stride = self.stepper.step(move.frame, lanes, values)
        move.stepped |= bits(lanes)
        found = [(word, source) for word, source in zip(words, sources, strict=True) if word]
        for (word, source), event in zip(found, stride.events, strict=True):
            event = replace(event, stale=source.age) if source.age else event
            move.events += (event,)
            move.incidents += tuple((self.delays or self.views).access(move.memory, word, event, source))
        self._take(move, lanes, values)

    def _take(self, move: Move, lanes: tuple[int, ...], values: tuple[int, ...]) -> None:
        if self.delays and move.memory.delayed:
            self.delays.advance(move.memory, move.frame, lanes, values)
        self._settle(move, self.stepper.step(move.frame, lanes, values))

    def _orders_all(self, group: int, index: int, lanes: int) -> bool:
        site, written = self.world.sites[index], self.world.program.written_spaces
        is_whole = site.op == Op.BARRIER and lanes == self.world.lanes_of(group)
        return is_whole and site.order & Order.ACQ_REL == Order.ACQ_REL and site.spaces & written == written

    def _settle(self, move: Move, stride: Stride) -> None:
        for sync in stride.syncs:
            self.views.synchronize(move.memory, stride.frame.group, sync)
            if sync.kind != SyncKind.FENCE:
                move.meetings += (
                    (len(move.events), self._orders_all(stride.frame.group, sync.site, bits(sync.lanes))),
                )
            if self.delays and sync.kind != SyncKind.FENCE:
                is_whole = sync.kind == SyncKind.MEET
                self.delays.meet(move.memory, bits(sync.lanes) if is_whole else self.world.lanes_of(stride.frame.group))
        move.frame, move.incidents = stride.frame, move.incidents + stride.incidents
        entries = len(move.memory.facts) + len(move.memory.values)
        self.spend((STEPS_PER_ACCESS + STEPS_PER_ENTRY * entries) * max(len(stride.events), 1))


def clinging_sites(world: World, *, stale_volatile: bool) -> set[int]:
    """The loads that a cache may serve for ever, since no acquire in their loop refreshes it."""
    sites, program = world.sites, world.program
    acquires = {
        instruction
        for instruction, site in zip(program.sites, sites, strict=True)
        if site.order & Order.ACQUIRE and site.scope == Scope.DEVICE
    }
    refreshed = {
        each for loop in program.loops if not acquires.isdisjoint(loop.instructions()) for each in loop.instructions()
    }
    return {
        index
        for index, site in enumerate(sites)
        if site.op == Op.LOAD and is_signal(site) and not site.atomic and (stale_volatile or not site.is_volatile)
        if program.sites[index] not in refreshed or site.scope < Scope.DEVICE
    }
