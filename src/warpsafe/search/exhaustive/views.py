"""Shared memory for the exhaustive search: each word's recent values, and which of them each lane can still read.

In the narrow search, writes take effect in the order in which they run, and a read-modify-write reads the newest. A
load may read any value that is not older than one that it knows of. The language allows each such execution, and more.
With `Slack`, the search has all of those too, and some that the language forbids; see `widening`.
"""

from dataclasses import replace
from enum import Enum, auto

from warpsafe.classes import dataclass
from warpsafe.engine.records import Event, Incident, Site, SyncKind
from warpsafe.engine.stepper import COUNTED_BARRIERS, Synchronization, bits
from warpsafe.ir import Leniency, Op, Order, Space
from warpsafe.search.exhaustive.conflicts import Conflicts
from warpsafe.search.exhaustive.contention import Contention, is_signal
from warpsafe.search.exhaustive.history import History, Source
from warpsafe.search.exhaustive.knowledge import FLOOR, TOUCHED, Fact, Knowledge
from warpsafe.search.exhaustive.snapshot import Snapshot
from warpsafe.search.world import Word, World

ACQUIRE, RELEASE, SEQUENTIAL = map(int, (Order.ACQUIRE, Order.RELEASE, Order.SEQUENTIAL))
MOST_DELAYED = 6  # accesses of one lane at once
SCRATCH = -1  # a cell that no word has; those below it belong to `delays`


class Lag(Enum):
    """Whose writes a load can miss."""

    NOBODYS = auto()
    OTHER_GROUPS = auto()
    OTHER_LANES = auto()


@dataclass(frozen=True)
class Slack:
    """The settings of a wide search."""

    depth: int  # a word keeps so many old values apart, and merges the rest
    keeps_fence_order: bool = False  # sequentially consistent fences take effect in the order in which they run
    holds_updates: bool = False  # see `Dependencies`


class Views:
    def __init__(self, world: World, contention: Contention, lag: Lag, slack: Slack | None = None) -> None:
        self.world, self.contention, self.lag, self.slack = world, contention, lag, slack
        self.watch = watch = contention.found.copy()
        crowd = world.with_agents(MOST_DELAYED) if slack else world
        self.knowledge, self._conflicts = Knowledge(crowd), Conflicts(crowd, contention, watch)
        self.history = History(self.knowledge)
        self.seats = bits(range(0, crowd.lane_count, world.lane_count))  # times a lane's bit: it and its agents
        self._groups = [world.lanes_of(group) * self.seats for group in range(world.group_count)]
        self._homes = crowd.homes
        self._has_barriers = any(site.op in (Op.BARRIER, Op.SUBGROUP_BARRIER, Op.MEET) for site in world.sites)
        self._snapshots: dict[object, Snapshot] = {}
        self._histories: dict[int, Word] = {}  # by cell
        for word in sorted(watch.loaded | watch.replaced if slack else watch.loaded, key=lambda word: word.cells):
            can_lag = lag is Lag.OTHER_LANES or (lag is Lag.OTHER_GROUPS and word.space != Space.SHARED)
            if can_lag and self._histories.keys().isdisjoint(word.cells):
                self._histories.update(dict.fromkeys(word.cells, word))

    def first(self) -> Snapshot:
        return self.intern(Snapshot({}, {}, {}, (1 << self.world.lane_count) - 1))

    def sources(self, memory: Snapshot, word: Word, lane: int, site: Site) -> list[Source]:
        """What an access can find, newest first."""
        newest = Source(word.read(memory.values))
        if word not in memory.past or not is_signal(site):
            return [newest]
        if not self.slack and (site.op != Op.LOAD or site.order & SEQUENTIAL):
            return [newest]
        older = self.history.sources(memory, word, self._with_peers(lane))
        if site.op == Op.LOAD:
            return [newest, *(each for each in older if not each.is_inside)]
        return [newest, *(each for each in older if each.is_open or site.op == Op.CAS)]

    def access(self, memory: Snapshot, word: Word, event: Event, source: Source) -> list[Incident]:
        """The event's lane may be an agent."""
        site, lane, facts, cell = self.world.sites[event.site], event.lane, memory.facts, word.cells[0]
        order = site.failure_order if site.op == Op.CAS and not event.wrote else site.order
        released = site.spaces if order & RELEASE else 0
        self.contention.note(word, lane % self.world.lane_count, event.site, bool(event.wrote))
        if site.op != Op.STORE and (site.atomic or site.leniencies & Leniency.VOLATILE_FLAG):
            self.knowledge.observe(facts, lane, cell, source.age, site.scope, site.spaces if order & ACQUIRE else 0)
        incidents = self._conflicts.check(facts, word, event)
        if event.wrote:
            self._write(memory, word, event, source, released)
        for each in self._with_history(word):
            self.history.raise_floor(memory, each, source.age, self._with_peers(lane))
        if order & SEQUENTIAL and not self.slack:
            self.knowledge.sequence(facts, 1 << lane)
        if site.op == Op.STORE and not self.slack:
            self.knowledge.interrupt(facts, lane, cell)
        if event.wrote and site.atomic and cell in self.watch.raced and not source.is_inside:
            self._publish(memory, word, event, source.age, released)
        return incidents

    def synchronize(self, memory: Snapshot, group: int, sync: Synchronization) -> None:
        site, lanes, facts = self.world.sites[sync.site], bits(sync.lanes), memory.facts
        if sync.kind == SyncKind.FENCE:
            self.knowledge.fence(facts, lanes, site)
            if is_sequential_fence(site) and (not self.slack or self.slack.keeps_fence_order):
                self.knowledge.sequence(facts, lanes)
                self.knowledge.fence(facts, lanes, site)
        elif sync.kind == SyncKind.MEET:
            self.knowledge.meet(facts, lanes, site)
        elif sync.kind == SyncKind.ARRIVE:
            self.knowledge.arrive(facts, lanes, (group, sync.number % COUNTED_BARRIERS), site.spaces)
        else:
            self.knowledge.depart(facts, lanes, (group, sync.number % COUNTED_BARRIERS))

    def is_running(self, memory: Snapshot, group: int) -> bool:
        return bool(memory.live & self._groups[group])

    def retire(self, memory: Snapshot, group: int, live: int) -> None:
        """Forgets the lanes that have finished. Until their group has, a barrier may yet hand on what they did."""
        gone = memory.live & self._groups[group] & ~live
        if not gone or gone >> self.world.lane_count or (live and self._has_barriers):
            return
        memory.live &= ~gone
        kept, owners = ~(gone * self.knowledge.every_plane), self.world.owners
        ended = group if not live else None
        memory.facts = {fact: each & kept for fact, each in memory.facts.items() if owners.get(fact.cell, -1) != ended}
        memory.values = {cell: value for cell, value in memory.values.items() if owners.get(cell, -1) != ended}
        memory.past = {word: past for word, past in memory.past.items() if owners.get(word.cells[0], -1) != ended}

    def intern(self, memory: Snapshot) -> Snapshot:
        self._forget(memory)
        parts = (memory.values, memory.past, memory.facts)
        key = (memory.live, memory.delayed, *(frozenset(part.items()) for part in parts))
        return self._snapshots.setdefault(key, memory)

    def _with_peers(self, lane: int) -> int:
        return self._groups[self._homes[lane][0]] if self.lag is Lag.OTHER_GROUPS else 1 << lane

    def _with_history(self, word: Word) -> list[Word]:
        return list({self._histories[cell]: None for cell in word.cells if cell in self._histories})

    def _audience(self, memory: Snapshot, cell: int) -> int:
        owner = self.world.owners.get(cell)
        return memory.live if owner is None else memory.live & self._groups[owner]

    def _write(self, memory: Snapshot, word: Word, event: Event, source: Source, released: int) -> None:
        site, histories = self.world.sites[event.site], self._with_history(word)
        continues = site.op != Op.STORE
        if not self.watch.raced.isdisjoint(word.cells) or not self.watch.watched.isdisjoint(word.cells):
            self.contention.written[word].add((event.lane % self.world.lane_count, event.stored))
        if (
            continues
            and event.stored == source.value
            and not (histories and self._tells(memory, word, event, source, released))
        ):
            if not source.age:
                word.write(memory.values, event.stored)
            return
        if source.age:
            self.history.insert(memory, word, source, event.stored, continues=continues)
            return
        for each in histories:
            self.history.append(memory, each, continues=continues, is_open=bool(self.slack and not continues))
        if not histories and not continues and word.cells[0] in self.watch.raced:
            self.knowledge.supersede(memory.facts, word.cells[0], 0, continues=False)
        word.write(memory.values, event.stored)

    def _tells(self, memory: Snapshot, word: Word, event: Event, source: Source, released: int) -> bool:
        """Whether a write publishes more than its source did. If not, and the value stays, no read can tell the two."""
        offered = self._offered(memory, word, event, source.age, released)
        return any(
            channels & ~memory.facts[fact] and (fact.site != FLOOR or fact.cell != word.cells[0])
            for fact, channels in offered.items()
        )

    def _publish(self, memory: Snapshot, word: Word, event: Event, age: int, released: int) -> None:
        if not self.slack:
            self.knowledge.publish(memory.facts, event.lane, word.cells[0], self.world.sites[event.site], released)
            return
        for fact, channels in self._offered(memory, word, event, age, released).items():
            memory.facts[fact] |= channels

    def _offered(self, memory: Snapshot, word: Word, event: Event, age: int, released: int) -> dict[Fact, int]:
        """The bits that each fact gets from a write of that age, by its own release or its lane's fences."""
        facts, site = memory.facts.copy(), self.world.sites[event.site]
        self.knowledge.publish(
            facts, event.lane, SCRATCH, replace(site, leniencies=0) if site.leniencies else site, released
        )
        scratch, own = self.knowledge.published_with(SCRATCH, 0), self.knowledge.published_with(word.cells[0], age)
        down, up = scratch.bit_length(), own.bit_length()
        return {fact: (holders & scratch) << up >> down for fact, holders in facts.items() if holders & scratch}

    def _forget(self, memory: Snapshot) -> None:
        """Drops the accesses that are behind every lane, and the values that none can read."""
        facts, stale_bits = memory.facts, 0
        for fact, holders in list(facts.items()):
            audience = self._audience(memory, fact.cell)
            if fact.site == FLOOR and self.lag is Lag.OTHER_GROUPS:
                holders |= sum(group for group in self._groups if holders & group)
                facts[fact] = holders = holders & ~sum(self._groups) | holders & memory.live
            if holders & audience != audience or (fact.site == TOUCHED and audience) or fact.cell < 0:
                continue
            if fact.site == FLOOR:
                stale_bits |= self.knowledge.published_with(fact.cell, fact.lane + 1)
                self.history.shorten(memory, self._histories[fact.cell], fact.lane)
            elif audience and self._conflicts.outlasts_order(fact):
                continue
            del facts[fact]
        for fact in facts if stale_bits else ():
            facts[fact] &= ~stale_bits


def is_sequential_fence(site: Site) -> bool:
    """The narrow search puts all of these in one order, whatever their scopes."""
    return site.op == Op.FENCE and bool(site.order & SEQUENTIAL)
