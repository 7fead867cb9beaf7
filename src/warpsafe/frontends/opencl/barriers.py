"""Barriers and fences."""

from collections.abc import Iterator, Sequence

from warpsafe.frontends.cases import each_case
from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.frontends.opencl.atomics import ONE_LANE, ORDERS, SCOPES, forbid
from warpsafe.frontends.opencl.participation import require_uniform, require_whole_subgroup
from warpsafe.ir import Breach, Builder, Constant, Op, Order, Rule, Scope, Space, Sync, Type, Value

# The scopes that a barrier has if it names none, as the prelude numbers them.
WORK_GROUP = Constant(Type.I32, 1)
SUB_GROUP = Constant(Type.I32, 4)
FENCE_FLAGS = {
    flags: Space(sum(space for bit, space in enumerate((Space.SHARED, Space.GLOBAL, Space.IMAGE)) if flags >> bit & 1))
    for flags in range(8)
}
LEGACY_FENCES = {"mem_fence": Order.ACQ_REL, "read_mem_fence": Order.ACQUIRE, "write_mem_fence": Order.RELEASE}


def lower(call: BuiltinCall) -> Sequence[Value] | None:
    builder, name = call.builder, call.name
    if name in LEGACY_FENCES:
        for spaces in _named_spaces(builder, call.scalars[0]):
            builder.effect(Op.FENCE, detail=Sync(spaces, Scope.WORKGROUP, LEGACY_FENCES[name]))
    elif name == "atomic_work_item_fence":
        _fence(builder, *call.scalars)
    elif name in ("barrier", "work_group_barrier"):
        for sync in _barriers(builder, *[*call.scalars, WORK_GROUP][:2]):
            _group_barrier(builder, sync)
    elif name == "sub_group_barrier":
        require_whole_subgroup(call, Rule.WHOLE_SUBGROUP_BARRIER)
        require_uniform(call, "flags", call.scalars, Rule.BARRIER_OPERAND)
        for sync in _barriers(builder, *[*call.scalars, SUB_GROUP][:2]):
            builder.effect(Op.SUBGROUP_BARRIER, detail=sync)
    else:
        return None
    return []


def _barriers(builder: Builder, flags: Value, scope_number: Value) -> Iterator[Sync]:
    for spaces in _named_spaces(builder, flags):
        for scope in each_case(builder, scope_number, SCOPES):
            if scope is Scope.LANE and spaces & ~Space.SHARED:
                forbid(builder, Rule.BARRIER_OPERAND, f"gives a barrier {ONE_LANE}")
            yield Sync(spaces, scope)


def _group_barrier(builder: Builder, sync: Sync) -> None:
    """For local memory the scope is always the workgroup."""
    if sync.scope < Scope.WORKGROUP:
        if Space.IMAGE in sync.spaces:
            forbid(builder, Rule.BARRIER_OPERAND, "gives a barrier of images a scope below the workgroup")
        if others := sync.spaces & ~Space.SHARED:
            builder.effect(Op.SUBGROUP_BARRIER, detail=Sync(others, sync.scope))
        sync = Sync(sync.spaces & Space.SHARED, Scope.WORKGROUP)
    builder.effect(Op.BARRIER, detail=sync)


def _named_spaces(builder: Builder, flags: Value) -> Iterator[Space]:
    clause = "gives a barrier or fence the flags {}, which are not made of `CLK_*_MEM_FENCE`"
    limit = Constant(flags.type, len(FENCE_FLAGS))
    builder.effect(Op.REQUIRE_BELOW, flags, limit, detail=Breach(Rule.BARRIER_OPERAND, clause))
    known = Constant(flags.type, flags.bits & 7) if isinstance(flags, Constant) else builder.op(Op.AND, flags, 7)
    return each_case(builder, known, FENCE_FLAGS)


def _fence(builder: Builder, flags: Value, order_number: Value, scope_number: Value) -> None:
    for order in each_case(builder, order_number, ORDERS):
        if order is Order.RELAXED:
            continue
        for spaces in _named_spaces(builder, flags):
            for scope in each_case(builder, scope_number, SCOPES):
                if not spaces:
                    forbid(builder, Rule.BARRIER_OPERAND, "gives `atomic_work_item_fence` no flag")
                elif scope is Scope.LANE and spaces != Space.IMAGE:
                    forbid(builder, Rule.BARRIER_OPERAND, f"gives a fence {ONE_LANE}")
                builder.effect(Op.FENCE, detail=Sync(spaces, scope, order))
