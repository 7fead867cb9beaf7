"""Which bytes of a launch's allocations a run read and wrote, and by which instructions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpsafe.engine.program import Program
from warpsafe.engine.records import Region
from warpsafe.engine.regions import Regions
from warpsafe.ir import Instruction, Variable
from warpsafe.launch import Binding

HEADER_WORDS = 4  # see `core.footprints`

Offsets = NDArray[np.int64]


class Footprint(NamedTuple):
    """Of one instruction in one allocation: spans of bytes, in order and apart."""

    variable: Variable
    binding: Binding
    access: Instruction
    writes: bool  # or else it read what they held when the launch began
    starts: Offsets
    ends: Offsets


class Footprints:
    """Make it before the run starts."""

    def __init__(self, program: Program, regions: Regions) -> None:
        self._program, self._launch = program, regions.launch
        self._blocks: dict[int, NDArray[np.uint32]] = {}  # by region
        cells, footprint = map(Region.__slots__.index, ("cells", "footprint"))
        for number, usage in enumerate(program.usages, 1):
            if usage.variable in regions.allocations:
                row = regions.table[number]
                block = self._blocks[number] = np.zeros(HEADER_WORDS + 2 * row[cells], np.uint32)
                block[:HEADER_WORDS].view(np.uint64)[0] = row[cells]
                row[footprint] = block.ctypes.data

    def __iter__(self) -> Iterator[Footprint]:
        for number, block in self._blocks.items():
            usage = self._program.usages[number - 1]
            binding = self._launch.binding_of(usage.variable)
            assert binding
            first, end = block[:HEADER_WORDS].view(np.uint64).tolist()
            for writes, plane in enumerate(block[HEADER_WORDS:].reshape(2, -1) if first < end else ()):
                for site, starts, ends in _spans(plane[first:end]):
                    spans = ((each + first) * usage.granule for each in (starts, ends))
                    yield Footprint(usage.variable, binding, self._program.sites[site], bool(writes), *spans)


def _spans(plane: NDArray[np.uint32]) -> Iterator[tuple[int, Offsets, Offsets]]:
    edges = np.concatenate([[0], np.flatnonzero(plane[1:] != plane[:-1]) + 1, [len(plane)]])
    sites = plane[edges[:-1]]
    for site in np.flatnonzero(np.bincount(sites)).tolist():
        if site:
            is_own = sites == site
            yield site, edges[:-1][is_own], edges[1:][is_own]
