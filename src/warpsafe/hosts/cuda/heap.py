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
ALIGNMENT = 2 << 20
# Between allocations, so that a pointer which is moved out of one stays nearest to it. It narrows in a long run.
WIDE_GAP, GAP = 1 << 30, ALIGNMENT
LAST_WIDE_ADDRESS = FIRST_ADDRESS + (1 << 44)
REMEMBERED = 1024  # freed allocations; an older one's address is merely wild


class Home(Enum):
    DEVICE = "cudaMalloc"
    VARIABLE = "a device variable"
    ARRAY = "cudaMallocArray"
    DESCRIPTOR = "a texture or a surface"
    MAPPED = "cuMemMap"
    MANAGED = "cudaMallocManaged"
    PINNED = "cudaMallocHost"
    REGISTERED = "cudaHostRegister"

    @property
    def is_on_device(self) -> bool:
        return self not in (Home.MANAGED, Home.PINNED, Home.REGISTERED)


@dataclass(eq=False)
class Pool:
    """It only counts. Its settings change no result."""

    is_for_graphs: bool = False
    used: int = 0
    most_used: int = 0
    settings: dict[int, int] = field(default_factory=dict)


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
    pool: Pool | None = None

    @property
    def is_graphs(self) -> bool:
        """Each launch of its graph makes it anew. Before the first, it counts as freed where it was made."""
        return bool(self.pool and self.pool.is_for_graphs)

    def note_written(self, spans: Spans, defined: NDArray[np.bool_] | None = None) -> None:
        """A copy gives, for each byte, whether its source was `defined`."""
        if self.written is None and (defined is None or self.data is None or defined.all()):
            return
        written = np.ones(self.size, np.bool_) if self.written is None else self.written
        spans.scatter(written[spans.hull], True if defined is None else defined)
        self.written = None if written.all() else written


class RuntimeHeap:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._allocations: list[Allocation] = []  # by address
        self._freed: deque[Allocation] = deque()
        self._next = FIRST_ADDRESS
        self.used = 0
        self.graph_pool = Pool(is_for_graphs=True)
        self.default_pool = Pool()
        self.current_pool = self.default_pool

    def __iter__(self) -> Iterator[Allocation]:
        return iter(self._allocations)

    def allocate(self, size: int, home: Home, site: Position) -> Allocation:
        if self.used + size > CAPACITY:
            raise CudaError("MemoryAllocation")
        if home.is_on_device:
            made = Allocation(self.reserve(size), size, home, site, np.zeros(size, np.uint8), np.zeros(size, np.bool_))
        elif address := self._peer.map(size):
            made = Allocation(address, size, home, site, is_mapped=True)
        else:
            raise CudaError("MemoryAllocation")
        return self.adopt(made)

    def reserve(self, size: int) -> int:
        """Addresses on the device."""
        address = self._next
        self._next += size + -size % ALIGNMENT + (WIDE_GAP if address < LAST_WIDE_ADDRESS else GAP)
        return address

    def promise(self, size: int, pool: Pool, site: Position) -> Allocation:
        """Its address, with no memory until `fulfil`."""
        if size > CAPACITY:
            raise CudaError("MemoryAllocation")
        made = self.adopt(Allocation(self.reserve(size), size, Home.DEVICE, site, freed_at=site, pool=pool))
        self.used -= size
        return made

    def fulfil(self, allocation: Allocation) -> None:
        size, pool = allocation.size, allocation.pool
        if self.used + size > CAPACITY:
            raise CudaError("MemoryAllocation")
        assert pool
        allocation.freed_at = None
        allocation.data = np.zeros(size, np.uint8)
        allocation.written = np.zeros(size, np.bool_)
        self.used += size
        pool.used += size
        pool.most_used = max(pool.most_used, pool.used)

    def adopt(self, allocation: Allocation) -> Allocation:
        self.used += allocation.size
        insort(self._allocations, allocation, key=lambda each: each.address)
        return allocation

    def drop(self, allocation: Allocation) -> None:
        """Its addresses may be used again."""
        if not allocation.freed_at:
            self.used -= allocation.size
        self._allocations.remove(allocation)

    def free(self, allocation: Allocation, site: Position) -> None:
        if allocation.home is Home.REGISTERED:
            self.drop(allocation)
            return
        self.used -= allocation.size
        if allocation.pool:
            allocation.pool.used -= allocation.size
        if allocation.is_mapped:
            self._peer.retire(allocation.address, allocation.size)
        allocation.freed_at = site
        allocation.data = None
        allocation.written = None
        if not (allocation.is_graphs or allocation.home is Home.MAPPED):
            self._freed.append(allocation)
        if len(self._freed) > REMEMBERED:
            self._allocations.remove(self._freed.popleft())

    def find(self, address: int) -> Allocation | None:
        """The one that holds it. On the device, the gap that follows counts too."""
        index = bisect_right(self._allocations, address, key=lambda each: each.address)
        if not index:
            return None
        found = self._allocations[index - 1]
        gap = GAP if found.home.is_on_device else 0
        return found if address < found.address + found.size + gap else None

    def is_device_address(self, address: int) -> bool:
        return FIRST_ADDRESS - WIDE_GAP <= address < self._next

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
