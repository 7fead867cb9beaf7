"""Draws with the transparency's shaders on Vulkan, from glslang's SPIR-V."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import vulkan as vk

from warpsafe.device.apis.vulkan_compute import MAPPABLE, STORAGE, ComputeQueue, chips
from warpsafe.include import FOLDER

STAGES = {
    ".vert": vk.VK_SHADER_STAGE_VERTEX_BIT,
    ".frag": vk.VK_SHADER_STAGE_FRAGMENT_BIT,
    ".comp": vk.VK_SHADER_STAGE_COMPUTE_BIT,
}
GRAPHICS, COMPUTE = vk.VK_PIPELINE_BIND_POINT_GRAPHICS, vk.VK_PIPELINE_BIND_POINT_COMPUTE


def spirv_of(path):
    source = path.read_text().replace("\n", "\n#extension GL_GOOGLE_include_directive : require\n", 1)
    with tempfile.TemporaryDirectory() as folder:
        module = Path(folder, "shader.spv")
        command = ["glslangValidator", "-V", "--stdin", "-S", path.suffix[1:], f"-I{FOLDER}", f"-I{path.parent}"]
        done = subprocess.run([*command, "-o", module], input=source, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
        return module.read_bytes()


class Painter(ComputeQueue):
    def __init__(self, device_name):
        named = [chip for chip in chips((1, 1)) if device_name in chip.name]
        if not named:
            raise LookupError(f"no Vulkan device is named {device_name}")
        super().__init__(named[0], fragmentStoresAndAtomics=True)

    def paint(self, folder, scene, arrays):
        """The final words of the arrays, which are the buffers at bindings 0, 1 and so on."""
        buffers, memories = zip(*(self._mapped_buffer(array.nbytes) for array in arrays), strict=True)
        for memory, array in zip(memories, arrays, strict=True):
            memory[:] = array.tobytes()
        layout, sets = self._bind(buffers)
        area = vk.VkRect2D(extent=vk.VkExtent2D(scene.width, scene.height))
        render_pass = self._create("RenderPass", pSubpasses=[vk.VkSubpassDescription(pipelineBindPoint=GRAPHICS)])
        frame = self._create("Framebuffer", renderPass=render_pass, width=scene.width, height=scene.height, layers=1)
        stages = [self._stage(folder / name) for name in ("discs.vert", "gather.frag", "blend.comp")]
        gather = self._graphics(stages[:2], layout, render_pass, area)
        wanted = vk.VkComputePipelineCreateInfo(stage=stages[2], layout=layout)
        blend = vk.vkCreateComputePipelines(self._device, None, 1, [wanted], None)[0]

        wanted = vk.VkCommandBufferAllocateInfo(commandPool=self._create("CommandPool"), commandBufferCount=1)
        allocated = vk.vkAllocateCommandBuffers(self._device, wanted)
        commands = allocated[0]
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        for point, pipeline in ((GRAPHICS, gather), (COMPUTE, blend)):
            vk.vkCmdBindPipeline(commands, point, pipeline)
            vk.vkCmdBindDescriptorSets(commands, point, layout, 0, 1, sets, 0, None)
        begin = vk.VkRenderPassBeginInfo(renderPass=render_pass, framebuffer=frame, renderArea=area)
        vk.vkCmdBeginRenderPass(commands, begin, vk.VK_SUBPASS_CONTENTS_INLINE)
        vk.vkCmdDraw(commands, 6 * len(scene.discs), 1, 0, 0)
        vk.vkCmdEndRenderPass(commands)
        every, access = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, vk.VK_ACCESS_MEMORY_WRITE_BIT
        barrier = vk.VkMemoryBarrier(srcAccessMask=access, dstAccessMask=access | vk.VK_ACCESS_MEMORY_READ_BIT)
        vk.vkCmdPipelineBarrier(commands, every, every, 0, 1, [barrier], 0, None, 0, None)
        vk.vkCmdDispatch(commands, -(-scene.width // 8), -(-scene.height // 8), 1)
        vk.vkEndCommandBuffer(commands)
        queue = vk.vkGetDeviceQueue(self._device, 0, 0)
        vk.vkQueueSubmit(queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], None)
        vk.vkQueueWaitIdle(queue)
        return [np.frombuffer(memory, np.uint32).copy() for memory in memories]

    def _mapped_buffer(self, size):
        handle, memory = self._buffer(size, MAPPABLE)
        return handle, vk.vkMapMemory(self._device, memory, 0, size, 0)

    def _stage(self, path):
        code = spirv_of(path)
        module = self._create("ShaderModule", codeSize=len(code), pCode=code)
        return vk.VkPipelineShaderStageCreateInfo(stage=STAGES[path.suffix], module=module, pName="main")

    def _bind(self, buffers):
        kind = {"descriptorType": STORAGE, "descriptorCount": 1}
        bindings = [
            vk.VkDescriptorSetLayoutBinding(binding=binding, stageFlags=vk.VK_SHADER_STAGE_ALL, **kind)
            for binding in range(len(buffers))
        ]
        set_layout = self._create("DescriptorSetLayout", pBindings=bindings)
        pool = self._create("DescriptorPool", maxSets=1, pPoolSizes=[vk.VkDescriptorPoolSize(STORAGE, len(buffers))])
        wanted = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[set_layout])
        sets = vk.vkAllocateDescriptorSets(self._device, wanted)
        for binding, buffer in enumerate(buffers):
            whole = [vk.VkDescriptorBufferInfo(buffer=buffer, range=(1 << 64) - 1)]
            write = vk.VkWriteDescriptorSet(dstSet=sets[0], dstBinding=binding, pBufferInfo=whole, **kind)
            vk.vkUpdateDescriptorSets(self._device, 1, [write], 0, None)
        return self._create("PipelineLayout", pSetLayouts=[set_layout]), sets

    def _graphics(self, stages, layout, render_pass, area):
        viewport = vk.VkViewport(0, 0, area.extent.width, area.extent.height, 0, 1)
        states = {
            "pVertexInputState": vk.VkPipelineVertexInputStateCreateInfo(),
            "pInputAssemblyState": vk.VkPipelineInputAssemblyStateCreateInfo(
                topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
            ),
            "pViewportState": vk.VkPipelineViewportStateCreateInfo(pViewports=[viewport], pScissors=[area]),
            "pRasterizationState": vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1),
            "pMultisampleState": vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
        }
        wanted = vk.VkGraphicsPipelineCreateInfo(pStages=stages, layout=layout, renderPass=render_pass, **states)
        return vk.vkCreateGraphicsPipelines(self._device, None, 1, [wanted], None)[0]
