"""A launch as a Python program describes it at its gate -> a dispatch, and the memory behind it."""

import json
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from warpsafe.errors import InputError
from warpsafe.hosts.dispatch import ADDRESSED, Buffer, Dispatch, HostModule, Message
from warpsafe.hosts.files import shortened
from warpsafe.hosts.locating import located
from warpsafe.hosts.options import module_of
from warpsafe.ir import Position, Variable
from warpsafe.launch.memory import Bytes


@dataclass(frozen=True)
class Captured:
    language: str
    name: str
    source: str
    arguments: list[Message]
    group_size: Sequence[int]  # empty where the driver chooses
    folder: str  # the program's working folder
    callers: Sequence[tuple[str, int]]  # of the launch, innermost first
    files: Sequence[str]  # of kernels, that the program opened
    options: Sequence[str] = ()  # the compiler's
    makers: Sequence[tuple[str, int]] = ()  # the callers of what built it
    obstacle: str = ""  # why its memory cannot be read
    groups: Sequence[int] = ()
    global_size: Sequence[int] = ()
    global_offset: Sequence[int] = ()
    shared_bytes: int | None = None
    usual_standard: str = ""
    architecture: str = ""
    unchecked: str = ""  # the faults that the hook cannot see in this launch
    has_device: bool = True  # without one, the program wants the memory that the launch leaves

    @property
    def build(self) -> Hashable:
        """Equal for the launches of one module."""
        return self.source, self.folder, self.usual_standard, self.architecture, tuple(self.options)

    @property
    def site(self) -> Position:
        file, line = self.callers[0] if self.callers else ("<program>", 0)
        return Position(self._path(file), line)

    def dispatch(self, module: HostModule) -> Dispatch:
        x, y, z, *_ = *self.global_offset, 0, 0, 0
        return Dispatch(
            module,
            self.name,
            self.arguments,
            self.site,
            group_size=tuple(self.group_size),
            groups=tuple(self.groups),
            global_size=tuple(self.global_size),
            global_offset=(x, y, z),
            shared_bytes=self.shared_bytes,
        )

    def module(self) -> HostModule:
        if not self.source:
            raise InputError("it comes from a binary or from linked parts, so its source is not at hand")
        callers = [Position(self._path(file), line) for file, line in (*self.makers, *self.callers)]
        files = [*map(self._path, reversed(self.files)), *(each.file for each in callers)]
        source = located(self.source, files, callers[0] if callers else Position("program", 0))
        module = module_of(self.language, source, self.options, self.folder)
        return replace(module, usual_standard=self.usual_standard, architecture=self.architecture)

    def _path(self, file: str) -> str:
        return shortened(Path(self.folder, file))


class GateMemory:
    """Asks the program that waits at the other end of `connection`, once for each thing."""

    is_all_known = False

    def __init__(self, connection: Any, obstacle: str) -> None:
        self._connection = connection
        self._obstacle = obstacle
        self._known: dict[str, bytes] = {}

    def allocations(self) -> list[Buffer]:
        return [Buffer(ADDRESSED, start, size) for start, size in json.loads(self._ask({"allocations": True}))]

    def read(self, buffer: Buffer) -> Bytes:
        return np.frombuffer(self._ask(_naming(buffer)), np.uint8)

    def variable(self, variable: Variable) -> bytes:
        return self._ask({"variable": variable.name, "size": variable.size})

    def write(self, buffer: Buffer, data: Bytes) -> None:
        self._connection.send_bytes(json.dumps({**_naming(buffer), "write": True}).encode())
        self._connection.send_bytes(data.tobytes())

    def _ask(self, request: Message) -> bytes:
        if self._obstacle:
            raise InputError(self._obstacle)
        if (text := json.dumps(request)) not in self._known:
            self._connection.send_bytes(text.encode())
            self._known[text] = self._connection.recv_bytes()
        return self._known[text]


def _naming(buffer: Buffer) -> Message:
    return {"start": buffer.start, "size": buffer.size} if buffer.argument < 0 else {"argument": buffer.argument}
