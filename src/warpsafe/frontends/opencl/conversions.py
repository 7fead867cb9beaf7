"""The convert_* functions, with saturation and rounding modes."""

import math
import re
from collections.abc import Sequence

from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.ir import Builder, Op, Type, Value

CONVERT = re.compile(r"convert_(u?)[a-z]+\d*(_sat)?(?:_(rt[ezpn]))?")
TO_INTEGRAL = {"rte": Op.RINT, "rtp": Op.CEIL, "rtn": Op.FLOOR}


def lower(call: BuiltinCall) -> Sequence[Value] | None:
    match = CONVERT.fullmatch(call.name)
    if not match:
        return None
    builder = call.builder
    type = call.result[0]
    signed = not match[1]
    rounding = match[3]

    def convert(x: Value) -> Value:
        if type.is_float:
            return to_float(builder, x, type, rounding, signed=call.signed)
        if x.type.is_float:
            whole = builder.op(TO_INTEGRAL[rounding], x) if rounding in TO_INTEGRAL else x
            return builder.emit(Op.F2S if signed else Op.F2U, type, whole)
        if match[2]:
            x = saturate(builder, x, limits(type, signed=signed), signed=call.signed)
        return builder.resize(x, type, signed=call.signed)

    return [convert(x) for x in call.args[0]]


def limits(type: Type, *, signed: bool) -> tuple[int, int]:
    return (-(type.mask >> 1) - 1, type.mask >> 1) if signed else (0, type.mask)


def saturate(builder: Builder, x: Value, bounds: tuple[int, int], *, signed: bool) -> Value:
    (low, high) = bounds
    (lowest, highest) = limits(x.type, signed=signed)
    if low > lowest:
        x = builder.op(Op.SMAX, x, low)
    return builder.op(Op.SMIN if signed else Op.UMIN, x, high) if high < highest else x


def to_float(builder: Builder, x: Value, type: Type, rounding: str | None, *, signed: bool = False) -> Value:
    if x.type is type:
        return x
    from_integer = Op.S2F if signed else Op.U2F
    nearest = builder.emit(Op.F2F if x.type.is_float else from_integer, type, x)
    if rounding in (None, "rte"):
        return nearest
    return redirect(builder, nearest, *_errors(builder, x, nearest, signed=signed), rounding)


def redirect(builder: Builder, nearest: Value, too_low: Value, too_high: Value, rounding: str) -> Value:
    """Steps back by one unit where rounding to nearest went the wrong way."""
    type = nearest.type
    bits = builder.bitcast(nearest, Type.integer(type.bits))
    is_negative = builder.op(Op.SLT, bits, 0)
    if rounding == "rtz":
        return builder.bitcast(_step(builder, bits, builder.select(is_negative, too_low, too_high), Op.SUB), type)
    is_wrong, outward, inward = (too_low, Op.ADD, Op.SUB) if rounding == "rtp" else (too_high, Op.SUB, Op.ADD)
    stepped = builder.select(
        is_negative, _step(builder, bits, is_wrong, inward), _step(builder, bits, is_wrong, outward)
    )
    return builder.bitcast(stepped, type)


def _step(builder: Builder, bits: Value, condition: Value, op: Op) -> Value:
    return builder.op(op, bits, builder.resize(condition, bits.type))


def _errors(builder: Builder, x: Value, rounded: Value, *, signed: bool) -> tuple[Value, Value]:
    """Whether `rounded` is less than `x`, and whether it is greater."""
    if x.type.is_float:
        back = builder.emit(Op.F2F, x.type, rounded)
        return builder.op(Op.FLT, back, x), builder.op(Op.FLT, x, back)
    back = builder.emit(Op.F2S if signed else Op.F2U, x.type, rounded)
    less = Op.SLT if signed else Op.ULT
    # Converting back saturates, which hides a value that was rounded out of the integer's range.
    below = builder.op(Op.FEQ, rounded, -math.inf)
    within = builder.op(Op.FLT, rounded, float(limits(x.type, signed=signed)[1] + 1))
    too_low = builder.op(Op.OR, builder.op(less, back, x), below)
    return too_low, builder.op(Op.OR, builder.op(less, x, back), builder.op(Op.XOR, within, 1))
