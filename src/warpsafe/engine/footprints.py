"""Which bytes of a launch's allocations a run read and wrote, and by which instructions.

`run` uses them to find races between launches, and `threads` to find whether its threads met. Where several
instructions used one cell, a footprint names only one reader and one writer.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpsafe.engine.program import Program
from warpsafe.engine.records import FootprintSize, Region
from warpsafe.engine.regions import Regions
from warpsafe.ir import Instruction, Variable
from warpsafe.launch import Binding

REMEMBERED_CELLS = 1 << 14
SCANNED_CELLS = 1 << 18  # at a time, so that temporaries stay in the cache

Offsets = NDArray[np.int64]
Cells = NDArray[np.unsignedinteger[Any]]


class Footprint(NamedTuple):
    """Of one instruction in one allocation: spans of bytes, in order and apart."""

    variable: Variable
    binding: Binding
    access: Instruction
    writes: bool  # or else it read what they held when the launch began
    starts: Offsets
    ends: Offsets


class Planes(NamedTuple):
    """Of one region, as `core.footprints` fills them."""

    bounds: NDArray[np.uint64]
    readers: Cells
    writers: Cells


class Footprints:
    """Of the allocations that are these regions. Make it before the run starts."""

    def __init__(self, program: Program, regions: Regions, numbers: Iterable[int]) -> None:
        self._program, self._launch = program, regions.launch
        self._planes: dict[int, Planes] = {}  # by region
        cells, footprint = map(Region.__slots__.index, ("cells", "footprint"))
        cell = np.dtype(np.uint8 if len(program.sites) <= FootprintSize.MOST_NARROW_SITES else np.uint32)
        for number in numbers:
            row = regions.table[number]
            block = np.zeros(FootprintSize.HEADER_BYTES + 2 * row[cells] * cell.itemsize, np.uint8)
            bounds = block[: FootprintSize.HEADER_BYTES].view(np.uint64)
            bounds[0], row[footprint] = row[cells], block.ctypes.data
            self._planes[number] = Planes(bounds, *block[FootprintSize.HEADER_BYTES :].view(cell).reshape(2, -1))

    def __iter__(self) -> Iterator[Footprint]:
        for number, (bounds, *planes) in self._planes.items():
            usage = self._program.usages[number - 1]
            binding = self._launch.binding_of(usage.variable)
            assert binding
            first, end = bounds.tolist()
            for writes, plane in enumerate(planes[: 1 + usage.is_written] if first < end else ()):
                if end - first <= REMEMBERED_CELLS:
                    found = _remembered(plane[first:end].tobytes(), plane.dtype, first, usage.granule)
                else:
                    found = _in_bytes(plane[first:end], first, usage.granule)
                for from_last, starts, ends in found:
                    yield Footprint(
                        usage.variable, binding, self._program.sites[-from_last], bool(writes), starts, ends
                    )

    def conflicts_with(self, other: "Footprints") -> bool:
        """Whether either wrote a cell that the other read or wrote. Both are of the same regions."""
        for ours, theirs in zip(self._planes.values(), other._planes.values(), strict=True):
            both = slice(int(max(ours.bounds[0], theirs.bounds[0])), int(min(ours.bounds[1], theirs.bounds[1])))
            if np.logical_and(ours.writers[both], theirs.readers[both] | theirs.writers[both]).any():
                return True
            if np.logical_and(ours.readers[both], theirs.writers[both]).any():
                return True
        return False


@lru_cache(maxsize=256)
def _remembered(cells: bytes, dtype: np.dtype[Any], first: int, granule: int) -> Iterable[tuple[int, Offsets, Offsets]]:
    """A program's small launches mostly touch the same bytes again. The arrays are shared, and never changed."""
    return list(_in_bytes(np.frombuffer(cells, dtype), first, granule))


def _in_bytes(plane: Cells, first: int, granule: int) -> Iterable[tuple[int, Offsets, Offsets]]:
    for number, starts, ends in _spans(plane):
        yield number, (starts + first) * granule, (ends + first) * granule


def _spans(plane: Cells) -> Iterator[tuple[int, Offsets, Offsets]]:
    """Of each number but 0, from the highest."""
    changes = []
    for start in range(1, len(plane), SCANNED_CELLS):
        part = plane[start - 1 : start + SCANNED_CELLS]
        changes.append(start + np.flatnonzero(part[1:] != part[:-1]))
    edges = np.concatenate([[0], *changes, [len(plane)]])
    numbers = plane[edges[:-1]]
    for number in np.flatnonzero(np.bincount(numbers))[::-1].tolist():
        if number:
            is_own = numbers == number
            yield number, edges[:-1][is_own], edges[1:][is_own]
