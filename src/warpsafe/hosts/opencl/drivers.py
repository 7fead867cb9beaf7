"""Calls the machine's own drivers, inside the program."""

import struct
from functools import cached_property
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.hosts.opencl.device import GPU
from warpsafe.hosts.opencl.installing import VENDORS, listed_in
from warpsafe.hosts.opencl.interface import int32
from warpsafe.hosts.opencl.names import ENTRIES
from warpsafe.hosts.opencl.process import Process
from warpsafe.hosts.shim.peer import RTLD_LAZY

MOST_PLATFORMS = 16


class Driver:
    """What lies below the layer."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._peer = process.peer
        self._room = 0
        self._room_size = 0

    @cached_property
    def _table(self) -> tuple[int, ...]:
        return self._process.load(self._process.addresses.driver_table, len(ENTRIES))

    def invoke(self, name: str, *arguments: int) -> int:
        return self._peer.invoke(self._table[ENTRIES[name]], *arguments)

    def do(self, name: str, *arguments: int) -> None:
        if status := int32(self.invoke(name, *arguments)):
            raise InputError(f"the driver answers `{name}` with error {status}")

    def room(self, size: int) -> int:
        """Memory of the program's, until this is next asked."""
        if size > self._room_size:
            if self._room:
                self._peer.retire(self._room, self._room_size)
            self._room_size = max(2 * size, 1 << 16)
            self._room = self._peer.map(self._room_size)
        return self._room

    def number(self, function: str, handle: int, name: int) -> int:
        """One of up to 64 bits."""
        room = self.room(8)
        self._process.give(room, bytes(8))
        self.do(function, handle, name, 8, room, 0)
        return self._process.load(room, 1)[0]

    def text(self, function: str, *subject: int) -> str:
        """`subject` ends with the name of the query."""
        room = self.room(8)
        self.do(function, *subject, 0, 0, room)
        if not (size := self._process.load(room, 1)[0]):
            return ""
        room = self.room(size)
        self.do(function, *subject, size, room, 0)
        return self._process.read(room, size).rstrip(b"\0").decode(errors="replace")


def has_gpu(process: Process) -> bool:
    """Whether another driver has one. The loader is still starting, so this asks them as it does."""
    peer, addresses = process.peer, process.addresses
    room = peer.map(8 * (MOST_PLATFORMS + 1))
    for library in listed_in(Path(process.variable(VENDORS))):
        handle = peer.invoke(addresses.dlopen, peer.text(library), RTLD_LAZY)
        find = handle and peer.invoke(addresses.dlsym, handle, peer.text("clGetExtensionFunctionAddress"))
        get_platforms = find and peer.invoke(find, peer.text("clIcdGetPlatformIDsKHR"))
        if not get_platforms or int32(peer.invoke(get_platforms, MOST_PLATFORMS, room + 8, room)):
            continue
        (platforms,) = struct.unpack("I", process.read(room, 4))
        for platform in process.load(room + 8, min(platforms, MOST_PLATFORMS)):
            (get_devices,) = process.load(process.load(platform, 1)[0] + 8 * ENTRIES["clGetDeviceIDs"], 1)
            if get_devices and not int32(peer.invoke(get_devices, platform, GPU, 0, 0, room)):
                return True
    return False
