"""Cutting integers into fields, and joining them."""

from collections.abc import Sequence

from warpsafe.frontends.spirv.problems import require
from warpsafe.ir import Builder, Constant, Op, Type, Value


def word(number: int) -> Constant:
    return Constant.of(Type.I32, number)


def invert(builder: Builder, x: Value) -> Value:
    return builder.op(Op.XOR, x, -1)


def fold(builder: Builder, op: Op, values: Sequence[Value]) -> Value:
    total = values[0]
    for value in values[1:]:
        total = builder.op(op, total, value)
    return total


def low_bits(builder: Builder, type: Type, count: Value) -> Value:
    """A mask of `count` ones. The count may be the whole width, by which the IR does not shift."""
    partial = builder.op(Op.SUB, builder.op(Op.SHL, Constant(type, 1), count), 1)
    return builder.select(builder.op(Op.ULT, count, type.bits), partial, Constant.of(type, -1))


def join(builder: Builder, parts: Sequence[Value], type: Type) -> Value:
    """The bits of `parts`, the first lowest, as one value."""
    width = parts[0].type.bits
    require(width * len(parts) == type.bits, "it casts between types of two sizes")
    if len(parts) == 1:
        return builder.bitcast(parts[0], type)
    widened = [builder.resize(builder.bitcast(part, Type.integer(width)), Type.integer(type.bits)) for part in parts]
    shifted = [builder.op(Op.SHL, part, width * index) for index, part in enumerate(widened)]
    return builder.bitcast(fold(builder, Op.OR, shifted), type)


def split(builder: Builder, whole: Value, type: Type) -> list[Value]:
    """The inverse of `join`."""
    bits = builder.bitcast(whole, Type.integer(whole.type.bits))
    shifted = [builder.op(Op.LSHR, bits, shift) for shift in range(0, whole.type.bits, type.bits)]
    return [builder.bitcast(builder.resize(part, Type.integer(type.bits)), type) for part in shifted]


def choose(builder: Builder, index: Value, choices: Sequence[Value], otherwise: Value) -> Value:
    """`choices[index]`, or `otherwise` if there is none."""
    if isinstance(index, Constant):
        return choices[index.bits] if index.bits < len(choices) else otherwise
    for number, choice in enumerate(choices):
        otherwise = builder.select(builder.op(Op.EQ, index, number), choice, otherwise)
    return otherwise
