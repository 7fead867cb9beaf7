"""A draw for each object, with a lock for each pixel. It hangs where nothing orders two objects that overlap."""

import moderngl

context = moderngl.create_context(450, standalone=True, backend="egl", libgl="libGL.so.1", libegl="libEGL.so.1")
SHARED = """#version 450
layout(binding = 1) readonly buffer Spare { uint spare; }; layout(binding = 0) coherent buffer Locks { uint locks[]; };
"""
VERTEX = """
uniform vec2 place;
void main() { gl_Position = vec4(place.x + (gl_VertexID & 1), 2 * (gl_VertexID >> 1) - 1, place.y, 1); }
"""
FRAGMENT = """
layout(early_fragment_tests) in;
uniform int sheet;
void main() {
    if (gl_HelperInvocation) return;
    int at = 4 * sheet + 2 * int(gl_FragCoord.y) + int(gl_FragCoord.x);
    while (atomicExchange(locks[at], 1u) != 0u) {}
    atomicExchange(locks[at], 0u);
}"""
PLAIN = "void main() { locks[2 * int(gl_FragCoord.y) + int(gl_FragCoord.x)] = 0u; }"
APPENDING = """
layout(binding = 2) buffer List { uint count, items[]; };
uniform uint item;
void main() { items[atomicAdd(count, 1u)] = item; }"""
frame, locks = context.simple_framebuffer((2, 2)), context.buffer(bytes(32))
frame.use()
frame.clear()
locks.bind_to_storage_buffer(0)
items = context.buffer(bytes(64))
items.bind_to_storage_buffer(2)
programs = [context.program(SHARED + VERTEX, SHARED + each) for each in (FRAGMENT, PLAIN, APPENDING)]
locking, clearing, appending = (context.vertex_array(each, []) for each in programs)


def place(array, x, depth=0):
    array.program["place"] = (x, depth)
    return array


STRIP = moderngl.TRIANGLE_STRIP, 4
for item in (1, 2):
    appending.program["item"] = item
    place(appending, 0).render(*STRIP)
place(clearing, -1).render(*STRIP)
place(locking, 0).render(*STRIP)
place(locking, -1).render(*STRIP)  # error SHADER_STORAGE
context.memory_barrier(moderngl.SHADER_STORAGE_BARRIER_BIT)
context.enable(moderngl.DEPTH_TEST)
locking.render(*STRIP)
place(locking, -1, depth=0.5).render(*STRIP)
context.disable(moderngl.DEPTH_TEST)
locking.program["sheet"] = 1
locking.render(*STRIP)
place(locking, -0.9).render(*STRIP)  # error divergent-spin, error hold-and-wait
