"""Tries edits for one finding after another, cheapest first, and checks each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from warpsafe.errors import InputError
from warpsafe.fix import atomics, barriers, copies, locks, masks, ordering
from warpsafe.fix.edits import Edit, Proposal, applied, overlap
from warpsafe.fix.meaning import Meaning
from warpsafe.fix.outline import Outline
from warpsafe.fix.pruning import without_change
from warpsafe.fix.site import Site, variable_of
from warpsafe.fix.trial import WEIGHTS, Launched, Trial
from warpsafe.ir import Kernel, Space
from warpsafe.job import Job
from warpsafe.report.model import Finding
from warpsafe.search.forms import forms_of

MOST_TRIALS = 200
MOST_TRIALS_FOR_A_FINDING = 30
USUAL_WIDTH = 32  # of a subgroup, where no target ran the kernel
LEAST_REPEATS = 3  # fewer findings are each given their own cheapest edit
MOST_RIVALS = 4  # tried after a proposal has worked in part, in case one does more

Remedy = Callable[[Site], Iterator[Proposal]]
BARRIERS = (barriers.new_barriers, barriers.reads_before_writes)
REMEDIES: dict[str, Sequence[Remedy]] = {
    "divergent-spin": [locks.lock_repairs],
    "hold-and-wait": [locks.lock_repairs],
    "skipped-barrier": [barriers.barriers_for_all],
    "different-trip": [barriers.barriers_for_all],
    "missing-barrier": [*BARRIERS, atomics.atomic_updates, ordering.interlock],
    "unsynchronized": [atomics.atomic_updates, ordering.interlock],
    "stale-read": [atomics.atomic_polls],
    "broken-lock": [atomics.atomic_lock_word],
    "copy-in-flight": [copies.fewer_pending, copies.new_waits],
    "mask-names-absent-lane": [masks.masks_by_ballot],
    "missing-fence": [ordering.fences],
    "wrong-space": [ordering.wider_spaces, ordering.fences],
    "narrow-scope": [ordering.wider_scopes, ordering.fences],
    "missing-coherent": [ordering.coherence],
    "lane-drift": [barriers.reads_before_writes],
    "expectation": [barriers.reads_before_writes],
    "assertion": [barriers.reads_before_writes],
}


class Repairer:
    def __init__(self, job: Job, path: str, content: bytes) -> None:
        self._job, self._path = job, path
        text = content.decode(errors="surrogateescape")
        self._is_crlf = text.count("\r\n") == text.count("\n") > 0
        self.original = self._check(text.replace("\r\n", "\n") if self._is_crlf else text)
        self._known: dict[str, Trial | None] = {}
        self._meanings: dict[tuple[str, int, Kernel], Meaning] = {}  # of the text that is being patched
        self._comparisons: dict[tuple[str, str], int | None] = {}

    @property
    def changed_results(self) -> int:
        """How many patches removed a finding, and were turned down."""
        return sum(races is None for races in self._comparisons.values())

    @property
    def is_exhausted(self) -> bool:
        return len(self._known) >= MOST_TRIALS

    def content(self, trial: Trial) -> bytes:
        return self._encoded(trial.text)

    def repair(self) -> Trial:
        steps = [self.original]
        while better := next(filter(None, (self._cure(steps[-1], site) for site in self._sites(steps[-1]))), None):
            recipe = better.edits[len(steps[-1].edits) :]
            steps.append(better)
            if len(recipe) == 1 and (repeated := self._repeated(better, recipe[0])):
                steps.append(repeated)
        return self._pruned(steps)

    def untried_lines(self, trial: Trial) -> list[int]:
        places = ((index, target) for index, variants in enumerate(trial.variants) for target in variants)
        return sorted(
            {line for meaning in {self._meaning(trial, *at) for at in places} for line in meaning.untried_lines()}
        )

    def _pruned(self, steps: Sequence[Trial]) -> Trial:
        """Without the edits that a later one made needless, and those that only began a cure."""
        best = steps[-1]
        if self.original.is_as_good_as(best):
            return self.original
        for before, after in reversed(list(pairwise(steps))):
            edits = list(after.edits[len(before.edits) :])
            for edit in list(edits):
                rest = [each for each in edits if each is not edit]
                text = without_change(best.text, applied(before.text, edits), applied(before.text, rest))
                trial = self._trial(text) if text and text != best.text else None
                trial = self._compared(best, trial) if trial and trial.is_as_good_as(best) else None
                if trial and trial.hidden_races <= (self._compared(best, best) or best).hidden_races:
                    best, edits = replace(trial, edits=tuple(x for x in best.edits if x is not edit)), rest
        return best

    def _sites(self, trial: Trial) -> Iterator[Site]:
        """The findings that have a remedy, worst first."""
        every = [
            (variants[each.finding.targets[0]].kernel, report, each.finding)
            for variants, report in zip(trial.variants, trial.checked, strict=True)
            for each in report.sightings
        ]
        # A lock that admits two is the cause of the other races on its data, and no barrier mends it.
        unguarded = {variable_of(finding) for _, _, finding in every if finding.cause == "broken-lock"}
        found = [
            (kernel, report, finding)
            for kernel, report, finding in every
            if finding.cause in REMEDIES
            and "guess" not in finding.premises
            and (finding.kind != "data-race" or finding.cause == "broken-lock" or variable_of(finding) not in unguarded)
        ]
        outline = Outline(trial.text if found else "")
        for kernel, report, finding in sorted(found, key=lambda each: -WEIGHTS[each[2].cause]):
            is_sized = not (report.results[0].guessed or report.left_out)
            yield Site(outline, self._path, kernel, finding, _space(kernel, finding), is_sized)

    def _cure(self, before: Trial, site: Site) -> Trial | None:
        proposals = [proposal for remedy in REMEDIES[site.finding.cause] for proposal in remedy(site)]
        proposals.sort(key=lambda proposal: sum(edit.cost for edit in proposal))
        by_text: dict[str, Proposal] = {}
        for proposal in proposals:
            by_text.setdefault(applied(before.text, proposal), proposal)
        working: list[tuple[Trial, Proposal]] = []
        rivals = 0
        for proposal in list(by_text.values())[:MOST_TRIALS_FOR_A_FINDING]:
            rivals += any(each.weight() or not each.hidden_races for each, _ in working)
            if after := self._improved(before, proposal):
                working.append((after, proposal))
            if rivals >= MOST_RIVALS or (
                after and not (after.weight() or after.hidden_races or after.unwritten_reads())
            ):
                break
        return self._trimmed(before, *min(working, key=lambda each: _rank(each[0]))) if working else None

    def _repeated(self, before: Trial, model: Edit) -> Trial | None:
        """The same kind of edit for all other findings at once, since a file often has one mistake many times."""
        edits: list[Edit] = []
        for site in self._sites(before):
            for proposal in (each for remedy in REMEDIES[site.finding.cause] for each in remedy(site)):
                is_alike = [(each.summary, each.cost) for each in proposal] == [(model.summary, model.cost)]
                if is_alike and not any(overlap(proposal[0], each) for each in edits):
                    edits += proposal
        return self._improved(before, edits) if len(edits) >= LEAST_REPEATS else None

    def _trimmed(self, before: Trial, best: Trial, proposal: Proposal) -> Trial:
        """Drops the dearest edits that it can do without: many at once, then fewer."""
        edits, size = sorted(proposal, key=lambda edit: -edit.cost), max(1, len(proposal) // 4)
        while size:
            at = 0
            while at < len(edits):
                rest = edits[:at] + edits[at + size :]
                after = self._improved(before, [each for each in proposal if each in rest]) if rest else None
                if after and _rank(after) <= _rank(best):
                    best, edits = after, rest
                else:
                    at += size
            size //= 2
        return best

    def _compared(self, before: Trial, after: Trial) -> Trial | None:
        """`after` with its hidden races, if it means the same."""
        if (key := (before.text, after.text)) not in self._comparisons:
            self._comparisons[key] = self._races_left(before, after)
        return None if (total := self._comparisons[key]) is None else replace(after, hidden_races=total)

    def _races_left(self, before: Trial, after: Trial) -> int | None:
        """None if some target's code no longer means the same."""
        races, in_turns = 0, any(each.means_turns for each in after.edits[len(before.edits) :])
        for index, variants in enumerate(after.variants):
            targets = [target for target in variants if target in before.variants[index]]
            for meaning, kernel in {(self._meaning(before, index, x), variants[x].kernel): None for x in targets}:
                if (found := meaning.races_left_by(kernel, in_turns=in_turns)) is None:
                    return None
                races += found
        return races

    def _improved(self, before: Trial, edits: Sequence[Edit]) -> Trial | None:
        text = applied(before.text, edits)
        after = self._known.get(text) if self.is_exhausted else self._trial(text)
        if not (after and after.improves_on(before)):
            return None
        return self._compared(before, replace(after, edits=(*before.edits, *edits)))

    def _meaning(self, trial: Trial, index: int, target: str) -> Meaning:
        variants = trial.variants[index]
        kernel, launch = variants[target]
        if (key := (trial.text, index, kernel)) not in self._meanings:
            self._meanings = {old: each for old, each in self._meanings.items() if old[0] == trial.text}
            alike = {name for name, each in variants.items() if each.kernel is kernel}
            results = (result for result in trial.checked[index].results if result.target in alike)
            widths = {size for result in results for size in result.subgroup_sizes} or {USUAL_WIDTH}
            self._meanings[key] = Meaning(kernel, launch, widths)
        return self._meanings[key]

    def _trial(self, text: str) -> Trial | None:
        if text not in self._known:
            try:
                self._known[text] = self._check(text)
            except InputError:  # it does not compile
                self._known[text] = None
        return self._known[text]

    def _check(self, text: str) -> Trial:
        job, content = self._job, self._encoded(text)
        tasks, checked = job.tasks(self._path, content, job.stored(self._path, content), minds_others=False)
        variants = []
        for task in tasks:
            parts = job.parts(task)
            try:
                found = [job.search(task, part) for part in parts]
            except InputError as error:
                raise InputError(task.plan.blame(error)) from None
            job.check(self._path, task, checked, found=found)
            pairs = zip(parts, found, strict=True)
            variants.append(
                {x.name: Launched(part.kernel, results.launch) for part, results in pairs for x in part.targets}
            )
        if problems := checked.problems or ([] if tasks else checked.passed_over):
            raise InputError(problems[0])
        return Trial(text, tuple(checked.kernels), tuple(variants), tuple(checked.passed_over))

    def _encoded(self, text: str) -> bytes:
        return (text.replace("\n", "\r\n") if self._is_crlf else text).encode(errors="surrogateescape")


def _rank(trial: Trial) -> tuple[int, int, int, float]:
    lost = len(trial.targets("unsupported"))
    return trial.weight(), trial.hidden_races + trial.unwritten_reads(), lost, trial.cost


def _space(kernel: Kernel, finding: Finding) -> Space:
    name = variable_of(finding)
    variables = (usage.variable for usage in forms_of(kernel).program().usages)
    named = (each for each in variables if name in (each.name, *(member.name for member in each.members)))
    return next((each.space for each in named), Space.SHARED)
