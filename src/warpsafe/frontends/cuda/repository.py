"""Finds a missing header in the file's own repository, where its build would point `-I`."""

import os
from collections.abc import Iterator
from pathlib import Path

from warpsafe.frontends.inputs import Inputs

VENDORED = ("third_party", "third-party", "thirdparty", "3rdparty", "external", "extern", "deps", "vendor")


def folder_with(header: str, inputs: Inputs) -> Path | None:
    """Only if one alone has it, since a choice between versions is the user's."""
    found = [folder for folder in _usual_folders(inputs) if inputs.exists(folder / header)]
    return found[0] if len({os.path.realpath(folder / header) for folder in found}) == 1 else None


def _usual_folders(inputs: Inputs) -> Iterator[Path]:
    above = inputs.folders_above
    if not (above and os.path.isdir(above[-1] / ".git")):  # noqa: PTH112 (it never raises)
        return
    for folder in above:
        yield from (folder, folder / "include")
        for vendored in (folder / name for name in VENDORED if os.path.isdir(folder / name)):  # noqa: PTH112
            yield vendored
            for library in sorted(vendored.glob("[!.]*/")):
                yield from (library, library / "include")
