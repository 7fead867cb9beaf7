"""The findings that a project already has. One is known by its code, not its line number, so edits nearby keep it."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from warpsafe.errors import InputError
from warpsafe.files import relative_path
from warpsafe.judge import Standing, Verdict, verdict_of
from warpsafe.report.excerpt import Sources
from warpsafe.report.model import Finding, KernelReport, MergedFinding, Result

FORMAT = 1
REASON = "it is in the baseline"


class Identity(NamedTuple):
    file: str
    kernel: str
    finding: str
    severity: str
    code: tuple[str, ...]


def identities(kernel: KernelReport, findings: Sequence[Finding], folder: Path) -> Iterator[Identity]:
    first = kernel.results[0]
    sources = Sources(kernel.texts)
    file = relative_path(first.file, folder).as_posix()
    for finding in findings:
        # A race's cause, and the order of its accesses, may differ between targets.
        is_race = finding.kind == "data-race"
        places = [at for at in finding.locations if not at.is_caller][: 2 if is_race else 1]
        code = {"".join((sources.line(at.file, at.line) or "").partition("//")[0].split()) for at in places}
        name = finding.kind if is_race else finding.cause
        yield Identity(file, first.kernel, name, finding.severity, tuple(sorted(code)))


class Baseline:
    def __init__(self, path: str, counts: Counter[Identity]) -> None:
        self._folder = Path(path).parent
        self._counts = counts

    @staticmethod
    def read(path: str) -> "Baseline":
        try:
            data = json.loads(Path(path).read_bytes())
            if data["format"] != FORMAT:
                raise InputError(f"{path} has format {data['format']}; this warpsafe reads baselines of {FORMAT}")
            entries = [Identity(**each | {"code": tuple(each["code"])}) for each in data["findings"]]
            return Baseline(path, Counter(entries))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}; --write-baseline makes one") from None
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            detail = f" (line {error.lineno}: {error.msg})" if isinstance(error, json.JSONDecodeError) else ""
            raise InputError(f"{path} is not a baseline as --write-baseline writes it{detail}") from None

    @staticmethod
    def of(path: str, kernels: Sequence[KernelReport]) -> "Baseline":
        counts: Counter[Identity] = Counter()
        for kernel in kernels:
            findings = [each.finding for each in kernel.merged_findings]
            for identity, number in Counter(identities(kernel, findings, Path(path).parent)).items():
                counts[identity] = max(counts[identity], number)  # permutations share their findings
        return Baseline(path, counts)

    def __len__(self) -> int:
        return self._counts.total()

    def to_json(self) -> str:
        """One line for each finding, so that a diff shows what came and went."""
        lines = ",".join(f"\n  {json.dumps(each._asdict())}" for each in sorted(self._counts.elements()))
        return f'{{"format": {FORMAT}, "findings": [{lines}\n]}}'

    def applied(self, kernel: KernelReport) -> KernelReport:
        """With the findings that it knows among the allowed ones."""
        used: Counter[Identity] = Counter()
        new: list[MergedFinding] = []
        known: set[Finding] = set()
        findings = [each.finding for each in kernel.merged_findings]
        for merged, identity in zip(kernel.merged_findings, identities(kernel, findings, self._folder), strict=True):
            # An error that has become a warning is nothing new.
            forms = (identity, identity._replace(severity="error"))
            if entry := next((each for each in forms if used[each] < self._counts[each]), None):
                used[entry] += 1
                known.update(merged.forms.values())
            else:
                new.append(merged)
        return replace(
            kernel, merged_findings=tuple(new), results=tuple(_without(each, known) for each in kernel.results)
        )


def _without(result: Result, known: set[Finding]) -> Result:
    findings = tuple(each for each in result.findings if each not in known)
    allowed = (replace(each, allowed_because=REASON) for each in result.findings if each in known)
    verdict = result.verdict
    if verdict == Verdict.FAIL:
        has_errors = any(each.severity == "error" for each in findings)
        verdict = verdict_of(Standing(has_errors=has_errors, fell_short=bool(result.reason))).value
    return replace(result, verdict=verdict, findings=findings, allowed=(*result.allowed, *allowed))
