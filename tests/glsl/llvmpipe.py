"""Runs a shader on Mesa's llvmpipe, whose compiler shares no code with glslang or with us."""

import os
from functools import cache

import numpy as np
import pytest


def context():
    """Made current, since other tests open contexts of their own."""
    return _opened().__enter__()


@cache
def _opened():
    moderngl = pytest.importorskip("moderngl")
    os.environ.update(LIBGL_ALWAYS_SOFTWARE="1", MESA_SHADER_CACHE_DISABLE="true")
    try:
        return moderngl.create_context(450, standalone=True, backend="egl", libgl="libGL.so.1", libegl="libEGL.so.1")
    except Exception as error:  # moderngl raises no narrower type
        pytest.skip(f"Mesa's EGL is not installed: {error}")


def on_llvmpipe(source, groups=1, **arrays):
    """The final values of the arrays, which are the buffers at bindings 0, 1 and so on."""
    buffers = {name: context().buffer(array) for name, array in arrays.items()}
    for binding, buffer in enumerate(buffers.values()):
        buffer.bind_to_storage_buffer(binding)
    context().compute_shader(source).run(groups)
    context().finish()
    return {name: np.frombuffer(buffer.read(), arrays[name].dtype) for name, buffer in buffers.items()}
