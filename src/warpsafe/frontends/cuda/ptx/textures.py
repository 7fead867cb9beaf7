"""Texture and surface instructions, in a running program. A handle is then the address of a `TextureDescriptor`.

So texels are plain memory, with its races and its lifetime. The formulas are those of "Texture Fetching" in the CUDA
programming guide. A texture has one level.
"""

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from warpsafe.frontends.cuda.ptx.operation import Handler, PtxOperation, fit
from warpsafe.frontends.llvm import UnsupportedError
from warpsafe.ir import Access, Breach, Builder, Constant, Op, Register, Rule, Space, Type, Value

CHANNELS = 4
FACES = 6
WEIGHT_STEPS = 256  # a linear filter's weights have 8 bits of fraction
FARTHEST = float(1 << 30)  # coordinates are cut to this, so that a neighbour's index cannot wrap
# For each shape: how many coordinates the instruction has, and along how many axes texels are blended.
SHAPES = {"1d": (1, 1), "2d": (2, 2), "3d": (4, 3), "a1d": (2, 1), "a2d": (4, 2), "cube": (4, 2), "acube": (4, 2)}
ZERO, ONE = Constant(Type.I32, 0), Constant(Type.I32, 1)
CACHED = Access(is_read_only=True)
OUTSIDE = Breach(Rule.ACCESS, "goes outside a surface, with a boundary mode that traps")
READ_BACK = Breach(Rule.ACCESS, "reads a surface where the same launch has written it, which gives undefined data")
REMEMBERED_WRITES = 1 << 16
MISALIGNED = Breach(
    Rule.ALIGNMENT, "gives a surface an x that is no multiple of the size that it moves; x counts bytes"
)


class ChannelKind(IntEnum):
    """Of a channel, as `cudaChannelFormatKind` numbers them."""

    SIGNED = 0
    UNSIGNED = 1
    FLOAT = 2


class Mode(IntEnum):
    """As `cudaTextureAddressMode` numbers them."""

    WRAP = 0
    CLAMP = 1
    MIRROR = 2
    BORDER = 3


class TextureDescriptor(NamedTuple):
    """Layers follow each other as the slices of a volume do, and a cube's faces are layers."""

    texels: int
    sides: tuple[int, int, int]
    pitch: int
    channels: int
    channel_bytes: int
    kind: ChannelKind
    largest: float = 0  # where integers are read as fractions: the one that is 1
    is_linear: bool = False
    is_normalized: bool = False
    modes: tuple[int, int, int] = (Mode.BORDER,) * 3
    border: tuple[int, ...] = (0,) * CHANNELS  # the bits of each channel

    def pack(self) -> bytes:
        return struct.pack("=Q7If9I", *(x for each in self for x in (each if isinstance(each, tuple) else [each])))


class LoadedImage:
    """What a descriptor holds, in registers."""

    def __init__(self, builder: Builder, handle: Value) -> None:
        self._builder = builder
        self._handle = handle
        self._offset = 0
        self.texels = self._next(Type.I64)
        self.sides = [self._next() for _ in range(3)]
        self.pitch, self.channels, self.channel_bytes, self.kind = (self._next() for _ in range(4))
        self.texel_bytes = builder.op(Op.MUL, self.channels, self.channel_bytes)

    def _next(self, type: Type = Type.I32) -> Value:
        self._offset += type.size
        return self._builder.load(type, self._builder.offset(self._handle, self._offset - type.size))

    def address(self, byte: Value, row: Value, layer: Value) -> Value:
        builder = self._builder
        rows = builder.resize(builder.op(Op.ADD, builder.op(Op.MUL, layer, self.sides[1]), row), Type.I64)
        start = builder.offset(self.texels, builder.op(Op.MUL, rows, builder.resize(self.pitch, Type.I64)))
        return builder.offset(start, builder.resize(byte, Type.I64))


class LoadedTexture(LoadedImage):
    def __init__(self, builder: Builder, handle: Value) -> None:
        super().__init__(builder, handle)
        self.largest = self._next(Type.F32)
        self.is_linear, self.is_normalized = (builder.op(Op.NE, self._next(), 0) for _ in range(2))
        self.modes = [self._next() for _ in range(3)]
        self.border = [self._next() for _ in range(CHANNELS)]

    def fetch(self, indices: Sequence[Value], layer: Value) -> list[Register]:
        """One texel, as four words. With one axis, the layers are rows."""
        builder = self._builder
        inside: Value = Constant(Type.BOOL, 1)
        places = []
        for index, side, mode in zip(indices, self.sides, self.modes, strict=False):
            places.append(self._folded(index, side, mode))
            inside = builder.op(Op.AND, inside, builder.op(Op.ULT, places[-1], side))
        x, y, z = (*places, layer, ZERO)[:3]
        words = [_variable(builder, each) for each in self.border]
        with builder.when(inside):
            address = self.address(builder.op(Op.MUL, x, self.texel_bytes), y, z)
            for word in words:
                builder.assign(word, ZERO)
            for size in (1, 2, 4):
                with builder.when(builder.op(Op.EQ, self.channel_bytes, size)):
                    self._load(words, address, Type.integer(8 * size))
        return words

    def _folded(self, index: Value, side: Value, mode: Value) -> Value:
        """Into the texture, unless it has a border."""
        builder = self._builder
        folded = _variable(self._builder, index)
        with builder.when(builder.op(Op.EQ, mode, Mode.CLAMP)):
            builder.assign(folded, _clamped(builder, index, side))
        with builder.when(builder.op(Op.EQ, builder.op(Op.AND, mode, 1), 0)):  # it wraps or mirrors
            period = builder.select(builder.op(Op.EQ, mode, Mode.WRAP), side, builder.op(Op.ADD, side, side))
            phase = builder.op(Op.SREM, builder.op(Op.ADD, builder.op(Op.SREM, index, period), period), period)
            mirrored = builder.op(Op.SUB, builder.op(Op.SUB, period, 1), phase)
            builder.assign(folded, builder.select(builder.op(Op.SLT, phase, side), phase, mirrored))
        return folded

    def _load(self, words: Sequence[Register], address: Value, type: Type) -> None:
        builder = self._builder
        for channel, word in enumerate(words):
            with builder.when(builder.op(Op.ULT, Constant(Type.I32, channel), self.channels)):
                bits = builder.load(type, builder.offset(address, channel, type.size), CACHED)
                builder.assign(word, bits if type is Type.I32 else self._widened(bits))

    def _widened(self, bits: Value) -> Value:
        builder = self._builder
        signed, unsigned = (builder.resize(bits, Type.I32, signed=each) for each in (True, False))
        word: Value = builder.select(builder.op(Op.EQ, self.kind, ChannelKind.SIGNED), signed, unsigned)
        fraction = builder.op(Op.FMAX, builder.op(Op.FDIV, builder.emit(Op.S2F, Type.F32, word), self.largest), -1)
        word = builder.select(builder.op(Op.FEQ, self.largest, 0), word, builder.bitcast(fraction, Type.I32))
        if bits.type is Type.I8:
            return word
        half = builder.emit(Op.F2F, Type.F32, builder.bitcast(bits, Type.F16))
        return builder.select(builder.op(Op.EQ, self.kind, ChannelKind.FLOAT), builder.bitcast(half, Type.I32), word)


class TexturePoint(NamedTuple):
    texture: LoadedTexture
    places: list[Value]  # along each axis, in texels: floats, or integers
    layer: Value


def _lookup(operation: PtxOperation, unused: int = 0) -> TexturePoint:
    """Of the operands, the last so many are `unused`."""
    builder = operation.builder
    shape = operation.require(*SHAPES)
    (count, axes) = SHAPES[shape]
    type = operation.type.register
    if len(operation.sources) != 1 + count + unused:
        raise UnsupportedError(f"the PTX instruction `{operation.opcode}` with an offset or a depth to compare")
    if operation.types[0].register.size != Type.I32.size or operation.types[0].count > 1 or not operation.take("v4"):
        raise operation.refusal()
    handle, *given = operation.sources
    texture = LoadedTexture(builder, _handle(operation, handle))
    layer = fit(builder, given.pop(0), Type.I32) if shape.startswith("a") else ZERO
    places = [fit(builder, each, type) for each in given[: axes + shape.endswith("cube")]]
    if shape.endswith("cube"):
        face, places = _on_cube(builder, places)
        last = builder.op(Op.SUB, texture.sides[2], FACES)
        layer = builder.op(Op.ADD, builder.op(Op.UMIN, builder.op(Op.MUL, layer, FACES), last), face)
    elif shape.startswith("a"):
        layer = builder.op(Op.UMIN, layer, builder.op(Op.SUB, texture.sides[axes], 1))
    if type.is_float:
        for axis, place in enumerate(places):
            scaled = builder.op(Op.FMUL, place, builder.emit(Op.U2F, type, texture.sides[axis]))
            places[axis] = scaled if shape.endswith("cube") else builder.select(texture.is_normalized, scaled, place)
    return TexturePoint(texture, places, layer)


def _on_cube(builder: Builder, direction: Sequence[Value]) -> tuple[Value, list[Value]]:
    """The face, and the place on it from 0 to 1."""
    x, _, z = direction
    less_x, less_y, less_z = opposite = [builder.op(Op.FMUL, each, -1) for each in direction]
    faces = ((less_z, less_y), (z, less_y), (x, z), (x, less_z), (x, less_y), (less_x, less_y))
    reaches = [each for pair in zip(direction, opposite, strict=True) for each in pair]
    best: list[Value] = [ZERO, reaches[0], *faces[0]]
    for face in range(1, FACES):
        is_better = builder.op(Op.FLE, best[1], reaches[face])
        rival = (Constant(Type.I32, face), reaches[face], *faces[face])
        best = [builder.select(is_better, new, old) for new, old in zip(rival, best, strict=True)]
    ratios = (builder.op(Op.FDIV, each, best[1]) for each in best[2:])
    return best[0], [builder.op(Op.FMUL, builder.op(Op.FADD, each, 1), 0.5) for each in ratios]


def _neighbours(builder: Builder, place: Value) -> tuple[Value, Value]:
    """The first of the two texels around it, and the weight of the second."""
    rounded = _as_weight(builder, builder.op(Op.FSUB, place, 0.5))
    return _index(builder, rounded), builder.op(Op.FSUB, rounded, builder.op(Op.FLOOR, rounded))


def _as_weight(builder: Builder, value: Value) -> Value:
    steps = builder.op(Op.FLOOR, builder.op(Op.FADD, builder.op(Op.FMUL, value, WEIGHT_STEPS), 0.5))
    return builder.op(Op.FDIV, steps, WEIGHT_STEPS)


def _index(builder: Builder, place: Value) -> Value:
    return builder.emit(Op.F2S, Type.I32, builder.op(Op.FMIN, builder.op(Op.FLOOR, place), FARTHEST))


def _sample(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    level = operation.take("base", "level", "grad")
    shape = next((each for each in operation.modifiers if each in SHAPES), "1d")
    slopes = 2 * SHAPES[shape if "cube" in shape else shape.removeprefix("a")][0]
    texture, places, layer = _lookup(operation, {"level": 1, "grad": slopes}.get(level, 0))
    if not places[0].type.is_float:
        return texture.fetch(places, layer)
    firsts = [_variable(builder, _index(builder, each)) for each in places]
    weights = [_variable(builder, Constant(Type.F32, 0)) for _ in places]
    with builder.when(texture.is_linear):
        for place, first, weight in zip(places, firsts, weights, strict=True):
            for register, value in zip((first, weight), _neighbours(builder, place), strict=True):
                builder.assign(register, value)
    return _blend(builder, texture, firsts, weights, layer)


def _blend(
    builder: Builder, texture: LoadedTexture, firsts: Sequence[Value], weights: Sequence[Value], layer: Value
) -> Sequence[Value]:
    """A loop over the corners, which keeps the code short. One that has no weight is not read."""
    results = [_variable(builder, ZERO) for _ in range(CHANNELS)]
    with builder.count(ZERO, builder.select(texture.is_linear, Constant(Type.I32, 1 << len(firsts)), ONE)) as corner:
        share: Value = Constant.of(Type.F32, 1)
        indices = []
        for axis, (first, weight) in enumerate(zip(firsts, weights, strict=True)):
            step = builder.op(Op.AND, builder.op(Op.LSHR, corner, axis), 1)
            rest = builder.op(Op.FSUB, Constant.of(Type.F32, 1), weight)
            share = builder.op(Op.FMUL, share, builder.select(builder.op(Op.EQ, step, 0), rest, weight))
            indices.append(builder.op(Op.ADD, first, step))
        if len(weights) == 2:  # a GPU rounds their product too, which one diagonal gains and the other loses
            product = builder.op(Op.FMUL, *weights)
            gain = builder.op(Op.FSUB, _as_weight(builder, product), product)
            loses = builder.op(Op.EQ, builder.op(Op.POPCOUNT, corner), 1)
            share = builder.select(loses, builder.op(Op.FSUB, share, gain), builder.op(Op.FADD, share, gain))
        with builder.when(builder.op(Op.FNE, share, 0)):
            for result, word in zip(results, texture.fetch(indices, layer), strict=True):
                total = builder.op(Op.FMA, builder.bitcast(word, Type.F32), share, builder.bitcast(result, Type.F32))
                builder.assign(result, builder.select(texture.is_linear, builder.bitcast(total, Type.I32), word))
    return results


def _gather(operation: PtxOperation) -> Sequence[Value]:
    """One channel of each texel that a linear filter would blend, anticlockwise from the lower left."""
    builder = operation.builder
    channel = "rgba".index(operation.require(*"rgba"))
    texture, places, layer = _lookup(operation)
    if len(places) != 2 or not places[0].type.is_float:
        raise operation.refusal()
    (x, _), (y, _) = (_neighbours(builder, each) for each in places)
    right, below = builder.op(Op.ADD, x, 1), builder.op(Op.ADD, y, 1)
    return [texture.fetch(each, layer)[channel] for each in ((x, below), (right, below), (right, y), (x, y))]


def _on_surface(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    type = operation.type.register
    shape = operation.require("1d", "2d", "3d", "a1d", "a2d")
    operation.require("b")
    operation.take("ca", "cg", "cs", "cv", "wb", "wt")
    (count, axes) = SHAPES[shape]
    width = int(operation.take("v2", "v4")[1:] or 1)
    stored = [type] * width if operation.name == "sust" else []
    handle, *given = operation.operands(Type.I64, *[Type.I32] * count, *stored)
    places, values = given[:count], given[count:]
    places = [*places[1 : axes + 1], places[0]] if shape.startswith("a") else places[:axes]
    surface = LoadedImage(builder, _handle(operation, handle))
    size = width * type.size
    builder.forbid(builder.op(Op.NE, builder.op(Op.AND, places[0], size - 1), 0), MISALIGNED)
    places[0] = builder.op(Op.ASHR, places[0], size.bit_length() - 1)
    sides = [builder.op(Op.UDIV, builder.op(Op.MUL, surface.sides[0], surface.texel_bytes), size), *surface.sides[1:]]
    mode = operation.require("trap", "clamp", "zero")
    is_inside: Value = Constant(Type.BOOL, 1)
    for axis, side in enumerate(sides[: len(places)]):
        if mode == "clamp":
            places[axis] = _clamped(builder, places[axis], side)
        is_inside = builder.op(Op.AND, is_inside, builder.op(Op.ULT, places[axis], side))
    if mode == "trap":
        builder.require(is_inside, OUTSIDE)
    x, y, z = (*places, ZERO, ZERO)[:3]
    results = [_variable(builder, Constant(type, 0)) for _ in range(width - len(values))]
    with builder.when(is_inside):
        start = surface.address(builder.op(Op.MUL, x, size), y, z)
        slot = _slot_of_write(operation, start, size)
        if values:
            builder.store(slot, start)
        else:
            builder.forbid(builder.op(Op.EQ, builder.load(Type.I64, slot), start), READ_BACK)
        for index, value in enumerate(values):
            builder.store(builder.offset(start, index, type.size), value)
        for index, result in enumerate(results):
            builder.assign(result, builder.load(type, builder.offset(start, index, type.size)))
    return results


def _slot_of_write(operation: PtxOperation, start: Value, size: int) -> Value:
    """In a table of the launch's latest writes to surfaces. A later one may take the slot over."""
    builder = operation.builder
    table = operation.machine.scratch(
        "writes to surfaces", Space.GLOBAL, REMEMBERED_WRITES * Type.I64.size, checked=False
    )
    index = builder.op(Op.AND, builder.op(Op.LSHR, start, size.bit_length() - 1), REMEMBERED_WRITES - 1)
    return builder.offset(table, builder.resize(index, Type.I32), Type.I64.size)


def _handle(operation: PtxOperation, value: Value) -> Value:
    if not operation.machine.has_descriptors:
        raise UnsupportedError(f"the PTX instruction `{operation.opcode}`, unless `warpsafe run` makes the texture,")
    return fit(operation.builder, value, Type.I64)


def _clamped(builder: Builder, index: Value, side: Value) -> Value:
    return builder.op(Op.SMAX, builder.op(Op.SMIN, index, builder.op(Op.SUB, side, 1)), 0)


def _variable(builder: Builder, first: Value) -> Register:
    register = Register(first.type)
    builder.assign(register, first)
    return register


INSTRUCTIONS: dict[str, Handler] = {"tex": _sample, "tld4": _gather, "suld": _on_surface, "sust": _on_surface}
