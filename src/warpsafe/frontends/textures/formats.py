"""Image formats: how the channels of a texel lie in memory, and what numbers they stand for."""

import re
from collections.abc import Mapping, Sequence
from functools import partial, reduce

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.frontends import maths
from warpsafe.ir import Builder, Constant, Op, Type, Value

NAME = re.compile(r"((?:[rgbax]{1,4}\d\d?f?_?){0,3}[rgbax]{1,4}\d\d?)(|f|i|ui|_snorm|_srgb)(?::([rgba01]{4}))?")
RGBA, PADDING = "rgba", "x"
SMALL_FLOATS = (11, 11, 10)
HALF_MAGNITUDE_BITS = 15
OTHER_NUMBERS = "uses an image of integers as one of floats, or the reverse"


@dataclass(frozen=True)
class TexelFormat:
    name: str
    order: str  # the channels, from the lowest bit
    widths: tuple[int, ...]  # in bits
    kind: str  # GLSL's suffix: "f", "i", "ui", "_snorm", or none for unsigned and normalized; or "_srgb"
    swizzle: str  # what a read gives as red, green, blue and alpha

    @staticmethod
    def named(name: str) -> "TexelFormat":
        """As GLSL names one, with the channels in any order: `rgba8`, `b5g6r5`, `r8:rrr1`."""
        if parts := NAME.fullmatch(name):
            groups = re.findall(r"([rgbax]+)(\d+)", parts[1])
            order = "".join(channels for channels, _ in groups)
            widths = tuple(int(width) for channels, width in groups for _ in channels)
            format = TexelFormat(name, order, widths, parts[2], parts[3] or RGBA)
            if format._is_possible:
                return format
        raise InputError(f"{name!r} is no image format; some are rgba8, bgra8_srgb, r32f, rg16ui, b5g6r5 and r8:rrr1")

    @staticmethod
    def holding(type: Type, *, signed: bool = False) -> "TexelFormat":
        """Four channels of a type, as an image has whose format nobody gives."""
        if type.is_float:
            return TexelFormat.named(f"rgba{type.bits}f")
        return TexelFormat.named(f"rgba{type.bits}{'i' if signed else 'ui'}")

    def __str__(self) -> str:
        return self.name

    @property
    def size(self) -> int:
        return sum(self.widths) // 8

    @property
    def is_packed(self) -> bool:
        """Whether the channels share one word."""
        return len(set(self.widths)) > 1 or self.widths[0] < 8

    @property
    def is_integer(self) -> bool:
        return self.kind in ("i", "ui")

    @property
    def cells(self) -> list[Type]:
        """The scalars in memory."""
        if self.is_packed:
            return [Type.integer(sum(self.widths))]
        return [(Type.floating if self.kind == "f" else Type.integer)(width) for width in self.widths]

    @property
    def dtype(self) -> str:
        cell = self.cells[0]
        if cell.is_float:
            return f"float{cell.bits}"
        return f"{'int' if self._is_signed and not self.is_packed else 'uint'}{cell.bits}"

    @property
    def _is_signed(self) -> bool:
        return self.kind in ("i", "_snorm")

    @property
    def _is_possible(self) -> bool:
        if 0 in self.widths or any(self.order.count(channel) > 1 for channel in RGBA):
            return False
        if self.is_packed:
            return self.widths == SMALL_FLOATS if self.kind == "f" else sum(self.widths) in (8, 16, 32)
        return self.widths[0] in ((16, 32, 64) if self.kind == "f" else (8, 16, 32, 64))

    def decode(self, builder: Builder, cells: Sequence[Value], type: Type) -> list[Value]:
        """Red, green, blue and alpha, as numbers of `type`."""
        if type.is_float == self.is_integer:
            return [_undefined(builder, type)] * len(RGBA)
        fields = self._fields(builder, cells[0]) if self.is_packed else cells
        channels = {
            channel: self._decode(builder, field, channel, width, type)
            for channel, field, width in zip(self.order, fields, self.widths, strict=True)
            if channel != PADDING
        }
        return self._completed(channels, type)

    def colour(self, numbers: Sequence[float], type: Type) -> list[Value]:
        """What a read gives of a texel that holds this red, green, blue and alpha, as a border does."""
        if self.kind != "f" and not self.is_integer:
            lowest = -1 if self._is_signed else 0
            numbers = [min(max(number, lowest), 1) for number in numbers]
        held = {
            channel: Constant.of(type, x) for channel, x in zip(RGBA, numbers, strict=True) if channel in self.order
        }
        return self._completed(held, type)

    def encode(self, builder: Builder, channels: Sequence[Value]) -> list[Value]:
        """The cells for a red, green, blue and alpha, of which the last may be left out."""
        if channels[0].type.is_float == self.is_integer:
            return [_undefined(builder, cell) for cell in self.cells]
        given = dict(zip(RGBA, channels, strict=False))
        fields = [
            self._encode(builder, given[channel], channel, width) if channel in given else Constant(self.cells[0], 0)
            for channel, width in zip(self.order, self.widths, strict=True)
        ]
        if not self.is_packed:
            return fields
        masked = [builder.op(Op.AND, field, (1 << width) - 1) for field, width in zip(fields, self.widths, strict=True)]
        shifted: list[Value] = [builder.op(Op.SHL, x, shift) for x, shift in zip(masked, self._shifts(), strict=True)]
        return [reduce(partial(builder.op, Op.OR), shifted)]

    def _completed(self, channels: Mapping[str, Value], type: Type) -> list[Value]:
        return [channels.get(each) or Constant.of(type, each in "a1") for each in self.swizzle]

    def _shifts(self) -> list[int]:
        return [sum(self.widths[:index]) for index in range(len(self.widths))]

    def _fields(self, builder: Builder, word: Value) -> list[Value]:
        down = Op.ASHR if self._is_signed else Op.LSHR
        bits = word.type.bits
        return [
            builder.op(down, builder.op(Op.SHL, word, bits - shift - width), bits - width)
            for shift, width in zip(self._shifts(), self.widths, strict=True)
        ]

    def _largest(self, width: int) -> int:
        magnitude_bits = width - 1 if self._is_signed else width
        return (1 << magnitude_bits) - 1

    def _decode(self, builder: Builder, field: Value, channel: str, width: int, type: Type) -> Value:
        if self.is_integer:
            return builder.resize(field, type, signed=self._is_signed)
        if self.kind == "f":
            if self.is_packed:  # a half without its sign and its lowest bits
                half = builder.resize(builder.op(Op.SHL, field, HALF_MAGNITUDE_BITS - width), Type.I16)
                field = builder.bitcast(half, Type.F16)
            return to_float(builder, field, type)
        whole = builder.emit(Op.S2F if self._is_signed else Op.U2F, Type.F32, field)
        number: Value = builder.op(Op.FDIV, whole, self._largest(width))
        if self._is_signed:
            number = builder.op(Op.FMAX, number, -1)
        elif self.kind == "_srgb" and channel != "a":
            number = _from_srgb(builder, number)
        return to_float(builder, number, type)

    def _encode(self, builder: Builder, x: Value, channel: str, width: int) -> Value:
        type = self.cells[0]
        largest = self._largest(width)
        signed = self._is_signed
        if self.kind == "f" and not self.is_packed:
            return to_float(builder, x, type)
        if self.kind == "f":
            positive = builder.select(builder.op(Op.FLE, x, 0), Constant(x.type, 0), maths.fabs(builder, x))
            half = builder.bitcast(to_float(builder, positive, Type.F16), Type.I16)
            return builder.resize(builder.op(Op.LSHR, half, HALF_MAGNITUDE_BITS - width), type)
        if self.is_integer:
            if width < x.type.bits:
                lowest = Constant.of(x.type, -largest - 1 if signed else 0)
                x = maths.clamp(builder, x, lowest, Constant.of(x.type, largest), signed=signed)
            return builder.resize(x, type, signed=signed)
        x = to_float(builder, x, Type.F32)
        x = maths.clamp(builder, x, Constant.of(x.type, -1 if signed else 0), Constant.of(x.type, 1))
        if self.kind == "_srgb" and channel != "a":
            x = _to_srgb(builder, x)
        return builder.emit(Op.F2S if signed else Op.F2U, type, builder.op(Op.RINT, builder.op(Op.FMUL, x, largest)))


def to_float(builder: Builder, x: Value, type: Type) -> Value:
    return x if x.type is type else builder.emit(Op.F2F, type, x)


def _undefined(builder: Builder, type: Type) -> Value:
    return builder.undefined_if(Constant(Type.BOOL, 1), Constant(type, 0), OTHER_NUMBERS)


def _from_srgb(builder: Builder, x: Value) -> Value:
    curve = builder.op(Op.POW, builder.op(Op.FDIV, builder.op(Op.FADD, x, 0.055), 1.055), 2.4)
    return builder.select(builder.op(Op.FLE, x, 0.04045), builder.op(Op.FDIV, x, 12.92), curve)


def _to_srgb(builder: Builder, x: Value) -> Value:
    curve = builder.op(Op.FSUB, builder.op(Op.FMUL, builder.op(Op.POW, x, 1 / 2.4), 1.055), 0.055)
    return builder.select(builder.op(Op.FLE, x, 0.0031308), builder.op(Op.FMUL, x, 12.92), curve)
