"""Virtual memory: ranges of addresses that a program reserves, and the blocks of memory that it maps into them."""

from collections.abc import Iterator
from dataclasses import field

import numpy as np
from numpy.typing import NDArray

from warpsafe.classes import dataclass
from warpsafe.hosts.cuda.heap import Allocation, Home, RuntimeHeap
from warpsafe.ir import Position
from warpsafe.launch.memory import Bytes


@dataclass(eq=False)
class PhysicalBlock:
    """While it is accessible, its bytes are in an allocation, and these are stale."""

    properties: bytes
    data: Bytes
    written: NDArray[np.bool_]


@dataclass(eq=False)
class BlockMapping:
    block: PhysicalBlock
    size: int
    is_accessible: bool = False


@dataclass(eq=False)
class Reservation:
    """Each run of accessible mappings that touch is one allocation, since a kernel may go from one into the next."""

    addresses: range
    mappings: dict[int, BlockMapping] = field(default_factory=dict)  # by address
    runs: dict[Allocation, list[BlockMapping]] = field(default_factory=dict)

    def settle(self, heap: RuntimeHeap, site: Position) -> None:
        """After the mappings have changed. One that starts where an earlier did keeps its history."""
        earlier = {allocation.address: allocation for allocation in self.runs}
        for allocation, run in self.runs.items():
            _store(allocation, run)
            heap.drop(allocation)
        self.runs = {}
        for address, run in self._runs():
            data = np.concatenate([each.block.data[: each.size] for each in run])
            written = np.concatenate([each.block.written[: each.size] for each in run])
            made = Allocation(address, len(data), Home.MAPPED, site, data, None if written.all() else written)
            made.history = earlier.get(address, made).history
            self.runs[heap.adopt(made)] = run

    def _runs(self) -> Iterator[tuple[int, list[BlockMapping]]]:
        runs: dict[int, list[BlockMapping]] = {}
        first = end = 0
        for address, mapping in sorted(self.mappings.items()):
            if mapping.is_accessible:
                if address != end:
                    first = address
                end = address + mapping.size
                runs.setdefault(first, []).append(mapping)
        return iter(runs.items())


def _store(allocation: Allocation, run: list[BlockMapping]) -> None:
    if allocation.data is None:
        return
    start = 0
    for mapping in run:
        own = slice(start, start + mapping.size)
        start += mapping.size
        mapping.block.data[: mapping.size] = allocation.data[own]
        mapping.block.written[: mapping.size] = True if allocation.written is None else allocation.written[own]
