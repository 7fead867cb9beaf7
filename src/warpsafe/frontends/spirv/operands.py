"""What a SPIR-V id stands for in the IR."""

from collections.abc import Sequence
from dataclasses import dataclass

from warpsafe.frontends.spirv.shapes import Shape
from warpsafe.ir import Constant, Space, Type, Value

NULL = Constant(Type.I64, 0)


@dataclass(frozen=True, slots=True)
class Data:
    """A scalar, or the scalars of a composite in order. A matrix goes column by column."""

    shape: Shape
    scalars: Sequence[Value]


@dataclass(frozen=True, slots=True)
class Pointer:
    """A place in memory. An image is the pointer to its first texel."""

    shape: Shape
    space: Space
    address: Value
    volatile: bool = False
    extent: Value = NULL  # of a buffer or texel buffer, its bytes; of another image, the address of its dimensions
    guard: Value | None = None  # of a texel: whether it lies in its image


@dataclass(frozen=True, slots=True)
class Descriptors:
    """An array of blocks or images, each of which is an allocation of its own."""

    elements: Sequence["Pointer | Descriptors"]


Operand = Data | Pointer | Descriptors
