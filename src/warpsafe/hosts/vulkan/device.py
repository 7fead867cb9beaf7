"""What the layer knows of one device: its objects, by their handles."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from warpsafe.hosts.vulkan import abi

if TYPE_CHECKING:
    from warpsafe.hosts.shim.peer import ShimCall
    from warpsafe.hosts.vulkan.commands import Recording
    from warpsafe.hosts.vulkan.descriptors import DescriptorSet, SetLayout, Template
    from warpsafe.hosts.vulkan.driver import Driver
    from warpsafe.hosts.vulkan.launches import Launcher
    from warpsafe.hosts.vulkan.overdraw import FragmentCounter
    from warpsafe.hosts.vulkan.pipelines import Pipeline
    from warpsafe.hosts.vulkan.queues import VulkanQueue
    from warpsafe.hosts.vulkan.resources import BufferView, DeviceMemory, ImageView, VulkanBuffer, VulkanImage

ROOM_FOR_PROPERTIES = 1024  # bytes; the driver fills more than `abi` describes


@dataclass
class Device:
    driver: Driver
    launcher: Launcher
    robustness: str  # see `spirv.pipeline`
    call: ShimCall  # the one that is being answered
    words: tuple[int, ...] = ()  # its arguments
    announced: dict[str, Any] = field(default_factory=dict)  # what wgpu's hooks say of the call

    memories: dict[int, DeviceMemory] = field(default_factory=dict)
    buffers: dict[int, VulkanBuffer] = field(default_factory=dict)
    buffer_views: dict[int, BufferView] = field(default_factory=dict)
    images: dict[int, VulkanImage] = field(default_factory=dict)
    image_views: dict[int, ImageView] = field(default_factory=dict)
    samplers: dict[int, str | None] = field(default_factory=dict)
    set_layouts: dict[int, SetLayout] = field(default_factory=dict)
    pipeline_layouts: dict[int, list[SetLayout]] = field(default_factory=dict)
    sets: dict[int, DescriptorSet] = field(default_factory=dict)
    templates: dict[int, Template] = field(default_factory=dict)
    modules: dict[int, bytes] = field(default_factory=dict)
    pipelines: dict[int, Pipeline] = field(default_factory=dict)
    recordings: dict[int, Recording] = field(default_factory=dict)
    queues: dict[int, VulkanQueue] = field(default_factory=dict)
    timelines: dict[int, float] = field(default_factory=dict)  # the value that each is sure to reach
    counter: FragmentCounter | None = None  # once a pipeline needs one

    def refuse(self, message: str) -> None:
        self.launcher.refuse(self.call, message)

    @cached_property
    def subgroup_size(self) -> int:
        """Ask only once a shader has used subgroups, which takes Vulkan 1.1."""
        driver = self.driver
        answer = driver.place(bytes(abi.SubgroupProperties()).ljust(ROOM_FOR_PROPERTIES, b"\0"))
        question = bytes(abi.PhysicalDeviceProperties2(pNext=answer)).ljust(ROOM_FOR_PROPERTIES, b"\0")
        driver.call_on_chip("vkGetPhysicalDeviceProperties2", question)
        return int(driver.load(abi.SubgroupProperties, answer).subgroupSize)

    def back_with_memory(self, kind: str, handle: int, needed: int = 0, welcome: int = 0) -> int:
        """For a `VulkanBuffer` or an `VulkanImage` of the layer's own. The last two are properties of memory."""
        driver, types = self.driver, self._memory_types
        answer = driver.place(abi.MemoryRequirements())
        driver.call(f"vkGet{kind}MemoryRequirements", driver.device, handle, answer)
        needs = driver.load(abi.MemoryRequirements, answer)
        fit = [at for at, flags in enumerate(types) if needs.memoryTypeBits >> at & 1 and flags & needed == needed]
        best = max(fit, key=lambda at: types[at] & welcome)
        wanted = abi.MemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=best)
        memory = driver.make("vkAllocateMemory", wanted, 0)
        driver.require(f"vkBind{kind}Memory", driver.device, handle, memory, 0)
        return memory

    @cached_property
    def _memory_types(self) -> list[int]:
        answer = self.driver.place(abi.MemoryProperties())
        self.driver.call_on_chip("vkGetPhysicalDeviceMemoryProperties", answer)
        memory = self.driver.load(abi.MemoryProperties, answer)
        return [each.propertyFlags for each in memory.memoryTypes[: memory.memoryTypeCount]]
