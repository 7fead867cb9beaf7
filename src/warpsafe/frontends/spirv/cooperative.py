"""Cooperative matrices, as SPV_KHR_cooperative_matrix defines them. They order no memory.

Which lane holds which element is the device's choice. Here element `e` is in slot `e / size` of lane `(e - 5) % size`,
so that a shader which counts on reading back what it stored meets another lane's store. A's elements are numbered down
its columns, and the others' along their rows; then all lanes want the same slot at each step of a product.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from warpsafe.frontends.spirv import checks, memory
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.body import Body, Handlers, Result
from warpsafe.frontends.spirv.operands import Pointer
from warpsafe.frontends.spirv.problems import DamagedError, not_modelled
from warpsafe.frontends.spirv.shapes import Cooperative, Shape
from warpsafe.ir import Address, Breach, Builder, Constant, Op, Reduction, Rule, Space, Type, Value, Variable

handlers = Handlers()

SKEW = 5
COLUMN_MAJOR = 1
MOST_ALIGNED = 16
A_SIGNED, B_SIGNED, C_SIGNED, RESULT_SIGNED, SATURATES = (1 << bit for bit in range(5))
ZERO = Constant(Type.I32, 0)
UNCHECKED_SHAPE = (
    "{}: not checked: whether a device has cooperative matrices of {} with these types, which only its driver can say"
)
PARTIAL = Breach(Rule.WHOLE_SUBGROUP, "uses a cooperative matrix without its whole subgroup")


class Slots:
    """A lane's part of a matrix, in memory, since only the device knows how many slots are in use."""

    def __init__(self, builder: Builder, shape: Cooperative, scalars: Sequence[Value] = ()) -> None:
        self._builder = builder
        self.shape = shape
        self._start = Address(Variable("a cooperative matrix", Space.PRIVATE, shape.size, checked=False))
        for index, scalar in enumerate(scalars):
            builder.store(self.at(index), scalar)

    def at(self, slot: Value | int) -> Value:
        return self._builder.offset(self._start, slot, self.shape.stride)

    def scalars(self) -> list[Value]:
        return [self._builder.load(self.shape.first.type, self.at(slot)) for slot in range(self.shape.count)]

    def element(self, row: Value, column: Value) -> Value:
        """From the lane that holds it."""
        builder = self._builder
        shape = self.shape
        size = self._builder.query(Op.SUBGROUP_SIZE)
        major, minor, side = (column, row, shape.rows) if shape.is_left else (row, column, shape.columns)
        number = builder.op(Op.ADD, builder.op(Op.MUL, major, side), minor)
        own = builder.load(shape.first.type, self.at(builder.op(Op.UDIV, number, size)))
        lane = builder.op(Op.AND, builder.op(Op.SUB, number, SKEW), builder.op(Op.SUB, size, 1))
        return builder.op(Op.SHUFFLE, own, lane)

    @contextmanager
    def each(self) -> Iterator[tuple[Value, Value, Value, Value]]:
        """A loop that gives a slot's address, its row and column, and whether it is one of the matrix's elements."""
        builder = self._builder
        shape = self.shape
        size = self._builder.query(Op.SUBGROUP_SIZE)
        place = builder.op(Op.AND, builder.op(Op.ADD, builder.query(Op.LANE_ID), SKEW), builder.op(Op.SUB, size, 1))
        total = shape.rows * shape.columns
        side = shape.rows if shape.is_left else shape.columns
        with builder.count(ZERO, checks.slots_in_use(builder, shape)) as slot:
            number = builder.op(Op.ADD, builder.op(Op.MUL, slot, size), place)
            major = builder.op(Op.UDIV, builder.op(Op.AND, number, total - 1), side)
            minor = builder.op(Op.AND, number, side - 1)
            row, column = (minor, major) if shape.is_left else (major, minor)
            yield self.at(slot), row, column, builder.op(Op.ULT, number, total)


@handlers("CooperativeMatrixLengthKHR")
def length(body: Body, instruction: Instruction) -> Result:
    return [checks.slots_in_use(body.builder, _matrix(body.symbols.shape(instruction.operands[0])))]


@handlers("CooperativeMatrixLoadKHR")
def load(body: Body, instruction: Instruction) -> Result:
    slots = Slots(body.builder, _matrix(body.result_shape(instruction)))
    (pointer, *rest) = instruction.operands
    with _in_memory(body, slots, pointer, rest) as (slot, element):
        body.builder.store(slot, memory.read(body, element, memory.coherence_of(body, rest[2:]))[0])
    return slots.scalars()


@handlers("CooperativeMatrixStoreKHR")
def store(body: Body, instruction: Instruction) -> None:
    pointer, matrix, *rest = instruction.operands
    slots = Slots(body.builder, _matrix(body.data(matrix).shape), body.scalars(matrix))
    with _in_memory(body, slots, pointer, rest) as (slot, element):
        scalar = body.builder.load(slots.shape.first.type, slot)
        memory.write(body, element, [scalar], memory.coherence_of(body, rest[2:]), is_part=True)


@handlers("CooperativeMatrixMulAddKHR")
def multiply(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    flags = instruction.operands[3] if len(instruction.operands) > 3 else 0
    a, b, c = (Slots(builder, _matrix(body.data(id).shape), body.scalars(id)) for id in instruction.operands[:3])
    result = Slots(builder, _matrix(body.result_shape(instruction)))
    type = result.shape.first.type
    wide = Type.I64
    if type.is_float:
        wide = Type.F64 if type is Type.F64 else Type.F32

    def widened(value: Value, is_signed: int) -> Value:
        if value.type.is_float != type.is_float:
            raise not_modelled("a product of cooperative matrices of both floats and integers")
        if type.is_float:
            return builder.emit(Op.F2F, wide, value)
        return builder.resize(value, wide, signed=bool(is_signed))

    _require_whole_subgroup(body)
    shape = f"{a.shape.rows}x{b.shape.columns}x{a.shape.columns}"
    body.symbols.product_shapes.setdefault(shape, builder.position)
    with result.each() as (slot, row, column, _):
        total = builder.op(Op.MOVE, widened(c.element(row, column), flags & C_SIGNED))
        with builder.count(ZERO, Constant(Type.I32, a.shape.columns)) as k:
            x = widened(a.element(row, k), flags & A_SIGNED)
            y = widened(b.element(k, column), flags & B_SIGNED)
            if type.is_float:
                step = builder.op(Op.FMA, x, y, total)
            else:
                step = builder.op(Op.ADD, builder.op(Op.MUL, x, y), total)
            builder.assign(total, step)
        builder.store(slot, _narrowed(builder, total, type, flags))
    return result.scalars()


def _narrowed(builder: Builder, total: Value, type: Type, flags: int) -> Value:
    if type.is_float:
        return builder.emit(Op.F2F, type, total)
    if flags & SATURATES and type is not Type.I64:
        highest = type.mask >> 1 if flags & RESULT_SIGNED else type.mask
        total = builder.op(Op.SMAX, builder.op(Op.SMIN, total, highest), highest - type.mask)
    return builder.resize(total, type)


@contextmanager
def _in_memory(body: Body, slots: Slots, id: int, operands: Sequence[int]) -> Iterator[tuple[Value, Pointer]]:
    """A loop over the lane's elements, which gives each one's slot and its place. The stride counts pointees."""
    builder = body.builder
    shape = slots.shape
    pointer = body.pointer(id)
    layout = body.scalar(operands[0])
    if not isinstance(layout, Constant) or layout.bits > COLUMN_MAJOR or len(operands) < 2:
        raise not_modelled("a cooperative matrix's layout other than by rows or by columns")
    is_by_columns = layout.bits == COLUMN_MAJOR
    scalar = shape.first
    pitch = builder.op(Op.MUL, builder.resize(body.scalar(operands[1]), Type.I64), pointer.shape.size)
    _require_whole_subgroup(body)
    clause = "gives a cooperative matrix another address or stride than its subgroup does"
    checks.require_uniform(builder, pointer.address, pitch, clause=clause)
    align = min(MOST_ALIGNED, scalar.size * (shape.rows if is_by_columns else shape.columns))
    clause = f"gives a cooperative matrix a stride that is {{}} bytes past a multiple of {align}"
    builder.require_aligned(pitch, align, Breach(Rule.ACCESS, clause))
    clause = f"gives a cooperative matrix an address that is {{}} bytes past a multiple of {align}"
    builder.require_aligned(pointer.address, align, Breach(Rule.ACCESS, clause))
    with slots.each() as (slot, row, column, exists), builder.when(exists):
        line, place = (column, row) if is_by_columns else (row, column)
        address = builder.offset(pointer.address, builder.op(Op.MUL, pitch, builder.resize(line, Type.I64)))
        yield slot, replace(pointer, shape=scalar, address=builder.offset(address, place, scalar.size))


def _require_whole_subgroup(body: Body) -> None:
    builder = body.builder
    body.symbols.first_cooperation = body.symbols.first_cooperation or builder.position
    present = builder.emit(Op.REDUCE, Type.I32, Constant(Type.I32, 1), detail=Reduction(Op.ADD))
    builder.require(builder.op(Op.EQ, present, builder.query(Op.SUBGROUP_SIZE)), PARTIAL)


def _matrix(shape: Shape) -> Cooperative:
    if not isinstance(shape, Cooperative):
        raise DamagedError("it needs a cooperative matrix")
    return shape
