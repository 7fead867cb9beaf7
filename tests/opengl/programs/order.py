"""Launches in a row. A call that lacks a barrier says so, with the severity and the bit."""

import ctypes

import moderngl
import numpy as np
from moderngl import SHADER_STORAGE_BARRIER_BIT, TEXTURE_FETCH_BARRIER_BIT

context = moderngl.create_context(450, standalone=True, backend="egl", libgl="libGL.so.1", libegl="libEGL.so.1")
gl = ctypes.CDLL("libGL.so.1")
FILL = """#version 450
layout(local_size_x = 4) in;
layout(std430, binding = 0) buffer Words { uint words[]; };
layout(r32f, binding = 0) writeonly uniform image2D picture;
layout(binding = 0) uniform atomic_uint launches;
uniform uint first;
void main() {
    words[first + gl_LocalInvocationIndex] = 1u;
    imageStore(picture, ivec2(first + gl_LocalInvocationIndex, 0), vec4(1));
    atomicCounterIncrement(launches);
}"""
READ = """#version 450
layout(local_size_x = 1) in;
layout(std430, binding = 0) readonly buffer Words { uint words[]; };
layout(std140, binding = 0) uniform Constants { uint constant; };
layout(binding = 0) uniform sampler2D picture;
layout(std430, binding = 1) buffer Total { uint total; };
uniform int way;
void main() {
    if (way == 0) atomicAdd(total, words[5]);
    if (way == 1) atomicAdd(total, constant);
    if (way == 2) atomicAdd(total, uint(texelFetch(picture, ivec2(1, 0), 0).x));
}"""
fill, read = context.compute_shader(FILL), context.compute_shader(READ)
words, total, counter = (context.buffer(bytes(size)) for size in (32, 4, 4))
picture = context.texture((8, 1), 1, dtype="f4")
words.bind_to_storage_buffer(0)
words.bind_to_uniform_block(0)
total.bind_to_storage_buffer(1)
gl.glBindBufferBase(0x92C0, 0, counter.glo)
picture.bind_to_image(0)
picture.use(0)
context.simple_framebuffer((2, 2)).use()
VERTEX = "#version 330\nin float x;\nvoid main() { gl_Position = vec4(x); }"
points = context.vertex_array(context.program(VERTEX, "#version 330\nvoid main() {}"), words, "x", mode=0)
points.render()


def fill_anew(bits=0):
    context.memory_barrier()
    for first in (0, 4):  # the halves need no barrier, and nor do the atomics
        fill["first"] = first
        fill.run()
    gl.glMemoryBarrier(bits)


fill_anew()
read.run()  # error SHADER_STORAGE
fill_anew(SHADER_STORAGE_BARRIER_BIT)
read.run()
read["way"] = 1
read.run()  # error UNIFORM
read["way"] = 2
read.run()  # error TEXTURE_FETCH
points.render()  # warning VERTEX_ATTRIB_ARRAY
gl.glUseProgram(read.glo)
gl.glBindBuffer(0x90EE, words.glo)
gl.glDispatchComputeIndirect(ctypes.c_size_t(16))  # error COMMAND, error TEXTURE_FETCH
picture.read()  # warning TEXTURE_UPDATE
words.read(4, offset=20)  # warning BUFFER_UPDATE

fill_anew(TEXTURE_FETCH_BARRIER_BIT | moderngl.VERTEX_ATTRIB_ARRAY_BARRIER_BIT | moderngl.BUFFER_UPDATE_BARRIER_BIT)
read.run()
points.render()
read["way"] = 0
words.write(np.uint32(7), offset=20)  # so that word is no longer the shader's
read.run()
fill_anew()
context.finish()
read.run()
fill_anew()
words.orphan()
read.run()
context.memory_barrier()
read.run()
fill.run()  # error SHADER_STORAGE
print(context.error)
