"""The memory that the runtime knows of. An address is never given out twice, so a stale one is known as that."""

from bisect import bisect_right, insort
from collections import deque
from collections.abc import Iterator
from dataclasses import field
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from warpsafe.classes import dataclass
from warpsafe.hosts.cuda.interface import CudaError
from warpsafe.hosts.ordering.order import History
from warpsafe.hosts.ordering.spans import Spans
from warpsafe.hosts.shim.peer import Peer
from warpsafe.ir import Position
from warpsafe.launch.memory import Bytes

CAPACITY = 8 << 30
FIRST_ADDRESS = 1 << 45  # Linux maps nothing here, so host code that follows a device pointer crashes, as it should
GAP = 1 << 20  # between allocations, which it also aligns
REMEMBERED = 1024  # freed allocations; an older one's address is merely wild


class Home(Enum):
    DEVICE = "cudaMalloc"
    VARIABLE = "a device variable"
    MANAGED = "cudaMallocManaged"
    PINNED = "cudaMallocHost"
    REGISTERED = "cudaHostRegister"

    @property
    def is_on_device(self) -> bool:
        return self in (Home.DEVICE, Home.VARIABLE)


@dataclass(eq=False)
class Allocation:
    address: int
    size: int
    home: Home
    made_at: Position
    data: Bytes | None = None  # None where the bytes are in the program's own memory
    written: NDArray[np.bool_] | None = None  # None if every byte is, or if the host could write it unseen
    is_mapped: bool = False  # it has pages of its own in the program
    freed_at: Position | None = None
    history: History = field(default_factory=History)

    def note_written(self, spans: Spans, defined: NDArray[np.bool_] | None = None) -> None:
        """A copy gives, for each byte, whether its source was `defined`."""
        if self.written is None and (defined is None or self.data is None or defined.all()):
            return
        written = np.ones(self.size, np.bool_) if self.written is None else self.written
        written[spans.hull][slice(None) if len(spans.starts) == 1 else spans.mask()] = (
            True if defined is None else defined
        )
        self.written = None if written.all() else written


class Heap:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._allocations: list[Allocation] = []  # by address
        self._freed: deque[Allocation] = deque()
        self._next = FIRST_ADDRESS
        self.used = 0

    def __iter__(self) -> Iterator[Allocation]:
        return iter(self._allocations)

    def allocate(self, size: int, home: Home, site: Position) -> Allocation:
        if self.used + size > CAPACITY:
            raise CudaError("MemoryAllocation")
        if home.is_on_device:
            made = Allocation(self._next, size, home, site, np.zeros(size, np.uint8), np.zeros(size, np.bool_))
            self._next += (size // GAP + 2) * GAP
        elif address := self._peer.map(size):
            made = Allocation(address, size, home, site, is_mapped=True)
        else:
            raise CudaError("MemoryAllocation")
        return self.adopt(made)

    def adopt(self, allocation: Allocation) -> Allocation:
        self.used += allocation.size
        insort(self._allocations, allocation, key=lambda each: each.address)
        return allocation

    def free(self, allocation: Allocation, site: Position) -> None:
        self.used -= allocation.size
        if allocation.home is Home.REGISTERED:
            self._allocations.remove(allocation)
            return
        if allocation.is_mapped:
            self._peer.retire(allocation.address, allocation.size)
        allocation.freed_at, allocation.data, allocation.written = site, None, None
        self._freed.append(allocation)
        if len(self._freed) > REMEMBERED:
            self._allocations.remove(self._freed.popleft())

    def find(self, address: int) -> Allocation | None:
        """The one that holds it. On the device, the gap that follows counts too."""
        index = bisect_right(self._allocations, address, key=lambda each: each.address)
        found = self._allocations[index - 1] if index else None
        return found if found and address < found.address + found.size + GAP * found.home.is_on_device else None

    def is_device_address(self, address: int) -> bool:
        return FIRST_ADDRESS - GAP <= address < self._next

    def read(self, allocation: Allocation, start: int, size: int) -> Bytes:
        """On the device, a view."""
        if allocation.freed_at:
            return np.zeros(size, np.uint8)
        if allocation.data is None:
            return self._peer.read(allocation.address + start, size)
        return allocation.data[start : start + size]

    def write(self, allocation: Allocation, start: int, data: Bytes) -> None:
        if allocation.data is not None:
            allocation.data[start : start + len(data)] = data
        elif not allocation.freed_at:
            self._peer.write(allocation.address + start, data)
