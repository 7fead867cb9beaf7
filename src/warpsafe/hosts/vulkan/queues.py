"""Submits command buffers one segment at a time, and has the work in each checked before it goes.

That waits for the queue. So a batch is held back while it waits for a timeline value that nothing submitted will give.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from warpsafe.hosts.shim.signatures import Unsigned
from warpsafe.hosts.vulkan import abi
from warpsafe.hosts.vulkan.calls import ASK_AGAIN, after, before, instead
from warpsafe.hosts.vulkan.commands import Segment
from warpsafe.hosts.vulkan.device import Device
from warpsafe.hosts.vulkan.driver import packed
from warpsafe.hosts.vulkan.readback import Readback

Values = Sequence[tuple[int, int]]  # semaphores, each with a value that only a timeline minds


class Batch(NamedTuple):
    waits: Values = ()
    segments: Sequence[Segment] = ()
    signals: Values = ()
    fence: int = 0


class VulkanQueue:
    def __init__(self, device: Device, handle: int, family: int) -> None:
        self._device = device
        self._handle = handle
        self._family = family
        self.backlog: deque[Batch] = deque()

    @cached_property
    def _readback(self) -> Readback:
        return Readback(self._device, self._handle, self._family)

    def close(self) -> None:
        if "_readback" in vars(self):
            self._readback.close()

    @property
    def can_advance(self) -> bool:
        timelines = self._device.timelines
        return bool(self.backlog) and all(
            value <= timelines.get(each, math.inf) for each, value in self.backlog[0].waits
        )

    def advance(self) -> None:
        device = self._device
        (waits, segments, signals, fence) = self.backlog.popleft()
        ready: list[int] = []
        for segment in segments:
            if segment.work:
                self._submit(waits, ready, (), 0)
                device.driver.require("vkQueueWaitIdle", self._handle)
                waits = ()
                ready = []
            if device.launcher.admit(device, segment, self._readback):
                ready.append(segment.handle)
        device.launcher.end_batch()
        self._submit(waits, ready, signals, fence)
        for semaphore, value in signals:
            _reach(device, semaphore, value)

    def _submit(self, waits: Values, commands: Sequence[int], signals: Values, fence: int) -> None:
        place = self._device.driver.place
        info = abi.SubmitInfo(
            waitSemaphoreCount=len(waits),
            pWaitSemaphores=place(packed([each for each, _ in waits])),
            pWaitDstStageMask=place(packed([abi.PIPELINE_STAGE_ALL_COMMANDS_BIT] * len(waits), np.uint32)),
            commandBufferCount=len(commands),
            pCommandBuffers=place(packed(commands)),
            signalSemaphoreCount=len(signals),
            pSignalSemaphores=place(packed([each for each, _ in signals])),
        )
        if any(each in self._device.timelines for each, _ in (*waits, *signals)):
            values = abi.TimelineSubmitInfo(
                waitSemaphoreValueCount=len(waits),
                pWaitSemaphoreValues=place(packed([value for _, value in waits])),
                signalSemaphoreValueCount=len(signals),
                pSignalSemaphoreValues=place(packed([value for _, value in signals])),
            )
            info.pNext = place(values)
        self._device.driver.require("vkQueueSubmit", self._handle, 1, info, fence)


def _reach(device: Device, semaphore: int, value: float) -> None:
    if semaphore in device.timelines:
        device.timelines[semaphore] = max(device.timelines[semaphore], value)


def _advance(device: Device) -> None:
    while queue := next((each for each in device.queues.values() if each.can_advance), None):
        queue.advance()


def _enqueue(device: Device, queue: int, batches: Sequence[Batch], fence: int) -> None:
    *earlier, last = batches or [Batch()]
    device.queues[queue].backlog += [*earlier, last._replace(fence=fence)]
    _advance(device)


def _segments(device: Device, commands: Sequence[int]) -> list[Segment]:
    return [segment for each in commands for segment in device.recordings[each].segments]


@instead("vkGetDeviceQueue")
def get_queue(device: Device, handle: int, family: Unsigned, index: Unsigned, made: int) -> None:
    device.driver.call("vkGetDeviceQueue", handle, family, index, made)
    queue = device.driver.handle(made)
    device.queues.setdefault(queue, VulkanQueue(device, queue, family))


@instead("vkGetDeviceQueue2")
def get_queue_by_struct(device: Device, handle: int, info: int, made: int) -> None:
    device.driver.call("vkGetDeviceQueue2", handle, info, made)
    queue = device.driver.handle(made)
    family = device.driver.load(abi.DeviceQueueInfo2, info).queueFamilyIndex
    device.queues.setdefault(queue, VulkanQueue(device, queue, family))


@instead("vkQueueSubmit")
def submit(device: Device, queue: int, count: Unsigned, infos: int, fence: int) -> None:
    driver = device.driver

    def paired(semaphores: int, count: int, values: int, value_count: int) -> Values:
        numbers = [*driver.handles(values, value_count if values else 0), *[0] * count]
        return list(zip(driver.handles(semaphores, count), numbers, strict=False))

    def batch(info: Any) -> Batch:
        extra = driver.chained(abi.TimelineSubmitInfo, info) or abi.TimelineSubmitInfo()
        waits = info.pWaitSemaphores, info.waitSemaphoreCount, extra.pWaitSemaphoreValues, extra.waitSemaphoreValueCount
        values = extra.pSignalSemaphoreValues, extra.signalSemaphoreValueCount
        segments = _segments(device, driver.handles(info.pCommandBuffers, info.commandBufferCount))
        return Batch(paired(*waits), segments, paired(info.pSignalSemaphores, info.signalSemaphoreCount, *values))

    _enqueue(device, queue, [*map(batch, driver.loads(abi.SubmitInfo, infos, count))], fence)


@instead("vkQueueSubmit2")
def submit_by_structs(device: Device, queue: int, count: Unsigned, infos: int, fence: int) -> None:
    driver = device.driver

    def paired(address: int, count: int) -> Values:
        return [(each.semaphore, each.value) for each in driver.loads(abi.SemaphoreSubmitInfo, address, count)]

    def batch(info: Any) -> Batch:
        commands = driver.loads(abi.CommandBufferSubmitInfo, info.pCommandBufferInfos, info.commandBufferInfoCount)
        return Batch(
            paired(info.pWaitSemaphoreInfos, info.waitSemaphoreInfoCount),
            _segments(device, [each.commandBuffer for each in commands]),
            paired(info.pSignalSemaphoreInfos, info.signalSemaphoreInfoCount),
        )

    _enqueue(device, queue, [*map(batch, driver.loads(abi.SubmitInfo2, infos, count))], fence)


@after("vkCreateSemaphore")
def create_semaphore(device: Device, _: int, address: int, __: int, made: int) -> None:
    driver = device.driver
    kind = driver.chained(abi.SemaphoreTypeCreateInfo, driver.load(abi.BaseInStructure, address))
    device.timelines.pop(driver.handle(made), None)
    if kind and kind.semaphoreType == abi.SEMAPHORE_TYPE_TIMELINE:
        device.timelines[driver.handle(made)] = kind.initialValue


@after("vkSignalSemaphore")
def signal(device: Device, _: int, address: int) -> None:
    info = device.driver.load(abi.SemaphoreSignalInfo, address)
    _reach(device, info.semaphore, info.value)
    _advance(device)


@before("vkGetSemaphoreFd", "vkImportSemaphoreFd", "vkQueueBindSparse")
def lose_sight(device: Device) -> None:
    """Signals may now come from where the layer does not look, so the driver is left to wait for them."""
    device.timelines = dict.fromkeys(device.timelines, math.inf)
    _advance(device)


@before("vkQueueWaitIdle")
def wait_for_queue(device: Device, queue: int) -> int:
    return ASK_AGAIN if device.queues[queue].backlog else queue


@before("vkDeviceWaitIdle")
def wait_for_device(device: Device, handle: int) -> int:
    return ASK_AGAIN if any(each.backlog for each in device.queues.values()) else handle


@before("vkDestroyDevice")
def destroy_device(device: Device) -> None:
    for queue in device.queues.values():
        queue.close()
    if device.counter:
        device.counter.close()
