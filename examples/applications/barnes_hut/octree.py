"""The host's side of the octree: its buffers, and the order of the launches."""

import subprocess
import sys
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# The first runs on every GPU. The others wait for other workgroups, and need a fence that spans them.
BUILDS = {"passes": "build_in_passes.cl", "locks": "build_with_locks.cl", "levels": "build_by_levels.cl"}
USUAL_BUILD = "passes"
LEVELS, GROUP_SIZE, SOFTENING = 21, 256, 0.02
GROUPS_PER_UNIT = 8  # more than fit do no harm


@cache
def kernels_on(context: cl.Context, *files: str) -> dict[str, cl.Kernel]:
    """The includes are pasted in, since some drivers cannot take a folder whose name has a space."""
    header = subprocess.check_output([sys.executable, "-m", "warpsafe", "include", "--print", "opencl"], text=True)
    source = "".join(Path(__file__).with_name(name).read_text() for name in files)
    for name in ("levels.h", "octree.h"):
        line = f'#include "{name}"'
        source = source.replace(line, Path(__file__).with_name(name).read_text(), 1).replace(line, "")
    source = source.replace('#include "warpsafe/opencl.h"', header)
    with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):  # some drivers always write a log
        return {kernel.function_name: kernel for kernel in cl.Program(context, source).build().all_kernels()}


class Octree:
    """Of `count` bodies, each a row of x, y, z and mass, in at most `capacity` nodes."""

    def __init__(self, queue: cl.CommandQueue, count: int, capacity: int) -> None:
        if not (0 < count < 1 << 28 and 0 < capacity < 1 << 28):
            raise ValueError("the numbers of bodies and of nodes must be from 1 to 2^28 - 1")
        self._queue, self._count, self._capacity = queue, count, capacity
        self._kernels = dict(kernels_on(queue.context, "keys.cl", "forces.cl"))
        self._resident_lanes = GROUPS_PER_UNIT * queue.device.max_compute_units * GROUP_SIZE
        zeroed = {"children": 8 * capacity, "depths": capacity, "locks": capacity, "next": count}
        zeroed |= {"pool": 2, "radius": 1, "lengths": LEVELS + 1, "state": 3}
        others = {"bodies": 4 * count, "keys": 2 * count, "queues": 4 * count}
        others |= {"centres": 4 * capacity, "accelerations": 4 * count}
        self._zeroed = tuple(zeroed)
        self._buffers = {
            name: cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4 * words)
            for name, words in (zeroed | others).items()
        }
        self._tree = ("children", "depths", "next", "pool", capacity)

    def load(self, bodies: Floats) -> None:
        if bodies.shape != (self._count, 4) or not np.isfinite(bodies).all():
            raise ValueError(f"expected {self._count} rows of four finite numbers")
        cl.enqueue_copy(self._queue, self._buffers["bodies"], np.ascontiguousarray(bodies, np.float32))

    def build(self, way: str = USUAL_BUILD) -> None:
        self._kernels |= kernels_on(self._queue.context, BUILDS[way])
        for name in self._zeroed:
            cl.enqueue_fill_buffer(self._queue, self._buffers[name], bytes(4), 0, self._buffers[name].size)
        count = self._count
        self._launch("find_radius", self._resident_lanes, "bodies", count, "radius")
        self._launch("find_keys", count, "bodies", count, "radius", "keys")
        {"passes": self._build_in_passes, "locks": self._build_with_locks, "levels": self._build_by_levels}[way]()
        self._queue.finish()

    def accelerations(self, angle: float) -> Floats:
        for depth in reversed(range(LEVELS)):
            self._launch("weigh", self._capacity, "bodies", *self._tree, depth, "centres")
        settings = ("centres", "radius", np.float32(angle), np.float32(SOFTENING))
        self._launch("accelerate", self._count, "bodies", self._count, *self._tree, *settings, "accelerations")
        return self.read("accelerations").view(np.float32).reshape(-1, 4)[:, :3]

    def read(self, name: str) -> NDArray[np.uint32]:
        words = np.empty(self._buffers[name].size // 4, np.uint32)
        cl.enqueue_copy(self._queue, words, self._buffers[name])
        return words

    def _build_in_passes(self) -> None:
        lanes = min(self._resident_lanes, self._count)
        for depth in range(LEVELS + 1):
            self._launch("build_in_passes", lanes, "keys", self._count, *self._tree, "queues", "lengths", depth)

    def _build_with_locks(self) -> None:
        # The batches grow with the tree, so that few bodies ever want one lock.
        first = 0
        while first < self._count:
            end = min(max(4 * first, GROUP_SIZE), self._count)
            self._launch("build_with_locks", end - first, "keys", first, end, *self._tree, "locks")
            first = end

    def _build_by_levels(self) -> None:
        lanes = min(self._resident_lanes, self._count)
        self._launch("build_by_levels", lanes, "keys", self._count, *self._tree, "queues", "lengths", "state")

    def _launch(self, name: str, lanes: int, *arguments: str | int | np.float32) -> None:
        values: list[Any] = [
            self._buffers[each] if isinstance(each, str) else np.uint32(each) if isinstance(each, int) else each
            for each in arguments
        ]
        self._kernels[name](self._queue, (-(-lanes // GROUP_SIZE) * GROUP_SIZE,), (GROUP_SIZE,), *values)
