"""Counts each pixel's fragments without a lock, which is right until two fall on one pixel."""

import ctypes

import moderngl
import numpy as np

context = moderngl.create_context(450, standalone=True, backend="egl", libgl="libGL.so.1", libegl="libEGL.so.1")
VERTEX = """#version 330
in vec2 corner;
uniform float scale;
void main() { gl_Position = vec4(scale * corner, 0, 1); }
"""
FRAGMENT = """#version 430
layout(std430, binding = 0) buffer Counts { uint counts[]; };
out vec4 colour;
subroutine void Step(ivec2 at);
subroutine uniform Step chosen;
layout(index = 0) subroutine(Step) void idle(ivec2 at) {}
layout(index = 1) subroutine(Step) void count(ivec2 at) {
    counts[4 * at.y + at.x]++;
}
void main() {
    chosen(ivec2(gl_FragCoord.xy) - 2);
    colour = vec4(0.125);
}
"""
corners = context.buffer(np.float32([-1, -1, 1, -1, -1, 1, 1, 1]))
frame, counts = context.simple_framebuffer((8, 8)), context.buffer(bytes(64))
frame.use()
frame.clear()
context.viewport = (2, 2, 4, 4)
context.enable(moderngl.BLEND)
context.blend_func = moderngl.ONE, moderngl.ONE
counts.bind_to_storage_buffer(0)
plain, counting = (
    context.vertex_array(context.program(VERTEX, text), corners, "corner", mode=moderngl.TRIANGLE_STRIP)
    for text in (FRAGMENT.replace("counts[4 * at.y + at.x]++;", ""), FRAGMENT)
)
plain.program["scale"] = counting.program["scale"] = 1
plain.render(instances=2)
counting.render(instances=2)
gl = ctypes.CDLL("libGL.so.1")
gl.glUniformSubroutinesuiv(0x8B30, 1, ctypes.byref(ctypes.c_uint(1)))
gl.glDrawArrays(moderngl.TRIANGLE_STRIP, 0, 4)
context.finish()
print(set(np.frombuffer(counts.read(), np.uint32).tolist()), max(frame.read()), context.error, flush=True)
gl.glDrawArraysInstanced(moderngl.TRIANGLE_STRIP, 0, 4, 2)
