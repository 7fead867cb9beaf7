"""The memory rules of one kernel, as one value: the set of `Leniency` flags that hold.

Each flag is put on the instructions that it applies to. The core, the exhaustive search and the axioms all read it
there, so they cannot disagree about which rules hold. On hardware every leniency that is offered holds. On a target
that is no hardware, only the language's own do.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

from warpsafe.frontends.languages import record_of
from warpsafe.ir import EVERY_SPACE, Access, Function, Instruction, Language, Leniency, Op, Order, Scope, Space, Sync
from warpsafe.ir.ops import WRITES
from warpsafe.passes.availability import carry_nonprivate_accesses
from warpsafe.passes.confirmed_reads import mark_confirmed_reads
from warpsafe.passes.fences import settle_fences
from warpsafe.passes.flow import Traffic
from warpsafe.passes.marking import allow
from warpsafe.passes.read_backs import mark_read_backs
from warpsafe.passes.volatiles import sort_volatiles

# Every device honours these, and working code relies on them.
ON_HARDWARE = (
    Leniency.FENCE_BEFORE_BARRIER
    | Leniency.FENCES_AROUND_BARRIER
    | Leniency.FENCE_ACROSS_BARRIER
    | Leniency.VOLATILE_FLAG
    | Leniency.CONFIRMED_READ
    | Leniency.LAST_UPDATE
    | Leniency.ANY_PUBLISHER
)
# Only the control flow says whether a kernel needs this, so withholding it could give a false race.
NEVER_WITHHELD = Leniency.ANY_PUBLISHER
OWN_IN_VULKAN_MODEL = Leniency.FENCES_AROUND_BARRIER


def offered(language: Language) -> Leniency:
    """The leniencies that hold on hardware."""
    rules = record_of(language).memory
    return ON_HARDWARE | rules.own | rules.tolerated


def own_rules(language: Language, *, in_vulkan_model: bool) -> Leniency:
    return OWN_IN_VULKAN_MODEL if in_vulkan_model else record_of(language).memory.own


def departures(instructions: Iterable[Instruction], language: Language) -> Leniency:
    """The leniencies on these lowered instructions that go beyond the language's own rules."""
    details = [each.detail for each in instructions if isinstance(each.detail, Access | Sync)]
    is_vulkan = any(isinstance(each, Access) and each.nonprivate for each in details)  # only that model has them
    applied = Leniency.NONE
    for each in details:
        applied |= each.leniencies
    return applied & ~own_rules(language, in_vulkan_model=is_vulkan)


def needed(candidates: Leniency, passes_without: Callable[[Leniency], bool]) -> Leniency:
    """Finds by experiment a least set of the candidates that a kernel cannot do without. It passes with them all."""
    if not candidates or passes_without(candidates):
        return Leniency.NONE
    spare = Leniency.NONE
    for each in candidates:
        if spare | each != candidates and passes_without(spare | each):
            spare |= each
    return candidates & ~spare


def names_of(leniencies: Leniency) -> frozenset[str]:
    return frozenset(str(each.name).lower().replace("_", "-") for each in leniencies)


def apply_memory_rules(function: Function, traffic: Traffic, language: Language, withheld: Leniency) -> None:
    holding = offered(language) & ~withheld
    if record_of(language).memory.atomics_order_own_space:
        _order_own_spaces(traffic)
    if record_of(language).memory.model == "PTX":
        _cache_images(traffic)
    mark_confirmed_reads(function, traffic)
    sort_volatiles(function, traffic)
    mark_read_backs(function, traffic)
    _mark_last_updates(traffic)
    _mark_stores_after_releases(traffic)
    _mark_read_caches(traffic)
    carry_nonprivate_accesses(function, traffic, holding)
    settle_fences(function, traffic, language, holding)
    for instruction in function.instructions():
        if isinstance(detail := instruction.detail, Access | Sync) and detail.leniencies not in holding:
            instruction.detail = replace(detail, leniencies=detail.leniencies & holding)


def _order_own_spaces(traffic: Traffic) -> None:
    """An atomic that releases or acquires orders the space that it lies in."""
    for atomic, variables in traffic.accesses.items():
        if atomic.access.order:
            spaces = Space(sum({variable.space for variable in variables})) & EVERY_SPACE
            atomic.detail = replace(atomic.access, spaces=atomic.access.spaces | spaces)


def _cache_images(traffic: Traffic) -> None:
    """A read of a texel that the same launch has written gives undefined data, whatever lies between."""
    for load, variables in traffic.accesses.items():
        if load.op is Op.LOAD and variables & traffic.written and all(each.space is Space.IMAGE for each in variables):
            load.detail = replace(load.access, is_read_only=True)


def _mark_last_updates(traffic: Traffic) -> None:
    """It can matter only where some access is not atomic for every lane."""
    mixed = traffic.touched_by(lambda each: not each.access.atomic or each.access.scope < Scope.DEVICE)
    for update, variables in traffic.accesses.items():
        if update.op in (Op.UPDATE, Op.CAS) and traffic.is_used(update) and not mixed.isdisjoint(variables):
            allow(update, Leniency.LAST_UPDATE)


def _mark_stores_after_releases(traffic: Traffic) -> None:
    released = traffic.touched_by(lambda each: each.op in WRITES and Order.RELEASE in each.access.order)
    stored = traffic.touched_by(lambda each: each.op is Op.STORE and each.access.atomic and not each.access.order)
    if released & stored:
        for write, variables in traffic.accesses.items():
            if write.op in WRITES and write.access.atomic and variables & released & stored:
                allow(write, Leniency.STORE_AFTER_RELEASE)


def _mark_read_caches(traffic: Traffic) -> None:
    def is_cached(load: Instruction) -> bool:
        return load.access.is_read_only or load.access.needs_own_fence

    contested = traffic.touched_by(is_cached) & traffic.written
    if contested:
        for access, variables in traffic.accesses.items():
            if (access.op in WRITES or is_cached(access)) and variables & contested:
                access.detail = replace(access.access, meets_read_cache=True)
