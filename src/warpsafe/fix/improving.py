"""Tries edits for one fault after another, cheapest first, and checks each.

An edit that works is then tried on all like faults at once, so that many faults take hardly more checks than one.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from warpsafe.errors import InputError
from warpsafe.fix.comparing import Comparer
from warpsafe.fix.edits import Edit, Proposal, applied, crosses_a_conditional, overlap, with_distinct_names
from warpsafe.fix.examining import Examiner
from warpsafe.fix.pruning import without_change
from warpsafe.fix.remedies import PRESCRIPTIONS
from warpsafe.fix.revision import STALLING, Revision, weight_of
from warpsafe.fix.site import FaultSite
from warpsafe.fix.tree import SyntaxTree
from warpsafe.frontends.languages import record_of
from warpsafe.judge import Cause, Fault, Kind, Verdict

MOST_TRIALS = 200
MOST_TRIALS_FOR_A_FAULT = 30
MOST_RIVALS = 3  # tried after a proposal has worked in part, in case one does more
MOST_FAULTS_FOR_RIVALS = 3  # of one cause; with more, a rival would hardly cure them all
MOST_PRUNED = 6  # of the edits of one step; each takes a check
LEAST_REPEATS = 2


class TrialBudget:
    """Of one file."""

    def __init__(self) -> None:
        self.trials = 0

    @property
    def is_spent(self) -> bool:
        return self.trials >= MOST_TRIALS


class Improver:
    def __init__(self, examiner: Examiner, comparer: Comparer, budget: TrialBudget) -> None:
        self._examiner = examiner
        self._comparer = comparer
        self._budget = budget
        self._known: dict[str, Revision | None] = {}
        self._resistant: set[tuple[Cause, tuple[str, ...]]] = set()
        self.has_lost_a_target = False  # some edit needed what one of the examiner's targets lacks

    def improve(self, start: Revision) -> Revision:
        steps = [start]
        while better := self._step(steps[-1]):
            recipe = better.edits[len(steps[-1].edits) :]
            steps.append(better)
            if len(recipe) == 1 and (repeated := self._repeated(better, recipe[0])):
                steps.append(repeated)
        return self._pruned(steps)

    def _step(self, before: Revision) -> Revision | None:
        """A fault that has resisted is tried last, since the edits for the others may yet open a way."""
        sites = self._sites(before)
        likes = Counter(site.fault.cause for site in sites)
        for site in sorted(sites, key=lambda site: _identity(site) in self._resistant):
            is_repeated = max(likes[site.fault.cause], len(before.edits)) > MOST_FAULTS_FOR_RIVALS
            rivals = 0 if is_repeated else MOST_RIVALS
            if better := self._cure(before, site, rivals):
                return better
            self._resistant.add(_identity(site))
        return None

    def _sites(self, revision: Revision) -> list[FaultSite]:
        """The faults that have a remedy: the worst first, and like ones from the top of the file."""
        every = list(revision.faults())
        # A lock that admits two is the cause of the other races on its data, and no barrier mends it.
        unguarded = {fault.marks[0].variable for _, fault in every if fault.cause is Cause.BROKEN_LOCK}
        # A value may be unwritten only because a lane came too early.
        is_unordered = any(fault.is_error and fault.kind in (Kind.DATA_RACE, *STALLING) for _, fault in every)
        sites: dict[object, FaultSite] = {}
        tree = None
        for where, fault in every:
            is_symptom = fault.kind is Kind.DATA_RACE and fault.marks[0].variable in unguarded
            is_symptom = is_symptom and fault.cause is not Cause.BROKEN_LOCK
            if weight_of(fault) and not is_symptom and not (is_unordered and fault.cause is Cause.NEVER_WRITTEN):
                kernel, launch, *_, is_sized = revision.examinations[where]
                tree = tree or SyntaxTree(revision.text, record_of(kernel.language).syntax)
                site = FaultSite(tree, self._examiner.path, kernel, launch, fault, is_sized)
                sites.setdefault((fault.key, fault.cause), site)
        return sorted(sites.values(), key=lambda site: (-weight_of(site.fault), _last_line(site.fault)))

    def _cure(self, before: Revision, site: FaultSite, rivals: int) -> Revision | None:
        if self._budget.is_spent:
            return None
        by_code: dict[str, Proposal] = {}
        # What has served for one fault is tried first for the next.
        served = {(edit.summary, edit.cost) for edit in before.edits}
        for proposal in sorted(_proposals(site), key=lambda each: (each[0].summary, each[0].cost) not in served):
            by_code.setdefault("".join(applied(before.text, proposal).split()), proposal)
        working: list[tuple[Revision, Proposal]] = []
        for proposal in list(by_code.values())[:MOST_TRIALS_FOR_A_FAULT]:
            if any(each.weight() or not each.hidden_races for each, _ in working) and (rivals := rivals - 1) < 0:
                break
            if after := self._improved(before, proposal):
                working.append((after, proposal))
                if not (after.weight() or after.hidden_races):
                    break
        return self._trimmed(before, *min(working, key=lambda each: _rank(each[0]))) if working else None

    def _repeated(self, before: Revision, model: Edit) -> Revision | None:
        """The same kind of edit for all other faults, since a file often has one mistake many times."""
        edits: list[Edit] = []
        sites = self._sites(before)
        for site in sites if len(sites) >= LEAST_REPEATS else ():
            singles = (proposal[0] for proposal in _proposals(site) if len(proposal) == 1)
            alike = next((each for each in singles if _kind(each) == _kind(model)), None)
            if alike and not any(overlap(alike, each) or _lies_between(each, site) for each in edits):
                edits.append(alike)
        return self._improved(before, with_distinct_names(sites[0].tree, edits)) if edits[1:] else None

    def _trimmed(self, before: Revision, best: Revision, proposal: Proposal) -> Revision:
        """Drops the dearest edits that it can do without: many at once, then fewer."""
        edits = sorted(proposal, key=lambda edit: -edit.cost)
        size = max(1, len(proposal) // 4)
        while size:
            at = 0
            while at < len(edits):
                rest = edits[:at] + edits[at + size :]
                kept = [each for each in proposal if each in rest]
                after = self._improved(before, kept, heaviest=best.weight()) if rest else None
                if after and _rank(after) <= _rank(best):
                    best, edits = after, rest
                else:
                    at += size
            size //= 2
        return best

    def _pruned(self, steps: Sequence[Revision]) -> Revision:
        """Without the edits that a later one made needless, and those that only began a cure."""
        best = steps[-1]
        if steps[0].is_as_good_as(best):
            return steps[0]
        for before, after in reversed(list(pairwise(steps))):
            edits = list(after.edits[len(before.edits) :])
            for edit in list(edits) if len(edits) <= MOST_PRUNED else ():
                rest = [each for each in edits if each is not edit]
                text = without_change(best.text, applied(before.text, edits), applied(before.text, rest))
                lighter = self._examined(text) if text and text not in (best.text, steps[0].text) else None
                lighter = self._comparer.compared(best, lighter) if lighter and lighter.is_as_good_as(best) else None
                if lighter and lighter.hidden_races <= (self._comparer.compared(best, best) or best).hidden_races:
                    kept = tuple(each for each in best.edits if each is not edit)
                    best, edits = replace(lighter, edits=kept, is_compared=best.is_compared), rest
        return best

    def _improved(self, before: Revision, edits: Sequence[Edit], heaviest: int | None = None) -> Revision | None:
        after = self._examined(applied(before.text, edits))
        if after and after.targets(Verdict.UNSUPPORTED) - before.targets(Verdict.UNSUPPORTED):
            self.has_lost_a_target = True
        if not (after and after.improves_on(before)) or (heaviest is not None and after.weight() > heaviest):
            return None
        return self._comparer.compared(before, replace(after, edits=(*before.edits, *edits)))

    def _examined(self, text: str) -> Revision | None:
        if text not in self._known and not self._budget.is_spent:
            self._budget.trials += 1
            try:
                self._known[text] = self._examiner.examine(text)
            except InputError:  # it does not compile
                self._known[text] = None
        return self._known.get(text)


def _proposals(site: FaultSite) -> Iterator[Proposal]:
    proposals = (proposal for remedy in PRESCRIPTIONS[site.fault.cause].remedies for proposal in remedy(site))
    for proposal in sorted(proposals, key=lambda proposal: sum(edit.cost for edit in proposal)):
        if not any(crosses_a_conditional(site.tree.text, edit) for edit in proposal):
            yield proposal


def _identity(site: FaultSite) -> tuple[Cause, tuple[str, ...]]:
    """The same in every text, unless an edit has touched the fault's statements."""
    return site.fault.cause, tuple(each.own_code for each in site.statements)


def _kind(edit: Edit) -> tuple[list[str], float]:
    """What it does, whatever it does that to."""
    return edit.summary.split("`")[::2], edit.cost


def _lies_between(edit: Edit, site: FaultSite) -> bool:
    """Whether it adds a statement between those of the fault, and so may cure that one too."""
    starts = [each.start for each in site.parted]
    return any(start == end and min(starts) < start <= max(starts) for start, end, _ in edit.splices if starts)


def _last_line(fault: Fault) -> int:
    return max(mark.position.line for mark in fault.marks)


def _rank(revision: Revision) -> tuple[int, int, int, float]:
    lost = len(revision.targets(Verdict.UNSUPPORTED))
    return revision.weight(), revision.hidden_races, lost, revision.cost
