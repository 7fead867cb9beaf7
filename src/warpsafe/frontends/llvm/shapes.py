"""Which bytes of a source type hold data. LLVM's own types cannot tell padding from an array of chars."""

from __future__ import annotations

from warpsafe.classes import dataclass
from warpsafe.ir import Type


@dataclass(frozen=True)
class Number:
    """A scalar. A pointer is a uint64."""

    dtype: str  # NumPy's name
    size: int

    @property
    def type(self) -> Type:
        return (Type.floating if self.dtype.startswith("float") else Type.integer)(8 * self.size)


@dataclass(frozen=True)
class Row:
    """An array or a vector. A vector of three has the size of four."""

    element: Shape
    count: int
    size: int
    is_vector: bool = False
    is_raw: bool = False  # bytes of no known type


@dataclass(frozen=True)
class Record:
    """A struct, or a union, whose members overlap."""

    members: tuple[tuple[int, Shape], ...]  # with their offsets
    size: int
    is_union: bool = False


Shape = Number | Row | Record


def words(size: int, align: int) -> Shape:
    """Bytes of no known type, in pieces of their alignment."""
    width = min(size & -size, align, 8) or 1
    return Row(Number(f"uint{8 * width}", width), size // width, size, is_raw=True)


def first_dtype(shape: Shape) -> str:
    while not isinstance(shape, Number):
        if isinstance(shape, Row):
            shape = shape.element
        elif shape.members:
            shape = shape.members[0][1]
        else:
            return "uint8"
    return shape.dtype


def is_typed(shape: Shape) -> bool:
    """Whether all its numbers have one type. A struct round one integer may be a bfloat16, and so says nothing."""
    dtypes = set()
    pending = [shape]
    seen = set()
    while pending:
        part = pending.pop()
        match part:
            case _ if id(part) in seen:
                continue
            case Number(dtype):
                dtypes.add(dtype)
            case Row(element, is_raw=False):
                pending.append(element)
            case Record(members) if len(members) > 1 or first_dtype(part).startswith("float"):
                pending += (member for _, member in members)
            case _:
                return False
        seen.add(id(part))
    return len(dtypes) == 1


def innermost_stride(shape: Shape) -> int:
    """The size of the elements of an array of any dimensions; 0 for what is no array."""
    stride = 0
    while isinstance(shape, Row) and not shape.is_vector:
        shape = shape.element
        stride = shape.size
    return stride


def leading(shape: Shape, size: int) -> Shape:
    """The first element or member, at any depth, that is no larger than `size`. It shares the whole's address."""
    while shape.size > size:
        if isinstance(shape, Row):
            shape = shape.element
        elif isinstance(shape, Record) and shape.members and not shape.is_union:
            shape = shape.members[0][1]
        else:
            break
    return shape


def same_layout(one: Shape, other: Shape) -> bool:
    if isinstance(one, Row) and isinstance(other, Row):
        return one.count == other.count and same_layout(one.element, other.element)
    return one.size == other.size if isinstance(one, Number) and isinstance(other, Number) else one == other
