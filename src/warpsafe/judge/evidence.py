"""What a search found, as data. It holds no severity and no verdict: those are read from `tables`."""

from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from warpsafe.classes import dataclass
from warpsafe.ir import Position, Space
from warpsafe.ir.ops import Queue
from warpsafe.judge.tables import Standing, is_error, verdict_of
from warpsafe.judge.terms import Cause, Kind, Premise, Verdict

if TYPE_CHECKING:  # it loads NumPy, which `audit` does without
    from warpsafe.launch import Launch


class Role(StrEnum):
    READS = "reads"
    WRITES = "writes"
    UPDATES = "updates"  # an atomic read-modify-write
    POLLS = "polls"
    SPINS = "spins"  # a stuck loop
    HOLDS = "holds"  # the last write that changed the polled word
    PARKED = "parked"  # where a lane waits, at a barrier or for its subgroup, during a hang
    WAITS = "waits"  # at a barrier that others skip
    SKIPS = "skips"  # where a lane is instead: another barrier, or the kernel's end
    SHUFFLES = "shuffles"
    COMPUTES = "computes"  # an undefined value
    USES = "uses"  # an undefined value
    ASSERTS = "asserts"
    BREACHES = "breaches"  # a rule of a workgroup function
    OWNS = "owns"  # the shared memory that another group uses; it is at the kernel's start, or its end
    KERNEL = "kernel"  # the entry point, for a fault of the whole launch


class Fragment(NamedTuple):
    x: int
    y: int
    layer: int
    is_helper: bool  # from its start, since it lies beyond the frame


class Lane(NamedTuple):
    group: int  # linear
    index: int  # type: ignore[assignment]  # linear, within the group
    fragment: Fragment | None = None  # what it shades; its group is then its subgroup


class Mark(NamedTuple):
    """One party to a fault."""

    role: Role
    position: Position
    lane: Lane | None = None
    place: str = ""  # in the source's names: `locks[3]`
    queue: Queue | None = None  # of an asynchronous access, which the lane began

    @property
    def variable(self) -> str:
        return self.place.partition("[")[0]


class Step(NamedTuple):
    """One access to the memory that a fault is about."""

    lane: Lane
    position: Position
    place: str
    seen: int | float | str | None  # None for a store
    stored: int | float | str | None  # None for a load, or a failed compare-and-swap
    stale: bool = False
    source: int | None = None  # the step, from 1, whose write it found, where that is known; 0 for the first value


@dataclass(frozen=True)
class Fault:
    kind: Kind
    cause: Cause
    marks: tuple[Mark, ...]  # the first is where to look first; of a race, the first two are its accesses
    space: Space = Space.NOWHERE  # of the memory that it is about
    detail: str = ""  # a clause: the failed expectation, the array's length, the outputs that differ
    premises: frozenset[Premise] = frozenset()
    subgroup_size: int = 0
    schedule: str = ""
    work_items: int = 0  # of the smallest launch that shows it, to which `marks` and `trace` refer
    trace: tuple[Step, ...] = ()
    replay: str = ""
    follows_from: tuple[object, ...] = ()  # the key of a fault whose cure is its cure too
    consequences: tuple["Fault", ...] = ()  # those that were folded into it

    @property
    def is_error(self) -> bool:
        return is_error(self.cause, self.premises)

    @property
    def spans_groups(self) -> bool:
        """Whether its first two parties are in different workgroups."""
        return len({mark.lane.group for mark in self.marks[:2] if mark.lane}) > 1

    def resting_on(self, *premises: Premise) -> "Fault":
        return replace(self, premises=self.premises.union(premises))

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for the same fault in another schedule, or on another target."""
        if self.kind is Kind.HANG:
            return self.kind, self.cause, self._lines(Role.SPINS)
        if self.kind is Kind.DATA_RACE:
            return self.kind, frozenset(mark.position[:2] for mark in self.marks[:2])
        if self.kind is Kind.WRONG_RESULT:
            return self.kind, self.cause, self._lines(Role.ASSERTS)
        return self.kind, self.marks[0].position[:2]

    def _lines(self, role: Role) -> frozenset[tuple[str, int]]:
        return frozenset(mark.position[:2] for mark in self.marks if mark.role is role)


@dataclass(frozen=True)
class Proof:
    """What an exhaustive search covered."""

    launch: "Launch"
    subgroup_sizes: tuple[int, ...]
    progress: str
    memory: str
    states: int
    reached: frozenset[Position]


@dataclass(frozen=True)
class Outcome:
    """One kernel on one target."""

    target: str
    faults: tuple[Fault, ...] = ()
    subgroup_sizes: tuple[int, ...] = ()
    schedules: int = 0  # runs that the verdict rests on
    obstacle: str = ""  # a clause: why the target cannot run it
    shortfall: str = ""  # a clause: what the search had to leave out
    is_complete: bool = False  # the search covered every execution
    leniencies: frozenset[str] = frozenset()  # the departures from the language's rules that some run needed
    assumes: tuple[str, ...] = ()  # what the host must promise, where the launch was guessed
    always_free_of: tuple[Kind, ...] = ()  # on any input that keeps those
    unclaimed: str = ""  # a clause: why races or broken barriers are not among them
    proofs: tuple[Proof, ...] = ()
    ends_under: tuple[str, ...] = ()  # the weakest progress models, where it waits and every state was explored

    @property
    def reason(self) -> str:
        return self.obstacle or self.shortfall

    @property
    def verdict(self) -> Verdict:
        return self.verdict_with(self.faults)

    def verdict_with(self, faults: Sequence[Fault]) -> Verdict:
        """If the user accepts all its faults but these."""
        return verdict_of(
            Standing(
                cannot_run=bool(self.obstacle),
                has_errors=any(fault.is_error for fault in faults),
                fell_short=bool(self.shortfall),
                is_sampled=not self.is_complete,
                has_caveats=bool(self.faults or self.leniencies),
            )
        )
