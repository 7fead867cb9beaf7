"""Standard output, standard error, and the files that reports go to."""

import errno
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from warpsafe.errors import InputError
from warpsafe.frontends.inputs import SOURCE_SUFFIXES
from warpsafe.report.terminal import Pen, neutralise

INPUT_SUFFIXES = SOURCE_SUFFIXES | {".toml", ".npy"}
CLOSED_PIPE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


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
        _discard(sys.stdout)
        if error.errno not in CLOSED_PIPE:  # a reader such as `head` has seen enough
            raise InputError(f"cannot write the report: {error.strerror}") from None


def complain(message: str, severity: str = "error") -> None:
    label = Pen(wants_colour(sys.stderr))(f"{severity}:", "strong" if severity == "note" else severity)
    remark(f"warpsafe: {label} {neutralise(message)}")


def remark(text: str) -> None:
    """On standard error. If nobody reads that, the run goes on."""
    try:
        print(text, file=sys.stderr, flush=True)
    except OSError:
        _discard(sys.stderr)


def _discard(stream: TextIO) -> None:
    """Python flushes again at exit, which must not fail too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def require_writable(option: str, path: str | None, in_use: Sequence[str | None] = ()) -> None:
    """Before a run spends its time. What the file holds is kept."""
    if path is None:
        return
    real = Path(os.path.realpath(path))
    is_in_use = str(real) in map(os.path.realpath, filter(None, in_use))
    # A kernel that is not checked counts too, since `--output *.cl` takes the first one for the report.
    if os.path.isfile(path) and (is_in_use or real.suffix.lower() in INPUT_SUFFIXES):  # noqa: PTH113
        raise InputError(f"{option} would overwrite {path}, which is a source or a baseline; name another file")
    if _leads_out(Path(path), real):
        raise InputError(f"{option} would write {real}, through a link in {path}; name that file itself")
    existed = os.path.lexists(path)
    _write(path, "", "a")
    if not existed:
        Path(path).unlink()


def _leads_out(path: Path, real: Path) -> bool:
    """The checked project may hold a link by the name that its job writes to, aimed at any of the user's files."""
    here = Path.cwd()
    whole = path.absolute()
    is_in_project = not path.is_absolute() or here != here.parent
    if not (is_in_project and any(os.path.islink(x) for x in (whole, *whole.parents) if here in x.parents)):  # noqa: PTH114
        return False
    return not real.is_relative_to(here) or any(part.startswith(".") for part in real.relative_to(here).parts)


def write_file(path: str, text: str) -> None:
    _write(path, text + "\n", "w")


def _write(path: str, text: str, mode: str) -> None:
    try:
        with Path(path).open(mode, encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
