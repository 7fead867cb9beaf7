"""The words in which findings and results are stated. Users see their values."""

from enum import StrEnum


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
    BYTE_COUNT = "byte-count"  # a barrier in memory expects other bytes than its copies bring
    # Races
    MISSING_BARRIER = "missing-barrier"
    MISSING_FENCE = "missing-fence"
    NARROW_SCOPE = "narrow-scope"
    WRONG_SPACE = "wrong-space"
    MISSING_COHERENT = "missing-coherent"
    COPY_IN_FLIGHT = "copy-in-flight"
    MISSING_PROXY_FENCE = "missing-proxy-fence"
    BLOCK_EXITED = "block-exited"  # whose shared memory another block of its cluster uses
    BLOCK_NOT_STARTED = "block-not-started"
    BROKEN_LOCK = "broken-lock"
    UNSYNCHRONIZED = "unsynchronized"  # no barrier could order the two: other workgroups, or one instruction
    OVERLAPPING_ARRAYS = "overlapping-arrays"  # two that are carved out of one block of shared memory
    READ_ONLY_CACHE = "read-only-cache"  # written data is read through a cache that no write updates
    VOLATILE_READ = "volatile-read"
    ATOMIC_ORDER = "atomic-order"  # nothing orders two atomics, and their order changes the output
    MIXED_SIZES = "mixed-sizes"  # two atomics overlap in part
    SAME_VALUE = "same-value"
    # Barriers
    SKIPPED_BARRIER = "skipped-barrier"
    DIFFERENT_TRIP = "different-trip"
    BARRIER_COUNT = "barrier-count"  # too few lanes come to a counted barrier
    GROUP_MISUSE = "group-misuse"
    BAD_BARRIER = "bad-barrier"
    PARTIAL_BARRIER = "partial-barrier"
    BARRIER_CLASH = "barrier-clash"  # two meetings use one barrier number at once
    # Subgroups
    ABSENT_FROM_MEETING = "mask-names-absent-lane"  # a live lane that the mask names never comes
    NOT_IN_MASK = "not-in-own-mask"
    MEETING_APART = "mask-spans-branches"  # the named lanes meet at different places, which lockstep cannot do
    INACTIVE_LANE = "inactive-lane"
    PARTIAL_SUBGROUP = "partial-subgroup"
    BAD_OPERAND = "bad-operand"
    # Results
    EXPECTATION = "expectation"
    ASSERTION = "assertion"
    SUBGROUP_SIZE = "subgroup-size"
    LANE_DRIFT = "lane-drift"
    WEAK_SWAP = "weak-swap"
    RECONVERGENCE = "reconvergence"
    # Memory
    PAST_THE_END = "past-the-end"
    BEFORE_THE_START = "before-the-start"
    WILD_POINTER = "wild-pointer"  # null, into no variable, or a write to a constant
    INNER_INDEX = "inner-index"
    RESTRICT_OVERLAP = "restrict-overlap"
    BAD_ACCESS = "bad-access"
    MISALIGNED = "misaligned"
    NEVER_WRITTEN = "never-written"
    UNDEFINED_VALUE = "undefined-value"  # the result of an operation, such as a division by zero


class Premise(StrEnum):
    """What a fault rests on, beyond the source and the target."""

    JUMP_THREADING = "jump-threading"  # it hangs only once a compiler turns its flag into a `break`
    RETRY_LIMIT = "retry-limit"  # it would hang but for its retry limit
    STALE_VOLATILE = "stale-volatile"  # a compiler that serves volatile reads from a cache
    NOT_RESIDENT = "not-resident"  # the awaited workgroup has no room to start
    SEVERAL_GROUPS = "several-groups"  # a hang that one workgroup alone does not show
    HELPER_LANE = "helper-lane"  # the loop waits on an atomic that returns anything
    REORDERING = "reordering"  # a write overtakes an earlier access of its lane
    WEAK_FAIRNESS = "weak-fairness"  # the scheduler may keep to one order of steps for ever
    ONE_GROUP = "one-group"  # both lanes are in one workgroup, whose cache they share
    EXCHANGED = "exchanged-value"  # a subgroup operation carries the loaded value to the store that races with it
    AWAITED_COPY = "awaited-copy"  # the write that lacks a proxy fence is that of a copy, which has been waited for
    HARMLESS = "harmless"  # the language says what such an access does
    FLAT_ARRAY = "flat-array"  # the index stays inside the whole array, which a C compiler lays out in one piece
    PART_OF_A_WHOLE = "part-of-a-whole"  # the rest of the struct or vector that is stored is defined
    SPURIOUS_FAILURE = "spurious-failure"  # the language allows it, but the target is not known to do it
    STRIDED = "strided-subgroups"  # a subgroup's lanes are not consecutive
    HALF_FULL = "half-full-subgroups"
    ONLY_BOUND = "only-bound"  # a draw that is not executed has the memory bound, and may never read it
    DRIVER_WAITS = "driver-waits"  # a call of the host's lacks a barrier, for which drivers tend to make up
    GUESS = "guess"  # other guesses at the data or sizes do not show it
