"""Order-independent transparency. Compares its image with the CPU's, and its time with the fragment interlock's."""

import argparse
import subprocess
import sys
from functools import cache
from pathlib import Path
from statistics import median
from timeit import repeat
from typing import Any

import moderngl
import numpy as np
from scene import LAYERS, Image, Scene, blend, random_scene, sorted_image

# EGL needs no display.
EGL: dict[str, Any] = {"backend": "egl", "libgl": "libGL.so.1", "libegl": "libEGL.so.1"}
MEMORY, SCENE, FRAGMENTS, IMAGE = range(4)  # the shaders' bindings
NODE_BYTES = 12


@cache
def shader_text(name: str, has_interlock: bool = False) -> str:
    """OpenGL has no #include."""
    folder = Path(__file__).parent
    text = (folder / name).read_text().replace('#include "scene.glsl"', (folder / "scene.glsl").read_text())
    if (include := '#include "warpsafe/glsl.h"') in text:
        header = subprocess.check_output([sys.executable, "-m", "warpsafe", "include", "--print", "glsl"], text=True)
        text = text.replace(include, f"#define WS_INTERLOCK {int(has_interlock)}\n{header}")
    return text


class Renderer:
    def __init__(self, context: moderngl.Context, scene: Scene, capacity: int, has_interlock: bool = False) -> None:
        self._context, self._scene, self._pixels = context, scene, scene.width * scene.height
        program = context.program(shader_text("discs.vert"), shader_text("gather.frag", has_interlock))
        self._discs = context.vertex_array(program, [])
        self._blend = context.compute_shader(shader_text("blend.comp"))
        self._frame = context.simple_framebuffer((scene.width, scene.height))
        self._frame.color_mask = (False, False, False, False)
        self._zeros, self._counters = context.buffer(bytes(8)), context.buffer(reserve=8)
        self._buffers = {
            FRAGMENTS: context.buffer(bytes(8 * LAYERS * self._pixels)),
            IMAGE: context.buffer(reserve=4 * self._pixels),
        }
        self._make_pool(capacity)

    def draw(self) -> None:
        """Draws again with a larger pool if a fragment found it full."""
        while dropped := self._try_to_draw():
            self._make_pool(2 * (self.capacity + dropped))

    def image(self) -> Image:
        pixels = np.frombuffer(self._buffers[IMAGE].read(), np.uint8)
        return pixels.reshape(self._scene.height, self._scene.width, 4)[..., :3]

    def _make_pool(self, capacity: int) -> None:
        self.capacity = capacity
        self._buffers[SCENE] = self._context.buffer(self._scene.words(capacity))
        self._buffers[MEMORY] = self._context.buffer(bytes(8 * self._pixels + 8 + NODE_BYTES * capacity))

    def _try_to_draw(self) -> int:
        context, memory, pool = self._context, self._buffers[MEMORY], 8 * self._pixels
        for binding, buffer in self._buffers.items():
            buffer.bind_to_storage_buffer(binding)
        self._frame.use()
        self._discs.render(vertices=6 * len(self._scene.discs))
        context.memory_barrier()
        self._blend.run(-(-self._scene.width // 8), -(-self._scene.height // 8))
        context.memory_barrier()
        # Through a copy, since a driver may move a buffer that the host reads off the GPU.
        context.copy_buffer(self._counters, memory, 8, pool)
        context.copy_buffer(memory, self._zeros, 8, 0, pool)
        return int(np.frombuffer(self._counters.read(), np.uint32)[1])


def open_context() -> moderngl.Context:
    context = moderngl.create_context(450, standalone=True, **(EGL if sys.platform == "linux" else {}))
    context.gc_mode = "auto"
    return context


def save(path: Path, unsorted: Image, image: Image) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 2.9), layout="constrained")
    pictures = {"Blended as drawn": unsorted, "Sorted in each pixel": image}
    for axes, (title, picture) in zip(figure.subplots(1, 2), pictures.items(), strict=True):
        axes.imshow(picture, interpolation="nearest")
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=2, default=(640, 360), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--discs", type=int, default=40)
    parser.add_argument("--radius", type=int, default=110, help="of the largest disc, in pixels")
    parser.add_argument("--picture", type=Path, help="draw the image to this PNG file")
    options = parser.parse_args()
    if not all(0 < each <= 4096 for each in (*options.size, options.radius)) or not 0 < options.discs <= 10**6:
        parser.error("the sizes and the radius must be from 1 to 4,096, and the discs from 1 to a million")
    if options.picture and not options.picture.parent.is_dir():
        parser.error(f"there is no folder {options.picture.parent}")
    try:
        context = open_context()
    except Exception as error:  # ModernGL raises no narrower type
        parser.error(f"no driver offers OpenGL 4.5 ({error})")

    width, height = options.size
    scene = random_scene(width, height, options.discs, options.radius)
    fragments = scene.fragments()
    wanted = sorted_image(fragments)
    print(f"{np.count_nonzero(fragments):,} fragments on {context.info['GL_RENDERER']}")
    has_interlock = "GL_ARB_fragment_shader_interlock" in context.extensions
    for name in ("no interlock", "interlock")[: 1 + has_interlock]:
        renderer = Renderer(context, scene, width * height // 16, name == "interlock")
        seconds = median(repeat(renderer.draw, number=1, repeat=10)[1:])
        wrong = (renderer.image() != wanted).any(axis=2).sum()
        print(f"{name}: {1000 * seconds:.2f} ms a frame; {wrong} pixels differ from the sorted image")
        if wrong:
            raise SystemExit(1)
    if options.picture:
        save(options.picture, blend(fragments), renderer.image())


if __name__ == "__main__":
    main()
