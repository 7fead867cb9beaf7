"""The `warpsafe` command. Heavy modules load only once the command line is known to need them."""

import gc
import io
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from warpsafe.errors import InputError

BAD_INPUT = 2
ENDINGS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
ENVIRONMENT: dict[str, str] = {}  # as the user gave it


class Terminated(KeyboardInterrupt):
    """A signal to end is answered as Ctrl-C is. Its argument is the signal's number."""


def main(argv: Sequence[str] | None = None) -> int:
    ENVIRONMENT.clear()
    ENVIRONMENT.update(os.environ)
    # NumPy's BLAS would start a thread for every core, and nothing here uses it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Collecting the modules' own objects, again and again, was a sixth of a short run.
    gc.set_threshold(300_000, 5, 10)
    # Python has no stream for a closed descriptor.
    sys.stdout, sys.stderr = (each or Path(os.devnull).open("w") for each in (sys.stdout, sys.stderr))  # noqa: SIM115
    _prepare_streams()
    try:
        with _answering_signals():
            return _run(sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt as ending:
        return 128 + int(ending.args[0] if isinstance(ending, Terminated) else signal.SIGINT)


def _prepare_streams() -> None:
    encoding = None
    if sys.platform == "win32":
        from colorama import just_fix_windows_console

        just_fix_windows_console()  # an older console shows colours only if it is asked to
        encoding = "utf-8"  # a pipe would get a code page, which lacks most characters
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


@contextmanager
def _answering_signals() -> Iterator[None]:
    def terminate(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_IGN)  # `timeout` sends it twice, and cleaning up must go on
        raise Terminated(number)

    answered = [each for each in ENDINGS if signal.getsignal(each) == signal.SIG_DFL]  # `nohup` has chosen otherwise
    for ending in answered:
        signal.signal(ending, terminate)
    try:
        yield
    finally:
        for ending in answered:
            signal.signal(ending, signal.SIG_DFL)


def _parse(words: Sequence[str]) -> Namespace:
    from warpsafe.cli.parser import build_parser

    try:
        if words and words[0] in ("check", "fix"):
            from warpsafe.cli.nvcc import in_own_words

            return build_parser().parse_args([words[0], *in_own_words(words[1:])])
        return build_parser().parse_args(words)
    except InputError as error:
        if words and words[0] in ("check", "run"):
            from warpsafe.cli.destination import report_misuse

            report_misuse(words, error)
        raise


def _run(words: Sequence[str]) -> int:
    from warpsafe.cli.console import complain

    try:
        options = _parse(words)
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
        elif options.command == "lsp":
            from warpsafe.cli.lsp import run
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
