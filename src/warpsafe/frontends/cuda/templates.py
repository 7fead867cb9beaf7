"""Finds the kernels of a file for which the compiler made no code: templates that nothing instantiates."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from warpsafe.errors import InputError
from warpsafe.files import read_file
from warpsafe.frontends.llvm.clang import MAIN_FILE
from warpsafe.frontends.source import Source, bare_name
from warpsafe.ir import Position

LINE_MARKER = re.compile(r'^# (\d+) "(.*)"((?: \d)*)\n', re.MULTILINE)
LITERAL = r"""'(?:\\.|[^'\\\n])*'|\"(?:\\.|[^"\\\n])*\""""
TOKEN = re.compile(rf"{LITERAL}|\w+|\S")
KERNEL_MARK = r"__attribute__\s*\(\s*\(\s*(__)?global(__)?\s*(, used)?\)\s*\)"
LANDMARK = re.compile(rf"(?P<kernel>{KERNEL_MARK})|\bnamespace\s+(?P<namespace>[\w:]+)\s*\{{|[{{}}]|{LITERAL}")
NO_NAMES = ("__attribute__", "decltype", "noexcept", "requires", "sizeof", "alignas", "throw")


class Written(NamedTuple):
    name: str
    lines: range  # from `__global__` to the opening brace


def uninstantiated(
    source: Source, preprocessed: Callable[[], str], compiled: Mapping[str, Position]
) -> dict[str, Position]:
    """Of the file itself. A template in a header is for whichever file launches it."""
    if not _mentions_templates(source):
        return {}
    places = {(bare_name(name), position.line) for name, position in compiled.items()}
    return {
        kernel.name: Position(source.name, kernel.lines.start)
        for kernel in _definitions(preprocessed())
        if places.isdisjoint((bare_name(kernel.name), line) for line in kernel.lines)
    }


def _mentions_templates(source: Source) -> bool:
    """Saves running the preprocessor."""
    texts = [source.content, *(define.encode(errors="replace") for define in source.defines)]
    with suppress(InputError):
        texts += map(read_file, source.inputs.trail.own_files())
        return any(b"template" in text for text in texts)
    return True


def _definitions(preprocessed: str) -> Iterator[Written]:
    text, numbers = _main_file(preprocessed)
    row = counted = 0
    scopes: list[str] = []  # for each open brace, its namespace's name and `::`, if it has one
    for mark in LANDMARK.finditer(text):
        if not mark["kernel"]:
            if mark[0].endswith("{"):
                scopes.append(f"{mark['namespace']}::" if mark["namespace"] else "")
            elif mark[0] == "}":
                del scopes[-1:]
            continue
        row, counted = row + text.count("\n", counted, mark.start()), mark.start()
        name, end = _declarator(text, mark.end())
        if name and text[end] == "{":
            yield Written(
                "".join(scopes) + name, range(numbers[row], numbers[row + text.count("\n", counted, end)] + 1)
            )


def _main_file(preprocessed: str) -> tuple[str, list[int]]:
    """Its text without its includes, and the number of each line of that."""
    lines: list[str] = []
    numbers: list[int] = []
    depth, has_begun = 0, False
    parts = LINE_MARKER.split(preprocessed)
    for first, file, flags, text in zip(*(parts[at::4] for at in range(1, 5)), strict=True):
        depth += flags.startswith(" 1") - flags.startswith(" 2")
        has_begun |= file == MAIN_FILE
        if has_begun and not depth:
            own = text.split("\n")[:-1]
            lines += own
            numbers += range(int(first), int(first) + len(own))
    return "\n".join(lines), numbers


def _declarator(text: str, start: int) -> tuple[str, int]:
    """The name before the parameters, and where the `{` or `;` after them is. No name if it is a specialization."""
    name, previous, depth, angles = "", "", 0, 0
    for token in TOKEN.finditer(text, start):
        word = token[0]
        if not depth and word in "{;":
            return name, token.start()
        if not depth and not name:
            angles += (word == "<") - (word == ">")
            if word == "(" and angles <= 0 and previous == ">":
                break
            if word == "(" and angles <= 0 and previous.isidentifier() and previous not in NO_NAMES:
                name = previous
        depth += (word in "([") - (word in ")]")
        previous = word
    return "", start
