"""A launch as the program describes it, and what its sizes, options and text mean to the checker."""

import os
import re
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.files import read_file
from warpsafe.frontends.inputs import Inputs
from warpsafe.frontends.source import Source, macro
from warpsafe.ir import Dim3, Kernel

USUAL_GROUP_SIZE = 64
OPTION = re.compile(
    r"(-[DUI]|--(?:un)?define-macro|--include-path|-(?:cl-|-)?std|-include|--pre-include)[ =]?(.*)", re.DOTALL
)

Build = tuple[Hashable, ...]


@dataclass(frozen=True)
class Captured:
    language: str
    name: str
    source: str
    options: Sequence[str]  # the compiler's
    arguments: list[dict[str, Any]]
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
    usual_standard: str = ""  # the driver's, for a program that names none
    architecture: str = ""  # the `__CUDA_ARCH__` of the program's device

    @property
    def build(self) -> Build:
        """Equal for the launches of one compiled kernel."""
        return self.source, self.name, self.folder, self.usual_standard, self.architecture, tuple(self.options)

    @property
    def shape(self) -> Hashable:
        """Equal for the launches of one kernel with the same sizes."""
        sizes = (self.options, self.groups, self.global_size, self.group_size)
        return self.source, self.name, *map(tuple, sizes), self.shared_bytes

    @property
    def offset(self) -> Dim3:
        x, y, z, *_ = *self.global_offset, 0, 0, 0
        return x, y, z

    @property
    def site(self) -> tuple[str, int]:
        file, line = self.callers[0] if self.callers else ("<program>", 0)
        return self._path(file), line

    def to_source(self) -> Source:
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
        defines = [*macros.values(), *["__FAST_RELAXED_MATH__"] * ("-cl-fast-relaxed-math" in self.options)]
        name, text = self._located()
        include_dirs = tuple(Path(self._path(each)) for each in (*folders, "."))
        inputs = Inputs(name, include_dirs)
        content = text.encode(errors="replace")
        return Source(name, content, tuple(defines), include_dirs, self.name, standard=standard, inputs=inputs)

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
        path = Path(os.path.normpath(Path(self.folder, file)))
        return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _chosen_size(global_size: Sequence[int]) -> Iterator[int]:
    """As a driver might choose it."""
    room = USUAL_GROUP_SIZE
    for total in global_size:
        size = next(size for size in range(room, 0, -1) if total % size == 0)
        room //= size
        yield size
