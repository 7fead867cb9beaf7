"""Source -> a real compiler -> a reader -> IR. Each front end is a module with `read(source) -> list[Kernel]`."""

from dataclasses import replace
from importlib import import_module
from pathlib import PurePath

from warpsafe.errors import InputError
from warpsafe.files import require_utf8
from warpsafe.frontends.source import Source, macro
from warpsafe.include import FOLDER
from warpsafe.ir import Kernel
from warpsafe.ir.validate import validate

LANGUAGES = ("opencl", "cuda", "glsl", "hlsl", "wgsl", "spirv")
SUFFIXES = {
    ".cl": "opencl",
    ".ocl": "opencl",
    ".cu": "cuda",
    ".comp": "glsl",
    ".frag": "glsl",
    ".glsl": "glsl",
    ".hlsl": "hlsl",
    ".compute": "hlsl",
    ".slang": "hlsl",
    ".wgsl": "wgsl",
    ".spv": "spirv",
}


def language_of(path: str) -> str:
    """By its suffix; empty if that names none."""
    return SUFFIXES.get(PurePath(path).suffix.lower(), "")


def read_kernels(source: Source, language: str | None = None) -> list[Kernel]:
    """The entry points of `source`: at least one, or an InputError that says why there is none."""
    language = language or language_of(source.name)
    if not language:
        raise InputError(
            f"{source.name}: warpsafe reads OpenCL C, CUDA, GLSL, HLSL, WGSL and SPIR-V ({', '.join(SUFFIXES)}); "
            "if this file is one of them, say which with --language"
        )
    if language not in LANGUAGES:
        raise InputError(f"unknown language {language!r}; the languages are {', '.join(LANGUAGES)}")
    if language != "spirv":
        require_utf8(source.name, source.content)
    for define in source.defines:
        macro(define)
    source = replace(source, include_dirs=(*source.include_dirs, FOLDER))
    kernels: list[Kernel] = import_module(f"{__name__}.{language}").read(source)
    for kernel in kernels:
        validate(kernel.function)
    return kernels
