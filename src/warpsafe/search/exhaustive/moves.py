"""What one workgroup can do next.

A move is one access that others can tell the time of, then all that the group can do without another such access.
Four reductions keep the moves few. None loses a failure, a final memory or a hang, and `reduces=False` turns them off
for the tests to compare.

- Plain accesses are glued to the access before them. If their order mattered there would be a race, which any one order
  shows. So are atomics on words that no other lane contends for; see `contention`.
- Of twins, only the first goes first. Twins are lanes of one unit that hold and know the same, and that no later
  instruction tells apart. Swapping them leaves the state as it is, so the other's moves are mirror images.
- Lanes in lockstep that only read a word, and can find only its newest value, read it at once. Each changes only what
  it knows itself, so every order ends in the same state.
- A poll that changes no value and comes back to its frame leaves the state as it was. The execution without it is
  allowed too, and knows less, so it can read all that this one can and has all its races.
"""

from dataclasses import field
from functools import cache
from itertools import combinations

from warpsafe.classes import dataclass
from warpsafe.engine.records import Site
from warpsafe.engine.stepper import Frame, Unit, bits
from warpsafe.ir import Op, Order, Scope
from warpsafe.ir.ops import ACCESSES
from warpsafe.search.exhaustive.budget import Budget
from warpsafe.search.exhaustive.contention import is_signal
from warpsafe.search.exhaustive.delays import Delays
from warpsafe.search.exhaustive.history import Source
from warpsafe.search.exhaustive.knowledge import SEQUENTIAL
from warpsafe.search.exhaustive.paths import Move, Paths
from warpsafe.search.exhaustive.snapshot import Snapshot
from warpsafe.search.exhaustive.views import Reader, Views
from warpsafe.search.world import Span, Word, World, span_of

MOST_GLUED = 4096  # steps that follow the first in one move
STEPS_PER_HOLDER = 40  # of a snapshot that is copied and compared
STEPS_PER_BATCH = 100_000  # at the least, with its first step
FEW_ORDERS = 256  # so many are tried without a thought for the budget

Result = tuple[Move, Snapshot]  # and the memory that it leaves


@dataclass(eq=False, slots=True)
class Batch:
    """Lanes of a unit, between whose steps nothing else can run."""

    site_index: int
    site: Site
    lanes: tuple[int, ...]
    word: Word | None
    readers: dict[int, Reader]  # by lane
    twins: list[int]  # of an independent lane, if it is not the first of them
    may_write: bool
    may_be_delayed: bool
    may_go_at_once: bool
    # By what the lanes can find: their moves, if all of those are polls that change nothing.
    polls: dict[object, list[Move]] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Glued:
    """Lanes of a unit whose access no other lane could be waiting to come before."""

    site_index: int
    free: dict[int, Word | None]  # by lane
    lanes: tuple[int, ...]  # those of them that go next
    words: list[Word | None]
    span: Span


class Moves:
    def __init__(
        self, views: Views, delays: Delays | None, clinging: set[int], budget: Budget, *, serial: bool, reduces: bool
    ) -> None:
        self.views, self.world, self.stepper = views, views.world, views.world.stepper
        self.delays, self.budget, self.serial, self.reduces = delays, budget, serial, reduces
        self._paths, self._clinging = Paths(views, delays), clinging
        self._known: dict[tuple[Frame | int, Snapshot], list[Result]] = {}
        self._enabled, self._can_reach = cache(self._find_enabled), cache(self.stepper.can_reach)
        self._root, self._first_move = cache(self._paths.root), cache(self._paths.start)
        self._options, self._glued = cache(self._find_options), cache(self._find_glued)
        self._twins, self._would_write = cache(self.stepper.twins), cache(self.stepper.would_write)

    def start(self, group: int, before: Snapshot) -> list[Result]:
        results = self._known.get((group, before))
        if results is None:
            memory = before.copy()
            move = self._apply(self._first_move(group), memory)
            results = self._known[group, before] = [self._finish(move, memory, before)]
        return results

    def of(self, frame: Frame, before: Snapshot) -> list[Result]:
        results = self._known.get((frame, before))
        if results is None:
            results = self._known[frame, before] = self._moves(frame, before)
        return results

    def enabled_in(self, frames: tuple[Frame | None, ...]) -> int:
        """The lanes of the running groups that can step."""
        lanes = 0
        for frame in frames:
            if frame:
                lanes |= self._enabled(frame)
        return lanes

    def _moves(self, frame: Frame, before: Snapshot) -> list[Result]:
        root, batches = self._options(frame)
        results: list[Result] = []
        for batch in batches:
            results += self._batch_moves(root, before, batch)
        if frame.busy and frame.busy & self._enabled(frame):
            memory = before.copy()
            move = root.following.get("busy") or root.following.setdefault("busy", self._paths.run_on(root))
            results.append(self._finish(self._apply(move, memory), memory, before))
        return self._with_agents(self.delays, frame, before, results) if self.delays else results

    def _with_agents(self, delays: Delays, frame: Frame, before: Snapshot, results: list[Result]) -> list[Result]:
        """Adds the agents' moves. A delayed access takes effect in the end, so no move with one can go on for ever."""
        for memory, incidents in delays.acts(before, frame.group) if before.delayed else ():
            move = self._root(frame, may_poll=False)
            results.append(self._finish(move.with_incidents(incidents) if incidents else move, memory, before))
        return [
            (move.passing() if before.delayed or memory.delayed else move, memory)
            for move, memory in results
            if not (memory.delayed and delays.is_futile(memory, frame.group))
        ]

    def _find_enabled(self, frame: Frame) -> int:
        lanes = frame.busy | sum(bits(unit.lanes) for unit in frame.units)
        return lanes & -lanes if self.serial else lanes

    def _enabled_units(self, frame: Frame) -> list[Unit]:
        return [unit for unit in frame.units if not self.serial or self._enabled(frame) >> unit.lanes[0] & 1]

    def _find_options(self, frame: Frame) -> tuple[Move, list[Batch]]:
        units = self._enabled_units(frame)
        batches = [self._batch(frame, unit, lanes) for unit in units for lanes in self._batch_lanes(frame, unit)]
        return self._root(frame, may_poll=self.reduces), batches

    def _batch_lanes(self, frame: Frame, unit: Unit) -> list[tuple[int, ...]]:
        op, lanes = self.world.sites[unit.site].op, unit.lanes
        if op == Op.ACTIVE_MASK:
            self.budget.foresee(2 ** len(lanes) * STEPS_PER_BATCH, self._too_many_orders(unit.site, lanes))
            return [some for count in range(len(lanes)) for some in combinations(lanes, count + 1)]
        if self.world.independent:
            return [(lane,) for lane in lanes]
        if op == Op.MAY_FAIL:
            return [lanes[:1]]
        by_word: dict[Word | None, list[int]] = {}
        for lane in lanes:
            by_word.setdefault(self.world.word_of(frame, unit, lane), []).append(lane)
        return list(map(tuple, by_word.values()))

    def _batch(self, frame: Frame, unit: Unit, lanes: tuple[int, ...]) -> Batch:
        site, word = self.world.sites[unit.site], self.world.word_of(frame, unit, lanes[0])
        is_alone = self.reduces and self.world.independent and len(lanes) == 1
        twins = self._twins(frame, unit.lanes)[lanes[0]] if is_alone else list(lanes)
        may_be_delayed = bool(word and self.delays and self.delays.can_go_past(unit.site))
        may_only_read = site.op == Op.LOAD or (site.op == Op.CAS and not (site.order | site.failure_order) & SEQUENTIAL)
        return Batch(
            unit.site,
            site,
            lanes,
            word,
            readers={lane: self.views.reader(word, lane, unit.site) for lane in lanes} if word else {},
            twins=twins if twins[0] != lanes[0] else [],
            may_write=site.op != Op.LOAD,
            may_be_delayed=may_be_delayed,
            may_go_at_once=self.reduces and may_only_read and not may_be_delayed,
        )

    def _batch_moves(self, root: Move, before: Snapshot, batch: Batch) -> list[Result]:
        if batch.polls and not before.delayed and (polls := batch.polls.get(self._outlook(before, batch))):
            return [(move, before) for move in polls]
        if not batch.word:
            begun = self._answers(root, before, batch)
        elif len(batch.lanes) == 1:
            begun = self._ways(root, before, batch, batch.word, batch.lanes[0])
        else:
            begun = self._orders(root, before, batch, batch.word)
        results, only_polls = [], True
        is_mirrored = batch.twins and self._has_twin(before, batch.twins, batch.lanes[0])
        move: Move
        for move, memory in begun:
            # A mirror image is kept only where it could lie on a cycle, for fairness.
            if is_mirrored and not self._can_reach(move.frame, batch.lanes[0], batch.site_index):
                only_polls = False
                continue
            results.append(self._finish(move, memory, before))
            only_polls = only_polls and results[-1][1] is before
        if only_polls and not before.delayed:
            self._remember_polls(before, batch, [move for move, _ in results])
        return results

    def _remember_polls(self, memory: Snapshot, batch: Batch, polls: list[Move]) -> None:
        if all(self._is_bare_poll(move, batch) for move in polls):
            batch.polls[self._outlook(memory, batch)] = polls

    def _outlook(self, memory: Snapshot, batch: Batch) -> object:
        """All that a bare poll depends on."""
        outlook: list[object] = [memory.within(batch.word.span)] if batch.word else []
        reader: Reader
        for reader in batch.readers.values():
            if reader.history:
                outlook.append(self.views.sources(memory, reader))
        return tuple(outlook)

    def _is_bare_poll(self, move: Move, batch: Batch) -> bool:
        """Whether it would be the same in any state in which its lanes can find the same values."""
        if move.frame is not move.polls_from or batch.may_be_delayed:
            return False
        accesses = [access for step in move.steps for access, _ in step.accesses]
        if self.delays and len(batch.lanes) > 1 and any(access.event.wrote for access in accesses):
            return False  # what the next lane can find depends on what this one knew
        return all(access.word is batch.word and not access.race_check for access in accesses)

    def _answers(self, root: Move, before: Snapshot, batch: Batch) -> list[Result]:
        """For a pause that is no access. A weak compare-and-swap may fail for no reason, but not for ever."""
        results, lanes = [], batch.lanes
        for fails in range(2 if batch.site.op == Op.MAY_FAIL else 1):
            move = root.following.get((lanes, fails))
            if not move:
                move = self._paths.access(root, lanes, [None] * len(lanes), [Source(fails)] * len(lanes))
                root.following[lanes, fails] = move
                move.is_fresh = move.clings = not fails
            memory = before.copy()
            results.append((self._apply(move, memory), memory))
        return results

    def _orders(self, root: Move, before: Snapshot, batch: Batch, word: Word) -> list[Result]:
        """The lanes go in every order, and each finds every value that it may."""
        done, level = [], [(root, before)]
        for remaining in range(len(batch.lanes), 0, -1):
            following: list[Result] = []
            steps_before = self.stepper.steps
            move: Move
            memory: Snapshot
            for move, memory in level:
                waiting = tuple([lane for lane in batch.lanes if not move.stepped >> lane & 1])
                if remaining > 1 and self._only_read(move, memory, batch, word, waiting):
                    memory = memory.copy()
                    done.append((self._take(move, memory, waiting, [word] * remaining, word.span), memory))
                    continue
                for lane in self._next_lanes(move, memory, batch, waiting):
                    following += self._ways(move, memory, batch, word, lane)
                self.budget.spend(move.cost * remaining)
            if len(following) > FEW_ORDERS:
                next_level = (self.stepper.steps - steps_before) * len(following) // len(level)
                self.budget.foresee(next_level * (remaining - 1), self._too_many_orders(batch.site_index, batch.lanes))
            level = self._distinct(following) if len(following) > 1 else following
        return done + level

    def _next_lanes(self, move: Move, memory: Snapshot, batch: Batch, waiting: tuple[int, ...]) -> tuple[int, ...]:
        if len(waiting) == 1 or not batch.may_write:
            return waiting[:1]
        if not self.reduces:
            return waiting
        twins = self._twins(move.frame, waiting)
        return tuple([lane for lane in waiting if not self._has_twin(memory, twins[lane], lane)])

    def _only_read(self, move: Move, memory: Snapshot, batch: Batch, word: Word, lanes: tuple[int, ...]) -> bool:
        """Whether none of the lanes writes, and each can find only the newest value."""
        if not batch.may_go_at_once or memory.delayed:
            return False
        for lane in lanes:
            if len(self.views.sources(memory, batch.readers[lane])) > 1:
                return False
        return not (batch.may_write and self._would_write(move.frame, lanes, word.read(memory.values)))

    def _distinct(self, results: list[Result]) -> list[Result]:
        found: dict[object, Result] = {}
        for move, memory in results:
            self.views.tidy(memory, move.frame.group)
            key = move.frame, move.stepped, move.is_fresh, move.clings, move.incidents, memory.contents()
            found.setdefault(key, (move, memory))
        return list(found.values())

    def _too_many_orders(self, site: int, lanes: tuple[int, ...]) -> str:
        line = self.world.program.sites[site].position.line
        return f"{len(lanes)} lanes of a subgroup can run line {line} in too many ways"

    def _ways(self, start: Move, before: Snapshot, batch: Batch, word: Word, lane: int) -> list[Result]:
        """The lane makes the access now, or leaves it to an agent."""
        delays = self.delays
        awaits = delays.awaited(before, word, lane, batch.site_index) if delays and before.delayed else 0
        results = [] if awaits else self._reads(start, before, batch, word, lane)
        if delays and batch.may_be_delayed:
            for guess in delays.guesses(before, word, lane, batch.site_index, awaits):
                memory, key = before.copy(), (lane, guess)
                if delays.issue(memory, start.frame, word, lane, guess, awaits):
                    if key not in start.following:
                        start.following[key] = self._paths.go_past(start, lane, guess)
                    results.append((self._apply(start.following[key], memory), memory))
        return results

    def _reads(self, start: Move, before: Snapshot, batch: Batch, word: Word, lane: int) -> list[Result]:
        sources = self.views.sources(before, batch.readers[lane])
        lasting_age = sources[-1].age if batch.site_index in self._clinging else 0
        if before.delayed and (delays := self.delays) and delays.followed(before, word, lane):
            sources = tuple([each for each in sources if delays.leaves_room(before, word, batch.site, each)])
        results = []
        for source in sources:
            if (
                batch.may_write
                and not source.is_open
                and self.stepper.step(start.frame, (lane,), (source.value,)).events[0].wrote
            ):
                continue
            key = lane, source, lasting_age
            move: Move | None = start.following.get(key)
            if not move:
                move = start.following[key] = self._paths.access(start, (lane,), [word], [source])
                move.is_fresh &= source.age == 0
                move.clings &= source.age == lasting_age
            memory = before.copy()
            results.append((self._apply(move, memory), memory))
        return results

    def _has_twin(self, memory: Snapshot, twins: list[int], lane: int) -> bool:
        """Whether the lane knows just what one before it among `twins` does."""
        for other in () if memory.delayed else twins:
            if other == lane:
                break
            if self.views.knowledge.are_alike(memory, other, lane):
                return True
        return False

    def _finish(self, move: Move, memory: Snapshot, before: Snapshot) -> Result:
        """Runs on to the group's next contended access. The move began with `before`."""
        seen: set[Frame] = set()
        while (options := self._glued(move.frame)) and move.frame not in seen and len(seen) < MOST_GLUED:
            seen.add(move.frame)
            glued: Glued | None = options[0]
            if memory.delayed and self.delays:
                glued = self._unhindered(self.delays, options, memory)
            if not glued:
                break
            move = self._take(move, memory, glued.lanes, glued.words, glued.span)
        self.budget.spend(move.cost + STEPS_PER_HOLDER * len(memory.known))
        frame = move.frame
        if frame is move.polls_from and memory.values == before.values and memory.delayed == before.delayed:
            return move, before
        return move, self.views.intern(memory, frame.group, frame.live)

    def _find_glued(self, frame: Frame) -> list[Glued]:
        """For each unit that has such lanes. In the wide search, those that `_unhindered` may have to choose from."""
        found = []
        for unit in self._enabled_units(frame) if self.reduces else ():
            site = self.world.sites[unit.site]
            if site.op not in ACCESSES:
                continue
            words = {lane: self.world.word_of(frame, unit, lane) for lane in unit.lanes}
            contended = self.views.watch.raced if is_signal(site) else set()
            free = {lane: word for lane, word in words.items() if not word or contended.isdisjoint(word.cells)}
            if free:
                found.append(self._at_once(unit.site, free))
            if found and not self.delays:
                break
        return found

    def _unhindered(self, delays: Delays, options: list[Glued], memory: Snapshot) -> Glued | None:
        """The first with lanes that no delayed access holds up."""
        glued: Glued
        for glued in options:
            free = {
                lane: word
                for lane, word in glued.free.items()
                if not (delays.awaited(memory, word, lane, glued.site_index) or delays.followed(memory, word, lane))
            }
            if free:
                return glued if len(free) == len(glued.free) else self._at_once(glued.site_index, free)
        return None

    def _at_once(self, site: int, free: dict[int, Word | None]) -> Glued:
        """Lanes that write one word go one by one, since each must find what the one before it wrote."""
        lanes, words = tuple(free), list(free.values())
        count = 1 if self.world.sites[site].op != Op.LOAD and len(set(words)) < len(words) else len(words)
        return Glued(site, free, lanes[:count], words[:count], span_of([word for word in words[:count] if word]))

    def _take(
        self, start: Move, memory: Snapshot, lanes: tuple[int, ...], words: list[Word | None], span: Span
    ) -> Move:
        """One step, in which each lane finds the newest value of its word. `span` covers those."""
        key = lanes, memory.within(span)
        move: Move | None = start.following.get(key)
        if not move:
            sources = [Source(word.read(memory.values) if word else 0) for word in words]
            move = start.following[key] = self._paths.access(start, lanes, words, sources)
            self.budget.spend(0)
        return self._apply(move, memory)

    def _apply(self, move: Move, memory: Snapshot) -> Move:
        """Changes the memory by the move's last step. Returns the move with any races that this shows."""
        frame, lanes, values, accesses, _, effects = move.last
        delays: Delays | None = self.delays if memory.delayed else None
        for access, source in accesses:
            races = delays.access(memory, access, source) if delays else self.views.access(memory, access, source)
            if races:
                move = move.with_incidents(races)
        if delays:
            delays.advance(memory, frame, lanes, values)
        for effect in effects:
            effect(memory)
        return move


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
