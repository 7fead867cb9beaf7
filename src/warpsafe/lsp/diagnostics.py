"""Turns the SARIF report of one file into that file's diagnostics."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from lsprotocol import types
from pygls.uris import to_fs_path
from pygls.workspace import PositionCodec

from warpsafe.errors import InputError
from warpsafe.files import decoded, read_file, require_regular

SOURCE = "warpsafe"
NOT_CHECKED = "not-checked"
INCONCLUSIVE = "inconclusive"
WITHOUT_REPAIR = (NOT_CHECKED, INCONCLUSIVE, "unsupported")
SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
LINE_END = re.compile(r"\r\n|\r|\n")
TRAILING_COMMENT = re.compile(r"(?<=\S)\s+//.*")

Json = dict[str, Any]


class LabelledLine(NamedTuple):
    file: Path
    line: int  # from 1
    column: int = 0  # in characters, from 1; 0 means the whole line
    label: str = ""


class Diagnostics:
    """Of `file`, which was checked from the working folder `folder`. `codec` counts columns as the editor does."""

    def __init__(self, file: Path, folder: Path, codec: PositionCodec) -> None:
        self._file = file
        self._folder = folder
        self._codec = codec
        self._lines = {file: saved_lines(file)}

    def from_sarif(self, sarif: Json) -> Iterator[types.Diagnostic]:
        (run,) = sarif["runs"]
        yield from map(self._finding, run["results"])
        for notice in run["invocations"][0]["toolExecutionNotifications"]:
            yield self.notice(_text_of(notice), notice["level"])

    def notice(self, message: str, level: str) -> types.Diagnostic:
        """Why there is no verdict. It stands at the first line of the file that the message names."""
        named = re.search(rf"(?<![\w.-]){re.escape(self._file.name)}[:(](\d+)", message)
        return types.Diagnostic(
            range=self._range(LabelledLine(self._file, int(named[1]) if named else 1)),
            message=message,
            severity=SEVERITIES[level],
            code=NOT_CHECKED if level == "error" else INCONCLUSIVE,
            source=SOURCE,
        )

    def _finding(self, result: Json) -> types.Diagnostic:
        places = [self._place(each) for each in (*result["locations"], *result.get("relatedLocations", ()))]
        message = _text_of(result)
        shown = next((place for place in places if place.file == self._file), None) or self._include_of(places[0].file)
        if shown is not places[0]:
            message = f"In {places[0].file.name}, line {places[0].line}: {message}"
        return types.Diagnostic(
            range=self._range(shown),
            message=message,
            severity=SEVERITIES[result["level"]],
            code=result["ruleId"],
            source=SOURCE,
            related_information=[self._related(place) for place in places if place.label],
        )

    def _related(self, place: LabelledLine) -> types.DiagnosticRelatedInformation:
        location = types.Location(place.file.as_uri(), self._range(place))
        return types.DiagnosticRelatedInformation(location, place.label)

    def _place(self, location: Json) -> LabelledLine:
        physical = location["physicalLocation"]
        uri = physical["artifactLocation"]["uri"]
        file = self._folder / (to_fs_path(uri) or unquote(uri))
        region = physical.get("region", {})
        label = _text_of(location) if "message" in location else ""
        return LabelledLine(file, region.get("startLine", 1), region.get("startColumn", 0), label)

    def _include_of(self, header: Path) -> LabelledLine:
        """The line that names the header, or else the first."""
        naming = (number for number, line in enumerate(self._lines[self._file], 1) if header.name in line)
        return LabelledLine(self._file, next(naming, 1))

    def _range(self, place: LabelledLine) -> types.Range:
        """From the column to the end of the line's code."""
        if place.file not in self._lines:
            self._lines[place.file] = saved_lines(place.file)
        lines = self._lines[place.file]
        index = max(0, min(place.line, len(lines)) - 1)
        code = TRAILING_COMMENT.sub("", lines[index]).rstrip()
        indent = len(code) - len(code.lstrip())
        start = place.column - 1 if indent < place.column <= len(code) else indent
        return types.Range(
            types.Position(index, self._codec.client_num_units(code[:start])),
            types.Position(index, self._codec.client_num_units(code)),
        )


def saved_lines(file: Path) -> list[str]:
    """A file that cannot be read has one empty line."""
    with suppress(InputError):
        require_regular(file)
        return lines_of(decoded(read_file(file)))
    return [""]


def lines_of(text: str) -> list[str]:
    """Editors differ in whether they send a byte order mark and the last line's end, so neither counts."""
    return LINE_END.split(text.removeprefix("\ufeff").rstrip("\r\n"))


def _text_of(holder: Json) -> str:
    """SARIF doubles the braces in a message."""
    return str(holder["message"]["text"]).replace("{{", "{").replace("}}", "}")
