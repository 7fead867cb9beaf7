"""Times `compute-sanitizer --tool racecheck` on the launches that `against_oclgrind.py` gives to warpsafe.

It needs an NVIDIA GPU and the CUDA toolkit, but not warpsafe. The kernels are the same text, with CUDA's keywords.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from commands import KERNELS, measure, print_head, print_row
from workloads import BENCHMARKS, Buffer, Number, Workload

KEYWORDS = {"kernel": "__global__", "global": "", "local": "__shared__"}
PRELUDE = """
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

typedef unsigned uint;
#define get_local_id(axis) (axis ? threadIdx.y : threadIdx.x)
#define get_group_id(axis) (axis ? blockIdx.y : blockIdx.x)
#define get_local_size(axis) (axis ? blockDim.y : blockDim.x)
#define get_global_id(axis) (get_group_id(axis) * get_local_size(axis) + get_local_id(axis))
#define get_global_size(axis) ((axis ? gridDim.y : gridDim.x) * get_local_size(axis))
#define barrier(flags) __syncthreads()
#define atomic_add atomicAdd

template <class T> T *buffer(size_t length, T first, T step) {
    std::vector<T> values(length);
    for (size_t i = 0; i < length; i++) values[i] = first + step * i;
    T *address;
    cudaMalloc(&address, length * sizeof(T));
    cudaMemcpy(address, values.data(), length * sizeof(T), cudaMemcpyHostToDevice);
    return address;
}

template <class... Parameters, class... Arguments>
void time_launch(void (*function)(Parameters...), dim3 groups, dim3 size, Arguments... arguments) {
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, function);  // this loads the kernel
    auto start = std::chrono::steady_clock::now();
    function<<<groups, size>>>(arguments...);
    if (cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess) exit(1);
    printf("launch: %f\\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}
"""


def program(workloads: dict[str, Workload]) -> str:
    """It launches the kernel that its argument names."""
    kernels = "".join((KERNELS / f"{name}.cl").read_text() for name in workloads)
    kernels = re.sub(rf"\b({'|'.join(KEYWORDS)})\b", lambda word: KEYWORDS[word[0]], kernels)
    launches = "".join(f'    if (name == "{name}") {_launch(name, each)};\n' for name, each in workloads.items())
    return f"{PRELUDE}\n{kernels}\nint main(int, char **words) {{\n    std::string name = words[1];\n{launches}}}\n"


def _launch(name: str, workload: Workload) -> str:
    sizes = [f"dim3({', '.join(map(str, each))})" for each in (workload.groups, workload.group_size)]
    return f"time_launch({', '.join([name, *sizes, *map(_argument, workload.args.values())])})"


def _argument(value: Buffer | Number) -> str:
    if isinstance(value, Number):
        return f"{value.type}({value.value})"
    first, step = (0, 1) if value.fill == "iota" else (value.fill, 0)
    return f"buffer<{value.type}>({value.length}, {first}, {step})"


def _launch_seconds(output: str) -> float:
    if not (found := re.search(r"launch: (\S+)", output)):
        sys.exit(f"the launch did not end:\n{output}")
    return float(found[1])


def main() -> None:
    workloads = {each.workload.__name__: each.workload(each.large) for each in BENCHMARKS}
    with tempfile.TemporaryDirectory() as folder:
        source, executable = Path(folder, "kernels.cu"), f"{folder}/kernels"
        source.write_text(program(workloads))
        subprocess.run(["nvcc", "-O2", "-arch=native", "-lineinfo", source, "-o", executable], check=True)
        print_head("Kernel", "Unchecked launch, ms", "Launch under racecheck, s", "Whole command, s", "CPU s")
        for name in workloads:
            native = measure([executable, name])
            run = measure(["compute-sanitizer", "--tool", "racecheck", "--error-exitcode=1", executable, name])
            seconds = (_launch_seconds(run.output), run.wall_seconds, run.seconds)
            print_row(name, f"{1000 * _launch_seconds(native.output):.2f}", *(f"{each:.2f}" for each in seconds))


if __name__ == "__main__":
    main()
