"""Turns a case into a program, in each language and on each of the header's paths."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from primitives.cases import Needs
from primitives.layout import Layout

from warpsafe.include import header_text

KERNELS = Path(__file__).with_name("kernels")


@dataclass(frozen=True)
class Variant:
    language: str
    defines: dict = field(default_factory=dict)
    compiler_defines: tuple = ()


NATIVE = {"WS_SUBGROUPS": 1, "WS_INT64_ATOMICS": 1, "WS_FLOAT_ATOMICS": 1}
VARIANTS = {
    "cuda": Variant("cuda"),
    "cuda-sm60": Variant("cuda", compiler_defines=("__CUDA_ARCH__=600",)),
    "opencl": Variant("opencl"),
    "opencl-portable": Variant("opencl", {"WS_PORTABLE": 1}),
    "glsl": Variant("glsl"),
    "glsl-native": Variant("glsl", NATIVE),
    "glsl-subgroups": Variant("glsl", {"WS_SUBGROUPS": 1}),
    "glsl-interlock": Variant("glsl", {"WS_INTERLOCK": 1}),
    "hip": Variant("hip"),
    "hlsl": Variant("hlsl"),
    "hlsl-subgroups": Variant("hlsl", {"WS_SUBGROUPS": 1}),
    "metal": Variant("metal"),
    "metal-other": Variant("metal", {"WS_SUBGROUPS": 0, "WS_FLOAT_ATOMICS": 1}),
    "wgsl": Variant("wgsl"),
}


def is_offered(case, variant):
    """Whether the language has the case's primitive."""
    language = VARIANTS[variant].language
    if case.needs_teams:
        return language == "cuda"
    if language == "wgsl":
        return (KERNELS / "wgsl" / f"{case.kernel}.wgsl").exists()
    if case.kernel.startswith("pixel"):
        return language in ("glsl", "hlsl")
    return language != "metal" or case.needs is not Needs.PROGRESS


def program_of(case, variant, groups, size, **defines):
    kind = WgslProgram if variant.language == "wgsl" else Program
    return kind(case, variant, groups, size, **defines)


class Program:
    def __init__(self, case, variant, groups, size, **defines):
        contents, self._judge = case.build(groups, size)
        self.language, self.groups, self.size = variant.language, groups, size
        self.needs, self.compiler_defines = case.needs, variant.compiler_defines
        self.is_fragment_shader = case.kernel.startswith("pixel")
        self.layout, self._approved = Layout(contents), set()
        self.defines = {**case.defines, **variant.defines, **defines}
        if case.kernel == "sort":
            self.defines["WS_SORT_GROUP_SIZE"] = size
        if self.is_fragment_shader:
            self.defines["WS_FRAGMENT"] = 1
        elif self.language in ("glsl", "hlsl", "wgsl"):
            self.defines |= {"GROUP_SIZE": size, "GROUPS": groups} if self.language == "hlsl" else {"GROUP_SIZE": size}
        self.uses_subgroups = self.defines.get("WS_SUBGROUPS") or (self.language, case.kernel) == ("wgsl", "subgroup")
        self.text = self._text(case.kernel)

    def _text(self, kernel):
        *start, body = (KERNELS.joinpath(f"{name}.h").read_text() for name in (self.language, "shared", kernel))
        return "".join(start) + body.replace("KERNEL {", f"KERNEL {{ {self.layout.declarations()}")

    def merged(self, buffers):
        """The final words, from the kernel's buffers by name."""
        return buffers["ws_memory"]

    def source(self, header=None):
        """With the header's text in place of its #include, if that is given."""
        text = self.text.replace(f'#include "warpsafe/{self.language}.h"', header) if header else self.text
        macros = "".join(f"#define {name} {value}\n" for name, value in self.defines.items())
        return "#version 450\n" * (self.language == "glsl") + macros + text

    def judge(self, words):
        if (outcome := words.tobytes()) not in self._approved:
            self._judge(self.layout.unpack(words))
            self._approved.add(outcome)


class WgslProgram(Program):
    """Each of the module's buffers starts as a copy of the layout, whose names are constants."""

    def _text(self, kernel):
        constants = (f"const {name} = {word}u;\n" for name, word in zip(self.layout.contents, self.layout.words))  # noqa: B905
        return "".join([*constants, *((KERNELS / "wgsl" / f"{name}.wgsl").read_text() for name in ("main", kernel))])

    def source(self, header=None):
        text, header = self.text, header or header_text("wgsl_subgroups" if self.uses_subgroups else "wgsl")
        for name, value in self.defines.items():
            text = re.sub(rf"\b{name}\b", str(value), text)
            header = re.sub(rf"(?m)^(const|override) {name} = \w+;", rf"\1 {name} = u32({value});", header)
        return header + text

    def merged(self, buffers):
        words = self.layout.words
        atomic, plain = (buffers.get(name, words) for name in ("ws_memory", "ws_results"))
        return np.where(plain != words, plain, atomic)
