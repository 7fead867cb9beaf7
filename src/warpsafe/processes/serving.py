"""The process in which an isolated worker runs: `python -P -S serving.py WORKER ARGUMENT...`.

WORKER is a file that defines `Worker`. Each job comes pickled on standard input, after its limits, and is answered on
standard output. This file imports only the standard library, so the process starts quickly.
"""

import os
import pickle
import signal
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType


def serve(path: str, *arguments: str) -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever a library prints is no answer
    module = ModuleType("worker")
    module.__file__ = path
    SourceFileLoader("worker", path).exec_module(module)
    worker = module.Worker(*arguments)
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        _limit(*pickle.load(sys.stdin.buffer))
        pickle.dump(worker.answer(pickle.load(sys.stdin.buffer)), answers)
        answers.flush()


def lower_limit(process: int, kind: int, most: int) -> None:
    """Sets the soft limit, unless the hard one is lower."""
    if sys.platform == "linux":
        from resource import RLIM_INFINITY, prlimit

        _, hard = prlimit(process, kind)
        prlimit(process, kind, (most if hard == RLIM_INFINITY else min(most, hard), hard))


def _limit(seconds: int, memory: int) -> None:
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)  # its signal ends the process, also within a library's code
    if sys.platform == "linux":
        from resource import RLIMIT_CORE, RLIMIT_DATA

        lower_limit(0, RLIMIT_DATA, memory)
        lower_limit(0, RLIMIT_CORE, 0)


if __name__ == "__main__":
    serve(*sys.argv[1:])
