"""What a search found, as data. The report puts it into words."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from warpsafe.ir import Position, Space
from warpsafe.launch import Launch


class Verdict(StrEnum):
    PASS = "pass"
    PROVED = "proved"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"
    UNSUPPORTED = "unsupported"


class Kind(StrEnum):
    HANG = "hang"
    DATA_RACE = "data-race"
    BARRIER_DIVERGENCE = "barrier-divergence"
    SUBGROUP_MISUSE = "subgroup-misuse"
    WRONG_RESULT = "wrong-result"
    OUT_OF_BOUNDS = "out-of-bounds"
    UNINITIALIZED_READ = "uninitialized-read"


class Cause(StrEnum):
    # Hangs
    DIVERGENT_SPIN = "divergent-spin"
    HOLD_AND_WAIT = "hold-and-wait"
    STALE_READ = "stale-read"
    STARVATION = "starvation"
    NEVER_RELEASED = "never-released"
    ENDLESS_LOOP = "endless-loop"
    LIVELOCK = "livelock"
    # Races
    MISSING_BARRIER = "missing-barrier"
    MISSING_FENCE = "missing-fence"
    NARROW_SCOPE = "narrow-scope"
    WRONG_SPACE = "wrong-space"
    MISSING_COHERENT = "missing-coherent"  # a warning inside one workgroup
    COPY_IN_FLIGHT = "copy-in-flight"
    BROKEN_LOCK = "broken-lock"
    UNSYNCHRONIZED = "unsynchronized"  # no barrier could order the two: other workgroups, or one instruction
    VOLATILE_READ = "volatile-read"  # a warning
    SAME_VALUE = "same-value"  # a warning
    # Barriers
    SKIPPED_BARRIER = "skipped-barrier"
    DIFFERENT_TRIP = "different-trip"
    BARRIER_COUNT = "barrier-count"  # too few lanes come to a counted barrier
    GROUP_MISUSE = "group-misuse"
    # Subgroups
    ABSENT_FROM_MEETING = "mask-names-absent-lane"  # a live lane that the mask names never comes
    NOT_IN_MASK = "not-in-own-mask"
    MEETING_APART = "mask-spans-branches"  # the named lanes meet at different places, which lockstep cannot do
    INACTIVE_LANE = "inactive-lane"
    # Results
    EXPECTATION = "expectation"
    ASSERTION = "assertion"
    SUBGROUP_SIZE = "subgroup-size"  # a warning, as are the next two
    LANE_DRIFT = "lane-drift"
    RECONVERGENCE = "reconvergence"
    # Memory
    PAST_THE_END = "past-the-end"
    BEFORE_THE_START = "before-the-start"
    WILD_POINTER = "wild-pointer"  # null, into no variable, or a write to a constant
    MISALIGNED = "misaligned"
    NEVER_WRITTEN = "never-written"


class Premise(StrEnum):
    """What a fault rests on, beyond the source and the target."""

    JUMP_THREADING = "jump-threading"  # it hangs only once a compiler turns its flag into a `break`
    RETRY_LIMIT = "retry-limit"  # it would hang but for its retry limit
    STALE_VOLATILE = "stale-volatile"  # a compiler that serves volatile reads from a cache
    NOT_RESIDENT = "not-resident"  # the awaited workgroup has no room to start
    SEVERAL_GROUPS = "several-groups"  # a hang that one workgroup alone does not show
    HELPER_LANE = "helper-lane"  # the loop waits on an atomic that returns anything
    REORDERING = "reordering"  # a write overtakes an earlier access of its lane
    GUESS = "guess"  # other guesses at the data or sizes do not show it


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
    USES = "uses"  # an undefined value
    ASSERTS = "asserts"
    BREACHES = "breaches"  # a rule of a workgroup function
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
    is_copy: bool = False  # an asynchronous one, which the lane began


class Step(NamedTuple):
    """One access to the memory that a fault is about."""

    lane: Lane
    position: Position
    place: str
    seen: int | float | None  # None for a store
    stored: int | float | None  # None for a load, or a failed compare-and-swap
    stale: bool = False
    source: int | None = None  # the step, from 1, whose write it found, where that is known; 0 for the first value


@dataclass(frozen=True)
class Fault:
    kind: Kind
    cause: Cause
    is_error: bool
    marks: tuple[Mark, ...]  # the first is where to look first; of a race, the first two are its accesses
    space: Space = Space.NOWHERE  # of the memory that it is about
    detail: str = ""  # a clause: the failed expectation, the array's length, the outputs that differ
    premises: frozenset[Premise] = frozenset()
    subgroup_size: int = 0
    schedule: str = ""
    work_items: int = 0  # of the smallest launch that shows it, to which `marks` and `trace` refer
    trace: tuple[Step, ...] = ()
    replay: str = ""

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

    launch: Launch
    subgroup_sizes: tuple[int, ...]
    progress: str
    memory: str
    gaps: tuple[str, ...]  # the executions of that memory model which were left out
    states: int
    reached: frozenset[Position]


@dataclass(frozen=True)
class Outcome:
    """One kernel on one target."""

    target: str
    verdict: Verdict
    faults: tuple[Fault, ...] = ()
    subgroup_sizes: tuple[int, ...] = ()
    schedules: int = 0  # runs that the verdict rests on
    reason: str = ""  # a clause: why it is inconclusive or unsupported
    is_abridged: bool = False  # schedules were left out, since a hang had settled the verdict
    proofs: tuple[Proof, ...] = ()
    ends_under: tuple[str, ...] = ()  # the weakest progress models, where it waits and every state was explored
