"""One text of the file, checked; and whether it is better than another."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from warpsafe.classes import dataclass
from warpsafe.fix.edits import Edit
from warpsafe.ir import Kernel
from warpsafe.launch import Launch
from warpsafe.report.model import Finding, KernelReport

# How far from a cure. A race that needs a fence and `coherent` gets lighter with the fence alone.
WEIGHTS = {
    "divergent-spin": 1000,
    "hold-and-wait": 1000,
    "skipped-barrier": 1000,
    "different-trip": 1000,
    "stale-read": 1000,
    "mask-names-absent-lane": 1000,
    "copy-in-flight": 5,
    "missing-barrier": 5,
    "unsynchronized": 5,
    "broken-lock": 5,
    "missing-fence": 4,
    "wrong-space": 3,
    "narrow-scope": 2,
    "missing-coherent": 1,
    "lane-drift": 1,
    "expectation": 1,
    "assertion": 1,
}
STALLING = ("hang", "barrier-divergence")
Key = tuple[int, str]  # a kernel's place in the report, and a target


class Launched(NamedTuple):
    kernel: Kernel  # as one target compiles it
    launch: Launch


@dataclass(frozen=True)
class Trial:
    text: str
    checked: tuple[KernelReport, ...]
    variants: tuple[Mapping[str, Launched], ...]  # of each kernel, by the targets that have it
    passed_over: tuple[str, ...]  # why other kernels of the file are not checked
    edits: tuple[Edit, ...] = ()  # that led here from the original
    hidden_races: int = 0  # on variations of the data

    @property
    def cost(self) -> float:
        return sum(edit.cost for edit in self.edits)

    def targets(self, verdict: str) -> set[Key]:
        results = ((index, result) for index, report in enumerate(self.checked) for result in report.results)
        return {(index, result.target) for index, result in results if result.verdict == verdict}

    def findings(self, without: set[Key], *, of_guesses: bool = False) -> Iterator[tuple[Key, Finding]]:
        """What only a guess caused is no ground for an edit."""
        for index, report in enumerate(self.checked):
            for result in report.results:
                if (key := (index, result.target)) not in without:
                    yield from (
                        (key, finding) for finding in result.findings if of_guesses or "guess" not in finding.premises
                    )

    def weight(self, without: set[Key] | None = None) -> int:
        return sum(WEIGHTS.get(finding.cause, 0) for _, finding in self.findings(without or set()))

    def unwritten_reads(self) -> int:
        """No edit is aimed at them, but of two cures for a skipped barrier, one may end them."""
        return sum(finding.kind == "uninitialized-read" for _, finding in self.findings(set()))

    def improves_on(self, before: "Trial") -> bool:
        """A target that can no longer run the kernel, or a launch that has shrunk, cures nothing."""
        if len(self.checked) != len(before.checked) or self.targets("inconclusive") - before.targets("inconclusive"):
            return False
        lost = self.targets("unsupported") - before.targets("unsupported")
        for index, (new, old) in enumerate(zip(self.checked, before.checked, strict=True)):
            is_refused = new.targets_were_named and any(key[0] == index for key in lost)
            if is_refused or new.results[0].launch.work_items < old.results[0].launch.work_items:
                return False
        return self.weight(lost) < before.weight(lost) and not self._brings_faults(before, lost)

    def is_as_good_as(self, other: "Trial") -> bool:
        """Whether it has no finding that the other lacks, however much lighter the other's are."""
        lost = other.targets("unsupported")
        is_whole = len(self.checked) == len(other.checked) and self.targets("unsupported") <= lost
        is_decided = self.targets("inconclusive") <= other.targets("inconclusive")
        return is_whole and is_decided and self._tally(lost) <= other._tally(lost)

    def _tally(self, lost: set[Key]) -> Counter[tuple[Key, str, str]]:
        """An edit must not bring a stall, even on a launch that was only guessed."""
        return Counter(
            (key, finding.kind if finding.kind == "data-race" else finding.cause, finding.severity)
            for key, finding in self.findings(lost, of_guesses=True)
            if "guess" not in finding.premises or finding.kind in STALLING
        )

    def _brings_faults(self, before: "Trial", lost: set[Key]) -> bool:
        old, new = before._tally(lost), self._tally(lost)
        # A hang ends its schedule, and so hid the races, waits and results that come after it.
        hangs = {(key, finding.cause) for key, finding in before.findings(lost) if finding.kind == "hang"}
        freed = {key for key, name, _ in old - new if (key, name) in hangs}
        # Nor is the output of a kernel that has a race compared between subgroup sizes.
        return any(
            not (key in freed and name in ("data-race", "starvation", "expectation"))
            and not (
                severity == "warning"
                and (old[key, name, "error"] > new[key, name, "error"] or name in ("data-race", "subgroup-size"))
            )
            for key, name, severity in new - old
        )
