"""Runs a compiler of the slangpy wheel in a process of its own, since some sources crash it or eat all memory."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from warpsafe.errors import InputError
from warpsafe.frontends import serving

MAX_SECONDS = 60


class Isolated:
    """The process is kept for the next job. `libraries` are patterns, and `if_missing` is the error if none fits."""

    def __init__(self, name: str, worker: str, libraries: Sequence[str], if_missing: str) -> None:
        self._name, self._worker, self._libraries, self._if_missing = name, worker, libraries, if_missing
        self._processes: dict[int, subprocess.Popen[bytes]] = {}  # by parent, so that a fork starts its own
        self._lock = threading.Lock()
        atexit.register(self._stop)

    def ask(self, file: str, job: object) -> Any:
        with self._lock:
            process = self._processes[os.getpid()] = self._processes.get(os.getpid()) or self._start()
            assert process.stdin and process.stdout
            deadline, answer = threading.Timer(MAX_SECONDS, process.kill), None
            deadline.start()
            try:
                pickle.dump(job, process.stdin)
                process.stdin.flush()
                return (answer := pickle.load(process.stdout))
            except (EOFError, OSError, pickle.UnpicklingError):
                how = "crashed or ran out of memory" if deadline.is_alive() else f"took over {MAX_SECONDS} seconds"
                raise InputError(f"{file}: the {self._name} compiler {how} on this file") from None
            finally:
                deadline.cancel()
                if answer is None:  # failed or interrupted: a late answer must not reach the next job
                    self._stop()

    def _start(self) -> "subprocess.Popen[bytes]":
        package = find_spec("slangpy")
        folders = (package and package.submodule_search_locations) or ()
        found = (path for folder in folders for pattern in self._libraries for path in Path(folder).glob(pattern))
        if not (library := next(found, None)):
            raise InputError(self._if_missing)
        command = [sys.executable, "-I", "-S", serving.__file__, self._worker, str(library)]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def _stop(self) -> None:
        if process := self._processes.pop(os.getpid(), None):
            process.kill()
            process.communicate()
