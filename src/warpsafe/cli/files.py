"""From the paths on the command line to the files to check."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.frontends import SUFFIXES

PIXEL_SHADER = rb'\)\s*:\s*SV_Target|shader\s*\(\s*"(pixel|fragment)"'
WRITABLE_VIEW = rb"\b(RW|Append|Consume)(Byte|Structured|Buffer|Texture)"
# In a folder, a file without these is an include, host code, or a shader that writes no memory or is of another stage.
ENTRY_POINTS = {
    "opencl": rb"(?i)kernel",
    "cuda": rb"__global__|<<<|[Ll]aunch\w*Kernel",
    "glsl": rb"#\s*version",
    "hlsl": rb"(?is)numthreads|RasterizerOrdered|\A(?=.*(%s))(?=.*(%s))" % (PIXEL_SHADER, WRITABLE_VIEW),
    "wgsl": rb"(?s)@\s*compute|\A(?=.*@\s*fragment\s*(@|fn\b))(?=.*(read_write|texture_storage))",
}
STAGES_OF_GLSL = rb"local_size|gl_(Global|Local)Invocation|gl_FragCoord"  # `.glsl` does not say which stage it is


def find_files(paths: Sequence[str]) -> dict[str, bool]:
    """Each with whether the user named it."""
    files: dict[str, bool] = {}
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on some bad names)
            files[path] = True
        elif found := sorted(_walk(path)):
            files |= {file: files.get(file, False) for file in found}
        else:
            raise InputError(f"{path} holds no kernel files ({', '.join(SUFFIXES)})")
    return files


def shows_entry_point(path: str, content: bytes) -> bool:
    """True also if the suffix gives no sign to look for, so that the file is checked rather than skipped."""
    suffix = Path(path).suffix.lower()
    if suffix == ".glsl" and not re.search(STAGES_OF_GLSL, content):
        return False
    sign = ENTRY_POINTS.get(SUFFIXES.get(suffix, ""))
    return sign is None or bool(re.search(sign, content))


def _walk(top: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}")

    for folder, folders, names in os.walk(top, onerror=refuse):
        # A virtual environment holds other people's kernels.
        folders[:] = [name for name in folders if name[0] != "." and not Path(folder, name, "pyvenv.cfg").exists()]
        paths = (Path(folder, name) for name in names if not name.startswith("."))
        yield from (str(path) for path in paths if path.suffix.lower() in SUFFIXES and not path.is_fifo())
