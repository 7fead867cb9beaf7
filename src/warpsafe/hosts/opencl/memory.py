"""Buffers and images, and the bytes behind them."""

from dataclasses import field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpsafe.classes import dataclass
from warpsafe.hosts.opencl.formats import TexelLayout
from warpsafe.hosts.opencl.objects import ClContext, ClObject
from warpsafe.hosts.ordering.order import History
from warpsafe.hosts.ordering.spans import Spans
from warpsafe.hosts.shim.peer import Peer
from warpsafe.ir import Position
from warpsafe.launch.memory import Bytes

READ_WRITE, WRITE_ONLY, READ_ONLY, USE_HOST_PTR, ALLOC_HOST_PTR, COPY_HOST_PTR = (1 << bit for bit in range(6))
HOST_WRITE_ONLY, HOST_READ_ONLY, HOST_NO_ACCESS = (1 << bit for bit in range(7, 10))
KERNEL_ACCESS, HOST_ACCESS = READ_WRITE | WRITE_ONLY | READ_ONLY, HOST_WRITE_ONLY | HOST_READ_ONLY | HOST_NO_ACCESS


class HostMapping(NamedTuple):
    pointer: int
    spans: Spans
    in_program: Spans
    writes: bool
    site: Position


@dataclass(eq=False)
class Store:
    """What a buffer shares with its sub-buffers and images."""

    arena: int
    size: int
    made_at: Position
    address: int = 0  # of the bytes in the program, or else of the room into which they are mapped
    data: Bytes | None = None  # None where they are in the program
    written: NDArray[np.bool_] | None = None  # None if every byte is, or if the host could write it unseen
    history: History = field(default_factory=History)
    mappings: list[HostMapping] = field(default_factory=list)  # those that the host holds now

    def read(self, peer: Peer, part: slice) -> Bytes:
        return peer.read(self.address + part.start, part.stop - part.start) if self.data is None else self.data[part]

    def mark(self, spans: Spans, defined: NDArray[np.bool_] | None = None) -> None:
        """As written. A copy gives, for each byte, whether its source was `defined`."""
        if self.written is None and defined is not None and self.data is not None:
            self.written = np.ones(self.size, np.bool_)
        if self.written is not None:
            spans.scatter(self.written[spans.hull], True if defined is None else defined)
            self.written = None if self.written.all() else self.written


class ClMemory(ClObject):
    """A buffer, unless it has a layout."""

    INVALID = "INVALID_MEM_OBJECT"

    def __init__(self, context: ClContext | None, flags: int, store: Store, parent: "ClMemory | None" = None) -> None:
        super().__init__(context, *filter(None, [parent]))
        self.flags = flags
        self.store = store
        self.parent = parent
        self.origin = 0
        self.size = store.size
        self.host_pointer = 0
        self.properties = b""
        self.layout: TexelLayout | None = None
        self.host_pitches = (0, 0)  # of an image at `host_pointer`
        self.mappings: list[HostMapping] = []  # that no unmapping has been enqueued for
