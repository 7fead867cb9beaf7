"""The program's process, as a shim gives access to it; see shim.c."""

import os
import struct
from collections.abc import Sequence
from enum import IntEnum, auto
from typing import Any, NamedTuple

import numpy as np

from warpsafe.launch.memory import Bytes

RTLD_LAZY = 1  # as glibc's dlopen takes it
CALL = struct.Struct("=96sQ384s128s")
ORDER = struct.Struct("=17Q")
LENGTH = struct.Struct("!i")  # which comes before each message
ORDER_LENGTH = LENGTH.pack(ORDER.size)
NO_NUMBERS = (0,) * 16
MOST_READS_AHEAD = 64  # few enough that their orders never fill the socket
SMALL_BYTES = 4096
RECEIVED_AT_ONCE = 1 << 14
LONGEST_MESSAGE = 1 << 24


class PeerOrder(IntEnum):
    RETURN = 0
    READ = auto()
    READ_TEXT = auto()
    WRITE = auto()
    MAP = auto()
    RETIRE = auto()
    CALL = auto()
    PRINT = auto()
    GUARD = auto()


class ShimCall(NamedTuple):
    name: str
    thread: int
    frames: bytes  # return addresses, innermost first
    arguments: bytes
    python_frames: bytes  # a file and a line for each, innermost first; all end in a zero

    @staticmethod
    def parse(message: bytes) -> "ShimCall":
        name, thread, frames, arguments = CALL.unpack_from(message)
        return ShimCall(name.rstrip(b"\0").decode(), thread, frames, arguments, message[CALL.size :])


class Peer:
    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._socket = connection.fileno()
        self._received = bytearray()  # it holds more than one message only within `read_each`
        self._texts: dict[str, int] = {}
        self._unsent = bytearray()  # orders that go with the next one, since each wakes the program

    def next_call(self) -> ShimCall:
        return ShimCall.parse(self._receive())

    def answer(self, result: int) -> None:
        self._order(PeerOrder.RETURN, result)

    def read(self, address: int, size: int) -> Bytes:
        data = np.empty(size, np.uint8)
        for start in range(0, size, LONGEST_MESSAGE):
            self._order(PeerOrder.READ, address + start, min(size - start, LONGEST_MESSAGE))
            self._connection.recv_bytes_into(data[start:].data)
        return data

    def read_bytes(self, address: int, size: int) -> bytes:
        if not 0 < size <= SMALL_BYTES:
            return self.read(address, size).tobytes()
        self._order(PeerOrder.READ, address, size)
        return self._receive()

    def read_each(self, places: Sequence[tuple[int, int]]) -> list[bytes]:
        """Small values, by their addresses and sizes."""
        values: list[bytes] = []
        for start in range(0, len(places), MOST_READS_AHEAD):
            batch = places[start : start + MOST_READS_AHEAD]
            for address, size in batch:
                self._queue(PeerOrder.READ, address, size)
            self._send()
            values += [self._receive() for _ in batch]
        return values

    def write(self, address: int, data: Bytes) -> None:
        for start in range(0, len(data), LONGEST_MESSAGE):
            self._order(PeerOrder.WRITE, address + start)
            self._connection.send_bytes(np.ascontiguousarray(data[start : start + LONGEST_MESSAGE]).data)

    def load(self, address: int, layout: str) -> tuple[Any, ...]:
        """A C struct, with its members aligned."""
        return struct.unpack(layout, self.read_bytes(address, struct.calcsize(layout)))

    def store(self, address: int, layout: str, *values: object) -> None:
        self.write_bytes(address, struct.pack(layout, *values))

    def write_bytes(self, address: int, data: bytes) -> None:
        if 0 < len(data) <= SMALL_BYTES:
            self._queue(PeerOrder.WRITE, address)
            self._unsent += LENGTH.pack(len(data)) + data
        else:
            self.write(address, np.frombuffer(data, np.uint8))

    def read_text(self, address: int) -> str:
        self._order(PeerOrder.READ_TEXT, address)
        return self._receive().decode(errors="replace")

    def text(self, text: str) -> int:
        """The address of a C string that lasts."""
        if text not in self._texts:
            data = text.encode()
            self._texts[text] = self.map(len(data) + 1)
            self.write(self._texts[text], np.frombuffer(data, np.uint8))
        return self._texts[text]

    def map(self, size: int) -> int:
        """Zeroed memory of the program's, or 0 if there is no room."""
        self._order(PeerOrder.MAP, 0, size)
        return int.from_bytes(self._receive(), "little")

    def retire(self, address: int, size: int) -> None:
        self._order(PeerOrder.RETIRE, address, size)

    def guard(self, address: int, size: int, *, allows_reads: bool) -> None:
        self._order(PeerOrder.GUARD, address, size, allows_reads)

    def call(self, function: int, *arguments: int) -> ShimCall | None:
        """A callback, which must not use the runtime. If it does, this gives its call: answer that, and `wait`."""
        self._order(PeerOrder.CALL, function, *arguments)
        return self.wait()

    def wait(self) -> ShimCall | None:
        message = self._receive()
        return ShimCall.parse(message) if len(message) >= CALL.size else None

    def invoke(self, function: int, *arguments: int) -> int:
        """A function that does not call the shim, with up to 15 integers. Its result is all 64 bits of the register."""
        self._order(PeerOrder.CALL, function, *arguments)
        return int.from_bytes(self._receive(), "little")

    def print(self, text: bytes) -> None:
        """Through the program's own `stdout`, so that it comes in its turn."""
        address = self.map(len(text))
        self.write(address, np.frombuffer(text, np.uint8))
        self._order(PeerOrder.PRINT, address, len(text))
        self.retire(address, len(text))

    def _order(self, kind: PeerOrder, *numbers: int) -> None:
        self._queue(kind, *numbers)
        self._send()

    def _queue(self, kind: PeerOrder, *numbers: int) -> None:
        words = [each % (1 << 64) for each in numbers]
        self._unsent += ORDER_LENGTH + ORDER.pack(kind, *words, *NO_NUMBERS[len(words) :])

    def _send(self) -> None:
        while self._unsent:
            del self._unsent[: os.write(self._socket, self._unsent)]

    def _receive(self) -> bytes:
        """As `recv_bytes`, with one system call where that makes two for each message."""
        received = self._received
        while len(received) < LENGTH.size or len(received) < (end := LENGTH.size + LENGTH.unpack_from(received)[0]):
            if not (part := os.read(self._socket, RECEIVED_AT_ONCE)):
                raise EOFError
            received += part
        message = bytes(received[LENGTH.size : end])
        del received[:end]
        return message
