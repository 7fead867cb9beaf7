"""Measures what ten times the findings, launches, headers and instances cost. Each figure is a whole command's."""

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from commands import CHECK, PROGRAMS, RUN, measure, print_head, print_row


class Case(NamedTuple):
    title: str
    command: Callable[[Path, int], list[str]]  # it first writes its files into that folder
    count: int
    status: int = 0


def findings(folder: Path, count: int) -> list[str]:
    stores = "".join(f"    words[{index}] = get_global_id(0);\n" for index in range(count))
    (file := folder / "races.cl").write_text(f"kernel void races(global int *words) {{\n{stores}}}\n")
    return [*CHECK, str(file), "--groups", "2", "--group-size", "32", "--arg", f"words=int[{count}]"]


def comments(folder: Path, count: int) -> list[str]:
    kernel = (
        "// warpsafe: groups=2 group_size=32 words=int[64] value={0}\n"
        "kernel void fill{0}(global int *words, int value) {{ words[get_global_id(0)] = value; }}\n"
    )
    (file := folder / "fills.cl").write_text("".join(map(kernel.format, range(count))))
    return [*CHECK, str(file)]


def launches(_: Path, count: int) -> list[str]:
    return [*RUN, str(PROGRAMS / "repeat.cu"), "--", str(count)]


def headers(folder: Path, count: int) -> list[str]:
    """In a folder, so that the cache takes their fingerprint too."""
    for index in range(count):
        (folder / f"part{index}.h").write_text(f"__device__ inline int part{index}(int x) {{ return x + {index}; }}\n")
    includes = "".join(f'#include "part{index}.h"\n' for index in range(count))
    (folder / "parts.cu").write_text(includes + "__global__ void fill(int *words) { words[threadIdx.x] = part1(2); }\n")
    return [*CHECK, str(folder), "--groups", "1", "--group-size", "32", "--arg", "words=int[32]"]


def instances(folder: Path, count: int) -> list[str]:
    template = (
        "template <int N> __global__ void fill(int *words) { words[blockIdx.x * blockDim.x + threadIdx.x] = N; }\n"
    )
    lines = "".join(f"template __global__ void fill<{index}>(int *);\n" for index in range(count))
    (file := folder / "fills.cu").write_text(template + lines)
    return [*CHECK, str(file), "--all-instances"]


CASES = {
    "findings": Case("Lines that race", findings, 100, status=1),
    "comments": Case("Kernels, each with a launch comment", comments, 30),
    "launches": Case("Launches under `run`", launches, 1_000),
    "headers": Case("Headers", headers, 500),
    "instances": Case("Instances, with `--all-instances`", instances, 30),
}


def seconds(case: Case, count: int) -> float:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        os.environ["WARPSAFE_CACHE"] = cache
        return measure(case.command(Path(folder), count), case.status).seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=CASES, help="measure this; may be repeated")
    names = parser.parse_args().only or CASES
    print_head("Of", "So many", "CPU s", "Ten times as many, CPU s", "Times the cost")
    for case in map(CASES.__getitem__, names):
        few, many = seconds(case, case.count), seconds(case, 10 * case.count)
        print_row(case.title, f"{case.count:,}", f"{few:.1f}", f"{many:.1f}", f"{many / few:.1f}")


if __name__ == "__main__":
    main()
