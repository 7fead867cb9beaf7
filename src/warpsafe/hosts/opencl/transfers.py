"""Copies and fills, as the work of commands."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from warpsafe.hosts.opencl import hazards
from warpsafe.hosts.opencl.host import Host
from warpsafe.hosts.opencl.interface import ClError
from warpsafe.hosts.opencl.memory import HOST_NO_ACCESS, HOST_READ_ONLY, HOST_WRITE_ONLY, ClMemory, Store
from warpsafe.hosts.opencl.queues import Work
from warpsafe.hosts.ordering.order import Operation, Touch
from warpsafe.hosts.ordering.spans import Spans
from warpsafe.launch.memory import Bytes


class Box(NamedTuple):
    """Rows of bytes, in layers."""

    start: int
    region: Sequence[int]
    row_pitch: int
    layer_pitch: int

    @staticmethod
    def line(start: int, size: int) -> "Box":
        return Box(start, (size, 1, 1), size, size)

    @staticmethod
    def at(origin: Sequence[int], region: Sequence[int], row_pitch: int, layer_pitch: int) -> "Box":
        """A pitch of 0 leaves no gap."""
        row_pitch = row_pitch or region[0]
        layer_pitch = layer_pitch or row_pitch * region[1]
        if row_pitch < region[0] or (region[2] > 1 and layer_pitch < row_pitch * region[1]):
            raise ClError("INVALID_VALUE", "its rows or layers overlap")
        return Box(origin[0] + origin[1] * row_pitch + origin[2] * layer_pitch, region, row_pitch, layer_pitch)

    @property
    def end(self) -> int:
        width, height, depth = self.region
        return self.start + (depth - 1) * self.layer_pitch + (height - 1) * self.row_pitch + width

    def spans(self, origin: int) -> Spans:
        width, height, depth = self.region
        if not (width and height and depth):
            raise ClError("INVALID_VALUE", "it is asked to move no bytes")
        if self.end - self.start == width * height * depth:
            return Spans.of(origin + self.start, self.end - self.start)
        rows = np.arange(depth)[:, None] * self.layer_pitch + np.arange(height) * self.row_pitch
        starts = origin + self.start + rows.ravel()
        return Spans(starts, starts + width)


class Side(NamedTuple):
    store: Store | None  # None for the program's own memory, whose spans are addresses
    spans: Spans


def in_memory(memory: ClMemory, box: Box) -> Side:
    if box.end > memory.size:
        raise ClError("INVALID_VALUE", f"it reaches byte {box.end:,} of a buffer that has {memory.size:,}")
    return Side(memory.store, box.spans(memory.origin))


def in_program(host: Host, address: int, box: Box) -> Side:
    if not address or (address + box.end) >> 62:
        raise ClError("INVALID_VALUE", "it is given a null pointer, or a size that no memory has")
    if not (store := shared_at(host, address)):
        return Side(None, box.spans(address))
    if (end := address - store.address + box.end) > store.size:
        raise ClError("INVALID_VALUE", f"it reaches byte {end:,} of an allocation that has {store.size:,}")
    return Side(store, box.spans(address - store.address))


def shared_at(host: Host, address: int) -> Store | None:
    return next((each for each in host.shared.values() if 0 <= address - each.address < each.size), None)


def require_host_access(memory: ClMemory, *, writes: bool) -> None:
    if memory.flags & (HOST_NO_ACCESS | (HOST_READ_ONLY if writes else HOST_WRITE_ONLY)):
        raise ClError("INVALID_OPERATION", f"its flags do not let the host {'write' if writes else 'read'} it")


def copying(host: Host, target: Side, source: Side) -> Work:
    if target.store and target.store is source.store and target.spans.first_shared(source.spans) is not None:
        raise ClError("MEM_COPY_OVERLAP", "its source and its target overlap")
    return partial(_copy, host, target, source)


def filling(host: Host, target: Side, pattern: bytes) -> Work:
    def fill(operation: Operation) -> None:
        touch(host, target, operation, writes=True)
        size = int((target.spans.ends - target.spans.starts).sum())
        write(host, target, np.tile(np.frombuffer(pattern, np.uint8), size // len(pattern)))

    return fill


def touch(host: Host, side: Side, operation: Operation, *, writes: bool, is_mapping: bool = False) -> Touch:
    own = Touch(operation, side.spans, writes)
    if side.store:
        faults = hazards.observe(side.store, [own], host.queues.host)
        if not is_mapping:
            faults += hazards.uses_while_mapped(side.store, own)
        host.blame(operation.name, faults)
    return own


def read(host: Host, side: Side) -> Bytes:
    (store, spans) = side
    hull = side.spans.hull
    return spans.gather(store.read(host.peer, hull) if store else host.peer.read(hull.start, hull.stop - hull.start))


def write(host: Host, side: Side, data: Bytes) -> None:
    store, spans = side
    if store:
        store.mark(spans)
    if store and store.data is not None:
        spans.scatter(store.data[spans.hull], data)
        return
    starts, ends = (each + (store.address if store else 0) for each in spans)
    host.loans.overwrite(Spans(starts, ends))
    for start, row in zip(starts.tolist(), data.reshape(len(starts), -1), strict=True):
        host.peer.write(start, row)


def _copy(host: Host, target: Side, source: Side, operation: Operation) -> None:
    reading = touch(host, source, operation, writes=False)
    touch(host, target, operation, writes=True)
    written = source.store.written if source.store else None
    defined = None if written is None else source.spans.gather(written[source.spans.hull]).copy()
    if source.store and not target.store:
        host.blame(operation.name, hazards.unwritten_reads(source.store, reading, is_part=True))
    data = read(host, source)
    write(host, target, data)
    if not target.store:
        host.loans.add(operation, target.spans)
    elif not source.store:
        host.loans.add(operation, source.spans, data)
    if target.store and defined is not None:
        target.store.mark(target.spans, defined)
