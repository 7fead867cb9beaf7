"""The calls that it takes to run a compute shader with one buffer on Vulkan."""

from typing import Any, NamedTuple

import numpy as np
import vulkan as vk

from warpsafe.device.apis.base import Words

BINDINGS = (0, 1)  # the buffer is at both, so that a shader can declare it in two ways
STORAGE, COMPUTE = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, vk.VK_SHADER_STAGE_COMPUTE_BIT
MAPPABLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
USES = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
# MoltenVK is hidden from a program that does not ask for the first, and then requires the second.
PORTABILITY, PORTABLE_SUBSET = "VK_KHR_portability_enumeration", "VK_KHR_portability_subset"


class PhysicalGpu(NamedTuple):
    handle: Any
    name: str
    driver: str
    version: tuple[int, int]
    max_group_size: int
    max_shared_bytes: int
    can_vote: bool


class DeviceBuffer(NamedTuple):
    handle: Any
    memory: Any


def chips(version: tuple[int, int]) -> list[PhysicalGpu]:
    """`version` is the newest that the caller uses."""
    extensions = _if_offered(PORTABILITY, vk.vkEnumerateInstanceExtensionProperties(None))
    wanted = vk.VkInstanceCreateInfo(
        flags=vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if extensions else 0,
        pApplicationInfo=vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(*version, 0)),
        ppEnabledExtensionNames=extensions,
    )
    return [_describe(handle) for handle in vk.vkEnumeratePhysicalDevices(vk.vkCreateInstance(wanted, None))]


def _if_offered(name: str, extensions: Any) -> list[str]:
    return [name] if any(each.extensionName == name for each in extensions) else []


def _describe(handle: Any) -> PhysicalGpu:
    basic = vk.vkGetPhysicalDeviceProperties(handle)
    version, limits = (vk.VK_VERSION_MAJOR(basic.apiVersion), vk.VK_VERSION_MINOR(basic.apiVersion)), basic.limits
    subgroups, driver = vk.VkPhysicalDeviceSubgroupProperties(), vk.VkPhysicalDeviceDriverProperties()
    for since, answer in (((1, 1), subgroups), ((1, 2), driver)):
        if version >= since:
            vk.vkGetPhysicalDeviceProperties2(handle, vk.VkPhysicalDeviceProperties2(pNext=answer))
    named = b" ".join(map(vk.ffi.string, (driver.driverName, driver.driverInfo))).decode(errors="replace")
    return PhysicalGpu(
        handle,
        name=basic.deviceName,
        driver=named.strip() or f"version {basic.driverVersion:#x}",
        version=version,
        max_group_size=min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]),
        max_shared_bytes=limits.maxComputeSharedMemorySize,
        can_vote=bool(subgroups.supportedOperations & vk.VK_SUBGROUP_FEATURE_VOTE_BIT),
    )


class ComputeQueue:
    """`features` are fields of VkPhysicalDeviceFeatures. Only the buffers are freed before the process ends."""

    def __init__(self, chip: PhysicalGpu, **features: bool) -> None:
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(chip.handle)
        family = next(index for index, each in enumerate(families) if each.queueFlags & vk.VK_QUEUE_COMPUTE_BIT)
        extensions = vk.vkEnumerateDeviceExtensionProperties(chip.handle, None)
        wanted = vk.VkDeviceCreateInfo(
            pQueueCreateInfos=[vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[1.0])],
            ppEnabledExtensionNames=_if_offered(PORTABLE_SUBSET, extensions),
            pEnabledFeatures=vk.VkPhysicalDeviceFeatures(**features),
        )
        self._device = vk.vkCreateDevice(chip.handle, wanted, None)
        self._queue = vk.vkGetDeviceQueue(self._device, family, 0)
        self._memories = vk.vkGetPhysicalDeviceMemoryProperties(chip.handle)
        self._command_pool = self._create("CommandPool", queueFamilyIndex=family)
        commands = vk.VkCommandBufferAllocateInfo(commandPool=self._command_pool, commandBufferCount=1)
        self._commands = vk.vkAllocateCommandBuffers(self._device, commands)
        self._layout, self._sets = self._descriptors()
        self._buffers: list[DeviceBuffer] = []  # one that the host can map, and one that is fast for the device
        self._mapped = np.zeros(0, np.uint32)

    def pipeline(self, spirv: bytes) -> Any:
        module = self._create("ShaderModule", codeSize=len(spirv), pCode=spirv)
        stage = vk.VkPipelineShaderStageCreateInfo(stage=COMPUTE, module=module, pName="main")
        wanted = vk.VkComputePipelineCreateInfo(stage=stage, layout=self._layout)
        return vk.vkCreateComputePipelines(self._device, None, 1, [wanted], None)[0]

    def launch(self, pipeline: Any, words: Words, groups: int) -> Words:
        if len(words) > len(self._mapped):
            self._allocate(words.nbytes)
        self._mapped[: len(words)] = words
        self._record(pipeline, words.nbytes, groups)
        vk.vkQueueSubmit(self._queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[self._commands[0]])], None)
        vk.vkQueueWaitIdle(self._queue)
        return self._mapped[: len(words)].copy()

    def _create(self, kind: str, **fields: Any) -> Any:
        return getattr(vk, f"vkCreate{kind}")(self._device, getattr(vk, f"Vk{kind}CreateInfo")(**fields), None)

    def _descriptors(self) -> tuple[Any, Any]:
        bindings = [
            vk.VkDescriptorSetLayoutBinding(binding=each, descriptorType=STORAGE, descriptorCount=1, stageFlags=COMPUTE)
            for each in BINDINGS
        ]
        set_layout = self._create("DescriptorSetLayout", pBindings=bindings)
        sizes = [vk.VkDescriptorPoolSize(type=STORAGE, descriptorCount=len(BINDINGS))]
        pool = self._create("DescriptorPool", maxSets=1, pPoolSizes=sizes)
        wanted = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[set_layout])
        layout = self._create("PipelineLayout", pSetLayouts=[set_layout])
        return layout, vk.vkAllocateDescriptorSets(self._device, wanted)

    def _allocate(self, size: int) -> None:
        self._mapped = np.zeros(0, np.uint32)
        while self._buffers:
            old = self._buffers.pop()
            vk.vkDestroyBuffer(self._device, old.handle, None)
            vk.vkFreeMemory(self._device, old.memory, None)
        self._buffers = [self._buffer(size, MAPPABLE), self._buffer(size, vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)]
        mappable, fast = self._buffers
        self._mapped = np.frombuffer(vk.vkMapMemory(self._device, mappable.memory, 0, size, 0), np.uint32)
        whole = [vk.VkDescriptorBufferInfo(buffer=fast.handle, range=size)]
        for binding in BINDINGS:
            write = vk.VkWriteDescriptorSet(
                dstSet=self._sets[0], dstBinding=binding, descriptorCount=1, descriptorType=STORAGE, pBufferInfo=whole
            )
            vk.vkUpdateDescriptorSets(self._device, 1, [write], 0, None)

    def _buffer(self, size: int, properties: int) -> DeviceBuffer:
        handle = self._create("Buffer", size=size, usage=USES)
        needs = vk.vkGetBufferMemoryRequirements(self._device, handle)
        allowed = (index for index in range(self._memories.memoryTypeCount) if needs.memoryTypeBits >> index & 1)
        kind = next(index for index in allowed if not properties & ~self._memories.memoryTypes[index].propertyFlags)
        wanted = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=kind)
        memory = vk.vkAllocateMemory(self._device, wanted, None)
        vk.vkBindBufferMemory(self._device, handle, memory, 0)
        return DeviceBuffer(handle, memory)

    def _record(self, pipeline: Any, size: int, groups: int) -> None:
        commands, point = self._commands[0], vk.VK_PIPELINE_BIND_POINT_COMPUTE
        mappable, fast = (each.handle for each in self._buffers)
        everything = [vk.VkBufferCopy(size=size)]
        vk.vkResetCommandPool(self._device, self._command_pool, 0)
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        vk.vkCmdCopyBuffer(commands, mappable, fast, 1, everything)
        _wait_for_writes(commands)
        vk.vkCmdBindPipeline(commands, point, pipeline)
        vk.vkCmdBindDescriptorSets(commands, point, self._layout, 0, 1, self._sets, 0, None)
        vk.vkCmdDispatch(commands, groups, 1, 1)
        _wait_for_writes(commands)
        vk.vkCmdCopyBuffer(commands, fast, mappable, 1, everything)
        _wait_for_writes(commands)
        vk.vkEndCommandBuffer(commands)


def _wait_for_writes(commands: Any) -> None:
    """Whatever comes next, on the device or the host, sees them."""
    writes, stages = vk.VK_ACCESS_MEMORY_WRITE_BIT, vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
    barrier = vk.VkMemoryBarrier(srcAccessMask=writes, dstAccessMask=writes | vk.VK_ACCESS_MEMORY_READ_BIT)
    vk.vkCmdPipelineBarrier(commands, stages, stages | vk.VK_PIPELINE_STAGE_HOST_BIT, 0, 1, [barrier], 0, None, 0, None)
