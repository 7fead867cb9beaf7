"""Compiles Metal with clang: it is preprocessed, respelled as C++, and compiled against headers of our own."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from warpsafe.frontends.cuda.omissions import Omission, Omissions, Text
from warpsafe.frontends.cuda.outline import Item, ItemForm, Outline
from warpsafe.frontends.cuda.written import LINE_MARKER, file_of_marker
from warpsafe.frontends.llvm import Module
from warpsafe.frontends.llvm.clang import LIBRARY, MAIN_FILE, Clang
from warpsafe.frontends.llvm.diagnostics import Diagnostic, errors_in
from warpsafe.frontends.metal.translation import Translation
from warpsafe.frontends.source import CompileError, Source
from warpsafe.ir import Position

PRELUDE = Path(__file__).with_name("warpsafe_macros.h")
FLAGS = (
    # This target passes structs as CUDA does, which the reader knows.
    *("-x", "c++", "-std=c++17", "--target=nvptx64-nvidia-cuda", "-march=sm_80", "-nogpulib", "-U__NVPTX__"),
    *("-fdeclspec", "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics", "-fno-builtin", "-fsigned-char"),
    *("-fstandalone-debug", "-Xclang", "-cl-single-precision-constant", "-ferror-limit=1000"),
    *("-ftemplate-backtrace-limit=0", "-fshow-overloads=best", f"-iquote{PRELUDE.parent}"),
    *("-Wno-c++11-narrowing", "-Wno-invalid-constexpr", "-Wno-missing-template-arg-list-after-template-kw"),
)
STANDARD_HEADER = re.compile(r"metal_\w+|simd/\w+\.h|MetalPerformancePrimitives/.*")  # what is modelled is there
TENSOR_HEADER = re.compile(r"metal_tensor|MetalPerformancePrimitives/.*")
NO_TENSORS = "note: the file uses the tensors of Metal 4, which are not modelled"
PLACE = re.compile(rf"^{MAIN_FILE}:(\d+):(\d+):", re.MULTILINE)
QUOTED_LINE = re.compile(r"^ *\d* \|.*\n", re.MULTILINE)
REDEFINITION = re.compile(r"redefinition of|instantiate to the same signature|cannot be redeclared")
MOST_ROUNDS = 12
MOST_ERRORS_SHOWN = 5


class Compilation:
    """Lines are those of the preprocessed text, until `locate` gives the user's."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._clang = Clang(source, PRELUDE, stand_ins={})
        self._duplicates: list[tuple[int, int]] = []  # where they begin and end in the compiled text
        self._places: list[Position] = []
        self._lines = self._preprocess()
        self._wants_tensors = any(map(TENSOR_HEADER.fullmatch, self._clang.missing))
        self._originals: dict[str, list[bytes]] = {}
        self.translation = Translation("\n".join(self._lines), [self._clang.locate(each) for each in self._places])
        self._compiled_lines = self.translation.text().encode().split(b"\n")
        self.omissions = Omissions(is_all_device=True)

    def compile(self, instances: Collection[str]) -> Module:
        """With only those of the templates' instances. It leaves out what does not compile, where it can."""
        clang = self._clang
        self.omissions = Omissions(is_all_device=True)
        text = self.translation.text(without=self.translation.instantiations.keys() - instances)
        clang.edited[MAIN_FILE] = _blanked(text.encode(), self._duplicates)
        clang.allow(1)
        for _ in range(MOST_ROUNDS):
            output, log = clang.run(FLAGS, self.translation.prelude)
            if not log:
                return Module(output, self.locate, {})
            errors = errors_in(log) or [Diagnostic(log, (), log)]
            if not self._drop_duplicates(errors) and (lasting := self.omissions.leave_out(clang, errors)):
                raise self.refusal(lasting)
        raise self.refusal(errors)

    def locate(self, position: Position) -> Position:
        """The column is kept where the line up to it is the user's, but for its spaces."""
        if position.file != MAIN_FILE or position.line > len(self._places):
            return LIBRARY
        file, line, *_ = self._places[position.line - 1]
        if file not in self._originals:
            self._originals[file] = self._clang.content.splitlines() if file == MAIN_FILE else self._lines_of(file)
        original = b"".join(self._originals[file][line - 1 : line])
        before = self._lines[position.line - 1].encode()[: max(0, position.column - 1)]
        is_moved = len(self._compiled_lines[position.line - 1]) != len(self._lines[position.line - 1].encode())
        column = _column_after(before, original) if position.column and not is_moved else 0
        return self._clang.locate(Position(file, line, column))

    def refusal(self, errors: list[Diagnostic]) -> CompileError:
        shown = dict.fromkeys(each.text for error in errors for each in (self.omissions.root_of(error), error))
        text = QUOTED_LINE.sub("", "".join(list(shown)[:MOST_ERRORS_SHOWN]))
        text = PLACE.sub(lambda at: self._spelled(Position(MAIN_FILE, int(at[1]), int(at[2]))), text)
        return self._clang.refusal("Metal", [text], [NO_TENSORS] if self._wants_tensors else [])

    def explain(self, omission: Omission) -> str:
        quoted = dict.fromkeys(map(self.quote, (omission.error, omission.root)))
        return ", since ".join(quoted)

    def quote(self, error: Diagnostic) -> str:
        place = next((at for at in map(self.locate, error.places) if at.line), self._source.name)
        return f"{place}: {error.message}"

    def _spelled(self, position: Position) -> str:
        place = self.locate(position)
        return f"{place}:{place.column or 1}:"

    def _lines_of(self, file: str) -> list[bytes]:
        return self._clang.text_of(file).splitlines() if self._clang.is_editable(file) else []

    def _preprocess(self) -> list[str]:
        trail, was_whole = self._source.inputs.trail, self._source.inputs.trail.is_whole
        while True:
            output, log = self._clang.run([*FLAGS, "-E"])
            missing = [name for name in self._clang.missing if not STANDARD_HEADER.fullmatch(name)]
            if not (missing and self._look_above(missing[0])):
                break
        clang = self._clang
        if missing:
            log = f"{clang.place_of_include(missing[0])}:1: error: '{missing[0]}' file not found"
        if log:
            raise clang.refusal("Metal", [log])
        trail.is_whole = was_whole
        lines: list[str] = []
        parts = LINE_MARKER.split(output)
        for first, quoted, text in zip(*(parts[at::4] for at in (1, 2, 4)), strict=True):
            for number, line in enumerate(text.split("\n")[:-1], int(first)):
                if line.strip() and not re.match(r"\s*#\s*pragma", line):
                    lines.append(line)
                    self._places.append(Position(file_of_marker(quoted), number))
        return lines

    def _look_above(self, header: str) -> bool:
        """A project's includes often start at its root, or at another folder around the file."""
        source = self._source
        folders = (each for each in source.inputs.folders_above if each not in source.include_dirs)
        if folder := next((each for each in folders if source.inputs.exists(each / header)), None):
            self._source = replace(source, include_dirs=(*source.include_dirs, folder))
            self._clang = Clang(self._source, PRELUDE, stand_ins={})
        return folder is not None

    def _drop_duplicates(self, errors: list[Diagnostic]) -> bool:
        """Overloads and specializations that differ only in their address spaces are one now."""
        places = [error.places[0] for error in errors if error.places and REDEFINITION.search(error.message)]
        if not places:
            return False
        text = Text(self._clang.edited[MAIN_FILE])
        outline = Outline(text.characters)
        characters = text.characters
        firsts: dict[tuple[object, ...], Item] = {}
        for each in outline.walk():
            if each.form in (ItemForm.FUNCTION, ItemForm.CLASS):
                firsts.setdefault(_essence(each, characters), each)
        items = (outline.item_at(text.offset(place)) for place in places if place.file == MAIN_FILE)
        duplicates = [(x.start, x.end) for x in items if x and firsts.get(_essence(x, characters), x) is not x]
        if not self.omissions:  # an omission moves what follows it
            self._duplicates += duplicates
        self._clang.edited[MAIN_FILE] = _blanked(self._clang.edited[MAIN_FILE], duplicates)
        return bool(duplicates)


def _column_after(before: bytes, line: bytes) -> int:
    """Zero, unless the line begins with those words."""
    rest = line.lstrip()
    for word in before.split():
        if not rest.startswith(word):
            return 0
        rest = rest[len(word) :].lstrip()
    return len(line) - len(rest) + 1


def _blanked(text: bytes, spans: Iterable[tuple[int, int]]) -> bytes:
    blanked = bytearray(text)
    for start, end in spans:
        blanked[start:end] = re.sub(rb"[^\n]", b" ", text[start:end])
    return bytes(blanked)


def _essence(function: Item, text: str) -> tuple[object, ...]:
    words = re.findall(r"\w+|\S", text[function.start : function.end])
    return function.parent, *(word for word in words if word != "const")
