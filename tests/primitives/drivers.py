"""Runs a program on a real driver. Each driver is a function from a Program to the memory's final words."""

import warnings
from functools import cache

import numpy as np

from warpsafe.include import FOLDER, header_text

COVERING_TRIANGLES = """#version 450
void main() { gl_Position = vec4(gl_VertexID % 3 == 1 ? 3 : -1, gl_VertexID % 3 == 2 ? 3 : -1, 0, 1); }
"""


def opencl(platform_name, *options):
    import pyopencl as cl

    platforms = [platform for platform in cl.get_platforms() if platform_name in platform.name]
    if not platforms:
        raise LookupError(f"no OpenCL platform is named {platform_name}")
    queue = cl.CommandQueue(cl.Context(platforms[0].get_devices()[:1]))

    @cache
    def build(source):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            return cl.Program(queue.context, source).build([*options], cache_dir=False).run

    def run(program):
        words = program.layout.words.copy()
        buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=words)
        build(program.source(header_text("opencl")))(queue, (program.groups * program.size,), (program.size,), buffer)
        cl.enqueue_copy(queue, words, buffer)
        return words

    return run


def opengl(context):
    def run(program):
        buffer, source = context.buffer(program.layout.words), program.source(header_text("glsl"))
        buffer.bind_to_storage_buffer(0)
        if program.is_fragment_shader:
            context.simple_framebuffer(program.groups).use()
            context.vertex_array(context.program(COVERING_TRIANGLES, source), []).render(vertices=3 * program.size)
        else:
            context.compute_shader(source).run(program.groups)
        context.memory_barrier()
        return np.frombuffer(buffer.read(), np.uint32)

    return run


def cuda():
    import cupy

    def run(program):
        words = cupy.asarray(program.layout.words)
        cupy.RawKernel(program.source(), "run", (f"-I{FOLDER}",))((program.groups,), (program.size,), (words,))
        return words.get()

    return run
