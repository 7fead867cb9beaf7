"""Turns a case into a program, in each language and on each of the header's paths."""

from dataclasses import dataclass, field
from pathlib import Path

from primitives.layout import Layout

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
}


class Program:
    def __init__(self, case, variant, groups, size, **defines):
        contents, self._judge = case.build(groups, size)
        self.language, self.groups, self.size = variant.language, groups, size
        self.needs, self.compiler_defines = case.needs, variant.compiler_defines
        self.is_fragment_shader = case.kernel == "pixel"
        self.layout, self._approved = Layout(contents), set()
        self.defines = {**case.defines, **variant.defines, **defines}
        if self.language == "glsl":
            self.defines |= {"WS_FRAGMENT": 1} if self.is_fragment_shader else {"GROUP_SIZE": size}
        *start, body = (KERNELS.joinpath(f"{name}.h").read_text() for name in (self.language, "shared", case.kernel))
        self.text = "".join(start) + body.replace("KERNEL {", f"KERNEL {{ {self.layout.declarations()}")

    def source(self, header=None):
        """With the header's text in place of its #include, if that is given."""
        text = self.text.replace(f'#include "warpsafe/{self.language}.h"', header) if header else self.text
        macros = "".join(f"#define {name} {value}\n" for name, value in self.defines.items())
        return "#version 450\n" * (self.language == "glsl") + macros + text

    def judge(self, words):
        if (outcome := words.tobytes()) not in self._approved:
            self._judge(self.layout.unpack(words))
            self._approved.add(outcome)
