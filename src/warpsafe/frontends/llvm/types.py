"""LLVM's types, and where their scalars lie in memory on a 64-bit GPU."""

from __future__ import annotations

from collections.abc import Sequence

from warpsafe.classes import dataclass
from warpsafe.ir import Type


@dataclass(frozen=True)
class Scalar:
    type: Type
    address_space: int | None = None  # of a pointer

    @property
    def size(self) -> int:
        return self.type.size

    align = size


@dataclass(frozen=True)
class Vector:
    element: Scalar
    count: int

    @property
    def size(self) -> int:
        return 1 << (self.count * self.element.size - 1).bit_length()

    align = size


@dataclass(frozen=True)
class Array:
    element: LlvmType
    count: int
    size: int
    align: int

    @staticmethod
    def of(element: LlvmType, count: int) -> Array:
        return Array(element, count, element.size * count, element.align)


@dataclass(frozen=True, eq=False)
class Struct:
    name: str
    fields: tuple[LlvmType, ...]
    offsets: tuple[int, ...]
    size: int
    align: int

    @staticmethod
    def of(fields: Sequence[LlvmType], name: str = "", *, packed: bool = False) -> Struct:
        offsets = []
        end = 0
        align = 1
        for field in fields:
            if not packed:
                end = _round_up(end, field.align)
                align = max(align, field.align)
            offsets.append(end)
            end += field.size
        return Struct(name, tuple(fields), tuple(offsets), _round_up(end, align), align)


LlvmType = Scalar | Vector | Array | Struct

VOID = Struct("", (), (), size=0, align=1)


def part(type: LlvmType, index: int) -> tuple[int, LlvmType]:
    """The offset and type of one field or element."""
    assert not isinstance(type, Scalar)
    if isinstance(type, Struct):
        return type.offsets[index], type.fields[index]
    return index * type.element.size, type.element


def scalars(type: LlvmType, offset: int = 0) -> list[tuple[int, Type]]:
    """The offset and type of every scalar, in order."""
    if isinstance(type, Scalar):
        return [(offset, type.type)]
    parts = (part(type, index) for index in range(len(type.fields) if isinstance(type, Struct) else type.count))
    return [scalar for start, inner in parts for scalar in scalars(inner, offset + start)]


def scalar_types(type: LlvmType) -> list[Type]:
    return [scalar for _, scalar in scalars(type)]


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
