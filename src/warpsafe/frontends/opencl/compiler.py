"""Finds the version and the extensions of OpenCL C with which a target compiles a source."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from warpsafe.errors import InputError
from warpsafe.frontends.compilers import Compiler, Compilers, OwnCode
from warpsafe.frontends.llvm import Module
from warpsafe.frontends.llvm.clang import Clang
from warpsafe.frontends.opencl.extensions import DEVICE_VERSION, FEATURE, SUBGROUP_FUNCTIONS, USUAL, Mentions
from warpsafe.frontends.opencl.kernel import HANDLES
from warpsafe.frontends.source import CompileError, Source

PRELUDE = Path(__file__).with_name("warpsafe_prelude.h")

VERSIONS = ("1.2", "3.0", "2.0")  # a driver takes 1.2 unless the host asks for another
STANDARDS = ("CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0")
QUALCOMM_VECTORS = "cl_qcom_extra_vector_types"
# A vendor's macros come last, for programs that have no portable path.
USUAL_COMPILERS = (
    Compiler(VERSIONS, ("*",)),
    Compiler(VERSIONS, ("*", "cl_intel_subgroups", "cl_intel_required_subgroup_size")),
    Compiler(VERSIONS, ("*", "cl_qcom_reqd_sub_group_size", QUALCOMM_VECTORS)),
    Compiler(VERSIONS, ("*", "cl_ext_atomic_counters_32", "cl_ext_atomic_counters_64")),
)
# 1.x leaves these words to the program. clang reserves them even there, so they are compiled under other names, which
# are changed back in the output.
RENAMINGS = ("-Dpipe=__ws_pipe", "-Dgeneric=__ws_generic")
RENAMED = re.compile(r'( c"[^"]*")|__ws_(?=pipe|generic)')  # but not in a string, whose length is fixed

# clang has these, and a target only if it lists them.
HIDDEN_EXTENSIONS = (
    *("cl_amd_media_ops", "cl_amd_media_ops2", "cl_khr_gl_msaa_sharing", "cl_khr_extended_bit_ops"),
    *("cl_khr_mipmap_image", "cl_khr_mipmap_image_writes", "cl_khr_kernel_clock", "cl_khr_subgroup_named_barrier"),
    *("cl_intel_bfloat16_conversions", "cl_intel_device_side_avc_motion_estimation"),
    *("cl_intel_subgroups", "cl_intel_subgroups_char", "cl_intel_subgroups_short", "cl_intel_subgroups_long"),
    *("cl_intel_subgroup_buffer_prefetch", "cl_intel_subgroup_local_block_io", "cl_intel_required_subgroup_size"),
)
FLAGS = (
    *("-x", "cl", "--target=spir64", "-cl-no-stdinc", "-Xclang", "-fdeclare-opencl-builtins"),
    *("-fgnu89-inline", "-cl-kernel-arg-info"),
    # Drivers' compilers only warn of these.
    *("-Wno-int-conversion", "-Wno-incompatible-pointer-types", "-Wno-implicit-int", "-Wno-return-mismatch"),
)
# clang itself must know that these are absent. For the others, it is enough to undefine their macros.
BUILT_IN = {
    "cl_khr_fp16": (),
    "cl_khr_fp64": (f"{FEATURE}fp64",),
    f"{FEATURE}generic_address_space": (f"{FEATURE}pipes", f"{FEATURE}device_enqueue"),
}
SINGLE_CONSTANTS = "__WARPSAFE_SINGLE_PRECISION_CONSTANT__"  # the macro under which that option travels
# Given only to a program that uses `assert` and has none of its own.
ASSERT = "-Dassert(...)=__warpsafe_assert(!!(__VA_ARGS__))"
MISSING_ASSERT = re.compile(r"error: .*(undeclared|implicit declaration).* 'assert'")
# Qualcomm names the upper half of a vector of 32 `.sg` to `.sv`, which clang must be given as `.hi.s0` to `.hi.sf`.
UPPER_COMPONENT = re.compile(rb"\.s([g-v])\b")
UNKNOWN_COMPONENT = re.compile(r"error: illegal vector component name '[g-v]'")


class Settings(NamedTuple):
    """Only as far as the source can tell."""

    version: str
    lacking: frozenset[str]  # of the usual extensions
    added: frozenset[str]
    device_version: str  # empty if the source does not ask

    def __str__(self) -> str:
        lacking = sorted("subgroups" if name == SUBGROUP_FUNCTIONS else name for name in self.lacking)
        parts = []
        if self.added:
            parts.append(f"with {', '.join(sorted(self.added))}")
        if lacking:
            parts.append(f"without {', '.join(lacking)}")
        return " ".join([f"OpenCL C {self.version}", " and ".join(parts)]).strip()


class Compilations:
    """Of one source. Each gives a module, or the compiler's diagnostics."""

    def __init__(self, source: Source) -> None:
        if source.standard not in (None, *STANDARDS):
            raise InputError(f"-cl-std={source.standard} is not read; the versions are {', '.join(STANDARDS)}")
        self._source = source
        self._clang = Clang(source, PRELUDE)
        self._content = self._clang.content
        self._code = OwnCode(source)
        self._mentions = Mentions()
        self._done: dict[Settings, Module | str] = {}
        self._note_mentions()

    @property
    def tests_macros(self) -> bool:
        """If not, all settings under which it compiles give the same kernels."""
        return self._mentions.tests_any

    @property
    def modules(self) -> list[Module]:
        """All so far."""
        return [each for each in self._done.values() if isinstance(each, Module)]

    def attempts(self, family: Compilers) -> Iterator[tuple[Settings, Module | str]]:
        """In the order in which a target's compilers are tried."""
        family = family or USUAL_COMPILERS
        for compiler in family:
            for version in self._versions(compiler):
                # An include may mention more, and only compiling finds it.
                while (settings := self._settings(version, compiler, family)) not in self._done:
                    self._done[settings] = self._compile(settings)
                    self._note_mentions()
                yield settings, self._done[settings]

    def refusal(self, failures: list[str]) -> CompileError:
        if not failures:
            return CompileError("no driver has that version")
        return self._clang.refusal("OpenCL C", failures)

    def _versions(self, compiler: Compiler) -> tuple[str, ...]:
        standard = self._source.standard
        if not standard:
            return compiler.versions
        wanted = standard.removeprefix("CL")
        return (wanted,) if wanted in compiler.versions or wanted < min(compiler.versions) < "2" else ()

    def _note_mentions(self) -> None:
        for code in self._code.unseen():
            self._mentions.add(code)

    def _settings(self, version: str, compiler: Compiler, family: Compilers) -> Settings:
        mentions = self._mentions
        given = self._source.macros.keys()
        lacking = mentions.lacking(compiler, family) - given
        if version != "3.0":
            lacking = {name for name in lacking if not name.startswith(FEATURE)}
        device_version = max(compiler.versions) if mentions.tests(DEVICE_VERSION) else ""
        return Settings(version, frozenset(lacking), frozenset(mentions.added(compiler) - given), device_version)

    def _compile(self, settings: Settings) -> Module | str:
        clang = self._clang
        flags = _flags(settings)
        macros = _macros(settings)
        if SINGLE_CONSTANTS in self._source.macros:
            flags.append("-cl-single-precision-constant")
        clang.content = self._content
        output, errors = clang.run(flags, macros)
        if MISSING_ASSERT.search(errors):
            flags.append(ASSERT)
            output, errors = clang.run(flags, macros)
        if QUALCOMM_VECTORS in {*settings.added, *self._source.macros} and UNKNOWN_COMPONENT.search(errors):
            clang.content = UPPER_COMPONENT.sub(_respelled, self._content)
            output, errors = clang.run(flags, macros)
        if errors:
            return errors.replace("__ws_", "")
        return Module(RENAMED.sub(r"\1", output) if "__ws_" in output else output, clang.locate, HANDLES)


def _flags(settings: Settings) -> list[str]:
    absent = [*HIDDEN_EXTENSIONS]
    for name in sorted(settings.lacking & BUILT_IN.keys()):
        absent += [name, *BUILT_IN[name]]
    # clang defines some extensions only from 2.0 on, and drivers in every version.
    extensions = {name for name in USUAL - settings.lacking if name.startswith("cl_")} | settings.added
    return [
        *FLAGS,
        f"-cl-std=CL{settings.version}",
        *(RENAMINGS if settings.version < "2" else ()),
        *("-Xclang", "-cl-ext=+all," + ",".join(f"-{name}" for name in absent)),
        *(f"-D{name}" for name in sorted(extensions)),
    ]


def _macros(settings: Settings) -> str:
    """What follows the prelude."""
    lines = [f"#undef {name}" for name in sorted(settings.lacking)]
    if f"{FEATURE}generic_address_space" in settings.lacking:
        lines.append(f"#define {FEATURE}named_address_space_builtins 1")
    if settings.device_version:
        lines += [f"#undef {DEVICE_VERSION}", f"#define {DEVICE_VERSION} {settings.device_version.replace('.', '')}0"]
    return "".join(f"{line}\n" for line in lines)


def _respelled(component: re.Match[bytes]) -> bytes:
    return b".hi.s%x" % (int(component[1], 32) - 16)
