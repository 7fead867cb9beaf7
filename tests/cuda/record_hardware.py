"""Runs the kernels in hardware/ on a real GPU, and writes a checksum of each row of their output.

    python tests/cuda/record_hardware.py [FOLDER [FILE...]]

It needs nvcc, NumPy, and a Hopper GPU. With FOLDER it writes there, and keeps the outputs themselves too.
"""

import json
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np

HARDWARE = Path(__file__).with_name("hardware")
GROUPS, GROUP_SIZE, MOST_ROWS = 2, 128, 400
ROW = 1 + GROUPS * GROUP_SIZE
# Of clusters.cu: each one's buffer, type, size, strides, box, steps, swizzle and fill, as the driver numbers them.
TENSOR_MAPS = {
    "plain": ("random", 2, [21, 8], [96], [16, 4], [1, 1], 0, 0),
    "swizzled128": ("random", 6, [64, 12], [128], [64, 8], [1, 1], 3, 0),
    "swizzled64": ("random", 0, [61, 4, 3], [80, 400], [64, 4, 3], [1, 1, 1], 2, 0),
    "narrow_rows": ("random", 1, [64, 12], [128], [16, 8], [1, 1], 3, 0),
    "stepped": ("random", 4, [20, 9], [160], [4, 7], [1, 3], 1, 0),
    "with_nans": ("random", 6, [19, 5], [48], [16, 4], [1, 1], 0, 1),
    "rounded": ("random", 11, [64], [], [64], [1], 0, 0),
    "output": ("work", 1, [56, 13], [128], [32, 8], [1, 1], 2, 0),
    "sums": ("work", 2, [12, 8], [64], [16, 8], [1, 1], 0, 0),
}


def arguments():
    return {
        "random": np.random.RandomState(1).randint(0, 2**32, 3 * GROUPS * GROUP_SIZE, np.uint32),
        "work": np.zeros(4096, np.uint32),
        "out": np.zeros(MOST_ROWS * ROW, np.uint32),
    }


def checksums(out):
    """For each row, its line in the source and its CRC-32."""
    return [f"{row[0]}:{zlib.crc32(row[1:].astype('<u4').tobytes()):08x}" for row in out.reshape(-1, ROW) if row[0]]


def run_on_gpu(source):
    args = arguments()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "program")
        flags = ["-gencode=arch=compute_90a,code=sm_90a", "-std=c++17", "-fmad=false", "--expt-relaxed-constexpr", "-w"]
        if source.name == "clusters.cu":
            calls = (f"describe({name}, {data}, {str(rest)[1:-1]});" for name, (data, *rest) in TENSOR_MAPS.items())
            Path(folder, "maps.h").write_text("\n".join(calls).replace("[", "{").replace("]", "}"))
            flags += ["-lcuda", f'-DTENSOR_MAPS="{folder}/maps.h"']
        subprocess.run(
            ["nvcc", *flags, f'-DSOURCE="{source.name}"', "-x", "cu", HARDWARE / "main.cuh", "-o", program], check=True
        )
        sizes = [str(number) for number in (GROUPS, GROUP_SIZE, *(array.nbytes for array in args.values()))]
        given = b"".join(array.tobytes() for array in args.values())
        done = subprocess.run([program, *sizes], input=given, stdout=subprocess.PIPE, check=True, timeout=20)
    return np.frombuffer(done.stdout, np.uint32)


def first_line(*command, containing=""):
    return next(line for line in subprocess.check_output(command, text=True).splitlines() if containing in line)


def main():
    folder = Path(sys.argv[1]) if sys.argv[1:] else HARDWARE
    sources = [HARDWARE / name for name in sys.argv[2:]] or sorted(HARDWARE.glob("*.cu"))
    outputs = {source.name: run_on_gpu(source) for source in sources}
    origin = {
        "device": first_line("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"),
        "compiler": first_line("nvcc", "--version", containing="release"),
    }
    record = json.loads((HARDWARE / "recorded.json").read_text())
    record |= {name: {**origin, "rows": " ".join(checksums(out))} for name, out in outputs.items()}
    (folder / "recorded.json").write_text(json.dumps(record, indent=1, sort_keys=True) + "\n")
    if folder != HARDWARE:
        np.savez_compressed(folder / "outputs.npz", **outputs)


if __name__ == "__main__":
    main()
