"""OpenGL compute shaders, through ModernGL."""

import ctypes
import sys
from functools import partial
from typing import Any

import numpy as np

from warpsafe.device.apis import glsl
from warpsafe.device.apis.base import Device, Launch, Unavailable, Words
from warpsafe.ir import Language

# EGL needs no display.
EGL: dict[str, Any] = {"backend": "egl", "libgl": "libGL.so.1", "libegl": "libEGL.so.1"}
GL_MAX_COMPUTE_SHARED_MEMORY_SIZE = 0x8262
OPENING = """#version 430
#if defined(GL_KHR_shader_subgroup_vote)
#extension GL_KHR_shader_subgroup_vote : require
#define ANY(test) subgroupAny(test)
#elif defined(GL_ARB_shader_group_vote)
#extension GL_ARB_shader_group_vote : require
#define ANY(test) anyInvocationARB(test)
#endif
"""
TEMPLATE = OPENING + glsl.KERNEL


def devices() -> list[Device]:
    import moderngl

    try:
        context = moderngl.create_context(430, standalone=True, **(EGL if sys.platform == "linux" else {}))
    except Exception as error:  # ModernGL raises no narrower type
        raise Unavailable(f"no driver offers OpenGL 4.3 ({error})") from None
    device = Device(
        name=context.info["GL_RENDERER"],
        api="OpenGL",
        driver=context.info["GL_VERSION"],
        language=Language.GLSL,
        max_group_size=context.info["GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS"],
        max_shared_bytes=_max_shared_bytes(context),
        template=TEMPLATE,
        compile=partial(_compile, context),
        errors=(moderngl.Error,),
    )
    return [device]


def _max_shared_bytes(context: Any) -> int:
    """ModernGL's `info` lacks it."""
    prototype = ctypes.CFUNCTYPE(None, ctypes.c_uint, ctypes.POINTER(ctypes.c_int))
    size = ctypes.c_int()
    prototype(context.mglo._context.load("glGetIntegerv"))(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE, size)
    return size.value


def _compile(context: Any, source: str, _: int) -> Launch:
    shader = context.compute_shader(source)

    def launch(words: Words, groups: int) -> Words:
        buffer = context.buffer(words)
        for binding in (0, 1):
            buffer.bind_to_storage_buffer(binding)
        shader.run(groups)
        context.memory_barrier()
        after = np.frombuffer(buffer.read(), np.uint32)
        buffer.release()
        return after

    return launch
