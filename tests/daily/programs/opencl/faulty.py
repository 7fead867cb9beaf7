"""Each fault is on a line that names it."""

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void add(global int *to) { to[get_global_id(0)] += 1; }
"""
flags = cl.mem_flags
context = cl.create_some_context(interactive=False)
queue, other = cl.CommandQueue(context), cl.CommandQueue(context)
loose = cl.CommandQueue(context, properties=cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE)
add = cl.Program(context, SOURCE).build().add
zeros = np.zeros(64, np.int32)


def buffer(access=0):
    return cl.Buffer(context, flags.COPY_HOST_PTR | access, hostbuf=zeros)


data = buffer()
add(queue, (8,), None, data[128:])
cl.enqueue_copy(other, zeros[:32], data)
cl.enqueue_copy(other, zeros, data)  # reads byte 128 of a buffer while `add` writes it in another queue

data = buffer()
cl.enqueue_fill_buffer(loose, data, np.int32(0), 0, 8)
cl.enqueue_marker(loose)
cl.enqueue_copy(loose, zeros, data)  # in the same out-of-order queue

data = buffer()
mapped, _ = cl.enqueue_map_buffer(queue, data, cl.map_flags.WRITE, 16, 4, np.int32)
add(queue, (4,), None, data)
add(queue, (8,), None, data)  # `to[4]` while the host has it mapped for writing

add(queue, (8,), None, buffer(flags.READ_ONLY))  # writes `to[0]`, whose buffer is CL_MEM_READ_ONLY
add(queue, (8,), None, cl.Buffer(context, 0, 32))  # reads `to[0]`, which nobody has written

large = np.ones(1 << 14, np.int32)
data = cl.Buffer(context, 0, large.nbytes)
events = [cl.enqueue_copy(queue, data, large, is_blocking=False)]  # the host changes the source
large[0] = 2
queue.finish()

events.append(cl.enqueue_copy(queue, large, data, is_blocking=False))
large.sum()  # the host uses the memory that `clEnqueueReadBuffer` fills

events += [cl.enqueue_copy(queue, *sides, is_blocking=False) for sides in [(data, zeros), (zeros, data)]]
queue.finish()

shift = cl.Program(context, "kernel void k(global int *a, global int *b) { b[get_local_id(0)] = a[get_local_id(0)]; }")
high, low = (cl.Buffer(context, flags.USE_HOST_PTR, hostbuf=each) for each in (zeros[1:], zeros[:32]))
shift.build().k(queue, (8,), None, high, low).wait()  # `b[1]` is written by lane 1 and read by lane 0

flushed, _, unflushed = cl.enqueue_marker(queue), queue.flush(), cl.enqueue_marker(queue)
cl.enqueue_marker(other, wait_for=[flushed])
cl.enqueue_marker(other, wait_for=[unflushed])
