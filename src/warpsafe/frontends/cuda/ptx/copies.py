"""`cp.async`, the copy from global to shared memory behind `memcpy_async` and pipelines."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from warpsafe.frontends.cases import each_case
from warpsafe.frontends.cuda.ptx.bulk import bulk
from warpsafe.frontends.cuda.ptx.groups import Groups, wait_for_all
from warpsafe.frontends.cuda.ptx.memory import IN_GLOBAL, address, drop_cache_hints
from warpsafe.frontends.cuda.ptx.memory_barriers import MemoryBarrier
from warpsafe.frontends.cuda.ptx.operation import Handler, PtxOperation
from warpsafe.ir import Access, Breach, Builder, Constant, Op, Register, Rule, Space, Type, Value
from warpsafe.ir.ops import Queue

READING = Access(is_copy=True, within=IN_GLOBAL)
WRITING = Access(is_copy=True, within=Space.SHARED)
BAD_SIZE = Breach(Rule.ACCESS, "copies {} bytes with `cp.async`, which moves 4, 8 or 16, and with `.cg` only 16")
READS_TOO_MUCH = Breach(Rule.ACCESS, "has `cp.async` read {} bytes, which is more than it writes")
ZERO = Constant(Type.I32, 0)


def _asynchronous(operation: PtxOperation) -> Sequence[Value]:
    operation.require("async")
    if operation.take("bulk"):
        bulk(operation)
        return []
    builder, machine = operation.builder, operation.machine
    groups = Groups(builder, machine, Queue.COPIES)
    kind = operation.require("ca", "cg", "commit_group", "wait_group", "wait_all", "mbarrier")
    match kind:
        case "commit_group" | "wait_all":
            groups.commit()
            if kind == "wait_all":
                wait_for_all(builder, Queue.COPIES)
        case "wait_group":
            groups.wait(operation.operands(Type.I32)[0])
        case "mbarrier":
            operation.require("arrive")
            barrier = MemoryBarrier(builder, machine, address(operation, *operation.operands(Type.I64)))
            barrier.track_copies(is_counted=bool(operation.take("noinc")))
        case _:
            _copy(operation, {16: 16} if kind == "cg" else {4: 4, 8: 8, 16: 16})
    return []


def _copy(operation: PtxOperation, sizes: Mapping[int, int]) -> None:
    """A fourth operand is how many bytes are read, or a predicate for none. The rest are zeros."""
    drop_cache_hints(operation)
    operation.require("global")
    builder = operation.builder
    rest = operation.sources[3:4]
    target, source, size, *given = operation.operands(Type.I64, Type.I64, Type.I32, *[Type.I32] * len(rest))
    target = address(operation, target)
    readable = given[0] if given else size
    if rest and rest[0].type is Type.BOOL:
        readable = builder.select(rest[0], ZERO, size)
    builder.require_of(builder.op(Op.ULE, readable, size), readable, READS_TOO_MUCH)
    # A template's size is a constant only after inlining.
    for length in each_case(builder, size, sizes):
        builder.require_of(builder.op(Op.EQ, size, length), size, BAD_SIZE)
        for at in range(0, length, 4):
            align = 0 if at else length
            if given:
                word = _load_part(builder, source, at, readable, align)
            else:
                word = builder.load(Type.I32, builder.offset(source, at), replace(READING, align=align))
            builder.store(builder.offset(target, at), word, replace(WRITING, align=align))


def _load_part(builder: Builder, source: Value, at: int, readable: Value, align: int) -> Value:
    word = Register(Type.I32)
    first = Constant(Type.I32, at)
    builder.assign(word, ZERO)
    is_whole = builder.op(Op.ULE, Constant(Type.I32, at + 4), readable)
    with builder.when(is_whole):
        builder.assign(word, builder.load(Type.I32, builder.offset(source, at), replace(READING, align=align)))
    with builder.count(first, builder.select(is_whole, first, readable)) as index:
        byte = builder.resize(builder.load(Type.I8, builder.offset(source, index), READING), Type.I32)
        builder.assign(word, builder.op(Op.OR, word, builder.op(Op.SHL, byte, builder.op(Op.MUL, index, 8))))
    return word


INSTRUCTIONS: dict[str, Handler] = {"cp": _asynchronous}
