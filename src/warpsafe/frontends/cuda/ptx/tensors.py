"""Copies of a box of a tensor, in tile mode, and `tensormap` (PTX ISA 5.5 and 9.7.9.25.5)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from warpsafe.frontends.cases import each_case
from warpsafe.frontends.cuda.ptx.fences import FENCE_MARK, is_unfenced
from warpsafe.frontends.cuda.ptx.floats import to_tf32
from warpsafe.frontends.cuda.ptx.memory import ORDERED, address
from warpsafe.frontends.cuda.ptx.movers import WHOLE, WORD, Mover
from warpsafe.frontends.cuda.ptx.operation import Handler, PtxOperation
from warpsafe.frontends.llvm.arithmetic import reinterpret
from warpsafe.ir import Access, Breach, Builder, Constant, Op, Register, Rule, Scope, Sync, Type, Value
from warpsafe.ir.tensor_maps import ALIGNED, ELEMENT_TYPES, MAP_BYTES, MOST_AXES, Field

RANKS = {f"{rank}d": rank for rank in range(1, MOST_AXES + 1)}
TILE_ALIGNMENT = 128
NAN_FILL = 0x7FF7_7FF7_7FF7_7FF7
SHIFTS = sum(each.size.bit_length() - 1 << 4 * number for number, each in enumerate(ELEMENT_TYPES))  # a digit for each
FIRST_TF32 = [each.name for each in ELEMENT_TYPES].index("tf32")  # these are rounded on their way in
INTEGERS = ("u32", "s32", "u64", "s64")
REDUCED = {"add": (*INTEGERS[:3], "f16", "bf16", "f32", "f64"), "min": (*INTEGERS, "f16"), "max": (*INTEGERS, "f16")}
REDUCED |= {"inc": ("u32",), "dec": ("u32",)} | dict.fromkeys(("and", "or", "xor"), INTEGERS)
REPLACED = {
    "global_address": Field.DATA,
    "global_stride": Field.STRIDES,
    "global_dim": Field.SIZE,
    "box_dim": Field.BOX,
}
REPLACED |= {"element_stride": Field.STEPS, "fill_mode": Field.FILLS_NAN}
REPLACED |= {"elemtype": Field.TYPE, "swizzle_mode": Field.SWIZZLE}
# PTX numbers the types in another order than the driver does; a digit for each.
DRIVERS_TYPES = sum(theirs << 4 * ours for ours, theirs in enumerate((0, 1, 2, 3, 4, 5, 6, 7, 10, 8, 9, 11, 12)))
ZERO = Constant(Type.I64, 0)

MISALIGNED = Breach(Rule.ACCESS, f"gives a tensor copy a tile that is {{}} bytes past a multiple of {TILE_ALIGNMENT}")
RAGGED = Breach(Rule.ACCESS, f"starts a tensor copy at element {{}} of a row, which is no multiple of {ALIGNED} bytes")
NEGATIVE = Breach(Rule.ACCESS, "stores to a tensor at the coordinate {}, which only a load may give")
UNFENCED = Breach(
    Rule.ACCESS, "uses a tensor map that a kernel wrote, with no `fence.proxy.tensormap::generic.acquire` of it since"
)
BAD_TYPE = Breach(Rule.ACCESS, "reduces into a tensor whose type, number {}, does not have that operation here")


def swizzled(builder: Builder, start: Value, offset: Value, span: Value, skew: Value = ZERO) -> Value:
    """The address of that offset in a tile. Each 128 bytes of memory permute their 16-byte pieces in another way."""
    place = builder.op(Op.ADD, offset, builder.op(Op.AND, start, 1023))
    pieces = builder.op(Op.AND, builder.op(Op.SUB, builder.op(Op.UMAX, span, 16), 1), -16)
    turn = builder.op(Op.AND, builder.op(Op.SUB, builder.op(Op.LSHR, place, 3), builder.op(Op.SHL, skew, 4)), pieces)
    return builder.offset(start, builder.op(Op.ADD, offset, builder.op(Op.SUB, builder.op(Op.XOR, place, turn), place)))


class Tensor:
    """One copy of the box at `corner`. All numbers here have 64 bits."""

    def __init__(self, operation: PtxOperation, mover: Mover, tensor_map: Value, corner: Sequence[Value]) -> None:
        operation.machine.uses_tensor_maps = True
        self._operation = operation
        self._builder = operation.builder
        self._mover = mover
        self._map = tensor_map
        self._rank = len(corner)
        self._corner = [self._builder.resize(each, Type.I64, signed=True) for each in corner]

    def load(self, tile: Value) -> Value:
        """Gives the bytes of the box, which all count."""
        builder, mover = self._builder, self._mover
        fill = builder.op(Op.MUL, self._field(Field.FILLS_NAN), NAN_FILL)
        rounds = builder.op(Op.ULE, Constant(Type.I64, FIRST_TF32), self._field(Field.TYPE))
        word = Register(WORD)
        with self._words(tile) as (place, element, count, total):
            builder.assign(word, mover.read(element, count, fill))
            with builder.when(rounds):
                halves = [to_tf32(builder, each, "rn") for each in reinterpret(builder, [word], [Type.I32] * 2)]
                builder.assign(word, reinterpret(builder, halves, [WORD])[0])
            mover.write(place, word)
        return total

    def store(self, tile: Value) -> None:
        builder = self._builder
        mover = self._mover
        type = self._field(Field.TYPE)
        for each in self._corner:
            builder.require_of(builder.op(Op.SLE, ZERO, each), each, NEGATIVE)
        with self._words(tile) as (place, element, count, _), builder.when(builder.op(Op.NE, count, 0)):
            word = mover.read(place)
            if not mover.reduction:
                mover.write(element, word, count)
                return
            cases = {at: each.name for at, each in enumerate(ELEMENT_TYPES) if each.name in REDUCED[mover.reduction]}
            for name in each_case(builder, type, {**cases, len(ELEMENT_TYPES): ""}):
                if name:
                    mover.reduce(element, word, name, count)
                else:
                    builder.require_of(Constant(Type.BOOL, 0), type, BAD_TYPE)

    @contextmanager
    def _words(self, tile: Value) -> Iterator[tuple[Value, Value, Value, Value]]:
        """A loop over the box. Gives a word's place in the tile and in the tensor, its bytes there, and the box's."""
        builder = self._builder
        op = self._builder.op
        axes = range(1, self._rank)
        shift = op(Op.AND, op(Op.LSHR, Constant(Type.I64, SHIFTS), op(Op.MUL, self._field(Field.TYPE), 4)), 15)
        first, end, width = (
            op(Op.SHL, x, shift) for x in (self._corner[0], *map(self._field, (Field.SIZE, Field.BOX)))
        )
        self._check(tile, first)
        steps = {axis: self._field(Field.STEPS, axis) for axis in axes}
        sides = {
            axis: op(Op.ADD, op(Op.UDIV, op(Op.SUB, self._field(Field.BOX, axis), 1), steps[axis]), 1) for axis in axes
        }
        rows: Value = Constant(Type.I64, 1)
        for side in sides.values():
            rows = op(Op.MUL, rows, side)
        data = builder.load(Type.I64, builder.offset(self._map, Field.DATA))
        span = self._field(Field.SWIZZLE)
        total = op(Op.MUL, rows, width)
        with builder.count(ZERO, rows) as row:
            line = builder.offset(data, first)
            length = op(Op.SUB, end, first)
            rest = builder.op(Op.MOVE, row)
            for axis in axes:
                at = op(Op.ADD, self._corner[axis], op(Op.MUL, op(Op.UREM, rest, sides[axis]), steps[axis]))
                stride = builder.load(Type.I64, builder.offset(self._map, Field.STRIDES + Type.I64.size * (axis - 1)))
                line = builder.offset(line, op(Op.MUL, at, stride))
                rest = op(Op.UDIV, rest, sides[axis])
                length = builder.select(op(Op.ULT, at, self._field(Field.SIZE, axis)), length, ZERO)
            row_start = op(Op.MUL, row, op(Op.UMAX, width, span))
            with builder.count(ZERO, width, WORD.size) as at:
                count = op(Op.SMIN, op(Op.SMAX, op(Op.SUB, length, at), 0), WHOLE)
                count = builder.select(op(Op.SLT, op(Op.ADD, first, at), 0), ZERO, count)
                yield swizzled(builder, tile, op(Op.ADD, row_start, at), span), builder.offset(line, at), count, total

    def _check(self, tile: Value, first: Value) -> None:
        builder, rank = self._builder, self._rank
        fits = builder.op(Op.NE, self._field(Field.BOX, rank - 1), 0)
        if rank < MOST_AXES:
            fits = builder.op(Op.AND, fits, builder.op(Op.EQ, self._field(Field.BOX, rank), 0))
        builder.require(fits, Breach(Rule.ACCESS, f"gives a `.{rank}d` copy what is no tensor map of that rank"))
        builder.forbid(is_unfenced(self._operation, self._map), UNFENCED)
        builder.require_aligned(tile, TILE_ALIGNMENT, MISALIGNED)
        builder.require_of(builder.op(Op.EQ, builder.op(Op.AND, first, ALIGNED - 1), 0), self._corner[0], RAGGED)

    def _field(self, field: Field, axis: int = 0) -> Value:
        builder = self._builder
        return builder.resize(builder.load(Type.I32, builder.offset(self._map, field + Type.I32.size * axis)), Type.I64)


def _edit(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    if operation.require("replace", "cp_fenceproxy") == "cp_fenceproxy":
        target, source, _ = operation.operands(Type.I64, Type.I64, Type.I32)
        _publish(operation, target, operation.machine.from_shared(builder, source))
        return []
    operation.require("tile")
    operation.require("b1024")
    name = operation.require(*REPLACED, "rank", "interleave_layout")
    if not 2 <= len(operation.sources) <= 3:
        raise operation.refusal()
    start, *axis, value = operation.operands(*[Type.I64] * len(operation.sources))
    start = address(operation, start)
    _mark_unfenced(builder, start)
    if name == "rank":  # the box has no more axes than that
        for each in range(1, MOST_AXES):
            with builder.when(builder.op(Op.ULT, builder.resize(value, Type.I32), each)):
                builder.store(builder.offset(start, Field.BOX + Type.I32.size * each), Constant(Type.I32, 0))
    elif name in REPLACED:
        if name == "elemtype":
            value = builder.op(
                Op.AND, builder.op(Op.LSHR, Constant(Type.I64, DRIVERS_TYPES), builder.op(Op.MUL, value, 4)), 15
            )
        elif name == "swizzle_mode":
            value = builder.op(Op.AND, builder.op(Op.SHL, Constant(Type.I64, 16), value), -32)
        type = Type.I64 if REPLACED[name] < Field.SIZE else Type.I32
        place = builder.offset(start, REPLACED[name])
        builder.store(builder.offset(place, axis[0], type.size) if axis else place, builder.resize(value, type))
    elif value != ZERO:
        raise operation.refusal()
    return []


def _mark_unfenced(builder: Builder, tensor_map: Value) -> None:
    """Atomically, since lanes may edit different fields at once."""
    builder.store(builder.offset(tensor_map, Field.IS_UNFENCED), Constant(Type.I32, 1), FENCE_MARK)


def _publish(operation: PtxOperation, target: Value, source: Value) -> None:
    """The warp copies a map from shared memory. Its first thread, which mostly wrote it, does that here."""
    builder = operation.builder
    operation.modifiers.clear()
    builder.effect(Op.MEET, Constant.of(Type.I32, -1), detail=Sync(ORDERED, Scope.SUBGROUP))
    with builder.when(builder.op(Op.EQ, builder.query(Op.LANE_ID), 0)):
        for at in range(0, MAP_BYTES, WORD.size):
            word = builder.load(WORD, builder.offset(source, at))
            builder.store(builder.offset(target, at), word, Access(incidental=True))
        _mark_unfenced(builder, target)
    builder.effect(Op.MEET, Constant.of(Type.I32, -1), detail=Sync(ORDERED, Scope.SUBGROUP))


INSTRUCTIONS: dict[str, Handler] = {"tensormap": _edit}
