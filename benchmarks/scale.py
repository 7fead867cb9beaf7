"""Measures how a check grows with its launch, what its shadow takes, and what cores and the cache save."""

import os
import shutil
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
USES = {"writes one `{}`": [], "reads, then writes it": ["-DREADS"], "writes it, and two others read it": ["-DSHARES"]}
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
    for table in (growth, shadow, folder):
        table()
