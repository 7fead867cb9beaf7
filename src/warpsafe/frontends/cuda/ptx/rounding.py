"""Arithmetic that rounds in a chosen direction: the nearest result, and one step back where it is on the wrong side."""

from warpsafe.frontends import maths
from warpsafe.frontends.opencl.conversions import redirect, to_float
from warpsafe.ir import Builder, Op, Type, Value


def rounded(builder: Builder, op: Op, rounding: str, *operands: Value) -> Value:
    """`op` is one of the four basic operations, a square root, or the FMA of single floats."""
    if rounding == "rte":
        return builder.op(op, *operands)
    if op is Op.FMA:  # a double holds the product exactly, and rounding twice in one direction does no harm
        *factors, addend = (builder.emit(Op.F2F, Type.F64, each) for each in operands)
        return to_float(builder, _sum(builder, rounding, builder.op(Op.FMUL, *factors), addend), Type.F32, rounding)
    x, y = operands[0], operands[-1]
    if op in (Op.FADD, Op.FSUB):
        return _sum(builder, rounding, x, y if op is Op.FADD else maths.negate(builder, y))
    nearest = builder.op(op, *operands)
    if op is Op.FMUL:
        too_high, too_low = _compare_product(builder, x, y, nearest)
    elif op is Op.FDIV:
        dividend = builder.select(maths.signbit(builder, y), maths.negate(builder, x), x)
        too_low, too_high = _compare_product(builder, nearest, maths.fabs(builder, y), dividend)
    else:
        too_low, too_high = _compare_product(builder, nearest, maths.fabs(builder, nearest), x)
    return redirect(builder, nearest, too_low, too_high, rounding)


def _sum(builder: Builder, rounding: str, x: Value, y: Value) -> Value:
    if rounding == "rtn":  # so that x - x is -0, as IEEE 754 has it
        return maths.negate(builder, _sum(builder, "rtp", maths.negate(builder, x), maths.negate(builder, y)))
    nearest = builder.op(Op.FADD, x, y)
    is_smaller = builder.op(Op.FLT, maths.fabs(builder, x), maths.fabs(builder, y))
    small = builder.select(is_smaller, x, y)
    large = builder.select(is_smaller, y, x)
    added = builder.op(Op.FSUB, nearest, large)  # exactly (Dekker, 1971)
    return redirect(builder, nearest, builder.op(Op.FLT, added, small), builder.op(Op.FLT, small, added), rounding)


def _compare_product(builder: Builder, x: Value, y: Value, z: Value) -> tuple[Value, Value]:
    """Whether the exact product is below `z`, and whether above. A difference that underflows keeps its sign."""
    excess = builder.op(Op.FMA, x, y, maths.negate(builder, z))
    lack = builder.op(Op.FMA, maths.negate(builder, x), y, z)
    is_number = builder.op(Op.FEQ, excess, excess)
    is_less, is_greater = (builder.op(Op.AND, is_number, maths.signbit(builder, each)) for each in (excess, lack))
    return is_less, is_greater
