"""The program's own driver, called in the thread that made the hooked call.

Nothing here may raise an OpenGL error or leave state changed, since the program would see that.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from warpsafe.errors import InputError
from warpsafe.hosts.opengl.enums import GL
from warpsafe.hosts.shim.peer import Peer
from warpsafe.launch.memory import Bytes

LEAST_SCRATCH = 1 << 16


class Driver:
    def __init__(self, peer: Peer, finder: int) -> None:
        self._peer = peer
        self._finder = finder
        self._functions: dict[str, int] = {}
        self._constants: dict[tuple[int, ...], int] = {}
        self._scratch = 0
        self._scratch_size = 0
        self.is_es = False
        self.version = (0, 0)

    def identify(self) -> None:
        """Which context is current. With none, the version is 0."""
        address = self.call("GetString", GL.VERSION)
        text = self._peer.read_text(address) if address else ""
        major, minor = next(iter(re.findall(r"(\d+)\.(\d+)", text)), (0, 0))
        self.is_es, self.version = text.startswith("OpenGL ES"), (int(major), int(minor))

    def has(self, desktop: tuple[int, int], es: tuple[int, int] | None = None) -> bool:
        return bool(es and self.version >= es) if self.is_es else self.version >= desktop

    def call(self, name: str, *arguments: int | str) -> int:
        if name not in self._functions:
            self._functions[name] = self._peer.invoke(self._finder, self._peer.text(f"gl{name}"))
        if not self._functions[name]:
            raise InputError(f"the driver has no gl{name}")
        words = [self._peer.text(each) if isinstance(each, str) else each for each in arguments]
        return self._peer.invoke(self._functions[name], *words)

    def number(self, name: str, *arguments: int | str) -> int:
        """From a function that returns 32 bits."""
        return int(np.uint64(self.call(name, *arguments)).astype(np.int32))

    def array(self, name: str, *arguments: int, count: int = 1, dtype: DTypeLike = np.int32) -> NDArray[Any]:
        """From a function whose last parameter points to its results."""
        size = count * np.dtype(dtype).itemsize
        address = self.put(bytes(min(size, 64)), size)
        self.call(name, *arguments, address)
        return self._peer.read(address, size).view(dtype)

    def get(self, name: str, *arguments: int) -> int:
        return int(self.array(name, *arguments)[0])

    def integer(self, key: int) -> int:
        return self.get("GetIntegerv", key)

    def indexed(self, key: int, index: int) -> int:
        return int(self.array("GetInteger64i_v", key, index, dtype=np.int64)[0])

    def text(self, name: str, *arguments: int, size: int) -> str:
        """From a function whose last parameters are a size, a length and a string."""
        data = self.array(name, *arguments, size + 1, 0, count=size + 1, dtype=np.uint8)
        return data.tobytes().partition(b"\0")[0].decode(errors="replace")

    def strings(self, address: int, count: int) -> list[str]:
        return [self._peer.read_text(each) for each in self._peer.load(address, f"{count}Q")]

    def names(self, address: int, count: int) -> tuple[int, ...]:
        """None for a count that is negative, which the driver refuses."""
        return self._peer.load(address, f"{count}I") if address and 0 < count < 1 << 31 else ()

    def put_strings(self, *texts: str) -> int:
        return self.put(np.array([self._peer.text(each) for each in texts], np.uint64).tobytes())

    def constants(self, *numbers: int) -> int:
        """The address of an array that lasts."""
        if numbers not in self._constants:
            self._constants[numbers] = self._peer.map(4 * len(numbers))
            self._peer.store(self._constants[numbers], f"{len(numbers)}I", *numbers)
        return self._constants[numbers]

    def put(self, data: bytes, room: int = 0) -> int:
        """Its address in the program, until the next results or data go there."""
        if (size := max(len(data), room, LEAST_SCRATCH)) > self._scratch_size:
            if self._scratch:
                self._peer.retire(self._scratch, self._scratch_size)
            self._scratch = self._peer.map(size)
            self._scratch_size = size if self._scratch else 0
        if not self._scratch:
            raise InputError(f"the program has no room for {size:,} more bytes")
        self._peer.write(self._scratch, np.frombuffer(data, np.uint8))
        return self._scratch

    @contextmanager
    def setting(self, key: int, function: str, *arguments: int) -> Iterator[None]:
        """The last argument is a new value for the state that `key` names."""
        before = self.integer(key)
        self.call(function, *arguments)
        try:
            yield
        finally:
            self.call(function, *arguments[:-1], before)

    @contextmanager
    def temporary(self, kind: str) -> Iterator[int]:
        name = self.get(f"Gen{kind}s", 1)
        try:
            yield name
        finally:
            self.call(f"Delete{kind}s", 1, self.put(np.int32(name).tobytes()))

    def buffer_size(self, name: int) -> int:
        with self.setting(GL.COPY_READ_BUFFER, "BindBuffer", GL.COPY_READ_BUFFER, name):
            return int(self.array("GetBufferParameteri64v", GL.COPY_READ_BUFFER, GL.BUFFER_SIZE, dtype=np.int64)[0])

    def read_buffer(self, name: int, start: int, size: int) -> Bytes:
        """Through a copy, since the program may have mapped it, or have made it so that nobody can."""
        if not size:
            return np.zeros(0, np.uint8)
        source, target = GL.COPY_READ_BUFFER, GL.COPY_WRITE_BUFFER
        with (
            self.temporary("Buffer") as copy,
            self.setting(source, "BindBuffer", source, name),
            self.setting(target, "BindBuffer", target, copy),
        ):
            self.call("MemoryBarrier", GL.BUFFER_UPDATE_BARRIER_BIT)
            self.call("BufferData", target, size, 0, GL.STREAM_READ)
            self.call("CopyBufferSubData", source, target, start, 0, size)
            if not (address := self.call("MapBufferRange", target, 0, size, GL.MAP_READ_BIT)):
                raise InputError(f"the driver cannot read the {size:,} bytes of buffer {name}")
            return self._peer.read(address, size)
