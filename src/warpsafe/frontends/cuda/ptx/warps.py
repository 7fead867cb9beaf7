"""What the lanes of a warp do together. With `.sync`, the last operand is the mask of those that meet.

The older forms without it join the lanes that lockstep would bring there.
"""

from collections.abc import Sequence

from warpsafe.frontends.cuda.ptx.machine import WARP_SIZE
from warpsafe.frontends.cuda.ptx.numbers import LOGIC, combiner
from warpsafe.frontends.cuda.ptx.operation import Handler, PtxOperation
from warpsafe.ir import Breach, Builder, Constant, Op, Reduction, Rule, Type, Value

TRUE = Constant(Type.BOOL, 1)
# Lanes meet only if their instructions have the same qualifiers. The engine compares these in their place.
MODES = {
    mode: Reduction(op)
    for mode, op in {
        **{"idx": Op.MOVE, "up": Op.SUB, "down": Op.ADD, "bfly": Op.XOR},
        **{"ballot": Op.MOVE, "any": Op.OR, "all": Op.AND, "uni": Op.EQ, "elect": Op.CTZ},
    }.items()
}
BAD_WIDTH = Breach(Rule.SUBGROUP_OPERAND, "shuffles with a width of {}, which is no power of two from 1 to 32")


def _with_mask(operation: PtxOperation, *types: Type) -> tuple[list[Value], Value | None]:
    if not operation.take("sync"):
        return operation.operands(*types), None
    *operands, mask = operation.operands(*types, Type.I32)
    return operands, mask


def _ballot(operation: PtxOperation, mask: Value | None, predicate: Value, mode: str) -> Value:
    if mask is None:
        return operation.builder.emit(Op.BALLOT, Type.I32, predicate, Constant(Type.I32, 0))
    return operation.builder.emit(Op.MEET_BALLOT, Type.I32, mask, predicate, detail=MODES[mode])


def _shuffle(operation: PtxOperation) -> Sequence[Value]:
    """A lane whose source lies past the edge of its segment keeps its own value, and is told so."""
    builder = operation.builder
    mode = operation.require("up", "down", "bfly", "idx")
    (value, distance, control), mask = _with_mask(operation, Type.I32, Type.I32, Type.I32)
    if not builder.position.line and "__shfl" in builder.function.name:
        _check_width(builder, control)
    lane = builder.query(Op.LANE_ID)
    distance = builder.op(Op.AND, distance, 31)
    segment_bits = builder.op(Op.AND, builder.op(Op.LSHR, control, 8), 31)
    segment = builder.op(Op.AND, lane, segment_bits)
    inner_bits = builder.op(Op.XOR, segment_bits, 31)
    edge = builder.op(Op.OR, segment, builder.op(Op.AND, control, inner_bits))
    if mode == "idx":
        source = builder.op(Op.OR, segment, builder.op(Op.AND, distance, inner_bits))
    else:
        source = builder.op(MODES[mode].combine, lane, distance)
    is_inside = builder.op(Op.SLE, edge, source) if mode == "up" else builder.op(Op.SLE, source, edge)
    source = builder.select(is_inside, source, lane)
    if mask is None:
        return [builder.op(Op.SHUFFLE, value, source), is_inside]
    return [builder.emit(Op.MEET_SHUFFLE, Type.I32, mask, value, source, detail=MODES[mode]), is_inside]


def _check_width(builder: Builder, control: Value) -> None:
    """PTX defines any operand. CUDA's functions make it of `32 - width`, and have a rule for that."""
    difference = builder.resize(builder.resize(builder.op(Op.LSHR, control, 8), Type.I16), Type.I32, signed=True)
    width = builder.op(Op.SUB, WARP_SIZE, difference)
    below = builder.op(Op.SUB, width, 1)
    is_power = builder.op(Op.EQ, builder.op(Op.AND, width, below), 0)
    builder.require_of(builder.op(Op.AND, is_power, builder.op(Op.ULT, below, WARP_SIZE)), width, BAD_WIDTH)


def _vote(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    mode = operation.require("ballot", "any", "all", "uni")
    (predicate,), mask = _with_mask(operation, Type.BOOL)
    if mode == "ballot":
        return [_ballot(operation, mask, predicate, mode)]
    if mode == "any":
        return [builder.op(Op.NE, _ballot(operation, mask, predicate, mode), 0)]
    all_true = builder.op(Op.EQ, _ballot(operation, mask, operation.negation(predicate), mode), 0)
    if mode == "all":
        return [all_true]
    return [builder.op(Op.OR, all_true, builder.op(Op.EQ, _ballot(operation, mask, predicate, mode), 0))]


def _match(operation: PtxOperation) -> Sequence[Value]:
    operation.require("sync")
    builder = operation.builder
    (value, mask) = operation.integers(1, Type.I32)
    mode = operation.require("any", "all")
    peers = builder.emit(Op.MEET_MATCH, Type.I32, mask, value, detail=MODES[mode])
    if mode == "any":
        return [peers]
    all_agree = builder.op(Op.EQ, peers, _ballot(operation, mask, TRUE, mode))
    return [builder.select(all_agree, peers, Constant(Type.I32, 0)), all_agree]


def _reduce(operation: PtxOperation) -> Sequence[Value]:
    operation.require("sync")
    value, mask = operation.integers(1, Type.I32)
    reduction = Reduction(combiner(operation, operation.require("add", "min", "max", *LOGIC)))
    return [operation.builder.emit(Op.MEET_REDUCE, value.type, mask, value, detail=reduction)]


def _elect(operation: PtxOperation) -> Sequence[Value]:
    operation.require("sync")
    builder = operation.builder
    (mask,) = operation.operands(Type.I32)
    leader = builder.op(Op.CTZ, _ballot(operation, mask, TRUE, "elect"))
    return [leader, builder.op(Op.EQ, leader, builder.query(Op.LANE_ID))]


INSTRUCTIONS: dict[str, Handler] = {
    **{"shfl": _shuffle, "vote": _vote, "match": _match, "redux": _reduce, "elect": _elect},
    "activemask": lambda operation: [operation.builder.query(Op.ACTIVE_MASK)],
}
