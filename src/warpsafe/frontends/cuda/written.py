"""Finds the kernels in a file's preprocessed text, among them those for which the compiler made no code."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from warpsafe.frontends.llvm.clang import MAIN_FILE

LINE_MARKER = re.compile(r'^# (\d+) "(.*)"((?: \d)*)\n', re.MULTILINE)
ESCAPE = re.compile(rb"\\([0-7]{3}|.)")
LITERAL = r"""'(?:\\.|[^'\\\n])*'|\"(?:\\.|[^"\\\n])*\""""
TOKEN = re.compile(rf"{LITERAL}|\w+|\S")
KERNEL_MARK = r"__attribute__\s*\(\s*\(\s*(__)?global(__)?\s*(, used)?\)\s*\)"
LANDMARK = re.compile(
    rf"(?P<kernel>{KERNEL_MARK})|\bnamespace\s+(?P<namespace>[\w:]+)\s*\{{|\btemplate\s*<|[{{}};]|{LITERAL}"
)
NO_NAMES = ("__attribute__", "decltype", "noexcept", "requires", "sizeof", "alignas", "throw")


class Written(NamedTuple):
    name: str
    file: str  # as the compiler names it
    lines: range  # from `__global__` to the opening brace
    is_of_main_file: bool
    template: str  # from its first template parameter on; empty if it is no template
    body: str


class LineOrigin(NamedTuple):
    file: str
    line: int
    is_of_main_file: bool


def written_kernels(preprocessed: str, is_own: Callable[[str], bool]) -> Iterator[Written]:
    text, rows = _own_text(preprocessed, is_own)
    row = counted = 0
    scopes: list[str] = []  # for each open brace, its namespace's name and `::`, if it has one
    template = 0  # where the parameters of this declaration begin
    for mark in LANDMARK.finditer(text):
        if mark[0].endswith("{"):
            scopes.append(f"{mark['namespace']}::" if mark["namespace"] else "")
        elif mark[0] == "}":
            del scopes[-1:]
        elif mark[0].startswith("template"):
            template = template or mark.end()
        if mark[0][-1] in "{};":
            template = 0
        if not mark["kernel"]:
            continue
        row += text.count("\n", counted, mark.start())
        counted = mark.start()
        name, end = _declarator(text, mark.end())
        if name and text[end] == "{":
            file, first, is_of_main_file = rows[row]
            lines = range(first, rows[row + text.count("\n", counted, end)].line + 1)
            parameters = text[template:end] if template else ""
            yield Written("".join(scopes) + name, file, lines, is_of_main_file, parameters, _body(text, end))


def _own_text(preprocessed: str, is_own: Callable[[str], bool]) -> tuple[str, list[LineOrigin]]:
    """Without the libraries, and where each line of that is from."""
    lines: list[str] = []
    rows: list[LineOrigin] = []
    depth, has_begun = 0, False
    parts = LINE_MARKER.split(preprocessed)
    for first, quoted, flags, text in zip(*(parts[at::4] for at in range(1, 5)), strict=True):
        depth += flags.startswith(" 1") - flags.startswith(" 2")
        has_begun |= quoted == MAIN_FILE
        file = file_of_marker(quoted)
        if has_begun and (not depth or is_own(file)):
            own = text.split("\n")[:-1]
            lines += own
            rows += (LineOrigin(file, int(first) + index, not depth) for index in range(len(own)))
    return "\n".join(lines), rows


def file_of_marker(quoted: str) -> str:
    return ESCAPE.sub(_unescaped, quoted.encode()).decode(errors="surrogateescape")


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 8) & 255]) if escape[1].isdigit() else escape[1]


def _declarator(text: str, start: int) -> tuple[str, int]:
    """The name before the parameters, and where the `{` or `;` after them is."""
    name = ""
    previous = ""
    depth = 0
    angles = 0
    for token in TOKEN.finditer(text, start):
        word = token[0]
        if not depth and word in "{;":
            return name, token.start()
        if not depth and not name:
            if word == "(" and not angles and previous.isidentifier() and previous not in NO_NAMES:
                name = previous
            angles = max(0, angles + (word == "<") - (word == ">"))
        depth += (word in "([") - (word in ")]")
        previous = previous if angles or word == ">" else word  # a specialization's arguments follow its name
    return "", start


def _body(text: str, start: int) -> str:
    depth = 0
    for mark in LANDMARK.finditer(text, start):
        depth += mark[0].endswith("{") - (mark[0] == "}")
        if not depth:
            return text[start : mark.end()]
    return text[start:]
