"""Dataclasses that are quick to define.

The standard decorator compiles up to six methods for each class, and a check defines some ninety classes, which would
be a fifth of a short run. Here only `__init__` is compiled, and the other methods are shared. The result is a standard
dataclass, with one difference: only the type checker enforces `frozen`. So the public API uses the standard decorator.
"""

import dataclasses
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from reprlib import recursive_repr
from typing import Any, TypeVar, dataclass_transform, overload

T = TypeVar("T")


@overload
def dataclass(cls: type[T], /) -> type[T]: ...
@overload
def dataclass(*, frozen: bool = False, eq: bool = True, slots: bool = False) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(field_specifiers=(dataclasses.field,))
def dataclass(cls: Any = None, /, *, frozen: bool = False, eq: bool = True, slots: bool = False) -> Any:
    if cls is None:
        return partial(dataclass, frozen=frozen, eq=eq, slots=slots)
    cls.__doc__ = cls.__doc__ or cls.__name__  # or one would be made from its signature
    cls = dataclasses.dataclass(cls, repr=False, eq=False, slots=slots)
    methods = {"__repr__": _describe, **(_comparisons(cls, is_hashable=frozen) if eq else {})}
    for name, method in methods.items():
        if vars(cls).get(name) is None:
            setattr(cls, name, method)
    return cls


@recursive_repr()
def _describe(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in dataclasses.fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _comparisons(cls: Any, *, is_hashable: bool) -> dict[str, object]:
    names = [each.name for each in dataclasses.fields(cls) if each.compare]
    values: Callable[[object], object] = attrgetter(*names) if names else type

    def equals(self: object, other: object) -> object:
        if type(other) is not type(self):
            return NotImplemented
        return self is other or values(self) == values(other)

    def hash_of(self: object) -> int:
        return hash(values(self))

    return {"__eq__": equals, "__hash__": hash_of if is_hashable else None}
