"""Copies and fills. Whether the host waits for one follows the runtime's "API synchronization behavior"."""

from warpsafe.hosts.cuda.interface import Extent, Pitched, call
from warpsafe.hosts.cuda.runtime import DEFAULT_STREAM, Runtime
from warpsafe.hosts.cuda.transfers import Box, Copy, copy, fill
from warpsafe.hosts.shim.signatures import Int


def submit(runtime: Runtime, copied: Copy, stream: int | None = None) -> None:
    """With no stream, it is a call that blocks."""
    queue = runtime.stream(stream or DEFAULT_STREAM)
    runtime.streams.submit(queue, copied.work)
    host_waits = not copied.is_within_device if stream is None else copied.is_to_pageable
    if host_waits and not queue.capture:
        runtime.finish(queue)


def filling(runtime: Runtime, box: Box, pattern: bytes) -> Copy:
    work = fill(runtime, box, pattern)
    allocation = runtime.heap.find(box.address)
    return Copy(work, is_within_device=not allocation or allocation.home.is_on_device)


def _fill(runtime: Runtime, box: Box, value: int, stream: int | None = None) -> None:
    submit(runtime, filling(runtime, box, bytes([value & 0xFF])), stream)


def in_symbol(runtime: Runtime, symbol: int, offset: int, size: int) -> Box:
    return Box(runtime.registry.symbol(symbol).address + offset, size)


def _box_in_3d(pitched: Pitched, extent: Extent) -> Box:
    (address, pitch, _, rows), (width, height, depth) = pitched, extent
    return Box(address, width, height, pitch, depth, rows * pitch)


@call()
def cudaMemcpy(runtime: Runtime, to: int, source: int, size: int, kind: Int) -> None:
    submit(runtime, copy(runtime, Box(to, size), Box(source, size), kind))


@call()
def cudaMemcpyAsync(runtime: Runtime, to: int, source: int, size: int, kind: Int, stream: int) -> None:
    submit(runtime, copy(runtime, Box(to, size), Box(source, size), kind), stream)


@call()
def cudaMemcpy2D(
    runtime: Runtime, to: int, pitch: int, source: int, step: int, width: int, rows: int, kind: Int
) -> None:
    submit(runtime, copy(runtime, Box(to, width, rows, pitch), Box(source, width, rows, step), kind))


@call()
def cudaMemcpy2DAsync(
    runtime: Runtime, to: int, pitch: int, source: int, step: int, width: int, rows: int, kind: Int, stream: int
) -> None:
    submit(runtime, copy(runtime, Box(to, width, rows, pitch), Box(source, width, rows, step), kind), stream)


@call()
def cudaMemcpyToSymbol(runtime: Runtime, symbol: int, source: int, size: int, offset: int, kind: Int) -> None:
    submit(runtime, copy(runtime, in_symbol(runtime, symbol, offset, size), Box(source, size), kind))


@call()
def cudaMemcpyToSymbolAsync(
    runtime: Runtime, symbol: int, source: int, size: int, offset: int, kind: Int, stream: int
) -> None:
    submit(runtime, copy(runtime, in_symbol(runtime, symbol, offset, size), Box(source, size), kind), stream)


@call()
def cudaMemcpyFromSymbol(runtime: Runtime, to: int, symbol: int, size: int, offset: int, kind: Int) -> None:
    submit(runtime, copy(runtime, Box(to, size), in_symbol(runtime, symbol, offset, size), kind))


@call()
def cudaMemcpyFromSymbolAsync(
    runtime: Runtime, to: int, symbol: int, size: int, offset: int, kind: Int, stream: int
) -> None:
    submit(runtime, copy(runtime, Box(to, size), in_symbol(runtime, symbol, offset, size), kind), stream)


@call()
def cudaMemset(runtime: Runtime, to: int, value: Int, size: int) -> None:
    _fill(runtime, Box(to, size), value)


@call()
def cudaMemsetAsync(runtime: Runtime, to: int, value: Int, size: int, stream: int) -> None:
    _fill(runtime, Box(to, size), value, stream)


@call()
def cudaMemset2D(runtime: Runtime, to: int, pitch: int, value: Int, width: int, rows: int) -> None:
    _fill(runtime, Box(to, width, rows, pitch), value)


@call()
def cudaMemset2DAsync(runtime: Runtime, to: int, pitch: int, value: Int, width: int, rows: int, stream: int) -> None:
    _fill(runtime, Box(to, width, rows, pitch), value, stream)


@call()
def cudaMemset3D(runtime: Runtime, to: Pitched, value: Int, extent: Extent) -> None:
    _fill(runtime, _box_in_3d(to, extent), value)


@call()
def cudaMemset3DAsync(runtime: Runtime, to: Pitched, value: Int, extent: Extent, stream: int) -> None:
    _fill(runtime, _box_in_3d(to, extent), value, stream)
