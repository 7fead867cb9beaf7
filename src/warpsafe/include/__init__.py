"""The headers of the primitives, for CUDA, OpenCL C and GLSL."""

import re
from pathlib import Path

FOLDER = Path(__file__).parent
INCLUDE = re.compile(r'^#include "(.*)"\n', re.MULTILINE)


def header_text(language: str) -> str:
    """One language's header with its parts pasted in, for a compiler that has no #include."""
    folder = FOLDER / "warpsafe"
    return INCLUDE.sub(lambda part: (folder / part[1]).read_text(), (folder / f"{language}.h").read_text())
