"""What a running program adds to the report of a kernel."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from warpsafe.errors import InputError
from warpsafe.files import decoded, read_file, require_regular
from warpsafe.ir import Position
from warpsafe.report.model import Finding, KernelReport, Location

LAUNCHED = "launched from here"


def as_launched(report: KernelReport, site: Position) -> KernelReport:
    """Each finding names the host's line. It has no replay token, which is of no use without the program's data."""
    launch = (Location(site.file, site.line, 0, LAUNCHED, is_caller=True),) if site.line else ()
    report = _with_each(report, lambda finding: replace(finding, locations=finding.locations + launch, replay=""))
    if not (report.sightings and launch):
        return report
    # A kernel in a string was compiled without the rest of its file.
    return replace(report, texts={**report.texts, site.file: text_of(site.file) or report.texts.get(site.file, "")})


def text_of(file: str) -> str:
    with suppress(InputError):
        require_regular(file)
        return decoded(read_file(file))
    return ""


def _with_each(report: KernelReport, change: Callable[[Finding], Finding]) -> KernelReport:
    results = (replace(each, findings=tuple(map(change, each.findings))) for each in report.results)
    sightings = (replace(each, finding=change(each.finding)) for each in report.sightings)
    return replace(report, results=tuple(results), sightings=tuple(sightings))
