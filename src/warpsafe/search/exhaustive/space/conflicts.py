"""Data races among the facts that a state remembers. The rules are those of `engine/core/shadow.py`.

An access is judged by the earlier ones to its cells, and by which of them its lane knows. The same few cases come up in
state after state, so each is judged once.
"""

from warpsafe.classes import dataclass
from warpsafe.engine.program import are_torn
from warpsafe.engine.records import Event, Incident, Problem, Site
from warpsafe.ir import Leniency, Scope, Space
from warpsafe.search.exhaustive.contention import Contention, Watchlist, is_signal
from warpsafe.search.exhaustive.space.facts import TOUCHED, FactTable, MemoryFact, Note
from warpsafe.search.exhaustive.space.knowledge import Knowledge
from warpsafe.search.exhaustive.space.shared_state import SharedState
from warpsafe.search.world import Word

PROBLEMS = (Problem.RACE, Problem.SAME_VALUE_RACE, Problem.INCOHERENT, Problem.UNCARRIED_READ)  # the worst first


@dataclass(eq=False, slots=True)
class Ruling:
    incidents: tuple[Incident, ...]
    dropped: int  # the earlier facts that the access stands for
    added: int
    learned: int  # those of the added ones that its lane knows


class RaceCheck:
    """Of one access of one lane."""

    def __init__(
        self, knowledge: Knowledge, contention: Contention, watch: Watchlist, word: Word, event: Event
    ) -> None:
        self.world, self.contention, self.watch = knowledge.world, contention, watch
        self.facts: FactTable = knowledge.facts
        self.word, self.event, self.site = word, event, knowledge.world.sites[event.site]
        self._holder = knowledge.holder(event.lane)
        is_handed_over = self.site.leniencies & Leniency.VOLATILE_HAND_OVER
        self._pending = [self._holder + knowledge.pending_plane(each) for each in knowledge.scopes if is_handed_over]
        self._rulings: dict[tuple[int, int, int], Ruling] = {}

    def run(self, memory: SharedState) -> tuple[Incident, ...]:
        """Judges the access against the earlier ones, and remembers it."""
        earlier, pending, known = 0, 0, memory.known
        for cell in self.word.cells:
            earlier |= memory.facts & self.facts.accesses_to[cell]
        for holder in self._pending:
            pending |= known[holder] & earlier
        case = earlier, known[self._holder] & earlier, pending
        ruling: Ruling | None = self._rulings.get(case)
        if not ruling:
            ruling = self._rulings[case] = self._rule(earlier, known[self._holder] & earlier, pending)
        if ruling.dropped:
            memory.drop(ruling.dropped)
        memory.facts |= ruling.added
        known[self._holder] |= ruling.learned
        return ruling.incidents

    def _rule(self, earlier: int, known: int, pending: int) -> Ruling:
        event, word = self.event, self.word
        problems: dict[Problem, list[MemoryFact]] = {problem: [] for problem in PROBLEMS}
        dropped = added = learned = 0
        if self.site.meets_read_cache:
            problems[Problem.RACE], added = self._through_read_caches(earlier)
        for cell in self.watch.watched.intersection(word.cells):
            note = Note.NOTHING
            for fact, bit in self.facts.listed(earlier & self.facts.accesses_to[cell]):
                if fact.note > Note.REPEATS:
                    continue
                if fact.site == TOUCHED and not is_signal(self.site):
                    self.contention.found.mixed.add(cell)
                problem = self._problem(fact, is_known=bool(bit & (known | pending if fact.wrote else known)))
                if problem is not None:
                    problems[problem].append(fact)
                if problem is Problem.SAME_VALUE_RACE and any(site.reads_back for site in self.world.sites):
                    note = Note.REPEATS
                if self._stands_for(fact, is_known=bool(bit & known)):
                    dropped |= bit
            if self.site.atomic and cell not in self.watch.mixed:
                added |= self.facts.bit(MemoryFact(word.space, cell, TOUCHED, -1))
            else:
                learned |= self._own_fact(cell, note)
        incidents = tuple(
            Incident(problem, event.site, event.lane, fact.site, fact.lane, word.region, word.offset, 0)
            for problem, others in problems.items()
            for fact in others
        )
        # Who knew of an earlier access just like this one does not yet know of this.
        return Ruling(incidents, dropped | earlier & learned, added | learned, learned)

    def _own_fact(self, cell: int, note: Note) -> int:
        """In memory that is not coherent, some accesses still matter once they happen before every lane."""
        event = self.event
        is_coherent = self.world.program.usages[self.word.region - 1].is_coherent
        is_forgettable = is_coherent or not (event.wrote or _is_private(self.site))
        fact = MemoryFact(self.word.space, cell, event.site, event.lane, bool(event.wrote), note)
        return self.facts.bit(fact, is_forgettable=is_forgettable)

    def _problem(self, fact: MemoryFact, *, is_known: bool) -> Problem | None:
        event = self.event
        if fact.site == TOUCHED or fact.lane == event.lane or not (event.wrote or fact.wrote):
            return None
        if self._races(fact, is_known=is_known):
            return Problem.RACE
        if not is_known:
            return Problem.SAME_VALUE_RACE if event.wrote and fact.wrote and not self.site.atomic else None
        if self._is_uncarried(fact):
            return Problem.INCOHERENT
        if not fact.wrote and (_is_private(self.site) or _is_private(self.world.sites[fact.site])):
            return Problem.UNCARRIED_READ
        return None

    def _through_read_caches(self, earlier: int) -> tuple[list[MemoryFact], int]:
        """The facts that the access races with, and those that it adds. The rules are those of `core.read_caches`."""
        site, word, event, writes = self.site, self.word, self.event, bool(self.event.wrote)
        noted = [fact for fact, _ in self.facts.listed(earlier) if fact.note > Note.REPEATS]
        if site.needs_own_fence:
            return [fact for fact in noted if fact.lane == event.lane], 0
        is_image = word.space == Space.IMAGE
        awaits_fence = is_image and any(each.needs_own_fence for each in self.world.sites)
        note = Note.UNFENCED if awaits_fence else Note.FOR_EVER
        added = 0
        for cell in word.cells if writes or (site.is_read_only and not is_image) else ():
            if awaits_fence or not any(fact.cell == cell for fact in noted):
                added |= self.facts.bit(MemoryFact(word.space, cell, event.site, event.lane, writes, note))
        return [fact for fact in noted if (site.is_read_only if fact.wrote else writes)], added

    def _races(self, fact: MemoryFact, *, is_known: bool) -> bool:
        event, site, other = self.event, self.site, self.world.sites[fact.site]
        distance = self.world.distance(event.lane, fact.lane)
        if is_known:
            return distance is Scope.DEVICE and self._is_uncarried(fact)
        if site.atomic and other.atomic:
            return min(site.scope, other.scope) < distance or are_torn(site, other)
        if event.wrote and fact.wrote:
            return bool(event.seen != event.stored or site.atomic or other.atomic)
        if event.wrote and other.reads_back and not site.atomic:
            return event.seen != event.stored
        if site.reads_back and fact.note is Note.REPEATS:
            return False
        return not (is_signal(site) and is_signal(other))

    def _is_uncarried(self, fact: MemoryFact) -> bool:
        """Whether an earlier write that happens before the access still does not reach it."""
        event, site, other = self.event, self.site, self.world.sites[fact.site]
        distance = self.world.distance(event.lane, fact.lane)
        is_reached = site.atomic or site.scope >= distance or (event.wrote and site.nonprivate)
        is_carried = is_reached and (other.atomic or other.scope >= distance)
        return fact.wrote and not is_carried and distance is not Scope.LANE

    def _stands_for(self, fact: MemoryFact, *, is_known: bool) -> bool:
        """Whether all that would race with the earlier access will race with this one."""
        site, writes = self.site, self.event.wrote
        if writes and not site.atomic:
            return True
        if fact.site == TOUCHED:
            return False
        other = self.world.sites[fact.site]
        if writes:
            return bool(site.leniencies & Leniency.LAST_UPDATE and other.atomic and fact.wrote)
        if _is_private(other) and fact.lane != self.event.lane:
            return False
        return is_known and not fact.wrote and (is_signal(site), site.scope) == (is_signal(other), other.scope)


def _is_private(site: Site) -> bool:
    return site.scope == Scope.LANE and not (site.atomic or site.nonprivate)
