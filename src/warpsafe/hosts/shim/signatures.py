"""A C function, declared by the annotations of the Python function that answers it.

That takes its host's state, and then the C parameters. An `int` is 64 bits wide: a pointer, a handle or a size. Another
type is annotated with a count and a format character of `struct`, as those below are.
"""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any, get_type_hints

Int = Annotated[int, "1i"]
Unsigned = Annotated[int, "1I"]

C_TYPES = {"i": "int32_t", "I": "uint32_t", "Q": "uint64_t", "f": "float"}


class CSignature:
    def __init__(self, body: Callable[..., int | None]) -> None:
        self.body = body

    @cached_property
    def parameters(self) -> list[str]:
        hints = get_type_hints(self.body, include_extras=True)
        _, *own = (hint for name, hint in hints.items() if name != "return")
        return [getattr(hint, "__metadata__", ["1Q"])[0] for hint in own]

    def unpack(self, packed: bytes) -> Iterator[Any]:
        offset = 0
        for layout in self.parameters:
            values = struct.unpack_from(f"={layout}", packed, offset)
            offset += struct.calcsize(layout)
            yield values if values[1:] else values[0]


def c_types(signatures: Iterable[CSignature]) -> list[str]:
    """What their stubs need."""
    layouts = {layout for each in signatures for layout in each.parameters}
    return [f"typedef struct {{ {C_TYPES[each[1]]} part[{each[0]}]; }} T{each};" for each in sorted(layouts)]


def c_stub(name: str, parameters: Sequence[str], *, symbol: str = "", through: str = "forward") -> str:
    """`through` is a C function like `forward`."""
    if not parameters:
        return f'uint64_t {symbol or name}(void) {{ return {through}("{name}", "", 0); }}'
    declared = [f"T{layout} a{index}" for index, layout in enumerate(parameters)]
    values = ", ".join(f"a{index}" for index in range(len(declared)))
    packed = f"struct __attribute__((packed)) {{ {'; '.join(declared)}; }} all = {{{values}}};"
    call = f'{through}("{name}", &all, sizeof all)'
    return f"uint64_t {symbol or name}({', '.join(declared)}) {{ {packed} return {call}; }}"
