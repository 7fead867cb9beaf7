"""How a function of OpenCL is declared here, how it fails, and how it answers a query.

It is a Python function with OpenCL's name, which takes its host and then OpenCL's parameters. An `int` is 64 bits wide,
a class of objects stands for a handle, and a named tuple for several parameters. One that returns an object or an
address has `errcode_ret` last, and leaves it out.
"""

import struct
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, NewType, TypeVar, get_type_hints

from warpsafe.hosts.opencl.names import ERRORS

Uint = NewType("Uint", int)
Int = NewType("Int", int)

Body = TypeVar("Body", bound=Callable[..., object])
Fact = bytes | str | Callable[[], bytes] | None
Facts = Mapping[int, Fact]

WITHOUT_STATUS = ("clSVMAlloc", "clGetExtensionFunctionAddressForPlatform")


class ClError(Exception):
    """What a driver would answer, such as `INVALID_VALUE`. With a reason, the user is warned of it too."""

    def __init__(self, name: str, reason: str = "") -> None:
        self.name = f"CL_{name}"
        self.code = ERRORS[name]
        self.reason = reason


class Waits(NamedTuple):
    """How every enqueue ends."""

    length: Uint
    events: int
    result: int


class Query(NamedTuple):
    """How every clGet...Info ends."""

    name: Uint
    room: int
    value: int
    size_result: int


FUNCTIONS: dict[str, Callable[..., object]] = {}


def call(*synonyms: str) -> Callable[[Body], Body]:
    def register(body: Body) -> Body:
        FUNCTIONS.update(dict.fromkeys((body.__name__, *synonyms), body))
        return body

    return register


hints_of = cache(get_type_hints)


def arguments_of(
    body: Callable[..., object], words: Sequence[int], find: Callable[[int, Any], object] = lambda handle, _: handle
) -> list[Any]:
    """All but the first."""
    given = iter(words)

    def take(hint: Any) -> object:
        if hint is Uint or hint is Int:
            return int32(next(given)) if hint is Int else next(given) & 0xFFFFFFFF
        if hasattr(hint, "_fields"):
            return hint(*map(take, hints_of(hint).values()))
        return next(given) if hint is int else find(next(given), hint)

    return list(map(take, _parameters(body)))


@cache
def makes_something(body: Callable[..., object]) -> bool:
    return hints_of(body)["return"] is not type(None)


@cache
def status_place(body: Callable[..., object]) -> int | None:
    """Of `errcode_ret` among its words."""
    if not makes_something(body) or body.__name__ in WITHOUT_STATUS:
        return None
    return sum(len(getattr(hint, "_fields", [hint])) for hint in _parameters(body))


@cache
def _parameters(body: Callable[..., object]) -> list[Any]:
    return [hint for name, hint in hints_of(body).items() if name not in ("host", "return")]


def int32(word: int) -> int:
    return (word + (1 << 31)) % (1 << 32) - (1 << 31)


def numbered(first: int, **facts: Fact) -> dict[int, Fact]:
    """In the order of OpenCL's header, whose numbers for them start at `first`."""
    return dict(enumerate(facts.values(), first))


def uints(*numbers: int) -> bytes:
    return struct.pack(f"{len(numbers)}I", *(each & 0xFFFFFFFF for each in numbers))


def words(*numbers: int) -> bytes:
    """Sizes, handles and bit fields."""
    return struct.pack(f"{len(numbers)}Q", *numbers)
