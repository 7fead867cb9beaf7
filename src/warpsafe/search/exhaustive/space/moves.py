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

from functools import cache

from warpsafe.engine.stepper import Frame
from warpsafe.ir import Op
from warpsafe.search.exhaustive.space.batches import Glued, LaneBatch, LaneBatches
from warpsafe.search.exhaustive.space.budget import StepBudget
from warpsafe.search.exhaustive.space.delays import Delays
from warpsafe.search.exhaustive.space.history import ReadSource
from warpsafe.search.exhaustive.space.paths import Move, MoveTree
from warpsafe.search.exhaustive.space.shared_state import SharedState
from warpsafe.search.exhaustive.space.views import Reader, Views
from warpsafe.search.world import BitSpan, Word

MOST_GLUED = 4096  # steps that follow the first in one move
STEPS_PER_HOLDER = 40  # of a shared state that is copied and compared
FEW_ORDERS = 256  # so many are tried without a thought for the budget

Result = tuple[Move, SharedState]  # and the memory that it leaves


class Moves:
    def __init__(self, batches: LaneBatches) -> None:
        self.batches, self.world, self.stepper = batches, batches.world, batches.world.stepper
        self.views: Views = batches.views
        self.delays: Delays | None = batches.delays
        self.budget: StepBudget = batches.budget
        self._paths = MoveTree(self.views, self.delays)
        self._results: dict[tuple[Frame | int, SharedState], list[Result]] = {}
        self._root, self._first_move = cache(self._paths.root), cache(self._paths.start)
        self._can_reach, self._would_write = cache(self.stepper.can_reach), cache(self.stepper.would_write)

    def start(self, group: int, before: SharedState) -> list[Result]:
        results = self._results.get((group, before))
        if results is None:
            memory = before.copy()
            move = self._apply(self._first_move(group), memory)
            results = self._results[group, before] = [self._finish(move, memory, before)]
        return results

    def of(self, frame: Frame, before: SharedState) -> list[Result]:
        results = self._results.get((frame, before))
        if results is None:
            results = self._results[frame, before] = self._moves(frame, before)
        return results

    def close(self) -> None:
        self._results.clear()
        self.views.close()

    def enabled_in(self, frames: tuple[Frame | None, ...]) -> int:
        """The lanes of the running groups that can step."""
        lanes = 0
        for frame in frames:
            if frame:
                lanes |= self.batches.enabled(frame)
        return lanes

    def _moves(self, frame: Frame, before: SharedState) -> list[Result]:
        root: Move = self._root(frame, self.batches.reduces)
        results: list[Result] = []
        for batch in self.batches.of(frame):
            results += self._batch_moves(root, before, batch)
        if frame.busy and frame.busy & self.batches.enabled(frame):
            if () not in root.following:
                root.following[()] = self._paths.run_on(root)
            memory = before.copy()
            results.append(self._finish(self._apply(root.following[()], memory), memory, before))
        return self._with_agents(self.delays, frame, before, results) if self.delays else results

    def _with_agents(self, delays: Delays, frame: Frame, before: SharedState, results: list[Result]) -> list[Result]:
        """Adds the agents' moves. A delayed access takes effect in the end, so no move with one can go on for ever."""
        move: Move
        memory: SharedState
        for memory, incidents in delays.acts(before, frame.group) if before.delayed else ():
            move = self._root(frame, False)
            results.append(self._finish(move.with_incidents(incidents) if incidents else move, memory, before))
        kept = []
        for move, memory in results:
            if not delays.is_futile(memory, frame.group):
                kept.append((move.passing() if before.delayed or memory.delayed else move, memory))
        return kept

    def _batch_moves(self, root: Move, before: SharedState, batch: LaneBatch) -> list[Result]:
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

    def _remember_polls(self, memory: SharedState, batch: LaneBatch, polls: list[Move]) -> None:
        if all(self._is_bare_poll(move, batch) for move in polls):
            batch.polls[self._outlook(memory, batch)] = polls

    def _outlook(self, memory: SharedState, batch: LaneBatch) -> object:
        """All that a bare poll depends on."""
        outlook: list[object] = [memory.within(batch.word.span)] if batch.word else []
        reader: Reader
        for reader in batch.readers.values():
            if reader.history:
                outlook.append(self.views.sources(memory, reader))
        return tuple(outlook)

    def _is_bare_poll(self, move: Move, batch: LaneBatch) -> bool:
        """Whether it would be the same in any state in which its lanes can find the same values."""
        if move.frame is not move.polls_from or batch.may_be_delayed:
            return False
        accesses = [access for step in move.steps for access, _ in step.accesses]
        if self.delays and len(batch.lanes) > 1 and any(access.event.wrote for access in accesses):
            return False  # what the next lane can find depends on what this one knew
        return all(access.word is batch.word and not access.race_check for access in accesses)

    def _answers(self, root: Move, before: SharedState, batch: LaneBatch) -> list[Result]:
        """For a pause that is no access. A weak compare-and-swap may fail for no reason, but not for ever."""
        results, lanes = [], batch.lanes
        for fails in range(2 if batch.site.op == Op.MAY_FAIL else 1):
            move = root.following.get((lanes, fails))
            if not move:
                move = self._paths.access(root, lanes, [None] * len(lanes), [ReadSource(fails)] * len(lanes))
                root.following[lanes, fails] = move
                move.is_fresh = move.clings = not fails
            memory = before.copy()
            results.append((self._apply(move, memory), memory))
        return results

    def _orders(self, root: Move, before: SharedState, batch: LaneBatch, word: Word) -> list[Result]:
        """The lanes go in every order, and each finds every value that it may."""
        done, level = [], [(root, before)]
        for remaining in range(len(batch.lanes), 0, -1):
            following: list[Result] = []
            steps_before = self.stepper.steps
            move: Move
            memory: SharedState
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
                cause = self.batches.too_many_ways(batch.site_index, batch.lanes)
                self.budget.foresee(next_level * (remaining - 1), cause)
            level = self._distinct(following) if len(following) > 1 else following
        return done + level

    def _next_lanes(
        self, move: Move, memory: SharedState, batch: LaneBatch, waiting: tuple[int, ...]
    ) -> tuple[int, ...]:
        if len(waiting) == 1 or not batch.may_write:
            return waiting[:1]
        if not self.batches.reduces:
            return waiting
        twins = self.batches.twins(move.frame, waiting)
        return tuple([lane for lane in waiting if not self._has_twin(memory, twins[lane], lane)])

    def _only_read(self, move: Move, memory: SharedState, batch: LaneBatch, word: Word, lanes: tuple[int, ...]) -> bool:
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

    def _ways(self, start: Move, before: SharedState, batch: LaneBatch, word: Word, lane: int) -> list[Result]:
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

    def _reads(self, start: Move, before: SharedState, batch: LaneBatch, word: Word, lane: int) -> list[Result]:
        sources = self.views.sources(before, batch.readers[lane])
        lasting_age = sources[-1].age if batch.clings else 0
        if before.delayed and (delays := self.delays) and delays.followed(before, word, lane):
            sources = tuple([each for each in sources if delays.leaves_room(before, word, batch.site, each)])
        results = []
        for source in sources:
            if batch.may_write and not source.is_open and self._would_write(start.frame, (lane,), source.value):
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

    def _has_twin(self, memory: SharedState, twins: list[int], lane: int) -> bool:
        """Whether the lane knows just what one before it among `twins` does."""
        for other in () if memory.delayed else twins:
            if other == lane:
                break
            if self.views.knowledge.are_alike(memory, other, lane):
                return True
        return False

    def _finish(self, move: Move, memory: SharedState, before: SharedState) -> Result:
        """Runs on to the group's next contended access. The move began with `before`."""
        seen: set[Frame] = set()
        while (options := self.batches.glued(move.frame)) and move.frame not in seen and len(seen) < MOST_GLUED:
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

    def _unhindered(self, delays: Delays, options: list[Glued], memory: SharedState) -> Glued | None:
        """The first with lanes that no delayed access holds up."""
        glued: Glued
        for glued in options:
            free = {
                lane: word
                for lane, word in glued.free.items()
                if not (delays.awaited(memory, word, lane, glued.site_index) or delays.followed(memory, word, lane))
            }
            if free:
                return glued if len(free) == len(glued.free) else self.batches.at_once(glued.site_index, free)
        return None

    def _take(
        self, start: Move, memory: SharedState, lanes: tuple[int, ...], words: list[Word | None], span: BitSpan
    ) -> Move:
        """One step, in which each lane finds the newest value of its word. `span` covers those."""
        key = lanes, memory.within(span)
        move: Move | None = start.following.get(key)
        if not move:
            sources = [ReadSource(word.read(memory.values) if word else 0) for word in words]
            move = start.following[key] = self._paths.access(start, lanes, words, sources)
            self.budget.check()
        return self._apply(move, memory)

    def _apply(self, move: Move, memory: SharedState) -> Move:
        """Changes the memory by the move's last step. Returns the move with any races that this shows."""
        step = move.last
        delays: Delays | None = self.delays if memory.delayed else None
        for access, source in step.accesses:
            races = delays.access(memory, access, source) if delays else self.views.access(memory, access, source)
            if races:
                move = move.with_incidents(races)
        if delays:
            delays.advance(memory, step.frame, step.lanes, step.values)
        for effect in step.effects:
            effect(memory)
        return move
