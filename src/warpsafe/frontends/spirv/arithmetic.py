"""The core instructions that work component by component: arithmetic, logic, comparisons and conversions."""

from collections.abc import Callable

from warpsafe.frontends import maths
from warpsafe.frontends.spirv import bits
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.body import Body, Handlers, Result, components
from warpsafe.ir import Builder, Constant, Op, Type, Value

handlers = Handlers()

Function = Callable[..., Value]

CONVERSIONS = {"ConvertSToF": Op.S2F, "ConvertUToF": Op.U2F}
SMALLEST_NORMAL_HALF = 2.0**-14


def direct(op: Op) -> Function:
    return lambda builder, *args: builder.op(op, *args)


def _swapped(op: Op) -> Function:
    return lambda builder, x, y: builder.op(op, y, x)


def _negated(function: Function) -> Function:
    return lambda builder, x, y: bits.invert(builder, function(builder, x, y))


def _less_or_greater(builder: Builder, x: Value, y: Value) -> Value:
    return builder.op(Op.OR, builder.op(Op.FLT, x, y), builder.op(Op.FLT, y, x))


def _float_modulo(builder: Builder, x: Value, y: Value) -> Value:
    return builder.op(Op.FSUB, x, builder.op(Op.FMUL, y, builder.op(Op.FLOOR, builder.op(Op.FDIV, x, y))))


def _quantize(builder: Builder, x: Value) -> Value:
    rounded = builder.emit(Op.F2F, x.type, builder.emit(Op.F2F, Type.F16, x))
    is_tiny = builder.op(Op.FLT, maths.fabs(builder, x), SMALLEST_NORMAL_HALF)
    return builder.select(is_tiny, maths.copysign(builder, Constant(x.type, 0), x), rounded)


handlers.componentwise(
    1,
    SNegate=maths.negate,
    FNegate=maths.negate,
    Not=bits.invert,
    LogicalNot=bits.invert,
    BitReverse=direct(Op.REVERSE),
    IsNan=maths.isnan,
    IsInf=maths.isinf,
    QuantizeToF16=_quantize,
)
handlers.componentwise(
    2,
    IAdd=direct(Op.ADD),
    ISub=direct(Op.SUB),
    IMul=direct(Op.MUL),
    FAdd=direct(Op.FADD),
    FSub=direct(Op.FSUB),
    FMul=direct(Op.FMUL),
    FDiv=direct(Op.FDIV),
    FRem=direct(Op.FMOD),
    FMod=_float_modulo,
    VectorTimesScalar=direct(Op.FMUL),
    MatrixTimesScalar=direct(Op.FMUL),
    BitwiseAnd=direct(Op.AND),
    BitwiseOr=direct(Op.OR),
    BitwiseXor=direct(Op.XOR),
    LogicalAnd=direct(Op.AND),
    LogicalOr=direct(Op.OR),
    LogicalEqual=direct(Op.EQ),
    LogicalNotEqual=direct(Op.NE),
    IEqual=direct(Op.EQ),
    INotEqual=direct(Op.NE),
    ULessThan=direct(Op.ULT),
    ULessThanEqual=direct(Op.ULE),
    UGreaterThan=_swapped(Op.ULT),
    UGreaterThanEqual=_swapped(Op.ULE),
    SLessThan=direct(Op.SLT),
    SLessThanEqual=direct(Op.SLE),
    SGreaterThan=_swapped(Op.SLT),
    SGreaterThanEqual=_swapped(Op.SLE),
    FOrdEqual=direct(Op.FEQ),
    FOrdNotEqual=_less_or_greater,
    FOrdLessThan=direct(Op.FLT),
    FOrdLessThanEqual=direct(Op.FLE),
    FOrdGreaterThan=_swapped(Op.FLT),
    FOrdGreaterThanEqual=_swapped(Op.FLE),
    FUnordEqual=_negated(_less_or_greater),
    FUnordNotEqual=direct(Op.FNE),
    FUnordLessThan=_negated(_swapped(Op.FLE)),
    FUnordLessThanEqual=_negated(_swapped(Op.FLT)),
    FUnordGreaterThan=_negated(direct(Op.FLE)),
    FUnordGreaterThanEqual=_negated(direct(Op.FLT)),
    ExpectKHR=lambda builder, value, expected: value,
)
handlers.componentwise(
    3,
    Select=lambda builder, condition, x, y: builder.select(condition, x, y),
    FmaKHR=direct(Op.FMA),
)


@handlers(*CONVERSIONS, "FConvert")
def convert(body: Body, instruction: Instruction) -> Result:
    op = CONVERSIONS.get(instruction.name, Op.F2F)
    type = body.result_shape(instruction).first.type
    return [body.builder.emit(op, type, x) for x in body.scalars(instruction.operands[0])]


@handlers("UConvert", "SConvert")
def resize(body: Body, instruction: Instruction) -> Result:
    type = body.result_shape(instruction).first.type
    signed = instruction.name == "SConvert"
    return [body.builder.resize(x, type, signed=signed) for x in body.scalars(instruction.operands[0])]


@handlers("Bitcast")
def bitcast(body: Body, instruction: Instruction) -> Result:
    type = body.result_shape(instruction).first.type
    scalars = body.scalars(instruction.operands[0])
    if type.bits < scalars[0].type.bits:
        return [part for whole in scalars for part in bits.split(body.builder, whole, type)]
    step = type.bits // scalars[0].type.bits
    return [bits.join(body.builder, scalars[start : start + step], type) for start in range(0, len(scalars), step)]


@handlers("BitCount")
def count_bits(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    type = body.result_shape(instruction).first.type
    return [builder.resize(builder.op(Op.POPCOUNT, x), type) for x in body.scalars(instruction.operands[0])]


@handlers("Any", "All")
def any_or_all(body: Body, instruction: Instruction) -> Result:
    op = Op.OR if instruction.name == "Any" else Op.AND
    return [bits.fold(body.builder, op, body.scalars(instruction.operands[0]))]


@handlers("IAddCarry", "ISubBorrow")
def add_with_carry(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    adds = instruction.name == "IAddCarry"
    results, carries = [], []
    for x, y in components(body, instruction.operands):
        results.append(builder.op(Op.ADD if adds else Op.SUB, x, y))
        carries.append(builder.resize(builder.op(Op.ULT, results[-1] if adds else x, y), x.type))
    return [*results, *carries]


@handlers("UMulExtended", "SMulExtended")
def multiply_extended(body: Body, instruction: Instruction) -> Result:
    high = Op.UMULHI if instruction.name == "UMulExtended" else Op.SMULHI
    pairs = components(body, instruction.operands)
    return [body.builder.op(op, x, y) for op in (Op.MUL, high) for x, y in pairs]


@handlers("SDot", "UDot", "SUDot", "SDotAccSat", "UDotAccSat", "SUDotAccSat")
def integer_dot(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    name = instruction.name
    type = body.result_shape(instruction).first.type

    def widened(id: int, signed: bool) -> list[Value]:
        scalars = body.scalars(id)
        unpacked = bits.split(builder, scalars[0], Type.I8) if len(scalars) == 1 else scalars
        return [builder.resize(x, type, signed=signed) for x in unpacked]

    signed = name.startswith("S")
    total = maths.dot(
        builder, widened(instruction.operands[0], signed), widened(instruction.operands[1], name.startswith("SD"))
    )
    if name.endswith("AccSat"):
        total = _add_saturating(builder, total, body.scalar(instruction.operands[2]), signed=signed)
    return [total]


def _add_saturating(builder: Builder, x: Value, y: Value, *, signed: bool) -> Value:
    total = builder.op(Op.ADD, x, y)
    if not signed:
        return builder.select(builder.op(Op.ULT, total, x), Constant.of(x.type, -1), total)
    overflows = builder.op(Op.NE, builder.op(Op.SLT, total, x), builder.op(Op.SLT, y, 0))
    limit = builder.op(Op.XOR, builder.op(Op.ASHR, y, x.type.bits - 1), x.type.mask >> 1)
    return builder.select(overflows, limit, total)
