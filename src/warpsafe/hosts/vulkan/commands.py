"""Records a program's command buffer as several, so that the host can step in before each dispatch and render pass.

Vulkan allows no cut within a render pass, a query or conditional rendering. All the work in one of those is checked
at its start.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from warpsafe.hosts.shim.peer import ShimCall
from warpsafe.hosts.shim.signatures import Unsigned
from warpsafe.hosts.vulkan import abi
from warpsafe.hosts.vulkan.calls import after, before
from warpsafe.hosts.vulkan.descriptors import DescriptorSet
from warpsafe.hosts.vulkan.device import Device
from warpsafe.hosts.vulkan.driver import packed
from warpsafe.hosts.vulkan.overdraw import CountingPass
from warpsafe.hosts.vulkan.pipelines import Corner, Pipeline, Shader
from warpsafe.hosts.vulkan.resources import BufferRange
from warpsafe.hosts.vulkan.state import CommandState

PASS = "render pass"


class BoundSet(NamedTuple):
    set: DescriptorSet  # read at submission, since it may be updated until then
    offsets: dict[tuple[int, int], int]  # the dynamic ones


class Condition(NamedTuple):
    word: BufferRange
    is_inverted: bool


class ShaderWork(NamedTuple):
    """A dispatch or a draw."""

    call: ShimCall
    shader: Shader
    sets: dict[int, BoundSet]
    constants: bytes
    groups: tuple[int, ...] = ()  # of a draw, its frame
    indirect: BufferRange | None = None  # where they will lie
    tally: CountingPass | None = None
    is_draw: bool = False
    follows_barrier: bool = False  # since the work before it
    condition: Condition | None = None
    obstacle: str = ""  # why it cannot be checked


class Transfer(NamedTuple):
    """A copy or fill of buffers."""

    call: ShimCall
    parts: Sequence[tuple[BufferRange, bool]]  # each with whether it is written


@dataclass
class Bound:
    """At one bind point."""

    pipeline: Pipeline | None = None
    sets: dict[int, BoundSet] = field(default_factory=dict)
    constants: bytes = b""


@dataclass
class Segment:
    handle: int
    work: list[ShaderWork] = field(default_factory=list)
    after_work: list[Transfer | None] = field(default_factory=list)  # None stands for a barrier


class Recording:
    """Its first segment is the program's own command buffer."""

    def __init__(self, device: Device, handle: int, pool: int, level: int, flags: int = 0) -> None:
        self.device = device
        self.pool = pool
        self.level = level
        self._flags = flags
        self.segments = [Segment(handle)]
        self.state = CommandState(device.driver)
        self.bound: defaultdict[int, Bound] = defaultdict(Bound)
        self.bounds: dict[str, Corner] = {}  # of draws: the `area`, and the dynamic `viewport` and `scissor`
        self.tallies: list[CountingPass] = []
        self._run: ShaderWork | None = None  # the last draw, while a like one can join it
        self.holds: set[Hashable] = set()  # what is open, and so forbids a cut
        self.obstacle = ""  # why memory at the segment's start is not what the next work finds
        self.is_suspending = False
        self.has_barrier = False  # since the last work
        self.condition: Condition | None = None
        if level and flags & abi.COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT:
            self.holds.add(PASS)

    @property
    def current(self) -> int:
        return self.segments[-1].handle

    def for_command(self) -> int:
        """Where a command goes that may change memory. It must still run if the work before it is left out."""
        self.end_run()
        if not self.holds and self.segments[-1].work:
            self.cut()
        elif self.holds and PASS not in self.holds:
            self.obstacle = self.obstacle or "it follows other commands within a query or conditional rendering"
        return self.current

    def for_transfer(self, transfer: Transfer | None) -> int:
        """With None, for a barrier."""
        commands = self.for_command()
        self.segments[-1].after_work.append(transfer)
        return commands

    def for_work(self) -> int:
        """Where a command goes that needs the state."""
        if not self.holds:
            self.cut()
            self.state.restore(self.current)
        return self.current

    def stop_cutting(self, command: str) -> int:
        """For one whose state a cut would lose. The rest is recorded as the program gives it."""
        self.end_run()
        self.for_work()
        self.holds.add(command)
        self.obstacle = f"it follows {command}, which the layer does not know"
        return self.current

    def add(self, work: ShaderWork) -> None:
        work = work._replace(obstacle=work.obstacle or self.obstacle, condition=work.condition or self.condition)
        self.segments[-1].work.append(work._replace(follows_barrier=work.follows_barrier or self.has_barrier))
        self.has_barrier = False

    def add_draw(self, draw: ShaderWork, twin: int, words: Sequence[int]) -> None:
        """Draws in a row that differ only in their geometry are one piece of work, since nothing orders them."""
        device = self.device
        if not (self._run and twin and self._run._replace(call=draw.call, tally=None) == draw):
            self.end_run()
            can_count = twin and not self.obstacle
            tally = device.counter.begin(self.pool, draw.groups) if device.counter and can_count else None
            draw = draw._replace(tally=tally)
            self.add(draw)
            if tally:
                self.tallies.append(tally)
            self._run = draw if tally else None
        if self._run:
            commands = self.tallies[-1].commands
            self.state.restore(commands)
            device.driver.call("vkCmdBindPipeline", commands, abi.PIPELINE_BIND_POINT_GRAPHICS, twin)
            device.driver.call(device.call.name, commands, *words)

    def end_run(self) -> None:
        if self._run and self.device.counter:
            self.device.counter.end(self.tallies[-1])
        self._run = None

    def cut(self) -> None:
        driver = self.device.driver
        driver.require("vkEndCommandBuffer", self.current)
        self.segments.append(Segment(driver.command_buffer(self.pool, self.level)))
        begin = abi.CommandBufferBeginInfo(flags=self._flags, pInheritanceInfo=driver.place(abi.InheritanceInfo()))
        driver.require("vkBeginCommandBuffer", self.current, begin)
        self.obstacle = ""

    def free(self) -> None:
        """All but the program's own."""
        if added := [*(each.handle for each in self.segments[1:]), *(each.commands for each in self.tallies)]:
            driver = self.device.driver
            driver.call("vkFreeCommandBuffers", driver.device, self.pool, len(added), packed(added))


@after("vkAllocateCommandBuffers")
def allocate(device: Device, _: int, address: int, made: int) -> None:
    info = device.driver.load(abi.CommandBufferAllocateInfo, address)
    for handle in device.driver.handles(made, info.commandBufferCount):
        device.recordings[handle] = Recording(device, handle, info.commandPool, info.level)


@before("vkFreeCommandBuffers")
def free(device: Device, _: int, __: int, count: Unsigned, handles: int) -> None:
    for handle in filter(None, device.driver.handles(handles, count)):
        device.recordings.pop(handle).free()


@before("vkDestroyCommandPool")
def destroy_pool(device: Device, _: int, pool: int) -> None:
    device.recordings = {handle: each for handle, each in device.recordings.items() if each.pool != pool}


@before("vkBeginCommandBuffer")
def begin(device: Device, handle: int, address: int) -> None:
    old = device.recordings[handle]
    flags = device.driver.load(abi.CommandBufferBeginInfo, address).flags
    old.free()
    device.recordings[handle] = Recording(device, handle, old.pool, old.level, flags)


@before("vkEndCommandBuffer")
def end(device: Device, handle: int) -> int:
    device.recordings[handle].end_run()
    return device.recordings[handle].current
