"""Findings and results, as users get them from Python and in JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, field
from typing import NamedTuple

from warpsafe.classes import dataclass


@dataclass(frozen=True, guarded=True)
class Location:
    file: str
    line: int
    column: int  # 0 means the whole line
    role: str  # what happens here
    is_caller: bool = False  # a call that leads to the location before it


@dataclass(frozen=True, guarded=True)
class TraceStep:
    """One access to the memory that a finding is about."""

    group: int
    lane: int
    file: str
    line: int
    action: str
    who: str  # the lane, as the finding's prose names it


class Moment(NamedTuple):
    lane: int  # an index into Timeline.lanes
    file: str
    line: int
    action: str
    tag: str  # "races" or "repeats", for the moments that are the fault
    standings: tuple[str, ...]  # of each lane, afterwards
    memory: tuple[tuple[str, str], ...]  # each place so far, and what it holds


class Timeline(NamedTuple):
    lanes: tuple[str, ...] = ()
    moments: tuple[Moment, ...] = ()


NO_TIMELINE = Timeline()


@dataclass(frozen=True, guarded=True)
class Finding:
    kind: str
    cause: str
    severity: str  # "error" or "warning"
    message: str
    fix: str
    locations: tuple[Location, ...]
    notes: tuple[str, ...]
    premises: tuple[str, ...]
    trace: tuple[TraceStep, ...]
    subgroup_size: int
    schedule: str
    work_items: int  # of the launch that the locations and the trace refer to
    replay: str  # a token
    replay_command: str | None  # None if the source or an argument exists only in Python
    targets: tuple[str, ...]  # every checked target on which it was found
    allowed_because: str | None = None  # the user's reason for silencing it
    _timeline: Timeline = field(default=NO_TIMELINE, repr=False, compare=False)  # for the page


@dataclass(frozen=True, guarded=True)
class Coverage:
    """Of the lines that hold a barrier, or an access to memory that lanes share; on all the checked targets."""

    lines: int
    reached: int
    unreached: tuple[Location, ...]  # each barrier and atomic that never ran, followed by its callers

    @property
    def percent(self) -> int:
        return 100 * self.reached // self.lines if self.lines else 100


@dataclass(frozen=True, guarded=True)
class LaunchSummary:
    groups: tuple[int, ...]
    group_size: tuple[int, ...]
    work_items: int
    args: Mapping[str, str]  # as --arg takes them; of a long buffer with mixed values, only its type and length
    layers: int | None = None  # of a fragment shader, whose `groups` are its frame
    shared_bytes: int | None = None
    notes: tuple[str, ...] = ()  # on arguments that may not be what the user meant


@dataclass(frozen=True, guarded=True)
class Result:
    """One kernel on one target."""

    file: str
    kernel: str
    target: str
    verdict: str
    findings: tuple[Finding, ...]
    launch: LaunchSummary
    guessed: bool  # warpsafe chose the launch
    subgroup_sizes: tuple[int, ...]
    schedules: int
    reason: str | None  # why it is inconclusive or unsupported
    covers: str | None  # what a proof holds for
    defines: tuple[str, ...] = ()  # they tell a shader's permutations apart
    coverage: Coverage | None = None
    allowed: tuple[Finding, ...] = ()  # silenced by the user, so not among `findings`
    ends_under: tuple[str, ...] | None = None  # the weakest progress models, where a search explored every state
    states: int | None = None  # that a proof explored
    assumes: tuple[str, ...] = ()  # what the host must promise
    always_free_of: tuple[str, ...] = ()  # the kinds of finding that no input has, if it keeps `assumes`
    unclaimed: str | None = None  # why races or broken barriers are not among them
    leniencies: tuple[str, ...] | None = None  # the departures from the language's memory model that it needs
    compiled_as: str | None = None  # the version and the macros of the target's compiler, where targets differ in them
    notes: tuple[str, ...] = ()  # on how the source was read: headers that were not found, or a guessed instance
    instances_left_out: int | None = None  # of its template; only the first instance that was checked has the count


@dataclass(frozen=True, guarded=True)
class InputProblem:
    """Why a file, or one of its launches, could not be checked."""

    file: str  # empty if it is about the whole command
    message: str

    def __str__(self) -> str:
        return self.message if self.file in self.message else f"{self.file}: {self.message}"


def listed(problems: Sequence[InputProblem]) -> dict[str, object]:
    """Their key in a JSON report, which has none if there are none."""
    return {"problems": list(map(asdict, problems))} if problems else {}


@dataclass(frozen=True, guarded=True)
class MergedFinding:
    """One finding, merged from its forms on each target."""

    finding: Finding  # its worst and smallest form
    forms: dict[str, Finding]  # by target


@dataclass(frozen=True, guarded=True)
class KernelReport:
    """One kernel on every target."""

    results: tuple[Result, ...]
    merged_findings: tuple[MergedFinding, ...]
    launch_options: Mapping[str, tuple[str, ...]]  # by target, the words that give its launch on a command line
    left_out: tuple[str, ...]  # the arguments that a given launch leaves as zeros
    origin: str  # where its launch is written
    work_item: str  # the language's word for one
    targets_were_named: bool
    texts: Mapping[str, str] = field(repr=False)  # of the files that its findings point into

    @property
    def verdict(self) -> str:
        """The worst, among the targets that can run it."""
        verdicts = {result.verdict for result in self.results}
        return next(each for each in ("fail", "inconclusive", "pass", "proved", "unsupported") if each in verdicts)

    @property
    def coverage(self) -> Coverage | None:
        return next((result.coverage for result in self.results if result.coverage), None)

    @property
    def instances_left_out(self) -> int:
        return max(result.instances_left_out or 0 for result in self.results)

    @property
    def is_inconclusive(self) -> bool:
        """A budget ran out, its body never ran, or no target could run the kernel at all."""
        verdicts = {result.verdict for result in self.results}
        return "inconclusive" in verdicts or (verdicts == {"unsupported"} and not self.targets_were_named)
