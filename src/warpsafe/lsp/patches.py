"""Turns the patch that `warpsafe fix` prints into an editor's edits."""

import re
from collections.abc import Iterator
from itertools import groupby

from lsprotocol import types

FILE_HEADER = re.compile(r"^--- a/.*\n\+\+\+ b/(.*?)\t?\n(?=@@)", re.MULTILINE)
HUNK_HEADER = re.compile(r"^@@ -(\d+).*\n", re.MULTILINE)
HUNK_LINE = re.compile(r"^([-+ ])(.*)(\n)(\\ .*\n)?", re.MULTILINE)  # the last part says that the line has no end


def edits_in(patch: str) -> dict[str, list[types.TextEdit]]:
    """By the file's path in the patch. Only the lines that change are replaced, so the cursor and marks stay."""
    return {
        path: [edit for first, hunk in _sections(HUNK_HEADER, hunks) for edit in _edits(int(first) - 1, hunk)]
        for path, hunks in _sections(FILE_HEADER, patch)
    }


def _sections(header: re.Pattern[str], text: str) -> Iterator[tuple[str, str]]:
    """What each header captures, and the text below it."""
    parts = header.split(text)
    return zip(parts[1::2], parts[2::2], strict=True)


def _edits(line: int, hunk: str) -> Iterator[types.TextEdit]:
    rows = [(sign, text if is_open else text + end) for sign, text, end, is_open in HUNK_LINE.findall(hunk)]
    for is_context, group in groupby(rows, key=lambda row: row[0] == " "):
        run = list(group)
        start = line
        line += sum(sign != "+" for sign, _ in run)
        if not is_context:
            added = "".join(text for sign, text in run if sign == "+")
            replaced = types.Range(types.Position(start, 0), types.Position(line, 0))
            yield types.TextEdit(replaced, added.removeprefix("\ufeff"))
