"""What a front end is asked to read, and the ways in which it can refuse."""

import re
from collections.abc import Mapping
from dataclasses import field
from pathlib import Path

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.files import decoded
from warpsafe.frontends.inputs import Inputs
from warpsafe.ir import Dim3, Kernel

MACRO = re.compile(r"\s*([^\W\d][\w$]*(?:\([\w$,. ]*\))?)\s*(?:=(.*))?", re.DOTALL)
COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
SPIRV_MAGIC = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
PRINTED = "__warpsafe_printed"  # the buffer in which `printf` records; see cuda/warpsafe_printing.h


@dataclass(frozen=True)
class Source:
    name: str  # the path as the user gave it, which positions and messages repeat
    content: bytes
    defines: tuple[str, ...] = ()  # NAME or NAME=VALUE
    include_dirs: tuple[Path, ...] = ()  # searched after the file's own folder
    kernel: str | None = None  # read only this entry point
    values: Mapping[str, str] = field(default_factory=dict)  # the scalar arguments, for specialization constants
    group_size: Dim3 | None = None  # as launched, for shaders that specialize it
    standard: str | None = None  # of the language, as a host program names it to its compiler: `CL2.0` or `c++20`
    preincludes: tuple[Path, ...] = ()  # read before the file's first line, in CUDA
    is_launch_guessed: bool = False  # so the file's own launches are read, and its templates get instances
    has_real_addresses: bool = False  # its launches are a program's, so a shader's buffer references need no arguments
    samples_instances: bool = False  # of a template that has many, only some are read
    may_cache: bool = False  # its compiler may keep headers precompiled
    inputs: Inputs = field(default_factory=Inputs, compare=False)

    @property
    def text(self) -> str:
        return decoded(self.content)

    def text_of(self, file: str) -> str:
        """Of any file that a position names; empty if it cannot be shown."""
        if file != self.name:
            return self.inputs.text_of(file)
        if self.content.startswith(SPIRV_MAGIC):
            from warpsafe.frontends.spirv.listing import listing

            return listing(self.content)
        return self.text

    @property
    def macros(self) -> dict[str, str]:
        return dict(map(macro, self.defines))


def macro(define: str) -> tuple[str, str]:
    """Its name and its value, on one line. A name starts with a letter, so no compiler takes it for an option."""
    if not (parts := MACRO.fullmatch(define)) or "\0" in define:
        raise InputError(f"{define!r} is no macro; write NAME or NAME=VALUE")
    return parts[1], "1" if parts[2] is None else " ".join(parts[2].splitlines())


def bare_name(kernel: str) -> str:
    """As its definition spells it: `ns::sum<int>` -> `sum`."""
    return re.split(r"[<#]", kernel)[0].rpartition("::")[2]


class NoKernelError(InputError):
    """The file may be an include, or host code."""


class CompileError(NoKernelError):
    """The compiler rejects the file, so nobody can tell whether it has a kernel."""


class PartlyReadError(InputError):
    """Some of a file's kernels were refused. The others can still be checked."""

    def __init__(self, kernels: list[Kernel], refusals: Mapping[str, str], templates: Mapping[str, str]) -> None:
        super().__init__(next(iter({**refusals, **templates}.values())))
        self.kernels = kernels
        self.refusals = refusals
        self.templates = templates  # that have no instance, each with its complaint; a launch may yet name one
