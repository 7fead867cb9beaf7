"""Source lines with their labels underneath."""

import re
from collections.abc import Iterator, Mapping, Sequence
from unicodedata import combining, east_asian_width

from warpsafe.report.model import Location
from warpsafe.report.terminal import Pen, neutralise

LONGEST_LINE = 140
MOST_LABELS = 4  # under one line
LONGEST_GAP = 2  # unlabelled lines shown between two labelled ones


class Sources:
    """The texts that findings point into, by their files."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = texts
        self._lines: dict[str, list[str]] = {}

    def lines(self, file: str) -> list[str]:
        if file not in self._lines:
            self._lines[file] = split_lines(self._texts.get(file, ""))
        return self._lines[file]

    def line(self, file: str, number: int) -> str | None:
        lines = self.lines(file)
        return lines[number - 1] if 1 <= number <= len(lines) else None


def excerpt(locations: Sequence[Location], sources: Sources, gutter: int, pen: Pen, style: str) -> Iterator[str]:
    """The first location is underlined in `style`."""
    files: dict[str, dict[int, list[Location]]] = {}
    for at in locations:
        files.setdefault(at.file, {}).setdefault(at.line, []).append(at)

    def row(number: int | str, text: str = "") -> str:
        return f"{pen(f'{number:>{gutter}} |', 'frame')} {text}".rstrip()

    for file, lines in files.items():
        first = next(iter(lines.values()))[0]
        where = ":".join(str(part) for part in (file, first.line, first.column) if part)
        yield f"{' ' * gutter}{pen('-->' if first is locations[0] else ':::', 'frame')} {pen(where)}"
        yield row("")
        previous = min(lines)
        for number in sorted(lines):
            if number - previous - 1 > LONGEST_GAP:
                yield pen("...", "frame")
            else:
                yield from (row(n, _shown(sources.line(file, n) or "")) for n in range(previous + 1, number))
            previous = number
            text = _shown(sources.line(file, number) or "", lines[number][0].column)
            yield row(number or "", text)
            is_first = lines[number][0] is locations[0]
            marks = _labels(text, [at.role for at in lines[number]], "^" if is_first else "-")
            yield from (row("", pen(mark, style if is_first else "frame")) for mark in marks)
        yield row("")


def _labels(text: str, roles: list[str], stroke: str) -> list[str]:
    code = re.sub(r"(?<=\S)\s+//.*", "", text)
    indent = len(code) - len(code.lstrip())
    underline = " " * indent + stroke * max(1, _columns(code) - indent)
    roles = list(dict.fromkeys(roles))
    if len(roles) > MOST_LABELS:
        roles[MOST_LABELS - 1 :] = [f"and {len(roles) - MOST_LABELS + 1} more"]
    if len(underline) + max(map(len, roles)) > LONGEST_LINE - 30:
        return [underline, *(" " * indent + role for role in roles)]
    return [f"{underline} {roles[0]}", *(f"{' ' * len(underline)} {role}" for role in roles[1:])]


def _shown(line: str, column: int = 0) -> str:
    """The line as printed; of a very long one, the part around `column`."""
    start = column - LONGEST_LINE // 4 if column > LONGEST_LINE else 0
    window = line[start : start + LONGEST_LINE]
    text = ("..." if start else "") + window + ("..." if start + LONGEST_LINE < len(line) else "")
    return neutralise(text.expandtabs(4).rstrip())


def _columns(text: str) -> int:
    spacing = (character for character in text if not combining(character))
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in spacing)


def split_lines(text: str) -> list[str]:
    return [] if "\0" in text else re.split(r"\r\n|\r|\n", text)
