"""What the lanes of a warp do together. With `.sync`, the last operand is the mask of those that meet.

The older forms without it join the lanes that lockstep would bring there.
"""

from collections.abc import Sequence

from warpsafe.frontends.cuda.ptx.numbers import LOGIC, combiner
from warpsafe.frontends.cuda.ptx.operation import Handler, Operation
from warpsafe.ir import Constant, Op, Reduction, Type, Value

TRUE = Constant(Type.BOOL, 1)


def _with_mask(operation: Operation, *types: Type) -> tuple[list[Value], Value | None]:
    if not operation.take("sync"):
        return operation.operands(*types), None
    *operands, mask = operation.operands(*types, Type.I32)
    return operands, mask


def _ballot(operation: Operation, mask: Value | None, predicate: Value) -> Value:
    if mask is None:
        return operation.builder.emit(Op.BALLOT, Type.I32, predicate, Constant(Type.I32, 0))
    return operation.builder.emit(Op.MEET_BALLOT, Type.I32, mask, predicate)


def _shuffle(operation: Operation) -> Sequence[Value]:
    """A lane whose source lies past the edge of its segment keeps its own value, and is told so."""
    builder, mode = operation.builder, operation.require("up", "down", "bfly", "idx")
    (value, distance, control), mask = _with_mask(operation, Type.I32, Type.I32, Type.I32)
    lane, distance = builder.query(Op.LANE_ID), builder.op(Op.AND, distance, 31)
    segment_bits = builder.op(Op.AND, builder.op(Op.LSHR, control, 8), 31)
    segment, inner_bits = builder.op(Op.AND, lane, segment_bits), builder.op(Op.XOR, segment_bits, 31)
    edge = builder.op(Op.OR, segment, builder.op(Op.AND, control, inner_bits))
    if mode == "idx":
        source = builder.op(Op.OR, segment, builder.op(Op.AND, distance, inner_bits))
    else:
        source = builder.op({"up": Op.SUB, "down": Op.ADD, "bfly": Op.XOR}[mode], lane, distance)
    is_inside = builder.op(Op.SLE, edge, source) if mode == "up" else builder.op(Op.SLE, source, edge)
    source = builder.select(is_inside, source, lane)
    if mask is None:
        return [builder.op(Op.SHUFFLE, value, source), is_inside]
    return [builder.emit(Op.MEET_SHUFFLE, Type.I32, mask, value, source), is_inside]


def _vote(operation: Operation) -> Sequence[Value]:
    builder, mode = operation.builder, operation.require("ballot", "any", "all", "uni")
    (predicate,), mask = _with_mask(operation, Type.BOOL)
    if mode == "ballot":
        return [_ballot(operation, mask, predicate)]
    if mode == "any":
        return [builder.op(Op.NE, _ballot(operation, mask, predicate), 0)]
    all_true = builder.op(Op.EQ, _ballot(operation, mask, operation.negation(predicate)), 0)
    if mode == "all":
        return [all_true]
    return [builder.op(Op.OR, all_true, builder.op(Op.EQ, _ballot(operation, mask, predicate), 0))]


def _match(operation: Operation) -> Sequence[Value]:
    operation.require("sync")
    builder, (value, mask) = operation.builder, operation.integers(1, Type.I32)
    peers = builder.emit(Op.MEET_MATCH, Type.I32, mask, value)
    if operation.require("any", "all") == "any":
        return [peers]
    all_agree = builder.op(Op.EQ, peers, _ballot(operation, mask, TRUE))
    return [builder.select(all_agree, peers, Constant(Type.I32, 0)), all_agree]


def _reduce(operation: Operation) -> Sequence[Value]:
    operation.require("sync")
    value, mask = operation.integers(1, Type.I32)
    reduction = Reduction(combiner(operation, operation.require("add", "min", "max", *LOGIC)))
    return [operation.builder.emit(Op.MEET_REDUCE, value.type, mask, value, detail=reduction)]


def _elect(operation: Operation) -> Sequence[Value]:
    operation.require("sync")
    builder, (mask,) = operation.builder, operation.operands(Type.I32)
    leader = builder.op(Op.CTZ, _ballot(operation, mask, TRUE))
    return [leader, builder.op(Op.EQ, leader, builder.query(Op.LANE_ID))]


INSTRUCTIONS: dict[str, Handler] = {
    **{"shfl": _shuffle, "vote": _vote, "match": _match, "redux": _reduce, "elect": _elect},
    "activemask": lambda operation: [operation.builder.query(Op.ACTIVE_MASK)],
}
