"""Floats of eight bits, to and from single floats."""

from warpsafe.frontends import maths
from warpsafe.ir import Builder, Constant, Op, Type, Value

FORMATS = {"e4m3": (3, 7, 448), "e5m2": (2, 15, 57344)}  # the bits of the fraction, the bias, and the largest number


def from_byte(builder: Builder, byte: Value, kind: str) -> Value:
    """e5m2 is the upper byte of a half. e4m3 has an exponent of one bit less, no infinity, and one NaN of each sign."""
    bits = builder.op(Op.SHL, builder.resize(byte, Type.I16), 8)
    if kind == "e5m2":
        return builder.emit(Op.F2F, Type.F32, builder.bitcast(bits, Type.F16))
    half = builder.bitcast(builder.op(Op.AND, builder.op(Op.ASHR, bits, 1), 0xBFFF), Type.F16)
    number = builder.op(Op.FMUL, builder.emit(Op.F2F, Type.F32, half), 256)
    is_nan = builder.op(Op.EQ, builder.op(Op.AND, byte, 0x7F), 0x7F)
    return builder.select(is_nan, Constant(Type.F32, 0x7FFFFFFF), number)


def to_byte(builder: Builder, x: Value, kind: str) -> Value:
    """The nearest finite one, with ties to even."""
    fraction, bias, largest = FORMATS[kind]
    size = builder.op(Op.FMIN, maths.fabs(builder, x), largest)
    dropped = 23 - fraction
    bits = builder.op(Op.SUB, builder.bitcast(size, Type.I32), 127 - bias << 23)
    carry = builder.op(Op.ADD, builder.op(Op.AND, builder.op(Op.LSHR, bits, dropped), 1), (1 << dropped - 1) - 1)
    normal = builder.op(Op.LSHR, builder.op(Op.ADD, bits, carry), dropped)
    subnormal = builder.emit(Op.F2U, Type.I32, builder.op(Op.RINT, builder.op(Op.FMUL, size, 1 << bias - 1 + fraction)))
    code = builder.select(builder.op(Op.FLT, size, 2 ** (1 - bias)), subnormal, normal)
    sign = builder.op(Op.AND, builder.op(Op.LSHR, builder.bitcast(x, Type.I32), 24), 0x80)
    byte = builder.resize(builder.op(Op.OR, code, sign), Type.I8)
    return builder.select(maths.isnan(builder, x), Constant(Type.I8, 0x7F), byte)
