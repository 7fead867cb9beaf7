"""Times proofs of the algorithms in examples/proofs, and prints a Markdown table.

    python benchmarks/proofs.py [--beside CHECKOUT]

With `--beside`, each launch is also proved by the warpsafe in another checkout, whose core must have been built there.
A proof's time is that of a check with `exhaustive=True`, less that of the same check without it.
"""

import argparse
import gc
import os
import subprocess
import sys
import time
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
TARGETS = {".comp": "amd-gcn", ".cu": "nvidia-volta"}
# Each kernel's groups of 2, and its arguments.
LAUNCHES = {
    "cas_lock.cu": (6, {"lock": "int[1]", "count": "int[1]"}),
    "cas_lock.comp": (5, {}),
    "ticket_lock.cu": (4, {"tickets": "int[2]", "count": "int[1]"}),
    "grid_barrier.cu": (4, {"arrived": "int[1]", "data": "int[8]", "out": "int[8]"}),
    "look_back_scan.comp": (4, {"data": "uint[8]:1"}),
}


def prove_here(name: str) -> None:
    import warpsafe

    gc.set_threshold(100_000, 5, 10)  # as the command line does
    path = CHECKOUT / "examples/proofs" / name
    groups, args = LAUNCHES[name]
    launch = {"groups": groups, "group_size": 2, "args": args, "targets": TARGETS[path.suffix], "isolated": True}
    seconds = []
    for exhaustive in (False, False, True):  # the first check loads what all need
        before = time.process_time()
        (result,) = warpsafe.check(path, exhaustive=exhaustive, **launch).results
        seconds.append(time.process_time() - before)
    assert result.verdict == "proved", result
    print(result.states, seconds[2] - seconds[1])


def measure(name: str, checkout: Path) -> tuple[int, float]:
    """The states, and the CPU seconds."""
    environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
    output = subprocess.check_output([sys.executable, __file__, "--only", name], env=environment, text=True)
    states, seconds = output.split()
    return int(states), float(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT")
    parser.add_argument("--only", choices=LAUNCHES, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        prove_here(options.only)
        return
    columns = ["Groups of 2", "States", "CPU s", "States a second"]
    columns += ["Beside: states", "CPU s", "Times the states a second"] if options.beside else []
    print(f"| Kernel | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, (groups, _) in LAUNCHES.items():
        states, seconds = measure(name, CHECKOUT)
        cells = [f"`{name}`", str(groups), f"{states:,}", f"{seconds:.2f}", f"{states / seconds:,.0f}"]
        if options.beside:
            other_states, other_seconds = measure(name, options.beside)
            ratio = (states / seconds) / (other_states / other_seconds)
            cells += [f"{other_states:,}", f"{other_seconds:.1f}", f"{ratio:.1f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
