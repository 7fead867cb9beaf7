"""Runs the user's program, and hands over each connection that it makes."""

import os
import subprocess
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import Any

from warpsafe.errors import InputError
from warpsafe.hosts.capture.gate import ADDRESS_VARIABLE

STARTUP = Path(__file__).with_name("startup")
WAITING_PROCESSES = 128


def run_program(command: Sequence[str], environment: dict[str, str], serve: Callable[[Any], None]) -> int:
    """Its exit status, as a shell gives it."""
    with Listener(backlog=WAITING_PROCESSES) as listener:
        search_path = os.pathsep.join(filter(None, [str(STARTUP), environment.get("PYTHONPATH")]))
        added = {"PYTHONPATH": search_path, ADDRESS_VARIABLE: str(listener.address)}
        try:
            process = subprocess.Popen(command, env=environment | added)
        except OSError as error:
            hint = f"; for a script, write `warpsafe run -- python {command[0]}`" if command[0].endswith(".py") else ""
            raise InputError(f"cannot run {command[0]}: {error.strerror}{hint}") from None
        threading.Thread(target=_knock_at_exit, args=(process, listener.address), daemon=True).start()
        try:
            while process.returncode is None:
                with listener.accept() as connection, suppress(EOFError, ConnectionError):  # its process has ended
                    serve(connection)
        finally:
            process.terminate()
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def _knock_at_exit(process: "subprocess.Popen[bytes]", address: Any) -> None:
    """Wakes the listener, which would otherwise wait for another launch for ever."""
    process.wait()
    with suppress(OSError):  # nobody listens any more
        Client(address).close()
