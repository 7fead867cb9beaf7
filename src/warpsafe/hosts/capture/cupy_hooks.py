"""Replaces CuPy's RawKernel and RawModule, which cannot be changed, by subclasses that stop at the gate."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from . import gate
from .gate import Message

_spellings: dict[str, str] = {}  # of kernels, by their mangled names


def hook(cupy: Any) -> None:
    class RawKernel(cupy.RawKernel):  # type: ignore[misc]
        makers: Any = ()

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options)
            self.makers = gate.callers(cupy)

        def __call__(self, grid: Any, block: Any, args: Any, **options: Any) -> Any:
            _admit(cupy, self, grid, block, args, **options)
            return super().__call__(grid, block, args, **options)

    class RawModule(cupy.RawModule):  # type: ignore[misc]
        def get_function(self, name: str) -> RawKernel:
            kernel = RawKernel.__new__(RawKernel)
            kernel.__setstate__(super().get_function(name).__getstate__())
            kernel.makers = gate.callers(cupy)
            _spellings[kernel.name] = name
            return kernel

    for subclass in (RawKernel, RawModule):
        subclass.__module__, subclass.__qualname__ = "cupy", subclass.__name__  # so that they pickle as before
        setattr(cupy, subclass.__name__, subclass)


def _admit(cupy: Any, kernel: Any, grid: Any, block: Any, args: Any, shared_mem: int = 0, stream: Any = None) -> None:
    groups, group_size = (tuple(max(1, int(each)) for each in sizes) for sizes in (grid, block))
    stream = stream or cupy.cuda.get_current_stream()

    kernel.kernel  # noqa: B018 (a source that does not compile is CuPy's to report)
    launch = {
        "language": "cuda",
        "name": _spellings.get(kernel.name, kernel.name),
        "source": kernel.code or "",
        "architecture": f"{cupy.cuda.Device().compute_capability}0",
        "options": [
            *kernel.options,
            f"-I{Path(cupy.__file__).with_name('_core') / 'include'}",
        ],
        "groups": groups,
        "group_size": group_size,
        "shared_bytes": int(shared_mem),
        "arguments": [_argument(cupy, each) for each in args],
        "callers": gate.callers(cupy),
        "makers": kernel.makers,
        "obstacle": "it is being captured into a graph" if stream.ptr and stream.is_capturing() else "",
    }

    def read(request: Message) -> bytes:
        if "allocations" in request:
            return gate.allocations(_allocations(cupy))
        if "start" in request:
            return _copy(cupy, request["start"], request["size"], stream)
        try:
            address = kernel.kernel.module.get_global_var(request["variable"])
        except cupy.cuda.driver.CUDADriverError:
            return b""  # the host cannot name it, so cannot have set it
        return _copy(cupy, address, request["size"], stream)

    gate.admit(launch, read)


def _allocations(cupy: Any) -> list[Message]:
    """The pool rounds sizes up, so where an array holds the memory, its size counts."""
    arrays = [_argument(cupy, each) for each in gate.living(cupy.ndarray)]
    starts = {each.get("start") for each in arrays}
    others = (_argument(cupy, each) for each in gate.living(cupy.cuda.MemoryPointer))
    return arrays + [each for each in others if each.get("start") not in starts]


def _argument(cupy: Any, given: Any) -> Message:
    if isinstance(given, cupy.ndarray):
        # A raw kernel ignores a view's strides, and may reach all of the array that it is a view of.
        whole = given if given.base is None else given.base
        if not (whole.flags.c_contiguous or whole.flags.f_contiguous):
            return _argument(cupy, given.data)
        return gate.buffer(0, whole.data.ptr, whole.nbytes, given.data.ptr) if whole.nbytes else gate.value(bytes(8))
    if isinstance(given, cupy.cuda.MemoryPointer):
        memory = given.mem
        if memory.size:
            return gate.buffer(0, memory.ptr, memory.size, given.ptr)
        return gate.other("memory of no known size")
    if given is None:
        return gate.value(bytes(8))
    if isinstance(given, (int, float, complex, np.generic, np.ndarray)):
        return gate.value(np.asarray(given).tobytes())  # Python's numbers take 64 bits, as CuPy passes them
    return gate.other(f"a {type(given).__name__}")


def _copy(cupy: Any, address: int, size: int, stream: Any) -> bytes:
    data = np.empty(size, np.uint8)
    runtime = cupy.cuda.runtime
    runtime.memcpyAsync(data.ctypes.data, address, size, runtime.memcpyDefault, stream.ptr)
    stream.synchronize()
    return data.tobytes()
