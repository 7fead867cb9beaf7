"""Compiles with the glslang library that the slangpy wheel carries. It always applies Vulkan's rules."""

from enum import IntEnum

from warpsafe.frontends.glsl import worker
from warpsafe.frontends.slangpy import CompilerLibrary

COMPILER = CompilerLibrary(
    "GLSL",
    worker.__file__,
    "*slang-glslang*",
    "GLSL needs the compiler in the slangpy package, which is not installed or not built for this platform; "
    "compile the shader with `glslangValidator -V -g --target-env vulkan1.1` and check the .spv file",
)


class GlslangStage(IntEnum):
    FRAGMENT = 5
    COMPUTE = 6


class RejectedError(Exception):
    """Its message is the compiler's log."""


def compile_to_spirv(file: str, text: str, stage: GlslangStage) -> bytes:
    spirv, log = COMPILER.compile(file, (text.encode(), int(stage)))
    if not spirv:
        raise RejectedError(log.decode(errors="replace"))
    return bytes(spirv)
