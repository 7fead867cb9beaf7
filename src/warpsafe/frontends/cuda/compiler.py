"""Compiles the device side of a CUDA file with clang, against the headers in NVIDIA's wheels."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from warpsafe.errors import InputError
from warpsafe.frontends.compilers import OwnCode
from warpsafe.frontends.cuda import pytorch
from warpsafe.frontends.cuda.architectures import Architecture, architecture_of
from warpsafe.frontends.cuda.kernel import KernelReader
from warpsafe.frontends.cuda.mending import mend, without_needless_words
from warpsafe.frontends.cuda.omissions import Omission, Omissions
from warpsafe.frontends.cuda.repository import folder_with
from warpsafe.frontends.llvm import Module
from warpsafe.frontends.llvm.clang import Clang, ziglang
from warpsafe.frontends.llvm.diagnostics import Diagnostic, errors_in
from warpsafe.frontends.source import CompileError, Source
from warpsafe.ir import Position

PRELUDE = Path(__file__).with_name("warpsafe_prelude.h")
LIBRARY_MACRO = re.compile(r"_|NDEBUG|CUDA|CCCL|CUB_|THRUST_|LIBCUDACXX")
STANDARDS = ("c++17", "c++20")  # nvcc's default first; libcu++ needs it, and it accepts nearly all older code
HEADER_PACKAGES = {
    "nvidia-cuda-runtime": "cuda_runtime.h",
    "nvidia-cuda-crt": "crt/host_defines.h",
    "nvidia-cuda-cccl": "nv/target",
}
# Host code is parsed too, as for Linux whatever the machine, with the C and C++ libraries in the ziglang wheel.
HOST_HEADERS = (
    *("libcxx/include", "libcxxabi/include", "include"),
    *(f"libc/include/{name}" for name in ("x86_64-linux-musl", "generic-musl", "x86-linux-any", "any-linux-any")),
)
FLAGS = (
    *("-x", "cuda", "--cuda-device-only", "-nocudainc", "-nocudalib"),
    *("--target=x86_64-linux-musl", "-fmath-errno", "-fstandalone-debug"),
    *("-ftemplate-backtrace-limit=4", "-fshow-overloads=best", "-ferror-limit=1000", "-Wno-invalid-constexpr"),
    # nvcc accepts these.
    *("-fdelayed-template-parsing", "-Wno-c++11-narrowing", "-Wno-register", "-Wno-reserved-user-defined-literal"),
    *("-Wno-missing-template-arg-list-after-template-kw", "-Wno-non-pod-varargs", "-Wno-dynamic-exception-spec"),
)
HOST_FLAGS = ("--cuda-host-only", "-g0", "-O1", "-fignore-exceptions", "-fno-unroll-loops", "-fno-strict-return")

# Flags that only a file with such an error gets: names that newer headers dropped, and launches from the device.
REMEDIES = {
    r"no template named '(texture|surface)'|undeclared.* '(saturate|u?mul24|float_as_int|int_as_float)'": (
        "-include",
        str(PRELUDE.with_name("warpsafe_removed.h")),
    ),
    r"'(make_)?tuple' in namespace 'thrust'": ("-include", "thrust/tuple.h"),
    r"requires relocatable device code": ("-fgpu-rdc",),
}
HALVES = "#include <cuComplex.h>\n#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n"
# Kernels often get these types only through a library's header, which they need for nothing else.
STAND_INS = dict.fromkeys(("cublas_v2.h", "cublasLt.h", "cusparse.h", "nccl.h"), HALVES) | {
    "cufft.h": "#include <cuComplex.h>\n",
    # A struct that holds a handle would be left out, and with it each launch that takes the struct.
    "cublas_v2.h": HALVES + "typedef struct cublasContext *cublasHandle_t;\n",
}
OF_CXX20 = re.compile(r"error: .*(concept|requires|consteval|constinit|'auto' not allowed|in namespace 'std')")
APPENDIX = "--kernel"  # the file's name for what follows the source
MOST_ROUNDS = 12
MOST_ERRORS_SHOWN = 5


class Flavour(NamedTuple):
    """CUDA itself, or a language that is compiled as CUDA."""

    title: str = "CUDA"
    prelude: str = ""  # follows CUDA's
    folders: tuple[Path, ...] = ()  # of its headers, which come before all others
    reader: Callable[[Module, str, Position], KernelReader] = KernelReader


PLAIN_CUDA = Flavour()


class Compilation:
    """Of one source for one architecture. It keeps the flags and the edits that the source turns out to need."""

    def __init__(
        self,
        source: Source,
        architecture: Architecture,
        omissions: Omissions | None = None,
        *,
        flavour: Flavour = PLAIN_CUDA,
        has_torch: bool = False,
    ) -> None:
        macros = source.macros
        nvidia = nvidia_headers()
        if architecture_of(source):
            del macros["__CUDA_ARCH__"]
        # The prelude includes more than nvcc does, and `-DN=5` would break cuda.h, so such macros come after it.
        own = [f"#define {name} {value}\n\n" for name, value in macros.items() if not LIBRARY_MACRO.match(name)]
        early = tuple(f"{name}={value}" for name, value in macros.items() if LIBRARY_MACRO.match(name))
        own += map(_include_line, source.preincludes)
        self._macros = "".join([flavour.prelude, '#line 1 "<command line>"\n', *own])
        libraries = [nvidia / "cccl", *(ziglang() / "lib" / folder for folder in HOST_HEADERS)]
        stand_ins = dict(STAND_INS)
        self.flavour = flavour
        self.has_torch = has_torch
        if has_torch:
            libraries += pytorch.folders()
            stand_ins |= {name: f"#pragma once\n{HALVES}{text}\n" for name, text in pytorch.HANDLES.items()}
            source = replace(source, standard=source.standard or STANDARDS[-1])
        all_libraries = [*libraries, nvidia, *flavour.folders]
        self.clang = clang = _clang_for(replace(source, defines=early), all_libraries, stand_ins, has_torch=has_torch)
        self._own_code = OwnCode(source)
        clang.content = without_needless_words(clang.content)
        self.omissions = deepcopy(omissions) if omissions else Omissions()
        clang.edited |= self.omissions.texts
        # The runtime's headers come before a toolkit that -I names, and after the user's own files of the same names.
        self._flags = [*FLAGS, f"--cuda-gpu-arch={architecture.name}", f"--cuda-feature=+ptx{architecture.ptx}"]
        self._flags += [f"-I{folder}" for folder in (nvidia, *flavour.folders)]
        self._flags += [f"-iquote{folder}" for folder in clang.folders]
        self._flags += [f"-isystem{folder}" for folder in (*libraries, PRELUDE.parent)]
        # A folder that is named both ways counts as the system's, so a toolkit's CUB and libcu++ come after ours too.
        self._flags += [f"-isystem{each}" for each in clang.folders if os.path.isfile(each / "cuda_runtime_api.h")]  # noqa: PTH113
        self._found: dict[str, Path] = {}  # the folders of the headers that were missing
        self._source = source
        self._remedies = dict(REMEDIES)
        self._standards = [each for each in STANDARDS if each == source.standard] or STANDARDS
        self.standard = self._standards[0]

    def compile(self, appendix: str = "") -> Module:
        """Leaves out what does not compile, where it can."""
        failures: dict[str, list[Diagnostic]] = {}
        for self.standard in self._standards[self._standards.index(self.standard) :]:  # noqa: B020
            result = self.attempt(appendix)
            if isinstance(result, Module):
                return result
            failures[self.standard] = result
            if self.clang.missing and not any(OF_CXX20.search(error.text) for error in result):
                break
        self.standard = min(failures, key=lambda standard: len(failures[standard]))
        errors = failures[self.standard]
        for _ in range(MOST_ROUNDS):
            of_appendix = [each for each in errors if any(place.file == APPENDIX for place in each.places)]
            if lasting := of_appendix or self.omissions.leave_out(self.clang, errors):
                raise self.refusal(lasting)
            result = self.attempt(appendix)
            if isinstance(result, Module):
                return result
            errors = result
        raise self.refusal(errors)

    def attempt(self, appendix: str) -> Module | list[Diagnostic]:
        """Mends only what nvcc accepts."""
        self._restore_emptied()
        while True:
            output, log = self.clang.run([*self._flags, f"-std={self.standard}"], self._macros, appendix)
            if self._restore_emptied():
                continue
            if not log:
                return Module(output, self.clang.locate, {})
            errors = errors_in(log) or [Diagnostic(log, (), log)]
            if cause := next((each for each in self._remedies if re.search(f"error: .*({each})", log)), None):
                self._flags += self._remedies.pop(cause)
            elif not (self._find_missing_headers() or mend(self.clang, errors)):
                return errors

    def _restore_emptied(self) -> bool:
        """Whether the user's code turns out to use the headers that were left out. Each run may find more of it."""
        if not (self.clang.emptied and any(map(pytorch.TRAINING.search, self._own_code.unseen()))):
            return False
        self.clang.emptied = ()
        return True

    def _find_missing_headers(self) -> bool:
        """Whether that gave a further folder to search."""
        sought = (each for each in self.clang.missing if each not in STAND_INS and each not in self._found)
        found = {header: folder for header in sought if (folder := folder_with(header, self._source.inputs))}
        self._found |= found
        self.clang.folders |= {folder.absolute(): folder for folder in found.values()}
        return bool(found)

    def host_code(self, appendix: str) -> Module | None:
        """Optimized, and without what was left out."""
        if self.has_torch:  # it would take too long
            return None
        flags = [each for each in self._flags if each != "--cuda-device-only"]
        missing = self.clang.missing
        try:
            output, log = self.clang.run([*flags, f"-std={self.standard}", *HOST_FLAGS], self._macros, appendix)
        except InputError:
            return None
        finally:
            self.clang.missing = missing
        return None if log else Module(output, self.clang.locate, {})

    @property
    def preamble(self) -> tuple[list[str], str]:
        """What the host's side needs too: the flags that cured errors, and the text that follows the prelude."""
        return [flag for cause in REMEDIES if cause not in self._remedies for flag in REMEDIES[cause]], self._macros

    @cached_property
    def preprocessed(self) -> str:
        """With nothing left out."""
        edited = self.clang.edited
        self.clang.edited = {}
        try:
            return self.clang.preprocess([*self._flags, f"-std={self.standard}"], self._macros)
        finally:
            self.clang.edited = edited

    def refusal(self, errors: Iterable[Diagnostic]) -> CompileError:
        """With the errors that took away what these are about, and the headers that may be why."""
        shown = dict.fromkeys(each.text for error in errors for each in (self.omissions.root_of(error), error))
        notes = [f"{self.clang.place_of_include(name)}: note: '{name}' file not found" for name in self.clang.missing]
        if notes:
            notes.append("note: -I names a folder to search for it")
        return self.clang.refusal(self.flavour.title, ["".join(list(shown)[:MOST_ERRORS_SHOWN])], notes)

    def explain(self, omission: Omission) -> str:
        """On one line, why a kernel that needs it is refused."""
        why = self._quote(omission.error)
        if omission.root != omission.error:
            why += f", since {self._quote(omission.root)}"
        return f"{why} ({self._lacking()} not found; -I names a folder to search)" if self.clang.missing else why

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the results must know."""
        folders = ", ".join(dict.fromkeys(each.as_posix() for each in self._found.values()))
        found = [f"headers that no -I leads to were taken from {folders}"] if folders else []
        return (*found, *self._gaps())

    def _gaps(self) -> tuple[str, ...]:
        name = self._source.name
        every = [*self.omissions.declarations, *self.omissions.statements]
        if self.clang.missing:
            return (
                f"{name} was read without {_listed(self.clang.missing)}, which may set macros for its kernels; "
                "-I names a folder to search",
            )
        first = min((each.root for each in every), key=lambda error: error.places, default=None)
        return (f"code that no kernel needs does not compile, and was left out: {self._quote(first)}",) if first else ()

    def _lacking(self) -> str:
        return f"{_listed(self.clang.missing)} {'were' if self.clang.missing[1:] else 'was'}"

    def _quote(self, error: Diagnostic) -> str:
        places = (self.clang.locate(place) for place in error.places)
        return f"{next((place for place in places if place.line), self._source.name)}: {error.message}"


def _clang_for(source: Source, libraries: list[Path], stand_ins: dict[str, str], *, has_torch: bool) -> Clang:
    if not has_torch:
        return Clang(source, PRELUDE, libraries, stand_ins)
    if source.may_cache:
        from warpsafe.frontends.llvm.precompiled import PrecompilingClang

        clang: Clang = PrecompilingClang(source, PRELUDE, libraries, stand_ins, pytorch.HEADER.match)
    else:
        clang = Clang(source, PRELUDE, libraries, stand_ins)
    clang.allow(pytorch.TIME_FACTOR)
    clang.emptied = pytorch.training_headers()
    return clang


def _include_line(file: Path) -> str:
    name = (file.absolute() if os.path.isfile(file) else file).as_posix()  # noqa: PTH113 (it never raises)
    if re.search(r'["\r\n]', name):
        raise InputError(f"{name!r} cannot be included, since its name has a quote or a line break")
    return f'#include "{name}"\n'


def _listed(headers: Sequence[str]) -> str:
    return ", ".join(f"`{header}`" for header in headers)


def nvidia_headers() -> Path:
    package = find_spec("nvidia")
    for root in (package and package.submodule_search_locations) or ():
        folder = Path(root, "cu13", "include")
        if all((folder / header).exists() for header in HEADER_PACKAGES.values()):
            return folder
    packages = " ".join(f"'{name}==13.*'" for name in HEADER_PACKAGES)
    raise InputError(
        f"reading CUDA or HIP needs NVIDIA's headers: pip install {packages} (if that fails, see docs/start/install.md)"
    )
