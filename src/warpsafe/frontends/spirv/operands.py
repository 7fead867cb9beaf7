"""What a SPIR-V id stands for in the IR."""

from collections.abc import Sequence

from warpsafe.classes import dataclass
from warpsafe.frontends.spirv.shapes import BufferReference, Shape
from warpsafe.frontends.textures import TextureSetting
from warpsafe.ir import Constant, Space, Type, Value, Variable

NULL = Constant(Type.I64, 0)
FIRST = Constant(Type.I32, 0)


@dataclass(frozen=True, slots=True)
class Data:
    """A scalar, or the scalars of a composite in order. A matrix goes column by column."""

    shape: Shape
    scalars: Sequence[Value]


@dataclass(frozen=True, slots=True)
class Limit:
    """An index into an array that is only part of a variable."""

    index: Value
    length: int | None  # None where only a negative index could stay inside the variable
    name: str

    @property
    def bound(self) -> int:
        return min(self.length or self.index.type.mask, 1 << (self.index.type.bits - 1))


@dataclass(frozen=True, eq=False)
class DeclaredResource:
    """One declaration of a buffer or image. Those with the same binding have the same variable."""

    name: str
    variable: Variable
    is_read_only: bool
    is_write_only: bool  # of an image. Compilers read a buffer's vector to write a part of it
    is_restricted: bool
    is_push_constant: bool


@dataclass(frozen=True, slots=True)
class Pointer:
    """A place in memory. An image is the pointer to its first texel."""

    shape: Shape
    space: Space
    address: Value
    volatile: bool = False
    extent: Value = NULL  # of a buffer or texel buffer, its bytes; of another image, the address of its dimensions
    guard: Value | None = None  # of a texel: whether it lies in its image
    within: Value | None = None  # of a texel: the same, by its coordinates alone
    name: str = ""  # of the variable or member that it points into
    limits: tuple[Limit, ...] = ()  # which are checked at each access
    declared: DeclaredResource | None = None
    settings: Sequence[TextureSetting] = (TextureSetting(),)  # of an image or a sampler: those of its whole array,
    setting: Value = FIRST  # and which is its own
    reference: BufferReference | None = None  # the type of the buffer reference that it is


@dataclass(frozen=True, slots=True)
class Descriptors:
    """An array of blocks or images, each of which is an allocation of its own."""

    elements: Sequence["Pointer | Descriptors"]
    open_name: str = ""  # of one whose length nobody gave. Its last element stands for all that are left out


Operand = Data | Pointer | Descriptors
