"""Compares the work that warpsafe and Oclgrind's race detector do in a CPU second.

Each is timed as a whole command, on one thread. Oclgrind gets a smaller launch, so that it ends in seconds; its cost is
proportional to the work. warpsafe's verdict and the kernel's output are checked first, in a run that is not timed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from workloads import BENCHMARKS, Buffer, Number, Workload

KERNELS = Path(__file__).resolve().parent / "kernels"
ONE_THREAD = {"OCLGRIND_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
HEADINGS = ("kernel", "Oclgrind work", "CPU s", "MiB", "warpsafe work", "CPU s", "MiB", "work a CPU second")


class Run(NamedTuple):
    seconds: float  # of CPU time, with that of its children
    mebibytes: float  # at the peak
    output: str


def measure(command: list[str]) -> Run:
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, cwd=KERNELS, env=os.environ | ONE_THREAD, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode:
        sys.exit(f"{' '.join(command)} exited with {process.returncode}:\n{output}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(usage.ru_utime + usage.ru_stime, peak_bytes / 2**20, output)


def run_oclgrind(name: str, workload: Workload, repeats: int) -> Run:
    sizes = [" ".join(map(str, (*size, 1, 1)[:3])) for size in (workload.global_size, workload.group_size)]
    lines = [f"{name}.cl", name, *sizes, *map(_oclgrind_argument, workload.args.values())]
    with tempfile.TemporaryDirectory() as folder:
        simulation = Path(folder, f"{name}.sim")
        simulation.write_text("\n".join(lines) + "\n")
        best = min(measure(["oclgrind-kernel", "--data-races", str(simulation)]) for _ in range(repeats))
    if best.output.strip():
        sys.exit(f"Oclgrind did not pass {name}:\n{best.output[:2000]}")
    return best


def run_warpsafe(name: str, workload: Workload, repeats: int) -> Run:
    groups = (total // size for total, size in zip(workload.global_size, workload.group_size, strict=True))
    command = [sys.executable, "-m", "warpsafe", "check", f"{name}.cl", "--target", "amd-gcn", "--schedules", "1"]
    command += ["--groups", ",".join(map(str, groups)), "--group-size", ",".join(map(str, workload.group_size))]
    for argument, value in workload.args.items():
        command += ["--arg", f"{argument}={_warpsafe_argument(value)}"]
    (result,) = json.loads(measure([*command, "--expect", workload.expect, "--format", "json"]).output)["results"]
    if result["verdict"] not in ("pass", "proved") or result["findings"]:
        sys.exit(f"warpsafe did not pass {name}:\n{json.dumps(result, indent=2)}")
    return min(measure(command) for _ in range(repeats))


def _oclgrind_argument(value: Buffer | Number) -> str:
    if isinstance(value, Number):
        return f"<size=4 {value.type}> {value.value}"
    contents = f"range=0:1:{value.length - 1}" if value.fill == "iota" else f"fill={value.fill}"
    return f"<size={4 * value.length} {value.type} {contents}>"


def _warpsafe_argument(value: Buffer | Number) -> str:
    return str(value.value) if isinstance(value, Number) else f"{value.type}[{value.length}]:{value.fill}"


def print_row(*cells: str) -> None:
    widths = [max(len(heading), 9) for heading in HEADINGS]
    print("|", " | ".join(cell.rjust(width) for cell, width in zip(cells, widths, strict=True)), "|", flush=True)


def main() -> None:
    benchmarks = {benchmark.workload.__name__: benchmark for benchmark in BENCHMARKS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=benchmarks, help="run this kernel; may be repeated")
    parser.add_argument("--repeats", type=int, default=3, help="take the best of this many runs (default: 3)")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not shutil.which("oclgrind-kernel"):
        parser.error("oclgrind-kernel is not on the PATH; on Debian, `apt-get install oclgrind`")

    print_row(*HEADINGS)
    print_row(*["---:"] * len(HEADINGS))
    ratios = []
    for name in options.only or benchmarks:
        workload, small_size, large_size = benchmarks[name]
        small, large = workload(small_size), workload(large_size)
        theirs, ours = run_oclgrind(name, small, options.repeats), run_warpsafe(name, large, options.repeats)
        ratios.append((large.work / ours.seconds) / (small.work / theirs.seconds))
        cells = [
            cell
            for work, run in ((small.work, theirs), (large.work, ours))
            for cell in (f"{work:,}", f"{run.seconds:.2f}", f"{run.mebibytes:.0f}")
        ]
        print_row(name, *cells, f"{ratios[-1]:.1f}x")
    print(f"\nGeometric mean: warpsafe does {geometric_mean(ratios):.1f} times Oclgrind's work in a CPU second.")


if __name__ == "__main__":
    main()
