"""Calls the driver's functions for one device, inside the program, and reads the structs that the program passes."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from warpsafe.errors import InputError
from warpsafe.hosts.shim.peer import Peer
from warpsafe.hosts.vulkan import abi

SCRATCH_BYTES = 1 << 24
ALIGNMENT = 16

Argument = int | bytes | ctypes.Structure | Sequence[ctypes.Structure]  # all but a number go by their address


class DriverError(InputError):
    def __init__(self, name: str, result: int) -> None:
        super().__init__(f"the driver fails {name} with error {result}")
        self.result = result


class Driver:
    """It is made with what `create_device` in layer.c sends."""

    def __init__(
        self, peer: Peer, device: int, chip: int, owner: int, lookup: int, float_caller: int, adopter: int
    ) -> None:
        self.peer = peer
        self.device = device
        self._chip = chip
        self._owner = owner
        self._lookup = lookup
        self._float_caller = float_caller
        self._adopter = adopter
        self._functions: dict[str, int] = {}
        self._scratch = peer.map(SCRATCH_BYTES)
        self._placed = bytearray()

    def bytes_at(self, address: int, size: int) -> bytes:
        return self.peer.read(address, size).tobytes()

    def load(self, struct: Any, address: int) -> Any:
        return self.loads(struct, address, 1)[0]

    def loads(self, struct: Any, address: int, count: int) -> list[Any]:
        size = ctypes.sizeof(struct)
        data = self.bytes_at(address, size * count)
        return [struct.from_buffer_copy(data, size * index) for index in range(count)]

    def handles(self, address: int, count: int) -> list[int]:
        return list(self.peer.load(address, f"{count}Q"))

    def handle(self, address: int) -> int:
        return self.handles(address, 1)[0]

    def chained(self, struct: Any, head: Any) -> Any:
        """The one of this type that extends `head`, or None."""
        while address := head.pNext:
            head = self.load(abi.BaseInStructure, address)
            if head.sType == struct.TYPE:
                return self.load(struct, address)
        return None

    def place(self, value: Argument) -> int:
        """An address that holds it during the next call."""
        if isinstance(value, int):
            return value
        address = self._scratch + len(self._placed)
        self._placed += bytes(value) if isinstance(value, bytes | ctypes.Structure) else b"".join(map(bytes, value))
        self._placed += bytes(-len(self._placed) % ALIGNMENT)
        return address

    def call(self, name: str, *arguments: Argument) -> int:
        return self.invoke(self._function(name), *arguments)

    def call_on_chip(self, name: str, *arguments: Argument) -> None:
        self.call(name, self._chip, *arguments)

    def call_with_floats(self, name: str, commands: int, floats: bytes) -> None:
        self.invoke(self._float_caller, self._function(name), commands, floats)

    def invoke(self, function: int, *arguments: Argument) -> int:
        words = list(map(self.place, arguments))
        placed = self._placed
        self._placed = bytearray()
        if len(placed) > SCRATCH_BYTES:
            raise InputError("a call's arguments are too large for the layer")
        self.peer.write(self._scratch, np.frombuffer(placed, np.uint8))
        return self.peer.invoke(function, *words)

    def require(self, name: str, *arguments: Argument) -> int:
        """For a function that has a VkResult."""
        if (result := ctypes.c_int32(self.call(name, *arguments)).value) < 0:
            raise DriverError(name, result)
        return result

    def make(self, name: str, *arguments: Argument) -> int:
        """The handle that one of the device's functions gives through its last parameter."""
        made = self.place(bytes(8))
        self.require(name, self.device, *arguments, made)
        return self.handle(made)

    def command_buffer(self, pool: int, level: int) -> int:
        wanted = abi.CommandBufferAllocateInfo(commandPool=pool, level=level, commandBufferCount=1)
        commands = self.make("vkAllocateCommandBuffers", wanted)
        self.invoke(self._adopter, self.device, commands)  # the loader does this only for the program's own
        return commands

    def _function(self, name: str) -> int:
        if name not in self._functions:
            self._functions[name] = self.peer.invoke(self._lookup, self._owner, self.peer.text(name))
        return self._functions[name]


def packed(numbers: Sequence[int], dtype: type = np.uint64) -> bytes:
    return np.array(numbers, dtype).tobytes()
