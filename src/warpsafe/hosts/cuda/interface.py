"""How a function of the runtime is declared here, and how it fails.

It is a Python function with CUDA's name, which takes the runtime and then CUDA's parameters; see `signatures`.
What it returns is its result; None is success.
"""

import re
from collections.abc import Callable
from typing import Annotated, TypeVar

from warpsafe.hosts.shim.signatures import CSignature

Sides = Annotated[tuple[int, int, int], "3I"]  # dim3
Extent = Annotated[tuple[int, int, int], "3Q"]
Pitched = Annotated[tuple[int, int, int, int], "4Q"]  # the address, the pitch, and the width and height

# The first forms of these have other parameters, such as addresses of 32 bits. Today's have a version in their names.
OUTDATED = re.compile(
    r"cu(Mem(Alloc(Host|Pitch)?|Free|Get(AddressRange|Info)|HostGetDevicePointer|cpy(\dD|.to.)(Async|Unaligned)?|setD(2D)?\d+)"
    r"|Array(3D)?Create|DeviceTotalMem|ModuleGetGlobal|Graph(AddDependencies|ExecUpdate|Instantiate))"
    r"|cuStreamGetCaptureInfo(_v2)?"
)
PER_THREAD = ("_ptsz", "_ptds")

Body = TypeVar("Body", bound=Callable[..., int | None])


class CudaError(Exception):
    """What the real runtime would answer, such as `InvalidValue`. With a reason, the user is warned of it too."""

    def __init__(self, name: str, reason: str = "") -> None:
        super().__init__(reason or name)
        self.name = f"cudaError{name}"
        self.reason = reason


class RuntimeFunction(CSignature):
    def __init__(self, body: Callable[..., int | None], *, survives_failure: bool) -> None:
        super().__init__(body)
        self.survives_failure = survives_failure


FUNCTIONS: dict[str, RuntimeFunction] = {}


def call(*synonyms: str, survives_failure: bool = False) -> Callable[[Body], Body]:
    """Synonyms may have more parameters, which do not matter here. After a launch has failed, most calls fail."""

    def register(body: Body) -> Body:
        names = synonyms if body.__name__.islower() else (body.__name__, *synonyms)
        FUNCTIONS.update(dict.fromkeys(names, RuntimeFunction(body, survives_failure=survives_failure)))
        return body

    return register


def plain_name(symbol: str) -> str:
    """As the source spells it. Of the driver's functions, a program links the header's version."""
    name = symbol[:-5] if symbol.endswith(PER_THREAD) else symbol
    return re.sub(r"_v\d$", "", name) if is_drivers(name) else name


def is_drivers(name: str) -> bool:
    return name[:2] == "cu" and name[2].isupper()


def find_function(symbol: str) -> RuntimeFunction | None:
    return None if OUTDATED.fullmatch(symbol) else FUNCTIONS.get(plain_name(symbol))
