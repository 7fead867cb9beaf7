"""Runs the user's program, and serves the connections that its processes make, one message at a time."""

import os
import select
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Client, Listener, Pipe, wait
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from warpsafe.errors import InputError
from warpsafe.frontends.llvm.clang import ziglang
from warpsafe.hosts.capture.gate import ADDRESS_VARIABLE, COMPILER_VARIABLE

STARTUP = Path(__file__).with_name("startup")
WAITING_PROCESSES = 128

Server = Callable[[], None]  # answers a connection's next message
Greeter = Callable[[Any], Server | None]  # answers its first; None if that is its last


def run_program(command: Sequence[str], environment: dict[str, str], greet: Greeter, executable: Path | None) -> int:
    """Its exit status, as a shell gives it."""
    with Listener(backlog=WAITING_PROCESSES) as listener:
        search_path = os.pathsep.join(filter(None, [str(STARTUP), environment.get("PYTHONPATH")]))
        added = {"PYTHONPATH": search_path, ADDRESS_VARIABLE: str(listener.address)}
        with suppress(InputError):  # recording on a GPU needs no compiler
            added[COMPILER_VARIABLE] = str(ziglang() / "zig")
        try:
            process = subprocess.Popen(command, executable=executable, env=environment | added)
        except OSError as error:
            hint = f"; for a script, write `warpsafe run -- python {command[0]}`" if command[0].endswith(".py") else ""
            raise InputError(f"cannot run {command[0]}: {error.strerror}{hint}") from None
        try:
            _serve(listener, process, greet)
        finally:
            process.terminate()
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def _serve(listener: Listener, process: "subprocess.Popen[bytes]", greet: Greeter) -> None:
    arrivals: SimpleQueue[Any] = SimpleQueue()
    bell, button = Pipe(duplex=False)
    threading.Thread(target=_accept, args=(listener, process, arrivals, button), daemon=True).start()
    threading.Thread(target=_knock_at_exit, args=(process, listener.address), daemon=True).start()
    servers: dict[Any, Server | None] = {}
    try:
        while True:
            for ready in _ready([bell, *servers]):
                if ready is not bell:
                    _answer(ready, servers, greet)
                elif bell.recv():
                    servers[arrivals.get()] = None
                else:
                    return
    finally:
        for connection in (bell, *servers):
            connection.close()


def _ready(connections: list[Any]) -> list[Any]:
    """As `wait`, which takes as long to prepare as a simple call takes to answer."""
    if sys.platform == "win32":
        return wait(connections)
    poll = select.poll()
    by_number = {each.fileno(): each for each in connections}
    for number in by_number:
        poll.register(number, select.POLLIN)
    return [by_number[number] for number, _ in poll.poll()]


def _answer(connection: Any, servers: dict[Any, Server | None], greet: Greeter) -> None:
    with suppress(EOFError, ConnectionError):  # its process has ended
        if server := servers[connection]:
            server()
            return
        servers[connection] = greet(connection)
        if servers[connection]:
            return
    del servers[connection]
    connection.close()


def _accept(listener: Listener, process: "subprocess.Popen[bytes]", arrivals: SimpleQueue[Any], button: Any) -> None:
    """Rings with True for each connection, and with False once the program has ended."""
    with button, suppress(OSError):  # nobody listens any more
        while (connection := listener.accept()) and process.returncode is None:
            arrivals.put(connection)
            button.send(True)
        connection.close()
        button.send(False)


def _knock_at_exit(process: "subprocess.Popen[bytes]", address: Any) -> None:
    """Wakes the listener, which would otherwise wait for another launch for ever."""
    process.wait()
    with suppress(OSError):
        Client(address).close()
