"""The named rules by which the core and the exhaustive search differ from the languages' axioms.

Where a model lacks something that the axioms allow, each execution that shows it is tested against the rules, and the
first that excludes it is charged. Where a model has something that they forbid, the rule is read from the test.
"""

from collections.abc import Iterator
from enum import StrEnum

import numpy as np

from warpsafe.ir import Language, Scope, UncheckedRule
from warpsafe.litmus.models import ModelName
from warpsafe.litmus.placing import has_counted_barriers
from warpsafe.litmus.threads import Threads
from warpsafe.passes import unchecked_rules
from warpsafe.search.axioms.algebra import Relation, is_acyclic, pairs, seq
from warpsafe.search.axioms.opencl import OpenCL
from warpsafe.search.axioms.relations import MemoryModel
from warpsafe.search.axioms.vulkan import Vulkan


class NamedDifference(StrEnum):
    # These leave out executions.
    NO_THIN_AIR = "no-thin-air"
    RACE_IS_THE_FAULT = "race-is-the-fault"
    WRITES_IN_ORDER = "writes-in-order"
    FENCE_SERVES_EVERY_ATOMIC = unchecked_rules.FENCE_SERVES_EVERY_ATOMIC
    CUMULATIVE_FENCES = "cumulative-fences"
    ONE_CACHE_PER_GROUP = "one-cache-per-group"
    ACQUIRE_SHOWS_ALL = "acquire-shows-all"
    SAMPLED = "sampled"
    # These leave out races.
    READS_NEED_NO_CARRYING = UncheckedRule.UNCARRIED_READS.value
    ATOMICS_NEED_NO_CARRYING = unchecked_rules.ATOMICS_NEED_NO_CARRYING
    SCOPES_NEED_NOT_MATCH = unchecked_rules.SCOPES_NEED_NOT_MATCH
    GROUP_FORGIVES_INCOHERENCE = "group-forgives-incoherence"
    # These add races or executions; a counted barrier can also leave them out.
    WIDE_SEARCH = "wide-search"
    COUNTED_BARRIER = "counted-barrier"
    ONE_ORDER_PER_SPACE = "one-order-per-space"
    CARRIED_BY_ORDERINGS_ALONE = "carried-by-orderings-alone"
    UNEXPLAINED = "unexplained"


def charge_omission(model: ModelName, run: MemoryModel, threads: Threads, *, reports_race: bool) -> NamedDifference:
    """The model lacks that execution, or its race. With `reports_race`, it does find a race in the test."""
    if run.has_race() and reports_race:
        return NamedDifference.RACE_IS_THE_FAULT
    if run.has_race() and has_counted_barriers(threads):
        return NamedDifference.COUNTED_BARRIER
    rules = _hiding_its_race(run, model) if run.has_race() else _excluding(run, model)
    return next(rules, NamedDifference.SAMPLED if model is ModelName.CORE else NamedDifference.UNEXPLAINED)


def charge_addition(threads: Threads, language: Language) -> NamedDifference:
    if has_counted_barriers(threads):
        return NamedDifference.COUNTED_BARRIER
    if language is not Language.GLSL:
        return NamedDifference.UNEXPLAINED
    return (
        NamedDifference.ONE_ORDER_PER_SPACE
        if len(set(threads.classes.values())) > 1
        else NamedDifference.CARRIED_BY_ORDERINGS_ALONE
    )


def _excluding(run: MemoryModel, model: ModelName) -> Iterator[NamedDifference]:
    yield from _reordering(run)
    missed = seq(run.rf.T, run.overwritten())  # from a read to the writes that are newer than its value
    if _has_fence_for_other_class(run):
        yield NamedDifference.FENCE_SERVES_EVERY_ATOMIC
    if isinstance(run, OpenCL) and np.count_nonzero(run.fences & run.sequential) > 1:
        yield NamedDifference.CUMULATIVE_FENCES
    if model is ModelName.CORE and (missed & ~run.same_lane & (run.distance <= Scope.WORKGROUP)).any():
        yield NamedDifference.ONE_CACHE_PER_GROUP
    if model is ModelName.CORE and seq(run.acquires & (run.scope == Scope.DEVICE), run.po, missed).any():
        yield NamedDifference.ACQUIRE_SHOWS_ALL


def _reordering(run: MemoryModel) -> Iterator[NamedDifference]:
    if not is_acyclic(run.rf | run.feeds & run.po):
        yield NamedDifference.NO_THIN_AIR
    if not is_acyclic(_program_order(run) | run.rf | run.chosen):
        yield NamedDifference.WRITES_IN_ORDER


def _hiding_its_race(run: MemoryModel, model: ModelName) -> Iterator[NamedDifference]:
    yield from _reordering(run)
    if isinstance(run, OpenCL) and len(set(run.scope[run.atomic | run.fences])) > 1:
        yield NamedDifference.SCOPES_NEED_NOT_MATCH
    if isinstance(run, Vulkan):
        races, order = run.races(), run.happens_before
        if _are_all(races, seq(run.reads, order, run.writes)):
            yield NamedDifference.READS_NEED_NO_CARRYING
        if _are_all(races, seq(run.atomic, order, run.atomic)):
            yield NamedDifference.ATOMICS_NEED_NO_CARRYING
        if model is ModelName.EXHAUSTIVE and _are_all(races, order & (run.distance <= Scope.WORKGROUP)):
            yield NamedDifference.GROUP_FORGIVES_INCOHERENCE
    if _has_fence_for_other_class(run):
        yield NamedDifference.FENCE_SERVES_EVERY_ATOMIC


def _has_fence_for_other_class(run: MemoryModel) -> bool:
    orders_other = (run.spaces[:, None] & run.storage == 0) & pairs(run.fences & (run.spaces > 0), run.atomic)
    return isinstance(run, Vulkan) and bool((orders_other & run.same_lane).any())


def _program_order(run: MemoryModel) -> Relation:
    return run.po | seq(run.po, run.same_barrier, run.po)


def _are_all(races: Relation, order: Relation) -> bool:
    return not (races & ~order & ~order.T).any()
