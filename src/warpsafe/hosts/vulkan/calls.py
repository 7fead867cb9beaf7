"""The table of the calls that the layer follows.

A handler takes the device, and then those of the call's first parameters that it needs: see `shim.signatures`.
"""

import re
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from warpsafe.hosts.shim.signatures import CSignature

F = TypeVar("F", bound=Callable[..., Any])

VENDORS = ("", "KHR", "EXT", "NV", "AMD")
VENDOR = re.compile(f"({'|'.join(VENDORS[1:])})$")
ASK_AGAIN = 0


class Turn(Enum):
    BEFORE = auto()  # then the call goes ahead; with another first argument, if the handler returns one
    AFTER = auto()  # once it has succeeded
    INSTEAD = auto()  # the handler calls the driver itself


class Handler(NamedTuple):
    turn: Turn
    signature: CSignature

    def __call__(self, device: object, words: tuple[int, ...]) -> int | None:
        pairs = zip(words, self.signature.parameters, strict=False)
        return self.signature.body(device, *(word if kind == "1Q" else word & 0xFFFFFFFF for word, kind in pairs))


HANDLERS: dict[str, Handler] = {}


def core_name(name: str) -> str:
    """A function keeps its meaning when an extension is promoted."""
    return VENDOR.sub("", name)


def _registrar(turn: Turn) -> Callable[..., Callable[[F], F]]:
    def for_names(*names: str) -> Callable[[F], F]:
        def register(body: F) -> F:
            HANDLERS.update(dict.fromkeys(names, Handler(turn, CSignature(body))))
            return body

        return register

    return for_names


before, after, instead = map(_registrar, Turn)
