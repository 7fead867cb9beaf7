"""Lets a write overtake an earlier read or read-modify-write of its lane, in the wide search.

The earlier access is handed to an agent, which makes it at any later time. If the lane uses the result, it goes on with
a guess, and the agent can only ever act when it finds that value. A write that depends on a delayed access waits,
or is delayed in its turn. So does a later access to the same word, unless it leaves the agent a place before it.

What the access will tell its lane is not known yet, so markers stand in for it. They are facts, and travel by the same
rules. When the agent acts, whoever holds a marker learns what it stood for.
"""

from collections.abc import Iterator
from dataclasses import replace

from warpsafe.engine.records import Event, Incident, Site
from warpsafe.engine.stepper import Frame, bits
from warpsafe.ir import Op, Scope, Space
from warpsafe.search.exhaustive.contention import is_signal
from warpsafe.search.exhaustive.dependencies import Dependencies
from warpsafe.search.exhaustive.history import Source
from warpsafe.search.exhaustive.knowledge import FLOOR, Fact
from warpsafe.search.exhaustive.snapshot import Delayed, Snapshot
from warpsafe.search.exhaustive.views import ACQUIRE, SCRATCH, Views
from warpsafe.search.world import Word

# The sites of markers, besides FLOOR for that of the word's own order.
GAINS, SAW_EARLY = -2, -3


class Delays:
    def __init__(self, views: Views, dependencies: Dependencies) -> None:
        self.views, self.dependencies, self.world = views, dependencies, views.world
        self.stepper, self.knowledge, self._lanes = self.world.stepper, views.knowledge, self.world.lane_count
        self.has_overflowed = False
        fenced = range(self.knowledge.narrowest, Scope.DEVICE + 1) if self.knowledge.has_fences else ()
        self._planes = (0, *fenced)  # those of `Knowledge` to which a read adds
        usages = self.world.program.usages
        self._spaces = {int(each.variable.space) for each in usages if each.is_watched or each.is_written}
        self._spaces.discard(Space.PRIVATE)

    def awaited(self, memory: Snapshot, word: Word | None, lane: int, index: int) -> int:
        """The agents that have to act before the lane can make this access, or that it loses nothing by waiting for."""
        if not word:
            return 0
        site, awaited = self.world.sites[index], 0
        is_raced_write = site.op != Op.LOAD and word.cells[0] in self.views.watch.raced
        followed = self.followed(memory, word, lane)
        for each in memory.delayed:
            are_signals = each.word is word and is_signal(site) and is_signal(self.world.sites[each.event.site])
            waits = bool(followed >> each.agent & 1) and not are_signals
            if each.event.lane == lane:
                waits |= not self.dependencies.is_promising(each.trail)
                waits |= is_raced_write and not self.dependencies.is_free(each.trail)
            awaited |= waits << each.agent
        return awaited

    def followed(self, memory: Snapshot, word: Word | None, lane: int) -> int:
        """The agents whose accesses to the word come before the lane's next."""
        return bits(
            each.agent
            for each in memory.delayed
            if word and memory.facts[_order(each)] >> lane & 1 and not set(word.cells).isdisjoint(each.word.cells)
        )

    def leaves_room(self, memory: Snapshot, word: Word, site: Site, source: Source) -> bool:
        """Whether an earlier access could still take its place before this one. Only a store leaves a gap for that."""
        older = memory.past.get(word, ())[max(source.age - 1, 0) :]
        return site.op == Op.STORE or any(entry.is_open or entry.is_porous for entry in older)

    def guesses(self, memory: Snapshot, word: Word, lane: int, index: int, awaits: int) -> list[int]:
        """The values with which it is worth going past the access."""
        site, awaits = self.world.sites[index], awaits | self.followed(memory, word, lane)
        is_read = site.op != Op.STORE and is_signal(site) and word.cells[0] in self.views.watch.raced
        trails = [each.trail for each in memory.delayed if each.event.lane == lane]
        if not (awaits or is_read) or not all(
            self.dependencies.is_promising(self.dependencies.past(each))
            for each in (self.dependencies.start(index), *trails)
        ):
            return []
        written = self.views.contention.written[word]
        if awaits:
            values = {word.read({}), *(value for _, value in written)}
        else:
            values = {value for writer, value in written if writer != lane and memory.live >> writer & self.views.seats}
        return sorted(values) if _is_guessed(site) else [0][: len(values)]

    def issue(self, memory: Snapshot, frame: Frame, word: Word, event: Event, awaits: int) -> bool:
        """Returns whether there was an agent left for it."""
        lane, site, facts = event.lane, self.world.sites[event.site], memory.facts
        agents = range(lane + self._lanes, self.knowledge.lanes, self._lanes)
        agent = next((each for each in agents if not memory.live >> each & 1), None)
        if agent is None:
            self.has_overflowed = True
            return False
        planes, follows = self.knowledge.every_plane, self.followed(memory, word, lane)
        for fact, holders in facts.items():
            facts[fact] = holders | (holders >> lane & planes) << agent
        operands = () if _is_guessed(site) or site.op == Op.STORE else tuple(self.stepper.own_state(frame, lane))
        new = Delayed(agent, word, event, operands, frame, awaits, self.dependencies.start(event.site), follows)
        facts[_order(new)], facts[_saw_early(new)] = 1 << lane, 0
        for space in self._spaces:
            for plane in self._planes:
                facts[_gains(new, space, plane)] = 1 << lane + plane * self.knowledge.lanes
        others = [
            replace(
                each,
                followers=each.followers | (each.followers >> lane & 1) << agent,
                is_overtaken=each.is_overtaken or (self._overtakes(each, event, word) and not awaits >> each.agent & 1),
            )
            for each in memory.delayed
        ]
        memory.live |= 1 << agent
        memory.delayed = tuple(sorted([*others, new], key=lambda each: each.agent))
        return True

    def advance(self, memory: Snapshot, frame: Frame, lanes: tuple[int, ...], values: tuple[int, ...]) -> None:
        """Follows the lanes of the frame through a step."""

        def advanced(delayed: Delayed) -> Delayed:
            lane, following = delayed.event.lane, self.stepper.step(frame, lanes, values).frame
            trail = self.dependencies.past(delayed.trail) if lane in lanes else delayed.trail
            trail, lets_others = self.dependencies.follow(
                trail,
                self.stepper.branches(frame, lanes, values)[lane % self.world.group_size],
                self.stepper.position(following, lane),
            )
            trail = trail if following.live >> lane & 1 else None
            return replace(delayed, trail=trail, is_overtaken=delayed.is_overtaken or lets_others)

        memory.delayed = tuple(advanced(each) if each.frame.group == frame.group else each for each in memory.delayed)

    def access(self, memory: Snapshot, word: Word, event: Event, source: Source) -> list[Incident]:
        """As `Views.access`, and keeps the delayed accesses up to date."""
        cell, watch = word.cells[0], self.views.watch
        if memory.delayed and (cell in watch.raced or cell in watch.watched):
            memory.delayed = tuple(self._noted(memory, each, word, event, source) for each in memory.delayed)
        followed = self.followed(memory, word, event.lane)
        races = self.views.access(memory, word, event, source)
        if races or followed:
            memory.delayed = tuple(
                replace(
                    each,
                    ceiling=max(each.ceiling, source.age) if followed >> each.agent & 1 else each.ceiling,
                    has_raced=each.has_raced or bool(races and each.followers),
                )
                for each in memory.delayed
            )
        if self.views.slack and len(memory.past.get(word, ())) > self.views.slack.depth:
            self.views.history.merge(memory, word)
        return races

    def meet(self, memory: Snapshot, lanes: int) -> None:
        memory.delayed = tuple(
            replace(each, followers=each.followers | lanes) if each.followers & lanes else each
            for each in memory.delayed
        )

    def is_idle(self, memory: Snapshot, frame: Frame) -> bool:
        """Whether some access of the group was delayed for nothing: no write has overtaken it, and none can now."""
        return any(
            not (each.is_overtaken or self.dependencies.is_promising(each.trail))
            for each in memory.delayed
            if each.frame.group == frame.group
        )

    def acts(self, start: Snapshot, group: int) -> Iterator[tuple[Snapshot, list[Incident]]]:
        """Each way in which one of the group's agents can act."""
        for delayed in start.delayed:
            if delayed.awaits or delayed.frame.group != group:
                continue
            site = self.world.sites[delayed.event.site]
            for source in self.views.sources(start, delayed.word, delayed.agent, site):
                if _is_guessed(site) and source.value != delayed.event.seen:
                    continue
                if delayed.follows and not self.leaves_room(start, delayed.word, site, source):
                    continue
                (event,) = self.stepper.step(delayed.frame, (delayed.event.lane,), (source.value,)).events
                is_before = source.age > delayed.ceiling or (
                    source.age == delayed.ceiling and (source.is_inside or not event.wrote)
                )
                if is_before and (source.is_open or not event.wrote):
                    yield from self._act(start.copy(), delayed, replace(event, lane=delayed.agent), source)

    def _act(
        self, memory: Snapshot, delayed: Delayed, event: Event, source: Source
    ) -> Iterator[tuple[Snapshot, list[Incident]]]:
        agent, word, facts = delayed.agent, delayed.word, memory.facts
        own = self.knowledge.every_plane << agent
        memory.delayed = tuple(each for each in memory.delayed if each is not delayed)
        before = facts.copy()
        incidents = self.access(memory, word, event, source)
        markers = {fact: facts[fact] & ~own for fact in facts if fact.cell == _cell(delayed)}
        learned = set()
        for fact, holders in facts.items():
            gained = 0
            if fact.cell in word.cells and holders >> agent & 1:
                gained = markers[_order(delayed)] if fact.site == FLOOR else markers[_gains(delayed, word.space, 0)]
            for plane in self._planes:
                bit = 1 << agent + plane * self.knowledge.lanes
                if holders & bit and not before.get(fact, 0) & bit:
                    gained |= markers.get(_gains(delayed, fact.space, plane), 0)
            if gained & ~holders & (1 << self.knowledge.lanes) - 1 and fact.cell not in word.cells:
                learned.add(fact)
            facts[fact] = (holders | gained) & ~own
        if (learned or delayed.has_raced) and delayed.followers and not self._needed_to_go_on(delayed, learned):
            return
        memory.facts = {fact: holders for fact, holders in facts.items() if fact not in markers}
        memory.live &= ~(1 << agent)
        memory.delayed = tuple(self._released(each, agent) for each in memory.delayed)
        yield memory, incidents

    def _needed_to_go_on(self, delayed: Delayed, learned: set[Fact]) -> bool:
        """Lanes went on without what the access has now acquired for them, or may have.

        Unless its source came of that, the search also has this execution with the lanes waiting. And if it acquires a
        read of what they wrote, that read happens before its own write, which no model allows.
        """
        return delayed.word.cells[0] in delayed.followed_cells and _saw_early(delayed) not in learned

    def _released(self, delayed: Delayed, agent: int) -> Delayed:
        cells = delayed.followed_cells
        if (delayed.awaits | delayed.follows) >> agent & 1 and delayed.early_cells:
            cells |= {delayed.word.cells[0]}  # it could not have acted before those writes
        kept = ~(1 << agent)
        return replace(
            delayed,
            awaits=delayed.awaits & kept,
            follows=delayed.follows & kept,
            followers=delayed.followers & kept,
            followed_cells=cells,
        )

    def _noted(self, memory: Snapshot, delayed: Delayed, word: Word, event: Event, source: Source) -> Delayed:
        cell, lane = word.cells[0], event.lane
        reads = self.world.sites[event.site].op != Op.STORE
        is_early = self._has_acquired(memory, delayed, lane)
        if reads and cell in delayed.early_cells and not (is_early or source.age):
            memory.facts[_saw_early(delayed)] |= 1 << lane
        follows = bool(is_early or delayed.followers >> lane & 1 or (reads and cell in delayed.followed_cells))
        written = {cell} & self.views.watch.raced if event.wrote else set()
        return replace(
            delayed,
            is_overtaken=delayed.is_overtaken or (lane < self._lanes and self._overtakes(delayed, event, word)),
            early_cells=delayed.early_cells | (written if is_early else set()),
            followers=delayed.followers | follows << lane,
            followed_cells=delayed.followed_cells | (written if follows else set()),
        )

    def _overtakes(self, delayed: Delayed, event: Event, word: Word) -> bool:
        nearest = Scope.LANE if self.world.independent else Scope.SUBGROUP
        is_write = self.world.sites[event.site].op != Op.LOAD and word.cells[0] in self.views.watch.raced
        return is_write and self.world.distance(delayed.event.lane, event.lane) <= nearest

    def _has_acquired(self, memory: Snapshot, delayed: Delayed, lane: int) -> bool:
        acquires = self.world.sites[delayed.event.site].order & ACQUIRE
        return any(
            memory.facts[_gains(delayed, space, plane)] >> lane & 1
            for plane in self._planes
            if plane or acquires
            for space in self._spaces
        )


def _is_guessed(site: Site) -> bool:
    return site.op != Op.STORE and bool(site.used)


def _cell(delayed: Delayed) -> int:
    return SCRATCH - delayed.agent


def _order(delayed: Delayed) -> Fact:
    """Its holders come after the access in the order of its word."""
    return Fact(delayed.word.space, _cell(delayed), FLOOR, -1)


def _gains(delayed: Delayed, space: int, plane: int) -> Fact:
    """It stands for the facts in that space that the agent will add to that plane."""
    return Fact(space, _cell(delayed), GAINS, plane)


def _saw_early(delayed: Delayed) -> Fact:
    return Fact(delayed.word.space, _cell(delayed), SAW_EARLY, -1)
