"""Holds a launch until the command has checked it.

The program sends a launch as JSON. The command may ask for memory, which is sent as bytes, and ends with its verdict.
Where the program has no device, the command executes the launch, and first sends back each buffer that it has written
and what it has printed.
"""

from __future__ import annotations

import gc
import json
import os
import sys
import traceback
from collections.abc import Callable, Iterable
from multiprocessing.connection import Client
from pathlib import Path
from typing import Any

from . import opened_files

ADDRESS_VARIABLE = "WARPSAFE_RUN_ADDRESS"
LAYER_VARIABLE = "WARPSAFE_RUN_VULKAN_LAYER"
COMPILER_VARIABLE = "WARPSAFE_RUN_ZIG"

Message = dict[str, Any]
Reader = Callable[[Message], bytes]  # gives the memory that a request names
Writer = Callable[[Message, bytes], None]


class LaunchStoppedError(RuntimeError):
    pass


def admit(launch: Message, read: Reader, write: Writer | None = None) -> None:
    """Raises if the launch could hang. With `write` no device runs it, so this also raises if the command cannot."""
    launch = {**launch, "folder": str(Path.cwd()), "files": list(opened_files), "has_device": write is None}
    with Client(os.environ[ADDRESS_VARIABLE]) as command:
        command.send_bytes(json.dumps(launch).encode())
        while "stop" not in (reply := json.loads(command.recv_bytes())):
            if "print" in reply:
                print(reply["print"], end="", flush=True)
            elif write and "write" in reply:
                write(reply, command.recv_bytes())
            else:
                command.send_bytes(read(reply))
    if reply["stop"]:
        raise LaunchStoppedError(reply["stop"])


def callers(library: Any) -> list[tuple[str, int]]:
    """The program's own files and lines on the stack, innermost first."""
    others = (str(Path(__file__).parent) + os.sep, str(Path(library.__file__).parent) + os.sep, "<")
    frames = traceback.walk_stack(sys._getframe())
    return [
        (frame.f_code.co_filename, line) for frame, line in frames if not frame.f_code.co_filename.startswith(others)
    ]


def living(kind: type) -> list[Any]:
    """The program's objects of this type. `isinstance` would wake proxies."""
    return [each for each in gc.get_objects() if issubclass(type(each), kind)]


def allocations(arguments: Iterable[Message]) -> bytes:
    """The answer to a request for the memory that an address in a buffer may lead to."""
    return json.dumps([(each["start"], each["size"]) for each in arguments if each["kind"] == "buffer"]).encode()


def value(data: bytes) -> Message:
    return {"kind": "value", "data": data.hex()}


def buffer(arena: int, start: int, size: int, pointer: int | None = None) -> Message:
    """Buffers of one arena may overlap. The kernel gets `pointer`, which lies in the buffer."""
    offset = 0 if pointer is None else pointer - start
    return {"kind": "buffer", "arena": arena, "start": start, "size": size, "offset": offset}


def image(texels: Message, extent: Iterable[int]) -> Message:
    """`texels` is a buffer that holds them tightly packed. `extent` is width, height, and depth or layers."""
    return {**texels, "kind": "image", "extent": list(extent)}


def in_slot(slot: str, argument: Message) -> Message:
    """For a shader. `slot` is `set0_binding3`, `set0_binding3[2]`, `push`, or the name of a variable or block."""
    return {**argument, "slot": slot}


def other(what: str) -> Message:
    return {"kind": "other", "what": what}
