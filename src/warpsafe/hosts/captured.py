"""A launch as a Python program describes it at its gate -> a dispatch, and the memory behind it."""

import json
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from warpsafe.errors import InputError
from warpsafe.files import read_file
from warpsafe.frontends.source import Source, macro
from warpsafe.hosts.dispatch import ADDRESSED, Buffer, Dispatch, Message, Module
from warpsafe.hosts.files import shortened
from warpsafe.ir import Position, Variable
from warpsafe.launch.memory import Bytes

OPTION = re.compile(
    r"(-[DUI]|--(?:un)?define-macro|--include-path|-(?:cl-|-)?std|-include|--pre-include)[ =]?(.*)", re.DOTALL
)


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
    has_device: bool = True  # without one, the program wants the memory that the launch leaves

    @property
    def build(self) -> Hashable:
        """Equal for the launches of one module."""
        return self.source, self.folder, self.usual_standard, self.architecture, tuple(self.options)

    @property
    def site(self) -> Position:
        file, line = self.callers[0] if self.callers else ("<program>", 0)
        return Position(self._path(file), line)

    def dispatch(self, module: Module) -> Dispatch:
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

    def module(self) -> Module:
        if not self.source:
            raise InputError("it comes from a binary or from linked parts, so its source is not at hand")
        macros: dict[str, str] = {}
        folders, standard = [], None
        for option, value in self._options():
            if option in ("-D", "--define-macro"):
                macros[macro(value)[0]] = value
            elif option in ("-U", "--undefine-macro"):
                macros.pop(value, None)
            elif option in ("-I", "--include-path"):
                folders.append(value)
            elif option in ("-cl-std", "-std", "--std"):
                standard = value
            else:
                raise InputError(f"it is built with {option}, which `run` does not follow")
        defines = (*macros.values(), *["__FAST_RELAXED_MATH__"] * ("-cl-fast-relaxed-math" in self.options))
        name, text = self._located()
        content, include_dirs = text.encode(errors="replace"), tuple(map(self._path, (*folders, ".")))
        return Module(
            self.language, name, content, defines, include_dirs, standard, self.usual_standard, self.architecture
        )

    def _options(self) -> Iterator[tuple[str, str]]:
        """Those that can change which code is compiled, each with its value."""
        words = iter(self.options)
        for word in words:
            if option := OPTION.fullmatch(word):
                yield option[1], option[2] or next(words, "")

    def _located(self) -> tuple[str, str]:
        """The file that holds the source, and the source moved down to the line on which it stands there."""
        text = self.source.replace("\r\n", "\n")
        body = text.strip()
        for file in dict.fromkeys([*reversed(self.files), *(file for file, _ in (*self.makers, *self.callers))]):
            try:
                whole = Source(file, read_file(self._path(file))).text.replace("\r\n", "\n")
            except InputError:
                continue
            before, found, _ = whole.partition(body)
            if found:
                return self._path(file), re.sub(r"[^\n]", " ", before) + body + "\n"
        file, line = (self.makers or self.callers or [("program", 0)])[0]
        return f"<built at {Path(file).name}:{line}>", text

    def _path(self, file: str) -> str:
        return shortened(Path(self.folder, file))


class GateMemory:
    """Asks the program that waits at the other end of `connection`, once for each thing."""

    is_all_known = False

    def __init__(self, connection: Any, obstacle: str) -> None:
        self._connection, self._obstacle = connection, obstacle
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
