"""Where a program's files are read from: this machine's disk, or else a capture."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from warpsafe.frontends.inputs import Inputs

# Folders of headers that are not the user's: ours, the toolkit's and the system's.
LIBRARIES = re.compile(
    r"/ziglang/lib/|/libsanitizer/|/warpsafe/frontends/cuda/|^/usr/include/|/torch/include/"
    r"|/(nvidia/cu\d+|targets/\w+-linux|local/cuda[-.\d]*)/include/"
)
GENERATED = "tmpxft_"  # how nvcc's own files begin


class Files:
    def inputs(self, file: str, folders: Sequence[Path] = ()) -> Inputs:
        return Inputs(file, folders)

    def text_of(self, file: str) -> str:
        """Of one in which the program has made a call."""
        return self.inputs(file, [Path(file).parent]).text_of(file)

    def project_of(self, file: str) -> str:
        """The path whose warpsafe.toml applies to it."""
        return file


def shortened(file: Path) -> str:
    """As the user would name it, from the command's working folder."""
    path = Path(os.path.normpath(file))
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def is_library(file: Path) -> bool:
    return bool(LIBRARIES.search(Path(os.path.normpath(file)).as_posix())) or file.name.startswith(GENERATED)
