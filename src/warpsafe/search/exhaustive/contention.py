"""Learns which words lanes contend for. Only those cost the search anything.

A search starts by assuming that no two lanes touch one word, and starts again when it has seen otherwise. That is
sound, because an execution up to its first unexpected conflict is one that the search does run.
"""

from collections import defaultdict
from dataclasses import field

from warpsafe.classes import dataclass
from warpsafe.engine.program import are_torn
from warpsafe.engine.records import Site
from warpsafe.ir import Leniency, Op, Scope
from warpsafe.search.profile import COMMUTING
from warpsafe.search.world import Word, World


@dataclass
class Watchlist:
    raced: set[int] = field(default_factory=set)  # cells where the order of signals matters, so others may run first
    watched: set[int] = field(default_factory=set)  # cells that could have a data race
    mixed: set[int] = field(default_factory=set)  # of those, where it could be with an earlier atomic
    loaded: set[Word] = field(default_factory=set)  # raced words that a load could find stale
    replaced: set[Word] = field(default_factory=set)  # those that a store or a compare-and-swap comes to

    def __len__(self) -> int:
        return len(self.raced) + len(self.watched) + len(self.mixed) + len(self.loaded) + len(self.replaced)

    def copy(self) -> "Watchlist":
        return Watchlist(set(self.raced), set(self.watched), set(self.mixed), set(self.loaded), set(self.replaced))


class Contention:
    def __init__(self, world: World, *, assumes_the_worst: bool = False) -> None:
        self.world, self.assumes_the_worst = world, assumes_the_worst
        self.found = Watchlist()
        self._seen: set[tuple[Word, int, int, bool]] = set()
        self._lanes: defaultdict[int, dict[tuple[int, bool], list[int]]] = defaultdict(dict)
        self._signals: defaultdict[int, set[tuple[Word, int]]] = defaultdict(set)  # by cell: words, with operations
        self.written: defaultdict[Word, set[tuple[int, int]]] = defaultdict(set)  # lanes, with what they wrote there

    def note(self, word: Word, lane: int, site_index: int, writes: bool) -> None:
        if (word, lane, site_index, writes) in self._seen:
            return
        self._seen.add((word, lane, site_index, writes))
        site, found = self.world.sites[site_index], self.found
        for cell in word.cells:
            if is_signal(site):
                self._signals[cell].add((word, site.op))
            for (other, wrote), lanes in self._lanes[cell].items():
                if writes or wrote:
                    distance = max(self.world.distance(lane, each) for each in (lanes[0], lanes[-1]))
                    self._compare(cell, site, self.world.sites[other], distance)
            lanes = self._lanes[cell].get((site_index, writes), [lane])
            self._lanes[cell][site_index, writes] = [min(lanes[0], lane), max(lanes[-1], lane)]
            if self.assumes_the_worst:
                for cells in (found.raced, found.watched, found.mixed):
                    cells.add(cell)
            if cell in found.raced:
                found.loaded.update(each for each, op in self._signals[cell] if op == Op.LOAD)
                found.replaced.update(each for each, op in self._signals[cell] if op in (Op.STORE, Op.CAS))

    def contenders(self) -> set[int]:
        """The lanes that access a raced cell."""
        return {lane for word, lane, _, _ in self._seen if not self.found.raced.isdisjoint(word.cells)}

    def raced_sites(self) -> set[int]:
        return {site for word, _, site, _ in self._seen if not self.found.raced.isdisjoint(word.cells)}

    def mixes_sizes(self) -> bool:
        """Whether signals of different sizes contend for one cell."""
        return any(len({word for word, _ in self._signals[cell]}) > 1 for cell in self.found.raced)

    def _compare(self, cell: int, site: Site, other: Site, distance: Scope) -> None:
        if distance is Scope.LANE:
            return
        if not (is_signal(site) and is_signal(other)):
            self.found.watched.add(cell)
            return
        if site.atomic and other.atomic and (min(site.scope, other.scope) < distance or are_torn(site, other)):
            self.found.watched.add(cell)
            self.found.mixed.add(cell)
        if not _commute(site, other):
            self.found.raced.add(cell)


def is_signal(site: Site) -> bool:
    """Whether the access may meet an atomic write with nothing to order the two, and be no error."""
    return bool(site.atomic or site.confirmed or site.leniencies & Leniency.VOLATILE_FLAG)


def _commute(site: Site, other: Site) -> bool:
    kinds = {(COMMUTING.get(each.combine), each.size) for each in (site, other)}
    are_blind = all(each.op == Op.UPDATE and not each.used for each in (site, other))
    return are_blind and len(kinds) == 1 and site.combine in COMMUTING
