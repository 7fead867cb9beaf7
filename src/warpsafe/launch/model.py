"""A launch: how many lanes run, what memory holds when they start, and where each argument points.

It is a value. It holds nothing of a compiled kernel, and its arrays are never changed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import field, fields, replace
from functools import cached_property
from math import prod
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpsafe.classes import dataclass
from warpsafe.ir import Dim3, Kernel, Variable
from warpsafe.launch.memory import NULL, AddressSpace, Bytes, Holding, Memory, free_addresses, is_same

if TYPE_CHECKING:
    from warpsafe.launch.assumptions import Assumption

Argument = str | PathLike[str] | float | np.generic | NDArray[Any] | Sequence[Any] | None

MAX_WORK_ITEMS = 1 << 25
MAX_GROUP_SIZE = 4096
MAX_GROUP_DEPTH = 64  # lanes in z, in CUDA and Direct3D
MAX_LAYERS = 4096
MAX_BUFFER_BYTES = 1 << 30  # of all arguments together
NO_OFFSET = (0, 0, 0)


class Binding(NamedTuple):
    """Where a name points. With a size, as an OpenCL sub-buffer has, the rest of the allocation is out of bounds."""

    allocation: int  # its address, or NULL
    offset: int = 0
    size: int | None = None


@dataclass(eq=False)
class Pointee(Variable):
    """What a kernel reaches through an address that it finds in memory: the whole of an allocation."""

    binding: Binding = Binding(NULL)


@dataclass(frozen=True)
class Request:
    """What the user said about a launch. Nothing in it has been checked yet."""

    groups: tuple[int, ...] | None = None
    group_size: tuple[int, ...] | None = None
    args: Mapping[str, Argument] = field(default_factory=dict)
    shared_bytes: int | None = None  # of the shared memory whose size the source leaves open
    layers: int | None = None  # of a fragment shader, whose `groups` are its frame
    global_offset: Dim3 = NO_OFFSET
    memory: Memory = field(default_factory=dict)  # allocations that exist already: `args` may hold Bindings to them

    assumes: Sequence["Assumption"] = ()

    def resized(self, kernel: Kernel, groups: tuple[int, ...], group_size: tuple[int, ...]) -> "Request":
        """With sizes as a launch has them, where a fragment shader's layers are its third axis."""
        if kernel.is_fragment_shader:
            return replace(self, groups=groups[:2], layers=(*groups, 1, 1)[2])
        return replace(self, groups=groups, group_size=group_size)


class ArgumentForm(NamedTuple):
    """How an argument was given, and so how it is read back."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    pattern: str = ""  # `iota` or `random`, where one filled it
    file: str = ""  # where it came from one
    target: str = ""  # of a pointer that has no buffer of its own: `&other[4]` or `null`
    words: tuple[str, ...] = ()  # of a list of addresses, each as it is written; empty for a buffer of its own
    is_listed: bool = False  # it is such a buffer, as `rows[2]` is


@dataclass(frozen=True, eq=False)
class Launch:
    groups: Dim3
    group_size: Dim3
    dimensions: int
    memory: Memory  # a value has an allocation too, and so has shared memory, of which only the length counts
    # By `Variable.key`. Other names, such as `rows[2]`, are what findings call memory that no argument points to.
    bindings: Mapping[str, Binding] = field(default_factory=dict)
    global_offset: Dim3 = NO_OFFSET  # OpenCL's
    open_ended: frozenset[int] = frozenset()  # nobody gave the size of these allocations, so they grow on demand
    forms: Mapping[str, ArgumentForm] = field(default_factory=dict)  # of the members that were given
    specialized: Mapping[str, str] = field(default_factory=dict)  # the specialization constants that were given
    shared_bytes: int | None = None  # where that was given
    unwritten: int = 0  # each byte of shared memory that nobody has written
    cluster_size: Dim3 = (1, 1, 1)  # in groups

    def __eq__(self, other: object) -> bool:
        if self is other or not isinstance(other, Launch):
            return self is other
        names = (each.name for each in fields(self) if each.name != "memory")
        return all(getattr(self, name) == getattr(other, name) for name in names) and is_same(self.memory, other.memory)

    def __hash__(self) -> int:
        return hash((self.groups, self.group_size, len(self.memory)))

    @property
    def work_items(self) -> int:
        return prod(self.groups) * prod(self.group_size)

    @property
    def global_size(self) -> Dim3:
        x, y, z = (count * size for count, size in zip(self.groups, self.group_size, strict=True))
        return x, y, z

    def in_whole_clusters(self, groups: Dim3) -> Dim3:
        x, y, z = (count + -count % side for count, side in zip(groups, self.cluster_size, strict=True))
        return x, y, z

    @cached_property
    def held_addresses(self) -> dict[int, dict[int, Holding]]:
        """For each allocation, those whose addresses it holds."""
        space = AddressSpace({address: len(data) for address, data in self.memory.items()})
        return {address: space.named_in(data) for address, data in self.memory.items()}

    def binding_of(self, variable: Variable) -> Binding | None:
        """None for a variable that is the kernel's own."""
        return variable.binding if isinstance(variable, Pointee) else self.bindings.get(variable.key)

    def bytes_at(self, binding: Binding, memory: Memory | None = None) -> Bytes:
        """A view, of the launch's own memory or of what a run has left."""
        if binding.allocation == NULL:
            return np.zeros(0, np.uint8)
        return (memory or self.memory)[binding.allocation][max(binding.offset, 0) :][: binding.size]

    def bytes_of(self, variable: Variable, memory: Memory | None = None) -> Bytes:
        return self.bytes_at(self.binding_of(variable) or Binding(NULL), memory)

    def holding(self, contents: Mapping[Variable, Bytes]) -> "Launch":
        """With these bytes where each variable points. One that has no binding gets an allocation."""
        memory = dict(self.memory)
        bindings = dict(self.bindings)
        addresses = free_addresses(self.memory)
        for variable, data in contents.items():
            if not (binding := self.binding_of(variable)):
                address = next(addresses)
                memory[address], bindings[variable.key] = data, Binding(address)
            elif not np.array_equal(self.bytes_at(binding), data):
                memory[binding.allocation] = memory[binding.allocation].copy()
                self.bytes_at(binding, memory)[:] = data
        return replace(self, memory=memory, bindings=bindings)

    def grown(self, sizes: Mapping[int, int]) -> "Launch":
        """With zeros at the end of these allocations."""
        memory = dict(self.memory)
        for address, size in sizes.items():
            memory[address] = np.zeros(size, np.uint8)
            memory[address][: len(self.memory[address])] = self.memory[address]
        return replace(self, memory=memory)
