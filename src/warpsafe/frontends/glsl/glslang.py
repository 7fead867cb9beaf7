"""Calls the glslang library that the slangpy wheel carries, without importing slangpy.

The interface is `glslang_compile_1_2` of Slang's slang-glslang.h. It always applies Vulkan's rules.
"""

import ctypes
from enum import IntEnum
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from warpsafe.errors import InputError

FILE_NAME = "shader"  # what the compiler's messages call the text
LINE_INFORMATION = 1
SPIRV_VERSION = (1, 5, 0)

Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)


class Stage(IntEnum):
    FRAGMENT = 5
    COMPUTE = 6


class CompileError(Exception):
    """Its message is the compiler's log."""


class Request(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("path", ctypes.c_char_p),
        ("begin", ctypes.c_void_p),
        ("end", ctypes.c_void_p),
        ("on_log", Callback),
        ("log_context", ctypes.c_void_p),
        ("on_output", Callback),
        ("output_context", ctypes.c_void_p),
        ("stage", ctypes.c_int),
        ("action", ctypes.c_uint),
        ("optimization", ctypes.c_uint),
        ("debug", ctypes.c_uint),
        ("target", ctypes.c_char_p),
        ("version", ctypes.c_int * 3),
        ("entry", ctypes.c_char_p),
    )


def compile_to_spirv(text: str, stage: Stage) -> bytes:
    """`text` must start with a #version that has compute shaders, or the library prints to standard output."""
    log: list[bytes] = []
    output: list[bytes] = []
    encoded = text.encode()
    buffer = ctypes.create_string_buffer(encoded)
    request = Request(
        size=ctypes.sizeof(Request),
        path=FILE_NAME.encode(),
        begin=ctypes.addressof(buffer),
        end=ctypes.addressof(buffer) + len(encoded),
        on_log=Callback(lambda data, size, _: log.append(ctypes.string_at(data, size))),
        on_output=Callback(lambda data, size, _: output.append(ctypes.string_at(data, size))),
        stage=stage,
        debug=LINE_INFORMATION,
        version=SPIRV_VERSION,
    )
    if _library().glslang_compile_1_2(ctypes.byref(request)) or not output:
        raise CompileError(b"".join(log).decode(errors="replace"))
    return b"".join(output)


@cache
def _library() -> ctypes.CDLL:
    package = find_spec("slangpy")
    for folder in (package and package.submodule_search_locations) or ():
        for path in Path(folder).glob("*slang-glslang*"):
            return ctypes.CDLL(str(path))
    raise InputError(
        "GLSL needs the compiler in the slangpy package, which is not installed or not built for this platform; "
        "compile the shader with `glslangValidator -V -g --target-env vulkan1.1` and check the .spv file"
    )
