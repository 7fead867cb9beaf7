"""Building vectors, matrices, arrays and structs, taking them apart, and the products of matrices."""

from collections.abc import Sequence

from warpsafe.frontends import maths
from warpsafe.frontends.spirv import bits
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.body import Body, Handlers, Result
from warpsafe.frontends.spirv.problems import require
from warpsafe.frontends.spirv.shapes import Cooperative, Matrix, Shape
from warpsafe.ir import Builder, Constant, Op, Type, Value

handlers = Handlers()

UNDEFINED_COMPONENT = 0xFFFFFFFF

Vectors = Sequence[Sequence[Value]]


def undefined(builder: Builder, type: Type) -> Value:
    return builder.undefined_if(Constant(Type.BOOL, 1), Constant(type, 0), "takes a value that was never set")


def component(builder: Builder, vector: Sequence[Value], index: Value) -> Value:
    chosen = bits.choose(builder, index, vector, Constant(vector[0].type, 0))
    if isinstance(index, Constant) and index.bits < len(vector):
        return chosen
    return _unless_outside(builder, chosen, index, len(vector))


@handlers("Undef")
def unset(body: Body, instruction: Instruction) -> Result:
    return [undefined(body.builder, type) for type in body.result_shape(instruction).types]


@handlers("ConstantNull")
def zeros(body: Body, instruction: Instruction) -> Result:
    return [Constant(type, 0) for type in body.result_shape(instruction).types]


@handlers("CopyObject")
def copy(body: Body, instruction: Instruction) -> Result:
    return body.operand(instruction.operands[0])


@handlers("CompositeConstruct", "ConstantComposite", "SpecConstantComposite", "CopyLogical")
def construct(body: Body, instruction: Instruction) -> Result:
    shape = body.result_shape(instruction)
    count = len(shape.types)
    parts = [body.scalars(id) for id in instruction.operands]
    if isinstance(shape, Cooperative):  # one scalar fills it
        parts *= count
    require(sum(map(len, parts)) == count, "its parts do not make up its type")
    return [scalar for part in parts for scalar in part]


@handlers("CompositeConstructReplicateEXT", "ConstantCompositeReplicateEXT", "SpecConstantCompositeReplicateEXT")
def replicate(body: Body, instruction: Instruction) -> Result:
    part = body.scalars(instruction.operands[0])
    return [part[index % len(part)] for index in range(len(body.result_shape(instruction).types))]


@handlers("CompositeExtract")
def extract(body: Body, instruction: Instruction) -> Result:
    whole = body.data(instruction.operands[0])
    return whole.scalars[_locate(whole.shape, instruction.operands[1:])]


@handlers("CompositeInsert")
def insert(body: Body, instruction: Instruction) -> Result:
    part = body.scalars(instruction.operands[0])
    whole = body.data(instruction.operands[1])
    scalars = list(whole.scalars)
    scalars[_locate(whole.shape, instruction.operands[2:])] = part
    return scalars


@handlers("VectorShuffle")
def swizzle(body: Body, instruction: Instruction) -> Result:
    first, second, *indices = instruction.operands
    scalars = [*body.scalars(first), *body.scalars(second)]
    return [undefined(body.builder, scalars[0].type) if at == UNDEFINED_COMPONENT else scalars[at] for at in indices]


@handlers("VectorExtractDynamic")
def extract_dynamic(body: Body, instruction: Instruction) -> Result:
    vector = body.scalars(instruction.operands[0])
    index = body.scalar(instruction.operands[1])
    return [component(body.builder, vector, index)]


@handlers("VectorInsertDynamic")
def insert_dynamic(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    vector = body.scalars(instruction.operands[0])
    new, index = map(body.scalar, instruction.operands[1:])
    changed = [builder.select(builder.op(Op.EQ, index, number), new, old) for number, old in enumerate(vector)]
    return [_unless_outside(builder, x, index, len(vector)) for x in changed]


@handlers("Transpose")
def transpose(body: Body, instruction: Instruction) -> Result:
    return [scalar for row in _rows(body, instruction.operands[0]) for scalar in row]


@handlers("Dot", "VectorTimesMatrix")
def vector_times(body: Body, instruction: Instruction) -> Result:
    left, right = instruction.operands
    return [maths.dot(body.builder, body.scalars(left), column) for column in columns(body, right)]


@handlers("MatrixTimesVector", "MatrixTimesMatrix")
def matrix_times(body: Body, instruction: Instruction) -> Result:
    left, right = instruction.operands
    return [maths.dot(body.builder, row, column) for column in columns(body, right) for row in _rows(body, left)]


@handlers("OuterProduct")
def outer_product(body: Body, instruction: Instruction) -> Result:
    (left,), (right,) = (columns(body, id) for id in instruction.operands)
    return [body.builder.op(Op.FMUL, x, y) for y in right for x in left]


def columns(body: Body, id: int) -> Vectors:
    """Of a matrix, or of a vector, which is one column."""
    data = body.data(id)
    height = data.shape.element.count if isinstance(data.shape, Matrix) else len(data.scalars)
    require(height <= 4, "it needs a vector or a matrix")
    return [data.scalars[start : start + height] for start in range(0, len(data.scalars), height)]


def _unless_outside(builder: Builder, value: Value, index: Value, length: int) -> Value:
    is_outside = builder.op(Op.ULE, Constant(index.type, length), index)
    return builder.undefined_if(is_outside, value, f"uses an index outside a vector of {length}")


def _rows(body: Body, id: int) -> Vectors:
    return list(zip(*columns(body, id), strict=True))


def _locate(shape: Shape, indices: Sequence[int]) -> slice:
    start = 0
    for index in indices:
        shape, before = shape.part(index)
        start += before
    return slice(start, start + shape.count)
