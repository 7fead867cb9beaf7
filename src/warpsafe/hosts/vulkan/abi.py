"""Vulkan's structs and numbers, as far as the layer needs them, by their own names.

A struct that the layer only reads may end early. The tests compare all of this with Khronos' headers.
"""

import ctypes
from enum import IntEnum
from typing import Any

WHOLE_SIZE, REMAINING = (1 << 64) - 1, (1 << 32) - 1
SCALARS = {"i": ctypes.c_int32, "I": ctypes.c_uint32, "Q": ctypes.c_uint64, "f": ctypes.c_float}
STRUCTS: dict[str, Any] = {}


def _struct(name: str, fields: str, type: int | None = None) -> Any:
    """A field is `name:I`, `name:3I` or `name:OtherStruct`. With a `type`, the usual two come first."""

    def parsed(field: str) -> tuple[str, Any]:
        title, _, counted = field.partition(":")
        kind = counted.lstrip("0123456789")
        count = counted.removesuffix(kind)
        element: Any = SCALARS.get(kind) or STRUCTS[kind]
        return title, element * int(count) if count else element

    def initialize(self: Any, **values: Any) -> None:
        ctypes.Structure.__init__(self, **values if type is None else {"sType": type, **values})

    words = fields.split() if type is None else ["sType:I", "pNext:Q", *fields.split()]
    members = {"_fields_": list(map(parsed, words)), "TYPE": type, "__init__": initialize}
    STRUCTS[name] = ctypes.Structure.__class__(name, (ctypes.Structure,), members)  # type: ignore[call-overload]
    return STRUCTS[name]


class DescriptorType(IntEnum):
    SAMPLER = 0
    COMBINED_IMAGE_SAMPLER = 1
    SAMPLED_IMAGE = 2
    STORAGE_IMAGE = 3
    UNIFORM_TEXEL_BUFFER = 4
    STORAGE_TEXEL_BUFFER = 5
    UNIFORM_BUFFER = 6
    STORAGE_BUFFER = 7
    UNIFORM_BUFFER_DYNAMIC = 8
    STORAGE_BUFFER_DYNAMIC = 9
    INPUT_ATTACHMENT = 10
    INLINE_UNIFORM_BLOCK = 1000138000


class GeometryState(IntEnum):
    """The dynamic states that decide which fragments there are."""

    VIEWPORT = 0
    SCISSOR = 1
    LINE_WIDTH = 2
    CULL_MODE = 1000267000
    FRONT_FACE = 1000267001
    PRIMITIVE_TOPOLOGY = 1000267002
    VIEWPORT_WITH_COUNT = 1000267003
    SCISSOR_WITH_COUNT = 1000267004
    VERTEX_INPUT_BINDING_STRIDE = 1000267005
    VERTEX_INPUT_EXT = 1000352000
    PATCH_CONTROL_POINTS_EXT = 1000377000
    RASTERIZER_DISCARD_ENABLE = 1000377001
    PRIMITIVE_RESTART_ENABLE = 1000377004
    DEPTH_CLAMP_ENABLE_EXT = 1000455003
    POLYGON_MODE_EXT = 1000455004


PIPELINE_BIND_POINT_GRAPHICS, PIPELINE_BIND_POINT_COMPUTE = 0, 1
SHADER_STAGE_FRAGMENT_BIT, SHADER_STAGE_COMPUTE_BIT = 0x10, 0x20
PIPELINE_STAGE_ALL_COMMANDS_BIT, PIPELINE_STAGE_HOST_BIT = 0x10000, 0x4000
ACCESS_HOST_READ_BIT, ACCESS_MEMORY_READ_BIT, ACCESS_MEMORY_WRITE_BIT = 0x2000, 0x8000, 0x10000
BUFFER_USAGE_TRANSFER_SRC_BIT, BUFFER_USAGE_TRANSFER_DST_BIT = 1, 2
IMAGE_USAGE_TRANSFER_SRC_BIT, IMAGE_USAGE_SAMPLED_BIT, IMAGE_USAGE_STORAGE_BIT = 1, 4, 8
IMAGE_ASPECT_COLOR_BIT, IMAGE_ASPECT_DEPTH_BIT, IMAGE_ASPECT_STENCIL_BIT = 1, 2, 4
IMAGE_LAYOUT_GENERAL, IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL = 1, 6
IMAGE_TYPE_1D, IMAGE_TYPE_2D, IMAGE_TYPE_3D, IMAGE_VIEW_TYPE_2D, IMAGE_VIEW_TYPE_3D = 0, 1, 2, 1, 2
MEMORY_PROPERTY_HOST_VISIBLE_BIT, MEMORY_PROPERTY_HOST_COHERENT_BIT, MEMORY_PROPERTY_HOST_CACHED_BIT = 2, 4, 8
COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT = 2, 2
RENDERING_SUSPENDING_BIT, RENDERING_RESUMING_BIT = 2, 4
PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT = 2
FORMAT_D24_UNORM_S8_UINT, FORMAT_D32_SFLOAT_S8_UINT = 129, 130
FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT, IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT = 0x200, 0x20
STENCIL_OP_INCREMENT_AND_CLAMP, COMPARE_OP_ALWAYS, ATTACHMENT_LOAD_OP_CLEAR = 3, 7, 1
PIPELINE_CREATE_LIBRARY_BIT_KHR, PIPELINE_CREATE_DESCRIPTOR_BUFFER_BIT_EXT = 0x800, 0x20000000
SEMAPHORE_TYPE_TIMELINE, CONDITIONAL_RENDERING_INVERTED_BIT_EXT = 1, 1

BaseInStructure = _struct("BaseInStructure", "sType:I pNext:Q")

# Devices
DeviceCreateInfo = _struct(
    "DeviceCreateInfo",
    """flags:I queueCreateInfoCount:I pQueueCreateInfos:Q enabledLayerCount:I ppEnabledLayerNames:Q
    enabledExtensionCount:I ppEnabledExtensionNames:Q pEnabledFeatures:Q""",
    3,
)
PhysicalDeviceFeatures = _struct("PhysicalDeviceFeatures", "robustBufferAccess:I")
PhysicalDeviceFeatures2 = _struct("PhysicalDeviceFeatures2", "features:PhysicalDeviceFeatures", 1000059000)
PhysicalDeviceProperties2 = _struct("PhysicalDeviceProperties2", "", 1000059001)
SubgroupProperties = _struct("PhysicalDeviceSubgroupProperties", "subgroupSize:I", 1000094000)
Robustness2Features = _struct(
    "PhysicalDeviceRobustness2FeaturesEXT", "robustBufferAccess2:I robustImageAccess2:I", 1000286000
)
MemoryType = _struct("MemoryType", "propertyFlags:I heapIndex:I")
MemoryHeap = _struct("MemoryHeap", "size:Q flags:I")
MemoryProperties = _struct(
    "PhysicalDeviceMemoryProperties",
    "memoryTypeCount:I memoryTypes:32MemoryType memoryHeapCount:I memoryHeaps:16MemoryHeap",
)
DeviceQueueInfo2 = _struct("DeviceQueueInfo2", "flags:I queueFamilyIndex:I", 1000145003)

# Resources
MemoryRequirements = _struct("MemoryRequirements", "size:Q alignment:Q memoryTypeBits:I")
MemoryAllocateInfo = _struct("MemoryAllocateInfo", "allocationSize:Q memoryTypeIndex:I", 5)
SHARING = "sharingMode:I queueFamilyIndexCount:I pQueueFamilyIndices:Q"
BufferCreateInfo = _struct("BufferCreateInfo", f"flags:I size:Q usage:I {SHARING}", 12)
BindBufferMemoryInfo = _struct("BindBufferMemoryInfo", "buffer:Q memory:Q memoryOffset:Q", 1000157000)
BufferDeviceAddressInfo = _struct("BufferDeviceAddressInfo", "buffer:Q", 1000244001)
BufferViewCreateInfo = _struct("BufferViewCreateInfo", "flags:I buffer:Q format:I offset:Q range:Q", 13)
ImageCreateInfo = _struct(
    "ImageCreateInfo",
    f"""flags:I imageType:I format:I extent:3I mipLevels:I arrayLayers:I samples:I tiling:I usage:I {SHARING}
    initialLayout:I""",
    14,
)
ImageSubresourceRange = _struct(
    "ImageSubresourceRange", "aspectMask:I baseMipLevel:I levelCount:I baseArrayLayer:I layerCount:I"
)
ImageViewCreateInfo = _struct(
    "ImageViewCreateInfo",
    "flags:I image:Q viewType:I format:I components:4I subresourceRange:ImageSubresourceRange",
    15,
)
SamplerCreateInfo = _struct(
    "SamplerCreateInfo",
    """flags:I magFilter:I minFilter:I mipmapMode:I addressModeU:I addressModeV:I addressModeW:I mipLodBias:f
    anisotropyEnable:I maxAnisotropy:f compareEnable:I compareOp:I minLod:f maxLod:f borderColor:I
    unnormalizedCoordinates:I""",
    31,
)
SamplerReduction = _struct("SamplerReductionModeCreateInfo", "reductionMode:I", 1000130001)
SamplerBorder = _struct("SamplerCustomBorderColorCreateInfoEXT", "customBorderColor:4I", 1000287000)

# Descriptors
DescriptorSetLayoutBinding = _struct(
    "DescriptorSetLayoutBinding", "binding:I descriptorType:I descriptorCount:I stageFlags:I pImmutableSamplers:Q"
)
DescriptorSetLayoutCreateInfo = _struct("DescriptorSetLayoutCreateInfo", "flags:I bindingCount:I pBindings:Q", 32)
PipelineLayoutCreateInfo = _struct("PipelineLayoutCreateInfo", "flags:I setLayoutCount:I pSetLayouts:Q", 30)
DescriptorSetAllocateInfo = _struct(
    "DescriptorSetAllocateInfo", "descriptorPool:Q descriptorSetCount:I pSetLayouts:Q", 34
)
DescriptorImageInfo = _struct("DescriptorImageInfo", "sampler:Q imageView:Q imageLayout:I")
DescriptorBufferInfo = _struct("DescriptorBufferInfo", "buffer:Q offset:Q range:Q")
DESTINATION = "dstSet:Q dstBinding:I dstArrayElement:I descriptorCount:I"
WriteDescriptorSet = _struct(
    "WriteDescriptorSet", f"{DESTINATION} descriptorType:I pImageInfo:Q pBufferInfo:Q pTexelBufferView:Q", 35
)
WriteInlineBlock = _struct("WriteDescriptorSetInlineUniformBlock", "dataSize:I pData:Q", 1000138002)
CopyDescriptorSet = _struct("CopyDescriptorSet", f"srcSet:Q srcBinding:I srcArrayElement:I {DESTINATION}", 36)
TemplateEntry = _struct(
    "DescriptorUpdateTemplateEntry",
    "dstBinding:I dstArrayElement:I descriptorCount:I descriptorType:I offset:Q stride:Q",
)
TemplateCreateInfo = _struct(
    "DescriptorUpdateTemplateCreateInfo",
    """flags:I descriptorUpdateEntryCount:I pDescriptorUpdateEntries:Q templateType:I descriptorSetLayout:Q
    pipelineBindPoint:I""",
    1000085000,
)
BindDescriptorSetsInfo = _struct(
    "BindDescriptorSetsInfoKHR",
    "stageFlags:I layout:Q firstSet:I descriptorSetCount:I pDescriptorSets:Q dynamicOffsetCount:I pDynamicOffsets:Q",
    1000545003,
)
PushConstantsInfo = _struct("PushConstantsInfoKHR", "layout:Q stageFlags:I offset:I size:I pValues:Q", 1000545004)

# Pipelines
ShaderModuleCreateInfo = _struct("ShaderModuleCreateInfo", "flags:I codeSize:Q pCode:Q", 16)
SpecializationMapEntry = _struct("SpecializationMapEntry", "constantID:I offset:I size:Q")
SpecializationInfo = _struct("SpecializationInfo", "mapEntryCount:I pMapEntries:Q dataSize:Q pData:Q")
StageCreateInfo = _struct("PipelineShaderStageCreateInfo", "flags:I stage:I module:Q pName:Q pSpecializationInfo:Q", 18)
RequiredSubgroupSize = _struct(
    "PipelineShaderStageRequiredSubgroupSizeCreateInfo", "requiredSubgroupSize:I", 1000225001
)
ComputePipelineCreateInfo = _struct(
    "ComputePipelineCreateInfo",
    "flags:I stage:PipelineShaderStageCreateInfo layout:Q basePipelineHandle:Q basePipelineIndex:i",
    29,
)
GraphicsPipelineCreateInfo = _struct(
    "GraphicsPipelineCreateInfo",
    """flags:I stageCount:I pStages:Q pVertexInputState:Q pInputAssemblyState:Q pTessellationState:Q pViewportState:Q
    pRasterizationState:Q pMultisampleState:Q pDepthStencilState:Q pColorBlendState:Q pDynamicState:Q layout:Q
    renderPass:Q subpass:I basePipelineHandle:Q basePipelineIndex:i""",
    28,
)
MultisampleState = _struct(
    "PipelineMultisampleStateCreateInfo",
    """flags:I rasterizationSamples:I sampleShadingEnable:I minSampleShading:f pSampleMask:Q alphaToCoverageEnable:I
    alphaToOneEnable:I""",
    24,
)
StencilOpState = _struct(
    "StencilOpState", "failOp:I passOp:I depthFailOp:I compareOp:I compareMask:I writeMask:I reference:I"
)
DepthStencilState = _struct(
    "PipelineDepthStencilStateCreateInfo",
    """flags:I depthTestEnable:I depthWriteEnable:I depthCompareOp:I depthBoundsTestEnable:I stencilTestEnable:I
    front:StencilOpState back:StencilOpState minDepthBounds:f maxDepthBounds:f""",
    25,
)
ViewportState = _struct(
    "PipelineViewportStateCreateInfo", "flags:I viewportCount:I pViewports:Q scissorCount:I pScissors:Q", 22
)
RasterizationState = _struct(
    "PipelineRasterizationStateCreateInfo", "flags:I depthClampEnable:I rasterizerDiscardEnable:I", 23
)
DynamicState = _struct("PipelineDynamicStateCreateInfo", "flags:I dynamicStateCount:I pDynamicStates:Q", 27)
PipelineLibraries = _struct("PipelineLibraryCreateInfoKHR", "libraryCount:I pLibraries:Q", 1000290000)
Viewport = _struct("Viewport", "x:f y:f width:f height:f minDepth:f maxDepth:f")
Rect2D = _struct("Rect2D", "offset:2i extent:2I")

# Transfers
BufferCopy2 = _struct("BufferCopy2", "srcOffset:Q dstOffset:Q size:Q", 1000337006)
CopyBufferInfo2 = _struct("CopyBufferInfo2", "srcBuffer:Q dstBuffer:Q regionCount:I pRegions:Q", 1000337000)

# Render passes
FormatProperties = _struct("FormatProperties", "linearTilingFeatures:I optimalTilingFeatures:I bufferFeatures:I")
AttachmentDescription = _struct(
    "AttachmentDescription",
    "flags:I format:I samples:I loadOp:I storeOp:I stencilLoadOp:I stencilStoreOp:I initialLayout:I finalLayout:I",
)
AttachmentReference = _struct("AttachmentReference", "attachment:I layout:I")
SubpassDescription = _struct(
    "SubpassDescription",
    """flags:I pipelineBindPoint:I inputAttachmentCount:I pInputAttachments:Q colorAttachmentCount:I pColorAttachments:Q
    pResolveAttachments:Q pDepthStencilAttachment:Q preserveAttachmentCount:I pPreserveAttachments:Q""",
)
RenderPassCreateInfo = _struct(
    "RenderPassCreateInfo",
    "flags:I attachmentCount:I pAttachments:Q subpassCount:I pSubpasses:Q dependencyCount:I pDependencies:Q",
    38,
)
FramebufferCreateInfo = _struct(
    "FramebufferCreateInfo", "flags:I renderPass:Q attachmentCount:I pAttachments:Q width:I height:I layers:I", 37
)

# Commands
CommandPoolCreateInfo = _struct("CommandPoolCreateInfo", "flags:I queueFamilyIndex:I", 39)
CommandBufferAllocateInfo = _struct("CommandBufferAllocateInfo", "commandPool:Q level:I commandBufferCount:I", 40)
InheritanceInfo = _struct(
    "CommandBufferInheritanceInfo",
    "renderPass:Q subpass:I framebuffer:Q occlusionQueryEnable:I queryFlags:I pipelineStatistics:I",
    41,
)
CommandBufferBeginInfo = _struct("CommandBufferBeginInfo", "flags:I pInheritanceInfo:Q", 42)
RenderPassBeginInfo = _struct(
    "RenderPassBeginInfo", "renderPass:Q framebuffer:Q renderArea:Rect2D clearValueCount:I pClearValues:Q", 43
)
RenderingInfo = _struct("RenderingInfo", "flags:I renderArea:Rect2D", 1000044000)
ConditionalRenderingBeginInfo = _struct("ConditionalRenderingBeginInfoEXT", "buffer:Q offset:Q flags:I", 1000081002)
MemoryBarrier = _struct("MemoryBarrier", "srcAccessMask:I dstAccessMask:I", 46)
ImageMemoryBarrier = _struct(
    "ImageMemoryBarrier",
    """srcAccessMask:I dstAccessMask:I oldLayout:I newLayout:I srcQueueFamilyIndex:I dstQueueFamilyIndex:I image:Q
    subresourceRange:ImageSubresourceRange""",
    45,
)
BufferCopy = _struct("BufferCopy", "srcOffset:Q dstOffset:Q size:Q")
BufferImageCopy = _struct(
    "BufferImageCopy",
    "bufferOffset:Q bufferRowLength:I bufferImageHeight:I imageSubresource:4I imageOffset:3i imageExtent:3I",
)

# Queues
SemaphoreTypeCreateInfo = _struct("SemaphoreTypeCreateInfo", "semaphoreType:I initialValue:Q", 1000207002)
SemaphoreSignalInfo = _struct("SemaphoreSignalInfo", "semaphore:Q value:Q", 1000207005)
SubmitInfo = _struct(
    "SubmitInfo",
    """waitSemaphoreCount:I pWaitSemaphores:Q pWaitDstStageMask:Q commandBufferCount:I pCommandBuffers:Q
    signalSemaphoreCount:I pSignalSemaphores:Q""",
    4,
)
TimelineSubmitInfo = _struct(
    "TimelineSemaphoreSubmitInfo",
    "waitSemaphoreValueCount:I pWaitSemaphoreValues:Q signalSemaphoreValueCount:I pSignalSemaphoreValues:Q",
    1000207003,
)
SubmitInfo2 = _struct(
    "SubmitInfo2",
    """flags:I waitSemaphoreInfoCount:I pWaitSemaphoreInfos:Q commandBufferInfoCount:I pCommandBufferInfos:Q
    signalSemaphoreInfoCount:I pSignalSemaphoreInfos:Q""",
    1000314004,
)
SemaphoreSubmitInfo = _struct("SemaphoreSubmitInfo", "semaphore:Q value:Q stageMask:Q deviceIndex:I", 1000314005)
CommandBufferSubmitInfo = _struct("CommandBufferSubmitInfo", "commandBuffer:Q deviceMask:I", 1000314006)
