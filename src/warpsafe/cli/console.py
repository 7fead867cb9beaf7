"""Standard output, standard error, and the files that reports go to."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from warpsafe.errors import InputError
from warpsafe.frontends import SUFFIXES
from warpsafe.report.terminal import Pen, neutralise


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour(stream: TextIO | None) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def show(text: str | bytes) -> None:
    try:
        if isinstance(text, bytes):
            sys.stdout.buffer.write(text)
        else:
            print(text)
        sys.stdout.flush()
    except OSError as error:
        # Python flushes again at exit, which must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has seen enough
            raise InputError(f"cannot write the report: {error.strerror}") from None


def complain(message: str, severity: str = "error") -> None:
    label = Pen(wants_colour(sys.stderr))(f"{severity}:", "strong" if severity == "note" else severity)
    print(f"warpsafe: {label} {neutralise(message)}", file=sys.stderr)


def require_writable(option: str, path: str | None, in_use: Sequence[str | None] = ()) -> None:
    """Before a run spends its time. What the file holds is kept."""
    if path is None:
        return
    is_in_use = os.path.realpath(path) in map(os.path.realpath, filter(None, in_use))
    # A kernel that is not checked counts too, since `--output *.cl` takes the first one for the report.
    if Path(path).is_file() and (is_in_use or Path(path).suffix.lower() in SUFFIXES):
        raise InputError(f"{option} would overwrite {path}, which is a source or a baseline; name another file")
    existed = os.path.lexists(path)
    _write(path, "", "a")
    if not existed:
        Path(path).unlink()


def write_file(path: str, text: str) -> None:
    _write(path, text + "\n", "w")


def _write(path: str, text: str, mode: str) -> None:
    try:
        with Path(path).open(mode, encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
