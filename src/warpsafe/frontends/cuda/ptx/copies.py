"""`cp.async`, the copy from global to shared memory behind `memcpy_async` and pipelines.

A copy's tag is the number of its group, from 1.
"""

from collections.abc import Sequence
from dataclasses import replace

from warpsafe.frontends.cuda.ptx.memory import CACHE_HINT, address, atomic_access
from warpsafe.frontends.cuda.ptx.operation import Handler, Operation
from warpsafe.ir import Access, Builder, Constant, Op, Order, Register, Scope, Type, Value

COPY = Access(is_copy=True)
ZERO = Constant(Type.I32, 0)
NO_TAG, LAST_TAG = Constant(Type.I64, 0), Constant.of(Type.I64, -1)


def _asynchronous(operation: Operation) -> Sequence[Value]:
    operation.require("async")
    builder, machine = operation.builder, operation.machine
    groups = machine.private("groups of copies", Type.I64.size)
    machine.epilogues["copies"] = _wait_for_all
    match kind := operation.require("ca", "cg", "commit_group", "wait_group", "wait_all", "mbarrier"):
        case "commit_group" | "wait_all":
            builder.store(groups, number := builder.op(Op.ADD, builder.load(Type.I64, groups), 1))
            builder.effect(Op.COMMIT_COPIES, number)
            if kind == "wait_all":
                _wait_for_all(builder)
        case "wait_group":
            left = builder.resize(operation.operands(Type.I32)[0], Type.I64)
            newest = builder.op(Op.SUB, builder.load(Type.I64, groups), left)
            builder.effect(Op.AWAIT_COPIES, NO_TAG, builder.op(Op.SMAX, newest, 0))
        case "mbarrier":
            operation.require("arrive")
            _wait_for_all(builder)
            arrivals = Constant(Type.I64, int(bool(operation.take("noinc"))))
            access = replace(atomic_access(Order.RELEASE, Scope.WORKGROUP), combine=Op.ADD)
            builder.emit(
                Op.UPDATE, Type.I64, address(operation, *operation.operands(Type.I64)), arrivals, detail=access
            )
        case _:
            _copy(operation)
    return []


def _wait_for_all(builder: Builder) -> None:
    """Also for those that are in no group."""
    builder.effect(Op.COMMIT_COPIES, LAST_TAG)
    builder.effect(Op.AWAIT_COPIES, NO_TAG, LAST_TAG)


def _copy(operation: Operation) -> None:
    """A fourth operand is how many bytes are read, or a predicate for none. The rest are zeros."""
    operation.modifiers = [word for word in operation.modifiers if not CACHE_HINT.fullmatch(word)]
    operation.require("global")
    builder, rest = operation.builder, operation.sources[3:4]
    target, source, size, *given = operation.operands(Type.I64, Type.I64, Type.I32, *[Type.I32] * len(rest))
    target, readable = address(operation, target), given[0] if given else size
    if rest and rest[0].type is Type.BOOL:
        readable = builder.select(rest[0], ZERO, size)
    word = Register(Type.I32)
    with builder.count(ZERO, size, 4) as at:
        builder.assign(word, ZERO)
        is_whole = builder.op(Op.ULE, builder.op(Op.ADD, at, 4), readable)
        with builder.when(is_whole):
            builder.assign(word, builder.load(Type.I32, builder.offset(source, at), COPY))
        with builder.count(at, builder.select(is_whole, at, readable)) as index:
            byte = builder.resize(builder.load(Type.I8, builder.offset(source, index), COPY), Type.I32)
            builder.assign(word, builder.op(Op.OR, word, builder.op(Op.SHL, byte, builder.op(Op.MUL, index, 8))))
        builder.store(builder.offset(target, at), word, COPY)


INSTRUCTIONS: dict[str, Handler] = {"cp": _asynchronous}
