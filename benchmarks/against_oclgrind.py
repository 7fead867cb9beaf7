"""Compares the work that warpsafe and Oclgrind's race detector do in a CPU second.

Each is timed as a whole command, on one thread. Oclgrind gets a smaller launch, so that it ends in seconds; its cost is
proportional to the work. warpsafe's verdict and the kernel's output are checked first, in a run that is not timed.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median_low

from commands import ONE_RUN, Run, check_command, measure, print_head, print_row
from workloads import BENCHMARKS, Buffer, Number, Workload


def run_oclgrind(name: str, workload: Workload) -> Run:
    sizes = [" ".join(map(str, (*size, 1, 1)[:3])) for size in (workload.global_size, workload.group_size)]
    lines = [f"{name}.cl", name, *sizes, *map(_oclgrind_argument, workload.args.values())]
    with tempfile.TemporaryDirectory() as folder:
        simulation = Path(folder, f"{name}.sim")
        simulation.write_text("\n".join(lines) + "\n")
        run = measure(["oclgrind-kernel", "--data-races", str(simulation)])
    if run.output.strip():
        sys.exit(f"Oclgrind did not pass {name}:\n{run.output[:2000]}")
    return run


def require_right(name: str, workload: Workload) -> None:
    command = [*check_command(name, workload), *ONE_RUN, "--expect", workload.expect, "--format", "json"]
    (result,) = json.loads(measure(command).output)["results"]
    if result["verdict"] not in ("pass", "proved") or result["findings"]:
        sys.exit(f"warpsafe did not pass {name}:\n{json.dumps(result, indent=2)}")


def _oclgrind_argument(value: Buffer | Number) -> str:
    if isinstance(value, Number):
        return f"<size=4 {value.type}> {value.value}"
    contents = f"range=0:1:{value.length - 1}" if value.fill == "iota" else f"fill={value.fill}"
    return f"<size={4 * value.length} {value.type} {contents}>"


def main() -> None:
    benchmarks = {benchmark.workload.__name__: benchmark for benchmark in BENCHMARKS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=benchmarks, help="run this kernel; may be repeated")
    parser.add_argument("--repeats", type=int, default=7, help="take the median of this many runs (default: 7)")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not shutil.which("oclgrind-kernel"):
        parser.error("oclgrind-kernel is not on the PATH; on Debian, `apt-get install oclgrind`")

    headings = ("Oclgrind's work", "CPU s", "MiB", "warpsafe's work", "CPU s", "MiB")
    print_head("Kernel", *headings, "Work a CPU second", "All targets, CPU s")
    ratios = []
    for name in options.only or benchmarks:
        workload, small_size, large_size = benchmarks[name]
        small, large = workload(small_size), workload(large_size)
        require_right(name, large)
        command = check_command(name, large)
        # In turns, since a virtual machine's speed drifts.
        rounds = [
            (run_oclgrind(name, small), measure(command + ONE_RUN), measure(command)) for _ in range(options.repeats)
        ]
        theirs, ours, on_all = map(median_low, zip(*rounds, strict=True))
        ratios.append((large.work / ours.seconds) / (small.work / theirs.seconds))
        sides = ((small.work, theirs), (large.work, ours))
        cells = [cell for work, run in sides for cell in (f"{work:,}", f"{run.seconds:.2f}", f"{run.mebibytes:.0f}")]
        print_row(name, *cells, f"{ratios[-1]:.0f}x", f"{on_all.seconds:.2f}")
    print(f"\nThe geometric mean is {geometric_mean(ratios):.0f} times Oclgrind's work in a CPU second.")


if __name__ == "__main__":
    main()
