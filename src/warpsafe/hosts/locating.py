"""A program gives its driver a kernel as text. This finds the files that the text came from, so findings can name them.

It may be part of one file, the string literals of a host's source, or kernel files that the program has joined.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import islice, takewhile
from operator import eq
from pathlib import Path
from typing import NamedTuple

from warpsafe.errors import InputError
from warpsafe.files import decoded, read_file
from warpsafe.frontends.inputs import SOURCE_SUFFIXES
from warpsafe.hosts.files import shortened
from warpsafe.ir import Position

HOST_SUFFIXES = (".py", ".rs", ".go", ".java", ".jl", ".cs")
SHADER_SUFFIXES = (".fs", ".fsh", ".fp", ".csh", ".shader")  # which say too little for `check` to take them
PROJECT_FILES = (".git", "CMakeLists.txt", "Makefile", "meson.build", "pyproject.toml")
MOST_ENTRIES = 2000  # that are looked at below one folder
MOST_BYTES = 1 << 20
SHORTEST_PIECE = 3  # lines
MOST_MAKERS = 3  # in a name; the innermost is often a helper that builds every kernel

LITERAL = re.compile(r"""//.*|/\*(?s:.*?)\*/|'(?:\\.|[^'\\\n])'|"((?:\\(?s:.)|[^"\\\n])*)\"""")
CHARACTER = re.compile(r"\\(?s:.)|.")
ESCAPES = {r"\n": "\n", r"\t": "\t", r"\r": "", "\\\n": ""}
BREAK = re.compile(r"[\s;,(){}]")

Origins = dict[int, tuple[str, int]]  # for the indices of some lines, their file and their number there


class Located(NamedTuple):
    file: str
    text: str  # the same code, on the lines on which it stands there


class Nearby(NamedTuple):
    """Files that the program may never have read."""

    files: Sequence[str] = ()
    mentions: Sequence[Path] = ()  # where it would have their names: its code, and its command line

    def choose(self, rivals: Sequence[str]) -> str | None:
        """One of the files that hold the same text, unless that would be a guess. Copies with one name are as one."""
        if len({Path(each).name for each in rivals}) > 1:
            rivals = [each for each in rivals if any(_mentions(file, Path(each).name) for file in self.mentions)]
        return rivals[0] if len({Path(each).name for each in rivals}) == 1 else None


NOTHING_NEARBY = Nearby()


def located_in(
    process: Path, text: str, makers: Sequence[Position], opened: Sequence[str], *, is_python: bool
) -> Located:
    """`process` is its folder in /proc, and `makers` are the lines that built the text, innermost first."""
    folder, executable = (Path(os.path.realpath(process / each)) for each in ("cwd", "exe"))
    callers = [Path(each.file).absolute() for each in makers if each.line]
    programs = callers if is_python else [*callers, executable]
    folders = dict.fromkeys([*(each.parent for each in programs), folder])
    known = [shortened(each) for each in (*(folder / name for name in opened), *callers)]
    near = dict.fromkeys(file for each in folders for file in files_near(each) if file not in known)
    return located(text, known, *makers[:MOST_MAKERS], nearby=Nearby(list(near), [process / "cmdline", *programs]))


def located(text: str, files: Iterable[str], *makers: Position, nearby: Nearby = NOTHING_NEARBY) -> Located:
    """The program has read `files`, the likeliest first. Text that no file holds is named after its `makers`."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    known = {file: _content(file) for file in files}
    if found := next(_holders(text.strip(), known), None):
        return found
    others = {file: _content(file) for file in nearby.files}
    holders = {each.file: each for each in _holders(text.strip(), others)}
    if chosen := nearby.choose(list(holders)):
        return holders[chosen]
    calls = " from ".join(dict.fromkeys(f"{Path(each.file).name}:{each.line}" for each in makers if each.line))
    name = f"<built at {calls}>" if calls else f"<built by {Path(makers[0].file).name}>"
    return Located(name, _with_line_directives(text, name, _origins(text.split("\n"), known, others, nearby)))


def _holders(body: str, contents: dict[str, str]) -> Iterator[Located]:
    for file, whole in contents.items():
        if body and (start := whole.find(body)) >= 0:
            yield Located(file, re.sub(r"[^\n]", " ", whole[:start]) + body + "\n")
    longest_word = max(re.findall(r"\w+", body), key=len, default="\0")
    for file, whole in contents.items():
        if longest_word in whole and body not in whole and (aligned := _as_in_literals(body, whole)):
            yield Located(file, aligned)


def _mentions(file: Path, name: str) -> bool:
    with suppress(OSError):
        content = file.read_bytes()
        word = re.escape(os.fsencode(name))
        starts = (each.start() for each in re.finditer(word + rb"(?![\w.])", content))
        return any(not re.match(rb"[\w.-]", content[max(start - 1, 0) : start]) for start in starts)
    return False


@cache
def files_near(folder: Path) -> list[str]:
    """The source files in it and below it, the nearest first. From a project's build folder, those of the project."""
    is_in_project = any(os.path.lexists(folder.parent / each) for each in PROJECT_FILES)
    roots = [folder, folder.parent] if is_in_project else [folder]
    found = (file for root in roots for file in islice(_entries(root), MOST_ENTRIES))
    return [
        shortened(file)
        for file in found
        if file.suffix in SOURCE_SUFFIXES or file.suffix in HOST_SUFFIXES + SHADER_SUFFIXES
    ]


def _entries(root: Path) -> Iterator[Path]:
    folders = [root]
    for folder in folders:  # which grows
        with suppress(OSError):
            for entry in sorted(each for each in folder.iterdir() if not each.name.startswith(".")):
                if entry.is_dir() and not entry.is_symlink():
                    folders.append(entry)
                yield entry


def _content(file: str) -> str:
    with suppress(OSError, InputError):
        if (status := Path(file).stat()).st_size <= MOST_BYTES and Path(file).is_file():
            return _read(Path(file).absolute(), status.st_mtime_ns)
    return ""


@lru_cache(maxsize=MOST_ENTRIES)
def _read(file: Path, _version: int) -> str:
    return decoded(read_file(file)).replace("\r\n", "\n")


@lru_cache(maxsize=16)
def _literals(whole: str) -> tuple[str, list[int]]:
    """What a file's string literals hold, end to end, and where each character is written."""
    characters = [
        (character, spelled.start())
        for literal in LITERAL.finditer(whole)
        if literal[1]
        for spelled in CHARACTER.finditer(whole, *literal.span(1))
        if (character := ESCAPES.get(spelled[0], spelled[0][-1]))
    ]
    return "".join(character for character, _ in characters), [offset for _, offset in characters]


def _as_in_literals(body: str, whole: str) -> str:
    """Empty if they do not hold it, or hold two of its lines on one. A line that they split is spliced."""
    stream, offsets = _literals(whole)
    if (start := stream.find(body)) < 0:
        return ""
    text, line, reached = "", "", 0  # `line` is the code since the last real line break
    for character, offset in zip(body, offsets[start:], strict=False):
        lag = whole.count("\n", reached, offset) - text.endswith("\n")
        if lag < 0:
            return ""
        is_continued = bool(line) or text.endswith("\\\n")
        text += ("\\\n" if is_continued else "\n") * lag
        is_between_words = not line or (BREAK.search(line[-1] + character) and line.count('"') % 2 == 0)
        if (not text or text.endswith("\n")) and is_between_words:
            text += " " * (offset - whole.rfind("\n", 0, offset) - 1)
        text += character
        line = "" if character == "\n" else line + character
        reached = offset
    return text + "\n"


def _origins(lines: Sequence[str], known: dict[str, str], others: dict[str, str], nearby: Nearby) -> Origins:
    """The file that has the most of the lines takes them, but one that the program has read comes first."""
    contents = known | others
    origins = Origins()
    shares = {
        file: _shared_lines(lines, whole.split("\n"))
        for file, whole in contents.items()
        if Path(file).suffix in SOURCE_SUFFIXES and not re.search(r'["\\\n]', file)
    }
    for file in sorted(filter(shares.get, shares), key=lambda each: (each not in known, -len(shares[each]))):
        rivals = [each for each in others if shares.get(each, {}).keys() == shares[file].keys()]
        # A few lines may be alike by chance, or because one file began as a copy of the other.
        is_most = 2 * len(shares[file].keys() - origins.keys()) > contents[file].count("\n")
        if is_most and (file in known or file == nearby.choose(rivals)):
            origins = {index: (file, number) for index, number in shares[file].items()} | origins
    return origins


def _with_line_directives(text: str, name: str, origins: Origins) -> str:
    if not origins:
        return text
    lines = text.split("\n")
    marked: list[str] = []
    expected = None
    for index, line in enumerate(lines):
        origin = origins.get(index)
        before = lines[index - 1] if index else ""
        # The preprocessor ignores a directive in a branch that it skips.
        if (origin != expected or re.match(r"\s*#\s*(el|endif)", before)) and not before.endswith("\\"):
            file, number = origin or (name, len(marked) + 2)
            marked.append(f'#line {number} "{file}"')
        marked.append(line)
        expected = origin and (origin[0], origin[1] + 1)
    return "\n".join(marked)


def _shared_lines(lines: Sequence[str], own: Sequence[str]) -> dict[int, int]:
    """For each of `lines` in a run that a file has too, its number there."""
    if 2 * sum(map(set(lines).__contains__, own)) < len(own):
        return {}
    starts: defaultdict[str, list[int]] = defaultdict(list)
    for start, line in enumerate(own):
        if line.strip():
            starts[line].append(start)
    shared: dict[int, int] = {}
    index = 0
    while index < len(lines):
        runs = ((sum(takewhile(bool, map(eq, lines[index:], own[at:]))), at) for at in starts[lines[index]])
        length, start = max(runs, default=(0, 0))
        if length >= min(SHORTEST_PIECE, len(own) - 1) > 0:
            shared |= {index + step: start + step + 1 for step in range(length)}
            index += length
        else:
            index += 1
    return shared
