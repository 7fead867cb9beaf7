"""Captures: the launches of one run, in a file that can be checked anywhere. docs/guides/run.md has the format."""

import os
from contextlib import suppress
from pathlib import Path

SUFFIX = ".capture"
FIRST_MEMBER = "warpsafe-capture.json"
NAME_AT = 30  # in a ZIP file, where the first member's name begins


def is_capture(path: str) -> bool:
    """By its suffix or by its first bytes, so that one of the two survives a renaming or damage."""
    if path.endswith(SUFFIX):
        return True
    with suppress(OSError):
        if os.path.isfile(path):  # noqa: PTH113 (it never raises, and reading a pipe would use it up)
            with Path(path).open("rb") as file:
                return file.read(NAME_AT + len(FIRST_MEMBER))[NAME_AT:] == FIRST_MEMBER.encode()
    return False
