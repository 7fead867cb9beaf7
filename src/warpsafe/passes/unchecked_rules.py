"""Names the axioms that a kernel could break, and that neither the core nor the exhaustive search checks.

No device is known to mind them, so a breach is no finding. But a kernel that could commit one is not `proved`.
"""

from collections import defaultdict
from collections.abc import Iterator

from warpsafe.frontends.languages import record_of
from warpsafe.ir import Access, Function, Language, Op, Order, Scope, Space, Sync, Variable
from warpsafe.passes.flow import Traffic

ATOMICS_NEED_NO_CARRYING = "atomics-need-no-carrying"
FENCE_SERVES_EVERY_ATOMIC = "fence-serves-every-atomic"
SCOPES_NEED_NOT_MATCH = "scopes-need-not-match"


def unchecked_rules(function: Function, traffic: Traffic, language: Language, *, is_one_group: bool) -> frozenset[str]:
    if record_of(language).memory.model == "OpenCL":
        return frozenset([SCOPES_NEED_NOT_MATCH] if _has_unequal_scopes(function, traffic) else [])
    if record_of(language).memory.model != "Vulkan":
        return frozenset()
    return frozenset(_of_vulkan(function, traffic, is_one_group))


def _has_unequal_scopes(function: Function, traffic: Traffic) -> bool:
    """Among the atomics of one variable, or among the releases and acquires of one space."""
    scopes: defaultdict[Variable | Space, set[Scope]] = defaultdict(set)

    def note(key: Variable | Space, space: Space, scope: Scope) -> None:
        scopes[key].add(min(scope, Scope.WORKGROUP) if space is Space.SHARED else scope)

    for atomic, variables in traffic.accesses.items():
        if atomic.access.atomic:
            for variable in variables & traffic.written:
                note(variable, variable.space, atomic.access.scope)
                if atomic.access.order:
                    note(variable.space, variable.space, atomic.access.scope)
    if scopes:
        for fence in _fences(function):
            for space in fence.spaces:
                note(space, space, fence.scope)
    return any(len(each) > 1 for each in scopes.values())


def _of_vulkan(function: Function, traffic: Traffic, is_one_group: bool) -> Iterator[str]:
    details = [each.detail for each in function.instructions() if isinstance(each.detail, Access | Sync)]
    is_vulkan_model = any(
        each.order & (Order.AVAILABLE | Order.VISIBLE) or (isinstance(each, Access) and each.nonprivate)
        for each in details
    )
    fences = _fences(function) if is_vulkan_model else []  # GLSL's older rules let any fence serve
    signals = traffic.touched_by(lambda each: each.access.atomic and traffic.listens(each))
    for instruction, variables in traffic.accesses.items():
        access = instruction.access
        for variable in (each for each in variables & traffic.written if each.space is not Space.PRIVATE):
            widest = Scope.WORKGROUP if is_one_group or variable.space is Space.SHARED else Scope.DEVICE
            if access.atomic and access.scope < widest:
                yield ATOMICS_NEED_NO_CARRYING
            if variable in signals and any(not fence.spaces & (access.storage or variable.space) for fence in fences):
                yield FENCE_SERVES_EVERY_ATOMIC


def _fences(function: Function) -> list[Sync]:
    fences = (each.detail for each in function.instructions() if each.op is Op.FENCE)
    return [each for each in fences if isinstance(each, Sync) and each.order and each.spaces and not each.is_implied]
