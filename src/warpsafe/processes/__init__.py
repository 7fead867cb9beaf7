"""Child processes that work on what a checked file says. Each has limits, and none outlives warpsafe."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakSet

from warpsafe.processes.serving import lower_limit

# What a program needs to start. The rest could hold secrets, or options for a compiler.
KEPT_VARIABLES = ("SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE")


class Limits(NamedTuple):
    seconds: int  # of processor time
    memory: int  # in bytes; only Linux enforces it


COMPILER_LIMITS = Limits(60, 2 << 30)

_children: WeakSet["subprocess.Popen[bytes]"] = WeakSet()


def start(command: Sequence[str], variables: Mapping[str, str], **options: Any) -> "subprocess.Popen[bytes]":
    """With a pipe as its input, and no terminal to wait for."""
    kept = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    child = subprocess.Popen(
        command, stdin=subprocess.PIPE, env=kept | dict(variables), start_new_session=True, **options
    )
    _children.add(child)
    if sys.platform == "win32":
        from warpsafe.processes.windows import end_with_this_process

        end_with_this_process(child.pid)
    return child


def confine(child: "subprocess.Popen[bytes]", limits: Limits, file_bytes: int) -> None:
    """For a program that cannot limit itself. Call it before the child gets its input."""
    if sys.platform == "linux":
        from resource import RLIMIT_CORE, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE

        wanted = {RLIMIT_CPU: limits.seconds, RLIMIT_DATA: limits.memory, RLIMIT_FSIZE: file_bytes, RLIMIT_CORE: 0}
        with suppress(ProcessLookupError):
            for kind, most in wanted.items():
                lower_limit(child.pid, kind, most)


def kill_children() -> None:
    for child in list(_children):
        child.kill()
