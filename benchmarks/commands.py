"""Runs whole commands on one thread, and measures them."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from workloads import Buffer, Number, Workload

KERNELS = Path(__file__).resolve().parent / "kernels"
PROGRAMS = KERNELS.with_name("programs")
ONE_THREAD = {"OCLGRIND_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
CHECK = [sys.executable, "-m", "warpsafe", "check"]
RUN = [sys.executable, "-m", "warpsafe", "run"]
ONE_RUN = ["--target", "amd-gcn", "--schedules", "1"]


class Run(NamedTuple):
    seconds: float  # of CPU time, with that of its children
    mebibytes: float  # at the peak
    wall_seconds: float
    output: str


def measure(command: list[str], status: int = 0) -> Run:
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=KERNELS, env=os.environ | ONE_THREAD, stdout=log, stderr=log)
        _, ending, usage = os.wait4(process.pid, 0)
        wall_seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(ending)
        log.seek(0)
        output = log.read()
    if process.returncode != status:
        sys.exit(f"{' '.join(command)} exited with {process.returncode}:\n{output}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(usage.ru_utime + usage.ru_stime, peak_bytes / 2**20, wall_seconds, output)


def best_of(repeats: int, command: list[str], status: int = 0) -> Run:
    return min(measure(command, status) for _ in range(repeats))


def check_command(name: str, workload: Workload) -> list[str]:
    command = [*CHECK, f"{name}.cl", "--groups", ",".join(map(str, workload.groups))]
    command += ["--group-size", ",".join(map(str, workload.group_size))]
    return command + [word for name, value in workload.args.items() for word in ("--arg", f"{name}={_text(value)}")]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*headings: str) -> None:
    print()
    print_row(*headings)
    print("|---|" + "--:|" * (len(headings) - 1))


def _text(value: Buffer | Number) -> str:
    return str(value.value) if isinstance(value, Number) else f"{value.type}[{value.length}]:{value.fill}"
