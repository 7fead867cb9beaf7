"""Compares what two texts of a file compute, kernel by kernel."""

from dataclasses import replace

from warpsafe.fix.edits import Intent
from warpsafe.fix.meaning import Meaning
from warpsafe.fix.revision import KernelOnTarget, Revision
from warpsafe.ir import Kernel
from warpsafe.judge import Verdict

USUAL_WIDTH = 32  # of a subgroup, where no target ran the kernel


class Comparer:
    def __init__(self) -> None:
        self._meanings: dict[tuple[Kernel, int], Meaning] = {}  # of the text that is being patched
        self._text = ""
        self.turned_down: set[str] = set()  # the texts that had fewer faults, but other results

    def compared(self, before: Revision, after: Revision) -> Revision | None:
        """`after` with its hidden races, if every target's code means the same."""
        edits = after.edits[len(before.edits) :]
        intents = {each.intent for each in edits} or {Intent.LOCKSTEP}
        width = next((each.assumed_width for each in edits if each.assumed_width), None)
        locks = {each.freed_lock for each in edits}
        races, is_compared = 0, before.is_compared
        pairs = {
            (self._meaning(before, where), each.kernel): None
            for where, each in after.examinations.items()
            if Verdict.UNSUPPORTED not in (each.verdict, before.examinations[where].verdict)
        }
        for meaning, kernel in pairs:
            found = meaning.races_left_by(kernel, in_turns=intents != {Intent.LOCKSTEP}, width=width, locks=locks)
            if found is None and not (meaning.is_unknown and Intent.WAITING in intents):
                self.turned_down.add(after.text)
                return None
            races += found or 0
            is_compared = is_compared and not meaning.is_unknown
        return replace(after, hidden_races=races, is_compared=is_compared)

    def untried_lines(self, revision: Revision) -> list[int]:
        meanings = {self._meaning(revision, where) for where in revision.examinations}
        return sorted({line for meaning in meanings for line in meaning.untried_lines()})

    def _meaning(self, revision: Revision, where: KernelOnTarget) -> Meaning:
        if revision.text != self._text:
            self._text, self._meanings = revision.text, {}
        kernel, launch, *_ = revision.examinations[where]
        if (kernel, where.task) not in self._meanings:
            alike = (each for each in revision.examinations.values() if each.kernel is kernel)
            widths = {size for each in alike for size in each.subgroup_sizes} or {USUAL_WIDTH}
            self._meanings[kernel, where.task] = Meaning(kernel, launch, widths)
        return self._meanings[kernel, where.task]
