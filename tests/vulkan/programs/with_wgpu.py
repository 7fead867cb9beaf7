"""Correct WGSL, a dispatch that hangs, one that wgpu lets down, and a racy draw."""

import numpy as np
import wgpu

SHADER = """
@id(7) override lanes: u32;
@group(0) @binding(5) var<storage, read_write> words: array<u32>;
@group(0) @binding(2) var picture: texture_2d<f32>;
@group(0) @binding(9) var repeating: sampler;
@group(0) @binding(6) var<storage, read_write> flag: atomic<u32>;

@compute @workgroup_size(lanes)
fn hand_over(@builtin(local_invocation_index) lane: u32) {
    words[lane] = u32(255 * textureSampleLevel(picture, repeating, vec2(1.25, 0.5), 0).r + 0.5);
    storageBarrier();
    // Each lane has a place of its own only if the texel is the right one.
    words[8 + lane * u32(words[(lane + 1) % lanes] == 40)] = lane;
}

@compute @workgroup_size(2)
fn wait(@builtin(local_invocation_index) lane: u32) {
    while atomicLoad(&flag) == 0u {}  // spins
    words[20 + lane] = 1u;
}

var<workgroup> total: atomic<u32>;

@compute @workgroup_size(2)
fn trust_zeros(@builtin(local_invocation_index) lane: u32) {
    words[24 + lane] = atomicAdd(&total, 1u);  // trusts
}

@vertex
fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4(vec2f(vec2(index % 2, index / 2)) * 4 - 1, 0, 1);
}

@fragment
fn count(@builtin(position) place: vec4f) -> @location(0) vec4f {
    words[FIRST + u32(place.x)] += 1u;  // counts
    return vec4f();
}
""".replace("FIRST", "30")

device = wgpu.gpu.request_adapter_sync().request_device_sync()
module = device.create_shader_module(code=SHADER)
words, flag, sizes = (
    device.create_buffer_with_data(data=np.array(values, np.uint32), usage="STORAGE|COPY_SRC|INDIRECT")
    for values in ([0] * 32, [0], [1, 1, 1])
)
picture = device.create_texture(size=(2, 1, 1), format="rgba8unorm", usage="TEXTURE_BINDING|COPY_DST|RENDER_ATTACHMENT")
device.queue.write_texture({"texture": picture}, bytes([40, 0, 0, 0, 90, 0, 0, 0]), {"bytes_per_row": 8}, (2, 1, 1))
resources = {
    9: device.create_sampler(address_mode_u="repeat"),
    5: {"buffer": words},
    2: picture.create_view(),
    6: {"buffer": flag},
}


def bind(commands, pipeline, *numbers):
    entries = [{"binding": each, "resource": resources[each]} for each in numbers]
    commands.set_pipeline(pipeline)
    commands.set_bind_group(0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))


def computing(name):
    stage = {"module": module, "entry_point": name, "constants": {7: 4}}
    return device.create_compute_pipeline(layout="auto", compute=stage)


encoder = device.create_command_encoder()
commands = encoder.begin_compute_pass()
bind(commands, computing("hand_over"), 9, 5, 2)
commands.dispatch_workgroups_indirect(sizes, 0)
bind(commands, computing("wait"), 5, 6)
commands.dispatch_workgroups(1)
bind(commands, computing("trust_zeros"), 5)
commands.dispatch_workgroups(1)
commands.end()
commands = encoder.begin_render_pass(color_attachments=[{"view": resources[2], "load_op": "load", "store_op": "store"}])
fragment = {"module": module, "targets": [{"format": "rgba8unorm"}], "constants": {7: 4}}
vertex = {"module": module, "constants": {7: 4}}
bind(commands, device.create_render_pipeline(layout="auto", vertex=vertex, fragment=fragment), 5)
commands.draw(3, 2)
commands.end()
device.queue.submit([encoder.finish()])
left = np.frombuffer(device.queue.read_buffer(words), np.uint32)
print(left[0], left[20], left[30] > 0)
