"""Follows a function's `.loc` directives, to give each instruction its place in the source."""

import re
from functools import lru_cache
from pathlib import Path

from warpsafe.frontends.ptx.syntax import Module
from warpsafe.ir import Position

PLACE = r"([0-9]{1,9})\s++([0-9]{1,9})\s++([0-9]{1,9})"
LOCATION = re.compile(rf"\.loc\s++{PLACE}(?:.*\binlined_at\s++{PLACE})?")
# What comes with a compiler. A finding in it is shown at the user's line that leads there.
LIBRARY = re.compile(
    r"/targets/[^/]+/include/|/(cuda(-[0-9.]+)?|CUDA/v[0-9.]+|nvidia/\w+)/(bin/\.\./+)?include/|^/usr/include/"
    r"|/lib/clang/|/ziglang/|/triton/language/|/torch/include/|/numba/(cuda|core|np|cpython)/"
)
MAX_CALLERS = 50


class LineTracker:
    """Of one function, which was called at `call`. Until a `.loc` says otherwise, a place is a line of the module."""

    def __init__(self, module: Module, call: Position | None) -> None:
        self._module = module
        self._call = call
        self._latest: dict[tuple[str, ...], tuple[Position, ...]] = {}  # each place's callers, when it was last named
        self._position: Position | None = None
        self.is_in_library = False  # whatever line is shown for it

    def follow(self, directive: str) -> None:
        found = LOCATION.match(directive)
        if not found or not (own := self._place(*found.groups()[:3])):
            return  # code that the compiler made up belongs to the line before
        self.is_in_library = is_library(own.file)
        callers: tuple[Position, ...] = ()
        if found[4] and (caller := self._place(*found.groups()[3:])):
            callers = (caller, *self._latest.get(found.groups()[3:], ())[-MAX_CALLERS:])
        self._latest[found.groups()[:3]] = callers
        users = [each for each in (own, *callers) if not is_library(each.file)]
        if users or self._call:
            self._position = self._chained(users)
        elif callers or not self._position or is_library(self._position.file):
            self._position = self._chained([own, *callers])

    def at(self, line: int) -> Position:
        if not self._position and self._call and self._call.file != self._module.name:
            return self._call  # a library's function, in a module that has lines
        return self._position or self._chained([self._module.position(line)])

    def _place(self, file: str, line: str, column: str) -> Position | None:
        name = self._module.files.get(file)
        return Position(_shortened(name, Path.cwd()), int(line), int(column)) if name and int(line) else None

    def _chained(self, places: list[Position]) -> Position:
        position = self._call
        for place in reversed(places):
            position = place._replace(caller=position)
        assert position
        return position


@lru_cache(maxsize=1024)
def is_library(file: str) -> bool:
    return bool(LIBRARY.search(file.replace("\\", "/")))


@lru_cache(maxsize=1024)
def _shortened(file: str, folder: Path) -> str:
    """As a user in that folder would write it."""
    is_inside = Path(file).is_relative_to(folder) and folder != folder.parent and not is_library(file)
    return str(Path(file).relative_to(folder)) if is_inside else file
