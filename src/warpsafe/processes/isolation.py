"""Runs a library in a process of its own, since some inputs crash it, eat all memory or never end."""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from warpsafe.processes import Limits, serving, start

WAITING_FACTOR = 4  # on a busy machine, a second of processor time takes longer than that


class StoppedError(Exception):
    """The worker gave no answer. The message is a clause about it."""


class Isolated:
    """The process is kept for the next job. `serving` says what `worker` must define."""

    def __init__(
        self, worker: str, arguments: Callable[[], Sequence[str]] = tuple, *, needs_packages: bool = False
    ) -> None:
        self._needs_packages = needs_packages
        self._worker, self._arguments = worker, arguments
        self._processes: dict[int, subprocess.Popen[bytes]] = {}  # by parent, so that a fork starts its own
        self._lock = threading.Lock()
        atexit.register(self._stop)

    def ask(self, job: object, limits: Limits) -> Any:
        with self._lock:
            process = self._processes[os.getpid()] = self._processes.get(os.getpid()) or self._start()
            assert process.stdin and process.stdout
            deadline, is_answered = threading.Timer(WAITING_FACTOR * limits.seconds, process.kill), False
            deadline.start()
            try:
                for message in (tuple(limits), job):
                    pickle.dump(message, process.stdin, pickle.HIGHEST_PROTOCOL)
                process.stdin.flush()
                answer, is_answered = pickle.load(process.stdout), True
                return answer
            except (EOFError, OSError, pickle.UnpicklingError):
                is_late = not deadline.is_alive() or (sys.platform != "win32" and process.wait() == -signal.SIGPROF)
                how = f"took over {limits.seconds} seconds" if is_late else "crashed or ran out of memory"
                raise StoppedError(how) from None
            finally:
                deadline.cancel()
                if not is_answered:  # failed or interrupted: a late answer must not reach the next job
                    self._stop()

    def _start(self) -> "subprocess.Popen[bytes]":
        variables = {"OPENBLAS_NUM_THREADS": "1"}
        if self._needs_packages:  # an editable install may be found by a hook, which that process lacks
            folders = [*filter(os.path.isabs, sys.path), str(Path(__file__).parents[2])]
            variables["PYTHONPATH"] = os.pathsep.join(folders)
        command = [sys.executable, "-P", "-S", serving.__file__, self._worker, *self._arguments()]
        return start(command, variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def _stop(self) -> None:
        if process := self._processes.pop(os.getpid(), None):
            process.kill()
            with suppress(OSError):  # part of a job may be left in the pipe
                process.communicate()
