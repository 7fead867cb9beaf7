"""Tilted glass discs that cut through each other, and their image as the CPU makes it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]  # rows, columns, and red, green and blue

LAYERS = 16  # as in scene.glsl


@dataclass(frozen=True)
class Scene:
    width: int
    height: int
    discs: NDArray[np.uint32]  # a row for each, as scene.glsl's Disc

    def words(self, capacity: int) -> NDArray[np.uint32]:
        return np.concatenate([np.array([self.width, self.height, capacity], np.uint32), self.discs.ravel()])

    def fragments(self) -> NDArray[np.uint64]:
        """Each pixel's, as nearness << 32 | colour, in the order of drawing and followed by zeros."""
        counts = np.zeros((self.height, self.width), int)
        fragments = np.zeros((self.height, self.width, LAYERS), np.uint64)
        for x, y, radius, nearness, x_slope, y_slope, colour in self.discs.view(np.int32).tolist():
            down, across = np.mgrid[
                max(-radius, -y) : min(radius, self.height - y), max(-radius, -x) : min(radius, self.width - x)
            ]
            is_inside = across**2 + down**2 < radius**2
            down, across = down[is_inside], across[is_inside]
            pixels = (y + down, x + across)
            if counts[pixels].max(initial=0) == fragments.shape[2]:
                fragments = np.pad(fragments, ((0, 0), (0, 0), (0, LAYERS)))
            nearnesses = nearness + across * x_slope + down * y_slope
            fragments[(*pixels, counts[pixels])] = nearnesses << 32 | colour % 2**32
            counts[pixels] += 1
        return fragments


def random_scene(width: int, height: int, count: int, radius: int) -> Scene:
    random = np.random.default_rng(0)
    lowest = (0, 0, (radius + 1) // 2, 200 * radius, -64, -64)  # so that no nearness is below 1
    shapes = random.integers(lowest, (width, height, radius + 1, 240 * radius, 65, 65), (count, 6))
    colours = random.integers((0, 0, 0, 110), (256, 256, 256, 200), (count, 4)) @ (1 << 8 * np.arange(4))
    return Scene(width, height, np.column_stack([shapes, colours]).astype(np.uint32))


def blend(fragments: NDArray[np.uint64]) -> Image:
    """Over white, in the order given."""
    image = np.full((*fragments.shape[:2], 3), 255, np.uint16)
    for layer in np.moveaxis(fragments, 2, 0):
        colours = layer.astype("<u4")[..., None].view(np.uint8).astype(np.uint16)
        image = (colours[..., :3] * colours[..., 3:] + image * (255 - colours[..., 3:])) // 255
    return image.astype(np.uint8)


def sorted_image(fragments: NDArray[np.uint64], layers: int = LAYERS) -> Image:
    return blend(np.sort(fragments)[..., -layers:])
