"""Respells a source as C++, so that one tree-sitter grammar reads every language, and maps offsets back.

The languages share C++'s statements and expressions, and differ in qualifiers and attributes, which no patch needs to
have parsed. Each language's record lists its respellings.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from warpsafe.frontends.languages.syntax import Respelling


class Respelled(NamedTuple):
    """One piece of the source, and where its new spelling lies in the translation."""

    start: int
    end: int
    new_start: int
    new_end: int


class CppText:
    def __init__(self, code: str, respellings: Iterable[Respelling]) -> None:
        parts: list[str] = []
        self._pieces: list[Respelled] = []
        done = length = 0
        for start, end, spelling in sorted(_matches(code, respellings), key=lambda match: match[:2]):
            if start < done:
                continue
            length += start - done
            self._pieces.append(Respelled(start, end, length, length + len(spelling)))
            parts += [code[done:start], spelling]
            done, length = end, length + len(spelling)
        self._new_starts = [piece.new_start for piece in self._pieces]
        # With one byte for each character, tree-sitter's offsets are those of the string.
        self.content = re.sub(r"[^\0-\x7f]", "x", "".join([*parts, code[done:]])).encode()

    def start_in_source(self, offset: int) -> int:
        if not (index := bisect_right(self._new_starts, offset)):
            return offset
        piece = self._pieces[index - 1]
        return piece.start if offset < piece.new_end else piece.end + offset - piece.new_end

    def end_in_source(self, offset: int) -> int:
        if not (index := bisect_left(self._new_starts, offset)):
            return offset
        piece = self._pieces[index - 1]
        return piece.end + max(offset - piece.new_end, 0)


def _matches(code: str, respellings: Iterable[Respelling]) -> Iterator[tuple[int, int, str]]:
    for pattern, *spellings in respellings:
        for match in re.finditer(pattern, code):
            for group, spelling in enumerate(spellings, 1):
                if match[group] is not None:
                    yield *match.span(group), spelling
