"""How a language plugs its builtin functions into the reader."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from warpsafe.classes import dataclass
from warpsafe.frontends.llvm.syntax import Assembly
from warpsafe.ir import Builder, Space, Type, Value

MANGLED = re.compile(r"_Z(NK?)?L?(?=\d)")
LENGTH = re.compile(r"\d+")
# Pointers and qualifiers, then perhaps a vector's length, then a scalar's letter.
FIRST_PARAMETER = re.compile(r"(?:[PVKr]|U3AS\d|U7_Atomic)*(?:Dv(\d+)_)?(Dh|[a-z])")
LETTERS = {
    **dict.fromkeys("cah", Type.I8),
    **dict.fromkeys("st", Type.I16),
    **dict.fromkeys("ij", Type.I32),
    **dict.fromkeys("lmxy", Type.I64),
    **{"Dh": Type.F16, "f": Type.F32, "d": Type.F64},
}

Invoke = Callable[[Sequence[Value]], Sequence[Value]]  # writes a call, with these scalars for its arguments


@dataclass(frozen=True)
class BuiltinCall:
    """A call of a function that has no body in the module. Each argument, and the result, is a list of scalars."""

    builder: Builder
    name: str
    signature: str  # the parameters as the Itanium ABI mangles them
    args: Sequence[Sequence[Value]]
    result: Sequence[Type]
    assembly: Assembly | None = None  # where it is inline assembly, which has no name

    @property
    def scalars(self) -> list[Value]:
        """The arguments, where none is a vector."""
        return [arg[0] for arg in self.args]

    @property
    def signed(self) -> bool:
        """Whether the first argument is, or points to, signed integers."""
        first = FIRST_PARAMETER.match(self.signature)
        return first is not None and first[2] in "casilx"

    @property
    def pointee(self) -> tuple[Type, int]:
        """The type and number of the scalars that the first argument points to."""
        first = FIRST_PARAMETER.match(self.signature)
        assert first
        return LETTERS[first[2]], int(first[1] or 1)


class LanguageBuiltins(Protocol):
    """One kernel's view of its language."""

    spaces: Mapping[int, Space]  # by LLVM's numbers
    wraps_shifts: bool  # a shift's count is taken modulo the width

    def admit(self, name: str) -> None:
        """Raises UnsupportedError for a builtin that is not modelled, before its arguments are looked at."""

    def lower(self, call: BuiltinCall) -> Sequence[Value] | None:
        """Writes the call out and gives its result, or gives None if it is no builtin."""

    def call_library(self, call: BuiltinCall, invoke: Invoke) -> Sequence[Value]:
        """Writes a call of a library's function that has a body."""


def demangle(symbol: str) -> tuple[str, str]:
    """The name, without its namespaces, and the rest: for a function, its mangled parameters."""
    prefix = MANGLED.match(symbol)
    if not prefix:
        return symbol, ""
    name = symbol
    end = prefix.end()
    while length := LENGTH.match(symbol, end):
        end = length.end() + int(length[0])
        name = symbol[length.end() : end]
        if not prefix[1]:
            break
    return name, symbol[end:]
