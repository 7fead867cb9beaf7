"""Copies and fills, as pieces of work."""

from functools import partial
from typing import NamedTuple

import numpy as np

from warpsafe.hosts.cuda import hazards
from warpsafe.hosts.cuda.graphs import StreamWork
from warpsafe.hosts.cuda.heap import Allocation
from warpsafe.hosts.cuda.interface import CudaError
from warpsafe.hosts.cuda.runtime import Runtime
from warpsafe.hosts.ordering.order import Operation, Touch
from warpsafe.hosts.ordering.spans import Spans
from warpsafe.launch.memory import Bytes

HOST_TO_HOST, HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE, INFERRED = range(5)


class Box(NamedTuple):
    """Rows of bytes, in layers."""

    address: int
    width: int
    height: int = 1
    pitch: int = 0
    depth: int = 1
    layer_pitch: int = 0

    @property
    def reach(self) -> int:
        return (self.depth - 1) * self.layer_pitch + (self.height - 1) * self.pitch + self.width

    @property
    def is_empty(self) -> bool:
        return 0 in (self.width, self.height, self.depth)


class Side(NamedTuple):
    allocation: Allocation | None  # None for pageable memory, whose spans are addresses
    spans: Spans

    @property
    def is_on_device(self) -> bool:
        return bool(self.allocation and self.allocation.home.is_on_device)


class Copy(NamedTuple):
    work: StreamWork
    is_to_pageable: bool = False
    is_within_device: bool = False


def copy(runtime: Runtime, to: Box, source: Box, kind: int) -> Copy:
    if not HOST_TO_HOST <= kind <= INFERRED:
        raise CudaError("InvalidMemcpyDirection")
    if to.is_empty:
        return Copy(StreamWork("copy", runtime.name, runtime.site), is_within_device=True)
    target = _side(runtime, to, writes=True, is_for_device=kind in (HOST_TO_DEVICE, DEVICE_TO_DEVICE))
    origin = _side(runtime, source, writes=False, is_for_device=kind in (DEVICE_TO_HOST, DEVICE_TO_DEVICE))
    work = StreamWork("copy", runtime.name, runtime.site, partial(_copy, runtime, target, origin))
    return Copy(work, not target.allocation, target.is_on_device and origin.is_on_device)


def fill(runtime: Runtime, to: Box, pattern: bytes) -> StreamWork:
    if to.is_empty:
        return StreamWork("fill", runtime.name, runtime.site)
    target = _side(runtime, to, writes=True, is_for_device=True)
    return StreamWork("fill", runtime.name, runtime.site, partial(_fill, runtime, target, pattern))


def _side(runtime: Runtime, box: Box, *, writes: bool, is_for_device: bool) -> Side:
    if (box.height > 1 and box.pitch < box.width) or (box.depth > 1 and box.layer_pitch < box.pitch * box.height):
        raise CudaError("InvalidPitchValue", "its rows or layers overlap")
    allocation = runtime.heap.find(box.address)
    role = "target" if writes else "source"
    if not allocation and (is_for_device or not box.address or runtime.heap.is_device_address(box.address)):
        raise CudaError("InvalidValue", f"its {role}, {box.address:#x}, is no memory of the device's")
    start = box.address - (allocation.address if allocation else 0)
    if allocation and allocation.freed_at and not allocation.is_graphs:  # that one is looked at in its turn
        touch = Touch(Operation(None, {}, runtime.site, runtime.name), Spans.of(start, 1), writes)
        runtime.blame(runtime.name, hazards.observe(allocation, [touch], {}))
        raise CudaError("InvalidValue")
    if allocation and start + box.reach > allocation.size:
        runtime.blame(runtime.name, [hazards.overrun(allocation, runtime.name, runtime.site, start, box.reach, writes)])
        raise CudaError("InvalidValue")
    if start + box.reach >> 62:
        raise CudaError("InvalidValue")
    if box.reach == box.width * box.height * box.depth:
        return Side(allocation, Spans.of(start, box.reach))
    starts = (start + np.arange(box.depth)[:, None] * box.layer_pitch + np.arange(box.height) * box.pitch).ravel()
    return Side(allocation, Spans(starts, starts + box.width))


def _copy(runtime: Runtime, target: Side, origin: Side, operation: Operation) -> None:
    (allocation, spans), written = origin, None
    if allocation:
        touch = Touch(operation, spans, writes=False)
        runtime.blame(operation.name, runtime.observe(allocation, [touch]))
        if not target.is_on_device:
            runtime.blame(operation.name, hazards.unwritten_reads(allocation, touch, is_part=True))
        elif allocation.written is not None:
            written = spans.gather(allocation.written[spans.hull]).copy()
    _write(runtime, target, spans.gather(_read(runtime, origin)), operation)
    if target.allocation:
        target.allocation.note_written(target.spans, written)


def _fill(runtime: Runtime, target: Side, pattern: bytes, operation: Operation) -> None:
    assert target.allocation
    size = int((target.spans.ends - target.spans.starts).sum())
    _write(runtime, target, np.frombuffer(pattern * (size // len(pattern)), np.uint8), operation)
    target.allocation.note_written(target.spans)


def _read(runtime: Runtime, side: Side) -> Bytes:
    """All of its hull."""
    start = side.spans.hull.start
    size = side.spans.hull.stop - side.spans.hull.start
    return runtime.heap.read(side.allocation, start, size) if side.allocation else runtime.peer.read(start, size)


def _write(runtime: Runtime, side: Side, data: Bytes, operation: Operation) -> None:
    allocation, spans = side
    if allocation:
        touch = Touch(operation, spans, writes=True)
        runtime.blame(operation.name, runtime.observe(allocation, [touch]))
    write = partial(runtime.heap.write, allocation) if allocation else runtime.peer.write
    for start, row in zip(spans.starts.tolist(), data.reshape(len(spans.starts), -1), strict=True):
        write(start, row)
