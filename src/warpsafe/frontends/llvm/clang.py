"""Runs the clang inside the ziglang wheel, and gives its paths back in the user's own words."""

import codecs
import glob
import os
import re
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from warpsafe import processes
from warpsafe.errors import InputError
from warpsafe.files import read_file
from warpsafe.frontends.source import CompileError, Source
from warpsafe.include import FOLDER
from warpsafe.ir import Position

MAIN_FILE = "<stdin>"
LIBRARY = Position("", 0)  # inlining replaces it by the position of the user's call
MAX_OUTPUT_BYTES = 256 << 20
MAX_DIAGNOSTIC_WIDTH = 240
MAX_DIAGNOSTIC_LINES = 200
SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")

FLAGS = (
    *("-nostdinc", "-O0", "-ffp-contract=off"),
    *("-g", "-fdebug-compilation-dir=.", "-fno-discard-value-names", "-S", "-emit-llvm", "-o", "-"),
    *("-w", "-ferror-limit=5", "-fno-color-diagnostics", "-fno-crash-diagnostics"),
)
NO_PASSES = ("-Xclang", "-disable-llvm-passes")
NOT_FOUND = re.compile(r"error: .* file not found")
LABEL = re.compile(r'label="(.*)"\];$', re.MULTILINE)
PREREQUISITE = re.compile(r"(?:\\[ #]|\S)+")
LOCATED = re.compile(r"^(In file included from )?(\S.*?)(?=:\d+:)", re.MULTILINE)


class ClangRun(NamedTuple):
    output: Path
    errors: str  # empty unless it failed
    read: list[Path]


class Clang:
    """Code in the `prelude` or in the folders of `libraries` is not the user's. All its runs share one time limit.

    With `stand_ins`, a header that is not found is no error: it has the text given there, or else none.
    """

    def __init__(
        self, source: Source, prelude: Path, libraries: Sequence[Path] = (), stand_ins: Mapping[str, str] | None = None
    ) -> None:
        self.edited: dict[str, bytes] = {}  # what is compiled in place of some files, by the compiler's names
        self.emptied: Sequence[Path] = ()  # headers of libraries that are compiled as if they had no text
        self.missing: list[str] = []  # the headers that the last run did not find
        self._stand_ins = stand_ins
        named = (Path(source.name).parent, *source.include_dirs)
        self.folders = {source.inputs.place_of(folder): folder for folder in named}
        self._source = source
        self._prelude = prelude
        self._libraries = (*libraries, prelude.parent, FOLDER)
        self.content = source.content.removeprefix(codecs.BOM_UTF8)
        self._names = {MAIN_FILE: (source.name, False)}
        self.allow(1)
        self._search_paths = search_paths()
        by_variable = [folder for folders in self._search_paths.values() for folder in folders]
        source.inputs.trust(by_variable)
        source.inputs.note_search([*self.folders, *by_variable, *self._libraries], self._libraries)

    def allow(self, factor: int) -> None:
        """From now on, that many times the usual time."""
        self._limits = processes.COMPILER_LIMITS._replace(seconds=factor * processes.COMPILER_LIMITS.seconds)
        self._deadline = time.monotonic() + self._limits.seconds

    def run(self, flags: Sequence[str], appended: str = "", ending: str = "") -> tuple[str, str]:
        """The output, and the diagnostics if it failed. `appended` follows the prelude, and `ending` the file."""
        return self._run_on(self.text_of(MAIN_FILE) + ending.encode(errors="replace"), flags, appended)

    def _run_on(self, text: bytes, flags: Sequence[str], appended: str | None) -> tuple[str, str]:
        with TemporaryDirectory() as scratch:
            run = self._run_in(Path(scratch), text, flags, appended)
            return run.output.read_bytes().decode(errors="replace").replace("\r\n", "\n"), run.errors

    def _run_in(self, scratch: Path, text: bytes, flags: Sequence[str], appended: str | None) -> ClangRun:
        """If `appended` is None, the prelude is left out too."""
        extra, graph, output, log = (scratch / name for name in ("extra.h", "graph", "output", "log"))
        if appended is not None:
            extra.write_text(appended, encoding="utf-8", errors="replace")
            flags = ["-include", str(self._prelude), *flags, "-include", str(extra)]
        flags = [*flags, "-Xclang", "-dependency-dot", "-Xclang", str(graph)]
        # The graph drops the system's root from each path, so that is set to one that no path has.
        flags += ["-isysroot", str(graph)]
        flags += [*self._remapping(scratch), *self._tolerating(scratch)]
        status = self._execute(flags, text, output, log)
        errors = log.read_text("utf-8", errors="replace")
        if status not in (0, 1) or (status and "error: " not in errors):
            raise InputError(f"{self._source.name}: the compiler {_describe_failure(errors, output, log)}")
        ours = (scratch, scratch / "stand-ins")
        read = [file for file in self._included(graph) if file.parent not in ours]
        self._source.inputs.admit(read)
        self.missing = list(self._missing(scratch))
        self._source.inputs.trail.is_whole &= not (self.missing or NOT_FOUND.search(errors))
        return ClangRun(output, errors if status else "", read)

    def preprocess(self, flags: Sequence[str], appended: str) -> str:
        return self.run([*flags, "-E"], appended)[0]

    def is_editable(self, file: str) -> bool:
        """Whether it is the user's, and was read."""
        if file == MAIN_FILE:
            return True
        return ";" not in file and not self._name(file)[1] and Path(file) in self._source.inputs.trail.read

    def text_of(self, file: str) -> bytes:
        """Of an editable file, as it is compiled."""
        if file in self.edited:
            return self.edited[file]
        return self.content if file == MAIN_FILE else read_file(file)

    def place_of_include(self, name: str) -> str:
        include = re.compile(
            rb'^[ \t]*#[ \t]*include[ \t]*[<"](\./)?%s[>"]' % re.escape(os.fsencode(name)), re.MULTILINE
        )
        for file in (MAIN_FILE, *map(str, self._source.inputs.trail.own_files())):
            text = self.text_of(file)
            if found := include.search(text):
                return str(self.locate(Position(file, text.count(b"\n", 0, found.start()) + 1)))
        return self._source.name

    def _remapping(self, scratch: Path) -> Iterator[str]:
        replaced = dict.fromkeys(map(str, self.emptied), b"") | self.edited
        for number, (file, text) in enumerate(replaced.items()):
            if file != MAIN_FILE and ";" not in file:
                copy = scratch / f"edited{number}"
                copy.write_bytes(text)
                yield from ("-Xclang", "-remap-file", "-Xclang", f"{file};{copy}")

    def _tolerating(self, scratch: Path) -> Iterator[str]:
        if self._stand_ins is None:
            return
        (scratch / "stand-ins").mkdir()
        for name, text in self._stand_ins.items():
            (scratch / "stand-ins" / name).write_text(text, encoding="utf-8")
        yield f"-idirafter{scratch / 'stand-ins'}"
        # A Makefile rule may name headers that are yet to be generated, so clang goes on without them.
        for word in ("-MG", "-sys-header-deps", "-MT", "rule", "-dependency-file", str(scratch / "rule")):
            yield from ("-Xclang", word)

    def _missing(self, scratch: Path) -> Iterator[str]:
        rule = os.fsdecode((scratch / "rule").read_bytes()) if (scratch / "rule").exists() else ""
        read = self._source.inputs.trail.read
        for word in PREREQUISITE.findall(rule.replace("\\\n", " "))[1:]:
            path = Path(re.sub(r"\\(?=[ #])|\$(?=\$)", "", word))
            if path.parent == scratch / "stand-ins":
                yield path.name
            elif path not in read and not os.path.exists(self._prelude.parent / path):  # noqa: PTH110 (it never raises)
                yield path.as_posix()

    def _execute(self, flags: Sequence[str], content: bytes, output: Path, log: Path) -> int:
        # Each word starts with a flag of ours, so none of the user's text can be an option or a response file.
        command = [str(zig()), "clang", *FLAGS, *flags]
        if "-O1" not in flags:
            command += NO_PASSES
        command += [f"-I{folder}" for folder in self.folders]
        command += [f"-D{name}={value}" for name, value in self._source.macros.items()]
        variables = {name: os.pathsep.join(map(str, folders)) for name, folders in self._search_paths.items()}
        limits = self._limits
        try:
            with output.open("wb") as out, log.open("wb") as err:
                # Quoted includes of standard input are first sought in the working folder. It must not be the user's.
                clang = processes.start([*command, "-"], variables, stdout=out, stderr=err, cwd=self._prelude.parent)
        except (OSError, ValueError) as error:
            raise InputError(f"{self._source.name}: the compiler could not be started: {error}") from None
        # A timer, since waiting with a timeout polls.
        timer = threading.Timer(self._deadline - time.monotonic(), clang.kill)
        try:
            processes.confine(clang, limits, MAX_OUTPUT_BYTES)
            timer.start()
            clang.communicate(content)
        finally:
            timer.cancel()
            clang.kill()
            clang.wait()
        if clang.returncode not in (0, 1) and time.monotonic() >= self._deadline:
            raise InputError(f"{self._source.name}: the compiler did not finish in {limits.seconds} seconds")
        return clang.returncode

    def _included(self, graph: Path) -> Iterator[Path]:
        """From the graph of includes, which unlike a Makefile rule is also written after a fatal error."""
        for label in LABEL.findall(os.fsdecode(graph.read_bytes()) if graph.exists() else ""):
            if label.replace("\\", "") in (MAIN_FILE, "<built-in>"):
                continue
            if sys.platform == "win32":  # a backslash there can only part two folders
                label = label.replace("\\\\", "/")
            # A label cannot be told from one with a tab, or with other backslashes, so it stands for all such files.
            parts = re.split(r"\\+.| {2,}", (self._prelude.parent / label).as_posix())
            if len(parts) == 1:
                yield Path(parts[0])
            else:
                yield from map(Path, glob.glob("*".join(map(glob.escape, parts)), include_hidden=True))  # noqa: PTH207

    def locate(self, position: Position) -> Position:
        """With the user's name for the file, and the column in characters where clang counts bytes."""
        column = position.column
        if column and position.file == MAIN_FILE and position.line in self._accented_lines:
            column = len(self._accented_lines[position.line][: column - 1].decode(errors="replace")) + 1
        name, is_library = self._name(position.file)
        return LIBRARY if is_library else Position(name, position.line, column)

    def refusal(self, language: str, failures: Sequence[str], notes: Sequence[str] = ()) -> CompileError:
        """Quotes the diagnostics of the attempt that came nearest."""
        errors = min(failures, key=lambda errors: errors.count("error: ")).replace(str(self._prelude), "<built-in>")
        errors = LOCATED.sub(lambda match: (match[1] or "") + self._name(match[2])[0], errors)
        lines = [line for line in errors.splitlines() if not re.match(r"\d+ errors? generated", line)]
        lines = [line if len(line) <= MAX_DIAGNOSTIC_WIDTH else f"{line[:MAX_DIAGNOSTIC_WIDTH]}..." for line in lines]
        del lines[MAX_DIAGNOSTIC_LINES:]
        if re.search(r"<A0>|<U\+00A0>|\xa0", errors):
            lines.append("note: the source has a no-break space (U+00A0) there; replace it with a plain space")
        if NOT_FOUND.search(errors):
            lines.append("note: -I names a folder to search for it")
        return CompileError("\n".join([f"{self._source.name} does not compile as {language}:", *lines, *notes]))

    @cached_property
    def _accented_lines(self) -> dict[int, bytes]:
        return {number: line for number, line in enumerate(self.content.splitlines(), 1) if not line.isascii()}

    def _name(self, file: str) -> tuple[str, bool]:
        """Also tells whether the file is a library's."""
        if file not in self._names:
            path = Path(file)
            if library := next(filter(path.is_relative_to, self._libraries), None):
                self._names[file] = f"<{path.relative_to(library).as_posix()}>", True
            elif folder := next(filter(path.is_relative_to, self.folders), None):
                self._names[file] = str(self.folders[folder] / path.relative_to(folder)), False
            else:
                self._names[file] = file, False
        return self._names[file]


def search_paths() -> dict[str, list[Path]]:
    """The folders of includes that the environment names."""
    given = {name: os.environ[name].split(os.pathsep) for name in SEARCH_VARIABLES if os.environ.get(name)}
    return {name: [Path(folder).absolute() for folder in folders] for name, folders in given.items()}


def _describe_failure(errors: str, *outputs: Path) -> str:
    if any(output.stat().st_size >= MAX_OUTPUT_BYTES for output in outputs):
        return f"wrote over {MAX_OUTPUT_BYTES >> 20} MiB, which is the limit"
    if re.search(r"out of memory|bad_alloc|Allocation failed", errors):
        return f"needs over {processes.COMPILER_LIMITS.memory >> 30} GiB, as macros or templates that multiply do"
    return "crashed; very deep nesting can cause that"


def zig() -> Path:
    return ziglang() / ("zig.exe" if sys.platform == "win32" else "zig")


def ziglang() -> Path:
    """The package's folder."""
    package = find_spec("ziglang")
    if package is None or package.origin is None:
        raise InputError(
            "this needs the ziglang package, for its clang; install warpsafe again, without WARPSAFE_ONLY=shaders"
        )
    return Path(package.origin).parent
