"""The GLSL.std.450 instruction set."""

import math
from collections.abc import Sequence
from functools import partial

from warpsafe.frontends import maths
from warpsafe.frontends.spirv import arithmetic, bits, memory
from warpsafe.frontends.spirv.arithmetic import direct
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.body import Body, Handlers, Result
from warpsafe.frontends.spirv.composites import Vectors, columns
from warpsafe.frontends.spirv.problems import require
from warpsafe.frontends.textures import TexelFormat
from warpsafe.ir import Builder, Constant, Op, Type, Value

handlers = Handlers()

SAME_NAME = (
    *("Trunc", "Floor", "Ceil", "Sqrt", "Exp", "Exp2", "Log", "Log2", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan"),
    *("Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh"),
)
SAME_NAME_BINARY = ("Atan2", "Pow", "FMin", "FMax", "UMin", "UMax", "SMin", "SMax")
PACKINGS = {
    "Snorm4x8": "rgba8_snorm",
    "Unorm4x8": "rgba8",
    "Snorm2x16": "rg16_snorm",
    "Unorm2x16": "rg16",
    "Half2x16": "rg16f",
}


def _lowest_bit(builder: Builder, x: Value) -> Value:
    return builder.select(builder.op(Op.EQ, x, 0), Constant.of(x.type, -1), builder.op(Op.CTZ, x))


def _highest_bit(builder: Builder, x: Value) -> Value:
    return builder.op(Op.SUB, Constant(x.type, x.type.bits - 1), builder.op(Op.CLZ, x))


def _highest_signed_bit(builder: Builder, x: Value) -> Value:
    return _highest_bit(builder, builder.op(Op.XOR, x, builder.op(Op.ASHR, x, x.type.bits - 1)))


def _ldexp(builder: Builder, x: Value, exponent: Value) -> Value:
    return builder.op(Op.LDEXP, x, builder.resize(exponent, Type.I32, signed=True))


handlers.componentwise(
    1,
    **{name: direct(Op[name.upper()]) for name in SAME_NAME},
    Round=direct(Op.RINT),  # a half may go either way
    RoundEven=direct(Op.RINT),
    FAbs=maths.fabs,
    SAbs=lambda builder, x: builder.op(Op.SMAX, x, maths.negate(builder, x)),
    FSign=maths.sign,
    SSign=maths.sign,
    Fract=lambda builder, x: builder.op(Op.FSUB, x, builder.op(Op.FLOOR, x)),
    Radians=lambda builder, x: builder.op(Op.FMUL, x, math.pi / 180),
    Degrees=lambda builder, x: builder.op(Op.FMUL, x, 180 / math.pi),
    InverseSqrt=lambda builder, x: builder.op(Op.FDIV, Constant.of(x.type, 1), builder.op(Op.SQRT, x)),
)
handlers.componentwise(
    2,
    **{name: direct(Op[name.upper()]) for name in SAME_NAME_BINARY},
    NMin=direct(Op.FMIN),
    NMax=direct(Op.FMAX),
    Step=maths.step,
    Ldexp=_ldexp,
)
handlers.componentwise(
    3,
    FClamp=maths.clamp,
    NClamp=maths.clamp,
    UClamp=maths.clamp,
    SClamp=partial(maths.clamp, signed=True),
    FMix=maths.mix,
    SmoothStep=maths.smoothstep,
    Fma=direct(Op.FMA),
)
handlers("PackDouble2x32", "UnpackDouble2x32")(arithmetic.bitcast)

BIT_SEARCHES = {"FindILsb": _lowest_bit, "FindUMsb": _highest_bit, "FindSMsb": _highest_signed_bit}


@handlers(*BIT_SEARCHES)
def find_bit(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    type = body.result_shape(instruction).first.type
    search = BIT_SEARCHES[instruction.name]
    return [builder.resize(search(builder, x), type, signed=True) for x in body.scalars(instruction.operands[0])]


@handlers("Modf", "ModfStruct")
def modf(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    xs = body.scalars(instruction.operands[0])
    wholes = [builder.op(Op.TRUNC, x) for x in xs]
    rests = [builder.select(maths.isinf(builder, x), Constant(x.type, 0), builder.op(Op.FMOD, x, 1)) for x in xs]
    return _two_results(body, instruction, rests, wholes)


@handlers("Frexp", "FrexpStruct")
def frexp(body: Body, instruction: Instruction) -> Result:
    builder, operands = body.builder, instruction.operands
    fractions, exponents = zip(*(maths.frexp(builder, x) for x in body.scalars(operands[0])), strict=True)
    type = (body.pointer(operands[1]).shape if operands[1:] else body.result_shape(instruction)).types[-1]
    return _two_results(body, instruction, fractions, [builder.resize(x, type, signed=True) for x in exponents])


def _two_results(body: Body, instruction: Instruction, first: Sequence[Value], second: Sequence[Value]) -> Result:
    if instruction.name.endswith("Struct"):
        return [*first, *second]
    memory.write(body, body.pointer(instruction.operands[1]), second)
    return first


@handlers(*(f"Pack{name}" for name in PACKINGS))
def pack(body: Body, instruction: Instruction) -> Result:
    format = TexelFormat.named(PACKINGS[instruction.name.removeprefix("Pack")])
    return [bits.join(body.builder, format.encode(body.builder, body.scalars(instruction.operands[0])), Type.I32)]


@handlers(*(f"Unpack{name}" for name in PACKINGS))
def unpack(body: Body, instruction: Instruction) -> Result:
    format = TexelFormat.named(PACKINGS[instruction.name.removeprefix("Unpack")])
    cells = bits.split(body.builder, body.scalar(instruction.operands[0]), format.cells[0])
    return format.decode(body.builder, cells, Type.F32)[: len(cells)]


@handlers("Length")
def length(body: Body, instruction: Instruction) -> Result:
    return [maths.length(body.builder, body.scalars(instruction.operands[0]))]


@handlers("Distance")
def distance(body: Body, instruction: Instruction) -> Result:
    x, y = map(body.scalars, instruction.operands)
    return [maths.distance(body.builder, x, y)]


@handlers("Cross")
def cross(body: Body, instruction: Instruction) -> Result:
    x, y = map(body.scalars, instruction.operands)
    return maths.cross(body.builder, x, y)


@handlers("Normalize")
def normalize(body: Body, instruction: Instruction) -> Result:
    return maths.normalize(body.builder, body.scalars(instruction.operands[0]))


@handlers("FaceForward")
def face_forward(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    (normal, incident, reference) = map(body.scalars, instruction.operands)
    faces = builder.op(Op.FLT, maths.dot(builder, reference, incident), 0)
    return [builder.select(faces, x, maths.negate(builder, x)) for x in normal]


@handlers("Reflect")
def reflect(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    (incident, normal) = map(body.scalars, instruction.operands)
    scale = builder.op(Op.FMUL, maths.dot(builder, normal, incident), 2)
    return [builder.op(Op.FSUB, i, builder.op(Op.FMUL, scale, n)) for i, n in zip(incident, normal, strict=True)]


@handlers("Refract")
def refract(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    (incident, normal, (ratio,)) = map(body.scalars, instruction.operands)
    times, minus = partial(builder.op, Op.FMUL), partial(builder.op, Op.FSUB)
    cosine = maths.dot(builder, normal, incident)
    one = Constant.of(cosine.type, 1)
    ratio = builder.emit(Op.F2F, cosine.type, ratio)
    square = minus(one, times(times(ratio, ratio), minus(one, times(cosine, cosine))))
    scale = builder.op(Op.FADD, times(ratio, cosine), builder.op(Op.SQRT, square))
    reflects = builder.op(Op.FLT, square, 0)
    bent = [minus(times(ratio, i), times(scale, n)) for i, n in zip(incident, normal, strict=True)]
    return [builder.select(reflects, Constant(x.type, 0), x) for x in bent]


@handlers("Determinant")
def determinant(body: Body, instruction: Instruction) -> Result:
    return [_determinant(body.builder, _square_matrix(body, instruction))]


@handlers("MatrixInverse")
def inverse(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    matrix = _square_matrix(body, instruction)
    divisor = _determinant(builder, matrix)
    indices = range(len(matrix))
    return [builder.op(Op.FDIV, _cofactor(builder, matrix, j, i), divisor) for i in indices for j in indices]


def _square_matrix(body: Body, instruction: Instruction) -> Vectors:
    matrix = columns(body, instruction.operands[0])
    require(len(matrix) == len(matrix[0]), "it needs a square matrix")
    return matrix


def _determinant(builder: Builder, matrix: Vectors) -> Value:
    if len(matrix) == 1:
        return matrix[0][0]
    return maths.dot(builder, matrix[0], [_cofactor(builder, matrix, 0, row) for row in range(len(matrix))])


def _cofactor(builder: Builder, matrix: Vectors, column: int, row: int) -> Value:
    minor = [[*other[:row], *other[row + 1 :]] for index, other in enumerate(matrix) if index != column]
    value = _determinant(builder, minor)
    return maths.negate(builder, value) if (column + row) % 2 else value
