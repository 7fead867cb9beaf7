"""Diffuses heat, as repeat.cu does, through OpenCL."""

import sys

import numpy as np
import pyopencl as cl

CELLS = 256
SOURCE = """
kernel void diffuse(global const float *before, global float *after, float rate, int cells) {
    int at = get_global_id(0);
    if (at < cells) after[at] = before[at] + rate * (before[(at + 1) % cells] - before[at]);
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
diffuse = cl.Kernel(cl.Program(context, SOURCE).build(), "diffuse")
heat = np.zeros(CELLS, np.float32)
heat[0] = CELLS
planes = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=heat) for _ in range(2)]
steps = int(sys.argv[1])
for step in range(steps):
    rate = np.float32(0.5 / (1 + step))
    diffuse(queue, (CELLS,), (CELLS // 2,), planes[step % 2], planes[1 - step % 2], rate, np.int32(CELLS))
cl.enqueue_copy(queue, heat, planes[steps % 2])
sys.exit(not (heat[0] < CELLS / 2 and abs(heat.sum() - CELLS) < 1))
