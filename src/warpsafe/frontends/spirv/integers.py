"""The integer instructions that SPIR-V defines only for some operands. Direct3D and WGSL define them for all."""

from warpsafe.frontends.spirv import bits
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.body import Body, Handlers, Result, components
from warpsafe.frontends.spirv.promises import ZeroDivisor
from warpsafe.ir import Builder, Constant, Op, Type, Value

handlers = Handlers()

DIVISIONS = {"UDiv": Op.UDIV, "SDiv": Op.SDIV, "UMod": Op.UREM, "SRem": Op.SREM, "SMod": Op.SREM}
SHIFTS = {"ShiftLeftLogical": Op.SHL, "ShiftRightLogical": Op.LSHR, "ShiftRightArithmetic": Op.ASHR}
FROM_FLOATS = {"ConvertFToU": Op.F2U, "ConvertFToS": Op.F2S}


@handlers(*DIVISIONS)
def divide(body: Body, instruction: Instruction) -> Result:
    return [_divide(body, instruction.name, x, y) for x, y in components(body, instruction.operands)]


@handlers(*SHIFTS)
def shift(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    results = []
    for x, count in components(body, instruction.operands):
        result = builder.op(SHIFTS[instruction.name], x, count)
        width = x.type.bits
        is_short = isinstance(count, Constant) and count.bits < width
        if not (is_short or body.promises.defines_integers):
            is_long = builder.op(Op.ULE, Constant(count.type, width), count)
            result = builder.undefined_if(is_long, result, f"shifts by {width} bits or more, or by a negative count")
        results.append(result)
    return results


@handlers("BitFieldInsert")
def insert_field(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    results = []
    for base, field, offset, count in components(body, instruction.operands):
        mask = builder.op(Op.SHL, bits.low_bits(builder, base.type, count), offset)
        kept = builder.op(Op.AND, base, bits.invert(builder, mask))
        result = builder.op(Op.OR, kept, builder.op(Op.AND, builder.op(Op.SHL, field, offset), mask))
        results.append(_if_field_fits(body, result, offset, count))
    return results


@handlers("BitFieldSExtract", "BitFieldUExtract")
def extract_field(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    results = []
    for base, offset, count in components(body, instruction.operands):
        field = builder.op(Op.AND, builder.op(Op.LSHR, base, offset), bits.low_bits(builder, base.type, count))
        if instruction.name == "BitFieldSExtract":
            spare = builder.op(Op.SUB, Constant(count.type, base.type.bits), count)
            field = builder.op(Op.ASHR, builder.op(Op.SHL, field, spare), spare)
        results.append(_if_field_fits(body, field, offset, count))
    return results


@handlers(*FROM_FLOATS)
def from_float(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    op = FROM_FLOATS[instruction.name]
    type = body.result_shape(instruction).first.type
    results = []
    for x in body.scalars(instruction.operands[0]):
        result = builder.emit(op, type, x)
        if not body.promises.defines_integers:
            is_outside = bits.invert(builder, _fits(builder, x, type, signed=op is Op.F2S))
            result = builder.undefined_if(is_outside, result, "converts a float to an integer type that cannot hold it")
        results.append(result)
    return results


def _divide(body: Body, name: str, x: Value, y: Value) -> Value:
    builder = body.builder
    op = DIVISIONS[name]
    result: Value = builder.op(op, x, y)
    if name == "SMod":
        result = _with_sign_of(builder, result, y)
    if not (isinstance(y, Constant) and y.bits):
        result = _unless_by_zero(body, op, x, y, result)
    if body.promises.defines_integers:
        return result
    if op is Op.SREM:
        is_negative = builder.op(Op.SLT, builder.op(Op.OR, x, y), 0)
        return builder.undefined_if(is_negative, result, "takes a remainder with a negative operand")
    if op is Op.SDIV and not (isinstance(y, Constant) and y.signed != -1):
        overflows = builder.op(Op.AND, builder.op(Op.EQ, x, 1 << (x.type.bits - 1)), builder.op(Op.EQ, y, -1))
        return builder.undefined_if(overflows, result, "divides the least integer by -1")
    return result


def _unless_by_zero(body: Body, op: Op, x: Value, y: Value, result: Value) -> Value:
    builder = body.builder
    is_zero = builder.op(Op.EQ, y, 0)
    match body.promises.zero_divisor:
        case ZeroDivisor.UNDEFINED:
            return builder.undefined_if(is_zero, result, "divides by zero")
        case ZeroDivisor.DIVIDEND:
            return builder.select(is_zero, x, result) if op in (Op.UDIV, Op.SDIV) else result
        case ZeroDivisor.ALL_ONES:
            ones: Value = Constant.of(x.type, -1)
            if op in (Op.SDIV, Op.SREM):  # Direct3D divides the magnitudes, and then restores the sign
                ones = builder.select(builder.op(Op.SLT, x, 0), Constant(x.type, 1), ones)
            return builder.select(is_zero, ones, result)


def _with_sign_of(builder: Builder, rest: Value, divisor: Value) -> Value:
    signs_differ = builder.op(Op.SLT, builder.op(Op.XOR, rest, divisor), 0)
    wraps = builder.op(Op.AND, signs_differ, builder.op(Op.NE, rest, 0))
    return builder.select(wraps, builder.op(Op.ADD, rest, divisor), rest)


def _if_field_fits(body: Body, result: Value, offset: Value, count: Value) -> Value:
    if body.promises.defines_integers:
        return result
    builder, width = body.builder, result.type.bits
    end = builder.op(Op.ADD, builder.resize(offset, Type.I64), builder.resize(count, Type.I64))
    is_outside = builder.op(Op.ULT, Constant(Type.I64, width), end)
    return builder.undefined_if(is_outside, result, f"names a bit field that does not lie within {width} bits")


def _fits(builder: Builder, x: Value, type: Type, *, signed: bool) -> Value:
    """Whether the integer type holds the float's whole part. It holds no NaN."""
    whole = builder.op(Op.TRUNC, builder.emit(Op.F2F, Type.F32, x) if x.type is Type.F16 else x)
    limit = 2.0 ** (type.bits - signed)
    is_above_least = builder.op(Op.FLE, Constant.of(whole.type, -limit if signed else 0), whole)
    return builder.op(Op.AND, is_above_least, builder.op(Op.FLT, whole, limit))
