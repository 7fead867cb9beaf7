"""One kernel, on the same two buffers in turn. Only the last launch races."""

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void add(global const int *before, global int *after, int amount, int stride) {
    after[stride * get_global_id(0)] = before[get_global_id(0)] + amount;
}
"""

context = cl.create_some_context(interactive=False)
queue, add = cl.CommandQueue(context), cl.Program(context, SOURCE).build().add
words = np.arange(4, dtype=np.int32)
planes = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=words) for _ in range(2)]
for step in range(7):
    add(queue, (4,), (4,), planes[step % 2], planes[1 - step % 2], np.int32(step), np.int32(step < 6))
cl.enqueue_copy(queue, words, planes[0])
print(*words)
