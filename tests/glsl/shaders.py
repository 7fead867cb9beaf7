"""Short ways to write, read and run a shader."""

import shutil
import subprocess

import numpy as np
import pytest
from support import run

from warpsafe.frontends import read_kernels
from warpsafe.frontends.source import Source


def extensions(*names):
    return "".join(f"#extension GL_{name} : require\n" for name in names)


def read(text, name="shader.comp", **options):
    (kernel,) = read_kernels(Source(str(name), text.encode() if isinstance(text, str) else text, **options))
    return kernel


def members(kernel):
    return {member.name: member for variable in kernel.arguments for member in variable.members}


def outputs(body, prelude="", *, lanes=1, type="int", version=450, **options):
    """Runs `body` in each lane `i`. What it returns is in `results`."""
    source = f"""#version {version}
        {prelude}
        layout(local_size_x = {lanes}) in;
        layout(binding = 15, std430) buffer Results {{ {type} results[]; }};
        {type} f(int i) {{ {body} }}
        void main() {{ results[gl_GlobalInvocationID.x] = f(int(gl_GlobalInvocationID.x)); }}"""
    dtype = {"int": np.int32, "uint": np.uint32, "float": np.float32}[type]
    return run(source, "glsl", results=np.zeros(lanes * options.get("groups", 1), dtype), **options)


def evaluate(body, prelude="", **options):
    return outputs(body, prelude, **options)["results"].tolist()


def tool(*command, **options):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, check=True, capture_output=True, **options).stdout


def compile_with_glslang(path, *flags):
    """SPIR-V from the system's compiler, which is another build than ours."""
    binary = path.with_name(f"{path.name}.spv")
    tool("glslangValidator", *flags, "-o", binary, path)
    return binary
