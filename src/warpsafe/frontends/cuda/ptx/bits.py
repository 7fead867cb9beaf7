"""Shifts, bit fields and bit searches."""

from collections.abc import Sequence
from functools import reduce

from warpsafe.frontends.cuda.ptx.operation import Handler, PtxOperation
from warpsafe.ir import Builder, Constant, Op, Type, Value

NOT_FOUND = Constant.of(Type.I32, -1)
# The selectors that each mode of `prmt` stands for, from an operand of 3 down to one of 0.
PERMUTATIONS = {
    "f4e": 0x6543_5432_4321_3210,
    "b4e": 0x0123_7012_6701_5670,
    "rc8": 0x3333_2222_1111_0000,
    "ecl": 0x3333_3222_3211_3210,
    "ecr": 0x3210_2210_1110_0000,
    "rc16": 0x3232_1010_3232_1010,
}


def _shifted(builder: Builder, op: Op, x: Value, count: Value) -> Value:
    """The IR takes a count modulo the width; PTX shifts everything out."""
    if isinstance(count, Constant) and count.bits < x.type.bits:
        return builder.op(op, x, count)
    if op is Op.ASHR:
        return builder.op(op, x, builder.op(Op.UMIN, count, x.type.bits - 1))
    return builder.select(builder.op(Op.ULT, count, x.type.bits), builder.op(op, x, count), Constant(x.type, 0))


def _ones(builder: Builder, type: Type, count: Value) -> Value:
    return builder.op(Op.XOR, _shifted(builder, Op.SHL, Constant.of(type, -1), count), -1)


def _right_shift(operation: PtxOperation) -> Op:
    return Op.ASHR if operation.type.signed else Op.LSHR


def _shift(operation: PtxOperation) -> Sequence[Value]:
    op = Op.SHL if operation.name == "shl" else _right_shift(operation)
    return [_shifted(operation.builder, op, *operation.integers(1, Type.I32))]


def _count(operation: PtxOperation, count: Value) -> Value:
    if operation.require("clamp", "wrap") == "clamp":
        return operation.builder.op(Op.UMIN, count, 32)
    return operation.builder.op(Op.AND, count, 31)


def _funnel_shift(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    (low, high, count) = operation.operands(Type.I32, Type.I32, Type.I32)
    count = _count(operation, count)
    if operation.require("l", "r") == "l":
        count = builder.op(Op.SUB, Constant(Type.I32, 32), count)
    return [builder.resize(builder.op(Op.LSHR, operation.pack([low, high]), count), Type.I32)]


def _mask(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    (start, length) = operation.operands(Type.I32, Type.I32)
    if operation.require("clamp", "wrap") == "wrap":
        start, length = builder.op(Op.AND, start, 31), builder.op(Op.AND, length, 31)
    return [_shifted(builder, Op.SHL, _ones(builder, Type.I32, length), start)]


def _extract(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    (x, *field) = operation.integers(1, Type.I32, Type.I32)
    start, length = (builder.op(Op.AND, number, 255) for number in field)
    spare = builder.op(Op.SUB, Constant(Type.I32, x.type.bits), builder.op(Op.UMIN, length, x.type.bits))
    at_top = _shifted(builder, Op.SHL, _shifted(builder, _right_shift(operation), x, start), spare)
    return [_shifted(builder, _right_shift(operation), at_top, spare)]


def _extend(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    (x, length) = operation.integers(1, Type.I32)
    length = _count(operation, length)
    spare = builder.op(Op.SUB, Constant(Type.I32, 32), length)
    return [_shifted(builder, _right_shift(operation), _shifted(builder, Op.SHL, x, spare), spare)]


def _insert(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    (new, old, *field) = operation.integers(2, Type.I32, Type.I32)
    start, length = (builder.op(Op.AND, number, 255) for number in field)
    mask = _shifted(builder, Op.SHL, _ones(builder, old.type, length), start)
    change = builder.op(Op.XOR, builder.op(Op.SHL, new, start), old)
    return [builder.op(Op.XOR, old, builder.op(Op.AND, change, mask))]


def _find_highest(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    (x,) = operation.integers(1)
    top = x.type.bits - 1
    if operation.type.signed:
        x = builder.op(Op.XOR, x, builder.op(Op.ASHR, x, top))
    zeros = builder.resize(builder.op(Op.CLZ, x), Type.I32)
    found = zeros if operation.take("shiftamt") else builder.op(Op.SUB, Constant(Type.I32, top), zeros)
    return [builder.select(builder.op(Op.EQ, x, 0), NOT_FOUND, found)]


def _find_nth(operation: PtxOperation) -> Sequence[Value]:
    """The nth set bit from `base`, upward or, for a negative n, downward; for n = 0, `base` itself."""
    builder = operation.builder
    (mask, base, n) = operation.operands(Type.I32, Type.I32, Type.I32)
    is_downward = builder.op(Op.SLT, n, 0)
    turn = builder.select(is_downward, Constant(Type.I32, 31), Constant(Type.I32, 0))
    mask = builder.select(is_downward, builder.op(Op.REVERSE, mask), mask)
    base = builder.op(Op.XOR, base, turn)
    reach = builder.select(builder.op(Op.EQ, n, 0), Constant(Type.I32, 1), Constant.of(Type.I32, -1))
    rest: Value = builder.op(Op.AND, mask, _shifted(builder, Op.SHL, reach, base))
    # A binary search for the highest position that has fewer than n of those bits below it.
    wanted = builder.op(Op.UMAX, builder.op(Op.SMAX, n, builder.op(Op.MUL, n, -1)), 1)
    position: Value = Constant(Type.I32, 0)
    for step in (16, 8, 4, 2, 1):
        further = builder.op(Op.ADD, position, step)
        below = builder.op(Op.POPCOUNT, builder.op(Op.AND, rest, _ones(builder, Type.I32, further)))
        position = builder.select(builder.op(Op.ULT, below, wanted), further, position)
    exists = builder.op(Op.ULE, wanted, builder.op(Op.POPCOUNT, rest))
    return [builder.select(exists, builder.op(Op.XOR, position, turn), NOT_FOUND)]


def _permute(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    (low, high, selectors) = operation.operands(Type.I32, Type.I32, Type.I32)
    if mode := operation.take(*PERMUTATIONS):
        row = builder.op(Op.MUL, builder.op(Op.AND, selectors, 3), 16)
        selectors = builder.resize(builder.op(Op.LSHR, Constant(Type.I64, PERMUTATIONS[mode]), row), Type.I32)
    both = operation.pack([low, high])
    chosen = []
    for place in range(4):
        selector = builder.op(Op.LSHR, selectors, 4 * place)
        byte = builder.resize(builder.op(Op.LSHR, both, builder.op(Op.MUL, selector, 8)), Type.I8)
        spreads_sign = builder.op(Op.NE, builder.op(Op.AND, selector, 8), 0)
        chosen.append(builder.select(spreads_sign, builder.op(Op.ASHR, byte, 7), byte))
    return [operation.pack(chosen)]


def _look_up(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    (*inputs, table) = operation.integers(4)
    terms: list[Value] = []
    for row in range(8):
        literals = [x if row >> (2 - place) & 1 else builder.op(Op.XOR, x, -1) for place, x in enumerate(inputs)]
        term: Value = builder.op(Op.MUL, builder.op(Op.AND, builder.op(Op.LSHR, table, row), 1), -1)
        terms.append(reduce(lambda x, y: builder.op(Op.AND, x, y), literals, term))
    return [reduce(lambda x, y: builder.op(Op.OR, x, y), terms)]


def _unary(op: Op) -> Handler:
    return lambda operation: [operation.builder.op(op, *operation.integers(1))]


INSTRUCTIONS: dict[str, Handler] = {
    "not": lambda operation: [operation.builder.op(Op.XOR, operation.integers(1)[0], -1)],
    "cnot": lambda operation: [operation.builder.op(Op.EQ, operation.integers(1)[0], 0)],
    **{"popc": _unary(Op.POPCOUNT), "clz": _unary(Op.CLZ), "brev": _unary(Op.REVERSE)},
    **{"shl": _shift, "shr": _shift, "shf": _funnel_shift, "bmsk": _mask, "bfe": _extract, "bfi": _insert},
    **{"bfind": _find_highest, "fns": _find_nth, "prmt": _permute, "lop3": _look_up, "szext": _extend},
}
