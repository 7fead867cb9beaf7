"""A texture object: its levels, its format, its texels, and how it is sampled."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from math import prod
from typing import NamedTuple

import numpy as np

from warpsafe.errors import InputError
from warpsafe.frontends.textures import Sampler, TexelFormat
from warpsafe.frontends.textures.samplers import COMPARISONS
from warpsafe.hosts.opengl.driver import Driver
from warpsafe.hosts.opengl.enums import GL
from warpsafe.ir import Dim3
from warpsafe.launch.memory import Bytes


class TextureTarget(NamedTuple):
    binding: GL
    axes: int  # without the layers


class PixelFormat(NamedTuple):
    """The format in which texels are read, as we and as OpenGL name it."""

    format: str
    channels: GL
    type: int


TARGETS = {
    GL.TEXTURE_1D: TextureTarget(GL.TEXTURE_BINDING_1D, 1),
    GL.TEXTURE_2D: TextureTarget(GL.TEXTURE_BINDING_2D, 2),
    GL.TEXTURE_3D: TextureTarget(GL.TEXTURE_BINDING_3D, 3),
    GL.TEXTURE_RECTANGLE: TextureTarget(GL.TEXTURE_BINDING_RECTANGLE, 2),
    GL.TEXTURE_CUBE_MAP: TextureTarget(GL.TEXTURE_BINDING_CUBE_MAP, 2),
    GL.TEXTURE_BUFFER: TextureTarget(GL.TEXTURE_BINDING_BUFFER, 1),
    GL.TEXTURE_1D_ARRAY: TextureTarget(GL.TEXTURE_BINDING_1D_ARRAY, 1),
    GL.TEXTURE_2D_ARRAY: TextureTarget(GL.TEXTURE_BINDING_2D_ARRAY, 2),
    GL.TEXTURE_CUBE_MAP_ARRAY: TextureTarget(GL.TEXTURE_BINDING_CUBE_MAP_ARRAY, 2),
}
LAYERED = {
    GL.TEXTURE_1D: [GL.TEXTURE_1D_ARRAY],
    GL.TEXTURE_2D: [GL.TEXTURE_2D_ARRAY, GL.TEXTURE_3D, GL.TEXTURE_CUBE_MAP, GL.TEXTURE_CUBE_MAP_ARRAY],
}
KINDS: dict[int, str] = {GL.SIGNED_NORMALIZED: "_snorm", GL.FLOAT: "f", GL.INT: "i", GL.UNSIGNED_INT: "ui"}
CELLS = {"int8": GL.BYTE, "uint8": GL.UNSIGNED_BYTE, "int16": GL.SHORT, "uint16": GL.UNSIGNED_SHORT}
CELLS |= {"int32": GL.INT, "uint32": GL.UNSIGNED_INT, "float16": GL.HALF_FLOAT, "float32": GL.FLOAT}
CHANNELS = (GL.RED, GL.RG, GL.RGB, GL.RGBA)
INTEGER_CHANNELS = (GL.RED_INTEGER, GL.RG_INTEGER, GL.RGB_INTEGER, GL.RGBA_INTEGER)
PACKED: dict[int, PixelFormat] = {
    GL.RGB10_A2: PixelFormat("rgb10_a2", GL.RGBA, GL.UNSIGNED_INT_2_10_10_10_REV),
    GL.RGB10_A2UI: PixelFormat("rgb10_a2ui", GL.RGBA_INTEGER, GL.UNSIGNED_INT_2_10_10_10_REV),
    GL.R11F_G11F_B10F: PixelFormat("r11f_g11f_b10f", GL.RGB, GL.UNSIGNED_INT_10F_11F_11F_REV),
}
# Plain, and compressed as S3TC, BPTC, ETC2 and ASTC.
SRGB = {*range(0x8C40, 0x8C44), *range(0x8C48, 0x8C50), 0x8E8D, 0x9275, 0x9277, 0x9279, *range(0x93D0, 0x93DE)}
SWIZZLES: dict[int, str] = {GL.RED: "r", GL.GREEN: "g", GL.BLUE: "b", GL.ALPHA: "a", 0: "0", 1: "1"}
WRAPS: dict[int, str] = {GL.REPEAT: "repeat", GL.MIRRORED_REPEAT: "mirror", GL.CLAMP_TO_BORDER: "border"}
WRAPS |= {GL.MIRROR_CLAMP_TO_EDGE: "mirror-once"}
FILTERS = ("nearest", "linear")  # by the lowest bit of a filter's number; the next bit is for between levels
PACKING = {GL.PACK_ALIGNMENT: 1, GL.PACK_ROW_LENGTH: 0, GL.PACK_SKIP_ROWS: 0, GL.PACK_SKIP_PIXELS: 0}
DESKTOP_PACKING = {GL.PACK_IMAGE_HEIGHT: 0, GL.PACK_SKIP_IMAGES: 0, GL.PACK_SWAP_BYTES: 0}
FACES = 6


class GlTexture:
    """Its bytes are all of its levels, one after the other. It must be `bound` for all but `read`."""

    def __init__(self, driver: Driver, name: int, target: GL) -> None:
        self._driver = driver
        self.name = name
        self.target = target
        self._image = GL.TEXTURE_CUBE_MAP_POSITIVE_X if target is GL.TEXTURE_CUBE_MAP else target

    @staticmethod
    def named(driver: Driver, name: int, image: GL) -> "GlTexture":
        """One that is bound as such an `image`, which may be only one of its layers."""
        if driver.has((4, 5)):
            return GlTexture(driver, name, GL(driver.get("GetTextureParameteriv", name, GL.TEXTURE_TARGET)))
        # Older versions do not tell its target, but bind it to no other.
        for target in (image, *LAYERED.get(image, ())):
            texture = GlTexture(driver, name, target)
            with texture.bound():
                if driver.integer(TARGETS[target].binding) == name:
                    return texture
            driver.call("GetError")
        raise InputError(f"texture {name} is of another kind than the image that it is bound to")

    def bound(self) -> AbstractContextManager[None]:
        return self._driver.setting(TARGETS[self.target].binding, "BindTexture", self.target, self.name)

    def of_level(self, level: int, key: GL) -> int:
        return self._driver.get("GetTexLevelParameteriv", self._image, level, key)

    def parameter(self, key: int) -> int:
        return self._driver.get("GetTexParameteriv", self.target, key)

    def extent(self, level: int) -> Dim3:
        width, height, depth = (
            self.of_level(level, key) for key in (GL.TEXTURE_WIDTH, GL.TEXTURE_HEIGHT, GL.TEXTURE_DEPTH)
        )
        return width, height, FACES if self.target is GL.TEXTURE_CUBE_MAP else depth

    def size(self, level: int) -> int:
        texels = prod(self.extent(level))
        return texels and texels * TexelFormat.named(self.transfer(level).format).size

    def levels(self) -> tuple[range, bool]:
        """Those that a sampler can reach, and whether they are all that a filter between levels needs."""
        base, last = self.parameter(GL.TEXTURE_BASE_LEVEL), self.parameter(GL.TEXTURE_MAX_LEVEL)
        if self.parameter(GL.TEXTURE_IMMUTABLE_FORMAT):
            last = min(last, self.parameter(GL.TEXTURE_IMMUTABLE_LEVELS) - 1)
            base = min(base, last)
        first = self.extent(base)
        axes = TARGETS[self.target].axes
        count = 1 if self.target is GL.TEXTURE_RECTANGLE else min(last - base + 1, max(first[:axes]).bit_length())
        for step in range(1, count):
            if self.extent(base + step) != (*(max(side >> step, 1) for side in first[:axes]), *first[axes:]):
                return range(base, base + step), False
        return range(base, base + count if first[0] else base), True

    def transfer(self, level: int) -> PixelFormat:
        """Its own format, if a storage image could have that."""
        if self.of_level(level, GL.TEXTURE_DEPTH_SIZE):
            return PixelFormat("r32f", GL.DEPTH_COMPONENT, GL.FLOAT)
        if (internal := self.of_level(level, GL.TEXTURE_INTERNAL_FORMAT)) in PACKED:
            return PACKED[internal]
        keys = (GL.TEXTURE_RED_SIZE, GL.TEXTURE_GREEN_SIZE, GL.TEXTURE_BLUE_SIZE, GL.TEXTURE_ALPHA_SIZE)
        if not (first := self.of_level(level, keys[0])):
            raise InputError("it reads a texture of luminance, alpha or stencil values, which `run` does not capture")
        widths = [width for key in keys if (width := self.of_level(level, key))]
        count = len(widths)
        kind = KINDS.get(self.of_level(level, GL.TEXTURE_RED_TYPE), "")
        is_plain = set(widths) in ({8}, {16}, {32}) and not self.of_level(level, GL.TEXTURE_COMPRESSED)
        if internal in SRGB:
            suffix = "8_srgb"
        elif is_plain:
            suffix = f"{first}{kind}"
        else:
            suffix = "32f"
        format = TexelFormat.named("rgba"[:count] + suffix)
        return PixelFormat(
            format.name, (INTEGER_CHANNELS if format.is_integer else CHANNELS)[count - 1], CELLS[format.dtype]
        )

    def swizzle(self) -> str:
        return "".join(SWIZZLES[self.parameter(GL.TEXTURE_SWIZZLE_R + channel)] for channel in range(4))

    def sampler(self, sampler_object: int, *, is_integer: bool) -> Sampler:
        """With no such object, its own state counts."""
        driver = self._driver
        owner, which = ("Sampler", sampler_object) if sampler_object else ("Tex", self.target)

        def floats(key: GL, count: int = 1) -> list[float]:
            values: list[float] = driver.array(f"Get{owner}Parameterfv", which, key, count=count, dtype="f").tolist()
            return values

        def number(key: GL) -> int:
            return driver.get(f"Get{owner}Parameteriv", which, key)

        wrap = tuple(
            WRAPS.get(number(key), "clamp") for key in (GL.TEXTURE_WRAP_S, GL.TEXTURE_WRAP_T, GL.TEXTURE_WRAP_R)
        )
        border = Sampler().border
        minify = number(GL.TEXTURE_MIN_FILTER)
        if "border" in wrap and is_integer:
            border = tuple(driver.array(f"Get{owner}ParameterIiv", which, GL.TEXTURE_BORDER_COLOR, count=4).tolist())
        elif "border" in wrap:
            border = tuple(floats(GL.TEXTURE_BORDER_COLOR, 4))
        return Sampler(
            magnify=FILTERS[number(GL.TEXTURE_MAG_FILTER) & 1],
            minify=FILTERS[minify & 1],
            mipmap="none" if minify in (GL.NEAREST, GL.LINEAR) else FILTERS[minify >> 1 & 1],
            wrap=wrap,
            border=border,
            compare=COMPARISONS[number(GL.TEXTURE_COMPARE_FUNC) - GL.NEVER],
            bias=0 if driver.is_es else floats(GL.TEXTURE_LOD_BIAS)[0],
            min_lod=max(floats(GL.TEXTURE_MIN_LOD)[0], Sampler().min_lod),
            max_lod=min(floats(GL.TEXTURE_MAX_LOD)[0], Sampler().max_lod),
            is_seamless=driver.is_es or bool(driver.integer(GL.TEXTURE_CUBE_MAP_SEAMLESS)),
        )

    def read(self, start: int, size: int) -> Bytes:
        driver = self._driver
        parts = list[Bytes]()
        level = 0
        end = 0
        with self.bound(), ExitStack() as stack:
            stack.enter_context(driver.setting(GL.PIXEL_PACK_BUFFER_BINDING, "BindBuffer", GL.PIXEL_PACK_BUFFER, 0))
            for key, value in (PACKING if driver.is_es else PACKING | DESKTOP_PACKING).items():
                stack.enter_context(driver.setting(key, "PixelStorei", key, value))
            driver.call("MemoryBarrier", GL.TEXTURE_UPDATE_BARRIER_BIT | GL.FRAMEBUFFER_BARRIER_BIT)
            while end < start + size:
                first = end
                end = end + self.size(level)
                if end > max(start, first):
                    images = self._through_framebuffer(level) if driver.is_es else self._images(level)
                    parts.append(np.concatenate(list(images))[max(start - first, 0) :])
                level += 1
        return np.concatenate(parts)[:size]

    def _images(self, level: int) -> Iterator[Bytes]:
        _, channels, type = self.transfer(level)
        count = FACES if self.target is GL.TEXTURE_CUBE_MAP else 1
        for face in range(count):
            arguments = (self._image + face, level, channels, type)
            yield self._driver.array("GetTexImage", *arguments, count=self.size(level) // count, dtype=np.uint8)

    def _through_framebuffer(self, level: int) -> Iterator[Bytes]:
        """OpenGL ES has no other way, and gives only four channels, of 32 bits or of unsigned bytes."""
        driver = self._driver
        format = TexelFormat.named(self.transfer(level).format)
        (width, height, layers) = self.extent(level)
        if format.dtype == "uint8" and not format.is_integer:
            wide = format.dtype
        else:
            wide = f"{format.dtype.rstrip('0123456789')}32"
        is_readable = not format.is_packed and (format.is_integer or wide in ("uint8", "float32"))
        target, attached = GL.READ_FRAMEBUFFER, (GL.READ_FRAMEBUFFER, GL.COLOR_ATTACHMENT0)
        with (
            driver.temporary("Framebuffer") as own,
            driver.setting(GL.READ_FRAMEBUFFER_BINDING, "BindFramebuffer", target, own),
        ):
            for layer in range(layers):
                if self.target in (GL.TEXTURE_2D, GL.TEXTURE_CUBE_MAP):
                    driver.call("FramebufferTexture2D", *attached, self._image + layer, self.name, level)
                else:
                    driver.call("FramebufferTextureLayer", *attached, self.name, level, layer)
                if not is_readable or driver.number("CheckFramebufferStatus", target) != GL.FRAMEBUFFER_COMPLETE:
                    raise InputError(
                        f"OpenGL ES cannot read texture {self.name} back, since it cannot draw to its format"
                    )
                arguments = (0, 0, width, height, GL.RGBA_INTEGER if format.is_integer else GL.RGBA, CELLS[wide])
                texels = driver.array("ReadPixels", *arguments, count=4 * width * height, dtype=wide).reshape(-1, 4)
                yield texels[:, : len(format.cells)].astype(format.dtype).ravel().view(np.uint8)
