"""Fills a hash table of 64-bit entries with only 32-bit atomics, and looks every key up again."""

import argparse
import subprocess
import sys
import warnings
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

Words = NDArray[np.uint32]
Entries = NDArray[np.uint64]

LARGEST_KEY = 2**32 - 3  # one high word means an empty slot, and another a locked one
GROUP_SIZE = 64
LOADS = (0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9)


class Found(NamedTuple):
    is_present: NDArray[np.bool_]
    values: Words
    probes: Words


@cache
def kernels_on(context: cl.Context) -> dict[str, cl.Kernel]:
    header = subprocess.check_output([sys.executable, "-m", "warpsafe", "include", "--print", "opencl"], text=True)
    source = Path(__file__).with_suffix(".cl").read_text().replace('#include "warpsafe/opencl.h"', header)
    with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):  # some drivers always write a log
        return {kernel.function_name: kernel for kernel in cl.Program(context, source).build().all_kernels()}


class HashTable:
    """Maps each key to the largest value inserted with it, and doubles when an entry finds no place.

    An ordered table ends the same in any order of insertions, and stops sooner at an absent key. It can hang on Apple's
    and Arm's GPUs.
    """

    def __init__(self, queue: cl.CommandQueue, capacity: int, *, is_ordered: bool = False) -> None:
        if not 0 < capacity < 1 << 31:
            raise ValueError("the number of slots must be from 1 to 2^31 - 1")
        self._queue, self._kernels = queue, kernels_on(queue.context)
        self._is_ordered = is_ordered
        self._allocate(capacity)

    def insert(self, keys: Words, values: Words) -> None:
        _require_usable(keys)
        entries = (keys.astype(np.uint64) + 1) << np.uint64(32) | values
        while len(entries := self._place(entries)):
            entries = np.concatenate([entries, self.slots()])
            self._allocate(2 * self.capacity)

    def find(self, keys: Words) -> Found:
        _require_usable(keys)
        entries, probes = np.zeros(len(keys), np.uint64), np.zeros(len(keys), np.uint32)
        self._launch("find", keys, (entries, probes), np.uint32(self._is_ordered))
        return Found(entries != 0, entries.astype(np.uint32), probes)

    def slots(self) -> Entries:
        slots = np.empty(self.capacity, np.uint64)
        cl.enqueue_copy(self._queue, slots, self._table)
        return slots

    def _allocate(self, capacity: int) -> None:
        self.capacity, self._table = capacity, self._upload(np.zeros(capacity, np.uint64))

    def _place(self, entries: Entries) -> Entries:
        counters, spilled = np.zeros(2, np.uint32), np.zeros_like(entries)
        self._launch("insert_in_order" if self._is_ordered else "insert", entries, (counters, spilled))
        return spilled[: counters[0]]

    def _launch(self, name: str, items: NDArray[Any], outputs: tuple[NDArray[Any], ...], *scalars: np.uint32) -> None:
        if not len(items):
            return
        buffers = [self._upload(output) for output in outputs]
        inputs = (self._table, np.uint32(self.capacity), self._upload(items), np.uint32(len(items)))
        lanes = -(-len(items) // GROUP_SIZE) * GROUP_SIZE
        self._kernels[name](self._queue, (lanes,), (GROUP_SIZE,), *inputs, *buffers, *scalars)
        for output, buffer in zip(outputs, buffers, strict=True):
            cl.enqueue_copy(self._queue, output, buffer)

    def _upload(self, array: NDArray[Any]) -> cl.Buffer:
        return cl.Buffer(self._queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ascontiguousarray(array))


def _require_usable(keys: Words) -> None:
    if keys.dtype != np.uint32 or (keys > LARGEST_KEY).any():
        raise ValueError(f"keys must be uint32, and at most {LARGEST_KEY}")


def draw(path: Path, probes: list[float]) -> None:
    from matplotlib.figure import Figure

    figure, loads = Figure((5, 3), layout="constrained"), np.linspace(0, max(LOADS))
    axes = figure.subplots()
    axes.plot(loads, (1 + 1 / (1 - loads)) / 2, label="linear probing, in theory")
    axes.plot(LOADS, probes, "o", label="this table")
    axes.set(xlabel="share of slots in use", ylabel="slots read to find a key")
    axes.legend()
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slots", type=int, default=1 << 18)
    parser.add_argument("--ordered", action="store_true", help="move whole entries under a lock, which can hang")
    parser.add_argument("--picture", type=Path, help="plot the cost of a look-up to this PNG file")
    options = parser.parse_args()
    if options.picture and not options.picture.parent.is_dir():
        parser.error(f"there is no folder {options.picture.parent}")
    if options.slots < 10:
        parser.error("--slots must be at least 10")
    try:
        queue = cl.CommandQueue(cl.create_some_context(interactive=False))
        table = HashTable(queue, options.slots, is_ordered=options.ordered)
    except (ValueError, cl.Error) as error:
        parser.error(str(error))

    print(f"{options.slots:,} slots on {queue.device.name}")
    random, start, probes = np.random.default_rng(0), 0, []
    keys = random.choice(LARGEST_KEY + 1, options.slots, replace=False).astype(np.uint32)
    values = random.integers(0, 2**32, (options.slots, 2), np.uint32)  # each key is inserted twice
    for load in LOADS:
        end = int(load * options.slots)
        table.insert(keys[start:end].repeat(2), values[start:end].ravel())
        found, start = table.find(keys), end
        wrong = (found.values[:end] != values[:end].max(axis=1)).sum() + found.is_present[end:].sum()
        probes.append(float(found.probes[:end].mean()))
        print(f"{end:,} keys: {wrong} lost or wrong, {probes[-1]:.2f} slots read to find one")
        if wrong:
            raise SystemExit(1)
    if options.picture:
        draw(options.picture, probes)


if __name__ == "__main__":
    main()
