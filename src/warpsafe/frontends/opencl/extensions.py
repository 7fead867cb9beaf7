"""The extensions and optional features of OpenCL C, and which of them a source can tell apart.

clang is given every Khronos extension and no vendor's. A driver differs from that only in what the source mentions,
so a source that mentions nothing is compiled once for all drivers.
"""

import re
from functools import cache

from warpsafe.frontends.compilers import Compiler, Compilers

FEATURE = "__opencl_c_"  # the prefix of the macros of 3.0, which 1.x lacks and 2.0 always has
DEVICE_VERSION = "__OPENCL_VERSION__"
SUBGROUP_FUNCTIONS = "__opencl_subgroup_builtins"  # clang declares them under this macro
SUBGROUP_EXTENSIONS = ("cl_khr_subgroups", "cl_intel_subgroups", "__opencl_c_subgroups")  # each brings those

# Each with the names that a source cannot use without it.
KHRONOS = {
    SUBGROUP_FUNCTIONS: r"sub_group_\w+|get_\w*sub_group\w+",
    "cl_khr_fp16": r"half(2|3|4|8|16)?",
    "cl_khr_fp64": r"double(2|3|4|8|16)?",
    "cl_khr_subgroup_ballot": r"sub_group_(\w*ballot\w*|broadcast_first|non_uniform_broadcast)",
    "cl_khr_subgroup_clustered_reduce": r"sub_group_clustered_reduce_\w*",
    "cl_khr_subgroup_non_uniform_arithmetic": r"sub_group_non_uniform_(reduce|scan)_\w*",
    "cl_khr_subgroup_non_uniform_vote": r"sub_group_(elect|non_uniform_(all|any|all_equal))",
    "cl_khr_subgroup_rotate": r"sub_group_(clustered_)?rotate",
    "cl_khr_subgroup_shuffle": r"sub_group_shuffle(_xor)?",
    "cl_khr_subgroup_shuffle_relative": r"sub_group_shuffle_(up|down)",
}
VENDORS = {
    "cl_intel_subgroups": r"intel_sub_group_\w+",
    "cl_qcom_extra_vector_types": r"(u?char|u?short|u?int|half|float)32",
    "cl_ext_atomic_counters_32": r"counter32_t",
    "cl_ext_atomic_counters_64": r"counter64_t",
}
# These show only by their macros. A kernel's need for an atomic is checked against the target's features.
OTHER_KHRONOS = (
    *("cl_khr_subgroups", "cl_khr_subgroup_extended_types", "cl_khr_integer_dot_product", "cl_ext_float_atomics"),
    *("cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics", "cl_khr_3d_image_writes", "cl_khr_depth_images"),
    *(f"{FEATURE}atomic_{name}" for name in ("order_acq_rel", "order_seq_cst", "scope_device", "scope_all_devices")),
    *(f"{FEATURE}{name}" for name in ("subgroups", "work_group_collective_functions", "generic_address_space")),
    *(f"{FEATURE}{name}" for name in ("program_scope_global_variables", "read_write_images", "pipes")),
    *(f"{FEATURE}{name}" for name in ("device_enqueue", "fp64", "3d_image_writes")),
    *(
        f"{FEATURE}ext_fp{bits}_{space}_atomic_{operation}"
        for bits in (16, 32, 64)
        for space in ("global", "local")
        for operation in ("add", "min_max")
    ),
)
USUAL = frozenset({*KHRONOS, *OTHER_KHRONOS})
IMPLIED_BY = {
    SUBGROUP_FUNCTIONS: SUBGROUP_EXTENSIONS,
    f"{FEATURE}fp64": ("cl_khr_fp64",),
    f"{FEATURE}3d_image_writes": ("cl_khr_3d_image_writes",),
}

MACRO = re.compile(rb"\b((?:cl_|__opencl_c_|__OPENCL_)\w*+)(\s*##)?")
PRAGMA = re.compile(rb"#[ \t]*pragma[ \t]+OPENCL[ \t]+EXTENSION[ \t]+\w+")  # one for an absent extension is ignored
NAMES = {**KHRONOS, **VENDORS}
ANY_NAME = re.compile(rf"\b(?:{'|'.join(NAMES.values())})\b".encode())


class Mentions:
    def __init__(self) -> None:
        self._macros: set[str] = set()
        self._beginnings: set[str] = set()  # of macros whose names are pasted together
        self._used: set[str] = set()

    def add(self, code: bytes) -> None:
        for name, pasting in set(MACRO.findall(PRAGMA.sub(b"", code))):
            known = self._beginnings if pasting else self._macros
            known.add(name.decode())
        names = {found[0].decode() for found in ANY_NAME.finditer(code)}
        self._used |= {key for key, pattern in NAMES.items() if any(re.fullmatch(pattern, name) for name in names)}

    @property
    def tests_any(self) -> bool:
        return bool(self._macros or self._beginnings)

    def tests(self, macro: str) -> bool:
        return macro in self._macros or macro.startswith(tuple(self._beginnings))

    def lacking(self, compiler: Compiler, family: Compilers) -> set[str]:
        """Of the usual extensions. One that the source just uses needs only some driver of the family."""
        tested = {name for name in USUAL - macros_of(compiler) if self.tests(name)}
        return tested | {name for name in self._used & USUAL if all(name not in macros_of(each) for each in family)}

    def added(self, compiler: Compiler) -> set[str]:
        return {name for name in macros_of(compiler) - USUAL if self.tests(name) or name in self._used}


@cache
def macros_of(compiler: Compiler) -> frozenset[str]:
    listed = {each for each in compiler.extensions if "*" not in each}
    beginnings = tuple(each.removesuffix("*") for each in compiler.extensions if each.endswith("*"))
    listed |= {name for name in USUAL if name.startswith(beginnings)}
    return frozenset(listed | {name for name, causes in IMPLIED_BY.items() if listed.intersection(causes)})
