"""Times the check of one large launch with `--jobs 1` and `--jobs 2`, and requires the same report from both."""

import sys

from commands import check_command, measure, print_head, print_row
from workloads import histogram, matmul, reduce

REPEATS = 2
LAUNCHES = ((matmul, 1536), (reduce, 1 << 24), (histogram, 1 << 27))


def main() -> None:
    print_head("Kernel", "Work", "One core, s", "Two cores, s", "Gain")
    for workload, size in LAUNCHES:
        command = [*check_command(workload.__name__, workload(size)), "--format", "json"]
        rounds = [[measure([*command, "--jobs", jobs]) for jobs in ("1", "2")] for _ in range(REPEATS)]
        if len({run.output for runs in rounds for run in runs}) > 1:
            sys.exit(f"the reports on {workload.__name__} differ")
        one, two = (min(run.wall_seconds for run in runs) for runs in zip(*rounds, strict=True))
        print_row(workload.__name__, f"{workload(size).work:,}", f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}x")


if __name__ == "__main__":
    main()
