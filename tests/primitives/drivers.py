"""Runs a program on a real driver. Each driver is a function from a Program to the memory's final words."""

import warnings
from functools import cache

import numpy as np

from warpsafe.frontends.hlsl import slang
from warpsafe.frontends.source import Source
from warpsafe.include import FOLDER, header_text

COVERING_TRIANGLES = """#version 450
void main() { gl_Position = vec4(gl_VertexID % 3 == 1 ? 3 : -1, gl_VertexID % 3 == 2 ? 3 : -1, 0, 1); }
"""


def opencl(platform_name, *options):
    import pyopencl as cl

    platforms = [platform for platform in cl.get_platforms() if platform_name in platform.name]
    if not platforms:
        raise LookupError(f"no OpenCL platform is named {platform_name}")
    queue = cl.CommandQueue(cl.Context(platforms[0].get_devices()[:1]))

    @cache
    def build(source):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            return cl.Program(queue.context, source).build([*options], cache_dir=False).run

    def run(program):
        words = program.layout.words.copy()
        buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=words)
        build(program.source(header_text("opencl")))(queue, (program.groups * program.size,), (program.size,), buffer)
        cl.enqueue_copy(queue, words, buffer)
        return words

    return run


def opengl(context):
    def run(program):
        buffer, source = context.buffer(program.layout.words), program.source(header_text("glsl"))
        buffer.bind_to_storage_buffer(0)
        if program.is_fragment_shader:
            context.simple_framebuffer(program.groups).use()
            context.vertex_array(context.program(COVERING_TRIANGLES, source), []).render(vertices=3 * program.size)
        else:
            context.compute_shader(source).run(program.groups)
        context.memory_barrier()
        return np.frombuffer(buffer.read(), np.uint32)

    return run


def vulkan(device_name):
    """For GLSL, through glslang, and for HLSL, through Slang."""
    from warpsafe.device.apis.vulkan import NEWEST, spirv_of
    from warpsafe.device.apis.vulkan_compute import ComputeQueue, chips

    found = [chip for chip in chips(NEWEST) if device_name in chip.name]
    if not found:
        raise LookupError(f"no Vulkan device is named {device_name}")
    queue = ComputeQueue(found[0], shaderFloat64=True)

    def run(program):
        source = program.source(header_text(program.language))
        if program.language == "glsl":
            spirv = spirv_of(source, NEWEST)
        else:
            answer = slang.compile_to_spirv(Source("case.slang", source.encode()), None, slang.SlangUnit())
            spirv = answer["spirv"]
            assert spirv, answer["log"]
        return queue.launch(queue.pipeline(spirv), program.layout.words, program.groups)

    return run


def webgpu(device):
    """`device` is wgpu's, with subgroups."""
    kinds = {"ws_memory": "storage", "ws_values": "read-only-storage", "ws_results": "storage"}
    bindings = dict(enumerate(kinds, 100))
    entries = [{"binding": at, "visibility": "COMPUTE", "buffer": {"type": kinds[bindings[at]]}} for at in bindings]
    layout = device.create_bind_group_layout(entries=entries)

    def run(program):
        words = program.layout.words
        buffers = {name: device.create_buffer_with_data(data=words, usage="STORAGE|COPY_SRC") for name in kinds}
        stage = {"module": device.create_shader_module(code=program.source()), "entry_point": "main"}
        whole = device.create_pipeline_layout(bind_group_layouts=[layout])
        bound = [{"binding": at, "resource": {"buffer": buffers[name]}} for at, name in bindings.items()]
        encoder = device.create_command_encoder()
        commands = encoder.begin_compute_pass()
        commands.set_pipeline(device.create_compute_pipeline(layout=whole, compute=stage))
        commands.set_bind_group(0, device.create_bind_group(layout=layout, entries=bound))
        commands.dispatch_workgroups(program.groups)
        commands.end()
        device.queue.submit([encoder.finish()])
        after = {name: np.frombuffer(device.queue.read_buffer(buffer), np.uint32) for name, buffer in buffers.items()}
        return program.merged(after)

    return run


def cuda():
    import cupy

    def run(program):
        words = cupy.asarray(program.layout.words)
        cupy.RawKernel(program.source(), "run", (f"-I{FOLDER}",))((program.groups,), (program.size,), (words,))
        return words.get()

    return run
