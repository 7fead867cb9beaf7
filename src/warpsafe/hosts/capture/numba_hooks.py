"""Gives Numba a driver. Numba compiles each kernel to PTX, and the command runs it on memory of the program's own."""

from __future__ import annotations

import ctypes
import functools
import inspect
import re
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any, NamedTuple

from . import gate, host_memory, ptx_notes
from .cuda_driver import CAPABILITY, Driver, DriverLaunch

SHARED_ARRAY = re.compile(r"\.shared\b[^;]*?([\w$]*_cudapy_smem[\w$]*)")
# What Numba calls in the device's runtime for `this_grid().sync()`. One thread of each block takes a ticket, and waits
# until the tickets of its round are all taken.
GRID_SYNC = """
.func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope) { st.param.b64 [handle], 1; }
.func (.param .b32 error) cudaCGSynchronize(.param .b64 handle, .param .b32 flags) {
    .reg .b32 x, y, z, blocks, round; .reg .b64 counter; .reg .pred p;
    bar.sync 0;
    mov.u32 x, %tid.x; mov.u32 y, %tid.y; mov.u32 z, %tid.z; or.b32 x, x, y; or.b32 x, x, z;
    setp.ne.u32 p, x, 0; @p bra done;
    mov.u32 x, %nctaid.x; mov.u32 y, %nctaid.y; mov.u32 z, %nctaid.z; mul.lo.u32 x, x, y; mul.lo.u32 blocks, x, z;
    mov.u32 x, %envreg2; mov.u32 y, %envreg1; mov.b64 counter, {x, y};
    atom.add.release.gpu.u32 round, [counter], 1; div.u32 round, round, blocks;
wait:
    ld.acquire.gpu.u32 x, [counter]; div.u32 x, x, blocks; setp.eq.u32 p, x, round; @p bra wait;
done:
    bar.sync 0;
    st.param.b32 [error], 0;
}
"""


class NumbaKernel(NamedTuple):
    name: str
    text: str
    sizes: list[int]  # of its parameters
    file: str


def prepare(cuda: Any) -> None:
    if sys.platform != "linux":
        print("warpsafe: Numba's launches are checked only on Linux", file=sys.stderr)
    elif host_memory.is_wanted("Numba"):
        Launcher(cuda).driver.install()


def hook(cuda: Any) -> None:
    if Driver.installed:
        cuda.jit = _with_lines(cuda.jit)


def _with_lines(jit: Any) -> Any:
    """A kernel from Numba's cache may have been compiled without them."""

    @functools.wraps(jit)
    def with_lines(*arguments: Any, **options: Any) -> Any:
        lines = {} if options.get("debug") else {"lineinfo": True}
        return jit(*arguments, **{**options, **lines, "cache": False})

    return with_lines


class Launcher:
    def __init__(self, cuda: Any) -> None:
        self.driver = Driver(self._launch)
        self._cuda = cuda
        self._compiled: dict[str, NumbaKernel] = {}

    def _launch(self, launch: DriverLaunch) -> None:
        if launch.symbol not in self._compiled:
            self._compiled[launch.symbol] = self._find(launch.symbol)
        name, text, sizes, file = self._compiled[launch.symbol]
        addresses = (ctypes.c_size_t * len(sizes)).from_address(launch.parameters) if sizes else ()
        described = {
            "language": "ptx",
            "name": name,
            "source": text,
            "architecture": "{}{}0".format(*CAPABILITY),
            "groups": launch.groups,
            "group_size": launch.group_size,
            "shared_bytes": launch.shared_bytes,
            "arguments": [gate.value(ctypes.string_at(*each)) for each in zip(addresses, sizes)],  # noqa: B905
            "callers": gate.callers(self._cuda),
            "options": ptx_notes.options_to_quote(file),
            "unchecked": "races with the work of other streams" if launch.may_overlap else "",
        }
        host_memory.execute(described, [gate.buffer(0, *each) for each in self.driver.allocations.items()])

    def _find(self, symbol: str) -> NumbaKernel:
        """The driver is given machine code. The PTX is with the function that has this kernel."""
        for function in gate.living(import_module("numba.cuda.dispatcher").CUDADispatcher):
            if not function.targetoptions.get("device"):
                for types, kernel in list(function.overloads.items()):
                    if getattr(kernel, "entry_name", None) == symbol:
                        return _annotated(function.py_func, types, symbol, function.inspect_asm(types))
        raise gate.LaunchStoppedError(f"warpsafe finds no PTX for `{symbol}`")


def _annotated(function: Any, types: Any, symbol: str, text: str) -> NumbaKernel:
    names = [*inspect.signature(function).parameters, *(f"argument_{place}" for place in range(len(types)))]
    described = [each for name, type in zip(names, types) for each in _flattened(name, type)]  # noqa: B905
    sizes = ptx_notes.parameter_sizes(text, symbol)
    notes = [ptx_notes.note("name", symbol, function.__name__), ptx_notes.note("dialect", symbol, "numba")]
    if len(described) == len(sizes):
        notes.append(ptx_notes.parameters(symbol, described))
    arrays = dict.fromkeys(SHARED_ARRAY.findall(text))
    notes += (ptx_notes.note("name", array, f"shared_array_{number}") for number, array in enumerate(arrays, 1))
    return NumbaKernel(function.__name__, "\n".join([text, *notes, GRID_SYNC]), sizes, function.__code__.co_filename)


def _flattened(name: str, type: Any) -> Iterator[tuple[str, str]]:
    """The parameters that one argument becomes, as in "Calling convention" in Numba's manual."""
    if hasattr(type, "ndim"):
        yield from ((f"{name}.{part}", "int64") for part in ("meminfo", "parent", "size", "itemsize"))
        yield name, f"*{_numpy_type(type.dtype)}"
        yield from ((f"{name}.{part}{axis}", "int64") for part in ("shape", "stride") for axis in range(type.ndim))
    elif isinstance(getattr(type, "types", None), tuple):
        for index, inner in enumerate(type.types):
            yield from _flattened(f"{name}.item{index}", inner)
    elif hasattr(type, "underlying_float"):
        yield from ((f"{name}.{part}", _numpy_type(type.underlying_float)) for part in ("real", "imag"))
    else:
        yield name, _numpy_type(type)


def _numpy_type(type: Any) -> str:
    return str(type) if re.fullmatch(r"(u?int|float)\d+", str(type)) else ""
