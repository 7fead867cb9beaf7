"""Measures how a check grows with its launch and findings, how soon a small one ends, and what cores and cache save."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from commands import CHECK, ONE_RUN, best_of, check_command, measure, print_head, print_row
from workloads import LANES, reduce

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
REPEATS = 3
CONTENDED = {
    "One lock": ["--kernel", "locks", "--arg", "spread=1"],
    "64 locks": ["--kernel", "locks", "--arg", "spread=64"],
    "One counter": ["--kernel", "counter"],
}
SMALL = ("cures/scan_in_place.cl", "cures/missing_barrier.comp", "cures/barrier_count.cu", "mistakes/spin_lock.cl")
USES = {"writes one `{}`": [], "reads, then writes it": ["-DREADS"], "writes it, and two others read it": ["-DSHARES"]}
# The command, which then prints its own CPU time: a compiler is another process.
TIMED = "import sys, time; from warpsafe.cli import main; status = main(); print(time.process_time()); sys.exit(status)"
COPIES = 4  # of the examples, in the folder


def growth() -> None:
    print_head("Kernel", "Lanes", "CPU s", "MiB", "Ten times the lanes", "CPU s", "MiB")
    for name in ("reduce", *CONTENDED):
        cells = []
        for groups in (6554, 65540) if name == "reduce" else (26, 260):
            sizes = ["--groups", str(groups), "--group-size", str(LANES)]
            command = [*CHECK, "contention.cl", *sizes, *CONTENDED.get(name, ())]
            run = best_of(
                REPEATS, (command if name in CONTENDED else check_command(name, reduce(groups * LANES))) + ONE_RUN
            )
            cells += [f"{groups * LANES:,}", f"{run.seconds:.2f}", f"{run.mebibytes:.0f}"]
        print_row(name, *cells)


def findings() -> None:
    print_head("Lines that race, on all targets", "CPU s")
    with tempfile.TemporaryDirectory() as scratch:
        for count in (40, 400):
            stores = "".join(f"    words[{index}] = get_global_id(0);\n" for index in range(count))
            Path(scratch, "races.cl").write_text(f"kernel void races(global int *words) {{\n{stores}}}\n")
            launch = ["--groups", "2", "--group-size", "32", "--arg", f"words=int[{count}]"]
            print_row(count, f"{best_of(REPEATS, [*CHECK, f'{scratch}/races.cl', *launch], status=1).seconds:.1f}")


def shadow() -> None:
    """The peak's growth from 2^23 to 2^24 lanes, less that of the input and of the output's two copies."""
    print_head("Each lane", "MiB for 2^24 lanes", "Shadow for each byte written")
    for type, size in (("int", 4), ("char", 1)):
        for use, defines in USES.items():
            peaks = []
            for lanes in (1 << 23, 1 << 24):
                command = [*CHECK, "shadow.cl", f"-DT={type}", *defines, "--groups", str(lanes // LANES), *ONE_RUN]
                arguments = ["--arg", f"out={type}[{lanes}]:1", "--arg", f"in=int[{lanes}]:1"]
                peaks.append(measure([*command, "--group-size", str(LANES), *arguments]).mebibytes)
            per_lane = (peaks[1] - peaks[0]) * 2**20 / (1 << 23)
            print_row(use.format(type), f"{peaks[1]:.0f}", f"{(per_lane - 4 - 2 * size) / size:.1f}")


def latency() -> None:
    print_head("Example, on all its targets", "Seconds", "CPU s, without the compiler")
    for name in SMALL:
        command = [sys.executable, "-c", TIMED, "check", str(EXAMPLES / name)]
        runs = [measure(command, status=name.startswith("mistakes")) for _ in range(3 * REPEATS)]
        own = min(float(run.output.split()[-1]) for run in runs)
        print_row(f"`{name}`", f"{min(run.wall_seconds for run in runs):.2f}", f"{own:.2f}")


def folder() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["WARPSAFE_CACHE"] = f"{scratch}/cache"
        for copy in range(COPIES):
            shutil.copytree(EXAMPLES / "cures", f"{scratch}/kernels/{copy}")
        print_head(f"{COPIES} copies of `examples/cures`", "Seconds")
        ways = {"One core": ["--no-cache"], "Two cores": ["--no-cache", "--jobs", "2"], "From the cache": []}
        rounds = [
            [measure([*CHECK, f"{scratch}/kernels", *options]).wall_seconds for options in ways.values()]
            for _ in range(REPEATS)
        ]
        for name, seconds in zip(ways, zip(*rounds, strict=True), strict=True):
            print_row(name, f"{min(seconds):.1f}")


if __name__ == "__main__":
    for table in (growth, findings, shadow, latency, folder):
        table()
