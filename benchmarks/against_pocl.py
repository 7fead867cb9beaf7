"""Compares a launch that `warpsafe run` only executes with the same launch on PoCL, each on one thread.

One PyOpenCL program runs on both platforms. It times each launch from the call to the end of `finish`, and prints the
least time. The first launch of a kernel is left out, since warpsafe checks it and PoCL compiles it.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from commands import KERNELS, measure, print_head, print_row
from workloads import BENCHMARKS, Buffer, Number, Workload

LAUNCHES = 6
DTYPES = {"int": np.int32, "uint": np.uint32, "float": np.float32}
RUN = [sys.executable, "-m", "warpsafe", "run", "--target", "amd-gcn", "--schedules", "1", "--"]


def launch_seconds(name: str, workload: Workload) -> float:
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    kernel = cl.Kernel(cl.Program(context, (KERNELS / f"{name}.cl").read_text()).build(), name)
    arguments = [
        DTYPES[each.type](each.value)
        if isinstance(each, Number)
        else cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=_contents(each))
        for each in workload.args.values()
    ]
    seconds = []
    for _ in range(LAUNCHES):
        start = time.perf_counter()
        kernel(queue, workload.global_size, workload.group_size, *arguments)
        queue.finish()
        seconds.append(time.perf_counter() - start)
    return min(seconds[1:])


def _contents(buffer: Buffer) -> np.ndarray:
    values = np.arange(buffer.length) if buffer.fill == "iota" else np.full(buffer.length, float(buffer.fill))
    return values.astype(DTYPES[buffer.type])


def run_program(platform: str, prefix: list[str]) -> dict[str, float]:
    os.environ |= {"OCL_ICD_VENDORS": platform, "POCL_MAX_PTHREAD_COUNT": "1"}
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "seconds.json")
        measure([*prefix, sys.executable, str(Path(__file__).resolve()), str(results)])
        return dict(json.loads(results.read_text()))


def main() -> None:
    native, ours = run_program("pocl.icd", []), run_program("none", RUN)
    print_head("Kernel", "PoCL, ms", "warpsafe, ms", "Times PoCL")
    for name, seconds in native.items():
        print_row(name, f"{1000 * seconds:.1f}", f"{1000 * ours[name]:.0f}", f"{ours[name] / seconds:.1f}")
    print(
        f"\nThe geometric mean is {geometric_mean(ours[name] / native[name] for name in native):.1f} times PoCL's time."
    )


if __name__ == "__main__":
    if sys.argv[1:]:  # it is the program that is timed
        workloads = {each.workload.__name__: each.workload(each.large) for each in BENCHMARKS}
        Path(sys.argv[1]).write_text(json.dumps({name: launch_seconds(name, each) for name, each in workloads.items()}))
    else:
        main()
