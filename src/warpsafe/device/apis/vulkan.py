"""Vulkan 1.1 and later, through the `vulkan` package. On Apple's systems the driver is MoltenVK."""

import shutil
import subprocess
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from warpsafe.device.apis import glsl
from warpsafe.device.apis.base import Device, Launch, Unavailable
from warpsafe.errors import InputError
from warpsafe.frontends.glsl import glslang
from warpsafe.ir import Language

VERSION = "#version 450\n"
VOTE = "#extension GL_KHR_shader_subgroup_vote : require\n#define ANY(test) subgroupAny(test)\n"
OLDEST, NEWEST = (1, 1), (1, 2)  # the glslang that comes with warpsafe writes SPIR-V for the second


class CompilerError(Exception):
    """Its message is glslang's."""


def devices() -> list[Device]:
    try:
        import vulkan as vk
    except OSError:
        raise Unavailable("its loader is not installed") from None
    from warpsafe.device.apis.vulkan_compute import chips

    try:
        found = [chip for chip in chips(NEWEST) if chip.version >= OLDEST]
    except vk.VkError as error:
        raise Unavailable(f"no driver offers Vulkan 1.1 ({type(error).__name__})") from None
    if not found:
        raise Unavailable("no driver offers Vulkan 1.1")
    return [
        Device(
            name=chip.name,
            api="Vulkan",
            driver=chip.driver,
            language=Language.GLSL,
            max_group_size=chip.max_group_size,
            max_shared_bytes=chip.max_shared_bytes,
            template=VERSION + VOTE * chip.can_vote + glsl.KERNEL,
            compile=partial(_compile, chip),
            errors=(vk.VkError, CompilerError),
        )
        for chip in found
    ]


def spirv_of(source: str, version: tuple[int, int]) -> bytes:
    """Of a compute shader, for a device with that version of Vulkan."""
    if program := shutil.which("glslang") or shutil.which("glslangValidator"):
        with TemporaryDirectory() as folder:
            module = Path(folder, "shader.spv")
            command = [program, "--target-env", "vulkan1.1", "--stdin", "-S", "comp", "-o", str(module)]
            done = subprocess.run(command, input=source, capture_output=True, text=True)
            if done.returncode:
                raise CompilerError(done.stdout + done.stderr)
            return module.read_bytes()
    if version < NEWEST:
        raise CompilerError("a device with Vulkan 1.1 needs the `glslang` program on the PATH")
    try:
        return glslang.compile_to_spirv("a probe", source, glslang.GlslangStage.COMPUTE)
    except glslang.RejectedError as error:
        raise CompilerError(str(error)) from None
    except InputError:
        raise CompilerError("Vulkan needs the `glslang` program on the PATH, or the slangpy package") from None


@cache
def _queue(chip: Any) -> Any:
    from warpsafe.device.apis.vulkan_compute import ComputeQueue

    return ComputeQueue(chip)


def _compile(chip: Any, source: str, _: int) -> Launch:
    queue = _queue(chip)
    return partial(queue.launch, queue.pipeline(spirv_of(source, chip.version)))
