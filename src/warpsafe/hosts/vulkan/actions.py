"""The commands that do work, and those that open and close what no cut may divide."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from warpsafe.hosts.shim.signatures import Unsigned
from warpsafe.hosts.vulkan import abi
from warpsafe.hosts.vulkan.binding import COMPUTE, GRAPHICS
from warpsafe.hosts.vulkan.calls import before, instead
from warpsafe.hosts.vulkan.commands import PASS, Condition, Recording, ShaderWork, Transfer
from warpsafe.hosts.vulkan.device import Device
from warpsafe.hosts.vulkan.driver import packed
from warpsafe.hosts.vulkan.pipelines import rectangle_corner
from warpsafe.hosts.vulkan.resources import BufferRange
from warpsafe.hosts.vulkan.shaders import writes_memory
from warpsafe.hosts.vulkan.state import CommandState

CONDITION = "conditional rendering"
INDIRECT_BYTES, PREDICATE_BYTES = 12, 4
OTHER_DRAWS = """
    Indexed Indirect IndexedIndirect IndirectCount IndexedIndirectCount IndirectByteCount Multi MultiIndexed MeshTasks
    MeshTasksIndirect MeshTasksIndirectCount
""".split()  # noqa: SIM905


@before("vkCmdDispatch")
def dispatch(device: Device, commands: int, x: Unsigned, y: Unsigned, z: Unsigned) -> int:
    return _dispatch(device.recordings[commands], (x, y, z))


@before("vkCmdDispatchIndirect")
def dispatch_indirect(device: Device, commands: int, buffer: int, offset: int) -> int:
    return _dispatch(device.recordings[commands], (), BufferRange(device.buffers[buffer], offset, INDIRECT_BYTES))


@before("vkCmdDispatchBase")
def dispatch_base(
    device: Device, commands: int, a: Unsigned, b: Unsigned, c: Unsigned, x: Unsigned, y: Unsigned, z: Unsigned
) -> int:
    obstacle = "its first workgroup is not 0, which is not modelled" if a or b or c else ""
    return _dispatch(device.recordings[commands], (x, y, z), obstacle=obstacle)


def _dispatch(
    recording: Recording, groups: tuple[int, ...], indirect: BufferRange | None = None, obstacle: str = ""
) -> int:
    segment = recording.for_work()
    bound = recording.bound[COMPUTE]
    if shader := bound.pipeline and bound.pipeline.shader:
        work = ShaderWork(recording.device.call, shader, dict(bound.sets), bound.constants, groups, indirect)
        recording.add(work._replace(obstacle=obstacle))
    if recording.holds:
        recording.for_command()
    return segment


@before(*(f"vkCmdDraw{each}" for each in ("", *OTHER_DRAWS)))
def draw(device: Device, commands: int) -> int:
    recording = device.recordings[commands]
    bound = recording.bound[GRAPHICS]
    if bound.pipeline and (shader := bound.pipeline.shader) and writes_memory(shader.code):
        frame = _least(*(recording.bounds | bound.pipeline.bounds).values())
        work = ShaderWork(device.call, shader, dict(bound.sets), bound.constants, frame, is_draw=True)
        recording.add_draw(work, bound.pipeline.twin, device.words[1:])
    return recording.current


def _least(*corners: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(map(min, zip(*filter(None, corners), strict=True)))


@before("vkCmdBeginRenderPass", "vkCmdBeginRenderPass2")
def begin_pass(device: Device, commands: int, address: int) -> int:
    return _begin_pass(device.recordings[commands], device.driver.load(abi.RenderPassBeginInfo, address).renderArea)


@before("vkCmdBeginRendering")
def begin_rendering(device: Device, commands: int, address: int) -> int:
    recording = device.recordings[commands]
    info = device.driver.load(abi.RenderingInfo, address)
    if info.flags & abi.RENDERING_RESUMING_BIT and PASS not in recording.holds:
        recording.holds.add(PASS)
        recording.obstacle = "its render pass began in another command buffer"
    recording.is_suspending = bool(info.flags & abi.RENDERING_SUSPENDING_BIT)
    return _begin_pass(recording, info.renderArea)


def _begin_pass(recording: Recording, area: Any) -> int:
    recording.bounds["area"] = rectangle_corner(area)
    commands = _hold(recording, PASS)
    recording.segments[-1].after_work.append(None)  # its dependencies may be barriers
    return commands


@before("vkCmdEndRenderPass", "vkCmdEndRenderPass2", "vkCmdEndRendering", "vkCmdEndRendering2")
def end_pass(device: Device, commands: int) -> int:
    recording = device.recordings[commands]
    recording.end_run()
    recording.has_barrier |= not recording.is_suspending
    return recording.current if recording.is_suspending else _release(recording, PASS)


@before(*(f"vkCmd{each}{form}" for each in ("PipelineBarrier", "WaitEvents", "NextSubpass") for form in ("", "2")))
def order(device: Device, commands: int) -> int:
    """Whatever its masks or dependencies, it is taken to order the draws around it."""
    recording = device.recordings[commands]
    recording.has_barrier = True
    return recording.for_transfer(None)


@before("vkCmdCopyBuffer")
def copy(device: Device, commands: int, source: int, target: int, count: Unsigned, regions: int) -> int:
    return _copy(device, commands, source, target, device.driver.loads(abi.BufferCopy, regions, count))


@before("vkCmdCopyBuffer2")
def copy_by_struct(device: Device, commands: int, address: int) -> int:
    info = device.driver.load(abi.CopyBufferInfo2, address)
    regions = device.driver.loads(abi.BufferCopy2, info.pRegions, info.regionCount)
    return _copy(device, commands, info.srcBuffer, info.dstBuffer, regions)


def _copy(device: Device, commands: int, source: int, target: int, regions: Sequence[Any]) -> int:
    parts = [(device.buffers[source].range(each.srcOffset, each.size), False) for each in regions]
    parts += [(device.buffers[target].range(each.dstOffset, each.size), True) for each in regions]
    return device.recordings[commands].for_transfer(Transfer(device.call, parts))


@before("vkCmdFillBuffer", "vkCmdUpdateBuffer")
def fill(device: Device, commands: int, target: int, offset: int, size: int) -> int:
    part = device.buffers[target].range(offset, size)
    return device.recordings[commands].for_transfer(Transfer(device.call, [(part, True)]))


@before("vkCmdBeginQuery", "vkCmdBeginQueryIndexed")
def begin_query(device: Device, commands: int, pool: int, query: Unsigned) -> int:
    return _hold(device.recordings[commands], (pool, query))


@before("vkCmdEndQuery", "vkCmdEndQueryIndexed")
def end_query(device: Device, commands: int, pool: int, query: Unsigned) -> int:
    return _release(device.recordings[commands], (pool, query))


@before("vkCmdBeginConditionalRendering")
def begin_condition(device: Device, commands: int, address: int) -> int:
    recording = device.recordings[commands]
    info = device.driver.load(abi.ConditionalRenderingBeginInfo, address)
    is_inverted = bool(info.flags & abi.CONDITIONAL_RENDERING_INVERTED_BIT_EXT)
    recording.end_run()
    recording.condition = Condition(BufferRange(device.buffers[info.buffer], info.offset, PREDICATE_BYTES), is_inverted)
    return _hold(recording, CONDITION)


@before("vkCmdEndConditionalRendering")
def end_condition(device: Device, commands: int) -> int:
    recording = device.recordings[commands]
    recording.end_run()
    recording.condition = None
    return _release(recording, CONDITION)


def _hold(recording: Recording, what: Hashable) -> int:
    segment = recording.for_work()
    recording.holds.add(what)
    return segment


def _release(recording: Recording, what: Hashable) -> int:
    recording.holds.discard(what)
    return recording.for_command() if recording.holds else recording.current


@before("vkCmdBeginDebugUtilsLabel", "vkCmdEndDebugUtilsLabel", "vkCmdWriteTimestamp", "vkCmdWriteTimestamp2")
def mark(device: Device, commands: int) -> int:
    """These change no memory that a shader can read."""
    recording = device.recordings[commands]
    return recording.current if recording.holds else recording.for_command()


@before("vkCmdTraceRays", "vkCmdTraceRaysIndirect", "vkCmdTraceRaysIndirect2")
def trace_rays(device: Device, commands: int) -> int:
    """Like the other stages that are not modelled, these only need their state."""
    return device.recordings[commands].for_work()


@before("vkCmdExecuteGeneratedCommands", "vkCmdDispatchGraphAMDX")
def execute_generated(device: Device, commands: int) -> int:
    device.refuse(f"what {device.call.name} launches is not checked")
    return device.recordings[commands].for_work()


@instead("vkCmdExecuteCommands")
def execute_commands(device: Device, commands: int, count: Unsigned, handles: int) -> None:
    recording = device.recordings[commands]
    area = recording.bounds.get("area", ())
    for handle in device.driver.handles(handles, count):
        for segment in device.recordings[handle].segments:
            if segment.work and not recording.holds:
                recording.cut()
            target = recording.current if segment.work else recording.for_command()
            device.driver.call("vkCmdExecuteCommands", target, 1, packed([segment.handle]))
            for work in segment.work:
                is_inherited = work.is_draw and PASS in recording.holds
                recording.add(work._replace(groups=_least(work.groups, area)) if is_inherited else work)
            recording.segments[-1].after_work += segment.after_work
        recording.has_barrier |= device.recordings[handle].has_barrier
    recording.state = CommandState(device.driver)  # Vulkan leaves it undefined
