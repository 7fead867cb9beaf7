"""Which lanes of a frame can step together, and which of them need no turn of their own.

It all follows from the frame and from what is known of contention, so it is worked out once for each frame.
"""

from dataclasses import field
from functools import cache
from itertools import combinations

from warpsafe.classes import dataclass
from warpsafe.engine.records import Site
from warpsafe.engine.stepper import Frame, Unit, bits
from warpsafe.ir import Op, Order, Scope
from warpsafe.ir.ops import ACCESSES
from warpsafe.search.exhaustive.contention import is_signal
from warpsafe.search.exhaustive.space.budget import StepBudget
from warpsafe.search.exhaustive.space.delays import Delays
from warpsafe.search.exhaustive.space.knowledge import SEQUENTIAL
from warpsafe.search.exhaustive.space.paths import Move
from warpsafe.search.exhaustive.space.views import Reader, Views
from warpsafe.search.world import BitSpan, Word, World, span_of

STEPS_PER_BATCH = 100_000  # at the least, with its first step


@dataclass(eq=False, slots=True)
class LaneBatch:
    """Lanes of a unit, between whose steps nothing else can run."""

    site_index: int
    site: Site
    lanes: tuple[int, ...]
    word: Word | None
    readers: dict[int, Reader]  # by lane
    twins: list[int]  # of an independent lane, if it is not the first of them
    clings: bool  # a cache may serve it for ever
    may_write: bool
    may_be_delayed: bool
    may_go_at_once: bool
    # By what the lanes can find: their moves, if all of those are polls that change nothing.
    polls: dict[object, list[Move]] = field(init=False, default_factory=dict)


@dataclass(eq=False, slots=True)
class Glued:
    """Lanes of a unit whose access no other lane could be waiting to come before."""

    site_index: int
    free: dict[int, Word | None]  # by lane
    lanes: tuple[int, ...]  # those of them that go next
    words: list[Word | None]
    span: BitSpan


class LaneBatches:
    def __init__(
        self,
        views: Views,
        delays: Delays | None,
        clinging: set[int],
        budget: StepBudget,
        *,
        serial: bool,
        reduces: bool,
    ) -> None:
        self.views, self.world, self.delays, self.budget = views, views.world, delays, budget
        self.clinging, self.serial, self.reduces = clinging, serial, reduces
        self.of, self.glued = cache(self._find_batches), cache(self._find_glued)
        self.enabled, self.twins = cache(self._find_enabled), cache(self.world.stepper.twins)

    def at_once(self, site: int, free: dict[int, Word | None]) -> Glued:
        """Lanes that write one word go one by one, since each must find what the one before it wrote."""
        lanes, words = tuple(free), list(free.values())
        count = 1 if self.world.sites[site].op != Op.LOAD and len(set(words)) < len(words) else len(words)
        return Glued(site, free, lanes[:count], words[:count], span_of([word for word in words[:count] if word]))

    def too_many_ways(self, site: int, lanes: tuple[int, ...]) -> str:
        line = self.world.program.sites[site].position.line
        return f"{len(lanes)} lanes of a subgroup can run line {line} in too many ways"

    def _find_enabled(self, frame: Frame) -> int:
        lanes = frame.busy | sum(bits(unit.lanes) for unit in frame.units)
        return lanes & -lanes if self.serial else lanes

    def _enabled_units(self, frame: Frame) -> list[Unit]:
        return [unit for unit in frame.units if not self.serial or self.enabled(frame) >> unit.lanes[0] & 1]

    def _find_batches(self, frame: Frame) -> list[LaneBatch]:
        units = self._enabled_units(frame)
        return [self._batch(frame, unit, lanes) for unit in units for lanes in self._batch_lanes(frame, unit)]

    def _batch_lanes(self, frame: Frame, unit: Unit) -> list[tuple[int, ...]]:
        op, lanes = self.world.sites[unit.site].op, unit.lanes
        if op == Op.ACTIVE_MASK:
            steps = 2 ** len(lanes) * STEPS_PER_BATCH
            self.budget.foresee(steps, self.too_many_ways(unit.site, lanes))
            self.budget.spend(steps)
            return [some for count in range(len(lanes)) for some in combinations(lanes, count + 1)]
        if self.world.independent:
            return [(lane,) for lane in lanes]
        if op == Op.MAY_FAIL:
            return [lanes[:1]]
        by_word: dict[Word | None, list[int]] = {}
        for lane in lanes:
            by_word.setdefault(self.world.word_of(frame, unit, lane), []).append(lane)
        return list(map(tuple, by_word.values()))

    def _batch(self, frame: Frame, unit: Unit, lanes: tuple[int, ...]) -> LaneBatch:
        site, word = self.world.sites[unit.site], self.world.word_of(frame, unit, lanes[0])
        is_alone = self.reduces and self.world.independent and len(lanes) == 1
        twins = self.twins(frame, unit.lanes)[lanes[0]] if is_alone else list(lanes)
        may_be_delayed = bool(word and self.delays and self.delays.can_go_past(unit.site))
        may_only_read = site.op == Op.LOAD or (site.op == Op.CAS and not (site.order | site.failure_order) & SEQUENTIAL)
        return LaneBatch(
            unit.site,
            site,
            lanes,
            word,
            readers={lane: self.views.reader(word, lane, unit.site) for lane in lanes} if word else {},
            twins=twins if twins[0] != lanes[0] else [],
            clings=unit.site in self.clinging,
            may_write=site.op != Op.LOAD,
            may_be_delayed=may_be_delayed,
            may_go_at_once=self.reduces and may_only_read and not may_be_delayed,
        )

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
                found.append(self.at_once(unit.site, free))
            if found and not self.delays:
                break
        return found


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
