"""The formats that an image can declare."""

from warpsafe.frontends.spirv.shapes import ImageShape
from warpsafe.frontends.textures import TexelFormat

# By SPIR-V's numbers, from 1.
FORMAT_NAMES = (
    *("rgba32f", "rgba16f", "r32f", "rgba8", "rgba8_snorm", "rg32f", "rg16f", "r11f_g11f_b10f", "r16f", "rgba16"),
    *("rgb10_a2", "rg16", "rg8", "r16", "r8", "rgba16_snorm", "rg16_snorm", "rg8_snorm", "r16_snorm", "r8_snorm"),
    *("rgba32i", "rgba16i", "rgba8i", "r32i", "rg32i", "rg16i", "rg8i", "r16i", "r8i", "rgba32ui", "rgba16ui"),
    *("rgba8ui", "r32ui", "rgb10_a2ui", "rg32ui", "rg16ui", "rg8ui", "r16ui", "r8ui", "r64ui", "r64i"),
)


def declared_format(image: ImageShape) -> TexelFormat:
    if image.format:
        return TexelFormat.named(FORMAT_NAMES[image.format - 1])
    return TexelFormat.holding(image.scalar.type, signed=image.scalar.signed)
