"""Reads the files that users write."""

import codecs
import os
from pathlib import Path

from warpsafe.errors import InputError

MAX_FILE_BYTES = 64 << 20
WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_file(path: str | Path) -> bytes:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, the limit for one file")
    return content


def require_regular(path: str | Path) -> None:
    """For a file that the user did not name. Reading a pipe or a terminal could wait for ever."""
    if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113 (these never raise)
        raise InputError(f"cannot read {path}: it is no regular file")


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("WARPSAFE_CACHE") or user_cache_path("warpsafe")).absolute()


def decoded(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace")


def is_wide(content: bytes) -> bool:
    """Whether a text is UTF-16 or UTF-32, with or without a byte order mark."""
    return content.startswith(WIDE_MARKS) or b"\0" in content[:2]


def require_utf8(path: str | Path, content: bytes) -> None:
    if is_wide(content):
        raise InputError(f"{path} is UTF-16 or UTF-32, which is not read; save it as UTF-8")


def relative_path(path: str | Path, start: str | Path = os.curdir) -> Path:
    """From the folder `start`. On Windows no path leads from one drive to another, so then it is absolute."""
    try:
        return Path(os.path.relpath(path, start))
    except ValueError:
        return Path(path).absolute()
