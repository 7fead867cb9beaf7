"""What instructions compute with: scalar types, registers, constants and variables in memory."""

from __future__ import annotations

import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import field
from enum import Enum
from typing import NamedTuple, Protocol

from warpsafe.classes import dataclass
from warpsafe.ir.ops import Space


class Type(Enum):
    """Front ends split vectors and aggregates into these. An address is an I64, in every space."""

    BOOL = (1, False)
    I8 = (8, False)
    I16 = (16, False)
    I32 = (32, False)
    I64 = (64, False)
    F16 = (16, True)
    F32 = (32, True)
    F64 = (64, True)

    def __init__(self, bits: int, is_float: bool) -> None:
        self.bits = bits
        self.is_float = is_float
        self.size = (bits + 7) // 8
        self.mask = (1 << bits) - 1

    @staticmethod
    def integer(bits: int) -> Type:
        return Type["BOOL" if bits == 1 else f"I{bits}"]

    @staticmethod
    def floating(bits: int) -> Type:
        return Type[f"F{bits}"]


class Position(NamedTuple):
    """A place in the user's files, counted from 1. Column 0 means the whole line; line 0, library code."""

    file: str
    line: int
    column: int = 0
    caller: Position | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Member:
    """A named part of a variable: a whole parameter or array, or one member of a GLSL block."""

    name: str
    dtype: str  # NumPy's name for its scalars; for a struct, for the first of them
    offset: int = 0
    size: int | None = None  # in bytes; None where the launch decides
    stride: int = 0  # bytes from one element to the next; 0 if it is no array
    is_typed: bool = field(default=False, compare=False)  # it holds `dtype` alone: no mixed struct, no raw bytes


class Levels(NamedTuple):
    """An image's levels of detail. Each is half as long as the one before, along the first `axes` of its extent."""

    number: int = 1
    axes: int = 3

    def texels(self, extent: Sequence[int]) -> int:
        shrinking = extent[: self.axes]
        layers = math.prod(extent[self.axes :])
        return layers * sum(math.prod(max(side >> level, 1) for side in shrinking) for level in range(self.number))


class Layout(Protocol):
    def offset_of(self, path: str) -> int | None:
        """Of a part as the source names it, such as `lights[2].colour`. None if there is no such part."""


@dataclass(eq=False)
class Variable:
    """One allocation: a buffer, an image, a by-value argument, or a shared or private variable."""

    name: str
    space: Space
    size: int | None  # in bytes; None where the launch decides
    members: tuple[Member, ...] = ()
    is_argument: bool = False  # the launch gives its members, by their names
    initial: bytes | None = None  # a constant's or program-scope variable's contents, or an argument's default
    checked: bool = True  # False for a front end's own scratch memory
    align: int = 0  # all that a shared or private variable's declaration promises; 0 if it suits any access
    is_restricted: bool = False  # no other argument may overlap it, if either is written
    extent: Variable | None = None  # of an image: a constant argument of three uint32, its width, height and depth
    # Of a shader's block or uniform, by its name. They are for hosts, and have no bearing on a run.
    layouts: Mapping[str, Layout] = field(default_factory=dict, compare=False)
    levels: Levels = Levels()
    position: Position | None = None
    pointer: Address | None = None  # of a buffer that the host passes in a struct or a variable: where its address is
    namesakes: int = 0  # earlier arguments of its kernel that have the same name
    slots: tuple[str, ...] = ()  # what a host calls a shader's resource, besides its name: `set0_binding3[2]`, `push`

    @property
    def key(self) -> str:
        """Its name in a launch's bindings."""
        if not self.is_argument:
            return f"<{self.name}>"
        return f"{self.name}#{self.namesakes + 1}" if self.namesakes else self.name

    def describe(self, offset: int) -> str:
        """The source's name for the byte at `offset`, such as `locks[3]`."""
        if not self.members:
            return self.name
        before = [member for member in self.members if member.offset <= offset] or self.members[:1]
        member = max(before, key=lambda member: member.offset)
        return f"{member.name}[{(offset - member.offset) // member.stride}]" if member.stride else member.name


@dataclass(eq=False, slots=True)
class Register:
    """A lane's own scalar. It may be assigned many times, and starts as zero."""

    type: Type
    name: str = ""
    starts_unset: bool = False  # it stands for a variable of the source, so that zero is undefined


@dataclass(frozen=True, slots=True)
class Constant:
    type: Type
    bits: int  # unsigned, below 2 ** type.bits

    @staticmethod
    def of(type: Type, number: float) -> Constant:
        if not type.is_float:
            return Constant(type, int(number) & type.mask)
        layout = {16: "<e", 32: "<f", 64: "<d"}[type.bits]
        try:
            packed = struct.pack(layout, number)
        except OverflowError:
            packed = struct.pack(layout, math.copysign(math.inf, number))
        return Constant(type, int.from_bytes(packed, "little"))

    @property
    def signed(self) -> int:
        return self.bits - (self.bits >> (self.type.bits - 1) << self.type.bits)


@dataclass(frozen=True, slots=True)
class Address:
    variable: Variable
    offset: int = 0
    type = Type.I64


@dataclass(frozen=True, slots=True)
class SizeOf:
    """A variable's size in bytes, as launched."""

    variable: Variable
    type = Type.I64


Value = Register | Constant | Address | SizeOf
