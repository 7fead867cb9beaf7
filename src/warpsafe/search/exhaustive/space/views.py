"""Shared memory for the exhaustive search: each word's recent values, and which of them each lane can still read.

In the narrow search, writes take effect in the order in which they run, and a read-modify-write reads the newest. A
load may read any value that is not older than one that it knows of. The language allows each such execution, and more.
With `Slack`, the search has all of those too, and some that the language forbids; see `widening`.
"""

from enum import Enum, auto
from functools import cache

from warpsafe.classes import dataclass
from warpsafe.engine.records import Event, Incident, Site, SyncKind
from warpsafe.engine.stepper import STEPS_PER_BYTE, Synchronization, bits, members
from warpsafe.ir import Leniency, Op, Space
from warpsafe.search.exhaustive.contention import Contention, is_signal
from warpsafe.search.exhaustive.space.conflicts import RaceCheck
from warpsafe.search.exhaustive.space.facts import FLOORS, FactTable
from warpsafe.search.exhaustive.space.history import MOST_VALUES, Lookback, ReadSource, WordHistory
from warpsafe.search.exhaustive.space.knowledge import ACQUIRE, RELEASE, SEQUENTIAL, Effect, FactFlow, Knowledge, Route
from warpsafe.search.exhaustive.space.shared_state import Past, SharedState
from warpsafe.search.world import Word, World

MOST_DELAYED = 6  # accesses of one lane at once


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


@dataclass(eq=False, slots=True)
class Reader:
    """A lane that is about to access a word."""

    word: Word
    history: WordHistory | None  # if it can find old values
    peers: tuple[int, ...]  # the holders whose floors bind it
    reach: Lookback


@dataclass(eq=False, slots=True)
class PreparedAccess:
    """An event, with all that it does to a shared state worked out. Its lane may be an agent."""

    word: Word
    event: Event
    site: Site
    flips: int  # the bits of the word's span that it changes
    holder: int
    peers: tuple[int, ...]  # the holders whose floors it raises
    histories: tuple[WordHistory, ...]
    routes: tuple[Route, ...]
    observes: bool
    publishes: bool
    continues: bool  # the release sequence, as a read-modify-write does
    acquired: int  # spaces
    released: int
    race_check: RaceCheck | None
    total_order: list[FactFlow]
    interrupted: list[int]  # see `Knowledge.others_releases`


class Views:
    """The memory of one attempt, which takes for granted what is known of contention when it begins."""

    def __init__(self, world: World, contention: Contention, lag: Lag, slack: Slack | None = None) -> None:
        self.world, self.contention, self.lag, self.slack = world, contention, lag, slack
        self.watch = contention.found.copy()
        lagging = self._lagging_words()
        longest = min(slack.depth + 1, MOST_VALUES - 1) if slack else MOST_VALUES - 1
        with_past = {word.cells[0] for word in lagging}
        values_kept = {cell: 1 + longest * (cell in with_past) for cell in sorted(self.watch.raced)}
        self.knowledge = Knowledge(world, values_kept, is_lenient=not slack)
        self.facts: FactTable = self.knowledge.facts
        self.histories: list[WordHistory] = [
            WordHistory(self.knowledge, word, index, longest) for index, word in enumerate(lagging)
        ]
        self._history_of = {history.word: history for history in self.histories}
        self._history_at = {cell: history for history in self.histories for cell in history.word.cells}

        layers = 1 + MOST_DELAYED if slack else 1
        self.with_agents = bits(layer * world.lane_count for layer in range(layers))  # times a set of lanes
        self.groups: list[int] = [world.lanes_of(group) * self.with_agents for group in range(world.group_count)]
        self._has_barriers = any(site.op in (Op.BARRIER, Op.SUBGROUP_BARRIER, Op.MEET) for site in world.sites)
        self._shares_floors = lag is Lag.OTHER_GROUPS and bool(self.histories)
        self._interned: dict[tuple[object, ...], SharedState] = {}
        self.reader, self.prepare = cache(self._find_reader), cache(self._prepare)
        self._newest = cache(_newest_source)
        self.effects, self.audience = cache(self._find_effects), cache(self._find_audience)

    def first(self) -> SharedState:
        lanes = self.world.lane_count
        pasts, known = ((),) * len(self.histories), [0] * self.knowledge.holder(lanes)
        memory = SharedState(values=0, past=pasts, facts=0, known=known, live=(1 << lanes) - 1)
        return self._interned.setdefault(memory.contents(), memory)

    def close(self) -> None:
        """No further shared state will be interned."""
        self._interned.clear()

    def past(self, memory: SharedState, word: Word) -> Past:
        history = self._history_of.get(word)
        return memory.past[history.index] if history else ()

    def sources(self, memory: SharedState, reader: Reader) -> tuple[ReadSource, ...]:
        """What an access can find, newest first."""
        if not reader.history:
            return self._newest(reader.word, memory.within(reader.word.span))
        known = 0
        for holder in reader.peers:
            known |= memory.known[holder]
        return reader.history.sources(memory, known, reader.reach)

    def access(self, memory: SharedState, access: PreparedAccess, source: ReadSource) -> tuple[Incident, ...]:
        known, age = memory.known, source.age
        history: WordHistory
        if access.observes:
            self.knowledge.observe(known, access.holder, access.routes, age, access.acquired)
        incidents = access.race_check.run(memory) if access.race_check else ()
        if access.event.wrote:
            self._write(memory, access, source)
        for history in access.histories:
            floors = history.floors_below(memory, age)
            for holder in access.peers:
                known[holder] |= floors
        if access.total_order:
            self.knowledge.let_flow(access.total_order, memory)
        for holder in access.interrupted:
            known[holder] = 0
        if access.publishes and not source.is_inside:
            self.knowledge.publish(known, access.holder, access.routes, age, access.released)
        if self.slack:
            for history in access.histories:
                if len(memory.past[history.index]) > self.slack.depth:
                    history.merge(memory, [holder for holder, _ in self.audience(memory.live)])
        return incidents

    def intern(self, memory: SharedState, group: int, live: int) -> SharedState:
        """The group has made a move, after which these of its lanes are live."""
        if gone := memory.live & self.groups[group] & ~live:
            self._retire(memory, group, gone, has_ended=not live)
        self.tidy(memory, group)
        interned = self._interned.setdefault(memory.contents(), memory)
        if interned is memory:
            self.world.stepper.steps += STEPS_PER_BYTE * _size(memory)
        return interned

    def tidy(self, memory: SharedState, group: int) -> None:
        """Drops the accesses that are behind every lane, and the values that none can read. `group` stepped last."""
        if self._shares_floors:
            self._share_floors(memory, group)
        known, foreign = memory.known, self.facts.foreign
        history: WordHistory
        common = memory.facts & self.facts.forgettable if memory.live else memory.facts
        for holder, own_group in self.audience(memory.live) if common else ():
            common &= known[holder] | foreign[own_group]
            if not common:
                return
        for history in self.histories:
            if passed := common & history.floors:
                history.shorten(memory, passed.bit_count())
                common ^= passed
        if common:
            memory.drop(common)

    def _lagging_words(self) -> list[Word]:
        """Those that get a history. Of several that overlap, only the first does."""
        watch, found, taken = self.watch, [], set[int]()
        for word in sorted(watch.loaded | watch.replaced if self.slack else watch.loaded, key=lambda each: each.cells):
            can_lag = self.lag is Lag.OTHER_LANES or (self.lag is Lag.OTHER_GROUPS and word.space != Space.SHARED)
            if can_lag and taken.isdisjoint(word.cells):
                found.append(word)
                taken.update(word.cells)
        return found

    def _peers(self, lane: int) -> tuple[int, ...]:
        """Where a group reads through one cache, what one of its lanes has seen binds them all."""
        if self.lag is not Lag.OTHER_GROUPS:
            return (self.knowledge.holder(lane),)
        return tuple(map(self.knowledge.holder, members(self.world.lanes_of(lane // self.world.group_size))))

    def _find_reader(self, word: Word, lane: int, site_index: int) -> Reader:
        site = self.world.sites[site_index]
        reach = Lookback.LOAD if site.op == Op.LOAD else Lookback.SWAP if site.op == Op.CAS else Lookback.WRITE
        can_lag = is_signal(site) and (self.slack or (site.op == Op.LOAD and not site.order & SEQUENTIAL))
        return Reader(word, self._history_of.get(word) if can_lag else None, self._peers(lane), reach)

    def _prepare(self, word: Word, event: Event) -> PreparedAccess:
        """It is called when the access is first made, so `Contention` learns of it here."""
        site, lane, cell = self.world.sites[event.site], event.lane, word.cells[0]
        is_watched = not self.watch.watched.isdisjoint(word.cells)
        self.contention.note(word, lane % self.world.lane_count, event.site, bool(event.wrote))
        if event.wrote and (is_watched or not self.watch.raced.isdisjoint(word.cells)):
            self.contention.written[word].add((lane % self.world.lane_count, event.stored))
        is_checked = self.world.program.usages[word.region - 1].is_watched and (is_watched or site.meets_read_cache)
        order = site.failure_order if site.op == Op.CAS and not event.wrote else site.order
        routes, is_store = self.knowledge.routes(lane, cell, site), site.op == Op.STORE
        return PreparedAccess(
            word,
            event,
            site,
            flips=word.flips(event.seen, event.stored),
            holder=self.knowledge.holder(lane),
            peers=self._peers(lane),
            histories=tuple({self._history_at[each]: None for each in word.cells if each in self._history_at}),
            routes=routes,
            observes=bool(routes and not is_store and (site.atomic or site.leniencies & Leniency.VOLATILE_FLAG)),
            publishes=bool(routes and event.wrote and site.atomic),
            continues=not is_store,
            acquired=site.spaces if order & ACQUIRE else 0,
            released=site.spaces if order & RELEASE else 0,
            race_check=RaceCheck(self.knowledge, self.contention, self.watch, word, event) if is_checked else None,
            total_order=self.knowledge.sequence([lane]) if order & SEQUENTIAL and not self.slack else [],
            interrupted=self.knowledge.others_releases(lane, cell) if is_store else [],
        )

    def _find_effects(self, group: int, sync: Synchronization) -> list[Effect]:
        site, lanes, knowledge = self.world.sites[sync.site], sync.lanes, self.knowledge
        if sync.kind == SyncKind.ARRIVE:
            return [knowledge.arrive(lanes, group, sync.number, site.spaces)]
        if sync.kind == SyncKind.DEPART:
            return [knowledge.depart(lanes, group, sync.number)]
        flows = knowledge.meet(lanes, site) if sync.kind == SyncKind.MEET else knowledge.fence(lanes, site)
        if is_sequential_fence(site) and (not self.slack or self.slack.keeps_fence_order):
            flows = [*flows, *knowledge.sequence(lanes), *flows]
        return [knowledge.effect(flows), *knowledge.fence_images(lanes, site.spaces)]

    def _find_audience(self, live: int) -> list[tuple[int, int]]:
        """The holder and the group of each of these lanes and agents."""
        world = self.world
        return [(self.knowledge.holder(each), each % world.lane_count // world.group_size) for each in members(live)]

    def _write(self, memory: SharedState, access: PreparedAccess, source: ReadSource) -> None:
        word, continues = access.word, access.continues
        history: WordHistory
        is_new_value = not continues or access.flips or (access.histories and self._tells(memory, access, source))
        if source.age:
            if is_new_value:
                access.histories[0].insert(memory, source, access.event.stored, continues=continues)
            return
        for history in access.histories if is_new_value else ():
            history.append(memory, continues=continues, is_open=bool(self.slack and not continues))
        if not (continues or access.histories):
            for channel in self.knowledge.channels(word.cells[0]):
                memory.known[channel] = 0
        first_bit = word.span.first_bit
        memory.values = memory.values ^ access.flips << first_bit | word.written_flags << first_bit

    def _tells(self, memory: SharedState, access: PreparedAccess, source: ReadSource) -> bool:
        """Whether a write publishes more than its source did. If not, and the value stays, no read can tell the two."""
        news = self.knowledge.news(memory.known, access.holder, access.routes, source.age, access.released)
        return bool(news & ~access.histories[0].floors)

    def _retire(self, memory: SharedState, group: int, gone: int, *, has_ended: bool) -> None:
        """Forgets the lanes that have finished. Until their group has, a barrier may yet hand on what they did."""
        has_agents = gone >> self.world.lane_count
        if has_agents or (self._has_barriers and not has_ended):
            return
        memory.live &= ~gone
        planes = self.knowledge.planes
        for holder, _ in self.audience(gone):
            memory.known[holder : holder + planes] = [0] * planes
        if has_ended and self.world.shared_values[group]:
            self._forget_shared_memory(memory, group)

    def _forget_shared_memory(self, memory: SharedState, group: int) -> None:
        memory.values &= ~self.world.shared_values[group]
        for history in self.histories:
            if history.floors & self.facts.shared[group]:
                history.shorten(memory, len(memory.past[history.index]))
        if memory.facts & self.facts.shared[group]:
            memory.drop(self.facts.shared[group])

    def _share_floors(self, memory: SharedState, group: int) -> None:
        known, floors, lanes = memory.known, 0, self.groups[group]
        for holder, _ in self.audience(lanes):
            floors |= known[holder] & self.facts.in_spaces[FLOORS]
            known[holder] &= ~floors
        for holder, _ in self.audience(lanes & memory.live):
            known[holder] |= floors


def _size(memory: SharedState) -> int:
    """About how many bytes it takes to keep."""
    holder_size = 24 + memory.facts.bit_length() // 32  # most holders know nothing, or share their set with others
    return 300 + memory.values.bit_length() // 8 + holder_size * len(memory.known)


def _newest_source(word: Word, bits_in_span: int) -> tuple[ReadSource, ...]:
    return (ReadSource(word.decode(bits_in_span)),)


def is_sequential_fence(site: Site) -> bool:
    """The narrow search puts all of these in one order, whatever their scopes."""
    return site.op == Op.FENCE and bool(site.order & SEQUENTIAL)
