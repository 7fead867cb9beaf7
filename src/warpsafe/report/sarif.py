"""SARIF 2.1.0, for code review tools and editors."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from warpsafe import __version__
from warpsafe.report import baseline
from warpsafe.report.model import Finding, InputProblem, KernelReport, Location
from warpsafe.report.summary import name_targets

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
ROOT = "%SRCROOT%"
KINDS = {
    "hang": "The kernel never ends",
    "data-race": "Nothing orders two accesses, one of them a write",
    "barrier-divergence": "Not every lane of a workgroup meets a barrier",
    "subgroup-misuse": "A subgroup operation names a lane that does not take part",
    "wrong-result": "The result is wrong, or depends on the device",
    "out-of-bounds": "An access lies outside its variable",
    "uninitialized-read": "Shared memory is read before it is written",
    "unsupported": "No chip of a family can run the kernel",
}

Json = dict[str, Any]


def format_sarif(kernels: Sequence[KernelReport], problems: Sequence[InputProblem]) -> str:
    results = [result for kernel in kernels for result in _results(kernel)]
    notices = [_notice("error", each.message, each.file) for each in problems]
    for kernel in kernels:
        for reason, targets in _reasons(kernel, "inconclusive").items():
            first = kernel.results[0]
            notices.append(_notice("warning", f"`{first.kernel}` is inconclusive on {targets}: {reason}", first.file))
        if left_out := kernel.instances_left_out:
            first = kernel.results[0]
            text = f"{left_out:,} instances like `{first.kernel}` are not checked; see --all-instances"
            notices.append(_notice("warning", text, first.file))
    driver = {
        "name": "warpsafe",
        "version": __version__,
        "rules": list(map(_rule, sorted({x["ruleId"] for x in results}))),
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": not problems, "toolExecutionNotifications": notices}],
        "originalUriBaseIds": {ROOT: {"uri": Path.cwd().as_uri().rstrip("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": results,
        # GitHub's code scanning ignores `suppressions`, and would open an alert for each of these.
        "properties": {"allowed": [result for kernel in kernels for result in _allowed(kernel)]},
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _rule(name: str) -> Json:
    kind, _, cause = name.partition("/")
    return {"id": name, "shortDescription": {"text": KINDS[kind] + (f": {cause}" if cause else "")}}


def _results(kernel: KernelReport) -> Iterator[Json]:
    first = kernel.results[0]
    seen = Counter[baseline.Identity]()
    findings = [merged.finding for merged in kernel.merged_findings]
    for finding, identity in zip(findings, baseline.identities(kernel, findings, Path()), strict=True):
        seen[identity] += 1
        digest = hashlib.sha256(json.dumps([identity, seen[identity], first.defines]).encode()).hexdigest()
        yield _result(finding, kernel) | {"partialFingerprints": {"warpsafe/v1": digest[:32]}}
    for reason, targets in _reasons(kernel, "unsupported").items():
        yield {
            "ruleId": "unsupported",
            "level": "error" if kernel.targets_were_named else "warning",
            "message": _message(f"`{first.kernel}` cannot run on {targets}: {reason}"),
            "locations": [_location(first.file, 1)],
        }


def _allowed(kernel: KernelReport) -> Iterator[Json]:
    allowed = {(x.cause, x.locations[0].file, x.locations[0].line): x for each in kernel.results for x in each.allowed}
    for finding in allowed.values():
        kind = "external" if finding.allowed_because == baseline.REASON else "inSource"
        yield _result(finding, kernel) | {"suppressions": [{"kind": kind, "justification": finding.allowed_because}]}


def _result(finding: Finding, kernel: KernelReport) -> Json:
    first = kernel.results[0]
    macros = f" with {' '.join(first.defines)}" if first.defines else ""
    where = f"Found in `{first.kernel}`{macros} on {name_targets(finding.targets, kernel)}"
    result: Json = {
        "ruleId": f"{finding.kind}/{finding.cause}",
        "level": finding.severity,
        "message": _message(f"{finding.message}. {where}. Help: {finding.fix}."),
        "locations": [_labelled(finding.locations[0])],
        "relatedLocations": [_labelled(at) | {"id": number} for number, at in enumerate(finding.locations[1:], 1)],
        "properties": {"kernel": first.kernel, "targets": finding.targets, "replay": finding.replay_command},
    }
    lanes: dict[str, list[Json]] = {}
    for order, step in enumerate(finding.trace, 1):
        location = _location(step.file, step.line) | {"message": _message(f"{step.who}: {step.action}")}
        lanes.setdefault(step.who, []).append({"location": location, "executionOrder": order})
    if lanes:
        result["codeFlows"] = [{"threadFlows": [{"id": who, "locations": steps} for who, steps in lanes.items()]}]
    return result


def _reasons(kernel: KernelReport, verdict: str) -> dict[str | None, str]:
    targets: dict[str | None, list[str]] = {}
    for result in kernel.results:
        if result.verdict == verdict:
            targets.setdefault(result.reason, []).append(result.target)
    return {reason: name_targets(names, kernel) for reason, names in targets.items()}


def _notice(level: str, text: str, file: str) -> Json:
    return {"level": level, "message": _message(text), "locations": [_location(file)] if file else []}


def _labelled(at: Location) -> Json:
    return _location(at.file, at.line, at.column) | {"message": _message(at.role)}


def _location(file: str, line: int = 0, column: int = 0) -> Json:
    path = Path(os.path.abspath(file))  # noqa: PTH100 (a link stays as the repository has it)
    artifact = {"uri": path.as_uri()}
    if path.is_relative_to(Path.cwd()):
        artifact = {"uri": quote(os.fsencode(path.relative_to(Path.cwd()).as_posix())), "uriBaseId": ROOT}
    region = {"region": {"startLine": line, **({"startColumn": column} if column else {})}} if line else {}
    return {"physicalLocation": {"artifactLocation": artifact, **region}}


def _message(text: str) -> Json:
    """In a message, `{0}` would be a placeholder and `[a](b)` a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}
