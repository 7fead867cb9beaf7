"""Repairs one file.

Most proposals fail, and one target shows that as well as ten. So a patch is sought on the fewest targets that show all
the faults, and then checked in full. If that check finds what the quick ones could not, the search is repeated in full.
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
        if not self.original.weight():
            return self.original
        return self._quickly() or Improver(self._examiner, self.comparer, self.budget).improve(self.original)

    def _quickly(self) -> Revision | None:
        """None if it takes full checks."""
        original, chosen = self.original, _fewest_targets(self.original)
        is_guessed = any(each.is_guessed for each in chosen.values())
        if len(chosen) == len(original.examinations) and not is_guessed:
            return None
        examiner = QuickExaminer(self._examiner, chosen)
        start = examiner.examine(original.text) if is_guessed else replace(original, examinations=chosen)
        if _curable(start) != _curable(original):
            return None
        improver = Improver(examiner, self.comparer, self.budget)
        draft = improver.improve(start)
        if improver.has_lost_a_target and draft.weight():
            return None
        if draft is start:
            return original
        try:
            full = self._examiner.examine(draft.text)
        except InputError:
            return None
        if not (full.improves_on(original) and _curable(full) <= _curable(draft)):
            return None
        return replace(full, edits=draft.edits, hidden_races=draft.hidden_races, is_compared=draft.is_compared)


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
