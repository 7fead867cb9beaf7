"""Lets a write overtake an earlier read or read-modify-write of its lane, in the wide search.

The earlier access is handed to an agent, which makes it at any later time. If the lane uses the result, it goes on with
a guess, and the agent can only ever act when it finds that value. A write that depends on a delayed access waits,
or is delayed in its turn. So does a later access to the same word, unless it leaves the agent a place before it.

What the access will tell its lane is not known yet, so markers stand in for it. They are facts, and travel by the same
rules. When the agent acts, whoever holds a marker learns what it stood for.

An agent is numbered like a lane: its lane's number, plus a multiple of the number of lanes. A lane has only so many,
and `has_overflowed` says when it needed more.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from warpsafe.engine.records import Event, Incident, Site
from warpsafe.engine.stepper import Frame
from warpsafe.ir import Op, Scope, Space
from warpsafe.search.exhaustive.contention import is_signal
from warpsafe.search.exhaustive.dependencies import Dependencies, ReadTrail
from warpsafe.search.exhaustive.space.facts import FLOOR, MARKER, MemoryFact
from warpsafe.search.exhaustive.space.history import ReadSource
from warpsafe.search.exhaustive.space.knowledge import ACQUIRE, Knowledge
from warpsafe.search.exhaustive.space.shared_state import Delayed, Errand, Markers, SharedState
from warpsafe.search.exhaustive.space.views import MOST_DELAYED, PreparedAccess, Views
from warpsafe.search.world import Word

STORE = int(Op.STORE)


class Delays:
    def __init__(self, views: Views, dependencies: Dependencies) -> None:
        self.views, self.dependencies, self.world = views, dependencies, views.world
        self.stepper, self._lanes = self.world.stepper, self.world.lane_count
        self.knowledge: Knowledge = views.knowledge
        self.has_overflowed = False
        fenced = self.knowledge.scopes if self.knowledge.has_fences else ()
        self._planes = (0, *map(self.knowledge.pending_plane, fenced))  # those to which a read adds
        usages = self.world.program.usages
        self._spaces = {int(each.variable.space) for each in usages if each.is_watched or each.is_written}
        self._spaces.discard(Space.PRIVATE)
        self._errands: dict[tuple[int, Word, Event, object], Errand] = {}
        self._errand, self._advanced = cache(self._find_errand), cache(self._advance_one)
        self._noted, self._deed = cache(self._note), cache(self._find_deed)
        self._waits_for, self.can_go_past = cache(self._has_to_wait), cache(self._can_go_past)

    def awaited(self, memory: SharedState, word: Word | None, lane: int, site: int) -> int:
        """The agents that have to act before the lane can make this access, or that it loses nothing by waiting for."""
        awaited, known = 0, memory.known[self.knowledge.holder(lane)]
        for each in memory.delayed if word else ():
            errand: Errand = each.errand
            if self._waits_for(errand, each.trail, word, lane, site, bool(known & errand.markers.order)):
                awaited |= 1 << errand.agent
        return awaited

    def followed(self, memory: SharedState, word: Word | None, lane: int) -> int:
        """The agents whose accesses to the word come before the lane's next."""
        followed, known = 0, memory.known[self.knowledge.holder(lane)]
        for each in memory.delayed:
            errand: Errand = each.errand
            if word and known & errand.markers.order and _overlap(word, errand.word):
                followed |= 1 << errand.agent
        return followed

    def leaves_room(self, memory: SharedState, word: Word, site: Site, source: ReadSource) -> bool:
        """Whether an earlier access could still take its place before this one. Only a store leaves a gap for that."""
        older = self.views.past(memory, word)[max(source.age - 1, 0) :]
        return site.op == STORE or any(entry.is_open or entry.is_porous for entry in older)

    def guesses(self, memory: SharedState, word: Word, lane: int, site_index: int, awaits: int) -> list[int]:
        """The values with which it is worth going past the access, if `can_go_past` allows it at all."""
        site, dependencies = self.world.sites[site_index], self.dependencies
        for each in memory.delayed:
            if each.errand.lane == lane and not dependencies.is_promising(dependencies.past(each.trail)):
                return []
        written = self.views.contention.written[word]
        if awaits or self.followed(memory, word, lane):
            values = {word.initial, *(value for _, value in written)}
        elif site.op != STORE and is_signal(site) and word.cells[0] in self.views.watch.raced:
            live, with_agents = memory.live, self.views.with_agents
            values = {value for writer, value in written if writer != lane and live >> writer & with_agents}
        else:
            return []
        return sorted(values) if _is_guessed(site) or not values else [0]

    def issue(self, memory: SharedState, frame: Frame, word: Word, lane: int, guess: int, awaits: int) -> bool:
        """Returns whether there was an agent left for it."""
        agents = (lane + layer * self._lanes for layer in range(1, MOST_DELAYED + 1))
        agent = next((each for each in agents if not memory.live >> each & 1), None)
        if agent is None:
            self.has_overflowed = True
            return False
        errand = self._errand(agent, frame, word, guess)
        new = Delayed(errand, self.dependencies.start(errand.event.site), awaits, self.followed(memory, word, lane))
        self._hand_over(memory, errand)
        others = [
            each._replace(
                followers=each.followers | (each.followers >> lane & 1) << agent,
                is_overtaken=each.is_overtaken
                or (self._overtakes(each.errand, errand.event, word) and not awaits >> each.errand.agent & 1),
            )
            for each in memory.delayed
        ]
        memory.live |= 1 << agent
        memory.delayed = tuple(sorted([*others, new], key=lambda each: each.errand.agent))
        return True

    def advance(self, memory: SharedState, frame: Frame, lanes: tuple[int, ...], values: tuple[int, ...]) -> None:
        """Follows the lanes of the frame through a step."""
        memory.delayed = tuple([self._advanced(each, frame, lanes, values) for each in memory.delayed])

    def access(self, memory: SharedState, access: PreparedAccess, source: ReadSource) -> tuple[Incident, ...]:
        """As `Views.access`, and keeps the delayed accesses up to date."""
        cell, watch = access.word.cells[0], self.views.watch
        if cell in watch.raced or cell in watch.watched:
            memory.delayed = tuple([self._see(memory, each, access, source) for each in memory.delayed])
        followed = self.followed(memory, access.word, access.event.lane)
        races = self.views.access(memory, access, source)
        if races or followed:
            memory.delayed = tuple(
                [_after(each, followed, source.age, has_raced=bool(races)) for each in memory.delayed]
            )
        return races

    def meet(self, lanes: int, memory: SharedState) -> None:
        if memory.delayed:
            memory.delayed = tuple([_met(each, lanes) for each in memory.delayed])

    def is_futile(self, memory: SharedState, group: int) -> bool:
        """Whether some access of the group was delayed for nothing: no write has overtaken it, and none can now."""
        for each in memory.delayed:
            if each.errand.frame.group == group and not (
                each.is_overtaken or self.dependencies.is_promising(each.trail)
            ):
                return True
        return False

    def acts(self, start: SharedState, group: int) -> Iterator[tuple[SharedState, tuple[Incident, ...]]]:
        """Each way in which one of the group's agents can act."""
        for delayed in start.delayed:
            errand: Errand = delayed.errand
            if delayed.awaits or errand.frame.group != group:
                continue
            is_guessed = _is_guessed(errand.site)
            for source in self.views.sources(start, self.views.reader(errand.word, errand.agent, errand.event.site)):
                if is_guessed and source.value != errand.event.seen:
                    continue
                if delayed.follows and not self.leaves_room(start, errand.word, errand.site, source):
                    continue
                event = self._deed(errand, source.value)
                is_before = source.age > delayed.ceiling or (
                    source.age == delayed.ceiling and (source.is_inside or not event.wrote)
                )
                if is_before and (source.is_open or not event.wrote):
                    yield from self._act(start.copy(), delayed, self.views.prepare(errand.word, event), source)

    def _can_go_past(self, site: int) -> bool:
        """Whether any write could overtake an access there."""
        return self.dependencies.is_promising(self.dependencies.past(self.dependencies.start(site)))

    def _has_to_wait(
        self, errand: Errand, trail: ReadTrail | None, word: Word, lane: int, site_index: int, comes_after: bool
    ) -> bool:
        site = self.world.sites[site_index]
        are_signals = errand.word is word and is_signal(site) and is_signal(errand.site)
        if comes_after and _overlap(word, errand.word) and not are_signals:
            return True
        if errand.lane != lane:
            return False
        is_raced_write = site.op != Op.LOAD and word.cells[0] in self.views.watch.raced
        return not self.dependencies.is_promising(trail) or (is_raced_write and not self.dependencies.is_free(trail))

    def _find_errand(self, agent: int, frame: Frame, word: Word, guess: int) -> Errand:
        lane = agent % self._lanes
        (event,) = self.stepper.step(frame, (lane,), (guess,)).events
        site = self.world.sites[event.site]
        operands = () if _is_guessed(site) or site.op == STORE else self.stepper.own_state(frame, lane)
        errand = Errand(agent, lane, word, site, event, frame, self._markers(agent, word, site))
        return self._errands.setdefault((agent, word, event, operands), errand)

    def _markers(self, agent: int, word: Word, site: Site) -> Markers:
        def marker(space: int, kind: int, number: int) -> int:
            return self.views.facts.bit(MemoryFact(space, -agent, kind, number), is_forgettable=False)

        order, saw_early = marker(word.space, FLOOR, -1), marker(word.space, MARKER, -1)
        gains = {(space, plane): marker(space, MARKER, plane) for space in self._spaces for plane in self._planes}
        acquired = sum(bit for (_, plane), bit in gains.items() if plane or site.order & ACQUIRE)
        return Markers(order, saw_early, gains, acquired, every=order | saw_early | sum(gains.values()))

    def _hand_over(self, memory: SharedState, errand: Errand) -> None:
        """The agent gets what the lane knows, and the lane gets the markers."""
        known, markers, planes = memory.known, errand.markers, self.knowledge.planes
        lane, agent = self.knowledge.holder(errand.lane), self.knowledge.holder(errand.agent)
        known += [0] * (agent + planes - len(known))
        known[agent : agent + planes] = known[lane : lane + planes]
        memory.facts |= markers.every
        known[lane] |= markers.order
        for (_, plane), marker in markers.gains.items():
            known[lane + plane] |= marker

    def _advance_one(self, delayed: Delayed, frame: Frame, lanes: tuple[int, ...], values: tuple[int, ...]) -> Delayed:
        if delayed.errand.frame.group != frame.group:
            return delayed
        lane, following = delayed.errand.lane, self.stepper.step(frame, lanes, values).frame
        trail, lets_others = self.dependencies.follow(
            self.dependencies.past(delayed.trail) if lane in lanes else delayed.trail,
            self.stepper.branches(frame, lanes, values)[lane % self.world.group_size],
            self.stepper.position(following, lane),
        )
        is_live = following.live >> lane & 1
        return delayed._replace(trail=trail if is_live else None, is_overtaken=delayed.is_overtaken or lets_others)

    def _find_deed(self, errand: Errand, value: int) -> Event:
        """What the agent does if it finds this value."""
        (event,) = self.stepper.step(errand.frame, (errand.lane,), (value,)).events
        return replace(event, lane=errand.agent)

    def _act(
        self, memory: SharedState, delayed: Delayed, access: PreparedAccess, source: ReadSource
    ) -> Iterator[tuple[SharedState, tuple[Incident, ...]]]:
        errand = delayed.errand
        memory.delayed = tuple([each for each in memory.delayed if each is not delayed])
        incidents = self.access(memory, access, source)
        learned = self._redeem(memory, access, errand.markers)
        if (learned or delayed.has_raced) and delayed.followers and not _needed_to_go_on(delayed, learned):
            return
        memory.drop(errand.markers.every)
        memory.live &= ~(1 << errand.agent)
        del memory.known[self.knowledge.holder(max(memory.live.bit_length(), self._lanes)) :]
        memory.delayed = tuple([_released(each, errand.agent) for each in memory.delayed])
        yield memory, incidents

    def _redeem(self, memory: SharedState, access: PreparedAccess, markers: Markers) -> int:
        """Gives whoever holds a marker what it stood for. Returns what that taught any lane about other words."""
        known, facts, agent, planes = memory.known, self.views.facts, access.holder, self.knowledge.planes
        floors = sum([history.floors for history in access.histories])
        meanings = [(markers.order, known[agent] & floors)]
        for (space, plane), marker in markers.gains.items():
            meanings.append((marker, known[agent + plane] & facts.in_spaces[space]))
        known[agent : agent + planes] = [0] * planes
        learned, first_lane = 0, self.knowledge.holder(0)
        for holder, held in enumerate(known):
            if held & markers.every:
                for marker, meaning in meanings:
                    if held & marker:
                        known[holder] |= meaning
                if holder >= first_lane and (holder - first_lane) % planes == 0:
                    learned |= known[holder] & ~held
        for cell in access.word.cells:
            learned &= ~facts.accesses_to[cell]
        return learned & ~floors

    def _see(self, memory: SharedState, delayed: Delayed, access: PreparedAccess, source: ReadSource) -> Delayed:
        """Another access is about to be made."""
        markers: Markers = delayed.errand.markers
        is_early, reads = bool(memory.known[access.holder] & markers.acquired), access.site.op != STORE
        if delayed.early_cells >> access.word.cells[0] & 1 and reads and not (is_early or source.age):
            memory.known[access.holder] |= markers.saw_early
        return self._noted(delayed, access, is_early)

    def _note(self, delayed: Delayed, access: PreparedAccess, is_early: bool) -> Delayed:
        event, cell = access.event, access.word.cells[0]
        reads_follower = access.site.op != STORE and delayed.followed_cells >> cell & 1
        follows = bool(is_early or delayed.followers >> event.lane & 1 or reads_follower)
        written = 1 << cell if event.wrote and cell in self.views.watch.raced else 0
        overtakes = event.lane < self._lanes and self._overtakes(delayed.errand, event, access.word)
        return delayed._replace(
            is_overtaken=delayed.is_overtaken or overtakes,
            early_cells=delayed.early_cells | (written if is_early else 0),
            followers=delayed.followers | follows << event.lane,
            followed_cells=delayed.followed_cells | (written if follows else 0),
        )

    def _overtakes(self, errand: Errand, event: Event, word: Word) -> bool:
        nearest = Scope.LANE if self.world.independent else Scope.SUBGROUP
        is_write = self.world.sites[event.site].op != Op.LOAD and word.cells[0] in self.views.watch.raced
        return is_write and self.world.distance(errand.lane, event.lane) <= nearest


def _needed_to_go_on(delayed: Delayed, learned: int) -> bool:
    """Lanes went on without what the access has now acquired for them, or may have.

    Unless its source came of that, the search also has this execution with the lanes waiting. And if it acquires a
    read of what they wrote, that read happens before its own write, which no model allows.
    """
    errand = delayed.errand
    return bool(delayed.followed_cells >> errand.word.cells[0] & 1) and not learned & errand.markers.saw_early


def _after(delayed: Delayed, followed: int, age: int, *, has_raced: bool) -> Delayed:
    """An access that follows those agents has found or made a value of that age."""
    return delayed._replace(
        ceiling=max(delayed.ceiling, age) if followed >> delayed.errand.agent & 1 else delayed.ceiling,
        has_raced=delayed.has_raced or bool(has_raced and delayed.followers),
    )


def _met(delayed: Delayed, lanes: int) -> Delayed:
    return delayed._replace(followers=delayed.followers | lanes) if delayed.followers & lanes else delayed


def _released(delayed: Delayed, agent: int) -> Delayed:
    """That agent has acted."""
    cells, kept = delayed.followed_cells, ~(1 << agent)
    if not (delayed.awaits | delayed.follows | delayed.followers) >> agent & 1:
        return delayed
    if (delayed.awaits | delayed.follows) >> agent & 1 and delayed.early_cells:
        cells |= 1 << delayed.errand.word.cells[0]  # it could not have acted before those writes
    return delayed._replace(
        awaits=delayed.awaits & kept,
        follows=delayed.follows & kept,
        followers=delayed.followers & kept,
        followed_cells=cells,
    )


def _overlap(word: Word, other: Word) -> bool:
    return word is other or (word.region == other.region and not set(word.cells).isdisjoint(other.cells))


def _is_guessed(site: Site) -> bool:
    return site.op != STORE and bool(site.used)
