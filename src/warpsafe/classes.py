"""Dataclasses that are quick to define.

The standard decorator compiles up to six methods for each class, and a check defines some ninety classes, which would
be a fifth of a short run. Here only `__init__` is compiled, when it is first used, and the other methods are shared.
The result is a standard dataclass, with one difference: only the type checker enforces `frozen`, unless the class is
also `guarded`, as those of the public API are.
"""

import dataclasses
from collections.abc import Callable
from dataclasses import MISSING
from functools import partial
from operator import attrgetter
from reprlib import recursive_repr
from typing import Any, TypeVar, dataclass_transform, overload

T = TypeVar("T")


@overload
def dataclass(cls: type[T], /) -> type[T]: ...
@overload
def dataclass(
    *, frozen: bool = False, eq: bool = True, slots: bool = False, guarded: bool = False
) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(field_specifiers=(dataclasses.field,))
def dataclass(
    cls: Any = None, /, *, frozen: bool = False, eq: bool = True, slots: bool = False, guarded: bool = False
) -> Any:
    if cls is None:
        return partial(dataclass, frozen=frozen, eq=eq, slots=slots, guarded=guarded)
    cls.__doc__ = cls.__doc__ or cls.__name__  # or one would be made from its signature
    cls = dataclasses.dataclass(cls, init=False, repr=False, eq=False, slots=slots)
    methods: dict[str, object] = {"__init__": _UncompiledInit(cls), "__repr__": _describe}
    if eq:
        methods |= _comparisons(cls, is_hashable=frozen)
    if guarded:
        methods |= {"__setattr__": _refuse_change, "__delattr__": _refuse_change}
    for name, method in methods.items():
        if vars(cls).get(name) is None:
            setattr(cls, name, method)
    return cls


class _UncompiledInit:
    """Puts the real `__init__` in its own place, once that is asked for."""

    def __init__(self, cls: Any) -> None:
        self._class = cls

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        self._class.__init__ = init = _compile_init(self._class)
        return init.__get__(instance, owner)


def _compile_init(cls: Any) -> Any:
    is_guarded = cls.__setattr__ is _refuse_change
    assignment = "_set(self, '{0}', {1})" if is_guarded else "self.{0} = {1}"
    names: dict[str, Any] = {"_set": object.__setattr__, "_MISSING": MISSING}
    parameters = ["self"]
    lines = []
    for each in dataclasses.fields(cls):
        has_factory = each.default_factory is not MISSING
        default = f"_default_{each.name}"
        names[default] = each.default_factory if has_factory else each.default
        if each.init and has_factory:
            parameters.append(f"{each.name}=_MISSING")
            lines.append(assignment.format(each.name, f"{default}() if {each.name} is _MISSING else {each.name}"))
        elif each.init:
            parameters.append(each.name if each.default is MISSING else f"{each.name}={default}")
            lines.append(assignment.format(each.name, each.name))
        elif names[default] is not MISSING:
            lines.append(assignment.format(each.name, f"{default}()" if has_factory else default))
    lines.append("self.__post_init__()" if hasattr(cls, "__post_init__") else "pass")
    exec(f"def __init__({', '.join(parameters)}): {'; '.join(lines)}", names)
    names["__init__"].__qualname__ = f"{cls.__qualname__}.__init__"
    return names["__init__"]


def _refuse_change(self: object, name: str, value: object = None) -> None:
    raise dataclasses.FrozenInstanceError(f"cannot change the field {name!r}")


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
