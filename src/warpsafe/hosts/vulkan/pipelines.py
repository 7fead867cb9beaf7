"""Shader modules and pipelines. Of a graphics pipeline only the fragment shader counts, and where it may draw."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from warpsafe.frontends.spirv.pipeline import ROBUSTNESS, SUBGROUP_SIZE, SUBGROUPS
from warpsafe.frontends.spirv.specialization import BY_ID
from warpsafe.hosts.shim.signatures import Unsigned
from warpsafe.hosts.vulkan import abi
from warpsafe.hosts.vulkan.calls import after, before
from warpsafe.hosts.vulkan.device import Device

Corner = tuple[int, int]  # the one opposite the origin

VIEWPORTS = (abi.DYNAMIC_STATE_VIEWPORT, abi.DYNAMIC_STATE_VIEWPORT_WITH_COUNT)
SCISSORS = (abi.DYNAMIC_STATE_SCISSOR, abi.DYNAMIC_STATE_SCISSOR_WITH_COUNT)
OF_VERTEX_AND_FRAGMENT = 0x1 | abi.SHADER_STAGE_FRAGMENT_BIT


@dataclass(frozen=True, eq=False)
class Shader:
    code: bytes  # empty where the program gave only an identifier
    entry: str
    values: dict[str, str]
    wgsl: dict[str, Any] | None  # what wgpu compiled it from; see `webgpu`


@dataclass
class Pipeline:
    shader: Shader | None
    topology: int | None = None  # None where it is dynamic, or not known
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
    device.pipelines.pop(handle, None)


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
        if sum(stages) == OF_VERTEX_AND_FRAGMENT:  # in any other, the pointers below may be left unset
            _read_fixed_state(device, info, pipeline)


def _made(device: Device, struct: Any, infos: int, count: int, made: int) -> Iterator[tuple[int, Any]]:
    pairs = zip(device.driver.handles(made, count), device.driver.loads(struct, infos, count), strict=True)
    return (pair for pair in pairs if pair[0])


def _read_fixed_state(device: Device, info: Any, pipeline: Pipeline) -> None:
    driver, dynamic = device.driver, set()
    if info.pDynamicState:
        states = driver.load(abi.DynamicState, info.pDynamicState)
        dynamic = set(driver.peer.load(states.pDynamicStates, f"{states.dynamicStateCount}I"))
    if info.pInputAssemblyState and abi.DYNAMIC_STATE_PRIMITIVE_TOPOLOGY not in dynamic:
        pipeline.topology = driver.load(abi.InputAssemblyState, info.pInputAssemblyState).topology
    if not (info.pViewportState and info.pRasterizationState):
        return
    if not driver.load(abi.RasterizationState, info.pRasterizationState).rasterizerDiscardEnable:
        state = driver.load(abi.ViewportState, info.pViewportState)
        if dynamic.isdisjoint(VIEWPORTS):
            pipeline.bounds["viewport"] = viewport_corner(driver.load(abi.Viewport, state.pViewports))
        if dynamic.isdisjoint(SCISSORS):
            pipeline.bounds["scissor"] = rectangle_corner(driver.load(abi.Rect2D, state.pScissors))


def _shader(device: Device, stage: Any) -> Shader | None:
    """None for one of wgpu's own."""
    driver, announced = device.driver, device.announced
    if announced.get("is_internal"):
        return None
    inline = None if stage.module else driver.chained(abi.ShaderModuleCreateInfo, stage)
    code = driver.bytes_at(inline.pCode, inline.codeSize) if inline else device.modules.get(stage.module, b"")
    values = dict(_constants(device, stage.pSpecializationInfo)) if stage.pSpecializationInfo else {}
    if required := driver.chained(abi.RequiredSubgroupSize, stage):
        values[SUBGROUP_SIZE] = str(required.requiredSubgroupSize)
    if stage.flags & abi.PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT:
        values[SUBGROUPS] = "full"
    if device.robustness:
        values[ROBUSTNESS] = device.robustness
    return Shader(code, driver.peer.read_text(stage.pName), values, announced.get("wgsl"))


def _constants(device: Device, address: int) -> Iterator[tuple[str, str]]:
    info = device.driver.load(abi.SpecializationInfo, address)
    data = device.driver.bytes_at(info.pData, info.dataSize)
    for entry in device.driver.loads(abi.SpecializationMapEntry, info.pMapEntries, info.mapEntryCount):
        yield BY_ID.format(entry.constantID), str(int.from_bytes(data[entry.offset :][: entry.size], "little"))
