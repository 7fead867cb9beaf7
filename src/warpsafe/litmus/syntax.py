"""Reads the text of a test into a tree."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from lark import Lark, Token, Tree, UnexpectedInput

from warpsafe.errors import InputError

FORMATS = {"PTX": "columns", "VULKAN": "columns", "OPENCL": "opencl", "THREAD": "progress"}
MAX_DEPTH = 100


class ParseTree(Protocol):
    """Lark's tree. The grammar says what its children are."""

    data: str
    children: list[Any]

    def find_data(self, data: str) -> Iterator[Any]: ...

    def scan_values(self, pred: Callable[[Any], bool]) -> Iterator[Any]: ...


class LitmusError(Exception):
    def __init__(self, at: ParseTree | Token, message: str) -> None:
        super().__init__(message)
        self.line = line_of(at)


def parse(name: str, text: str) -> tuple[str, ParseTree]:
    """The test's first word, in capitals, and its tree."""
    start = len(text) - len(text.lstrip())
    title = text[start:].partition("\n")[0]
    kind = "".join(title.split()[:1]).upper()
    if kind not in FORMATS:
        raise InputError(f"{name}: a litmus test starts with PTX, VULKAN or OPENCL, and a progress test with THREAD")
    body = text if kind == "THREAD" else text[:start] + text[start + len(title) :]
    try:
        tree = _parser().parse(body, start=FORMATS[kind])
    except UnexpectedInput as error:
        lines = text.split("\n")
        line = min(max(error.line, 1), len(lines))
        raise InputError(
            f"{name}:{line}: cannot read this part of the test: {lines[line - 1].strip()[:80]!r}"
        ) from None
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        raise InputError(f"{name}:{line_of(level[0])}: this nests more than {MAX_DEPTH} deep")
    return kind, tree


def line_of(at: ParseTree | Token) -> int:
    return (at.line if isinstance(at, Token) else getattr(getattr(at, "meta", None), "line", None)) or 1


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", start=sorted(set(FORMATS.values())), propagate_positions=True)
