"""What the layer knows of one device: its objects, by their handles."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from warpsafe.hosts.shim.peer import Call
    from warpsafe.hosts.vulkan.commands import Recording
    from warpsafe.hosts.vulkan.descriptors import DescriptorSet, SetLayout, Template
    from warpsafe.hosts.vulkan.driver import Driver
    from warpsafe.hosts.vulkan.launches import Launcher
    from warpsafe.hosts.vulkan.pipelines import Pipeline
    from warpsafe.hosts.vulkan.queues import Queue
    from warpsafe.hosts.vulkan.resources import Buffer, BufferView, Image, ImageView, Memory


@dataclass
class Device:
    driver: Driver
    launcher: Launcher
    call: Call  # the one that is being answered
    memory_types: list[int]  # the properties of each
    robustness: str  # see `spirv.pipeline`
    announced: dict[str, Any] = field(default_factory=dict)  # what wgpu's hooks say of the call

    memories: dict[int, Memory] = field(default_factory=dict)
    buffers: dict[int, Buffer] = field(default_factory=dict)
    buffer_views: dict[int, BufferView] = field(default_factory=dict)
    images: dict[int, Image] = field(default_factory=dict)
    image_views: dict[int, ImageView] = field(default_factory=dict)
    samplers: dict[int, str | None] = field(default_factory=dict)
    set_layouts: dict[int, SetLayout] = field(default_factory=dict)
    pipeline_layouts: dict[int, list[SetLayout]] = field(default_factory=dict)
    sets: dict[int, DescriptorSet] = field(default_factory=dict)
    templates: dict[int, Template] = field(default_factory=dict)
    modules: dict[int, bytes] = field(default_factory=dict)
    pipelines: dict[int, Pipeline] = field(default_factory=dict)
    recordings: dict[int, Recording] = field(default_factory=dict)
    queues: dict[int, Queue] = field(default_factory=dict)
    timelines: dict[int, float] = field(default_factory=dict)  # the value that each is sure to reach

    def refuse(self, message: str) -> None:
        self.launcher.refuse(self.call, message)
