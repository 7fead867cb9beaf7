"""Image formats: how the channels of a texel lie in memory, and what numbers they stand for."""

import re
from collections.abc import Sequence

from warpsafe.classes import dataclass
from warpsafe.frontends import maths
from warpsafe.frontends.spirv import bits
from warpsafe.frontends.spirv.shapes import Image, Scalar
from warpsafe.ir import Builder, Constant, Op, Type, Value

# By SPIR-V's numbers, from 1.
FORMAT_NAMES = (
    *("rgba32f", "rgba16f", "r32f", "rgba8", "rgba8_snorm", "rg32f", "rg16f", "r11f_g11f_b10f", "r16f", "rgba16"),
    *("rgb10_a2", "rg16", "rg8", "r16", "r8", "rgba16_snorm", "rg16_snorm", "rg8_snorm", "r16_snorm", "r8_snorm"),
    *("rgba32i", "rgba16i", "rgba8i", "r32i", "rg32i", "rg16i", "rg8i", "r16i", "r8i", "rgba32ui", "rgba16ui"),
    *("rgba8ui", "r32ui", "rgb10_a2ui", "rg32ui", "rg16ui", "rg8ui", "r16ui", "r8ui", "r64ui", "r64i"),
)
HALF_MAGNITUDE_BITS = 15


@dataclass(frozen=True)
class Format:
    widths: tuple[int, ...]  # of the channels, in bits
    kind: str  # GLSL's suffix: "f", "i", "ui", "_snorm", or none for unsigned and normalized

    @staticmethod
    def named(name: str) -> "Format":
        widths = [int(width) for channels, width in re.findall(r"([rgba]+)(\d+)", name) for _ in channels]
        return Format(tuple(widths), re.split(r"\d", name)[-1])

    @staticmethod
    def of(image: Image) -> "Format":
        """An image that declares no format has four channels of the type that the shader sees."""
        if image.format:
            return Format.named(FORMAT_NAMES[image.format - 1])
        type = image.scalar.type
        return Format((type.bits,) * 4, "f" if type.is_float else "i" if image.scalar.signed else "ui")

    @property
    def size(self) -> int:
        return sum(self.widths) // 8

    @property
    def is_packed(self) -> bool:
        """Whether the channels share one 32-bit word."""
        return len(set(self.widths)) > 1

    @property
    def cell(self) -> Scalar:
        """The type of the scalars in memory."""
        if self.is_packed:
            return Scalar(Type.I32)
        return Scalar((Type.floating if self.kind == "f" else Type.integer)(self.widths[0]), signed=self._is_signed)

    @property
    def _is_signed(self) -> bool:
        return self.kind in ("i", "_snorm")

    def decode(self, builder: Builder, cells: Sequence[Value], type: Type) -> list[Value]:
        """The channels that `cells` hold, as numbers of `type`."""
        if self.is_packed:
            shifted = [builder.op(Op.LSHR, cells[0], shift) for shift in self._shifts()]
            cells = [builder.op(Op.AND, x, (1 << width) - 1) for x, width in zip(shifted, self.widths, strict=True)]
        return [self._decode(builder, cell, width, type) for cell, width in zip(cells, self.widths, strict=True)]

    def encode(self, builder: Builder, channels: Sequence[Value]) -> list[Value]:
        cells = [self._encode(builder, channels[index], width) for index, width in enumerate(self.widths)]
        if not self.is_packed:
            return cells
        shifted = [builder.op(Op.SHL, cell, shift) for cell, shift in zip(cells, self._shifts(), strict=True)]
        return [bits.fold(builder, Op.OR, shifted)]

    def _shifts(self) -> list[int]:
        return [sum(self.widths[:index]) for index in range(len(self.widths))]

    def _largest(self, width: int) -> int:
        return (1 << (width - self._is_signed)) - 1

    def _decode(self, builder: Builder, cell: Value, width: int, type: Type) -> Value:
        if self.kind in ("i", "ui"):
            return builder.resize(cell, type, signed=self._is_signed)
        if self.kind == "f":
            if self.is_packed:  # a half without its sign and its lowest bits
                half = builder.resize(builder.op(Op.SHL, cell, HALF_MAGNITUDE_BITS - width), Type.I16)
                cell = builder.bitcast(half, Type.F16)
            return _to_float(builder, cell, type)
        number = builder.emit(Op.S2F if self._is_signed else Op.U2F, Type.F32, cell)
        number = builder.op(Op.FDIV, number, self._largest(width))
        return _to_float(builder, builder.op(Op.FMAX, number, -1) if self._is_signed else number, type)

    def _encode(self, builder: Builder, x: Value, width: int) -> Value:
        type, largest, signed = self.cell.type, self._largest(width), self._is_signed
        if self.kind == "f" and not self.is_packed:
            return _to_float(builder, x, type)
        if self.kind == "f":
            positive = builder.select(builder.op(Op.FLE, x, 0), Constant(x.type, 0), maths.fabs(builder, x))
            half = builder.bitcast(_to_float(builder, positive, Type.F16), Type.I16)
            return builder.resize(builder.op(Op.LSHR, half, HALF_MAGNITUDE_BITS - width), type)
        if self.kind in ("i", "ui"):
            if width < x.type.bits:
                lowest = Constant.of(x.type, -largest - 1 if signed else 0)
                x = maths.clamp(builder, x, lowest, Constant.of(x.type, largest), signed=signed)
            return builder.resize(x, type, signed=signed)
        x = _to_float(builder, x, Type.F32)
        x = maths.clamp(builder, x, Constant.of(x.type, -1 if signed else 0), Constant.of(x.type, 1))
        return builder.emit(Op.F2S if signed else Op.F2U, type, builder.op(Op.RINT, builder.op(Op.FMUL, x, largest)))


def _to_float(builder: Builder, x: Value, type: Type) -> Value:
    return x if x.type is type else builder.emit(Op.F2F, type, x)
