"""A PyOpenCL program that hangs: each work-item waits for its turn, and the last goes first."""

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void take_turns(volatile global int *turn, global int *order) {
    int me = get_local_id(0);
    while (atomic_or(turn, 0) != me) {}
    order[me] = atomic_dec(turn);
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
take_turns = cl.Program(context, SOURCE).build().take_turns

order = np.zeros(64, np.int32)
flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
buffers = [cl.Buffer(context, flags, hostbuf=array) for array in (np.int32([63]), order)]
print("launching", flush=True)
take_turns(queue, (64,), (64,), *buffers)
cl.enqueue_copy(queue, order, buffers[1])
print(order)
