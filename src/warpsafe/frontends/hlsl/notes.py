"""The notes of `frontends.unset` in HLSL: each unset variable is lent to a function, so Slang keeps it in memory."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.unset import NOTE, Scanner, UnsetVariable, with_notes
from warpsafe.include import is_primitive
from warpsafe.ir import Position

PRELUDE = f"void {NOTE}<T>(inout T variable) {{ AllMemoryBarrier(); }}"  # a call that does nothing would be dropped


class Notes:
    """Of one source, with its includes. Files go by their real paths."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}  # of the files that have notes, with them
        self.first: Position | None = None
        self._originals: dict[str, tuple[str, Scanner]] = {}
        self._widths: dict[tuple[str, int], list[tuple[int, int]]] = {}  # by line: each note's column and length

    def add(self, files: Mapping[str, str]) -> None:
        by_path = {os.path.realpath(file): text for file, text in files.items()}
        fresh = {path: text for path, text in by_path.items() if path not in self._originals}
        if not fresh:
            return
        self._originals |= {path: (text, Scanner("" if is_primitive(path) else text)) for path, text in fresh.items()}
        scanners = [scanner for _, scanner in self._originals.values()]
        for path, (text, scanner) in self._originals.items():
            if declarations := scanner.declarations(scanners):
                self.texts[path] = with_notes(text, declarations, _note)
                self._measure(path, text, declarations)

    def without(self, position: Position) -> Position:
        """Where that is in the text that has no notes."""
        if not self._widths:
            return position
        column = position.column
        for start, length in self._widths.get((os.path.realpath(position.file), position.line), ()):
            column -= min(max(column - start, 0), length)
        return position._replace(column=column)

    def _measure(self, path: str, text: str, declarations: Sequence[UnsetVariable]) -> None:
        widths = defaultdict(list)
        for each in declarations:
            line = text.count("\n", 0, each.end) + 1
            widths[path, line].append((each.end - text.rfind("\n", 0, each.end), len(_note(each))))
            self.first = self.first or Position(Path(path).name, line)
        self._widths |= widths


def _note(declaration: UnsetVariable) -> str:
    return f"; {NOTE}({declaration.name})"


def read_notes(code: Sequence[Instruction], names: Mapping[int, str]) -> Iterator[Instruction]:
    """Each becomes a `Forget`, unless Slang has run a constructor for the variable."""
    notes = {id for id, name in names.items() if name.startswith(NOTE)}
    touched: set[int] = set()
    for each in code:
        if each.name == "FunctionCall" and each.operands[0] in notes:
            if each.operands[1] not in touched:
                yield each._replace(name="Forget", operands=each.operands[1:])
            continue
        if notes and each.name == "Store":
            touched.add(each.operands[0])
        yield each
