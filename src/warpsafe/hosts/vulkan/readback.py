"""Copies a device's memory to the host, on the queue that is about to use it. Everything before that has ended."""

from math import prod

import numpy as np

from warpsafe.hosts.vulkan import abi, formats
from warpsafe.hosts.vulkan.device import Device
from warpsafe.hosts.vulkan.driver import Driver, packed
from warpsafe.hosts.vulkan.resources import BufferRange, ImageView
from warpsafe.launch.memory import Bytes

LEAST_STAGING_BYTES = 1 << 20
MAPPABLE = abi.MEMORY_PROPERTY_HOST_VISIBLE_BIT | abi.MEMORY_PROPERTY_HOST_COHERENT_BIT
ANY_ACCESS = abi.ACCESS_MEMORY_READ_BIT | abi.ACCESS_MEMORY_WRITE_BIT
ALL_COMMANDS = abi.PIPELINE_STAGE_ALL_COMMANDS_BIT
TEXEL_ALIGNMENT = 4  # a copy starts at a multiple of this, and of the texel's size


def full_barrier(driver: Driver, commands: int) -> None:
    stages = ALL_COMMANDS | abi.PIPELINE_STAGE_HOST_BIT
    access = ANY_ACCESS | abi.ACCESS_HOST_READ_BIT
    barrier = abi.MemoryBarrier(srcAccessMask=abi.ACCESS_MEMORY_WRITE_BIT, dstAccessMask=access)
    driver.call("vkCmdPipelineBarrier", commands, ALL_COMMANDS, stages, 0, 1, barrier, 0, 0, 0, 0)


class Readback:
    def __init__(self, device: Device, queue: int, family: int) -> None:
        self._device = device
        self._driver = device.driver
        self._queue = queue
        flags = abi.COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT
        self._pool = self._driver.make(
            "vkCreateCommandPool", abi.CommandPoolCreateInfo(flags=flags, queueFamilyIndex=family), 0
        )
        self._commands = self._driver.command_buffer(self._pool, 0)
        self._buffer = self._memory = self._mapped = self._size = 0

    def close(self) -> None:
        self._drop_staging()
        self._driver.call("vkDestroyCommandPool", self._driver.device, self._pool, 0)

    def run(self, commands: int) -> None:
        batch = abi.SubmitInfo(commandBufferCount=1, pCommandBuffers=self._driver.place(packed([commands])))
        self._driver.require("vkQueueSubmit", self._queue, 1, batch, 0)
        self._driver.require("vkQueueWaitIdle", self._queue)

    def of_buffer(self, part: BufferRange) -> Bytes:
        if not part.size:
            return np.zeros(0, np.uint8)
        self._begin(part.size)
        region = abi.BufferCopy(srcOffset=part.offset, size=part.size)
        self._driver.call("vkCmdCopyBuffer", self._commands, part.buffer.handle, self._buffer, 1, region)
        return self._finish(part.size)

    def of_image(self, view: ImageView, layout: int, texel_bytes: int) -> Bytes:
        """Level after level, tightly packed. `layout` is the one in which the shader will find it."""
        regions = []
        pieces = []
        end = 0
        for level in view.levels:
            sides = view.image.sides(level)
            start = end + -end % (TEXEL_ALIGNMENT * texel_bytes)
            end = start + prod(sides) * len(view.layers) * texel_bytes
            part = view.aspect, level, view.layers[0], len(view.layers)
            regions.append(abi.BufferImageCopy(bufferOffset=start, imageSubresource=part, imageExtent=tuple(sides)))
            pieces.append(slice(start, end))
        copied = layout if layout == abi.IMAGE_LAYOUT_GENERAL else abi.IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL
        self._begin(end)
        self._change_layout(view, layout, copied)
        image = view.image.handle
        self._driver.call("vkCmdCopyImageToBuffer", self._commands, image, copied, self._buffer, len(regions), regions)
        self._change_layout(view, copied, layout)
        data = self._finish(end)
        return np.concatenate([data[each] for each in pieces])

    def _change_layout(self, view: ImageView, old: int, new: int) -> None:
        part = abi.ImageSubresourceRange(
            aspectMask=formats.all_aspects(view.image.info.format),
            baseMipLevel=view.levels[0],
            levelCount=len(view.levels),
            baseArrayLayer=view.layers[0],
            layerCount=len(view.layers),
        )
        barrier = abi.ImageMemoryBarrier(oldLayout=old, newLayout=new, image=view.image.handle, subresourceRange=part)
        barrier.srcAccessMask = barrier.dstAccessMask = ANY_ACCESS
        barrier.srcQueueFamilyIndex = barrier.dstQueueFamilyIndex = abi.REMAINING
        self._driver.call("vkCmdPipelineBarrier", self._commands, ALL_COMMANDS, ALL_COMMANDS, 0, 0, 0, 0, 0, 1, barrier)

    def _begin(self, size: int) -> None:
        if size > self._size:
            self._make_staging(max(size, LEAST_STAGING_BYTES))
        self._driver.require("vkBeginCommandBuffer", self._commands, abi.CommandBufferBeginInfo())
        full_barrier(self._driver, self._commands)

    def _finish(self, size: int) -> Bytes:
        full_barrier(self._driver, self._commands)
        self._driver.require("vkEndCommandBuffer", self._commands)
        self.run(self._commands)
        return self._driver.peer.read(self._mapped, size)

    def _make_staging(self, size: int) -> None:
        driver = self._driver
        self._drop_staging()
        wanted = abi.BufferCreateInfo(size=size, usage=abi.BUFFER_USAGE_TRANSFER_DST_BIT)
        self._buffer = driver.make("vkCreateBuffer", wanted, 0)
        cached = abi.MEMORY_PROPERTY_HOST_CACHED_BIT
        self._memory = self._device.back_with_memory("Buffer", self._buffer, MAPPABLE, cached)
        self._mapped = driver.make("vkMapMemory", self._memory, 0, abi.WHOLE_SIZE, 0)
        self._size = size

    def _drop_staging(self) -> None:
        self._driver.call("vkDestroyBuffer", self._driver.device, self._buffer, 0)
        self._driver.call("vkFreeMemory", self._driver.device, self._memory, 0)
        self._buffer = self._memory = self._size = 0
