"""The only place that decides whether a fault is an error, and which verdict a kernel gets."""

from collections.abc import Set
from typing import NamedTuple

from warpsafe.judge.terms import Cause, Premise, Verdict

# A fault is an error, unless it has one of these causes or rests on one of these premises.
WARNINGS: frozenset[Cause | Premise] = frozenset(
    {
        # The language calls it a race, but the program gets what it meant.
        Cause.SAME_VALUE,
        Cause.VOLATILE_READ,
        Premise.ONE_GROUP,
        Premise.EXCHANGED,
        Premise.AWAITED_COPY,
        Premise.DRIVER_WAITS,
        # The language lets a struct be copied with its unset members, which nobody may read.
        Premise.PART_OF_A_WHOLE,
        # The output changes, which the program may intend.
        Cause.SUBGROUP_SIZE,
        Cause.LANE_DRIFT,
        Cause.RECONVERGENCE,
        Cause.ATOMIC_ORDER,
        Cause.WEAK_SWAP,
        # The access is out of bounds, but harms nothing.
        Premise.HARMLESS,
        Premise.FLAT_ARRAY,
        # It takes more than the source, the launch and the target as they were given.
        Premise.JUMP_THREADING,
        Premise.RETRY_LIMIT,
        Premise.SPURIOUS_FAILURE,
        Premise.GUESS,
        Premise.ONLY_BOUND,
    }
)
# These are errors only on that premise.
ERRORS_ONLY_WITH = {Cause.LIVELOCK: Premise.WEAK_FAIRNESS}


class Standing(NamedTuple):
    """What is known of one kernel on one target."""

    cannot_run: bool = False
    has_errors: bool = False  # that the user has not accepted
    fell_short: bool = False  # the search left out something that it was meant to cover
    is_sampled: bool = True  # it was not meant to cover every execution
    has_caveats: bool = False  # a warning, an accepted error, or a leniency that was used


def is_error(cause: Cause, premises: Set[Premise]) -> bool:
    lacks_premise = cause in ERRORS_ONLY_WITH and ERRORS_ONLY_WITH[cause] not in premises
    return not lacks_premise and WARNINGS.isdisjoint({cause, *premises})


def verdict_of(standing: Standing) -> Verdict:
    rows = (
        (standing.cannot_run, Verdict.UNSUPPORTED),
        (standing.has_errors, Verdict.FAIL),
        (standing.fell_short, Verdict.INCONCLUSIVE),
        (standing.is_sampled, Verdict.PASS),
        (standing.has_caveats, Verdict.PASS),
    )
    return next((verdict for holds, verdict in rows if holds), Verdict.PROVED)
