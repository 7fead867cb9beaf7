"""One text of the file, checked; and whether it is better than another."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from warpsafe.fix.edits import Edit
from warpsafe.ir import Kernel
from warpsafe.report.model import Finding, KernelReport

# How far from a cure. A race that needs a fence and `coherent` gets lighter with the fence alone.
WEIGHTS = {
    "divergent-spin": 1000,
    "hold-and-wait": 1000,
    "skipped-barrier": 1000,
    "different-trip": 1000,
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
Key = tuple[int, str]  # a kernel's place in the report, and a target


@dataclass(frozen=True)
class Trial:
    text: str
    checked: tuple[tuple[Kernel, KernelReport], ...]
    edits: tuple[Edit, ...] = ()  # that led here from the original

    @property
    def cost(self) -> float:
        return sum(edit.cost for edit in self.edits)

    def targets(self, verdict: str) -> set[Key]:
        results = ((index, result) for index, (_, report) in enumerate(self.checked) for result in report.results)
        return {(index, result.target) for index, result in results if result.verdict == verdict}

    def findings(self, without: set[Key]) -> Iterator[tuple[Key, Finding]]:
        """What only a guess caused is no ground for an edit."""
        for index, (_, report) in enumerate(self.checked):
            for result in report.results:
                if (key := (index, result.target)) not in without:
                    yield from ((key, finding) for finding in result.findings if "guess" not in finding.premises)

    def weight(self, without: set[Key] | None = None) -> int:
        return sum(WEIGHTS.get(finding.cause, 0) for _, finding in self.findings(without or set()))

    def improves_on(self, before: "Trial") -> bool:
        """A target that can no longer run the kernel, or a launch that has shrunk, cures nothing."""
        if len(self.checked) != len(before.checked) or self.targets("inconclusive") - before.targets("inconclusive"):
            return False
        lost = self.targets("unsupported") - before.targets("unsupported")
        for index, ((_, new), (_, old)) in enumerate(zip(self.checked, before.checked, strict=True)):
            is_refused = new.targets_were_named and any(key[0] == index for key in lost)
            if is_refused or new.results[0].launch.work_items < old.results[0].launch.work_items:
                return False
        return self.weight(lost) < before.weight(lost) and not self._brings_faults(before, lost)

    def _brings_faults(self, before: "Trial", lost: set[Key]) -> bool:
        def tally(trial: Trial) -> Counter[tuple[Key, str, str]]:
            found = trial.findings(lost)
            return Counter((key, x.kind if x.kind == "data-race" else x.cause, x.severity) for key, x in found)

        # A hang ends its schedule, and so hides the races, waits and results that come after it.
        hung = {key for key, finding in before.findings(lost) if finding.kind == "hang"}
        old = tally(before)
        # Nor is the output of a kernel that has a race compared between subgroup sizes.
        return any(
            not (key in hung and name in ("data-race", "starvation", "expectation"))
            and not (severity == "warning" and (old[key, name, "error"] or name in ("data-race", "subgroup-size")))
            for key, name, severity in tally(self) - old
        )
