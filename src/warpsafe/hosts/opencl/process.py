"""The program's process, as the platform and the layer both need it."""

import os
import struct
from contextlib import suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from warpsafe.hosts.capture import OPENED_VARIABLE
from warpsafe.hosts.files import shortened
from warpsafe.hosts.locating import Located, located_in
from warpsafe.hosts.opencl.interface import ClError, Facts, Query
from warpsafe.hosts.shim.lines import CallSites
from warpsafe.hosts.shim.peer import Peer, ShimCall
from warpsafe.ir import Position

WORDS = struct.Struct("=16Q")
ACCESS, EXIT = "__warpsafeAccess", "exit"  # these are no calls of OpenCL's


class NativeAddresses(NamedTuple):
    """As native.c has them."""

    platform_table: int
    device_table: int
    driver_table: int
    dlopen: int
    dlsym: int
    getenv: int


class Process:
    def __init__(self, connection: Any, number: int) -> None:
        self.peer = Peer(connection)
        self._home = Path("/proc", str(number))
        self._executable = Path(os.path.realpath(self._home / "exe"))
        self._lines = CallSites(self._home, shortened(self._executable))
        self.call = ShimCall("", 0, b"", b"", b"")
        self.platform = 0  # its handle
        self.outcome = 0  # of the driver's own function

    def next_call(self) -> list[int]:
        """Its arguments, and then words that mean nothing."""
        self.call = self.peer.next_call()
        first, self.outcome, *arguments = WORDS.unpack(self.call.arguments)
        if self.call.name in (ACCESS, EXIT):
            return [first]
        self.platform = first
        return arguments

    @cached_property
    def addresses(self) -> NativeAddresses:
        return NativeAddresses(*self.load(self.platform, len(NativeAddresses._fields)))

    @property
    def site(self) -> Position:
        return self._lines.site(self.call)

    @property
    def folder(self) -> str:
        return os.path.realpath(self._home / "cwd")

    @property
    def has_one_thread(self) -> bool:
        return len(list(self._home.glob("task/*"))) == 1

    def variable(self, name: str) -> str:
        """Of its environment, as that is now."""
        address = self.peer.invoke(self.addresses.getenv, self.peer.text(name))
        return self.peer.read_text(address) if address else ""

    def locate(self, text: str) -> Located:
        opened = self.variable(OPENED_VARIABLE).splitlines()[::-1]
        makers = self._lines.callers(self.call) or [self.site]
        return located_in(self._home, text, makers, opened, is_python=bool(self.call.python_frames))

    def load(self, address: int, length: int) -> tuple[int, ...]:
        """Sizes or handles."""
        return self.peer.load(_required(address), f"{length}Q") if length else ()

    def read(self, address: int, size: int) -> bytes:
        return self.peer.read_bytes(_required(address), size)

    def peek(self, place: slice) -> bytes | None:
        """Where the memory may be gone. None if it is, or if the system forbids this."""
        with suppress(OSError), (self._home / "mem").open("rb") as memory:
            memory.seek(place.start)
            return memory.read(place.stop - place.start)
        return None

    def text(self, address: int) -> str:
        return self.peer.read_text(address) if address else ""

    def properties(self, address: int) -> dict[int, int]:
        if not address:
            return {}
        found: dict[int, int] = {}
        for place in count(address, 16):
            if not (name := self.load(place, 1)[0]):
                break
            found[name] = self.load(place + 8, 1)[0]
        return found

    def give(self, address: int, data: bytes) -> None:
        """A result, if the program wants it."""
        if address:
            self.peer.write_bytes(address, data)

    def answer(self, query: Query, facts: Facts) -> None:
        if (fact := facts.get(query.name)) is None:
            raise ClError("INVALID_VALUE")
        if isinstance(fact, str):
            data = f"{fact}\0".encode(errors="replace")
        elif callable(fact):
            data = fact()
        else:
            data = fact
        if query.value and query.room < len(data):
            raise ClError("INVALID_VALUE", f"its answer has {len(data):,} bytes, and there is room for {query.room:,}")
        self.give(query.value, data)
        self.give(query.size_result, struct.pack("Q", len(data)))


def _required(address: int) -> int:
    if not address:
        raise ClError("INVALID_VALUE", "it is given a null pointer")
    return address
