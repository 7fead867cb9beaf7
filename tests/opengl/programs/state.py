"""Each shader runs twice. The second time it strays, unless it computes what the driver stored the first time."""

import ctypes
import sys

import moderngl
import numpy as np

context = moderngl.create_context(450, standalone=True, backend="egl", libgl="libGL.so.1", libegl="libEGL.so.1")
gl, random = ctypes.CDLL("libGL.so.1"), np.random.default_rng(0)
FRAME = """#version 450
layout(local_size_x = 1) in;
layout(std430, binding = 7) buffer Results { vec4 results[]; };
uniform bool compares;
int count = 0;
void note(vec4 x) {
    if (!compares) results[count] = x;
    else if (distance(results[count], x) > 0.02) results[1000 + count] = x;
    count++;
}
"""
VALUES = """
struct Light { vec3 colour; mat2x3 turn; bool is_on; };
uniform Light lights[2];
uniform double wide[3];
uniform int preset = 5;
uniform Scene { float near; vec3 eye; mat3 view; float fog[2]; } scene;
buffer Unpacked { float first; float rest[]; };
layout(std430, binding = 4) readonly buffer Part { uint words[]; } parts[2];
layout(binding = 1, offset = 4) uniform atomic_uint before;
layout(binding = 1, offset = 12) uniform atomic_uint after[2];
void main() {
    note(vec4(lights[1].colour + lights[1].turn[1], lights[1].is_on));
    note(vec4(wide[2], preset, first, rest[2]));
    note(vec4(scene.eye + scene.view[2], scene.near + scene.fog[1]));
    note(vec4(parts[0].words[1], parts[1].words[1], parts[1].words.length(), rest.length()));
    note(vec4(atomicCounter(before), atomicCounter(after[1]), 0, 0));
}"""
TEXTURES = """
uniform sampler2D pictures[2], incomplete;
uniform usampler2DArray counts;
uniform samplerCube sky;
layout(rgba8) readonly uniform image2D level;
layout(r32ui, binding = 1) readonly uniform uimage2D layer;
void main() {
    note(textureLod(pictures[0], vec2(1.3, -0.4), 0.5));
    note(textureLod(pictures[1], vec2(1.3, 0.4), 0.0));
    note(textureLod(incomplete, vec2(0.5), 0.0));
    note(vec4(texelFetch(counts, ivec3(1, 0, 2), 0)));
    note(textureLod(sky, vec3(0.3, -1.0, 0.2), 0.0));
    note(imageLoad(level, ivec2(1)) + vec4(imageSize(level), 0, 0));
    note(vec4(imageLoad(layer, ivec2(1, 0))));
}"""


def floats(count):
    return context.buffer(random.random(count, np.float32))


def compare(shader, **uniforms):
    for name, value in uniforms.items():
        shader[name] = value
    shader.run()
    context.memory_barrier()
    if "stale" in sys.argv:
        results.clear()
    shader["compares"] = True
    shader.run()
    context.memory_barrier()


results = context.buffer(bytes(256))
results.bind_to_storage_buffer(7)

shader, words = context.compute_shader(FRAME + VALUES), context.buffer(np.arange(256, dtype=np.uint32))
shader["Scene"].binding, shader["Unpacked"].binding = 2, 3
floats(32).bind_to_uniform_block(2)
floats(20).bind_to_storage_buffer(3)
words.bind_to_storage_buffer(4)
words.bind_to_storage_buffer(5, offset=256, size=12)
gl.glBindBufferRange(0x92C0, 1, words.glo, ctypes.c_size_t(512), ctypes.c_size_t(32))
lights = {"lights[1].colour": (1, 2, 3), "lights[1].turn": tuple(range(6)), "lights[1].is_on": True}
compare(shader, wide=[1.5, 2.5, 3.5], **lights)

picture = context.texture((4, 4), 4, random.bytes(64))
picture.build_mipmaps()
picture.use(0)
narrow = context.texture((3, 2), 3, random.random(18).astype(np.float16), dtype="f2")
narrow.swizzle = "BGR1"
narrow.use(1)
context.sampler(repeat_x=False, filter=(moderngl.NEAREST, moderngl.NEAREST)).use(1)
incomplete = context.texture((2, 2), 4, random.bytes(16))
incomplete.filter = (moderngl.LINEAR_MIPMAP_LINEAR, moderngl.LINEAR)
incomplete.use(2)
counts = context.texture_array((2, 1, 3), 1, np.arange(6, dtype=np.uint32), dtype="u4")
counts.filter = (moderngl.NEAREST, moderngl.NEAREST)
counts.use(3)
context.texture_cube((2, 2), 4, random.bytes(96)).use(4)
picture.bind_to_image(0, level=1)
gl.glBindImageTexture(1, counts.glo, 0, 0, 1, 0x88B8, 0x8236)
compare(context.compute_shader(FRAME + TEXTURES), pictures=[0, 1], incomplete=2, counts=3, sky=4, level=0)
print(context.error)
