"""Finds the headers of kernels that are checked anyway, as part of a file that includes them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.files import read_file, require_regular
from warpsafe.project.signs import COMMENT

HEADER_SUFFIXES = (".cuh",)
DIRECTIVE = re.compile(rb'^[ \t]*#[ \t]*(?:(if)|(endif)|include[ \t]*[<"]([^>"\n\0]+))', re.MULTILINE)
GUARD = re.compile(rb"\s*(#\s*pragma\s+once\s*)?#\s*ifndef\s+(\w+)\s*#\s*define\s+\2\b")


def is_header(path: str) -> bool:
    return Path(path).suffix.lower() in HEADER_SUFFIXES


def surely_included(path: str, include_dirs: Sequence[Path]) -> set[str]:
    """The real paths of the files that `path` leads to, whatever its macros are."""
    found: set[str] = set()
    pending = [Path(path)]
    while pending:
        file = pending.pop()
        for name in _includes(file):
            places = (folder / name for folder in (file.parent, *include_dirs))
            if (header := next(filter(os.path.isfile, places), None)) and os.path.realpath(header) not in found:
                found.add(os.path.realpath(header))
                pending.append(header)
    return found


def _includes(file: Path) -> Iterator[str]:
    with suppress(InputError):
        require_regular(str(file))
        code = COMMENT.sub(rb"\1 ", read_file(file))
        depth = -1 if GUARD.match(code) else 0  # an include guard is no condition
        for opens, closes, name in DIRECTIVE.findall(code):
            if opens:
                depth += 1
            elif closes:
                depth -= 1
            if name and depth <= 0:
                yield os.fsdecode(name)
