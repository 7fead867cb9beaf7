"""The `warpsafe` command. Heavy modules load only once the command line is known to need them."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

from warpsafe.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 128 + signal.SIGINT
ENVIRONMENT: dict[str, str] = {}  # as the user gave it


def main(argv: Sequence[str] | None = None) -> int:
    ENVIRONMENT.clear()
    ENVIRONMENT.update(os.environ)
    # NumPy's BLAS would start a thread for every core, and nothing here uses it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Collecting the modules' own objects, again and again and then at exit, was a sixth of a short run.
    gc.set_threshold(100_000, 5, 10)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return _run(argv)
    except KeyboardInterrupt:
        return INTERRUPTED


def _run(argv: Sequence[str] | None) -> int:
    from warpsafe.cli.console import complain
    from warpsafe.cli.parser import build_parser

    try:
        options = build_parser().parse_args(argv)
        if options.command == "targets":
            from warpsafe.cli.targets import run
        elif options.command == "litmus":
            from warpsafe.cli.litmus import run
        elif options.command == "audit":
            from warpsafe.cli.audit import run
        elif options.command == "probe":
            from warpsafe.cli.probe import run
        elif options.command == "include":
            from warpsafe.cli.include import run
        elif options.command == "fix":
            from warpsafe.cli.fix import run
        elif options.command == "run":
            from warpsafe.cli.run import run
        else:
            from warpsafe.cli.check import run
        return run(options)
    except Exception as error:  # Python's own exit status, 1, would blame the kernel
        complain(describe_failure(error))
    return BAD_INPUT


def describe_failure(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory; check a smaller launch, with fewer groups or smaller buffers"
    import traceback

    details = "".join(traceback.format_exception(error)).rstrip()
    return f"warpsafe itself failed; please report this, with the kernel\n{details}"
