"""A launch as a program makes it: what every hook hands to the consumer."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from warpsafe.errors import InputError
from warpsafe.frontends.source import Source
from warpsafe.hosts.files import Files
from warpsafe.ir import Dim3, Kernel, Position, Variable
from warpsafe.launch.memory import Bytes
from warpsafe.launch.model import NO_OFFSET

USUAL_GROUP_SIZE = 64
ADDRESSED = 0  # the arena whose buffers start at the addresses that a kernel sees

Message = dict[str, Any]


class Buffer(NamedTuple):
    arena: int  # only buffers of one arena can overlap
    start: int
    size: int
    argument: int = -1  # its place among the launch's arguments, where its handle is needed to read it


class HostMemory(Protocol):
    """The program's memory, as one launch finds it. It is asked only for what the kernel can reach."""

    is_all_known: bool  # so a pointer that leads to none of the allocations is wild

    def allocations(self) -> Iterable[Buffer]:
        """All that an address may lead to."""

    def read(self, buffer: Buffer) -> Bytes:
        """The consumer never changes the array."""

    def variable(self, variable: Variable) -> Buffer | bytes:
        """Where a variable of the module lies, or else what it holds: nothing, if the host cannot have set it."""


@dataclass(frozen=True)
class HostModule:
    """A source, and how the program compiles it."""

    language: str
    file: str
    content: bytes
    defines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    standard: str | None = None
    usual_standard: str = ""  # the driver's, for a program that names none
    architecture: str = ""  # the `__CUDA_ARCH__` of the program's device
    is_linked: bool = False  # into the program, which then names its kernels by their symbols
    values: tuple[tuple[str, str], ...] = ()  # fixed when it is compiled: constants, images' formats, samplers

    def source(self, kernel: str | None, files: Files) -> Source:
        folders = tuple(map(Path, self.include_dirs))
        inputs = files.inputs(self.file, folders)
        source = Source(self.file, self.content, self.defines, folders, kernel, dict(self.values), inputs=inputs)
        return replace(source, standard=self.standard, has_real_addresses=True)


@dataclass(frozen=True)
class Dispatch:
    module: HostModule
    name: str
    arguments: Sequence[Message]  # by their places, or a shader's by their `slot`; `capture.gate` has their forms
    site: Position  # of the launch, in the host's code
    group_size: tuple[int, ...]  # empty where the driver chooses
    groups: tuple[int, ...] = ()  # of a draw: the width and height of its frame
    global_size: tuple[int, ...] = ()  # given in place of `groups`
    global_offset: Dim3 = NO_OFFSET
    shared_bytes: int | None = None
    resident: int | None = None  # groups that the program has been promised will run at once
    layers: int | None = None  # of a draw: how many of its fragments can fall on one pixel, at most

    @property
    def shape(self) -> Hashable:
        """Equal for the launches of one kernel with the same sizes."""
        sizes = self.groups, self.global_size, self.group_size
        return self.module, self.name, sizes, self.shared_bytes, self.resident, self.layers

    def sizes(self, kernel: Kernel) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The groups, and their size."""
        if self.groups:
            return self.groups, self.group_size
        size = tuple(self.group_size or kernel.group_size or _chosen_size(self.global_size))[: len(self.global_size)]
        remainders = (total % each for total, each in zip(self.global_size, size, strict=False))
        if len(size) < len(self.global_size) or any(remainders):
            raise InputError("its global size is no multiple of its local size, and uneven groups are not modelled")
        return tuple(total // each for total, each in zip(self.global_size, size, strict=True)), size


def _chosen_size(global_size: Sequence[int]) -> Iterator[int]:
    """As a driver might choose it."""
    room = USUAL_GROUP_SIZE
    for total in global_size:
        size = next(size for size in range(room, 0, -1) if total % size == 0)
        room //= size
        yield size
