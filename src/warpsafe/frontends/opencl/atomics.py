"""Atomics of OpenCL 1.x and of C11."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from warpsafe.frontends.cases import each_case
from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.ir import (
    Access,
    Address,
    Breach,
    Builder,
    Constant,
    Op,
    Order,
    Register,
    Rule,
    Scope,
    Space,
    Type,
    Value,
)

LEGACY = re.compile(r"atom(?:ic)?_(add|sub|xchg|inc|dec|cmpxchg|min|max|and|or|xor)")
C11 = re.compile(
    r"atomic_(?:fetch_)?(load|store|exchange|compare_exchange|flag_test_and_set|flag_clear|add|sub|min|max|and|or|xor)"
    r"(?:_strong|_weak)?(?:_explicit)?"
)

# By the numbers that the prelude gives them. In each table the last entry also serves any other number.
SEQ_CST = Constant(Type.I32, 5)
DEVICE = Constant(Type.I32, 2)
ORDERS = {0: Order.RELAXED, 2: Order.ACQUIRE, 3: Order.RELEASE, 4: Order.ACQ_REL, 5: Order.SEQ_CST}
SHAREABLE = Space.GLOBAL | Space.SHARED | Space.CONSTANT  # where an atomic may lie
ORDERED_ACCESSES = {
    **{number: Access(atomic=True, order=order, within=SHAREABLE) for number, order in ORDERS.items()},
    5: Access(atomic=True, order=Order.SEQ_CST, spaces=Space.GLOBAL | Space.SHARED, within=SHAREABLE),
}
OF_LOADS = Order.ACQUIRE | Order.SEQUENTIAL
OF_STORES = Order.RELEASE | Order.SEQUENTIAL
FAILURE_ORDERS = {0: Order.RELAXED, 3: Order.RELAXED, 5: OF_LOADS, 2: Order.ACQUIRE}
SCOPES = {0: Scope.LANE, 4: Scope.SUBGROUP, 1: Scope.WORKGROUP, 2: Scope.DEVICE}
ORDER_NAMES = {Order.ACQUIRE: "acquire", Order.RELEASE: "release", Order.ACQ_REL: "acq_rel"}
FORBIDDEN_ORDERS = {"load": (Order.RELEASE, Order.ACQ_REL), "store": (Order.ACQUIRE, Order.ACQ_REL)}
ONE_LANE = "`memory_scope_work_item`, which only a fence of images alone may have"


def lower(call: BuiltinCall) -> Sequence[Value] | None:
    builder, name = call.builder, call.name
    if match := LEGACY.fullmatch(name):
        return [_legacy(call, match[1])]
    if match := C11.fullmatch(name):
        return _c11(call, match[1])
    if name == "atomic_init":
        builder.store(call.args[0][0], call.args[1][0])
        return []
    return None


def combiner(name: str, type: Type, *, signed: bool) -> Op:
    """The operation that atomics and collectives call `add`, `min`, `xor` and so on."""
    if name in ("xchg", "exchange"):
        return Op.MOVE
    if type.is_float:
        return Op[f"F{name.upper()}"]
    if name in ("min", "max"):
        return Op[("S" if signed else "U") + name.upper()]
    return Op[name.upper()]


def check_order(builder: Builder, operation: str, order: Order) -> None:
    if order in FORBIDDEN_ORDERS[operation]:
        forbid(builder, Rule.ACCESS, f"gives an atomic {operation} the order {ORDER_NAMES[order]}")


def forbid(builder: Builder, rule: Rule, clause: str) -> None:
    builder.forbid(Constant(Type.BOOL, 1), Breach(rule, clause))


def _legacy(call: BuiltinCall, operation: str) -> Value:
    (address, *operands) = call.scalars
    (type,) = call.result
    if operation == "cmpxchg":
        return call.builder.emit(Op.CAS, type, address, *operands, detail=Access(atomic=True))
    if operation in ("inc", "dec"):
        operation, operands = "add", [Constant.of(type, 1 if operation == "inc" else -1)]
    access = Access(atomic=True, combine=combiner(operation, type, signed=call.signed))
    return call.builder.emit(Op.UPDATE, type, address, *operands, detail=access)


def _accesses(builder: Builder, order: Value = SEQ_CST, scope_number: Value = DEVICE) -> Iterator[Access]:
    for access in each_case(builder, order, ORDERED_ACCESSES):
        for scope in each_case(builder, scope_number, SCOPES):
            if scope is Scope.LANE:
                forbid(builder, Rule.ACCESS, f"gives an atomic {ONE_LANE}")
            yield replace(access, scope=scope)


def _c11(call: BuiltinCall, operation: str) -> Sequence[Value]:
    builder = call.builder
    (address, *rest) = call.scalars
    if operation == "compare_exchange":
        return [_compare_exchange(builder, address, *rest, is_weak="_weak" in call.name)]
    if operation == "load":
        loaded = Register(call.result[0])
        for access in _accesses(builder, *rest):
            check_order(builder, "load", access.order)
            builder.assign(loaded, builder.load(loaded.type, address, replace(access, order=access.order & OF_LOADS)))
        return [loaded]
    is_flag = operation.startswith("flag_")
    operand = Constant(Type.I32, int(operation == "flag_test_and_set")) if is_flag else rest.pop(0)
    if not call.result:
        for access in _accesses(builder, *rest):
            check_order(builder, "store", access.order)
            builder.store(address, operand, replace(access, order=access.order & OF_STORES))
        return []
    combine = Op.MOVE if is_flag else combiner(operation, operand.type, signed=call.signed)
    old = Register(operand.type)
    for access in _accesses(builder, *rest):
        builder.assign(
            old, builder.emit(Op.UPDATE, old.type, address, operand, detail=replace(access, combine=combine))
        )
    return [builder.op(Op.NE, old, 0) if is_flag else old]


def _compare_exchange(
    builder: Builder, address: Value, expected_at: Value, desired: Value, *how: Value, is_weak: bool
) -> Value:
    """Compares bits, also of floats."""
    success, failure, *scope = how or [SEQ_CST, SEQ_CST]
    old = Register(Type.integer(desired.type.bits))
    succeeded = Register(Type.BOOL)
    expected = builder.load(old.type, expected_at)
    desired = builder.bitcast(desired, old.type)
    releases = builder.op(Op.ULT, builder.op(Op.SUB, failure, 3), 2)  # it is release or acq_rel
    builder.forbid(releases, Breach(Rule.ACCESS, "gives a compare-exchange a failure order that releases"))
    for failure_order in each_case(builder, failure, FAILURE_ORDERS):
        for access in _accesses(builder, success, *scope):
            if (failure_order and not access.order) or failure_order & ~access.order & Order.SEQUENTIAL:
                forbid(builder, Rule.ACCESS, "gives a compare-exchange a stronger order for failure than for success")
            detail = replace(access, failure_order=failure_order)
            if is_weak:
                seen, swapped = builder.weak_swap(address, expected, desired, detail)
            else:
                seen = builder.emit(Op.CAS, old.type, address, expected, desired, detail=detail)
                swapped = builder.op(Op.EQ, seen, expected)
            builder.assign(old, seen)
            builder.assign(succeeded, swapped)
    if isinstance(expected_at, Address) and expected_at.variable.space is Space.PRIVATE:
        builder.store(expected_at, old)  # nobody can tell that a success stores too, and it saves a branch
    else:
        with builder.when(builder.op(Op.XOR, succeeded, 1)):
            builder.store(expected_at, old)
    return succeeded
