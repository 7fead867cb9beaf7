"""Lays out one run's memory: a region for each variable, and a shadow for those that are checked."""

from math import prod

import numpy as np

from warpsafe.engine.program import Preloaded, Program, Usage, table
from warpsafe.engine.records import Plane, Region
from warpsafe.errors import InputError
from warpsafe.ir import SizeOf, Space, Variable
from warpsafe.launch.model import Bytes, Launch

MAX_GROUP_PRIVATE_BYTES = 1 << 28
EPOCH_BYTES = 8


class Regions:
    def __init__(self, program: Program, launch: Launch) -> None:
        self.launch = launch
        self.contents = dict(launch.contents)  # of the arguments and other global variables
        self.shared_bytes = self.private_bytes = self.shadow_bytes = 0
        self._synchronizes = program.synchronizes
        self._shadows: list[Bytes] = []
        self._initialized: list[tuple[Region, bytes]] = []
        regions = [Region(), *map(self._place, program.usages)]
        if self.private_bytes * prod(launch.group_size) > MAX_GROUP_PRIVATE_BYTES:
            raise InputError(
                f"each lane has {self.private_bytes:,} bytes of private arrays; "
                f"the limit for a workgroup is {MAX_GROUP_PRIVATE_BYTES >> 20} MiB"
            )
        for region in regions:
            if region.space == Space.SHARED:
                region.shadow += self.shared_bytes
        self.table = table(Region, regions)
        self.initial = self._initial_bytes()

    def size_of(self, variable: Variable) -> int:
        return size_of(variable, self.launch)

    def value_of(self, constant: int | SizeOf | Preloaded) -> int:
        if isinstance(constant, Preloaded):
            variable, offset, type = constant
            return int.from_bytes(self.contents[variable][offset : offset + type.size].tobytes(), "little") & type.mask
        return self.size_of(constant.variable) if isinstance(constant, SizeOf) else constant

    def _place(self, usage: Usage) -> Region:
        variable = usage.variable
        size = self.size_of(variable)
        region = Region(
            space=variable.space,
            size=size,
            writable=usage.is_written or usage.is_watched,
            checked=usage.is_watched,
            starts_written=variable.space is not Space.SHARED or variable.initial is not None,
            granule_shift=usage.granule.bit_length() - 1,
            cells=-(-size // usage.granule),
            has_atomics=usage.has_atomics,
            has_copies=usage.has_copies and usage.is_watched,
            coherent=usage.is_coherent,
        )
        shadow_size = region.cells * self._planes(usage) * EPOCH_BYTES
        if variable.space is Space.PRIVATE:
            region.data, self.private_bytes = self.private_bytes, self.private_bytes + _padded(size)
        elif variable.space is Space.SHARED:
            region.data, self.shared_bytes = self.shared_bytes, self.shared_bytes + _padded(size)
            region.shadow, self.shadow_bytes = self.shadow_bytes, self.shadow_bytes + shadow_size
        else:
            region.data = self._buffer(variable, size, is_written=bool(region.writable)).ctypes.data
            self._shadows.append(np.zeros(shadow_size, np.uint8))  # the system maps only the pages that are touched
            region.shadow = self._shadows[-1].ctypes.data
        if variable.space in (Space.PRIVATE, Space.SHARED) and variable.initial:
            self._initialized.append((region, variable.initial[:size]))
        return region

    def _planes(self, usage: Usage) -> int:
        if not usage.is_watched:
            return 0
        if usage.has_atomics:
            return Plane.PLANE_COUNT
        # The write and the set of reads, whose list only clocks need.
        return Plane.READS + (3 if self._synchronizes else 2)

    def _buffer(self, variable: Variable, size: int, *, is_written: bool) -> Bytes:
        given = self.contents.get(variable)
        if given is None or is_written or not given.flags.c_contiguous:
            first = np.frombuffer((variable.initial or b"")[:size], np.uint8) if given is None else given
            self.contents[variable] = np.zeros(_padded(size), np.uint8)[:size]
            self.contents[variable][: len(first)] = first
        return self.contents[variable]

    def _initial_bytes(self) -> Bytes | None:
        if not (self._initialized or self.launch.unwritten):
            return None
        initial = np.zeros(self.shared_bytes + self.private_bytes, np.uint8)
        initial[: self.shared_bytes] = self.launch.unwritten
        for region, content in self._initialized:
            start = region.data + (self.shared_bytes if region.space == Space.PRIVATE else 0)
            initial[start : start + len(content)] = np.frombuffer(content, np.uint8)
        return initial


def size_of(variable: Variable, launch: Launch) -> int:
    return len(launch.contents[variable]) if variable in launch.contents else variable.size or 0


def _padded(size: int) -> int:
    """The core reads whole words."""
    return (size + 7) // 8 * 8
