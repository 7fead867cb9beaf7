"""Measures how long a user waits: for a small kernel, after an edit, for many instances, and for each launch."""

import argparse
import os
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from commands import CHECK, KERNELS, PROGRAMS, RUN, best_of, check_command, measure, print_head, print_row
from workloads import LANES, reduce

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
SMALL = ("cures/scan_in_place.cl", "cures/missing_barrier.comp", "cures/barrier_count.cu")
# The command, which then prints its own CPU time: a compiler is another process.
TIMED = "import os, time; from warpsafe.cli import main; status = main(); "
TIMED += "print(time.process_time(), flush=True); os._exit(status)"
FEW_LAUNCHES, MANY_LAUNCHES = 10, 10_010


def small(repeats: int) -> None:
    print_head("Kernel, on all its targets", "Seconds", "CPU s, without the compiler")
    commands = {"reduce.cl": check_command("reduce", reduce(4 * LANES))}
    commands |= {Path(name).name: [*CHECK, str(EXAMPLES / name)] for name in SMALL}
    for name, command in commands.items():
        runs = [measure([sys.executable, "-c", TIMED, "check", *command[len(CHECK) :]]) for _ in range(repeats)]
        own = min(float(run.output.split()[-1]) for run in runs)
        print_row(f"`{name}`", f"{min(run.wall_seconds for run in runs):.2f}", f"{own:.2f}")


def pytorch(repeats: int) -> None:
    if not find_spec("torch"):
        print("\nPyTorch is not installed, so its extension is left out.")
        return
    print_head("`extension.cu`", "Seconds", "CPU s")
    text = (KERNELS / "extension.cu").read_text()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WARPSAFE_CACHE"], file = f"{folder}/cache", Path(folder, "extension.cu")
        runs = []
        for factor in range(2, 3 + repeats):
            file.write_text(text.replace("*= 2", f"*= {factor}"))
            runs.append(measure([*CHECK, str(file)]))
    for title, run in (("The first check", runs[0]), ("After an edit", min(runs[1:]))):
        print_row(title, f"{run.wall_seconds:.1f}", f"{run.seconds:.1f}")


def instances(ggml: Path) -> None:
    print_head("`mmvf.cu`", "Seconds", "CPU s")
    folders = ["-I", str(ggml / "include"), "-I", str(ggml / "src")]
    run = measure([*CHECK, str(ggml / "src/ggml-cuda/mmvf.cu"), *folders])
    print_row(run.output.splitlines()[-1], f"{run.wall_seconds:.0f}", f"{run.seconds:.0f}")


def launches() -> None:
    """Of warpsafe and the program together. What a few launches cost is mostly for compiling, and is taken off."""
    print_head("Each of 10,000 repeated launches", "ms", "CPU ms")
    programs = {"CUDA": [str(PROGRAMS / "repeat.cu"), "--"]}
    if find_spec("pyopencl"):
        programs["PyOpenCL"] = ["--", sys.executable, str(PROGRAMS / "repeat.py")]
    for name, program in programs.items():
        few = best_of(2, [*RUN, *program, str(FEW_LAUNCHES)])
        many = measure([*RUN, *program, str(MANY_LAUNCHES)])
        spent = many.wall_seconds - few.wall_seconds, many.seconds - few.seconds
        print_row(name, *(f"{1000 * each / (MANY_LAUNCHES - FEW_LAUNCHES):.2f}" for each in spent))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=("small", "pytorch", "instances", "launches"))
    parser.add_argument("--repeats", type=int, default=5, help="take the best of this many short runs (default: 5)")
    parser.add_argument("--ggml", type=Path, metavar="FOLDER", help="a checkout of ggml, for its many instances")
    options = parser.parse_args()
    parts = {
        "small": lambda: small(options.repeats),
        "pytorch": lambda: pytorch(options.repeats),
        "instances": lambda: instances(options.ggml.absolute()) if options.ggml else print("\n--ggml is not given."),
        "launches": launches,
    }
    for name in options.only or parts:
        parts[name]()


if __name__ == "__main__":
    main()
