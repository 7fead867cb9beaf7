"""WGSL's types, their layout in memory, and which of them convert to which without being asked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import accumulate
from typing import NamedTuple

from warpsafe.classes import dataclass
from warpsafe.frontends.spirv.enums import Dim
from warpsafe.frontends.spirv.variables import MAX_BYTES
from warpsafe.frontends.wgsl.problems import WgslError, require

MAX_DEPTH = 64


class ScalarKind(StrEnum):
    BOOL = "bool"
    SIGNED = "signed"
    UNSIGNED = "unsigned"
    FLOAT = "float"


class Type:
    @property
    def size(self) -> int:
        raise WgslError(f"`{self}` has no size, so it cannot be used here")

    @property
    def align(self) -> int:
        return self.size

    @property
    def count(self) -> int:
        """Of the scalars in a value. It is 0 if there are no values: of atomics, textures or arrays with no size."""
        return 0

    @property
    def depth(self) -> int:
        return 0

    @property
    def scalar(self) -> Scalar | None:
        """Of a scalar, or of what is made of one by vectors, matrices and arrays."""
        return None

    def of(self, scalar: Scalar) -> Type:
        """The same shape, with another `scalar`."""
        return self

    def leaves(self) -> Iterator[Scalar]:
        return iter(())

    @property
    def concrete(self) -> Type:
        return self.of(CONCRETE[self.scalar]) if self.scalar in CONCRETE else self


@dataclass(frozen=True)
class Scalar(Type):
    name: str
    kind: ScalarKind
    bits: int

    def __str__(self) -> str:
        return self.name

    @property
    def size(self) -> int:
        return self.bits // 8

    @property
    def count(self) -> int:
        return 1

    @property
    def scalar(self) -> Scalar:
        return self

    def of(self, scalar: Scalar) -> Type:
        return scalar

    def leaves(self) -> Iterator[Scalar]:
        yield self

    def converts_to(self, other: Scalar) -> bool:
        if self == ABSTRACT_INT:
            return other != BOOL
        return self == other or (self == ABSTRACT_FLOAT and other.kind is ScalarKind.FLOAT)


BOOL = Scalar("bool", ScalarKind.BOOL, 32)
I32, I64 = (Scalar(f"i{bits}", ScalarKind.SIGNED, bits) for bits in (32, 64))
U32, U64 = (Scalar(f"u{bits}", ScalarKind.UNSIGNED, bits) for bits in (32, 64))
F16, F32, F64 = (Scalar(f"f{bits}", ScalarKind.FLOAT, bits) for bits in (16, 32, 64))
ABSTRACT_INT = Scalar("integer", ScalarKind.SIGNED, 64)
ABSTRACT_FLOAT = Scalar("float", ScalarKind.FLOAT, 64)
CONCRETE: dict[Scalar | None, Scalar] = {ABSTRACT_INT: I32, ABSTRACT_FLOAT: F32}


@dataclass(frozen=True)
class Array(Type):
    element: Type
    length: int  # 0 where the buffer decides

    def __post_init__(self) -> None:
        _require_shallow(self)

    def __str__(self) -> str:
        return f"array<{self.element}, {self.length}>" if self.length else f"array<{self.element}>"

    @property
    def stride(self) -> int:
        return round_up(self.element.size, self.element.align)

    @property
    def size(self) -> int:
        return self.length * self.stride if self.length else super().size

    @property
    def align(self) -> int:
        return self.element.align

    @property
    def count(self) -> int:
        return self.length * self.element.count

    @property
    def depth(self) -> int:
        return self.element.depth + 1

    @property
    def scalar(self) -> Scalar | None:
        return self.element.scalar

    def of(self, scalar: Scalar) -> Type:
        return replace(self, element=self.element.of(scalar))

    def leaves(self) -> Iterator[Scalar]:
        for _ in range(self.length):
            yield from self.element.leaves()


class Vector(Array):
    def __str__(self) -> str:
        return f"vec{self.length}<{self.element}>"

    @property
    def align(self) -> int:
        return round_up(self.length, 2) * self.element.size


class Matrix(Array):
    """An array of columns."""

    def __str__(self) -> str:
        return f"mat{self.length}x{self.element.count}<{self.scalar}>"


class RawBuffer(Array):
    """Words that only a view can read or write."""

    def __str__(self) -> str:
        return f"buffer<{self.size}>" if self.length else "buffer"

    @property
    def count(self) -> int:
        return 0


class StructMember(NamedTuple):
    name: str
    type: Type
    align: int = 0  # as its attributes give them
    size: int = 0


class Struct(Type):
    def __init__(self, name: str, members: Sequence[StructMember]) -> None:
        self.name = name
        self.members = members
        self.indices = {member.name: index for index, member in enumerate(members)}
        self.offsets: list[int] = []
        self._align = max(member.align or member.type.align for member in members)
        self._depth = 1 + max(member.type.depth for member in members)
        _require_shallow(self)
        self._size = 0
        for _, type, align, size in members:
            self.offsets.append(round_up(self._size, align or type.align))
            is_open_ended = len(self.offsets) == len(members) and isinstance(type, Array) and not type.length
            self._size = 0 if is_open_ended else self.offsets[-1] + (size or type.size)
        require_room(max(self._size, self.offsets[-1], self._align))
        counts = [member.type.count for member in members]
        *self.starts, total = accumulate(counts, initial=0)  # of each member, among the scalars
        self._count = total if all(counts) else 0

    def __str__(self) -> str:
        return self.name

    @property
    def size(self) -> int:
        return round_up(self._size, self._align) or super().size

    @property
    def align(self) -> int:
        return self._align

    @property
    def count(self) -> int:
        return self._count

    @property
    def depth(self) -> int:
        return self._depth

    def leaves(self) -> Iterator[Scalar]:
        for member in self.members:
            yield from member.type.leaves()


@dataclass(frozen=True)
class Atomic(Type):
    content: Scalar

    def __str__(self) -> str:
        return f"atomic<{self.content}>"

    @property
    def size(self) -> int:
        return self.content.size


@dataclass(frozen=True)
class PointerType(Type):
    space: str
    target: Type
    is_writable: bool

    def __str__(self) -> str:
        access = ", read_write" if self.is_writable and self.space == "storage" else ""
        return f"ptr<{self.space}, {self.target}{access}>"


@dataclass(frozen=True)
class Handle(Type):
    """A sampler, or a texture."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class TextureType(Handle):
    dim: Dim
    channel: Scalar
    format: str = ""  # of a storage texture, by GLSL's name
    access: str = "read"

    @property
    def is_layered(self) -> bool:
        return self.name.endswith("_array")

    @property
    def is_depth(self) -> bool:
        return "depth" in self.name


@dataclass(frozen=True)
class Bindings(Type):
    """wgpu's array of textures, samplers or buffers."""

    element: Type
    length: int  # 0 where the host decides

    def __str__(self) -> str:
        return f"binding_array<{self.element}, {self.length}>" if self.length else f"binding_array<{self.element}>"


def vector(scalar: Scalar, length: int) -> Type:
    return scalar if length == 1 else Vector(scalar, length)


def common_scalar(types: Sequence[Type]) -> Scalar:
    """The one to which the scalars of all `types` convert."""
    scalars = [scalar for type in types if (scalar := type.scalar)]
    for candidate in dict.fromkeys(scalars):
        if len(scalars) == len(types) and all(scalar.converts_to(candidate) for scalar in scalars):
            return candidate
    raise WgslError(f"there is no common type of {listed(list(dict.fromkeys(types)))}")


def listed(types: Sequence[Type]) -> str:
    return " and ".join(f"`{type}`" for type in types) or "nothing"


def round_up(size: int, align: int) -> int:
    return -(-size // align) * align


def require_room(size: int) -> None:
    require(size <= MAX_BYTES, "this type is larger than the limit of 2 GiB")


def _require_shallow(type: Type) -> None:
    require(type.depth <= MAX_DEPTH, f"types nest more than {MAX_DEPTH} deep")
