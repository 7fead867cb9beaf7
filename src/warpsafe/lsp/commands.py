"""Runs a warpsafe command on one file, in a process of its own."""

import asyncio
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Output(NamedTuple):
    status: int
    document: bytes  # standard output
    remarks: str  # standard error


async def run_command(words: list[str], file: Path, folder: Path) -> Output:
    """`folder` holds the file, and is the working folder. Cancelling this stops the process."""
    operand = str(file.relative_to(folder))
    if operand.startswith(("-", "@")):
        operand = f"{os.curdir}{os.sep}{operand}"
    # Without -P, Python would import modules from the user's project.
    command = [sys.executable, "-P", "-m", "warpsafe", *words, operand]
    environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
    process = await asyncio.create_subprocess_exec(
        *command, cwd=folder, env=environment, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
    )
    try:
        document, remarks = await process.communicate()
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.communicate()
        raise
    return Output(await process.wait(), document, remarks.decode(errors="replace").strip())
