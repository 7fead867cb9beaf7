"""CUDA arrays, and the descriptors that textures and surfaces are; see frontends/cuda/ptx/textures.py."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from warpsafe.classes import dataclass
from warpsafe.frontends.cuda.ptx.textures import FACES, ChannelKind, Mode, TextureDescriptor
from warpsafe.hosts.cuda.device import PITCH_ALIGNMENT, TEXTURE_PITCH_ALIGNMENT
from warpsafe.hosts.cuda.heap import Allocation, Home
from warpsafe.hosts.cuda.interface import CudaError
from warpsafe.hosts.cuda.runtime import Runtime
from warpsafe.hosts.cuda.transfers import Box
from warpsafe.hosts.faults import NotModelledError
from warpsafe.ir import Dim3

LAYERED, FOR_SURFACES, CUBEMAP, FOR_GATHERING = 1, 2, 4, 8  # an array's flags


class Format(NamedTuple):
    channels: int
    channel_bytes: int
    kind: ChannelKind

    @property
    def size(self) -> int:
        return self.channels * self.channel_bytes

    def checked(self) -> "Format":
        sizes = (2, 4) if self.kind is ChannelKind.FLOAT else (1, 2, 4)
        if self.channels not in (1, 2, 4) or self.channel_bytes not in sizes:
            raise CudaError("InvalidChannelDescriptor", "a texel has 1, 2 or 4 equal channels, of 8, 16 or 32 bits")
        return self


class Sampling(NamedTuple):
    modes: Sequence[int]
    is_linear: bool
    is_normalized: bool
    reads_fractions: bool  # of small integers
    border: tuple[int, ...]


@dataclass(eq=False)
class CudaArray:
    """Its rows have no padding."""

    allocation: Allocation
    format: Format
    extent: Dim3  # as the program gave it, with 0 for an axis that it lacks
    flags: int

    @property
    def pitch(self) -> int:
        return self.extent[0] * self.format.size

    def box(self, corner: Dim3, size: Dim3) -> Box:
        """Widths count bytes."""
        rows, layers = (max(each, 1) for each in self.extent[1:])
        if any(at + side > most for at, side, most in zip(corner, size, (self.pitch, rows, layers), strict=True)):
            raise CudaError("InvalidValue", "it goes outside the array")
        (x, y, z), (width, height, depth) = corner, size
        address = self.allocation.address + x + (y + z * rows) * self.pitch
        return Box(address, width, height, self.pitch, depth, rows * self.pitch)

    def descriptor(self) -> TextureDescriptor:
        width, height, depth = self.extent
        sides = (width, height, max(depth, 1)) if height else (width, max(depth, 1), 1)
        return TextureDescriptor(self.allocation.address, sides, self.pitch, *self.format)


def new_array(runtime: Runtime, format: Format, extent: Dim3, flags: int) -> CudaArray:
    width, height, depth = extent
    if flags & ~(LAYERED | FOR_SURFACES | CUBEMAP | FOR_GATHERING):
        raise NotModelledError(f"an array with the flags {flags:#x}")
    lacks_axis = not depth if flags & LAYERED else depth and not height
    if not width or lacks_axis:
        raise CudaError("InvalidValue", "the array's extent lacks an axis")
    if flags & CUBEMAP and (width != height or not depth or depth % FACES or (depth > FACES and not flags & LAYERED)):
        raise CudaError("InvalidValue", "a cube has 6 square faces")
    size = prod(max(each, 1) for each in extent) * format.size
    return CudaArray(runtime.heap.allocate(size, Home.ARRAY, runtime.site), format, extent, flags)


def over_memory(
    runtime: Runtime, address: int, format: Format, width: int, height: int = 1, pitch: int = 0
) -> TextureDescriptor:
    if not runtime.heap.find(address):
        raise CudaError("InvalidValue", f"{address:#x} is no memory of the device's")
    if address % PITCH_ALIGNMENT or pitch % TEXTURE_PITCH_ALIGNMENT:
        rule = f"start at a multiple of {PITCH_ALIGNMENT}, and have a pitch that is one of {TEXTURE_PITCH_ALIGNMENT}"
        raise CudaError("InvalidValue", f"a texture's memory must {rule}")
    if not (0 < width < 1 << 31 and 0 < height < 1 << 31 and pitch < 1 << 31) or 0 < pitch < width * format.size:
        raise CudaError("InvalidValue", "the texture's sizes do not fit each other")
    return TextureDescriptor(address, (width, height, 1), pitch, *format)


def sampled(image: TextureDescriptor, sampling: Sampling) -> TextureDescriptor:
    """Memory that has no rows is only fetched from, and reads as zero past its end."""
    bits = 8 * image.channel_bytes
    is_integer = image.kind is not ChannelKind.FLOAT
    if sampling.reads_fractions and is_integer and bits < 32:
        magnitude_bits = bits - 1 if image.kind is ChannelKind.SIGNED else bits
        image = image._replace(largest=(1 << magnitude_bits) - 1)
    if not image.pitch:
        return image
    if sampling.is_linear and is_integer and not image.largest:
        raise CudaError("InvalidFilterSetting", "a linear filter needs a texture that is read as floats")
    if not all(0 <= each <= max(Mode) for each in sampling.modes):
        raise CudaError("InvalidValue")
    x, y, z = (each if sampling.is_normalized or each == Mode.BORDER else Mode.CLAMP for each in sampling.modes)
    return image._replace(
        is_linear=sampling.is_linear, is_normalized=sampling.is_normalized, modes=(x, y, z), border=sampling.border
    )


def new_handle(runtime: Runtime, descriptor: TextureDescriptor) -> int:
    data = np.frombuffer(descriptor.pack(), np.uint8)
    allocation = runtime.heap.allocate(len(data), Home.DESCRIPTOR, runtime.site)
    runtime.heap.write(allocation, 0, data)
    allocation.written = None
    return allocation.address
