"""Standard output and standard error."""

import os
import sys
from typing import TextIO

from warpsafe.errors import InputError
from warpsafe.report.terminal import Pen, neutralise


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour(stream: TextIO | None) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def show(text: str) -> None:
    try:
        print(text, flush=True)
    except OSError as error:
        # Python flushes again at exit, which must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has seen enough
            raise InputError(f"cannot write the report: {error.strerror}") from None


def complain(message: str, severity: str = "error") -> None:
    label = Pen(wants_colour(sys.stderr))(f"{severity}:", severity)
    print(f"warpsafe: {label} {neutralise(message)}", file=sys.stderr)
