"""SPIR-V's types, each with its layout in memory. A value of any of them is a flat list of scalars."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from warpsafe.frontends.spirv.enums import Dim
from warpsafe.frontends.spirv.problems import DamagedError, RefusedError, not_modelled, require
from warpsafe.ir import Constant, Type

MAX_DEPTH = 100
MAX_SCALARS = 1 << 17  # in a value that is loaded, stored or passed whole


class Leaf(NamedTuple):
    offset: int
    type: Type
    volatile: bool


class Shape:
    size = 0  # in bytes, without a runtime array's elements
    align = 1
    count = 0  # of scalars
    depth = 0
    is_open_ended = False  # it is a runtime array, or ends in one

    @property
    def first(self) -> Scalar:
        raise not_modelled("images, samplers or pointers inside other values")

    def leaves(self, offset: int = 0, volatile: bool = False) -> Iterator[Leaf]:
        yield Leaf(offset, self.first.type, volatile)

    @cached_property
    def types(self) -> list[Type]:
        if self.count > MAX_SCALARS:
            raise RefusedError(f"this copies {self.count} scalars at once; the limit is {MAX_SCALARS}")
        return [leaf.type for leaf in self.leaves()]

    def part(self, index: int) -> tuple[Shape, int]:
        """An element or member, and how many scalars lie before it."""
        raise DamagedError("it indexes a value that has no parts")

    def offset_of(self, path: str) -> int | None:
        shape, offset = self, 0
        for step in re.findall(r"\w+", path):
            if isinstance(shape, Array) and step.isdigit():
                offset += int(step) * shape.stride
                shape = shape.element
            elif isinstance(shape, Struct) and step in (names := [field.name for field in shape.fields]):
                offset += shape.offsets[names.index(step)]
                shape = shape.fields[names.index(step)].shape
            else:
                return None
        return offset

    def pack(self, constants: Sequence[Constant]) -> bytes:
        content = bytearray(self.size)
        for (offset, type, _), constant in zip(self.leaves(), constants, strict=True):
            content[offset : offset + type.size] = constant.bits.to_bytes(type.size, "little")
        return bytes(content)

    def _enclose(self, parts: Sequence[Shape]) -> None:
        self.align = max((part.align for part in parts), default=1)
        self.depth = 1 + max((part.depth for part in parts), default=0)
        if self.depth > MAX_DEPTH:
            raise RefusedError(f"types nest more than {MAX_DEPTH} deep")


class Scalar(Shape):
    count = 1

    def __init__(self, type: Type, *, signed: bool = False) -> None:
        self.type = type
        self.signed = signed
        self.size = self.align = 4 if type is Type.BOOL else type.size

    @property
    def first(self) -> Scalar:
        return self

    @property
    def dtype(self) -> str:
        if self.type.is_float:
            return f"float{8 * self.size}"
        return f"{'int' if self.signed else 'uint'}{8 * self.size}"


class Array(Shape):
    """A length of None makes a runtime array."""

    def __init__(self, element: Shape, length: int | None, stride: int | None = None) -> None:
        self.element = element
        self.length = length
        self.stride = stride or element.size
        self.size = max(length * self.stride, element.size) if length else 0
        self.count = (length or 0) * max(element.count, 1)
        self.is_open_ended = length is None
        self._enclose([element])

    @property
    def first(self) -> Scalar:
        return self.element.first

    def leaves(self, offset: int = 0, volatile: bool = False) -> Iterator[Leaf]:
        require(self.length, "it copies a runtime array")
        for index in range(self.length or 0):
            yield from self.element.leaves(offset + index * self.stride, volatile)

    def part(self, index: int) -> tuple[Shape, int]:
        require(index < (self.length or 0), "an index is out of range")
        return self.element, index * self.element.count


class Vector(Array):
    pass


class Matrix(Array):
    """An array of columns."""


class Cooperative(Array):
    """One lane's slots of a cooperative matrix. There are enough for the narrowest subgroup that may hold one."""

    LEAST_LANES = 8

    def __init__(self, scalar: Scalar, rows: int, columns: int, *, is_left: bool) -> None:
        super().__init__(scalar, max(rows * columns // self.LEAST_LANES, 1))
        self.rows = rows
        self.columns = columns
        self.is_left = is_left  # it is the A of a product


class Field(NamedTuple):
    shape: Shape
    name: str = ""
    offset: int | None = None  # None puts it after the one before
    volatile: bool = False


class Struct(Shape):
    def __init__(self, fields: Sequence[Field], id: int = 0) -> None:
        self.fields = fields
        self.id = id
        self.offsets: list[int] = []
        self._enclose([field.shape for field in fields])
        for shape, _, offset, _ in fields:
            self.offsets.append(_round_up(self.size, shape.align) if offset is None else offset)
            self.size = max(self.size, self.offsets[-1] + shape.size)
        if all(field.offset is None for field in fields):
            self.size = _round_up(self.size, self.align)
        *self._starts, self.count = accumulate((max(field.shape.count, 1) for field in fields), initial=0)
        self.is_open_ended = any(field.shape.is_open_ended for field in fields)

    @property
    def first(self) -> Scalar:
        return self.fields[0].shape.first

    def leaves(self, offset: int = 0, volatile: bool = False) -> Iterator[Leaf]:
        for field, start in zip(self.fields, self.offsets, strict=True):
            yield from field.shape.leaves(offset + start, volatile or field.volatile)

    def part(self, index: int) -> tuple[Shape, int]:
        return self.fields[index].shape, self._starts[index]


class ImageShape(Shape):
    """A storage image, or a texture with or without its sampler."""

    def __init__(self, scalar: Scalar, dim: Dim, format: int, *, is_layered: bool, is_storage: bool) -> None:
        self.scalar = scalar
        self.dim = dim
        self.format = format
        self.is_layered = is_layered
        self.is_storage = is_storage


class SamplerShape(Shape):
    pass


class Reference(Shape):
    """The type of a pointer."""

    def __init__(self, target: Shape) -> None:
        self.target = target

    @property
    def first(self) -> Scalar:
        raise not_modelled("variable pointers")


class BufferReference(Scalar):
    """A pointer that is a value like any other. A struct may hold one to itself, so its target can come late."""

    def __init__(self, id: int) -> None:
        super().__init__(Type.I64)
        self.id = id
        self.target: Shape = Struct([])


def with_matrix_layout(shape: Shape, stride: int, *, row_major: bool) -> Shape:
    """A matrix, or an array of them, as a struct's member lays it out."""
    if isinstance(shape, Matrix):
        scalar, rows = shape.first, shape.element.count
        if row_major:
            return Matrix(Vector(scalar, rows, stride), shape.length, scalar.size)
        return Matrix(shape.element, shape.length, stride)
    if isinstance(shape, Array) and not isinstance(shape, Vector):
        return Array(with_matrix_layout(shape.element, stride, row_major=row_major), shape.length, shape.stride)
    return shape


def without_arrays(shape: Shape) -> Shape:
    while type(shape) is Array:
        shape = shape.element
    return shape


def _round_up(size: int, align: int) -> int:
    return -(-size // align) * align
