"""Runs a shader with wgpu on Mesa's lavapipe. Its compiler, naga, shares no code with ours."""

import os
from functools import cache

import numpy as np
import pytest


@cache
def device():
    wgpu = pytest.importorskip("wgpu")
    os.environ.update(MESA_SHADER_CACHE_DISABLE="true")
    adapters = [each for each in wgpu.gpu.enumerate_adapters_sync() if each.summary.endswith("(CPU) via Vulkan")]
    if not adapters:
        pytest.skip("Mesa's lavapipe is not installed")
    return adapters[0].request_device_sync(required_features=["subgroup", "shader-f16", "shader-int64"])


def on_lavapipe(source, groups=1, constants=None, **arrays):
    """The final values of the arrays, which are the buffers at bindings 0, 1 and so on."""
    gpu = device()
    buffers = [gpu.create_buffer_with_data(data=each, usage="STORAGE|UNIFORM|COPY_SRC") for each in arrays.values()]
    stage = {"module": gpu.create_shader_module(code=source), "entry_point": "main", "constants": constants or {}}
    pipeline = gpu.create_compute_pipeline(layout="auto", compute=stage)
    entries = [{"binding": index, "resource": {"buffer": buffer}} for index, buffer in enumerate(buffers)]
    encoder = gpu.create_command_encoder()
    commands = encoder.begin_compute_pass()
    commands.set_pipeline(pipeline)
    commands.set_bind_group(0, gpu.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))
    commands.dispatch_workgroups(groups)
    commands.end()
    gpu.queue.submit([encoder.finish()])
    return {
        name: np.frombuffer(gpu.queue.read_buffer(buffer), array.dtype)
        for (name, array), buffer in zip(arrays.items(), buffers, strict=True)
    }
