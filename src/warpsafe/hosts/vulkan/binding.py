"""The commands that bind a pipeline, descriptors and push constants.

A handler that returns a command buffer has kept its own state.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from warpsafe.hosts.shim.signatures import Unsigned
from warpsafe.hosts.vulkan import abi
from warpsafe.hosts.vulkan.calls import before
from warpsafe.hosts.vulkan.commands import BoundSet
from warpsafe.hosts.vulkan.descriptors import INFO_BYTES, DescriptorSet, DescriptorWrite, read_write
from warpsafe.hosts.vulkan.device import Device
from warpsafe.hosts.vulkan.pipelines import rectangle_corner, viewport_corner

GRAPHICS, COMPUTE = abi.PIPELINE_BIND_POINT_GRAPHICS, abi.PIPELINE_BIND_POINT_COMPUTE
CHECKED_STAGES = {GRAPHICS: abi.SHADER_STAGE_FRAGMENT_BIT, COMPUTE: abi.SHADER_STAGE_COMPUTE_BIT}
ALL_STAGES = {GRAPHICS: 0xDF, COMPUTE: abi.SHADER_STAGE_COMPUTE_BIT}


@before("vkCmdBindPipeline")
def bind_pipeline(device: Device, commands: int, point: Unsigned, pipeline: int) -> None:
    device.recordings[commands].bound[point].pipeline = device.pipelines.get(pipeline)


@before("vkCmdBindShaders")
def bind_shader_objects(device: Device, commands: int) -> None:
    device.refuse("shader objects are not captured, so what they do is not checked")
    for bound in device.recordings[commands].bound.values():
        bound.pipeline = None


@before("vkCmdBindDescriptorSets")
def bind_sets(
    device: Device,
    commands: int,
    point: Unsigned,
    _: int,
    first: Unsigned,
    count: Unsigned,
    sets: int,
    offset_count: Unsigned,
    offsets: int,
) -> None:
    remaining = iter(device.driver.peer.load(offsets, f"{offset_count}I"))
    for number, handle in enumerate(device.driver.handles(sets, count), first):
        if chosen := device.sets.get(handle):
            own = dict(zip(chosen.dynamic_places, remaining, strict=False))
            device.recordings[commands].bound[point].sets[number] = BoundSet(chosen, own)


@before("vkCmdPushConstants")
def push_constants(
    device: Device, commands: int, _: int, stages: Unsigned, offset: Unsigned, size: Unsigned, values: int
) -> None:
    data = device.driver.bytes_at(values, size)
    for point in _points(stages, CHECKED_STAGES):
        bound = device.recordings[commands].bound[point]
        bound.constants = bound.constants[:offset].ljust(offset, b"\0") + data + bound.constants[offset + size :]


@before("vkCmdBindDescriptorSets2")
def bind_sets_by_stages(device: Device, commands: int, address: int) -> int:
    info = device.driver.load(abi.BindDescriptorSetsInfo, address)
    sets = info.layout, info.firstSet, info.descriptorSetCount, info.pDescriptorSets
    for point in _points(info.stageFlags, ALL_STAGES):
        words = point, *sets, info.dynamicOffsetCount, info.pDynamicOffsets
        bind_sets(device, commands, *words)
        device.recordings[commands].state.keep("vkCmdBindDescriptorSets", words)
    return device.recordings[commands].current


@before("vkCmdPushConstants2")
def push_constants_by_struct(device: Device, commands: int, address: int) -> int:
    info = device.driver.load(abi.PushConstantsInfo, address)
    words = info.layout, info.stageFlags, info.offset, info.size, info.pValues
    push_constants(device, commands, *words)
    device.recordings[commands].state.keep("vkCmdPushConstants", words)
    return device.recordings[commands].current


@before("vkCmdPushDescriptorSet")
def push_set(
    device: Device, commands: int, point: Unsigned, layout: int, number: Unsigned, count: Unsigned, writes: int
) -> int:
    structs = device.driver.loads(abi.WriteDescriptorSet, writes, count)
    return _push(device, commands, point, layout, number, [read_write(device, each) for each in structs])


@before("vkCmdPushDescriptorSetWithTemplate")
def push_by_template(device: Device, commands: int, handle: int, layout: int, number: Unsigned, data: int) -> int:
    template = device.templates[handle]
    return _push(device, commands, template.point, layout, number, list(template.writes(device, data)))


def _push(
    device: Device, commands: int, point: int, layout: int, number: int, writes: Sequence[DescriptorWrite]
) -> int:
    """Earlier work keeps the set as it was."""
    recording, driver = device.recordings[commands], device.driver
    sets = recording.bound[point].sets
    pushed = DescriptorSet(device.pipeline_layouts[layout][number])
    if number in sets and sets[number].set.layout == pushed.layout:
        pushed.descriptors |= sets[number].set.descriptors
    for write in writes:
        pushed.write(device, write)
    sets[number] = BoundSet(pushed, {})
    if any(each.type not in INFO_BYTES for each in writes):
        return recording.stop_cutting(f"{device.call.name} of an acceleration structure")
    name = device.call.name.replace("WithTemplate", "")

    def replay(segment: int) -> None:
        structs = []
        for binding, element, type, infos in writes:
            struct = abi.WriteDescriptorSet(dstBinding=binding, dstArrayElement=element, descriptorType=type)
            struct.descriptorCount = len(infos)
            struct.pImageInfo = struct.pBufferInfo = struct.pTexelBufferView = driver.place(b"".join(infos))
            structs.append(struct)
        driver.call(name, segment, point, layout, number, len(structs), structs)

    places = tuple((each.binding, each.element, len(each.infos)) for each in writes)
    recording.state.keep_replay((name, point, layout, number, places), replay)
    return recording.current


@before("vkCmdSetViewport")
def set_viewport(device: Device, commands: int, first: Unsigned, count: Unsigned, viewports: int) -> None:
    if first == 0:
        set_viewports(device, commands, count, viewports)


@before("vkCmdSetViewportWithCount")
def set_viewports(device: Device, commands: int, _: Unsigned, viewports: int) -> None:
    device.recordings[commands].bounds["viewport"] = viewport_corner(device.driver.load(abi.Viewport, viewports))


@before("vkCmdSetScissor")
def set_scissor(device: Device, commands: int, first: Unsigned, count: Unsigned, scissors: int) -> None:
    if first == 0:
        set_scissors(device, commands, count, scissors)


@before("vkCmdSetScissorWithCount")
def set_scissors(device: Device, commands: int, _: Unsigned, scissors: int) -> None:
    device.recordings[commands].bounds["scissor"] = rectangle_corner(device.driver.load(abi.Rect2D, scissors))


def _points(stages: int, masks: dict[int, int]) -> Iterator[int]:
    return (point for point, mask in masks.items() if stages & mask)
