"""Calls the real driver and CUPTI, inside the program; see injection.c."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from warpsafe.errors import InputError
from warpsafe.hosts.shim.peer import RTLD_LAZY, Peer
from warpsafe.launch.memory import Bytes

DRIVER = "libcuda.so.1"
SCRATCH_BYTES = 1 << 24
ABSENT = -1  # in place of the result of a function that is not there
DRIVER_DOMAIN = 1
MOST_CALLBACKS = 2000  # they are numbered from 1, and CUDA 13.0 has under 900
ANOTHER_SUBSCRIBER = 39
CAPABILITY = (75, 76)  # the attributes with its two digits


class Driver:
    def __init__(self, peer: Peer, dlopen: int, dlsym: int) -> None:
        self._peer = peer
        self._dlopen = dlopen
        self._dlsym = dlsym
        self._scratch = peer.map(SCRATCH_BYTES)
        self._function = cache(self._find)

    def subscribe(self, callback: int, is_wanted: Callable[[str], bool], loaded: Iterable[str]) -> None:
        """To those of the driver's functions that are wanted. `loaded` are the program's libraries."""
        for cupti in _cupti_libraries(list(loaded)):
            if not (status := self._call(cupti, "cuptiSubscribe", self._scratch, callback, 0)):
                break
            if status == ANOTHER_SUBSCRIBER:
                raise InputError("another tool is using CUPTI")
        else:
            raise InputError("no CUPTI that fits the driver was found; pip install nvidia-cuda-cupti, or set CUDA_HOME")
        subscriber = self._result("Q")
        for number in range(1, MOST_CALLBACKS):
            if self._call(cupti, "cuptiGetCallbackName", DRIVER_DOMAIN, number, self._scratch):
                continue
            name = self._peer.read_text(self._result("Q")) if self._result("Q") else ""
            if is_wanted(name) and self._call(cupti, "cuptiEnableCallback", 1, subscriber, DRIVER_DOMAIN, number):
                raise InputError(f"CUPTI does not report calls of `{name}`")

    def capability(self) -> int:
        """Of the current device, as `__CUDA_ARCH__` has it."""
        self._require("cuCtxGetDevice", self._scratch)
        device = self._result("i")
        digits = []
        for attribute in CAPABILITY:
            self._require("cuDeviceGetAttribute", self._scratch, attribute, device)
            digits.append(self._result("i"))
        return 100 * digits[0] + 10 * digits[1]

    def is_capturing(self, stream: int) -> bool:
        self._require("cuStreamIsCapturing", stream, self._scratch)
        return bool(self._result("i"))

    def variable(self, owner: int, symbol: str, *, is_library: bool) -> int | None:
        """Its address in a module or a library, unless the compiler has dropped it."""
        name = self._peer.text(symbol)
        function = "cuLibraryGetGlobal" if is_library else "cuModuleGetGlobal_v2"
        status = self._call(DRIVER, function, self._scratch, self._scratch + 8, owner, name)
        return None if status else self._result("Q")

    def read(self, address: int, size: int, stream: int) -> Bytes:
        """As the stream's next work will find it."""
        data = np.empty(size, np.uint8)
        for start in range(0, size, SCRATCH_BYTES):
            part = data[start : start + SCRATCH_BYTES]
            self._require("cuStreamSynchronize", stream)  # a copy between two places of the host's need not wait
            self._require("cuMemcpyAsync", self._scratch, address + start, len(part), stream)
            self._require("cuStreamSynchronize", stream)
            part[:] = self._peer.read(self._scratch, len(part))
        return data

    def _result(self, layout: str) -> int:
        return int(self._peer.load(self._scratch, layout)[0])

    def _require(self, function: str, *arguments: int) -> None:
        if status := self._call(DRIVER, function, *arguments):
            raise InputError(f"`{function}` gives the driver's error {status}")

    def _call(self, library: str, name: str, *arguments: int) -> int:
        function = self._function(library, name)
        return self._peer.invoke(function, *arguments) & 0xFFFFFFFF if function else ABSENT

    def _find(self, library: str, name: str) -> int:
        handle = self._peer.invoke(self._dlopen, self._peer.text(library), RTLD_LAZY)
        return handle and self._peer.invoke(self._dlsym, handle, self._peer.text(name))


def _cupti_libraries(loaded: list[str]) -> Iterator[str]:
    """One that the program has loaded comes first, since two copies would get in each other's way."""
    yield from (each for each in loaded if Path(each).name.startswith("libcupti"))
    folders = [Path(each).parent for each in loaded if Path(each).name.startswith("libcudart")]
    wheels = find_spec("nvidia")
    for root in (wheels and wheels.submodule_search_locations) or ():
        folders += sorted(Path(root).glob("*/lib"))
    for home in filter(None, (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda")):
        folders += [Path(home, "extras/CUPTI/lib64"), Path(home, "lib64")]
    yield from (str(each) for folder in folders for each in sorted(folder.glob("libcupti.so*")))
    yield from ("libcupti.so.13", "libcupti.so.12", "libcupti.so")
