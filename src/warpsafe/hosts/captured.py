"""A launch as the program describes it, and what its sizes, options and text mean to the checker."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from warpsafe.errors import InputError
from warpsafe.frontends.source import Source
from warpsafe.ir import Kernel
from warpsafe.job import read_file

USUAL_GROUP_SIZE = 64
OPTION = re.compile(r"(-D|--define-macro|-I|--include-path)[ =]?(.*)", re.DOTALL)


@dataclass(frozen=True)
class Captured:
    language: str
    name: str
    source: str
    options: Sequence[str]  # the compiler's
    arguments: Sequence[dict[str, Any]]
    group_size: Sequence[int]  # empty where the driver chooses
    folder: str  # the program's working folder
    callers: Sequence[tuple[str, int]]  # of the launch, innermost first
    makers: Sequence[tuple[str, int]]  # the callers of what built it
    files: Sequence[str]  # of kernels, that the program opened
    obstacle: str  # why its memory cannot be read
    groups: Sequence[int] = ()
    global_size: Sequence[int] = ()  # given in place of `groups`
    global_offset: Sequence[int] = ()
    shared_bytes: int | None = None

    @property
    def shape(self) -> object:
        """Equal for the launches that one check stands for."""
        sizes = (self.options, self.groups, self.global_size, self.group_size)
        return self.source, self.name, *map(tuple, sizes), self.shared_bytes

    @property
    def site(self) -> tuple[str, int]:
        file, line = self.callers[0] if self.callers else ("<program>", 0)
        return self._path(file), line

    def to_source(self) -> Source:
        if not self.source:
            raise InputError("it comes from a binary or from linked parts, so its source is not at hand")
        options = list(self._options())
        defines = [value for is_define, value in options if is_define]
        if any(self.global_offset):
            x, y, z, *_ = *self.global_offset, 0, 0
            defines += [
                f"get_global_offset(axis)=((size_t)((axis) == 0 ? {x} : (axis) == 1 ? {y} : (axis) == 2 ? {z} : 0))",
                "get_global_id(axis)=(get_global_id(axis) + get_global_offset(axis))",
            ]
        folders = [*(value for is_define, value in options if not is_define), "."]
        name, text = self._located()
        content = text.encode(errors="replace")
        return Source(name, content, tuple(defines), tuple(Path(self._path(each)) for each in folders), self.name)

    def sizes(self, kernel: Kernel) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The groups, and their size."""
        if self.groups:
            return tuple(self.groups), tuple(self.group_size)
        size = tuple(self.group_size or kernel.group_size or _chosen_size(self.global_size))[: len(self.global_size)]
        if len(size) < len(self.global_size) or any(
            total % each for total, each in zip(self.global_size, size, strict=True)
        ):
            raise InputError("its global size is no multiple of its local size, and uneven groups are not modelled")
        return tuple(total // each for total, each in zip(self.global_size, size, strict=True)), size

    def _options(self) -> Iterator[tuple[bool, str]]:
        """Macros and include folders, each with whether it is a macro."""
        words = iter(self.options)
        for word in words:
            if option := OPTION.fullmatch(word):
                yield option[1] in ("-D", "--define-macro"), option[2] or next(words, "")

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
        path = Path(os.path.normpath(Path(self.folder, file)))
        return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _chosen_size(global_size: Sequence[int]) -> Iterator[int]:
    """As a driver might choose it."""
    room = USUAL_GROUP_SIZE
    for total in global_size:
        size = next(size for size in range(room, 0, -1) if total % size == 0)
        room //= size
        yield size
