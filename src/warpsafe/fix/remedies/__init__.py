"""The kinds of edit, by the cause that they may cure. A remedy only proposes: every proposal is checked."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from warpsafe.fix.edits import Proposal
from warpsafe.fix.remedies import (
    atomics,
    barriers,
    copies,
    counts,
    divergence,
    fragments,
    locks,
    masks,
    ordering,
    sizes,
    unwritten,
)
from warpsafe.fix.site import FaultSite
from warpsafe.judge import Cause

Remedy = Callable[[FaultSite], Iterator[Proposal]]


class Prescription(NamedTuple):
    weight: int  # how far from a cure: a race that needs a fence and `coherent` gets lighter with the fence alone
    remedies: Sequence[Remedy]


STALL = 1000
BARRIERS = (barriers.new_barriers, barriers.reads_before_writes)
ORDERS = (ordering.stronger_orders, ordering.fences)
UNORDERED = (atomics.atomic_updates, atomics.atomic_polls, ordering.later_signals, fragments.interlock)
WAITS = (counts.arrival_counts, copies.more_stages)
RESULTS = (barriers.reads_before_writes, sizes.any_subgroup_size, atomics.retried_weak_swaps, *ORDERS)

PRESCRIPTIONS = {
    Cause.DIVERGENT_SPIN: Prescription(STALL, [locks.lock_repairs]),
    Cause.HOLD_AND_WAIT: Prescription(STALL, [locks.one_lock_order, locks.lock_repairs]),
    Cause.STALE_READ: Prescription(STALL, [atomics.atomic_words]),
    Cause.NEVER_RELEASED: Prescription(STALL, [locks.release_on_every_path, *WAITS]),
    Cause.ENDLESS_LOOP: Prescription(STALL, [atomics.compared_bits]),
    Cause.SKIPPED_BARRIER: Prescription(STALL, [divergence.barriers_for_all]),
    Cause.DIFFERENT_TRIP: Prescription(STALL, [divergence.barriers_for_all]),
    Cause.PARTIAL_BARRIER: Prescription(STALL, [divergence.barriers_for_all]),
    Cause.GROUP_MISUSE: Prescription(STALL, [divergence.barriers_for_all]),
    Cause.BARRIER_COUNT: Prescription(STALL, [counts.arrival_counts, counts.barrier_numbers]),
    Cause.BAD_BARRIER: Prescription(STALL, [counts.arrival_counts]),
    Cause.BARRIER_CLASH: Prescription(STALL, [counts.barrier_numbers, counts.arrival_counts]),
    Cause.ABSENT_FROM_MEETING: Prescription(STALL, [masks.masks_by_ballot, divergence.operations_for_all]),
    Cause.NOT_IN_MASK: Prescription(STALL, [masks.full_masks, masks.masks_by_ballot]),
    Cause.PARTIAL_SUBGROUP: Prescription(STALL, [divergence.operations_for_all]),
    Cause.STARVATION: Prescription(100, [locks.lock_repairs]),
    Cause.INACTIVE_LANE: Prescription(10, [divergence.operations_for_all, masks.full_masks, sizes.any_subgroup_size]),
    Cause.COPY_IN_FLIGHT: Prescription(6, [copies.earlier_commits, copies.fewer_pending, copies.waits]),
    Cause.MISSING_BARRIER: Prescription(5, [*BARRIERS, *UNORDERED]),
    Cause.UNSYNCHRONIZED: Prescription(5, [*UNORDERED, barriers.reads_before_writes]),
    Cause.BROKEN_LOCK: Prescription(5, [atomics.atomic_lock_word, ordering.later_signals]),
    Cause.READ_ONLY_CACHE: Prescription(6, [ordering.ordinary_loads]),
    Cause.BLOCK_EXITED: Prescription(5, [barriers.cluster_barriers]),
    Cause.BLOCK_NOT_STARTED: Prescription(5, [barriers.cluster_barriers]),
    Cause.MISSING_PROXY_FENCE: Prescription(4, [copies.proxy_fences]),
    Cause.MISSING_FENCE: Prescription(4, ORDERS),
    Cause.WRONG_SPACE: Prescription(3, [ordering.wider_spaces, ordering.fences, fragments.interlock]),
    Cause.NARROW_SCOPE: Prescription(2, [ordering.wider_scopes, ordering.fences, barriers.new_barriers]),
    Cause.MISSING_COHERENT: Prescription(1, [ordering.coherence]),
    Cause.ATOMIC_ORDER: Prescription(1, [barriers.barriers_between_phases]),
    Cause.VOLATILE_READ: Prescription(1, [atomics.atomic_words]),
    Cause.NEVER_WRITTEN: Prescription(1, [unwritten.neutral_values, unwritten.first_values, sizes.any_subgroup_size]),
    Cause.PAST_THE_END: Prescription(1, [sizes.any_subgroup_size]),
    Cause.SUBGROUP_SIZE: Prescription(1, [sizes.any_subgroup_size]),
    Cause.LANE_DRIFT: Prescription(1, [barriers.reads_before_writes, barriers.barriers_after_writes]),
    Cause.WEAK_SWAP: Prescription(1, [atomics.retried_weak_swaps]),
    Cause.SAME_VALUE: Prescription(1, [atomics.atomic_stores]),
    Cause.EXPECTATION: Prescription(1, RESULTS),
    Cause.ASSERTION: Prescription(1, RESULTS),
}
