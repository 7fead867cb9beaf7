"""The formats and shapes of images."""

import re
from math import prod
from typing import NamedTuple

import numpy as np

from warpsafe.ir import Dim3

BUFFER, IMAGE_2D, IMAGE_3D, ARRAY_2D, IMAGE_1D, ARRAY_1D, BUFFER_1D = range(0x10F0, 0x10F7)

R, A, RG, RA, RGB, RGBA, BGRA, ARGB, INTENSITY, LUMINANCE = range(0x10B0, 0x10BA)
SRGBA, SBGRA, ABGR = range(0x10C1, 0x10C4)
SNORM8, SNORM16, UNORM8, UNORM16, SHORT_565, SHORT_555, INT_101010 = range(0x10D0, 0x10D7)
INTEGERS = dict(enumerate(("8i", "16i", "32i", "8ui", "16ui", "32ui"), 0x10D7))
REALS = {UNORM8: "8", UNORM16: "16", SNORM8: "8_snorm", SNORM16: "16_snorm", 0x10DD: "16f", 0x10DE: "32f"}
TYPES = REALS | INTEGERS

# By channel order and type, as `frontends.textures.Format` names them.
FORMATS = {
    **{
        (order, type): channels + suffix
        for order, channels in {RGBA: "rgba", R: "r", RG: "rg", A: "a", RA: "ra"}.items()
        for type, suffix in TYPES.items()
    },
    **{
        (order, type): channels + suffix
        for order, channels in {BGRA: "bgra", ARGB: "argb", ABGR: "abgr"}.items()
        for type, suffix in TYPES.items()
        if suffix.startswith("8")
    },
    **{(INTENSITY, type): f"r{suffix}:rrrr" for type, suffix in REALS.items()},
    **{(LUMINANCE, type): f"r{suffix}:rrr1" for type, suffix in REALS.items()},
    (SRGBA, UNORM8): "rgba8_srgb",
    (SBGRA, UNORM8): "bgra8_srgb",
    (RGB, SHORT_565): "b5g6r5",
    (RGB, SHORT_555): "bgr5x1",
    (RGB, INT_101010): "bgr10x2",
}


class TexelLayout(NamedTuple):
    """An image's texels lie row after row, with no gaps."""

    kind: int
    format: tuple[int, int]
    sides: Dim3  # an array's layers are the side after its last

    @property
    def texel_size(self) -> int:
        return sum(bits for _, bits in _channels(FORMATS[self.format])) // 8

    @property
    def pitches(self) -> tuple[int, int]:
        """From one texel to the next along the second side, and the third."""
        return self.texel_size * self.sides[0], self.texel_size * self.sides[0] * self.sides[1]

    @property
    def size(self) -> int:
        return self.texel_size * prod(self.sides)

    def texel(self, colour: bytes) -> bytes:
        """Of four floats or integers, as `write_image` would convert them."""
        name = FORMATS[self.format].partition(":")[0]
        texel = 0
        shift = 0
        for channel, bits in _channels(name):
            number = _converted(name, channel, bits, colour[4 * "rgba".find(channel) :][:4]) if channel != "x" else 0
            texel |= (number % (1 << bits)) << shift
            shift += bits
        return texel.to_bytes(shift // 8, "little")


def sides_of(kind: int, width: int, height: int, depth: int, layers: int) -> Dim3:
    sides = {IMAGE_2D: (height, 1), IMAGE_3D: (height, depth), ARRAY_2D: (height, layers), ARRAY_1D: (layers, 1)}
    return (width, *sides.get(kind, (1, 1)))


def _channels(name: str) -> list[tuple[str, int]]:
    groups = re.findall(r"([rgbax]+)(\d+)", name.partition(":")[0])
    return [(channel, int(bits)) for channels, bits in groups for channel in channels]


def _converted(name: str, channel: str, bits: int, given: bytes) -> int:
    if name.endswith("ui"):
        return min(int.from_bytes(given, "little"), (1 << bits) - 1)
    if name.endswith("i"):
        return min(max(int.from_bytes(given, "little", signed=True), -1 << bits - 1), (1 << bits - 1) - 1)
    real = np.frombuffer(given, np.float32)
    if name.endswith("f"):
        with np.errstate(over="ignore"):
            return int.from_bytes(real.astype(f"float{bits}").tobytes(), "little")
    is_signed = name.endswith("_snorm")
    x = float(np.clip(np.nan_to_num(real[0]), -1 if is_signed else 0, 1))
    if name.endswith("_srgb") and channel != "a":
        x = 12.92 * x if x < 0.0031308 else 1.055 * x ** (1 / 2.4) - 0.055
    magnitude_bits = bits - 1 if is_signed else bits
    return round(x * ((1 << magnitude_bits) - 1))
