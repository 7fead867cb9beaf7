"""For a program that has no device: its own arrays and tensors are the kernel's memory."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from . import gate

GPU_FILES = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")  # of NVIDIA's driver, of WSL's and of AMD's
NULL = gate.value(bytes(8))


def is_wanted(library: str) -> bool:
    """A program that can see a GPU keeps it."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if is_hidden or not any(Path(each).exists() for each in GPU_FILES):
        return True
    hint = "to have them checked, hide it with CUDA_VISIBLE_DEVICES=-1"
    print(f"warpsafe: {library}'s launches go to the GPU unchecked; {hint}", file=sys.stderr)
    return False


def execute(launch: gate.Message, allocations: Iterable[gate.Message]) -> None:
    """`allocations` are gone through only if a pointer must be looked up."""

    def read(request: gate.Message) -> bytes:
        if "allocations" in request:
            return gate.allocations([*launch["arguments"], *allocations])
        return b"" if "variable" in request else ctypes.string_at(request["start"], request["size"])

    def write(request: gate.Message, data: bytes) -> None:
        # Memory that is mapped for reading only would end the program.
        if data != ctypes.string_at(request["start"], len(data)):
            ctypes.memmove(request["start"], data, len(data))

    gate.admit(launch, read, write)


def of_array(array: Any, pointer: int | None = None) -> gate.Message:
    """A view may reach all of its base, as on a device."""
    view = base = array if isinstance(array, np.ndarray) else np.frombuffer(array, np.uint8)
    while isinstance(base.base, np.ndarray):
        base = base.base
    reaches = [(length - 1) * stride for length, stride in zip(base.shape, base.strides)]  # noqa: B905
    start = base.ctypes.data + sum(reach for reach in reaches if reach < 0)
    size = sum(map(abs, reaches)) + base.itemsize if base.size else 0
    return gate.buffer(0, start, size, view.ctypes.data if pointer is None else pointer)


def of_tensor(tensor: Any) -> gate.Message:
    """Of anything that has `data_ptr()`: a tensor of torch's, or a wrapper round one or round an array."""
    for holder in (tensor, *getattr(tensor, "__dict__", {}).values()):
        if hasattr(holder, "untyped_storage"):
            if holder.device.type != "cpu":
                return gate.other(f"a tensor on {holder.device}")
            try:
                storage = holder.untyped_storage()
                pointer = tensor.data_ptr()
            except RuntimeError:
                return gate.other("a tensor without storage")
            return gate.buffer(0, storage.data_ptr(), storage.nbytes(), pointer) if pointer else NULL
        if isinstance(holder, np.ndarray):
            found = of_array(holder, tensor.data_ptr())
            if 0 <= found["offset"] <= found["size"]:
                return found
    return gate.other(f"a {type(tensor).__name__} that holds no tensor or array")


def float_bytes(number: float, code: str) -> bytes:
    """One that is too large becomes infinite."""
    with np.errstate(over="ignore"):
        return np.array(number, code).tobytes()
