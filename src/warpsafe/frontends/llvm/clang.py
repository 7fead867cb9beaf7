"""Runs the clang inside the ziglang wheel, and gives its paths back in the user's own words."""

import codecs
import re
import subprocess
import sys
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.frontends.source import Source
from warpsafe.include import FOLDER
from warpsafe.ir import Position

MAIN_FILE = "<stdin>"
LIBRARY = Position("", 0)  # inlining replaces it by the position of the user's call
MAX_SECONDS = 60
MAX_DIAGNOSTIC_WIDTH = 240

FLAGS = (
    *("-nostdinc", "-O0", "-ffp-contract=off", "-Xclang", "-disable-llvm-passes"),
    *("-g", "-fdebug-compilation-dir=.", "-fno-discard-value-names", "-S", "-emit-llvm", "-o", "-"),
    *("-w", "-ferror-limit=5", "-fno-color-diagnostics", "-fno-crash-diagnostics"),
)
LOCATED = re.compile(r"^(In file included from )?(\S.*?)(?=:\d+:)", re.MULTILINE)


class Clang:
    """Code in the `prelude` or in the folders of `libraries` is not the user's."""

    def __init__(self, source: Source, prelude: Path, libraries: Sequence[Path] = ()) -> None:
        self.folders = {folder.absolute(): folder for folder in (Path(source.name).parent, *source.include_dirs)}
        self._source = source
        self._prelude = prelude
        self._libraries = (*libraries, prelude.parent, FOLDER)
        self.content = source.content.removeprefix(codecs.BOM_UTF8)
        self._names = {MAIN_FILE: (source.name, False)}

    def run(self, flags: Sequence[str]) -> tuple[str, str]:
        """The output, and the diagnostics if it failed."""
        zig = ziglang() / ("zig.exe" if sys.platform == "win32" else "zig")
        command = [str(zig), "clang", *FLAGS, "-include", str(self._prelude), *flags]
        command += [f"-I{folder}" for folder in self.folders]
        command += [word for define in self._source.defines for word in ("-D", define)]
        try:
            # Quoted includes of standard input are first sought in the working folder, so that must not be the user's.
            done = subprocess.run(
                [*command, "-"], input=self.content, capture_output=True, cwd=self._prelude.parent, timeout=MAX_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"{self._source.name}: the compiler did not finish in {MAX_SECONDS} seconds") from None
        except (OSError, ValueError) as error:
            raise InputError(f"{self._source.name}: the compiler could not be started: {error}") from None
        errors = done.stderr.decode(errors="replace")
        if done.returncode not in (0, 1) or (done.returncode and "error: " not in errors):
            raise InputError(f"{self._source.name}: the compiler crashed; very deep nesting can cause that")
        return done.stdout.decode(errors="replace").replace("\r\n", "\n"), errors if done.returncode else ""

    def locate(self, position: Position) -> Position:
        """With the user's name for the file, and the column in characters where clang counts bytes."""
        column = position.column
        if column and position.file == MAIN_FILE and position.line in self._accented_lines:
            column = len(self._accented_lines[position.line][: column - 1].decode(errors="replace")) + 1
        name, is_library = self._name(position.file)
        return LIBRARY if is_library else Position(name, position.line, column)

    def refusal(self, language: str, failures: Sequence[str]) -> InputError:
        """Quotes the diagnostics of the attempt that came nearest."""
        errors = min(failures, key=lambda errors: errors.count("error: ")).replace(str(self._prelude), "<built-in>")
        errors = LOCATED.sub(lambda match: (match[1] or "") + self._name(match[2])[0], errors)
        lines = [line for line in errors.splitlines() if not re.match(r"\d+ errors? generated", line)]
        lines = [line if len(line) <= MAX_DIAGNOSTIC_WIDTH else f"{line[:MAX_DIAGNOSTIC_WIDTH]}..." for line in lines]
        if re.search(r"<A0>|<U\+00A0>|\xa0", errors):
            lines.append("note: the source has a no-break space (U+00A0) there; replace it with a plain space")
        if re.search(r"fatal error: .* file not found", errors):
            lines.append("note: -I names a folder to search for it")
        return InputError("\n".join([f"{self._source.name} does not compile as {language}:", *lines]))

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


def ziglang() -> Path:
    """The package's folder."""
    package = find_spec("ziglang")
    if package is None or package.origin is None:
        raise InputError("reading OpenCL C or CUDA needs the ziglang package: pip install ziglang")
    return Path(package.origin).parent
