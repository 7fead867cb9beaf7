"""Finds the dialect of OpenCL C in which a source compiles."""

import re
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.frontends.llvm import Module
from warpsafe.frontends.llvm.clang import Clang
from warpsafe.frontends.opencl.kernel import HANDLES
from warpsafe.frontends.source import Source

PRELUDE = Path(__file__).with_name("warpsafe_prelude.h")

STANDARDS = ("CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0")
NEWEST = "-cl-std=CL3.0"
QUALCOMM = (NEWEST, "-Dcl_qcom_reqd_sub_group_size", "-Dcl_qcom_extra_vector_types")
DIALECTS = (
    (NEWEST,),
    # For programs that use newer words as names of their own. clang reserves two even here, so they are compiled under
    # other names, which are changed back in the output.
    ("-cl-std=CL1.2", "-Dpipe=__ws_pipe", "-Dgeneric=__ws_generic"),
    ("-cl-std=CL2.0",),
    # For programs that have no portable path.
    (NEWEST, "-Dcl_intel_subgroups", "-Dcl_intel_required_subgroup_size"),
    QUALCOMM,
    (NEWEST, "-Dcl_ext_atomic_counters_32", "-Dcl_ext_atomic_counters_64"),
)
RENAMED = re.compile(r'( c"[^"]*")|__ws_(?=pipe|generic)')  # but not in a string, whose length is fixed

# Their macros would steer portable code onto builtins that are not modelled, or onto one vendor's path.
HIDDEN_EXTENSIONS = (
    *("cl_amd_media_ops", "cl_amd_media_ops2", "cl_khr_gl_msaa_sharing", "cl_khr_extended_bit_ops"),
    *("cl_khr_mipmap_image", "cl_khr_mipmap_image_writes", "cl_khr_kernel_clock", "cl_khr_subgroup_named_barrier"),
    *("cl_intel_bfloat16_conversions", "cl_intel_device_side_avc_motion_estimation"),
    *("cl_intel_subgroups", "cl_intel_subgroups_char", "cl_intel_subgroups_short", "cl_intel_subgroups_long"),
    *("cl_intel_subgroup_buffer_prefetch", "cl_intel_subgroup_local_block_io", "cl_intel_required_subgroup_size"),
)
FLAGS = (
    *("-x", "cl", "--target=spir64", "-cl-no-stdinc", "-Xclang", "-fdeclare-opencl-builtins"),
    *("-Xclang", "-cl-ext=+all," + ",".join(f"-{name}" for name in HIDDEN_EXTENSIONS)),
    *("-fgnu89-inline", "-cl-kernel-arg-info"),
    # Drivers' compilers only warn of these.
    *("-Wno-int-conversion", "-Wno-incompatible-pointer-types", "-Wno-implicit-int", "-Wno-return-mismatch"),
)
# Given only to a program that uses `assert` and has none of its own.
ASSERT = "-Dassert(...)=__warpsafe_assert(!!(__VA_ARGS__))"
MISSING_ASSERT = re.compile(r"error: .*(undeclared|implicit declaration).* 'assert'")
# Qualcomm names the upper half of a vector of 32 `.sg` to `.sv`, which clang must be given as `.hi.s0` to `.hi.sf`.
UPPER_COMPONENT = re.compile(rb"\.s([g-v])\b")
UNKNOWN_COMPONENT = re.compile(r"error: illegal vector component name '[g-v]'")


def compile_module(source: Source) -> Module:
    """In the first dialect that accepts the source."""
    clang, failures = Clang(source, PRELUDE), []
    content = clang.content
    for dialect in _dialects(source.standard):
        clang.content, flags = content, [*FLAGS, *dialect]
        output, errors = clang.run(flags)
        if MISSING_ASSERT.search(errors):
            flags.append(ASSERT)
            output, errors = clang.run(flags)
        if QUALCOMM[1] in dialect and UNKNOWN_COMPONENT.search(errors):
            clang.content = UPPER_COMPONENT.sub(_respelled, content)
            output, errors = clang.run(flags)
        if not errors:
            return Module(RENAMED.sub(r"\1", output) if "__ws_" in output else output, clang.locate, HANDLES)
        failures.append(errors.replace("__ws_", ""))
    raise clang.refusal("OpenCL C", failures)


def _dialects(standard: str | None) -> list[tuple[str, ...]]:
    if standard is None:
        return list(DIALECTS)
    if standard not in STANDARDS:
        raise InputError(f"-cl-std={standard} is not read; the versions are {', '.join(STANDARDS)}")
    return list(dict.fromkeys((f"-cl-std={standard}", *macros) for _, *macros in DIALECTS))


def _respelled(component: re.Match[bytes]) -> bytes:
    return b".hi.s%x" % (int(component[1], 32) - 16)
