"""Much of the API, used rightly. It prints the same on any driver."""

import threading

import numpy as np
import pyopencl as cl

SOURCE = r"""
kernel void add(global int *to, int n) { to[get_global_id(0)] += n; }

kernel void blur(read_only image2d_t from, sampler_t sampler, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, sampler, (convert_float2(at) + 1.25f) / 4));
}

kernel void say(global const int *n) {
    printf("%s %3d %#x %v2hlf%%\n", *n ? "some" : "none", -*n, 255, (float2)(0.5f, 2));
}
"""
flags, order, type = cl.mem_flags, cl.channel_order, cl.channel_type
context = cl.create_some_context(interactive=False)
queue, other = cl.CommandQueue(context), cl.CommandQueue(context)
loose = cl.CommandQueue(context, properties=cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE)
program = cl.Program(context, SOURCE).build()
add, blur, say = program.add, program.blur, program.say


def show(buffer, size=8, on=queue):
    values = np.empty(size, np.int32)
    cl.enqueue_copy(on, values, buffer)
    print(values.sum(), values[:8], flush=True)


whole = cl.Buffer(context, flags.READ_WRITE, 512)
cl.enqueue_fill_buffer(queue, whole, np.int32(1), 0, 512)
add(queue, (32,), None, whole[256:], np.int32(2))
rectangle = {"buffer_origin": (4, 0), "host_origin": (0, 1), "region": (8, 2), "buffer_pitches": (16,)}
cl.enqueue_copy(queue, whole, np.arange(16, dtype=np.int32), host_pitches=(12,), **rectangle)
show(whole, 128)

mapped, _ = cl.enqueue_map_buffer(queue, whole, cl.map_flags.READ | cl.map_flags.WRITE, 8, 2, np.int32)
mapped *= 10
unmapped = mapped.base.release(queue)
gate, called = cl.UserEvent(context), threading.Event()
held = add(other, (32,), None, whole, np.int32(100), wait_for=[unmapped, gate])
held.set_callback(cl.command_execution_status.COMPLETE, lambda status: called.set())
other.flush()
print(held.command_execution_status > 0, called.is_set())
threading.Timer(0.05, gate.set_status, [0]).start()
held.wait()
print(called.wait(20))
show(whole)

for part in whole[:128], whole[128:256]:
    add(loose, (32,), None, part, np.int32(1))
cl.enqueue_barrier(loose)
last = add(loose, (32,), None, whole, np.int32(1), global_offset=(16,))
cl.enqueue_copy(loose, whole, whole, byte_count=8, src_offset=64, dst_offset=0, wait_for=[last])
loose.finish()
show(whole, 128)

say(queue, (1,), None, whole).wait()

grey = cl.ImageFormat(order.RGBA, type.UNORM_INT8)
pixels = np.arange(80, dtype=np.uint8).reshape(4, 5, 4) * 3
image = cl.create_image(context, flags.COPY_HOST_PTR, grey, (4, 4), (20,), pixels)
cl.enqueue_fill_image(queue, image, np.float32([1, 0, 0.2, 1]), (1, 1), (2, 1))
blurred = cl.create_image(context, flags.WRITE_ONLY, cl.ImageFormat(order.RGBA, type.FLOAT), (4, 4))
blur(queue, (4, 4), (2, 2), image, cl.Sampler(context, True, cl.addressing_mode.REPEAT, cl.filter_mode.LINEAR), blurred)
texels, *_ = cl.enqueue_map_image(queue, blurred, cl.map_flags.READ, (0, 0), (4, 4), (4, 4, 4), np.float32)
print(np.round(texels[::3, :, :3] * 255 + 0.01, 1).ravel())

library = cl.Program(context, "int twice(int x) { return N * x; }").compile("-D N=2")
main = '#include "twice.h"\nkernel void k(global int *a) { a[get_global_id(0)] = twice(a[get_global_id(0)]) + N; }'
header = cl.Program(context, "int twice(int);")
linked = cl.link_program(context, [library, cl.Program(context, main).compile("-DN=1", headers=[("twice.h", header)])])
cl.Program(context, context.devices, linked.binaries).build().k(queue, (8,), None, whole)
show(whole)
