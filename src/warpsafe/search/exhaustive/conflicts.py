"""Data races among the facts that a state remembers. The rules are those of `engine/core/shadow.py`, for errors."""

from warpsafe.engine.records import Event, Incident, Problem, Site
from warpsafe.ir import Op, Scope
from warpsafe.search.exhaustive.contention import Contention, Watchlist, is_signal
from warpsafe.search.exhaustive.knowledge import FLOOR, TOUCHED, Fact, Facts
from warpsafe.search.world import Word, World


class Conflicts:
    def __init__(self, world: World, contention: Contention, watch: Watchlist) -> None:
        self.world, self.contention, self.watch = world, contention, watch
        self.incoherent: set[int] = set()  # cells that synchronization cannot carry to another group

    def check(self, facts: Facts, word: Word, event: Event) -> list[Incident]:
        """Judges the access against the earlier ones, and remembers it."""
        site, lane, writes = self.world.sites[event.site], event.lane, bool(event.wrote)
        usage, races = self.world.program.usages[word.region - 1], []
        for cell in self.watch.watched.intersection(word.cells) if usage.is_watched else ():
            for fact in [each for each in facts if each.cell == cell and each.site != FLOOR]:
                is_known = bool(facts[fact] >> lane & 1)
                if fact.site == TOUCHED:
                    if not is_signal(site):
                        self.contention.found.mixed.add(cell)
                elif fact.lane != lane and (writes or fact.wrote) and self._races(event, fact, is_known):
                    where = (word.region, word.offset)
                    races.append(Incident(Problem.RACE, event.site, lane, fact.site, fact.lane, *where, 0))
                if self._stands_for(site, writes, fact, is_known):
                    del facts[fact]
            if site.atomic and cell not in self.watch.mixed:
                facts[Fact(word.space, cell, TOUCHED, -1)] = 0
            else:
                facts[Fact(word.space, cell, event.site, lane, writes)] = 1 << lane
            if not usage.is_coherent:
                self.incoherent.add(cell)
        return races

    def _races(self, event: Event, fact: Fact, is_known: bool) -> bool:
        site, other = self.world.sites[event.site], self.world.sites[fact.site]
        distance = self.world.distance(event.lane, fact.lane)
        if is_known:
            is_carried = all(each.atomic or each.scope >= distance for each in (site, other))
            return fact.wrote and distance is Scope.DEVICE and not is_carried
        if site.atomic and other.atomic:
            return min(site.scope, other.scope) < distance
        if event.wrote and fact.wrote:
            return bool(event.seen != event.stored or site.atomic or other.atomic)
        return not (is_signal(site) and is_signal(other))

    def _stands_for(self, site: Site, writes: bool, fact: Fact, is_known: bool) -> bool:
        """Whether all that would race with the earlier access will race with this one."""
        if writes and not site.atomic:
            return True
        if fact.site == TOUCHED:
            return False
        other = self.world.sites[fact.site]
        if writes:
            return bool(site.used and site.op != Op.STORE and other.atomic and fact.wrote)
        return is_known and not fact.wrote and (is_signal(site), site.scope) == (is_signal(other), other.scope)
