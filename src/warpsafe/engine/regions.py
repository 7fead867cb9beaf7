"""Lays out one run's memory: a region for each variable or allocation, and a shadow for those that are checked."""

from collections.abc import Collection
from math import prod

import numpy as np

from warpsafe.engine.program import Preloaded, Program, VariableUsage, address_of, table
from warpsafe.engine.records import Plane, Region, RegionWindow, Tile
from warpsafe.errors import InputError
from warpsafe.ir import Address, SizeOf, Space, Variable
from warpsafe.launch.memory import NULL, Bytes, Memory
from warpsafe.launch.model import Launch

MAX_GROUP_PRIVATE_BYTES = 1 << 28
EPOCH_BYTES = 8
DATA = Region.__slots__.index("data")  # a column of the table
MOST_OPEN_TILES = 1024  # at first, so that they fit in the host's cache


class Regions:
    def __init__(self, program: Program, launch: Launch, *, has_tiles: bool, in_place: Collection[Variable]) -> None:
        self.launch = launch
        self._has_tiles = has_tiles
        self._in_place = in_place
        self._home = program.traffic.provenance.home
        self.numbers = {usage.variable: number for number, usage in enumerate(program.usages, 1)}
        self.allocations = {  # their addresses, for the regions that are the launch's
            variable: binding.allocation
            for variable in self.numbers
            if (binding := launch.binding_of(variable)) and binding.allocation != NULL
        }
        assert len(set(self.allocations.values())) == len(self.allocations), "the program is for other bindings"
        # Of each global region, whole.
        self.contents = {variable: launch.memory[address] for variable, address in self.allocations.items()}
        self.shared_bytes = self.private_bytes = self.shadow_bytes = 0
        self._synchronizes = program.synchronizes
        self._shadows: list[Bytes] = []
        self._buffered: list[tuple[Variable, Region]] = []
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
        self._first_table = self.table.copy()

    def reload(self, launch: Launch) -> None:
        """For a launch that differs only in what its allocations hold."""
        self.launch = launch
        self.contents = {variable: launch.memory[address] for variable, address in self.allocations.items()}
        self.table[:] = self._first_table
        for variable, region in self._buffered:
            buffer = self._buffer(variable, region.size, is_written=bool(region.writable))
            self.table[self.numbers[variable], DATA] = buffer.ctypes.data
        for shadow in self._shadows:
            shadow.fill(0)

    def memory(self) -> Memory:
        """The launch's allocations, as they are now."""
        return {**self.launch.memory, **{address: self.contents[each] for each, address in self.allocations.items()}}

    def value_of(self, constant: int | Address | SizeOf | Preloaded) -> int:
        if isinstance(constant, int):
            return constant
        if isinstance(constant, SizeOf):
            return size_of(constant.variable, self.launch)
        variable, binding = constant.variable, self.launch.binding_of(constant.variable)
        start = constant.offset + (binding.offset if binding else 0)
        if isinstance(constant, Address):
            return (self._origin(variable) + start) % (1 << 64)
        data = self.contents[self._home(variable)][start : start + constant.type.size]
        return int.from_bytes(data.tobytes(), "little") & constant.type.mask

    def window(self, variable: Variable) -> RegionWindow:
        """The part of its region that is in bounds under this name."""
        binding, origin = self.launch.binding_of(variable), self._origin(variable)
        region = self.numbers[self._home(variable)]
        if not binding:
            return RegionWindow(region, origin, 0, variable.size or 0)
        if binding.allocation == NULL:
            return RegionWindow()
        if binding.size is None:  # its offset may even lie outside
            return RegionWindow(region, origin, 0, len(self.launch.memory[binding.allocation]))
        return RegionWindow(region, origin, binding.offset, binding.offset + size_of(variable, self.launch))

    def _origin(self, variable: Variable) -> int:
        binding = self.launch.binding_of(variable)
        if binding and variable.space is not Space.SHARED:
            return binding.allocation
        return address_of(self.numbers[variable], 0)

    def _place(self, usage: VariableUsage) -> Region:
        variable = usage.variable
        size = len(self.contents[variable]) if variable in self.contents else size_of(variable, self.launch)
        region = Region(
            space=variable.space,
            size=size,
            writable=usage.is_written or usage.is_watched,
            checked=usage.is_watched,
            starts_written=variable.initial is not None or not variable.checked,
            granule_shift=usage.granule.bit_length() - 1,
            cells=-(-size // usage.granule),
            has_atomics=usage.has_atomics,
            has_mixed_sizes=usage.has_mixed_sizes,
            has_copies=usage.has_copies and usage.is_watched,
            may_be_polled=usage.may_be_polled,
            coherent=usage.is_coherent,
        )
        is_plain = usage.is_watched and not (usage.has_atomics or usage.has_copies)
        if has_tiles := self._has_tiles and is_plain and variable.space is not Space.SHARED:
            tiles = -(-region.cells // Tile.CELLS)
            region.cells = tiles * Tile.CELLS
        shadow_size = region.cells * self._planes(usage) * EPOCH_BYTES
        if variable.space is Space.PRIVATE:
            region.data, self.private_bytes = self.private_bytes, self.private_bytes + _padded(size)
        elif variable.space is Space.SHARED:
            region.data, self.shared_bytes = self.shared_bytes, self.shared_bytes + _padded(size)
            region.shadow, self.shadow_bytes = self.shadow_bytes, self.shadow_bytes + shadow_size
        else:
            region.data = self._buffer(variable, size, is_written=bool(region.writable)).ctypes.data
            self._buffered.append((variable, region))
            region.shadow = self._shadow(shadow_size)
            if has_tiles:
                region.tiles, region.block_owners = (self._shadow(tiles * EPOCH_BYTES) for _ in range(2))
                region.most_open_tiles = MOST_OPEN_TILES
        if variable.space in (Space.PRIVATE, Space.SHARED) and variable.initial:
            self._initialized.append((region, variable.initial[:size]))
        return region

    def _shadow(self, size: int) -> int:
        self._shadows.append(np.zeros(size, np.uint8))  # the system maps only the pages that are touched
        return self._shadows[-1].ctypes.data

    def _planes(self, usage: VariableUsage) -> int:
        if not usage.is_watched:
            return 0
        if usage.has_atomics:
            return Plane.PLANE_COUNT
        # The write and the set of reads, whose list only clocks need.
        return Plane.READS + (3 if self._synchronizes else 2)

    def _buffer(self, variable: Variable, size: int, *, is_written: bool) -> Bytes:
        given = self.contents.get(variable)
        if given is None or (is_written and variable not in self._in_place) or not given.flags.c_contiguous:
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
    """From where it points, which may be before its allocation, to the end."""
    if not (binding := launch.binding_of(variable)):
        return variable.size or 0
    return len(launch.bytes_at(binding)) - min(binding.offset, 0)


def _padded(size: int) -> int:
    """The core reads whole words."""
    return (size + 7) // 8 * 8
