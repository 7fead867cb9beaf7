"""Shader modules and pipelines. Of a graphics pipeline only the fragment shader counts, and where it may draw."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from warpsafe.frontends.spirv.pipeline import ROBUSTNESS, SUBGROUP_SIZE, SUBGROUPS
from warpsafe.frontends.spirv.specialization import BY_ID
from warpsafe.hosts.shim.signatures import Unsigned
from warpsafe.hosts.vulkan import abi
from warpsafe.hosts.vulkan.calls import after, before
from warpsafe.hosts.vulkan.device import Device
from warpsafe.hosts.vulkan.driver import DriverError
from warpsafe.hosts.vulkan.overdraw import FragmentCounter
from warpsafe.hosts.vulkan.shaders import writes_memory

Corner = tuple[int, int]  # the one opposite the origin

VIEWPORTS = (abi.GeometryState.VIEWPORT, abi.GeometryState.VIEWPORT_WITH_COUNT)
SCISSORS = (abi.GeometryState.SCISSOR, abi.GeometryState.SCISSOR_WITH_COUNT)
UNUSUAL = abi.PIPELINE_CREATE_LIBRARY_BIT_KHR | abi.PIPELINE_CREATE_DESCRIPTOR_BUFFER_BIT_EXT


@dataclass(frozen=True, eq=False)
class Shader:
    code: bytes  # empty where the program gave only an identifier
    entry: str
    values: dict[str, str]
    wgsl: dict[str, Any] | None  # what wgpu compiled it from; see `webgpu`


@dataclass
class Pipeline:
    shader: Shader | None
    twin: int = 0  # see `overdraw`
    bounds: dict[str, Corner] = field(default_factory=dict)  # its `viewport` and `scissor`, unless they are dynamic


def viewport_corner(viewport: Any) -> Corner:
    """Its height may be negative."""
    return math.ceil(viewport.x + viewport.width), math.ceil(viewport.y + max(viewport.height, 0))


def rectangle_corner(rectangle: Any) -> Corner:
    return rectangle.offset[0] + rectangle.extent[0], rectangle.offset[1] + rectangle.extent[1]


@after("vkCreateShaderModule")
def create_module(device: Device, _: int, address: int, __: int, made: int) -> None:
    info = device.driver.load(abi.ShaderModuleCreateInfo, address)
    device.modules[device.driver.handle(made)] = device.driver.bytes_at(info.pCode, info.codeSize)


@before("vkDestroyShaderModule")
def destroy_module(device: Device, _: int, handle: int) -> None:
    device.modules.pop(handle, None)


@before("vkDestroyPipeline")
def destroy_pipeline(device: Device, _: int, handle: int) -> None:
    if (pipeline := device.pipelines.pop(handle, None)) and pipeline.twin:
        device.driver.call("vkDestroyPipeline", device.driver.device, pipeline.twin, 0)


@after("vkCreateComputePipelines")
def create_compute(device: Device, _: int, __: int, count: Unsigned, infos: int, ___: int, made: int) -> None:
    for handle, info in _made(device, abi.ComputePipelineCreateInfo, infos, count, made):
        device.pipelines[handle] = Pipeline(_shader(device, info.stage))


@after("vkCreateGraphicsPipelines")
def create_graphics(device: Device, _: int, __: int, count: Unsigned, infos: int, ___: int, made: int) -> None:
    driver = device.driver
    for handle, info in _made(device, abi.GraphicsPipelineCreateInfo, infos, count, made):
        stages = {each.stage: each for each in driver.loads(abi.StageCreateInfo, info.pStages, info.stageCount)}
        fragment = stages.get(abi.SHADER_STAGE_FRAGMENT_BIT)
        pipeline = device.pipelines[handle] = Pipeline(_shader(device, fragment) if fragment else None)
        if linked := driver.chained(abi.PipelineLibraries, info):
            for library in driver.handles(linked.pLibraries, linked.libraryCount):
                pipeline.shader = pipeline.shader or device.pipelines[library].shader
        elif pipeline.shader and writes_memory(pipeline.shader.code) and not info.flags & UNUSUAL:
            _take_geometry(device, info, [each for each in stages.values() if each is not fragment], pipeline)


def _made(device: Device, struct: Any, infos: int, count: int, made: int) -> Iterator[tuple[int, Any]]:
    pairs = zip(device.driver.handles(made, count), device.driver.loads(struct, infos, count), strict=True)
    return (pair for pair in pairs if pair[0])


def _take_geometry(device: Device, info: Any, stages: Sequence[Any], pipeline: Pipeline) -> None:
    """Of a whole pipeline, whose state is all in `info`."""
    driver = device.driver
    dynamic = set()
    if info.pDynamicState:
        states = driver.load(abi.DynamicState, info.pDynamicState)
        dynamic = set(driver.peer.load(states.pDynamicStates, f"{states.dynamicStateCount}I"))
    is_discard_fixed = abi.GeometryState.RASTERIZER_DISCARD_ENABLE not in dynamic
    if is_discard_fixed and driver.load(abi.RasterizationState, info.pRasterizationState).rasterizerDiscardEnable:
        pipeline.shader = None
        return
    if dynamic.isdisjoint(VIEWPORTS):
        first = driver.load(abi.ViewportState, info.pViewportState).pViewports
        pipeline.bounds["viewport"] = viewport_corner(driver.load(abi.Viewport, first))
    if dynamic.isdisjoint(SCISSORS):
        first = driver.load(abi.ViewportState, info.pViewportState).pScissors
        pipeline.bounds["scissor"] = rectangle_corner(driver.load(abi.Rect2D, first))
    if not any(writes_memory(_code(device, each)) for each in stages):  # or the twin would do that again
        device.counter = device.counter or FragmentCounter(device)
        with suppress(DriverError):
            pipeline.twin = device.counter.twin(info, stages, dynamic)


def _code(device: Device, stage: Any) -> bytes:
    inline = None if stage.module else device.driver.chained(abi.ShaderModuleCreateInfo, stage)
    return device.driver.bytes_at(inline.pCode, inline.codeSize) if inline else device.modules.get(stage.module, b"")


def _shader(device: Device, stage: Any) -> Shader | None:
    """None for one of wgpu's own."""
    driver, announced = device.driver, device.announced
    if announced.get("is_internal"):
        return None
    values = dict(_constants(device, stage.pSpecializationInfo)) if stage.pSpecializationInfo else {}
    if required := driver.chained(abi.RequiredSubgroupSize, stage):
        values[SUBGROUP_SIZE] = str(required.requiredSubgroupSize)
    if stage.flags & abi.PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT:
        values[SUBGROUPS] = "full"
    if device.robustness:
        values[ROBUSTNESS] = device.robustness
    return Shader(_code(device, stage), driver.peer.read_text(stage.pName), values, announced.get("wgsl"))


def _constants(device: Device, address: int) -> Iterator[tuple[str, str]]:
    info = device.driver.load(abi.SpecializationInfo, address)
    data = device.driver.bytes_at(info.pData, info.dataSize)
    for entry in device.driver.loads(abi.SpecializationMapEntry, info.pMapEntries, info.mapEntryCount):
        yield BY_ID.format(entry.constantID), str(int.from_bytes(data[entry.offset :][: entry.size], "little"))
