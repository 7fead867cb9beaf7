"""From the stack of a program, native or Python, to the line of its own code that made a call."""

import os
import re
import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from elftools.common.exceptions import DWARFError, ELFError
from elftools.elf.elffile import ELFFile

from warpsafe.hosts.files import is_library, shortened
from warpsafe.hosts.shim.peer import ShimCall
from warpsafe.ir import Position

PYTHON_LIBRARY = re.compile(r"^<|/warpsafe/hosts/capture/|/(site|dist)-packages/|/lib(64)?/python3[.\d]*t?/")


class CallSites:
    """Of one process. Where it has no debug information, a call is placed in its executable, on no line."""

    def __init__(self, process: Path, executable: str) -> None:
        self._process = process
        self._nowhere = Position(executable, 0)
        self._sites: dict[tuple[bytes, bytes], list[Position]] = {}
        self._mappings: list[tuple[range, int, str]] = []

    def site(self, call: ShimCall) -> Position:
        return next(iter(self.callers(call)), self._nowhere)

    def callers(self, call: ShimCall) -> list[Position]:
        """The lines of the program's own code, innermost first."""
        if (key := (call.frames, call.python_frames)) not in self._sites:
            native = (self._position(address - 1) for (address,) in struct.iter_unpack("Q", call.frames) if address)
            self._sites[key] = list(
                self._python_callers(call.python_frames) if call.python_frames else filter(None, native)
            )
        return self._sites[key]

    def _python_callers(self, frames: bytes) -> Iterator[Position]:
        words = os.fsdecode(frames).split("\0")
        for file, line in zip(words[:-1:2], words[1::2], strict=True):
            if not PYTHON_LIBRARY.search(file):
                yield Position(shortened(Path(os.path.realpath(self._process / "cwd"), file)), int(line))

    def caller(self, call: ShimCall, plumbing: re.Pattern[str]) -> str:
        """The innermost file on the stack that is no `plumbing`."""
        files = (self.file_at(address) for (address,) in struct.iter_unpack("Q", call.frames) if address)
        return next((each for each in files if each and not plumbing.search(each)), self._nowhere.file)

    def files(self) -> list[str]:
        """All that the process has mapped."""
        return list(dict.fromkeys(file for _, _, file in self._read_mappings()))

    def file_at(self, address: int) -> str:
        """Empty where no file is mapped."""
        return mapping[2] if (mapping := self._mapping(address)) else ""

    def _position(self, address: int) -> Position | None:
        if not (mapping := self._mapping(address)):
            return None
        span, offset, file = mapping
        return _table(file).at(address - span.start + offset)

    def _mapping(self, address: int) -> tuple[range, int, str] | None:
        if not any(address in span for span, _, _ in self._mappings):
            self._mappings = list(self._read_mappings())
        return next((each for each in self._mappings if address in each[0]), None)

    def _read_mappings(self) -> Iterator[tuple[range, int, str]]:
        with suppress(OSError):
            for line in os.fsdecode((self._process / "maps").read_bytes()).splitlines():
                span, _, offset, _, _, *file = line.split(maxsplit=5)
                if file and file[0].startswith("/"):
                    yield range(*(int(each, 16) for each in span.split("-"))), int(offset, 16), file[0]


class LineTable:
    def __init__(self, segments: Sequence[tuple[range, int]] = (), rows: Sequence[tuple[int, str, int]] = ()) -> None:
        """A segment is a part of the file, with its address. A row is an address, and its file and line, or none."""
        self._segments = segments
        self._rows = sorted(rows, key=lambda row: (row[0], bool(row[1])))

    def at(self, offset: int) -> Position | None:
        for span, start in self._segments:
            index = bisect_right(self._rows, offset - span.start + start, key=lambda row: row[0])
            if offset in span and index:
                _, file, line = self._rows[index - 1]
                return Position(file, line) if file and line else None
        return None


@cache
def _table(file: str) -> LineTable:
    with suppress(OSError, ELFError, DWARFError), Path(file).open("rb") as stream:
        elf: Any = ELFFile(stream)
        if elf.get_section_by_name(".debug_line"):
            loaded = (each.header for each in elf.iter_segments("PT_LOAD"))
            segments = [(range(each.p_offset, each.p_offset + each.p_filesz), each.p_vaddr) for each in loaded]
            dwarf = elf.get_dwarf_info()
            return LineTable(segments, [row for unit in dwarf.iter_CUs() for row in _rows(dwarf, unit)])
    return LineTable()


def _rows(dwarf: Any, unit: Any) -> Iterator[tuple[int, str, int]]:
    program = dwarf.line_program_for_CU(unit)
    home = unit.get_top_DIE().attributes.get("DW_AT_comp_dir")
    if not program:
        return
    first = 0 if program["version"] >= 5 else 1  # earlier versions count from 1, and leave the home folder out
    folders = [*[b""] * first, *program["include_directory"]]
    paths = ((home.value if home else b"", folders[each.dir_index], each.name) for each in program["file_entry"])
    files = [*[""] * first, *(_if_own(Path(*map(os.fsdecode, parts))) for parts in paths)]
    if not any(files):
        return
    for entry in program.get_entries():
        if state := entry.state:
            yield state.address, "" if state.end_sequence else files[state.file], state.line


def _if_own(file: Path) -> str:
    return "" if is_library(file) else shortened(file)
