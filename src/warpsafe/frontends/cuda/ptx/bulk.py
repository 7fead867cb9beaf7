"""`cp.async.bulk`, `cp.reduce.async.bulk`, `st.async` and `red.async` (PTX ISA 9.7.9.25.4 and 9.7.9.12).

A copy into shared memory ends with the phase of its barrier, and one into global memory with its thread's wait.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from warpsafe.frontends.cuda.ptx.clusters import in_block
from warpsafe.frontends.cuda.ptx.groups import Groups
from warpsafe.frontends.cuda.ptx.memory import INSTRUCTIONS as PLAIN
from warpsafe.frontends.cuda.ptx.memory import SPACES, address, atomic_access, drop_cache_hints, update
from warpsafe.frontends.cuda.ptx.memory_barriers import MemoryBarrier
from warpsafe.frontends.cuda.ptx.movers import WORD, Mover
from warpsafe.frontends.cuda.ptx.operation import TYPES, Handler, PtxOperation
from warpsafe.frontends.cuda.ptx.tensors import RANKS, Tensor
from warpsafe.ir import Access, Breach, Constant, Op, Order, Rule, Scope, Space, Type, Value
from warpsafe.ir.ops import Queue

ALIGNED = 16
COUNTS_BYTES = "mbarrier::complete_tx::bytes"
BAD_SIZE = Breach(Rule.ACCESS, f"starts a bulk copy of {{}} bytes, which is no multiple of {ALIGNED}")
MISALIGNED = Breach(Rule.ACCESS, f"gives a bulk copy an address that is {{}} bytes past a multiple of {ALIGNED}")
NO_SUCH_BLOCK = Breach(Rule.ACCESS, "multicasts with the mask {}, which names a block that its cluster does not have")

Copy = Callable[[Value], Value]  # to a place in shared memory; gives the number of bytes


def bulk(operation: PtxOperation) -> None:
    groups = partial(Groups, operation.builder, operation.machine, Queue.BULK_READS, Queue.BULK_WRITES)
    match operation.take("prefetch", "commit_group", "wait_group"):
        case "prefetch":
            operation.modifiers.clear()
        case "commit_group":
            groups().commit()
        case "wait_group":
            queues = [Queue.BULK_READS] if operation.take("read") else []
            groups().wait(operation.operands(Type.I32)[0], *queues)
        case _:
            drop_cache_hints(operation)
            operation.take("noftz")
            target, source = (SPACES[operation.require(*SPACES)] for _ in range(2))
            if Space.SHARED not in (target, source) or Space.CONSTANT in (target, source):
                raise operation.refusal()
            if target is Space.SHARED:
                _to_shared(operation, Mover(operation, source, target), source)
            else:
                groups()
                _to_global(operation, Mover(operation, source, target))


def _to_global(operation: PtxOperation, mover: Mover) -> None:
    operation.require("bulk_group")
    from_shared = partial(operation.machine.from_shared, operation.builder)
    if rank := _rank(operation):
        tensor_map, *corner, source = operation.operands(Type.I64, *[Type.I32] * rank, Type.I64)
        Tensor(operation, mover, tensor_map, corner).store(from_shared(source))
    else:
        target, source, size = operation.operands(Type.I64, Type.I64, Type.I32)
        _copy(operation, mover, from_shared(source), size, target)


def _to_shared(operation: PtxOperation, mover: Mover, space: Space) -> None:
    builder, machine = operation.builder, operation.machine
    operation.require(COUNTS_BYTES)
    rank = _rank(operation)
    masks = [Type.I16] if operation.take("multicast::cluster") else []
    target, source, *rest = operation.operands(Type.I64, Type.I64, *[Type.I32] * (rank or 1), Type.I64, *masks)
    if rank and (space is Space.SHARED or mover.reduction):
        raise operation.refusal()
    if space is Space.SHARED:
        source = machine.from_shared(builder, source)
    copy: Copy = partial(_copy, operation, mover, source, rest[0])
    if rank:
        copy = Tensor(operation, mover, source, rest[:rank]).load
    target, word = (machine.from_shared(builder, each) for each in (target, rest[rank or 1]))
    if not masks:
        MemoryBarrier(builder, machine, word).deliver(copy(target), target)
        return
    mask = builder.resize(rest[-1], Type.I32)
    blocks = machine.cluster.size(builder)
    builder.require_of(builder.op(Op.EQ, builder.op(Op.LSHR, mask, blocks), 0), mask, NO_SUCH_BLOCK)
    with builder.count(Constant(Type.I32, 0), blocks) as block:
        is_named = builder.resize(builder.op(Op.LSHR, mask, block), Type.BOOL)
        with builder.when(is_named):
            theirs, barrier = (in_block(builder, machine, each, block) for each in (target, word))
            MemoryBarrier(builder, machine, barrier).deliver(copy(theirs), theirs)


def _rank(operation: PtxOperation) -> int:
    """0 if it is no tensor's copy."""
    if not operation.take("tensor"):
        return 0
    operation.take("tile")
    return RANKS[operation.require(*RANKS)]


def _copy(operation: PtxOperation, mover: Mover, source: Value, size: Value, target: Value) -> Value:
    builder = operation.builder
    builder.require_of(builder.op(Op.EQ, builder.op(Op.UREM, size, ALIGNED), 0), size, BAD_SIZE)
    for each in (source, target):
        builder.require_aligned(each, ALIGNED, MISALIGNED)
    types = [word for word in operation.opcode.split(".") if word in TYPES]
    if len(types) != bool(mover.reduction):
        raise operation.refusal()
    with builder.count(Constant(Type.I32, 0), builder.op(Op.AND, size, -WORD.size), WORD.size) as at:
        word = mover.read(builder.offset(source, at))
        place = builder.offset(target, at)
        if mover.reduction:
            mover.reduce(place, word, types[0])
        else:
            mover.write(place, word)
    return size


def _store_or_reduce(operation: PtxOperation) -> Sequence[Value]:
    """With `.async`, it is a copy from registers, through the ordinary proxy."""
    if not operation.take("async"):
        return PLAIN[operation.name](operation)
    builder = operation.builder
    machine = operation.machine
    type = operation.type.register
    operation.require(COUNTS_BYTES)
    operation.modifiers = [each for each in operation.modifiers if each not in ("weak", "relaxed", "cluster")]
    width = int(operation.take("v2", "v4")[1:] or 1)
    target, *values, word = operation.operands(Type.I64, *[type] * width, Type.I64)
    target = address(operation, target)
    word = machine.from_shared(builder, word)
    if operation.name == "red":
        operation.sources = [target, *values]
        update(operation, replace(atomic_access(Order.RELAXED, Scope.DEVICE), is_copy=True, queue=Queue.SIGNALLED))
    if operation.name == "st":
        for index, value in enumerate(values):
            align = 0 if index else width * type.size
            access = Access(is_copy=True, queue=Queue.SIGNALLED, within=Space.SHARED, align=align)
            builder.store(builder.offset(target, index, type.size), value, access)
    MemoryBarrier(builder, machine, word).deliver(Constant(Type.I32, width * type.size), target)
    return []


INSTRUCTIONS: dict[str, Handler] = dict.fromkeys(("st", "red"), _store_or_reduce)
