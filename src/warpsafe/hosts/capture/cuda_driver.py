"""Stands in for the part of CUDA's driver API that Numba calls, inside the program's own process.

Device memory is host memory, and all work is done when its call returns. The library that takes the driver's name has
one function, `cuGetProcAddress_v2`, which hands out the methods of `Driver`. Every other function fails, by name.
"""

from __future__ import annotations

import ctypes
import itertools
import os
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from ctypes import c_float, c_int, c_size_t, c_uint
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import gate

LIBRARY = """
void *warpsafe_find;
int cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long long flags, int *status) {
    *function = ((void *(*)(const char *))warpsafe_find)(name);
    if (status) *status = 0;
    return 0;
}
"""
INVALID_VALUE, OUT_OF_MEMORY, LAUNCH_FAILED, NOT_SUPPORTED, UNKNOWN = 1, 2, 719, 801, 999
ERRORS = {
    0: "SUCCESS",
    INVALID_VALUE: "ERROR_INVALID_VALUE",
    OUT_OF_MEMORY: "ERROR_OUT_OF_MEMORY",
    LAUNCH_FAILED: "ERROR_LAUNCH_FAILED",
    NOT_SUPPORTED: "ERROR_NOT_SUPPORTED",
    UNKNOWN: "ERROR_UNKNOWN",
}
VERSION = 13000
CAPABILITY = (8, 0)
CAPACITY = 16 << 30
ALIGNMENT = 256
MOST_THREADS = 1024
THREADS_PER_MULTIPROCESSOR = 2048
BLOCKS_PER_MULTIPROCESSOR = 32
MULTIPROCESSORS = 8
GRID_SIDES, BLOCK_SIDES = ((1 << 31) - 1, 65535, 65535), (1024, 1024, 64)
# By their numbers in `CUdevice_attribute`. What is not here, the device lacks.
ATTRIBUTES = {
    1: MOST_THREADS,
    **dict(enumerate((*BLOCK_SIDES, *GRID_SIDES), 2)),
    8: 48 << 10,  # shared memory of a block
    9: 64 << 10,  # constant memory
    10: 32,  # the size of a warp
    12: 65536,  # registers of a block
    13: 1_000_000,  # the clock, in kHz
    16: MULTIPROCESSORS,
    19: 1,  # can map host memory
    39: THREADS_PER_MULTIPROCESSOR,
    41: 1,  # unified addressing
    75: CAPABILITY[0],
    76: CAPABILITY[1],
    81: 164 << 10,  # shared memory of a multiprocessor
    83: 1,  # managed memory
    87: 2,  # the speed of single precision, over that of double
    89: 1,  # concurrent access to managed memory
    95: 1,  # cooperative launches
    97: 163 << 10,  # shared memory of a block that opts in
}
# These have nothing to do where there is one context, and no work is ever pending.
IDLE = """
    Init CtxSynchronize CtxSetCurrent DevicePrimaryCtxRelease DevicePrimaryCtxReset StreamSynchronize StreamDestroy
    StreamWaitEvent StreamQuery EventSynchronize EventQuery EventDestroy LibraryUnload KernelSetAttribute
    CtxPushCurrent KernelSetCacheConfig ProfilerStart ProfilerStop
""".split()  # noqa: SIM905
CONTEXT = 1 << 12
STREAM_AT = 32  # in a `CUlaunchConfig`

Pointer = int
Sides = tuple[int, int, int]


class DriverLaunch(NamedTuple):
    symbol: str
    groups: Sides
    group_size: Sides
    shared_bytes: int
    parameters: Pointer  # an array of their addresses
    may_overlap: bool  # with the work of another stream


class DriverError(Exception):
    """Its one argument is the call's result."""


def takes(*types: Any) -> Callable[[Any], Any]:
    """A pointer, a handle and a size are all `c_size_t`. Further arguments, such as a stream, are left out."""

    def mark(method: Any) -> Any:
        method.types = types
        return method

    return mark


def put(address: Pointer, type: Any, value: float) -> None:
    if not address:
        raise DriverError(INVALID_VALUE)
    type.from_address(address).value = value


class Driver:
    installed: Driver | None = None

    def __init__(self, launch: Callable[[DriverLaunch], None]) -> None:
        self.allocations: dict[Pointer, int] = {}  # the sizes of all that a kernel may reach
        self._launch = launch
        self._owners: dict[Pointer, Any] = {}
        self._handles = itertools.count(2 * CONTEXT, 16)
        self._kernels: dict[int, str] = {}
        self._times: dict[int, float] = {}
        self._streams = 0  # that the program has made
        self._kept: dict[object, Any] = {}  # what C code has the address of

    def install(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            source, output = Path(folder, "driver.c"), Path(folder, "libcuda.so.1")
            source.write_text(LIBRARY, encoding="utf-8")
            flags = ["-shared", "-nostdlib", "-O2", f"-Wl,-soname,{output.name}"]
            subprocess.run([os.environ[gate.COMPILER_VARIABLE], "cc", *flags, source, "-o", output], check=True)
            library = self._kept["library"] = ctypes.CDLL(str(output))
        self._kept["find"] = find = ctypes.CFUNCTYPE(c_size_t, ctypes.c_char_p)(self._find)
        ctypes.c_void_p.in_dll(library, "warpsafe_find").value = ctypes.cast(find, ctypes.c_void_p).value
        Driver.installed = self

    def _find(self, symbol: bytes) -> Pointer:
        name = symbol.decode()
        method = getattr(self, name, None) or getattr(self, name.removesuffix("Async"), None)

        def call(*arguments: Any) -> int:
            try:
                if method:
                    method(*arguments)
                elif name.removeprefix("cu") not in IDLE:
                    print(f"warpsafe: `{name}` is not modelled, so it fails", file=sys.stderr)
                    return NOT_SUPPORTED
            except DriverError as error:
                return int(error.args[0])
            except BaseException:  # ctypes would drop it, and the call would seem to succeed
                traceback.print_exc()
                return UNKNOWN
            return 0

        function = self._kept.setdefault(name, ctypes.CFUNCTYPE(c_int, *getattr(method, "types", ()))(call))
        return ctypes.cast(function, ctypes.c_void_p).value or 0

    def _holder(self, address: Pointer, size: int) -> Pointer:
        for start, length in self.allocations.items():
            if start <= address <= start + length - size:
                return start
        raise DriverError(INVALID_VALUE)

    def _text(self, text: str) -> Pointer:
        return ctypes.addressof(self._kept.setdefault((text,), ctypes.create_string_buffer(text.encode())))

    # The device and its context

    @takes(c_int, c_size_t)
    def cuGetErrorName(self, error: int, name: Pointer) -> None:
        put(name, c_size_t, self._text(f"CUDA_{ERRORS.get(error, ERRORS[UNKNOWN])}"))

    cuGetErrorString = cuGetErrorName

    @takes(c_size_t)
    def cuDriverGetVersion(self, version: Pointer) -> None:
        put(version, c_int, VERSION)

    @takes(c_size_t)
    def cuDeviceGetCount(self, count: Pointer) -> None:
        put(count, c_int, 1)

    @takes(c_size_t)
    def cuCtxGetDevice(self, device: Pointer) -> None:
        put(device, c_int, 0)

    @takes(c_size_t, c_int)
    def cuDeviceGet(self, device: Pointer, number: int) -> None:
        if number != 0:
            raise DriverError(INVALID_VALUE)
        put(device, c_int, 0)

    @takes(c_size_t, c_int)
    def cuDeviceGetName(self, name: Pointer, length: int) -> None:
        ctypes.memmove(name, b"warpsafe\0", min(length, 9))

    @takes(c_size_t)
    def cuDeviceGetUuid(self, uuid: Pointer) -> None:
        ctypes.memset(uuid, 0, 16)

    @takes(c_size_t, c_int)
    def cuDeviceGetAttribute(self, value: Pointer, attribute: int) -> None:
        put(value, c_int, ATTRIBUTES.get(attribute, 0))

    @takes(c_size_t)
    def cuDevicePrimaryCtxRetain(self, context: Pointer) -> None:
        put(context, c_size_t, CONTEXT)

    cuCtxGetCurrent = cuDevicePrimaryCtxRetain

    @takes(c_size_t)
    def cuCtxPopCurrent(self, context: Pointer) -> None:
        if context:
            put(context, c_size_t, CONTEXT)

    @takes(c_size_t, c_size_t)
    def cuStreamGetCtx(self, stream: int, context: Pointer) -> None:
        put(context, c_size_t, CONTEXT)

    # Memory

    @takes(c_size_t, c_size_t)
    def cuMemAlloc(self, result: Pointer, size: int) -> None:
        if sum(self.allocations.values()) + size > CAPACITY:
            raise DriverError(OUT_OF_MEMORY)
        memory = np.zeros(size + 2 * ALIGNMENT, np.uint8)
        start = memory.ctypes.data + -memory.ctypes.data % ALIGNMENT
        if not size:
            raise DriverError(INVALID_VALUE)
        put(result, c_size_t, start)
        self.allocations[start], self._owners[start] = size, memory

    cuMemAllocManaged = cuMemHostAlloc = cuMemAlloc

    @takes(c_size_t)
    def cuMemFree(self, start: Pointer) -> None:
        if start and self.allocations.pop(start, None) is None:
            raise DriverError(INVALID_VALUE)
        self._owners.pop(start, None)

    cuMemFreeHost = cuMemHostUnregister = cuMemFree

    @takes(c_size_t, c_size_t)
    def cuMemHostRegister(self, start: Pointer, size: int) -> None:
        self.allocations[start] = size

    @takes(c_size_t, c_size_t)
    def cuMemHostGetDevicePointer(self, result: Pointer, address: Pointer) -> None:
        self._holder(address, 1)
        put(result, c_size_t, address)

    @takes(c_size_t, c_size_t, c_size_t)
    def cuMemGetAddressRange(self, base: Pointer, size: Pointer, address: Pointer) -> None:
        start = self._holder(address, 1)
        for result, value in ((base, start), (size, self.allocations[start])):
            if result:
                put(result, c_size_t, value)

    @takes(c_size_t, c_size_t)
    def cuMemGetInfo(self, free: Pointer, total: Pointer) -> None:
        put(free, c_size_t, CAPACITY - sum(self.allocations.values()))
        put(total, c_size_t, CAPACITY)

    def _copy(self, target: Pointer, source: Pointer, size: int, *on_device: Pointer) -> None:
        if size:
            for address in on_device:
                self._holder(address, size)
        ctypes.memmove(target, source, size)

    @takes(c_size_t, c_size_t, c_size_t)
    def cuMemcpyHtoD(self, target: Pointer, source: Pointer, size: int) -> None:
        self._copy(target, source, size, target)

    @takes(c_size_t, c_size_t, c_size_t)
    def cuMemcpyDtoH(self, target: Pointer, source: Pointer, size: int) -> None:
        self._copy(target, source, size, source)

    @takes(c_size_t, c_size_t, c_size_t)
    def cuMemcpyDtoD(self, target: Pointer, source: Pointer, size: int) -> None:
        self._copy(target, source, size, target, source)

    @takes(c_size_t, ctypes.c_ubyte, c_size_t)
    def cuMemsetD8(self, target: Pointer, byte: int, size: int) -> None:
        if size:
            self._holder(target, size)
            ctypes.memset(target, byte, size)

    # Streams and events

    @takes(c_size_t)
    def cuEventCreate(self, handle: Pointer) -> None:
        put(handle, c_size_t, next(self._handles))

    cuLibraryLoadData = cuEventCreate

    @takes(c_size_t)
    def cuStreamCreate(self, handle: Pointer) -> None:
        self._streams += 1
        put(handle, c_size_t, next(self._handles))

    cuStreamCreateWithPriority = cuStreamCreate

    @takes(c_size_t, c_size_t, c_size_t)
    def cuStreamAddCallback(self, stream: int, callback: Pointer, data: Pointer) -> None:
        ctypes.CFUNCTYPE(None, c_size_t, c_int, c_size_t)(callback)(stream, 0, data)

    @takes(c_size_t)
    def cuEventRecord(self, event: int) -> None:
        self._times[event] = time.perf_counter()

    @takes(c_size_t, c_size_t, c_size_t)
    def cuEventElapsedTime(self, milliseconds: Pointer, start: int, end: int) -> None:
        if not {start, end} <= self._times.keys():
            raise DriverError(INVALID_VALUE)
        put(milliseconds, c_float, 1000 * (self._times[end] - self._times[start]))

    # Kernels

    @takes(c_size_t, c_size_t, ctypes.c_char_p)
    def cuLibraryGetKernel(self, kernel: Pointer, library: int, name: bytes) -> None:
        handle = next(self._handles)
        self._kernels[handle] = name.decode()
        put(kernel, c_size_t, handle)

    @takes(c_size_t, c_int)
    def cuKernelGetAttribute(self, value: Pointer, attribute: int) -> None:
        """No machine code runs, so a kernel takes no resources. Attribute 0 is the most threads in a block."""
        put(value, c_int, 0 if attribute else MOST_THREADS)

    @takes(c_size_t, c_size_t, c_int)
    def cuOccupancyMaxActiveBlocksPerMultiprocessor(self, blocks: Pointer, kernel: int, threads: int) -> None:
        put(blocks, c_int, min(BLOCKS_PER_MULTIPROCESSOR, THREADS_PER_MULTIPROCESSOR // max(threads, 1)))

    cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags = cuOccupancyMaxActiveBlocksPerMultiprocessor

    @takes(c_size_t, c_size_t, c_size_t, c_size_t, c_size_t, c_int)
    def cuOccupancyMaxPotentialBlockSize(self, blocks: Pointer, threads: Pointer, *rest: int) -> None:
        size = min(rest[-1] or MOST_THREADS, MOST_THREADS)
        put(blocks, c_int, MULTIPROCESSORS * (THREADS_PER_MULTIPROCESSOR // size))
        put(threads, c_int, size)

    @takes(c_size_t, c_size_t, c_size_t)
    def cuLaunchKernelEx(self, configuration: Pointer, kernel: int, parameters: Pointer) -> None:
        x, y, z, width, height, depth, shared_bytes = (c_uint * 7).from_address(configuration)
        sides = zip((x, y, z, width, height, depth), (*GRID_SIDES, *BLOCK_SIDES))  # noqa: B905
        if width * height * depth > MOST_THREADS or not all(1 <= side <= most for side, most in sides):
            raise DriverError(INVALID_VALUE)
        stream = c_size_t.from_address(configuration + STREAM_AT).value
        may_overlap = self._streams > 1 and stream > CONTEXT  # the default stream waits for the others
        sizes = (x, y, z), (width, height, depth), shared_bytes
        try:
            self._launch(DriverLaunch(self._kernels[kernel], *sizes, parameters, may_overlap))
        except gate.LaunchStoppedError as error:
            print(error, file=sys.stderr)
            raise DriverError(LAUNCH_FAILED) from None
