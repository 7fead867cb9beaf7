"""How a function of the runtime is declared here, and how it fails.

It is a Python function with CUDA's name, which takes the runtime and then CUDA's parameters. An `int` is 64 bits wide:
a pointer, a handle or a size. The aliases below are the other types. What it returns is its result; None is success.
"""

import re
import struct
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Annotated, Any, TypeVar, get_type_hints

Int = Annotated[int, "1i"]
Unsigned = Annotated[int, "1I"]
Sides = Annotated[tuple[int, int, int], "3I"]  # dim3
Extent = Annotated[tuple[int, int, int], "3Q"]
Pitched = Annotated[tuple[int, int, int, int], "4Q"]  # the address, the pitch, and the width and height

PER_THREAD = ("_ptsz", "_ptds")

Body = TypeVar("Body", bound=Callable[..., int | None])


class CudaError(Exception):
    """What the real runtime would answer, such as `InvalidValue`. With a reason, the user is warned of it too."""

    def __init__(self, name: str, reason: str = "") -> None:
        self.name, self.reason = f"cudaError{name}", reason


class NotModelledError(Exception):
    """Its argument says what is not."""


class Function:
    def __init__(self, body: Callable[..., int | None], *, survives_failure: bool) -> None:
        self.body, self.survives_failure = body, survives_failure

    @cached_property
    def parameters(self) -> list[str]:
        """Each as a count and a format character of `struct`."""
        hints = get_type_hints(self.body, include_extras=True)
        _, *own = (hint for name, hint in hints.items() if name != "return")
        return [getattr(hint, "__metadata__", ["1Q"])[0] for hint in own]

    def unpack(self, packed: bytes) -> Iterator[Any]:
        offset = 0
        for layout in self.parameters:
            values = struct.unpack_from(f"={layout}", packed, offset)
            offset += struct.calcsize(layout)
            yield values if values[1:] else values[0]


FUNCTIONS: dict[str, Function] = {}


def call(*synonyms: str, survives_failure: bool = False) -> Callable[[Body], Body]:
    """Synonyms may have more parameters, which do not matter here. After a launch has failed, most calls fail."""

    def register(body: Body) -> Body:
        names = synonyms if body.__name__.islower() else (body.__name__, *synonyms)
        FUNCTIONS.update(dict.fromkeys(names, Function(body, survives_failure=survives_failure)))
        return body

    return register


def plain_name(symbol: str) -> str:
    """As the source spells it. Of the driver's functions, a program links the header's version."""
    name = symbol[:-5] if symbol.endswith(PER_THREAD) else symbol
    return re.sub(r"_v\d$", "", name) if is_drivers(name) else name


def is_drivers(name: str) -> bool:
    return name[:2] == "cu" and name[2].isupper()


def find_function(symbol: str) -> Function | None:
    return FUNCTIONS.get(plain_name(symbol))
