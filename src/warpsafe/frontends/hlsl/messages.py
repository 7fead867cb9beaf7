"""Slang's paths and complaints, in the user's terms."""

import os
import re
from pathlib import Path

from warpsafe.frontends.source import Source
from warpsafe.ir import Position

# A title, and an excerpt under it.
DIAGNOSTIC = re.compile(
    r"^(?P<level>[a-z ]*error|warning|note)(?:\[\w+\])?: (?P<title>.*)"
    r"(?:\n *--[->] (?:(?P<file>.*):(?P<line>\d+):\d+|.*)(?P<excerpt>(?:\n[ \d]*\|.*)*))?",
    re.MULTILINE,
)
DETAIL = re.compile(r"^ *\|[ |]*\^+ (.+)", re.MULTILINE)
ODD_SPACE = re.compile(r"[^\S\x00-\x7f]|[\u200b\ufeff]")
USE = re.compile(r"see using of '(.*)'")


def user_path(source: Source, path: str) -> str:
    """Slang makes every path absolute."""
    found = Path(path).resolve()
    if found == Path(source.name).resolve():
        return source.name
    for folder in (Path(source.name).parent, *source.include_dirs):
        if found.is_relative_to(folder.resolve()):
            return str(folder / found.relative_to(folder.resolve()))
    return os.path.normpath(path)


def first_error(source: Source, log: str) -> str | None:
    """Having no entry point does not count."""
    diagnostics = [*DIAGNOSTIC.finditer(log)]
    index = next((index for index, each in enumerate(diagnostics) if each["level"].endswith("error")), None)
    if index is None or "no exported symbols" in diagnostics[index]["title"]:
        return None
    error, notes = diagnostics[index], diagnostics[index + 1 :]
    if notes and (use := USE.match(notes[0]["title"])):
        return f"{_place(source, notes[0])}: Slang cannot compile `{use[1]}` for this stage of a SPIR-V shader"
    excerpt = error["excerpt"] or ""
    if space := ODD_SPACE.search(excerpt.partition("//")[0]):
        kind = "a no-break space" if space[0] == "\xa0" else "an invisible character"
        return f"{_place(source, error)}: this line has {kind} (U+{ord(space[0]):04X}), which is no space in HLSL"
    detail = DETAIL.search(excerpt)
    message = (detail[1] if detail else error["title"]).removesuffix(".")
    hint = "; name its folder with -I" if "include file" in error["title"] else ""
    return f"{_place(source, error)}: {message}{hint}"


def _place(source: Source, diagnostic: re.Match[str]) -> str:
    if not diagnostic["file"] or not Path(diagnostic["file"]).is_absolute():
        return source.name
    return str(Position(user_path(source, diagnostic["file"]), int(diagnostic["line"])))
