"""Counts how many fragments a draw puts on one pixel, so that a pass over the whole frame does not race with itself.

The draw is made once more, with no fragment shader, into a stencil buffer of the layer's own.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from warpsafe.hosts.draws import DrawCoverage
from warpsafe.hosts.vulkan import abi
from warpsafe.hosts.vulkan.device import Device
from warpsafe.hosts.vulkan.driver import packed
from warpsafe.hosts.vulkan.readback import Readback, full_barrier
from warpsafe.hosts.vulkan.resources import ImageView, VulkanImage

LONGEST_SIDE = 4096  # that every device allows
STENCIL_FORMATS = (abi.FORMAT_D24_UNORM_S8_UINT, abi.FORMAT_D32_SFLOAT_S8_UINT)  # every device has one
BOTH_ASPECTS = abi.IMAGE_ASPECT_DEPTH_BIT | abi.IMAGE_ASPECT_STENCIL_BIT
CLEAR_VALUE_BYTES = 16


class StencilTarget(NamedTuple):
    framebuffer: int
    stencil: ImageView


class CountingPass(NamedTuple):
    """A command buffer that counts the fragments of some draws."""

    commands: int
    target: StencilTarget

    def coverage(self, readback: Readback) -> DrawCoverage:
        readback.run(self.commands)
        stencil = self.target.stencil
        counts = readback.of_image(stencil, abi.IMAGE_LAYOUT_GENERAL, 1)
        return DrawCoverage.cropped(0, 0, counts.reshape(-1, stencil.extent[0]))


class FragmentCounter:
    """Of one device. Tallies run one at a time, so those of one size share a target."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._driver = device.driver
        self._targets: dict[tuple[int, ...], StencilTarget] = {}
        self._made: list[tuple[str, int]] = []  # each with the function that ends it

    def close(self) -> None:
        for function, handle in reversed(self._made):
            self._driver.call(function, self._driver.device, handle, 0)

    def twin(self, info: Any, stages: Sequence[Any], dynamic: set[int]) -> int:
        """A pipeline with the geometry of the one that `info` describes. `stages` lack its fragment shader."""
        render_pass, place = self._render_pass, self._driver.place
        counting = abi.StencilOpState(
            passOp=abi.STENCIL_OP_INCREMENT_AND_CLAMP, compareOp=abi.COMPARE_OP_ALWAYS, writeMask=0xFF
        )
        kept = sorted(dynamic.intersection(abi.GeometryState))
        twin = abi.GraphicsPipelineCreateInfo(
            stageCount=len(stages),
            pStages=place(stages),
            pVertexInputState=info.pVertexInputState,
            pInputAssemblyState=info.pInputAssemblyState,
            pTessellationState=info.pTessellationState,
            pViewportState=info.pViewportState,
            pRasterizationState=info.pRasterizationState,
            pMultisampleState=place(abi.MultisampleState(rasterizationSamples=1)),
            pDepthStencilState=place(abi.DepthStencilState(stencilTestEnable=1, front=counting, back=counting)),
            pDynamicState=place(
                abi.DynamicState(dynamicStateCount=len(kept), pDynamicStates=place(packed(kept, np.uint32)))
            ),
            layout=info.layout,
            renderPass=render_pass,
        )
        return self._driver.make("vkCreateGraphicsPipelines", 0, 1, twin, 0)

    def begin(self, pool: int, frame: tuple[int, ...]) -> CountingPass | None:
        """Draws go into it until `end`."""
        if not frame or min(frame) < 1 or max(frame) > LONGEST_SIDE:
            return None
        if frame not in self._targets:
            self._targets[frame] = self._target(*frame)
        driver, target = self._driver, self._targets[frame]
        commands = driver.command_buffer(pool, 0)
        driver.require("vkBeginCommandBuffer", commands, abi.CommandBufferBeginInfo())
        full_barrier(driver, commands)
        info = abi.RenderPassBeginInfo(renderPass=self._render_pass, framebuffer=target.framebuffer, clearValueCount=1)
        info.renderArea.extent, info.pClearValues = frame, driver.place(bytes(CLEAR_VALUE_BYTES))
        driver.call("vkCmdBeginRenderPass", commands, info, 0)
        return CountingPass(commands, target)

    def end(self, tally: CountingPass) -> None:
        self._driver.call("vkCmdEndRenderPass", tally.commands)
        self._driver.require("vkEndCommandBuffer", tally.commands)

    def _make(self, kind: str, info: Any) -> int:
        handle = self._driver.make(f"vkCreate{kind}", info, 0)
        self._made.append((f"vkDestroy{kind}", handle))
        return handle

    @cached_property
    def _format(self) -> int:
        answer = self._driver.place(abi.FormatProperties())
        self._driver.call_on_chip("vkGetPhysicalDeviceFormatProperties", STENCIL_FORMATS[0], answer)
        features = self._driver.load(abi.FormatProperties, answer).optimalTilingFeatures
        has_first = features & abi.FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT
        return STENCIL_FORMATS[0] if has_first else STENCIL_FORMATS[1]

    @cached_property
    def _render_pass(self) -> int:
        format = self._format
        place = self._driver.place
        clear = abi.ATTACHMENT_LOAD_OP_CLEAR
        attachment = abi.AttachmentDescription(
            format=format, samples=1, loadOp=clear, stencilLoadOp=clear, finalLayout=abi.IMAGE_LAYOUT_GENERAL
        )
        reference = abi.AttachmentReference(layout=abi.IMAGE_LAYOUT_GENERAL)
        subpass = abi.SubpassDescription(pDepthStencilAttachment=place(reference))
        info = abi.RenderPassCreateInfo(
            attachmentCount=1, pAttachments=place(attachment), subpassCount=1, pSubpasses=place(subpass)
        )
        return self._make("RenderPass", info)

    def _target(self, width: int, height: int) -> StencilTarget:
        driver, render_pass = self._driver, self._render_pass
        info = abi.ImageCreateInfo(imageType=abi.IMAGE_TYPE_2D, format=self._format, extent=(width, height, 1))
        info.mipLevels = info.arrayLayers = info.samples = 1
        info.usage = abi.IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT | abi.IMAGE_USAGE_TRANSFER_SRC_BIT
        image = VulkanImage(self._make("Image", info), info)
        self._made.append(("vkFreeMemory", self._device.back_with_memory("Image", image.handle)))
        whole = abi.ImageSubresourceRange(aspectMask=BOTH_ASPECTS, levelCount=1, layerCount=1)
        flat = abi.IMAGE_VIEW_TYPE_2D
        view = self._make(
            "ImageView",
            abi.ImageViewCreateInfo(image=image.handle, viewType=flat, format=info.format, subresourceRange=whole),
        )
        wanted = abi.FramebufferCreateInfo(renderPass=render_pass, width=width, height=height, layers=1)
        wanted.attachmentCount, wanted.pAttachments = 1, driver.place(packed([view]))
        stencil = ImageView(image, flat, info.format, (0,) * 4, abi.IMAGE_ASPECT_STENCIL_BIT, range(1), range(1))
        return StencilTarget(self._make("Framebuffer", wanted), stencil)
