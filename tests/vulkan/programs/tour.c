// Takes the layer through as much of Vulkan as lavapipe has. Its arguments name the parts to run.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define CHECK(call) ((call) == VK_SUCCESS ? (void)0 : (fprintf(stderr, "%s fails\n", #call), exit(3)))
#define INFO(Type, TYPE, ...) (&(Vk##Type){.sType = VK_STRUCTURE_TYPE_##TYPE, __VA_ARGS__})
#define CREATE(Thing, THING, ...) \
    ({ Vk##Thing made; CHECK(vkCreate##Thing(device, INFO(Thing##CreateInfo, THING##_CREATE_INFO, __VA_ARGS__), NULL, &made)); made; })
#define TYPE(name) VK_DESCRIPTOR_TYPE_##name
#define COMPUTE VK_PIPELINE_BIND_POINT_COMPUTE
#define GRAPHICS VK_PIPELINE_BIND_POINT_GRAPHICS
#define STAGES (VK_SHADER_STAGE_COMPUTE_BIT | VK_SHADER_STAGE_FRAGMENT_BIT)
#define FRAGMENTS VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT
#define SHADER_ACCESS (VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT)

enum { BYTES = 1024, SIDE = 8, ANY_USE = 0x2037f };

typedef struct { VkBuffer buffer; uint32_t *words; VkDeviceMemory memory; } Buffer;
typedef struct { VkDeviceAddress address; uint32_t is_comparing; float error; } Constants;

static VkPhysicalDevice chip;
static VkDevice device;
static VkQueue queue;
static VkCommandPool pool;
static VkPipelineLayout layout;
static VkDescriptorSetLayout set_layouts[2];
static PFN_vkCmdPushDescriptorSetKHR push_descriptors;

static VkDeviceMemory memory_for(VkMemoryRequirements needs, VkMemoryPropertyFlags wanted) {
    VkPhysicalDeviceMemoryProperties all;
    vkGetPhysicalDeviceMemoryProperties(chip, &all);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) || (all.memoryTypes[type].propertyFlags & wanted) != wanted) type++;
    void *addressed = INFO(MemoryAllocateFlagsInfo, MEMORY_ALLOCATE_FLAGS_INFO, .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT);
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(device, INFO(MemoryAllocateInfo, MEMORY_ALLOCATE_INFO, addressed, needs.size, type), NULL, &memory));
    return memory;
}

// With a seed the host can see it, and it holds a pattern. With none it is the device's alone.
static Buffer new_buffer(uint32_t seed) {
    Buffer made = {CREATE(Buffer, BUFFER, .size = BYTES, .usage = ANY_USE & ~(seed ? 0 : VK_BUFFER_USAGE_TRANSFER_SRC_BIT))};
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, made.buffer, &needs);
    VkDeviceMemory memory = memory_for(needs, seed ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
                                                   : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    CHECK(vkBindBufferMemory(device, made.buffer, made.memory = memory, 0));
    if (seed) CHECK(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&made.words));
    for (uint32_t i = 0; seed && i < BYTES / 4; i++) made.words[i] = (i + 1) * seed * 2654435761u;
    return made;
}

static Buffer new_zeros(void) {
    Buffer made = new_buffer(1);
    memset(made.words, 0, BYTES);
    return made;
}

static void barrier(VkCommandBuffer commands, VkImageMemoryBarrier *image) {
    VkAccessFlags any = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    if (image) image->srcAccessMask = image->dstAccessMask = any;
    VkMemoryBarrier *memory = INFO(MemoryBarrier, MEMORY_BARRIER, NULL, any, any | VK_ACCESS_HOST_READ_BIT);
    vkCmdPipelineBarrier(commands, all, all | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, memory, 0, NULL, !!image, image);
}

// Two levels of three layers, filled with a pattern, of which the view has a part.
static VkImageView new_image(VkCommandBuffer commands, VkFormat format, VkImageUsageFlags usage, VkImageLayout final, VkImageSubresourceRange part, VkComponentSwizzle red) {
    VkImage image = CREATE(Image, IMAGE, .imageType = VK_IMAGE_TYPE_2D, .format = format, .extent = {SIDE, 4, 1}, .mipLevels = 2,
                           .arrayLayers = 3, .samples = 1, .usage = usage | VK_IMAGE_USAGE_TRANSFER_DST_BIT);
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, image, &needs);
    CHECK(vkBindImageMemory(device, image, memory_for(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT), 0));
    VkImageLayout filling = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    VkImageSubresourceRange whole = {part.aspectMask, 0, 2, 0, 3};
    barrier(commands, INFO(ImageMemoryBarrier, IMAGE_MEMORY_BARRIER, .newLayout = filling, .image = image, .subresourceRange = whole));
    VkBufferImageCopy levels[] = {{0, 0, 0, {part.aspectMask, 0, 0, 3}, {0}, {SIDE, 4, 1}}, {512, 0, 0, {part.aspectMask, 1, 0, 3}, {0}, {SIDE / 2, 2, 1}}};
    vkCmdCopyBufferToImage(commands, new_buffer(format).buffer, image, filling, 2, levels);
    barrier(commands, INFO(ImageMemoryBarrier, IMAGE_MEMORY_BARRIER, .oldLayout = filling, .newLayout = final, .image = image, .subresourceRange = whole));
    return CREATE(ImageView, IMAGE_VIEW, .image = image, .viewType = VK_IMAGE_VIEW_TYPE_2D_ARRAY, .format = format, .components = {red}, .subresourceRange = part);
}

static VkPipelineShaderStageCreateInfo stage(VkShaderStageFlagBits kind, const char *path) {
    static uint32_t code[16384];
    FILE *file = fopen(path, "rb");
    size_t size = fread(code, 1, sizeof code, file);
    fclose(file);
    VkShaderModule module = CREATE(ShaderModule, SHADER_MODULE, .codeSize = size, .pCode = code);
    return *INFO(PipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = kind, .module = module, .pName = "main");
}

static VkPipeline compute_pipeline(const char *path, VkSpecializationInfo *constants) {
    VkComputePipelineCreateInfo *info = INFO(ComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .stage = stage(VK_SHADER_STAGE_COMPUTE_BIT, path), .layout = layout);
    info->stage.pSpecializationInfo = constants;
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(device, NULL, 1, info, NULL, &pipeline));
    return pipeline;
}

static VkCommandBuffer begin(VkCommandBufferLevel level) {
    VkCommandBuffer commands;
    CHECK(vkAllocateCommandBuffers(device, INFO(CommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, NULL, pool, level, 1), &commands));
    void *inherited = INFO(CommandBufferInheritanceInfo, COMMAND_BUFFER_INHERITANCE_INFO);
    CHECK(vkBeginCommandBuffer(commands, INFO(CommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO, .pInheritanceInfo = inherited)));
    return commands;
}

static void finish(VkCommandBuffer commands) {
    barrier(commands, NULL);
    CHECK(vkEndCommandBuffer(commands));
    CHECK(vkQueueSubmit(queue, 1, INFO(SubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands), NULL));
    CHECK(vkQueueWaitIdle(queue));
}

static void push_results(VkCommandBuffer commands, VkPipelineBindPoint point, Buffer results) {
    VkDescriptorBufferInfo whole = {results.buffer, 0, VK_WHOLE_SIZE};
    push_descriptors(commands, point, layout, 1, 1, INFO(WriteDescriptorSet, WRITE_DESCRIPTOR_SET, .descriptorCount = 1, .descriptorType = TYPE(STORAGE_BUFFER), .pBufferInfo = &whole));
}

static VkDescriptorSet filled_set(VkCommandBuffer commands) {
    VkDescriptorPoolSize sizes[] = {{TYPE(UNIFORM_BUFFER_DYNAMIC), 2}, {TYPE(STORAGE_BUFFER), 6}, {TYPE(UNIFORM_TEXEL_BUFFER), 2}, {TYPE(STORAGE_IMAGE), 2},
                                    {TYPE(COMBINED_IMAGE_SAMPLER), 2}, {TYPE(SAMPLED_IMAGE), 2}, {TYPE(SAMPLER), 2}, {TYPE(INLINE_UNIFORM_BLOCK), 32}};
    void *blocks = INFO(DescriptorPoolInlineUniformBlockCreateInfo, DESCRIPTOR_POOL_INLINE_UNIFORM_BLOCK_CREATE_INFO, NULL, 2);
    VkDescriptorPool sets_pool = CREATE(DescriptorPool, DESCRIPTOR_POOL, blocks, 0, 2, 8, sizes);
    VkDescriptorSet sets[2];
    VkDescriptorSetLayout twice[] = {set_layouts[0], set_layouts[0]};
    CHECK(vkAllocateDescriptorSets(device, INFO(DescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO, NULL, sets_pool, 2, twice), sets));

    VkImageLayout readable = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL, general = VK_IMAGE_LAYOUT_GENERAL;
    VkImageSubresourceRange last_level = {VK_IMAGE_ASPECT_COLOR_BIT, 1, 1, 1, VK_REMAINING_ARRAY_LAYERS}, last_layer = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 2, 2, 1};
    struct { VkDescriptorBufferInfo uniform; VkBufferView texels; VkDescriptorImageInfo images[4]; } data = {
        {new_buffer(3).buffer, 256, 16},
        CREATE(BufferView, BUFFER_VIEW, .buffer = new_buffer(5).buffer, .format = VK_FORMAT_R16G16_UINT, .offset = 256, .range = VK_WHOLE_SIZE),
        {{NULL, new_image(commands, VK_FORMAT_R32_UINT, VK_IMAGE_USAGE_STORAGE_BIT, general, last_level, 0), general},
         {NULL, new_image(commands, VK_FORMAT_B8G8R8A8_UNORM, VK_IMAGE_USAGE_SAMPLED_BIT, readable, last_layer, VK_COMPONENT_SWIZZLE_A), readable},
         {NULL, new_image(commands, VK_FORMAT_D16_UNORM, VK_IMAGE_USAGE_SAMPLED_BIT, readable, (VkImageSubresourceRange){VK_IMAGE_ASPECT_DEPTH_BIT, 0, 1, 0, 3}, 0), readable},
         {CREATE(Sampler, SAMPLER, .addressModeU = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER, .borderColor = VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE)}}};
    VkDescriptorUpdateTemplateEntry entries[6] = {{0, 0, 1, TYPE(UNIFORM_BUFFER_DYNAMIC), 0}, {3, 0, 1, TYPE(UNIFORM_TEXEL_BUFFER), (char *)&data.texels - (char *)&data}};
    VkDescriptorType of_images[] = {TYPE(STORAGE_IMAGE), TYPE(COMBINED_IMAGE_SAMPLER), TYPE(SAMPLED_IMAGE), TYPE(SAMPLER)};
    for (int i = 0; i < 4; i++) entries[2 + i] = (VkDescriptorUpdateTemplateEntry){4 + i, 0, 1, of_images[i], (char *)&data.images[i] - (char *)&data};
    VkDescriptorUpdateTemplate template = CREATE(DescriptorUpdateTemplate, DESCRIPTOR_UPDATE_TEMPLATE, NULL, 0, 6, entries, 0, set_layouts[0]);
    vkUpdateDescriptorSetWithTemplate(device, sets[0], template, &data);

    // One write fills bindings 1 and 2 of the other set, and two copies bring them over.
    Buffer hidden = new_buffer(0);
    vkCmdCopyBuffer(commands, new_buffer(7).buffer, hidden.buffer, 1, &(VkBufferCopy){0, 0, BYTES});
    VkDescriptorBufferInfo three[] = {{hidden.buffer, 0, 256}, {hidden.buffer, 512, VK_WHOLE_SIZE}, {new_buffer(9).buffer, 256, 128}};
    uint32_t numbers[] = {11, 22, 33, 44};
    void *block = INFO(WriteDescriptorSetInlineUniformBlock, WRITE_DESCRIPTOR_SET_INLINE_UNIFORM_BLOCK, NULL, 16, numbers);
    VkWriteDescriptorSet writes[] = {*INFO(WriteDescriptorSet, WRITE_DESCRIPTOR_SET, NULL, sets[1], 1, 0, 3, TYPE(STORAGE_BUFFER), .pBufferInfo = three),
                                     *INFO(WriteDescriptorSet, WRITE_DESCRIPTOR_SET, block, sets[0], 8, 0, 16, TYPE(INLINE_UNIFORM_BLOCK))};
    VkCopyDescriptorSet copies[] = {*INFO(CopyDescriptorSet, COPY_DESCRIPTOR_SET, NULL, sets[1], 1, 0, sets[0], 1, 0, 2),
                                    *INFO(CopyDescriptorSet, COPY_DESCRIPTOR_SET, NULL, sets[1], 2, 0, sets[0], 2, 0, 1)};
    vkUpdateDescriptorSets(device, 2, writes, 2, copies);
    return sets[0];
}

// The driver runs agree.comp, and then warpsafe's run of it must find the same numbers.
static void agree(float error) {
    VkCommandBuffer commands = begin(VK_COMMAND_BUFFER_LEVEL_PRIMARY), inner = begin(VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    VkDescriptorSet set = filled_set(commands);
    struct { uint32_t lanes; float scale; VkBool32 is_on; } values = {4, 0.75f, VK_TRUE};
    VkSpecializationMapEntry entries[] = {{0, 0, 4}, {7, 4, 4}, {9, 8, 4}};
    Buffer results = new_zeros(), sizes = new_buffer(0), far = new_buffer(13);
    Constants constants = {vkGetBufferDeviceAddress(device, INFO(BufferDeviceAddressInfo, BUFFER_DEVICE_ADDRESS_INFO, NULL, far.buffer)) + 64, 0, error};
    vkCmdUpdateBuffer(commands, sizes.buffer, 16, 12, (uint32_t[]){2, 1, 1});
    barrier(commands, NULL);

    vkCmdBindPipeline(inner, COMPUTE, compute_pipeline("agree.comp.spv", &(VkSpecializationInfo){3, entries, sizeof values, &values}));
    vkCmdBindDescriptorSets(inner, COMPUTE, layout, 0, 1, &set, 1, (uint32_t[]){512});
    push_results(inner, COMPUTE, results);
    vkCmdPushConstants(inner, layout, STAGES, 0, sizeof constants, &constants);
    vkCmdDispatch(inner, 2, 1, 1);
    barrier(inner, NULL);
    vkCmdPushConstants(inner, layout, STAGES, 8, 4, (uint32_t[]){1});
    vkCmdDispatchIndirect(inner, sizes.buffer, 16);  // compares
    CHECK(vkEndCommandBuffer(inner));
    vkCmdExecuteCommands(commands, 1, &inner);
    barrier(commands, NULL);
    CHECK(vkEndCommandBuffer(commands));

    // The batch is submitted before the host lets it start, and before the host has written its input.
    void *timeline = INFO(SemaphoreTypeCreateInfo, SEMAPHORE_TYPE_CREATE_INFO, NULL, VK_SEMAPHORE_TYPE_TIMELINE);
    VkSemaphore semaphore = CREATE(Semaphore, SEMAPHORE, timeline);
    VkSemaphoreSubmitInfo *steps[] = {INFO(SemaphoreSubmitInfo, SEMAPHORE_SUBMIT_INFO, NULL, semaphore, 1, VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT),
                                      INFO(SemaphoreSubmitInfo, SEMAPHORE_SUBMIT_INFO, NULL, semaphore, 2, VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT)};
    VkFence fence = CREATE(Fence, FENCE);
    void *listed = INFO(CommandBufferSubmitInfo, COMMAND_BUFFER_SUBMIT_INFO, NULL, commands);
    CHECK(vkQueueSubmit2(queue, 1, INFO(SubmitInfo2, SUBMIT_INFO_2, NULL, 0, 1, steps[0], 1, listed, 1, steps[1]), fence));
    far.words[16] = 5;
    CHECK(vkSignalSemaphore(device, INFO(SemaphoreSignalInfo, SEMAPHORE_SIGNAL_INFO, NULL, semaphore, 1)));
    CHECK(vkWaitSemaphores(device, INFO(SemaphoreWaitInfo, SEMAPHORE_WAIT_INFO, NULL, 0, 1, &semaphore, (uint64_t[]){2}), UINT64_MAX));
    CHECK(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX));
    printf("agree %g\n", *(float *)results.words);
}

static void hang(void) {
    VkCommandBuffer commands = begin(VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    Buffer results = new_zeros();
    vkCmdBindPipeline(commands, COMPUTE, compute_pipeline("lock.comp.spv", NULL));
    push_results(commands, COMPUTE, results);
    vkCmdDispatch(commands, 1, 1, 1);  // hangs
    barrier(commands, NULL);
    vkCmdFillBuffer(commands, results.buffer, 8, 4, 7);
    vkCmdDispatch(commands, 0, 1, 1);
    finish(commands);
    printf("hang %u %u\n", results.words[1], results.words[2]);
}

// Each object has its own constants. Only the last pair shares pixels and stores, with no barrier between.
static void draw_objects(VkCommandBuffer commands, VkRenderPassBeginInfo *pass) {
    enum { OTHER_PIXELS, OTHER_WORDS, ORDERED, RACING };
    for (int pair = OTHER_PIXELS; pair <= RACING; pair++) {
        vkCmdBeginRenderPass(commands, pass, VK_SUBPASS_CONTENTS_INLINE);
        for (uint32_t id = 0; id < 2; id++) {
            vkCmdSetScissor(commands, 0, 1, &(VkRect2D){{0, pair == OTHER_PIXELS ? 4 * id : 0}, {4, 4}});
            vkCmdPushConstants(commands, layout, STAGES, 0, 8, (uint32_t[]){pair == OTHER_WORDS ? 128 * id : 0, id});
            if (pair == ORDERED) vkCmdPipelineBarrier(commands, FRAGMENTS, FRAGMENTS, VK_DEPENDENCY_BY_REGION_BIT, 1,
                                                      INFO(MemoryBarrier, MEMORY_BARRIER, NULL, SHADER_ACCESS, SHADER_ACCESS), 0, NULL, 0, NULL);
            if (pair == RACING) vkCmdDraw(commands, 6, 1, 0, 0);  // stacks
            else vkCmdDraw(commands, 6, 1, 0, 0);
        }
        vkCmdEndRenderPass(commands);
        barrier(commands, NULL);
    }
}

// All the state is set before the first pass, so each later one needs it again.
static void draw(uint32_t quads, int has_objects) {
    VkSubpassDependency on_itself = {0, 0, FRAGMENTS, FRAGMENTS, SHADER_ACCESS, SHADER_ACCESS, VK_DEPENDENCY_BY_REGION_BIT};
    VkCommandBuffer commands = begin(VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    VkRenderPass pass = CREATE(RenderPass, RENDER_PASS, .subpassCount = 1, .pSubpasses = &(VkSubpassDescription){0}, .dependencyCount = 1, .pDependencies = &on_itself);
    VkFramebuffer frame = CREATE(Framebuffer, FRAMEBUFFER, .renderPass = pass, .width = 64, .height = 64, .layers = 1);
    VkDynamicState dynamic[] = {VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR, VK_DYNAMIC_STATE_DEPTH_BIAS, VK_DYNAMIC_STATE_LINE_WIDTH};
    VkPipelineShaderStageCreateInfo stages[] = {stage(VK_SHADER_STAGE_VERTEX_BIT, "cover.vert.spv"), stage(VK_SHADER_STAGE_FRAGMENT_BIT, "count.frag.spv")};
    VkPipeline pipeline;
    CHECK(vkCreateGraphicsPipelines(device, NULL, 1, INFO(GraphicsPipelineCreateInfo, GRAPHICS_PIPELINE_CREATE_INFO, NULL, 0, 2, stages,
        INFO(PipelineVertexInputStateCreateInfo, PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO),
        INFO(PipelineInputAssemblyStateCreateInfo, PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO, .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST), NULL,
        INFO(PipelineViewportStateCreateInfo, PIPELINE_VIEWPORT_STATE_CREATE_INFO, .viewportCount = 1, .scissorCount = 1),
        INFO(PipelineRasterizationStateCreateInfo, PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .depthBiasEnable = VK_TRUE),
        INFO(PipelineMultisampleStateCreateInfo, PIPELINE_MULTISAMPLE_STATE_CREATE_INFO, .rasterizationSamples = 1), NULL, NULL,
        INFO(PipelineDynamicStateCreateInfo, PIPELINE_DYNAMIC_STATE_CREATE_INFO, NULL, 0, 4, dynamic), layout, pass), NULL, &pipeline));
    Buffer results = new_zeros();
    VkRect2D area = {{0}, {64, 64}};
    vkCmdBindPipeline(commands, GRAPHICS, pipeline);
    vkCmdSetViewport(commands, 0, 1, &(VkViewport){0, 0, SIDE, SIDE, 0, 1});
    vkCmdSetScissor(commands, 0, 1, &area);
    vkCmdSetDepthBias(commands, 2, 0, 3);
    vkCmdSetLineWidth(commands, 1);
    VkDescriptorSet unused = filled_set(commands);  // without which lavapipe 22.3 crashes
    vkCmdBindDescriptorSets(commands, GRAPHICS, layout, 0, 1, &unused, 1, (uint32_t[]){0});
    push_results(commands, GRAPHICS, results);
    vkCmdPushConstants(commands, layout, STAGES, 0, sizeof(Constants), &(Constants){0});
    VkRenderPassBeginInfo *beginning = INFO(RenderPassBeginInfo, RENDER_PASS_BEGIN_INFO, NULL, pass, frame, area);
    for (int turn = 0; turn < 2; turn++) {
        vkCmdBeginRenderPass(commands, beginning, VK_SUBPASS_CONTENTS_INLINE);
        for (uint32_t i = 0; i < quads; i++) vkCmdDraw(commands, 6, 1, 0, 0);  // draws
        vkCmdEndRenderPass(commands);
        barrier(commands, NULL);
    }
    if (has_objects) draw_objects(commands, beginning);
    finish(commands);
    printf("draw %u %u\n", results.words[SIDE * SIDE - 1] >= 2, results.words[SIDE * SIDE]);
}

// Two buffers lie on one memory, and only one has an address. Of two conditions, only the inverted one holds.
static void alias(void) {
    VkCommandBuffer commands = begin(VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    Buffer first = new_zeros(), second = {CREATE(Buffer, BUFFER, .size = BYTES, .usage = ANY_USE)};
    CHECK(vkBindBufferMemory(device, second.buffer, first.memory, 0));
    VkDeviceAddress address = vkGetBufferDeviceAddress(device, INFO(BufferDeviceAddressInfo, BUFFER_DEVICE_ADDRESS_INFO, NULL, first.buffer));
    vkCmdBindPipeline(commands, COMPUTE, compute_pipeline("shift.comp.spv", NULL));
    VkDescriptorSet unused = filled_set(commands);  // without which lavapipe 22.3 crashes
    vkCmdBindDescriptorSets(commands, COMPUTE, layout, 0, 1, &unused, 1, (uint32_t[]){0});
    push_results(commands, COMPUTE, second);
    vkCmdPushConstants(commands, layout, STAGES, 0, sizeof address, &address);
    for (uint32_t is_inverted = 0; is_inverted < 2; is_inverted++) {
        void *condition = INFO(ConditionalRenderingBeginInfoEXT, CONDITIONAL_RENDERING_BEGIN_INFO_EXT, NULL, first.buffer, 512, is_inverted);
        ((PFN_vkCmdBeginConditionalRenderingEXT)vkGetDeviceProcAddr(device, "vkCmdBeginConditionalRenderingEXT"))(commands, condition);
        vkCmdDispatch(commands, is_inverted ? 1 : 1000, 1, 1);
        ((PFN_vkCmdEndConditionalRenderingEXT)vkGetDeviceProcAddr(device, "vkCmdEndConditionalRenderingEXT"))(commands);
    }
    finish(commands);
}

// A command that lacks a barrier says so.
static void order(void) {
    VkCommandBuffer commands = begin(VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    Buffer first = new_zeros(), second = new_zeros(), third = new_zeros();
    VkDescriptorSet unused = filled_set(commands);  // without which lavapipe 22.3 crashes
    vkCmdBindPipeline(commands, COMPUTE, compute_pipeline("shift.comp.spv", NULL));
    vkCmdBindDescriptorSets(commands, COMPUTE, layout, 0, 1, &unused, 1, (uint32_t[]){0});
#define SHIFT(from, to) push_results(commands, COMPUTE, to), vkCmdPushConstants(commands, layout, STAGES, 0, 8, \
    (VkDeviceAddress[]){vkGetBufferDeviceAddress(device, INFO(BufferDeviceAddressInfo, BUFFER_DEVICE_ADDRESS_INFO, NULL, from.buffer))}), \
    vkCmdDispatch(commands, 1, 1, 1)
    vkGetBufferDeviceAddress(device, INFO(BufferDeviceAddressInfo, BUFFER_DEVICE_ADDRESS_INFO, NULL, second.buffer));
    vkGetBufferDeviceAddress(device, INFO(BufferDeviceAddressInfo, BUFFER_DEVICE_ADDRESS_INFO, NULL, third.buffer));
    vkCmdFillBuffer(commands, first.buffer, 512, VK_WHOLE_SIZE, 7);
    SHIFT(first, second);
    SHIFT(first, third);
    barrier(commands, NULL);
    SHIFT(second, first);
    SHIFT(first, third);  // unordered dispatch
    barrier(commands, NULL);
    vkCmdFillBuffer(commands, first.buffer, 8, 4, 7);
    SHIFT(first, second);  // unordered after a fill
    vkCmdCopyBuffer(commands, second.buffer, third.buffer, 1, &(VkBufferCopy){0, 0, 4});  // unordered copy
    barrier(commands, NULL);
    vkCmdBindPipeline(commands, COMPUTE, compute_pipeline("fitted.comp.spv", NULL));
    vkCmdDispatch(commands, 1, 1, 1);
    finish(commands);
}

static void open_device(void) {
    VkInstance instance;
    void *application = INFO(ApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3);
    CHECK(vkCreateInstance(INFO(InstanceCreateInfo, INSTANCE_CREATE_INFO, .pApplicationInfo = application), NULL, &instance));
    vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &chip);
    void *conditions = INFO(PhysicalDeviceConditionalRenderingFeaturesEXT, PHYSICAL_DEVICE_CONDITIONAL_RENDERING_FEATURES_EXT, NULL, 1);
    void *newest = INFO(PhysicalDeviceVulkan13Features, PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, conditions, .inlineUniformBlock = 1, .synchronization2 = 1);
    void *newer = INFO(PhysicalDeviceVulkan12Features, PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, newest, .timelineSemaphore = 1, .bufferDeviceAddress = 1);
    void *queues = INFO(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = (float[]){1});
    CHECK(vkCreateDevice(chip, INFO(DeviceCreateInfo, DEVICE_CREATE_INFO, newer, 0, 1, queues, 0, NULL, 2, (const char *[]){"VK_KHR_push_descriptor", "VK_EXT_conditional_rendering"},
                                    &(VkPhysicalDeviceFeatures){.fragmentStoresAndAtomics = 1}), NULL, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);
    push_descriptors = (PFN_vkCmdPushDescriptorSetKHR)vkGetDeviceProcAddr(device, "vkCmdPushDescriptorSetKHR");
    pool = CREATE(CommandPool, COMMAND_POOL);

    VkSampler smooth = CREATE(Sampler, SAMPLER, .magFilter = VK_FILTER_LINEAR, .minFilter = VK_FILTER_LINEAR, .mipmapMode = VK_SAMPLER_MIPMAP_MODE_LINEAR,
                              .addressModeV = VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT, .maxLod = VK_LOD_CLAMP_NONE);
    VkDescriptorSetLayoutBinding bindings[] = {
        {8, TYPE(INLINE_UNIFORM_BLOCK), 16, STAGES}, {0, TYPE(UNIFORM_BUFFER_DYNAMIC), 1, STAGES}, {1, TYPE(STORAGE_BUFFER), 2, STAGES},
        {2, TYPE(STORAGE_BUFFER), 1, STAGES}, {3, TYPE(UNIFORM_TEXEL_BUFFER), 1, STAGES}, {4, TYPE(STORAGE_IMAGE), 1, STAGES},
        {5, TYPE(COMBINED_IMAGE_SAMPLER), 1, STAGES, &smooth}, {6, TYPE(SAMPLED_IMAGE), 1, STAGES}, {7, TYPE(SAMPLER), 1, STAGES}};
    set_layouts[0] = CREATE(DescriptorSetLayout, DESCRIPTOR_SET_LAYOUT, NULL, 0, 9, bindings);
    set_layouts[1] = CREATE(DescriptorSetLayout, DESCRIPTOR_SET_LAYOUT, NULL, VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR, 1,
                            &(VkDescriptorSetLayoutBinding){0, TYPE(STORAGE_BUFFER), 1, STAGES});
    layout = CREATE(PipelineLayout, PIPELINE_LAYOUT, NULL, 0, 2, set_layouts, 1, &(VkPushConstantRange){STAGES, 0, sizeof(Constants)});
}

int main(int count, char **parts) {
    open_device();
    for (int i = 1; i < count; i++) {
        if (!strcmp(parts[i], "agree")) agree(0);
        if (!strcmp(parts[i], "differ")) agree(0.5f);
        if (!strcmp(parts[i], "alias")) alias();
        if (!strcmp(parts[i], "order")) order();
        if (!strcmp(parts[i], "hang")) hang();
        if (!strcmp(parts[i], "cover")) draw(1, 0);
        if (!strcmp(parts[i], "overlap")) draw(2, 1);
    }
    return 0;
}
