"""Data races among the facts that a state remembers. The rules are those of `engine/core/shadow.py`."""

from warpsafe.engine.program import are_torn
from warpsafe.engine.records import Event, Incident, Problem, Site
from warpsafe.ir import Leniency, Scope, Space
from warpsafe.search.exhaustive.contention import Contention, Watchlist, is_signal
from warpsafe.search.exhaustive.knowledge import FLOOR, TOUCHED, Fact, Facts, Note
from warpsafe.search.world import Word, World


class Conflicts:
    def __init__(self, world: World, contention: Contention, watch: Watchlist) -> None:
        self.world, self.contention, self.watch = world, contention, watch
        self._incoherent: set[int] = set()  # cells that synchronization cannot carry to every other lane
        self._pending = sum(1 << scope * world.lane_count for scope in range(Scope.SUBGROUP, Scope.DEVICE + 1))
        self._fences_images = any(site.needs_own_fence for site in world.sites)
        self._has_read_backs = any(site.reads_back for site in world.sites)

    def check(self, facts: Facts, word: Word, event: Event) -> list[Incident]:
        """Judges the access against the earlier ones, and remembers it."""
        site, lane, writes = self.world.sites[event.site], event.lane, bool(event.wrote)
        usage = self.world.program.usages[word.region - 1]
        rivals = self._through_read_caches(facts, word, event) if site.meets_read_cache and usage.is_watched else []
        repeats, uncarried, private_reads = [], [], []
        knowers = (1 | self._pending if site.leniencies & Leniency.VOLATILE_HAND_OVER else 1) << lane
        for cell in self.watch.watched.intersection(word.cells) if usage.is_watched else ():
            note = Note.NOTHING
            for fact in [each for each in facts if each.cell == cell and each.site != FLOOR]:
                if fact.note > Note.REPEATS:
                    continue
                is_known = bool(facts[fact] & (knowers if fact.wrote else 1 << lane))
                if fact.site == TOUCHED:
                    if not is_signal(site):
                        self.contention.found.mixed.add(cell)
                elif fact.lane != lane and (writes or fact.wrote):
                    if self._races(event, fact, is_known):
                        rivals.append(fact)
                    elif writes and fact.wrote and not (is_known or site.atomic):
                        note = Note.REPEATS if self._has_read_backs else note
                        repeats.append(fact)
                    elif is_known and self._is_uncarried(event, fact):
                        uncarried.append(fact)
                    elif is_known and not fact.wrote and any(map(_is_private, (site, self.world.sites[fact.site]))):
                        private_reads.append(fact)
                if self._stands_for(event, fact, bool(facts[fact] >> lane & 1)):
                    del facts[fact]
            if site.atomic and cell not in self.watch.mixed:
                facts[Fact(word.space, cell, TOUCHED, -1)] = 0
            else:
                facts[Fact(word.space, cell, event.site, lane, writes, note)] = 1 << lane
            if not usage.is_coherent:
                self._incoherent.add(cell)
        where = (word.region, word.offset)
        problems = {
            Problem.RACE: rivals,
            Problem.SAME_VALUE_RACE: repeats,
            Problem.INCOHERENT: uncarried,
            Problem.UNCARRIED_READ: private_reads,
        }
        return [
            Incident(problem, event.site, lane, fact.site, fact.lane, *where, 0)
            for problem, others in problems.items()
            for fact in others
        ]

    def outlasts_order(self, fact: Fact) -> bool:
        """Whether the access still matters once it happens before every lane."""
        return fact.cell in self._incoherent and (
            fact.wrote or (fact.site > 0 and _is_private(self.world.sites[fact.site]))
        )

    def _through_read_caches(self, facts: Facts, word: Word, event: Event) -> list[Fact]:
        """The rules of `engine/core/read_caches.py`."""
        site, writes = self.world.sites[event.site], bool(event.wrote)
        earlier = [fact for fact in facts if fact.note > Note.REPEATS and fact.cell in word.cells]
        if site.needs_own_fence:
            return [fact for fact in earlier if fact.lane == event.lane]
        is_image = word.space == Space.IMAGE
        note = Note.UNFENCED if is_image and self._fences_images else Note.FOR_EVER
        for cell in word.cells if writes or (site.is_read_only and not is_image) else ():
            if note is Note.UNFENCED or not any(fact.cell == cell for fact in earlier):
                facts[Fact(word.space, cell, event.site, event.lane, writes, note)] = 0
        return [fact for fact in earlier if (site.is_read_only if fact.wrote else writes)]

    def _races(self, event: Event, fact: Fact, is_known: bool) -> bool:
        site, other = self.world.sites[event.site], self.world.sites[fact.site]
        distance = self.world.distance(event.lane, fact.lane)
        if is_known:
            return distance is Scope.DEVICE and self._is_uncarried(event, fact)
        if site.atomic and other.atomic:
            return min(site.scope, other.scope) < distance or are_torn(site, other)
        if event.wrote and fact.wrote:
            return bool(event.seen != event.stored or site.atomic or other.atomic)
        if event.wrote and other.reads_back and not site.atomic:
            return event.seen != event.stored
        if site.reads_back and fact.note is Note.REPEATS:
            return False
        return not (is_signal(site) and is_signal(other))

    def _is_uncarried(self, event: Event, fact: Fact) -> bool:
        """Whether an earlier write that happens before the access still does not reach it."""
        site, other = self.world.sites[event.site], self.world.sites[fact.site]
        distance = self.world.distance(event.lane, fact.lane)
        is_reached = site.atomic or site.scope >= distance or (event.wrote and site.nonprivate)
        is_carried = is_reached and (other.atomic or other.scope >= distance)
        return fact.wrote and not is_carried and distance is not Scope.LANE

    def _stands_for(self, event: Event, fact: Fact, is_known: bool) -> bool:
        """Whether all that would race with the earlier access will race with this one."""
        site, writes = self.world.sites[event.site], event.wrote
        if writes and not site.atomic:
            return True
        if fact.site == TOUCHED:
            return False
        other = self.world.sites[fact.site]
        if writes:
            return bool(site.leniencies & Leniency.LAST_UPDATE and other.atomic and fact.wrote)
        if _is_private(other) and fact.lane != event.lane:
            return False
        return is_known and not fact.wrote and (is_signal(site), site.scope) == (is_signal(other), other.scope)


def _is_private(site: Site) -> bool:
    return site.scope == Scope.LANE and not (site.atomic or site.nonprivate)
