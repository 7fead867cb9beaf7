"""One text of the file, checked; and whether it is better than another."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set
from typing import NamedTuple

from warpsafe.classes import dataclass
from warpsafe.fix.edits import Edit
from warpsafe.fix.remedies import PRESCRIPTIONS
from warpsafe.ir import Kernel
from warpsafe.job import Checked
from warpsafe.judge import Cause, Fault, Kind, Premise, Verdict
from warpsafe.launch import Launch

STALLING = (Kind.HANG, Kind.BARRIER_DIVERGENCE)
# A hang ends its schedule, and so hid these. Nor is the output of a kernel that has a race compared between sizes.
HIDDEN_BY_A_HANG = (Kind.DATA_RACE, Cause.STARVATION, Cause.EXPECTATION)
HIDDEN_BY_AN_ERROR = (Kind.DATA_RACE, Cause.SUBGROUP_SIZE)


class KernelOnTarget(NamedTuple):
    task: int  # its place among the file's launches
    target: str


class Examination(NamedTuple):
    """Of one kernel on one target."""

    kernel: Kernel
    launch: Launch
    verdict: Verdict
    faults: tuple[Fault, ...]  # without those that the user has accepted
    subgroup_sizes: tuple[int, ...]
    is_required: bool  # the user named the target
    is_guessed: bool
    has_sized_buffers: bool


@dataclass(frozen=True)
class Revision:
    text: str
    examinations: Mapping[KernelOnTarget, Examination]
    report: Callable[[], Checked]  # few are ever shown, and putting faults into words takes long
    edits: tuple[Edit, ...] = ()  # that led here from the original
    hidden_races: int = 0  # on variations of the data
    is_compared: bool = True  # at each step, the text before had results to compare with

    @property
    def cost(self) -> float:
        return sum(edit.cost for edit in self.edits)

    @property
    def fault_keys(self) -> set[tuple[int, object]]:
        """One for each finding."""
        return {(where.task, fault.key) for where, fault in self.faults(of_guesses=True)}

    def targets(self, verdict: Verdict) -> set[KernelOnTarget]:
        return {where for where, each in self.examinations.items() if each.verdict is verdict}

    def faults(
        self, without: Set[KernelOnTarget] = frozenset(), *, of_guesses: bool = False
    ) -> Iterator[tuple[KernelOnTarget, Fault]]:
        """What only a guess caused is no ground for an edit."""
        for where, examination in self.examinations.items():
            for fault in () if where in without else examination.faults:
                if of_guesses or Premise.GUESS not in fault.premises:
                    yield where, fault

    def weight(self, without: Set[KernelOnTarget] = frozenset()) -> int:
        return sum(weight_of(fault) for _, fault in self.faults(without))

    def improves_on(self, before: "Revision") -> bool:
        """A target that can no longer run the kernel, or a launch that has shrunk, cures nothing."""
        is_undecided = self.targets(Verdict.INCONCLUSIVE) - before.targets(Verdict.INCONCLUSIVE)
        if self.examinations.keys() != before.examinations.keys() or is_undecided:
            return False
        lost = self.targets(Verdict.UNSUPPORTED) - before.targets(Verdict.UNSUPPORTED)
        for where, new in self.examinations.items():
            has_shrunk = new.launch.work_items < before.examinations[where].launch.work_items
            if new.is_required if where in lost else has_shrunk:
                return False
        return self.weight(lost) < before.weight(lost) and not self._brings_faults(before, lost)

    def is_as_good_as(self, other: "Revision") -> bool:
        """Whether it has no finding that the other lacks, however much lighter the other's are."""
        lost = other.targets(Verdict.UNSUPPORTED)
        is_whole = self.examinations.keys() == other.examinations.keys() and self.targets(Verdict.UNSUPPORTED) <= lost
        is_decided = self.targets(Verdict.INCONCLUSIVE) <= other.targets(Verdict.INCONCLUSIVE)
        return is_whole and is_decided and self._tally(lost) <= other._tally(lost)

    def _tally(self, lost: Set[KernelOnTarget]) -> Counter[tuple[KernelOnTarget, Kind | Cause, bool]]:
        """An edit must not bring a stall, even on a launch that was only guessed."""
        return Counter(
            (where, fault.kind if fault.kind is Kind.DATA_RACE else fault.cause, fault.is_error)
            for where, fault in self.faults(lost, of_guesses=True)
            if Premise.GUESS not in fault.premises or fault.kind in STALLING
        )

    def _brings_faults(self, before: "Revision", lost: Set[KernelOnTarget]) -> bool:
        old, new = before._tally(lost), self._tally(lost)
        hangs = {(where, fault.cause) for where, fault in before.faults(lost) if fault.kind is Kind.HANG}
        freed = {where for where, name, _ in old - new if (where, name) in hangs}
        ordered = {where for where, name, _ in old - new if name is Kind.DATA_RACE}  # a race hides an unwritten value
        for where, name, is_error in new - old:
            was_hidden = (where in freed and name in HIDDEN_BY_A_HANG) or (not is_error and name in HIDDEN_BY_AN_ERROR)
            was_hidden = was_hidden or (where in ordered and name is Cause.NEVER_WRITTEN)
            is_milder = not is_error and old[where, name, True] > new[where, name, True]
            if not (was_hidden or is_milder):
                return True
        return False


def weight_of(fault: Fault) -> int:
    return prescription.weight if (prescription := PRESCRIPTIONS.get(fault.cause)) else 0
