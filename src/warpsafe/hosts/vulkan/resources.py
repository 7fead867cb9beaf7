"""Buffers, images and samplers. Each that a shader can read is made fit to be copied from."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import count
from math import prod
from typing import Any, NamedTuple

from warpsafe.hosts.shim.signatures import Unsigned
from warpsafe.hosts.vulkan import abi, formats
from warpsafe.hosts.vulkan.calls import after, before, instead
from warpsafe.hosts.vulkan.device import Device

_arenas = count(1)


@dataclass
class DeviceMemory:
    arena: int = field(default_factory=_arenas.__next__)
    is_alive: bool = True
    address: int = 0  # of its start, as that of any buffer in it shows


@dataclass
class VulkanBuffer:
    handle: int
    size: int
    memory: DeviceMemory = field(default_factory=DeviceMemory)  # a sparse buffer keeps this one
    offset: int = 0  # in its memory
    address: int = 0  # once the program has asked for it
    is_alive: bool = True

    @property
    def is_usable(self) -> bool:
        return self.is_alive and self.memory.is_alive

    def range(self, offset: int, size: int) -> BufferRange:
        return BufferRange(self, offset, max(0, min(size, self.size - offset)))


class BufferRange(NamedTuple):
    buffer: VulkanBuffer
    offset: int
    size: int


class BufferView(NamedTuple):
    range: BufferRange
    format: int


@dataclass
class VulkanImage:
    handle: int
    info: Any
    arena: int = field(default_factory=_arenas.__next__)
    is_alive: bool = True

    def sides(self, level: int) -> list[int]:
        return [max(1, side >> level) for side in self.info.extent]


@dataclass
class ImageView:
    image: VulkanImage
    type: int
    format: int
    components: tuple[int, ...]
    aspect: int
    levels: range
    layers: range
    arena: int = field(default_factory=_arenas.__next__)

    @property
    def extent(self) -> tuple[int, int, int]:
        width, height, depth = self.image.sides(self.levels[0])
        if self.image.info.imageType == abi.IMAGE_TYPE_1D:
            return width, len(self.layers), 1
        return width, height, depth * len(self.layers)

    @property
    def texels(self) -> int:
        return sum(prod(self.image.sides(level)) for level in self.levels) * len(self.layers)

    @property
    def place(self) -> tuple[int, int]:
        """An arena and the first texel. Views overlap there as they do in the image, if they are of one piece."""
        image, all_layers = self.image, self.image.info.arrayLayers
        if (len(self.levels) > 1 and len(self.layers) < all_layers) or self.aspect == abi.IMAGE_ASPECT_STENCIL_BIT:
            return self.arena, 0
        earlier = sum(prod(image.sides(level)) for level in range(self.levels[0])) * all_layers
        return image.arena, earlier + prod(image.sides(self.levels[0])) * self.layers[0]


@instead("vkCreateBuffer")
def create_buffer(device: Device, handle: int, address: int, allocator: int, made: int) -> None:
    info = device.driver.load(abi.BufferCreateInfo, address)
    info.usage |= abi.BUFFER_USAGE_TRANSFER_SRC_BIT
    device.driver.require("vkCreateBuffer", handle, info, allocator, made)
    buffer = VulkanBuffer(device.driver.handle(made), info.size)
    device.buffers[buffer.handle] = buffer


@before("vkDestroyBuffer")
def destroy_buffer(device: Device, _: int, handle: int) -> None:
    if buffer := device.buffers.pop(handle, None):
        buffer.is_alive = False


@after("vkBindBufferMemory")
def bind_buffer(device: Device, _: int, handle: int, memory: int, offset: int) -> None:
    buffer = device.buffers[handle]
    buffer.memory = device.memories.setdefault(memory, DeviceMemory())
    buffer.offset = offset


@after("vkBindBufferMemory2")
def bind_buffers(device: Device, handle: int, count: Unsigned, infos: int) -> None:
    for info in device.driver.loads(abi.BindBufferMemoryInfo, infos, count):
        bind_buffer(device, handle, info.buffer, info.memory, info.memoryOffset)


@before("vkFreeMemory")
def free_memory(device: Device, _: int, handle: int) -> None:
    if memory := device.memories.pop(handle, None):
        memory.is_alive = False


@before("vkGetBufferDeviceAddress")
def note_address(device: Device, handle: int, info: int) -> None:
    buffer = device.buffers[device.driver.load(abi.BufferDeviceAddressInfo, info).buffer]
    buffer.address = device.driver.call(device.call.name, handle, info)
    buffer.memory.address = buffer.address - buffer.offset


@after("vkCreateBufferView")
def create_buffer_view(device: Device, _: int, address: int, __: int, made: int) -> None:
    info = device.driver.load(abi.BufferViewCreateInfo, address)
    part = device.buffers[info.buffer].range(info.offset, info.range)
    device.buffer_views[device.driver.handle(made)] = BufferView(part, info.format)


@instead("vkCreateImage")
def create_image(device: Device, handle: int, address: int, allocator: int, made: int) -> None:
    info = device.driver.load(abi.ImageCreateInfo, address)
    if info.usage & (abi.IMAGE_USAGE_SAMPLED_BIT | abi.IMAGE_USAGE_STORAGE_BIT):
        info.usage |= abi.IMAGE_USAGE_TRANSFER_SRC_BIT
    device.driver.require("vkCreateImage", handle, info, allocator, made)
    image = VulkanImage(device.driver.handle(made), info)
    device.images[image.handle] = image


@before("vkDestroyImage")
def destroy_image(device: Device, _: int, handle: int) -> None:
    if image := device.images.pop(handle, None):
        image.is_alive = False


@after("vkCreateImageView")
def create_image_view(device: Device, _: int, address: int, __: int, made: int) -> None:
    info = device.driver.load(abi.ImageViewCreateInfo, address)
    handle = device.driver.handle(made)
    device.image_views.pop(handle, None)
    if image := device.images.get(info.image):  # a swapchain's is not known
        part = info.subresourceRange
        levels = range(image.info.mipLevels)[part.baseMipLevel :][: part.levelCount]
        layers = range(image.info.arrayLayers)[part.baseArrayLayer :][: part.layerCount]
        view = ImageView(image, info.viewType, info.format, tuple(info.components), part.aspectMask, levels, layers)
        device.image_views[handle] = view


@after("vkCreateSampler")
def create_sampler(device: Device, _: int, address: int, __: int, made: int) -> None:
    driver = device.driver
    info = driver.load(abi.SamplerCreateInfo, address)
    extras = driver.chained(abi.SamplerReduction, info), driver.chained(abi.SamplerBorder, info)
    device.samplers[driver.handle(made)] = formats.sampler_text(info, *extras)
