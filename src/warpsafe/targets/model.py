"""The traits of a GPU family. The engine knows these, never a vendor's name."""

from enum import StrEnum

from warpsafe.classes import dataclass
from warpsafe.frontends.compilers import Compilers
from warpsafe.ir import Dim3


class Lanes(StrEnum):
    """How the diverged lanes of a subgroup run."""

    LOCKSTEP = "lockstep"
    INDEPENDENT = "independent"


class Subgroups(StrEnum):
    """How the subgroups of a running workgroup take turns."""

    FAIR = "fair"
    SERIAL = "serial"  # one at a time, from barrier to barrier
    UNFAIR = "unfair"


class Progress(StrEnum):
    """Which workgroups are sure to keep running."""

    NONE = "none"
    HSA = "hsa"  # the unfinished one with the lowest id
    OBE = "obe"  # those that have started
    HSA_OBE = "hsa-obe"  # both
    LOBE = "lobe"  # those that have started, and those with a lower id than one that has
    FAIR = "fair"  # all


class Fairness(StrEnum):
    """What the promised workgroups can count on."""

    WEAK = "weak"  # each keeps getting turns, perhaps always at the wrong moment
    STRONG = "strong"  # if some order of their turns ends a loop, that order comes


class Staleness(StrEnum):
    """Which reads can miss another workgroup's write for ever."""

    COHERENT = "coherent"  # no read is ever stale
    PLAIN = "plain"
    VOLATILE = "volatile"  # volatile reads as well as plain ones


class Feature(StrEnum):
    GLOBAL_INT64_ATOMICS = "global-int64-atomics"
    SHARED_INT64_ATOMICS = "shared-int64-atomics"
    GLOBAL_INT64_MIN_MAX = "global-int64-min-max"
    SHARED_INT64_MIN_MAX = "shared-int64-min-max"
    GLOBAL_F16_ADD = "global-f16-add"
    SHARED_F16_ADD = "shared-f16-add"
    GLOBAL_F32_ADD = "global-f32-add"
    SHARED_F32_ADD = "shared-f32-add"
    GLOBAL_F64_ADD = "global-f64-add"
    SHARED_F64_ADD = "shared-f64-add"
    INTERLOCK = "fragment-interlock"
    COOPERATIVE_MATRICES = "cooperative-matrices"


@dataclass(frozen=True)
class Traits:
    """One family, as one language sees it."""

    name: str
    is_hardware: bool  # False of `spec`
    subgroup_sizes: tuple[int, ...]
    lanes: tuple[Lanes, ...]  # each is tried
    subgroups: Subgroups
    progress: Progress
    resident: tuple[int, int]  # the fewest and the most workgroups that run at once
    staleness: Staleness
    threads_jumps: bool  # its compilers may turn a `done` flag into a `break`
    max_group_size: int
    max_shared_bytes: int
    features: frozenset[Feature]
    fairness: Fairness = Fairness.STRONG
    max_group_sides: Dim3 | None = None
    max_groups: Dim3 | None = None
    compilers: Compilers = ()
