"""Conversions, and the instructions that only floats have. A bfloat16 is computed with as a wider float."""

import math
from collections.abc import Callable, Sequence

from warpsafe.frontends import maths
from warpsafe.frontends.cuda.ptx.fp8 import from_byte, to_byte
from warpsafe.frontends.cuda.ptx.operation import Handler, PtxOperation, PtxType
from warpsafe.frontends.cuda.ptx.rounding import rounded
from warpsafe.frontends.llvm.arithmetic import reinterpret
from warpsafe.frontends.opencl.conversions import limits, saturate, to_float
from warpsafe.frontends.opencl.floats import SMALLEST_NORMAL
from warpsafe.ir import Builder, Constant, Op, Type, Value

ROUNDINGS = {"rn": "rte", "rz": "rtz", "rm": "rtn", "rp": "rtp"}
TO_INTEGRAL = {"rni": Op.RINT, "rzi": Op.TRUNC, "rmi": Op.FLOOR, "rpi": Op.CEIL}

Scalar = Callable[..., Value]  # of a builder and values


def widen(builder: Builder, bfloat: Value) -> Value:
    return builder.bitcast(builder.op(Op.SHL, builder.resize(bfloat, Type.I32), 16), Type.F32)


def to_bfloat(builder: Builder, x: Value, rounding: str = "rte", *, signed: bool = False) -> Value:
    if x.type is not Type.F32:
        # Rounding to the odd neighbour first keeps the second rounding right.
        below, above = (to_float(builder, x, Type.F32, toward, signed=signed) for toward in ("rtn", "rtp"))
        x = builder.select(builder.resize(builder.bitcast(below, Type.I32), Type.BOOL), below, above)
    bits = builder.bitcast(x, Type.I32)
    if rounding == "rte":
        carry = builder.op(Op.ADD, builder.op(Op.AND, builder.op(Op.LSHR, bits, 16), 1), 0x7FFF)
    else:
        if_negative = Constant(Type.I32, 0xFFFF if rounding == "rtn" else 0)
        if_positive = Constant(Type.I32, 0xFFFF if rounding == "rtp" else 0)
        carry = builder.select(builder.op(Op.SLT, bits, 0), if_negative, if_positive)
    upper = builder.resize(builder.op(Op.LSHR, builder.op(Op.ADD, bits, carry), 16), Type.I16)
    return builder.select(maths.isnan(builder, x), Constant(Type.I16, 0x7FFF), upper)


def real_rows(operation: PtxOperation, operands: Sequence[Value], *, flushes: bool) -> list[tuple[Value, ...]]:
    """The operands for each packed element, as the IR's floats."""
    builder = operation.builder

    def real(x: Value) -> Value:
        x = widen(builder, x) if operation.type.is_bfloat else x
        return _flush(builder, x) if flushes else x

    return list(zip(*([real(x) for x in operation.unpack(operand)] for operand in operands), strict=True))


def apply(operation: PtxOperation, count: int, function: Scalar) -> list[Value]:
    """An instruction of `count` floats, which `function` computes and rounds."""
    if not operation.type.is_float:
        raise operation.refusal()
    operation.take("rn", "approx", "full")
    builder = operation.builder
    flushes = bool(operation.take("ftz"))
    limit = operation.take("sat", "relu")
    results = []
    for row in real_rows(operation, operation.uniform(count), flushes=flushes):
        result = _limit(builder, function(builder, *row), limit)
        result = _flush(builder, result) if flushes else result
        results.append(to_bfloat(builder, result) if operation.type.is_bfloat else result)
    return [operation.pack(results)]


def arithmetic(operation: PtxOperation, count: int, op: Op, *, first: float | None = None) -> list[Value]:
    """An instruction that may round in any direction. `first` is an operand before those that it names."""
    rounding = ROUNDINGS[operation.take(*ROUNDINGS) or "rn"]

    def compute(builder: Builder, *row: Value) -> Value:
        if first is not None:
            row = (Constant.of(row[0].type, first), *row)
        return rounded(builder, op, rounding, *row)

    return apply(operation, count, compute)


def fused_multiply_add(operation: PtxOperation) -> list[Value]:
    if operation.type.element is Type.F32:
        return arithmetic(operation, 3, Op.FMA)

    def compute(builder: Builder, *row: Value) -> Value:
        if operation.type.is_bfloat:
            row = tuple(builder.emit(Op.F2F, Type.F64, x) for x in row)
        return builder.op(Op.FMA, *row)

    return apply(operation, 3, compute)


def extremum(operation: PtxOperation, op: Op) -> list[Value]:
    keeps_nan = operation.take("NaN")

    def compute(builder: Builder, x: Value, y: Value) -> Value:
        # Of equal numbers only zeros differ, and -0 is the lesser.
        integer = Type.integer(x.type.bits)
        tie = builder.op(Op.OR if op is Op.FMIN else Op.AND, builder.bitcast(x, integer), builder.bitcast(y, integer))
        result = builder.select(builder.op(Op.FEQ, x, y), builder.bitcast(tie, x.type), builder.op(op, x, y))
        if not keeps_nan:
            return result
        has_nan = builder.op(Op.OR, maths.isnan(builder, x), maths.isnan(builder, y))
        return builder.select(has_nan, Constant(x.type, x.type.mask >> 1), result)

    return apply(operation, 2, compute)


def _flush(builder: Builder, x: Value) -> Value:
    is_subnormal = builder.op(Op.FLT, maths.fabs(builder, x), SMALLEST_NORMAL[x.type])
    return builder.select(is_subnormal, maths.copysign(builder, Constant(x.type, 0), x), x)


def _limit(builder: Builder, x: Value, limit: str) -> Value:
    zero = Constant(x.type, 0)
    if limit == "sat":
        return builder.select(builder.op(Op.FLT, zero, x), builder.op(Op.FMIN, x, 1), zero)
    return builder.select(builder.op(Op.FLE, x, 0), zero, x) if limit else x


def _classify(operation: PtxOperation) -> Sequence[Value]:
    """Zero counts as a normal number."""
    if operation.type.register not in (Type.F32, Type.F64):
        raise operation.refusal()
    builder = operation.builder
    size = maths.fabs(operation.builder, *operation.uniform(1))
    is_finite = builder.op(Op.FLT, size, math.inf)
    is_number = builder.op(Op.FEQ, size, size)
    is_subnormal = builder.op(Op.AND, builder.op(Op.FNE, size, 0), builder.op(Op.FLT, size, SMALLEST_NORMAL[size.type]))
    classes = {
        "finite": is_finite,
        "infinite": builder.op(Op.XOR, is_number, is_finite),
        "number": is_number,
        "notanumber": operation.negation(is_number),
        "normal": builder.op(Op.XOR, is_finite, is_subnormal),
        "subnormal": is_subnormal,
    }
    return [classes[operation.require(*classes)]]


def to_tf32(builder: Builder, bits: Value, rounding: str) -> Value:
    """A single float whose lowest 13 bits are zero."""
    carry: Value = Constant(Type.I32, 0x1000 if rounding == "rna" else 0)
    if rounding == "rn":
        carry = builder.op(Op.ADD, builder.op(Op.AND, builder.op(Op.LSHR, bits, 13), 1), 0xFFF)
    rounded = builder.op(Op.AND, builder.op(Op.ADD, bits, carry), -1 << 13)
    return builder.select(
        maths.isnan(builder, builder.bitcast(bits, Type.F32)), Constant(Type.I32, 0x7FFFE000), rounded
    )


def _convert(operation: PtxOperation) -> Sequence[Value]:
    if operation.take("tf32"):
        return [to_tf32(operation.builder, operation.operands(Type.I32)[0], operation.require("rna", "rn", "rz"))]
    if pair := operation.take("e4m3x2", "e5m2x2"):
        return [_convert_bytes(operation, pair)]
    if len(operation.types) != 2 or operation.type.count > 1:
        raise operation.refusal()
    builder = operation.builder
    (target, source) = operation.types
    rounding = operation.take(*ROUNDINGS, *TO_INTEGRAL)
    limit = operation.take("sat", "relu")
    flushes = operation.take("ftz")
    results = []
    for x in reversed(operation.uniform(target.count)):
        x = widen(builder, x) if source.is_bfloat else x
        x = _flush(builder, x) if flushes and x.type is Type.F32 else x
        if rounding in TO_INTEGRAL and source.is_float:
            x = builder.op(TO_INTEGRAL[rounding], x)
        if target.is_float:
            x = _limit(builder, x, limit) if source.is_float else x
            results.append(_to_real(builder, x, target, ROUNDINGS.get(rounding, "rte"), signed=source.signed))
        elif source.is_float:
            results.append(builder.emit(Op.F2S if target.signed else Op.F2U, target.element, x))
        else:
            if limit:
                x = saturate(builder, x, limits(target.element, signed=target.signed), signed=source.signed)
            results.append(builder.resize(x, target.element, signed=source.signed))
    return [operation.pack(results)]


def _convert_bytes(operation: PtxOperation, pair: str) -> Value:
    """To or from two floats of eight bits."""
    builder = operation.builder
    other = operation.type
    kind = pair.removesuffix("x2")
    operation.require("rn")
    limit = operation.take("relu")
    if operation.opcode.endswith(pair):
        halves = reinterpret(builder, operation.operands(Type.I16), [Type.I8] * 2)
        numbers = [_limit(builder, from_byte(builder, each, kind), limit) for each in halves]
        return operation.pack([_to_real(builder, x, other, "rte", signed=False) for x in numbers])
    operation.require("satfinite")
    rows = real_rows(operation, operation.uniform(2 // other.count)[::-1], flushes=False)
    numbers = [_limit(builder, to_float(builder, x, Type.F32, None), limit) for row in rows for x in row]
    return operation.pack([to_byte(builder, x, kind) for x in numbers])


def _to_real(builder: Builder, x: Value, target: PtxType, rounding: str, *, signed: bool) -> Value:
    if target.is_bfloat:
        return to_bfloat(builder, x, rounding, signed=signed)
    return to_float(builder, x, target.element, rounding, signed=signed)


def _unary(function: Scalar) -> Handler:
    return lambda operation: apply(operation, 1, function)


def _direct(op: Op) -> Handler:
    return _unary(lambda builder, x: builder.op(op, x))


def _inverse_root(builder: Builder, x: Value) -> Value:
    root = builder.op(Op.SQRT, to_float(builder, x, Type.F64, None))
    return to_float(builder, builder.op(Op.FDIV, Constant.of(Type.F64, 1), root), x.type, None)


INSTRUCTIONS: dict[str, Handler] = {
    "cvt": _convert,
    "testp": _classify,
    "fma": fused_multiply_add,
    "rcp": lambda operation: arithmetic(operation, 1, Op.FDIV, first=1),
    "sqrt": lambda operation: arithmetic(operation, 1, Op.SQRT),
    "rsqrt": _unary(_inverse_root),
    "copysign": lambda operation: apply(operation, 2, lambda builder, sign, x: maths.copysign(builder, x, sign)),
    **{name: _direct(Op[name.upper()]) for name in ("sin", "cos", "tanh")},
    **{"ex2": _direct(Op.EXP2), "lg2": _direct(Op.LOG2)},
}
