"""Descriptor sets, and every way to write one."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from warpsafe.hosts.shim.signatures import Unsigned
from warpsafe.hosts.vulkan import abi
from warpsafe.hosts.vulkan.abi import DescriptorType as Type
from warpsafe.hosts.vulkan.calls import after, before
from warpsafe.hosts.vulkan.device import Device
from warpsafe.hosts.vulkan.resources import BufferRange, ImageView

OF_IMAGES = (*range(Type.SAMPLER, Type.STORAGE_IMAGE + 1), Type.INPUT_ATTACHMENT)
OF_TEXELS = (Type.UNIFORM_TEXEL_BUFFER, Type.STORAGE_TEXEL_BUFFER)
OF_BUFFERS = range(Type.UNIFORM_BUFFER, Type.STORAGE_BUFFER_DYNAMIC + 1)
DYNAMIC = (Type.UNIFORM_BUFFER_DYNAMIC, Type.STORAGE_BUFFER_DYNAMIC)
WITH_SAMPLER = (Type.SAMPLER, Type.COMBINED_IMAGE_SAMPLER)
# What a write gives for each descriptor. Those of an inline block are its bytes.
INFO_BYTES: dict[int, int] = {
    **dict.fromkeys(OF_IMAGES, ctypes.sizeof(abi.DescriptorImageInfo)),
    **dict.fromkeys(OF_BUFFERS, ctypes.sizeof(abi.DescriptorBufferInfo)),
    **dict.fromkeys(OF_TEXELS, 8),
    Type.INLINE_UNIFORM_BLOCK: 1,
}


class LayoutBinding(NamedTuple):
    type: int
    length: int
    samplers: Sequence[str | None]  # the immutable ones


SetLayout = dict[int, LayoutBinding]  # in the order of their numbers


class Descriptor(NamedTuple):
    """With neither a range nor a view it is null, unless it has an obstacle."""

    type: int
    range: BufferRange | None = None
    format: int = 0  # of a texel buffer
    view: ImageView | None = None
    layout: int = 0
    sampler: str | None = None
    data: bytes = b""
    obstacle: str = ""  # what it is, if that is not captured


class DescriptorWrite(NamedTuple):
    binding: int
    element: int
    type: int
    infos: list[bytes]


class Template(NamedTuple):
    point: int
    entries: list[Any]

    def writes(self, device: Device, data: int) -> Iterator[DescriptorWrite]:
        for entry in self.entries:
            size = INFO_BYTES.get(entry.descriptorType, 0)
            start = data + entry.offset
            stride = 1 if entry.descriptorType == Type.INLINE_UNIFORM_BLOCK else entry.stride
            infos = _infos(device, start, entry.descriptorCount, size, stride)
            yield DescriptorWrite(entry.dstBinding, entry.dstArrayElement, entry.descriptorType, infos)


@dataclass(eq=False)
class DescriptorSet:
    layout: SetLayout
    descriptors: dict[tuple[int, int], Descriptor] = field(default_factory=dict)  # by binding and element
    wgsl_numbers: Sequence[int] = ()  # what a WGSL shader calls its bindings

    def places(self, first: int, element: int) -> Iterator[tuple[int, int]]:
        """A write that is longer than its binding goes on into the next."""
        for number, binding in self.layout.items():
            if number >= first:
                yield from ((number, each) for each in range(element, binding.length))
                element = max(0, element - binding.length)

    def write(self, device: Device, write: DescriptorWrite) -> None:
        for place, info in zip(self.places(write.binding, write.element), write.infos, strict=False):
            self.descriptors[place] = _descriptor(device, write.type, info)

    @property
    def dynamic_places(self) -> list[tuple[int, int]]:
        """In the order in which they take their offsets."""
        dynamic = ((number, each.length) for number, each in self.layout.items() if each.type in DYNAMIC)
        return [(number, element) for number, count in dynamic for element in range(count)]


def _descriptor(device: Device, type: int, info: bytes) -> Descriptor:
    if type in OF_BUFFERS:
        part = abi.DescriptorBufferInfo.from_buffer_copy(info)
        buffer = device.buffers.get(part.buffer)
        return Descriptor(type, buffer.range(part.offset, part.range) if buffer else None)
    if type in OF_TEXELS:
        texels = device.buffer_views.get(int.from_bytes(info, "little"))
        return Descriptor(type, texels.range, texels.format) if texels else Descriptor(type)
    if type not in OF_IMAGES:
        return Descriptor(type, data=info)
    image = abi.DescriptorImageInfo.from_buffer_copy(info)
    sampler = device.samplers.get(image.sampler) if type in WITH_SAMPLER else None
    if type == Type.SAMPLER or not image.imageView:
        return Descriptor(type, sampler=sampler)
    view = device.image_views.get(image.imageView)
    obstacle = "" if view else "a swapchain's image"
    return Descriptor(type, view=view, layout=image.imageLayout, sampler=sampler, obstacle=obstacle)


def _infos(device: Device, address: int, count: int, size: int, stride: int) -> list[bytes]:
    data = device.driver.bytes_at(address, (count - 1) * stride + size) if count and size else b""
    return [data[index * stride :][:size] for index in range(count)]


def read_write(device: Device, struct: Any) -> DescriptorWrite:
    type = struct.descriptorType
    if type == Type.INLINE_UNIFORM_BLOCK:
        address = device.driver.chained(abi.WriteInlineBlock, struct).pData
    elif type in OF_IMAGES:
        address = struct.pImageInfo
    elif type in OF_TEXELS:
        address = struct.pTexelBufferView
    else:
        address = struct.pBufferInfo
    size = INFO_BYTES.get(type, 0)
    return DescriptorWrite(
        struct.dstBinding, struct.dstArrayElement, type, _infos(device, address, struct.descriptorCount, size, size)
    )


@after("vkCreateDescriptorSetLayout")
def create_set_layout(device: Device, _: int, address: int, __: int, made: int) -> None:
    driver = device.driver
    layout = {}
    info = driver.load(abi.DescriptorSetLayoutCreateInfo, address)
    for each in driver.loads(abi.DescriptorSetLayoutBinding, info.pBindings, info.bindingCount):
        has_samplers = each.descriptorType in WITH_SAMPLER and each.pImmutableSamplers
        samplers = driver.handles(each.pImmutableSamplers, each.descriptorCount) if has_samplers else []
        layout[each.binding] = LayoutBinding(
            each.descriptorType, each.descriptorCount, [*map(device.samplers.get, samplers)]
        )
    device.set_layouts[driver.handle(made)] = dict(sorted(layout.items()))


@after("vkCreatePipelineLayout")
def create_pipeline_layout(device: Device, _: int, address: int, __: int, made: int) -> None:
    info = device.driver.load(abi.PipelineLayoutCreateInfo, address)
    layouts = device.driver.handles(info.pSetLayouts, info.setLayoutCount)
    device.pipeline_layouts[device.driver.handle(made)] = [device.set_layouts.get(each, {}) for each in layouts]


@after("vkAllocateDescriptorSets")
def allocate_sets(device: Device, _: int, address: int, made: int) -> None:
    driver = device.driver
    info = driver.load(abi.DescriptorSetAllocateInfo, address)
    layouts = driver.handles(info.pSetLayouts, info.descriptorSetCount)
    for handle, layout in zip(driver.handles(made, len(layouts)), layouts, strict=True):
        device.sets[handle] = DescriptorSet(device.set_layouts[layout])


@before("vkUpdateDescriptorSets")
def update_sets(device: Device, _: int, write_count: Unsigned, writes: int, copy_count: Unsigned, copies: int) -> None:
    for write in device.driver.loads(abi.WriteDescriptorSet, writes, write_count):
        target = device.sets[write.dstSet]
        target.write(device, read_write(device, write))
        target.wgsl_numbers = device.announced.get("bindings", ())
    for copy in device.driver.loads(abi.CopyDescriptorSet, copies, copy_count):
        source, target = device.sets[copy.srcSet], device.sets[copy.dstSet]
        olds = islice(source.places(copy.srcBinding, copy.srcArrayElement), copy.descriptorCount)
        for old, new in zip(olds, target.places(copy.dstBinding, copy.dstArrayElement), strict=False):
            target.descriptors[new] = source.descriptors.get(old, Descriptor(source.layout[old[0]].type))


@after("vkCreateDescriptorUpdateTemplate")
def create_template(device: Device, _: int, address: int, __: int, made: int) -> None:
    info = device.driver.load(abi.TemplateCreateInfo, address)
    entries = device.driver.loads(abi.TemplateEntry, info.pDescriptorUpdateEntries, info.descriptorUpdateEntryCount)
    device.templates[device.driver.handle(made)] = Template(info.pipelineBindPoint, entries)


@before("vkUpdateDescriptorSetWithTemplate")
def update_by_template(device: Device, _: int, target: int, template: int, data: int) -> None:
    for write in device.templates[template].writes(device, data):
        device.sets[target].write(device, write)
