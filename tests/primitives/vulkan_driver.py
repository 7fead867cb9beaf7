"""Runs a compute shader on a Vulkan driver, from glslang's own SPIR-V."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import vulkan as vk

from warpsafe.include import FOLDER

STORAGE, COMPUTE = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, vk.VK_SHADER_STAGE_COMPUTE_BIT
MAPPABLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT


def spirv_of(source):
    with tempfile.TemporaryDirectory() as folder:
        shader, module = Path(folder, "case.comp"), Path(folder, "case.spv")
        shader.write_text(source.replace("\n", "\n#extension GL_GOOGLE_include_directive : require\n", 1))
        command = ["glslangValidator", "--target-env", "vulkan1.1", f"-I{FOLDER}", shader, "-o", module]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
        return module.read_bytes()


class Vulkan:
    """Nothing is freed: it lives for a few small launches."""

    def __init__(self, device_name):
        application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 1, 0))
        instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        chips = vk.vkEnumeratePhysicalDevices(instance)
        chips = [chip for chip in chips if device_name in vk.vkGetPhysicalDeviceProperties(chip).deviceName]
        if not chips:
            raise LookupError(f"no Vulkan device is named {device_name}")
        self.memories = vk.vkGetPhysicalDeviceMemoryProperties(chips[0])
        queues = [vk.VkDeviceQueueCreateInfo(queueFamilyIndex=0, pQueuePriorities=[1.0])]
        features = vk.VkPhysicalDeviceFeatures(shaderFloat64=True, fragmentStoresAndAtomics=True)
        wanted = vk.VkDeviceCreateInfo(pQueueCreateInfos=queues, pEnabledFeatures=features)
        self.device = vk.vkCreateDevice(chips[0], wanted, None)
        binding = vk.VkDescriptorSetLayoutBinding(descriptorType=STORAGE, descriptorCount=1, stageFlags=COMPUTE)
        self.set_layout = self._create("DescriptorSetLayout", pBindings=[binding])
        self.layout = self._create("PipelineLayout", pSetLayouts=[self.set_layout])

    def __call__(self, program):
        words = program.layout.words
        buffer, mapped = self._buffer(words.nbytes)
        mapped[:] = words.tobytes()
        self._dispatch(self._pipeline(spirv_of(program.source())), self._descriptors(buffer), program.groups)
        return np.frombuffer(mapped, np.uint32).copy()

    def _create(self, kind, **fields):
        return getattr(vk, f"vkCreate{kind}")(self.device, getattr(vk, f"Vk{kind}CreateInfo")(**fields), None)

    def _buffer(self, size):
        buffer = self._create("Buffer", size=size, usage=vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)
        needs, kinds = vk.vkGetBufferMemoryRequirements(self.device, buffer), self.memories.memoryTypes
        kind = next(i for i in range(32) if needs.memoryTypeBits >> i & 1 and not MAPPABLE & ~kinds[i].propertyFlags)
        allocation = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=kind)
        memory = vk.vkAllocateMemory(self.device, allocation, None)
        vk.vkBindBufferMemory(self.device, buffer, memory, 0)
        return buffer, vk.vkMapMemory(self.device, memory, 0, size, 0)

    def _pipeline(self, code):
        module = self._create("ShaderModule", codeSize=len(code), pCode=code)
        stage = vk.VkPipelineShaderStageCreateInfo(stage=COMPUTE, module=module, pName="main")
        wanted = vk.VkComputePipelineCreateInfo(stage=stage, layout=self.layout)
        return vk.vkCreateComputePipelines(self.device, None, 1, [wanted], None)[0]

    def _descriptors(self, buffer):
        sizes = [vk.VkDescriptorPoolSize(type=STORAGE, descriptorCount=1)]
        pool = self._create("DescriptorPool", maxSets=1, pPoolSizes=sizes)
        wanted = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[self.set_layout])
        sets = vk.vkAllocateDescriptorSets(self.device, wanted)
        whole = [vk.VkDescriptorBufferInfo(buffer=buffer, range=(1 << 64) - 1)]
        write = vk.VkWriteDescriptorSet(dstSet=sets[0], descriptorCount=1, descriptorType=STORAGE, pBufferInfo=whole)
        vk.vkUpdateDescriptorSets(self.device, 1, [write], 0, None)
        return sets

    def _dispatch(self, pipeline, sets, groups):
        wanted = vk.VkCommandBufferAllocateInfo(commandPool=self._create("CommandPool"), commandBufferCount=1)
        buffers = vk.vkAllocateCommandBuffers(self.device, wanted)
        commands, point = buffers[0], vk.VK_PIPELINE_BIND_POINT_COMPUTE
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        vk.vkCmdBindPipeline(commands, point, pipeline)
        vk.vkCmdBindDescriptorSets(commands, point, self.layout, 0, 1, sets, 0, None)
        vk.vkCmdDispatch(commands, groups, 1, 1)
        vk.vkEndCommandBuffer(commands)
        queue = vk.vkGetDeviceQueue(self.device, 0, 0)
        vk.vkQueueSubmit(queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], None)
        vk.vkQueueWaitIdle(queue)
