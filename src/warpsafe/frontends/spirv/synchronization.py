"""Barriers, fences and atomics."""

from collections.abc import Callable
from dataclasses import replace

from warpsafe.frontends import maths
from warpsafe.frontends.spirv import checks
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.body import Body, Handlers, Result
from warpsafe.frontends.spirv.enums import Semantics
from warpsafe.frontends.spirv.operands import Pointer
from warpsafe.frontends.spirv.problems import not_modelled, require
from warpsafe.ir import (
    EVERY_SPACE,
    Access,
    Address,
    Breach,
    Constant,
    Op,
    Order,
    Register,
    Rule,
    Scope,
    Space,
    Sync,
    Type,
    Value,
    Variable,
)
from warpsafe.ir.ops import FLOAT_ARITHMETIC

handlers = Handlers()

# By SPIR-V's numbers: across devices, device, workgroup, subgroup, invocation, queue family.
SCOPES = (Scope.DEVICE, Scope.DEVICE, Scope.WORKGROUP, Scope.SUBGROUP, Scope.LANE, Scope.DEVICE)
BOTH_WAYS = Semantics.ACQUIRE_RELEASE | Semantics.SEQUENTIALLY_CONSISTENT
ORDERS = {Order.ACQUIRE: Semantics.ACQUIRE | BOTH_WAYS, Order.RELEASE: Semantics.RELEASE | BOTH_WAYS}
ORDERS |= {Order.AVAILABLE: Semantics.MAKE_AVAILABLE, Order.VISIBLE: Semantics.MAKE_VISIBLE}
SPACES = {
    Space.GLOBAL: Semantics.UNIFORM_MEMORY | Semantics.ATOMIC_COUNTER_MEMORY,
    Space.SHARED: Semantics.WORKGROUP_MEMORY,
    Space.IMAGE: Semantics.IMAGE_MEMORY,
}
BARRIERS = {Scope.WORKGROUP: Op.BARRIER, Scope.SUBGROUP: Op.SUBGROUP_BARRIER}
UPDATES = {
    "AtomicExchange": Op.MOVE,
    "AtomicIAdd": Op.ADD,
    "AtomicISub": Op.ADD,
    "AtomicSMin": Op.SMIN,
    "AtomicUMin": Op.UMIN,
    "AtomicSMax": Op.SMAX,
    "AtomicUMax": Op.UMAX,
    "AtomicAnd": Op.AND,
    "AtomicOr": Op.OR,
    "AtomicXor": Op.XOR,
    "AtomicFAddEXT": Op.FADD,
    "AtomicFMinEXT": Op.FMIN,
    "AtomicFMaxEXT": Op.FMAX,
}


def scope_of(body: Body, id: int) -> Scope:
    return SCOPES[body.number(id)]


@handlers("ControlBarrier")
def barrier(body: Body, instruction: Instruction) -> None:
    execution, scope, semantics = instruction.operands
    op = BARRIERS.get(scope_of(body, execution))
    if op is None:
        raise not_modelled("a barrier that is neither a workgroup's nor a subgroup's")
    body.builder.effect(op, detail=_sync(body, scope, semantics))


@handlers("UniformBarrier")
def uniform_barrier(body: Body, instruction: Instruction) -> None:
    """WGSL's, which SPIR-V lacks: a barrier to which all lanes must bring the same pointer. Another must follow."""
    builder = body.builder
    address = body.pointer(instruction.operands[3]).address
    plain = instruction._replace(operands=instruction.operands[:3])
    if isinstance(address, Address):
        barrier(body, plain)
        return
    scratch = Address(Variable("the pointer of workgroupUniformLoad", Space.SHARED, Type.I64.size, checked=False))
    builder.store(scratch, address)
    barrier(body, plain)
    breach = Breach(Rule.GROUP_FUNCTION, "gives `workgroupUniformLoad` another pointer than its workgroup does")
    builder.forbid(builder.op(Op.NE, builder.load(Type.I64, scratch), address), breach)


@handlers("MemoryBarrier")
def fence(body: Body, instruction: Instruction) -> None:
    scope, semantics = instruction.operands
    body.builder.effect(Op.FENCE, detail=_sync(body, scope, semantics))


@handlers("AtomicLoad")
def atomic_load(body: Body, instruction: Instruction) -> Result:
    pointer, access = _atomic(body, instruction, Order.ACQUIRE)
    return [_guarded(body, pointer, lambda: body.builder.load(pointer.shape.first.type, pointer.address, access))]


@handlers("AtomicStore")
def atomic_store(body: Body, instruction: Instruction) -> None:
    (pointer, access) = _atomic(body, instruction, Order.RELEASE)
    value = body.scalar(instruction.operands[3])
    if pointer.guard is None:
        body.builder.store(pointer.address, value, access)
        return
    with body.builder.when(pointer.guard):
        body.builder.store(pointer.address, value, access)


@handlers(*UPDATES)
def atomic_update(body: Body, instruction: Instruction) -> Result:
    operand = body.scalar(instruction.operands[3])
    if instruction.name == "AtomicISub":
        operand = maths.negate(body.builder, operand)
    return _update(body, instruction, UPDATES[instruction.name], operand)


@handlers("AtomicIIncrement", "AtomicIDecrement")
def atomic_count(body: Body, instruction: Instruction) -> Result:
    step = 1 if instruction.name == "AtomicIIncrement" else -1
    return _update(body, instruction, Op.ADD, Constant.of(body.result_shape(instruction).first.type, step))


@handlers("AtomicCompareExchange", "AtomicCompareExchangeWeak")
def compare_and_swap(body: Body, instruction: Instruction) -> Result:
    pointer, access = _atomic(body, instruction)
    scope, _, on_failure, desired, expected = instruction.operands[1:]
    access = replace(access, failure_order=_sync(body, scope, on_failure).order & Order.ACQUIRE)
    args = (pointer.address, body.scalar(expected), body.scalar(desired))
    return [_guarded(body, pointer, lambda: body.builder.emit(Op.CAS, args[1].type, *args, detail=access))]


@handlers("WeakSwap")
def weak_swap(body: Body, instruction: Instruction) -> Result:
    """WGSL's, which SPIR-V lacks: it may fail for no reason, and also gives whether it swapped."""
    pointer, access = _atomic(body, instruction)
    expected, desired = map(body.scalar, instruction.operands[3:])
    return body.builder.weak_swap(pointer.address, expected, desired, access)


def _update(body: Body, instruction: Instruction, combine: Op, operand: Value) -> Result:
    require(
        combine is Op.MOVE or operand.type.is_float == (combine in FLOAT_ARITHMETIC), "its operand has another type"
    )
    pointer, access = _atomic(body, instruction)
    access = replace(access, combine=combine)
    args = (pointer.address, operand)
    return [_guarded(body, pointer, lambda: body.builder.emit(Op.UPDATE, operand.type, *args, detail=access))]


def _atomic(body: Body, instruction: Instruction, possible: Order = Order.ACQ_REL) -> tuple[Pointer, Access]:
    target, scope, semantics = instruction.operands[:3]
    pointer = body.pointer(target)
    sync = _sync(body, scope, semantics)
    if pointer.shape.count != 1:
        raise not_modelled("atomics on vectors")
    require(pointer.space & EVERY_SPACE, "it is an atomic on memory that is not shared")
    require(pointer.shape.first.type is not Type.BOOL, "it is an atomic on a bool")
    checks.check_access(body, pointer, reads=instruction.name != "AtomicStore", writes=instruction.name != "AtomicLoad")
    order = sync.order & (possible | Order.AVAILABLE | Order.VISIBLE)
    return pointer, Access(atomic=True, scope=sync.scope, order=order, spaces=sync.spaces)


def _guarded(body: Body, pointer: Pointer, emit: Callable[[], Value]) -> Value:
    """An atomic outside its image does nothing."""
    if pointer.guard is None:
        return emit()
    result = Register(pointer.shape.first.type)
    body.builder.assign(result, Constant(result.type, 0))
    with body.builder.when(pointer.guard):
        body.builder.assign(result, emit())
    if body.promises.zeroes_stray_atomics:
        return result
    is_outside = body.builder.op(Op.XOR, pointer.guard, 1)
    return body.builder.undefined_if(is_outside, result, "takes the old value from an atomic outside its texture")


def _sync(body: Body, scope: int, semantics: int) -> Sync:
    bits = body.number(semantics)
    order = Order(sum(order for order, mask in ORDERS.items() if bits & mask))
    spaces = Space(sum(space for space, mask in SPACES.items() if bits & mask))
    return Sync(spaces if order else Space.NOWHERE, scope_of(body, scope), order)
