"""A launch: how many lanes run, and what memory holds when they start."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpsafe.ir import Dim3, Kernel, Variable

Bytes = NDArray[np.uint8]
Memory = Mapping[Variable, Bytes]
Argument = str | PathLike[str] | float | np.generic | NDArray[Any] | Sequence[Any]

MAX_WORK_ITEMS = 1 << 25
MAX_GROUP_SIZE = 4096
MAX_GROUP_DEPTH = 64  # lanes in z, in CUDA and Direct3D
MAX_LAYERS = 4096
MAX_BUFFER_BYTES = 1 << 30  # of all arguments together


@dataclass(frozen=True)
class Request:
    """What the user said about a launch. Nothing in it has been checked yet."""

    groups: tuple[int, ...] | None = None
    group_size: tuple[int, ...] | None = None
    args: Mapping[str, Argument] = field(default_factory=dict)
    shared_bytes: int | None = None  # of the shared memory whose size the source leaves open
    layers: int | None = None  # of a fragment shader, whose `groups` are its frame

    def resized(self, kernel: Kernel, groups: tuple[int, ...], group_size: tuple[int, ...]) -> "Request":
        """With sizes as a launch has them, where a fragment shader's layers are its third axis."""
        if kernel.is_fragment_shader:
            return replace(self, groups=groups[:2], layers=(*groups, 1, 1)[2])
        return replace(self, groups=groups, group_size=group_size)


class Form(NamedTuple):
    """How an argument was given, and so how it is read back."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    pattern: str = ""  # `iota` or `random`, where one filled it
    file: str = ""  # where it came from one


@dataclass(frozen=True, eq=False)
class Launch:
    groups: Dim3
    group_size: Dim3
    dimensions: int
    contents: Memory  # of every argument; of one in shared memory only the length counts
    open_ended: frozenset[Variable] = frozenset()  # nobody gave their size, so they grow on demand
    forms: Mapping[str, Form] = field(default_factory=dict)  # of the members that were given
    specialized: Mapping[str, str] = field(default_factory=dict)  # the specialization constants that were given
    shared_bytes: int | None = None  # where that was given
    unwritten: int = 0  # each byte of shared memory that nobody has written

    @property
    def work_items(self) -> int:
        return prod(self.groups) * prod(self.group_size)

    @property
    def global_size(self) -> Dim3:
        x, y, z = (count * size for count, size in zip(self.groups, self.group_size, strict=True))
        return x, y, z
