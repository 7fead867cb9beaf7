"""A critical section for each pixel, in OpenGL, beside the fragment interlock."""

from pathlib import Path
from statistics import median

import moderngl
import numpy as np

from warpsafe.include import header_text

WIDTH, HEIGHT = 1920, 1080
PIXELS = WIDTH * HEIGHT
VERTEX_SHADER = """#version 450
in vec2 corner;
flat out uint triangle;
void main() {
    gl_Position = vec4(corner, 0, 1);
    triangle = gl_VertexID / 3;
}
"""
WHOLE_FRAME = np.array([[-1, -1], [3, -1], [-1, 3]], np.float32)
SETTINGS = {"WS_BINDING": 0, "WS_REQUEST_WORDS": 2, "WS_SPIN_LIMIT": "100000u"}


def triangles(area, layers, stack):
    """Enough to cover the frame `layers` times. `stack` in a row lie on one spot."""
    random, spots = np.random.default_rng(0), PIXELS * layers // area // stack
    radius = np.sqrt(area * 4 / 27**0.5)
    centres = random.uniform((0, 0), (WIDTH, HEIGHT), (spots, 1, 2))
    angles = random.uniform(0, 2 * np.pi, (spots, 1)) + np.arange(3) * 2 * np.pi / 3
    corners = centres + radius * np.stack([np.cos(angles), np.sin(angles)], -1)
    return np.repeat(corners / (WIDTH, HEIGHT) * 2 - 1, stack, 0).astype(np.float32)


def prepared_pass(context, corners, capacity, *switches):
    """A function that draws the triangles, or with no corners runs a compute shader for each pixel."""
    defines = SETTINGS | dict.fromkeys(switches, 1) | ({} if corners is None else {"WS_FRAGMENT": 1})
    macros = "".join(f"#define {name} {value}\n" for name, value in defines.items())
    shader = f"#version 450\n{macros}{header_text('glsl')}{Path(__file__).with_suffix('.frag').read_text()}"
    program = context.compute_shader(shader) if corners is None else context.program(VERTEX_SHADER, shader)
    for name, value in {"width": WIDTH, "pool": 2 * PIXELS, "capacity": capacity}.items():
        if name in program:
            program[name] = value
    if corners is None:
        return lambda: program.run(PIXELS // 256)
    return context.vertex_array(program, context.buffer(corners), "corner").render


def draw(context, capacity, passes):
    """The median frames a second, and the records."""
    counters = 4 * (2 * PIXELS + 2)
    memory, records = context.buffer(reserve=counters + 12 * capacity), context.buffer(reserve=32 * PIXELS)
    memory.bind_to_storage_buffer(0)
    records.bind_to_storage_buffer(1)
    zeros, times = context.buffer(bytes(32 * PIXELS)), []
    for _ in range(6):
        context.copy_buffer(memory, zeros, counters)  # Buffer.clear maps the buffer, which can move it off the GPU
        context.copy_buffer(records, zeros)
        context.finish()
        with context.query(time=True) as query:
            for run in passes:
                run()
                context.memory_barrier()
        times.append(query.elapsed)
    return 1e9 / median(times[1:]), records.read()


def compare(context, scene, corners, capacity):
    def drawing(*switches):
        return prepared_pass(context, corners, capacity, *switches)

    designs = {
        "`ws_defer`, resolved by a compute shader": [
            drawing("DEFER"),
            prepared_pass(context, None, capacity, "RESOLVE"),
        ],
        "`ws_defer`, resolved by a fragment shader": [
            drawing("DEFER"),
            prepared_pass(context, WHOLE_FRAME, capacity, "RESOLVE"),
        ],
        "`WS_PIXEL_SUBMIT`": [drawing("SUBMIT")],
        "`WS_PIXEL_LOCKED`": [drawing()],
    }
    peer, wanted = draw(context, capacity, [drawing("WS_INTERLOCK")])
    for name, passes in designs.items():
        ours, found = draw(context, capacity, passes)
        if found != wanted or not np.frombuffer(found, np.uint32).any():
            raise SystemExit(f"{name} did not give the interlock's image")
        print(f"| {name}, {scene} | interlock | {ours:.3g} | {peer:.3g} | frames/s | {ours / peer:.2f}x |", flush=True)


def main():
    context = moderngl.create_context(450, standalone=True, backend="egl", libgl="libGL.so.1", libegl="libEGL.so.1")
    context.gc_mode = "auto"
    frame = context.simple_framebuffer((WIDTH, HEIGHT))
    frame.color_mask = (False,) * 4
    frame.use()
    for name, area, is_stacked in (("scattered", 2000, False), ("stacked", 200, True)):
        for layers in (8, 32):
            corners = triangles(area, layers, layers if is_stacked else 1)
            compare(context, f"{layers} {name}", corners, PIXELS * layers)


if __name__ == "__main__":
    main()
