"""What an expression gives: a constant, a value of the running shader, a place in memory, or a pointer to one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field

from warpsafe.classes import dataclass
from warpsafe.frontends.wgsl import numbers
from warpsafe.frontends.wgsl.numbers import Number
from warpsafe.frontends.wgsl.problems import WgslError
from warpsafe.frontends.wgsl.types import PointerType, Type


@dataclass(eq=False)
class Constant:
    type: Type
    scalars: tuple[Number, ...]  # a matrix goes column by column
    conversions: dict[Type, Constant] = field(default_factory=dict)  # kept, since a table may be large


@dataclass(frozen=True)
class Computed:
    type: Type
    id: int


@dataclass(frozen=True)
class MemoryPlace:
    """The specification's reference."""

    type: Type
    id: int
    space: str
    is_writable: bool
    length: Callable[[], Computed] | None = None  # of an array with no size
    vector: MemoryPlace | None = None  # of which it is a component
    is_window: bool = False  # its array with no size may end before its buffer does


@dataclass(frozen=True)
class PointerValue:
    place: MemoryPlace

    @property
    def type(self) -> Type:
        return PointerType(self.place.space, self.place.type, self.place.is_writable)


Value = Constant | Computed | PointerValue


def convert(value: Value, type: Type) -> Value:
    """As WGSL does without being asked: only abstract numbers change their type."""
    if value.type == type:
        return value
    old, new = value.type.scalar, type.scalar
    if not (isinstance(value, Constant) and old and new and old.converts_to(new) and value.type.of(new) == type):
        raise WgslError(f"expected `{type}`, found `{value.type}`")
    if type not in value.conversions:
        value.conversions[type] = Constant(type, tuple(numbers.exact(new, x) for x in value.scalars))
    return value.conversions[type]


def concrete(value: Value) -> Value:
    return convert(value, value.type.concrete)
