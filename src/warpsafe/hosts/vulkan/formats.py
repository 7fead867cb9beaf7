"""Vulkan's formats and samplers, in the words of `frontends.textures`."""

import struct
from typing import Any

from warpsafe.frontends.textures import Sampler
from warpsafe.hosts.vulkan import abi

# Formats come in runs that differ only in their kind. None is a scaled one, which only vertices use.
BYTES = ("", "_snorm", None, None, "ui", "i", "_srgb")
HALVES = (*BYTES[:-1], "f")
WORDS = ("ui", "i", "f")
OF_BYTES = ("r8", "rg8", "rgb8", "bgr8", "rgba8", "bgra8", "rgba8")
RUNS = {
    **{9 + 7 * index: (channels, BYTES) for index, channels in enumerate(OF_BYTES)},
    58: ("bgr10_a2", BYTES[:-1]),
    64: ("rgb10_a2", BYTES[:-1]),
    **{70 + 7 * index: (f"{'rgba'[: index + 1]}16", HALVES) for index in range(4)},
    **{98 + 3 * index: (f"{'rgba'[: index + 1]}32", WORDS) for index in range(4)},
    **{110 + 3 * index: (f"{'rgba'[: index + 1]}64", WORDS) for index in range(4)},
}
PACKED = ("g4r4", "a4b4g4r4", "a4r4g4b4", "b5g6r5", "r5g6b5", "a1b5g5r5", "a1r5g5b5", "b5g5r5a1")
COLOURS = {
    **dict(enumerate(PACKED, 1)),
    **{
        number: channels + kind
        for first, (channels, kinds) in RUNS.items()
        for number, kind in enumerate(kinds, first)
        if kind is not None
    },
    122: "r11f_g11f_b10f",
}
DEPTHS = {124: "r16", 125: "r24x8", 126: "r32f", 128: "r16", 129: "r24x8", 130: "r32f"}  # as a copy lays them out
WITH_STENCIL = range(127, 131)
SWIZZLES = "_01rgba"  # the first leaves a channel in its place

FILTERS = ("nearest", "linear")
WRAPS = ("repeat", "mirror", "clamp", "border", "mirror-once")
COMPARISONS = ("never", "less", "equal", "less-equal", "greater", "not-equal", "greater-equal", "always")
REDUCTIONS = ("average", "min", "max")
BORDERS = ((0, 0, 0, 0), (0, 0, 0, 1), (1, 1, 1, 1))  # each comes as floats, then as integers
INTEGER_CUSTOM_BORDER = 1000287004


def format_name(format: int, aspect: int = abi.IMAGE_ASPECT_COLOR_BIT, components: Any = (0, 0, 0, 0)) -> str | None:
    """None for one that is not modelled."""
    if aspect == abi.IMAGE_ASPECT_STENCIL_BIT:
        name: str | None = "r8ui"
    else:
        name = (DEPTHS if aspect & abi.IMAGE_ASPECT_DEPTH_BIT else COLOURS).get(format)
    swizzle = "".join(SWIZZLES[each] if each else own for each, own in zip(components, "rgba", strict=True))
    return f"{name}:{swizzle}" if name and swizzle != "rgba" else name


def all_aspects(format: int) -> int:
    depth = abi.IMAGE_ASPECT_DEPTH_BIT if format in DEPTHS else 0
    stencil = abi.IMAGE_ASPECT_STENCIL_BIT if format in WITH_STENCIL else 0
    return (depth | stencil) or abi.IMAGE_ASPECT_COLOR_BIT


def sampler_text(info: Any, reduction: Any, custom: Any) -> str | None:
    """The last two extend `info`, or are None. The result is None for a cubic filter."""
    if max(info.magFilter, info.minFilter) >= len(FILTERS):
        return None
    if info.borderColor < 2 * len(BORDERS):
        border: tuple[float, ...] = BORDERS[info.borderColor // 2]
    else:
        border = struct.unpack("4i" if info.borderColor == INTEGER_CUSTOM_BORDER else "4f", custom.customBorderColor)
    sampler = Sampler(
        magnify=FILTERS[info.magFilter],
        minify=FILTERS[info.minFilter],
        mipmap=FILTERS[info.mipmapMode],
        wrap=tuple(WRAPS[each] for each in (info.addressModeU, info.addressModeV, info.addressModeW)),
        border=border,
        is_normalized=not info.unnormalizedCoordinates,
        compare=COMPARISONS[info.compareOp] if info.compareEnable else Sampler.compare,
        bias=info.mipLodBias,
        min_lod=max(info.minLod, Sampler.min_lod),
        max_lod=min(info.maxLod, Sampler.max_lod),
        reduce=REDUCTIONS[reduction.reductionMode if reduction else 0],
    )
    return str(sampler)
