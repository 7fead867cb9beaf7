"""Repairs one file.

Most proposals fail, and one target shows that as well as ten. So a patch is sought on the fewest targets that show all
the faults, and then checked in full. If that check shows further faults, the search goes on with them. If it shows
that the patch does harm, the search is repeated with full checks.
"""

from collections import defaultdict
from dataclasses import replace

from warpsafe.errors import InputError
from warpsafe.fix.comparing import Comparer
from warpsafe.fix.examining import Examiner, QuickExaminer
from warpsafe.fix.improving import Improver, TrialBudget
from warpsafe.fix.revision import Examination, KernelOnTarget, Revision, weight_of
from warpsafe.job import Job
from warpsafe.project import Plan


def patched(path: str, content: bytes, job: Job | None = None) -> bytes:
    """The content of the file at `path`, with every repair found. Raises InputError if it cannot be checked."""
    repairer = Repairer(job or Job(Plan()), path, content)
    return repairer.content(repairer.repair())


class Repairer:
    def __init__(self, job: Job, path: str, content: bytes) -> None:
        text = content.decode(errors="surrogateescape")
        is_crlf = text.count("\r\n") == text.count("\n") > 0
        # Unless it is thorough, a fault that a hang hid would count against the hang's repair.
        self._examiner = Examiner(replace(job, is_thorough=True), path, is_crlf=is_crlf)
        self.original = self._examiner.examine(text.replace("\r\n", "\n") if is_crlf else text)
        self.comparer, self.budget = Comparer(), TrialBudget()

    def content(self, revision: Revision) -> bytes:
        return self._examiner.encoded(revision.text)

    def repair(self) -> Revision:
        best, is_settled = self.original, not self.original.weight()
        while not is_settled:
            draft = self._draft(best)
            if draft is best:
                return best
            confirmed = draft and self._confirmed(best, draft)
            if not (draft and confirmed):
                return Improver(self._examiner, self.comparer, self.budget).improve(best)
            best, is_settled = confirmed, _curable(confirmed) <= _curable(draft)
        return best

    def _draft(self, before: Revision) -> Revision | None:
        """The best that quick checks find. None if it takes full ones."""
        chosen = _fewest_targets(before)
        is_guessed = any(each.is_guessed for each in chosen.values())
        if len(chosen) == len(before.examinations) and not is_guessed:
            return None
        examiner = QuickExaminer(self._examiner, chosen)
        start = replace(before, examinations=examiner.examine(before.text).examinations if is_guessed else chosen)
        if _curable(start) != _curable(before):
            return None
        improver = Improver(examiner, self.comparer, self.budget)
        draft = improver.improve(start)
        if improver.has_lost_a_target and draft.weight():
            return None
        return before if draft is start else draft

    def _confirmed(self, before: Revision, draft: Revision) -> Revision | None:
        try:
            full = self._examiner.examine(draft.text)
        except InputError:
            return None
        confirmed = replace(draft, examinations=full.examinations, report=full.report)
        return confirmed if confirmed.improves_on(before) else None


def _curable(revision: Revision) -> set[tuple[int, object]]:
    return {(where.task, fault.key) for where, fault in revision.faults() if weight_of(fault)}


def _fewest_targets(revision: Revision) -> dict[KernelOnTarget, Examination]:
    """That together show every fault which has a remedy, and one for each variant of a kernel that has a fault."""
    shown: dict[KernelOnTarget, set[object]] = defaultdict(set)
    for where, fault in revision.faults():
        if weight_of(fault):
            shown[where] |= {(where.task, fault.key, fault.cause), revision.examinations[where].kernel}
    chosen = {}
    while any(shown.values()):
        best = max(shown, key=lambda where: len(shown[where]))
        chosen[best] = revision.examinations[best]
        shown = {where: faults - shown[best] for where, faults in shown.items()}
    return chosen
