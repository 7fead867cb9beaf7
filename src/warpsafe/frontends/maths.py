"""Functions that several languages share, written out in the IR's scalar operations. A vector is a list of values."""

import math
from collections.abc import Sequence

from warpsafe.ir import Builder, Constant, Op, Type, Value

Vector = Sequence[Value]


def negate(builder: Builder, x: Value) -> Value:
    """Of an integer or a float."""
    if not x.type.is_float:
        return builder.op(Op.SUB, Constant(x.type, 0), x)
    return builder.bitcast(builder.op(Op.XOR, _bits(builder, x), _sign_bit(x)), x.type)


def fabs(builder: Builder, x: Value) -> Value:
    return builder.bitcast(builder.op(Op.AND, _bits(builder, x), _sign_bit(x) - 1), x.type)


def copysign(builder: Builder, magnitude: Value, signed: Value) -> Value:
    rest = builder.op(Op.AND, _bits(builder, magnitude), _sign_bit(magnitude) - 1)
    sign_bit = builder.op(Op.AND, _bits(builder, signed), _sign_bit(signed))
    return builder.bitcast(builder.op(Op.OR, rest, sign_bit), magnitude.type)


def signbit(builder: Builder, x: Value) -> Value:
    return builder.op(Op.SLT, _bits(builder, x), 0)


def isnan(builder: Builder, x: Value) -> Value:
    return builder.op(Op.FNE, x, x)


def isinf(builder: Builder, x: Value) -> Value:
    return builder.op(Op.FEQ, fabs(builder, x), math.inf)


def isfinite(builder: Builder, x: Value) -> Value:
    return builder.op(Op.FLT, fabs(builder, x), math.inf)


def clamp(builder: Builder, x: Value, low: Value, high: Value, *, signed: bool = False) -> Value:
    """Of floats, or of integers, which `signed` describes."""
    if x.type.is_float:
        larger, smaller = Op.FMAX, Op.FMIN
    else:
        larger, smaller = (Op.SMAX, Op.SMIN) if signed else (Op.UMAX, Op.UMIN)
    return builder.op(smaller, builder.op(larger, x, low), high)


def mix(builder: Builder, x: Value, y: Value, weight: Value) -> Value:
    """In GLSL's form, which is exact at both ends."""
    rest = builder.op(Op.FSUB, Constant.of(x.type, 1), weight)
    return builder.op(Op.FADD, builder.op(Op.FMUL, x, rest), builder.op(Op.FMUL, y, weight))


def step(builder: Builder, edge: Value, x: Value) -> Value:
    return builder.select(builder.op(Op.FLT, x, edge), Constant.of(x.type, 0), Constant.of(x.type, 1))


def smoothstep(builder: Builder, low: Value, high: Value, x: Value) -> Value:
    ratio = builder.op(Op.FDIV, builder.op(Op.FSUB, x, low), builder.op(Op.FSUB, high, low))
    t = clamp(builder, ratio, Constant.of(x.type, 0), Constant.of(x.type, 1))
    slope = builder.op(Op.FSUB, Constant.of(x.type, 3), builder.op(Op.FMUL, t, 2))
    return builder.op(Op.FMUL, builder.op(Op.FMUL, t, t), slope)


def sign(builder: Builder, x: Value) -> Value:
    """Of a signed integer or a float. A zero keeps its sign, and a NaN gives zero."""
    one = Constant.of(x.type, 1)
    if not x.type.is_float:
        return clamp(builder, x, Constant.of(x.type, -1), one, signed=True)
    unit = builder.select(builder.op(Op.FEQ, x, 0), x, copysign(builder, one, x))
    return builder.select(isnan(builder, x), Constant.of(x.type, 0), unit)


def frexp(builder: Builder, x: Value) -> tuple[Value, Value]:
    """The fraction, in [0.5, 1), and the I32 exponent. A zero, infinity or NaN gives itself and 0."""
    is_ordinary = builder.op(Op.AND, isfinite(builder, x), builder.op(Op.FNE, x, 0))
    exponent = builder.op(Op.ADD, builder.emit(Op.F2S, Type.I32, builder.op(Op.LOGB, x)), 1)
    exponent = builder.select(is_ordinary, exponent, Constant(Type.I32, 0))
    return builder.op(Op.LDEXP, x, negate(builder, exponent)), exponent


def dot(builder: Builder, x: Vector, y: Vector) -> Value:
    """Of floats or of integers."""
    add, multiply = (Op.FADD, Op.FMUL) if x[0].type.is_float else (Op.ADD, Op.MUL)
    total = builder.op(multiply, x[0], y[0])
    for left, right in zip(x[1:], y[1:], strict=True):
        total = builder.op(add, total, builder.op(multiply, left, right))
    return total


def cross(builder: Builder, x: Vector, y: Vector) -> list[Value]:
    """Three components, from the first three of each vector."""
    return [
        builder.op(Op.FSUB, builder.op(Op.FMUL, x[i], y[j]), builder.op(Op.FMUL, x[j], y[i]))
        for i, j in ((1, 2), (2, 0), (0, 1))
    ]


def length(builder: Builder, x: Vector) -> Value:
    return fabs(builder, x[0]) if len(x) == 1 else builder.op(Op.SQRT, dot(builder, x, x))


def distance(builder: Builder, x: Vector, y: Vector) -> Value:
    return length(builder, [builder.op(Op.FSUB, left, right) for left, right in zip(x, y, strict=True)])


def normalize(builder: Builder, x: Vector, *, keep_zero: bool = False) -> list[Value]:
    """A vector of zeros gives NaNs, as in GLSL, or with `keep_zero` itself, as in OpenCL."""
    norm = length(builder, x)
    if keep_zero:
        norm = builder.select(builder.op(Op.FEQ, norm, 0), Constant.of(norm.type, 1), norm)
    return [builder.op(Op.FDIV, component, norm) for component in x]


def _bits(builder: Builder, x: Value) -> Value:
    return builder.bitcast(x, Type.integer(x.type.bits))


def _sign_bit(x: Value) -> int:
    return 1 << (x.type.bits - 1)
