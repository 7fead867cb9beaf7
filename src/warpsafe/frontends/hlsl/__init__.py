"""HLSL and Slang: the Slang compiler makes SPIR-V of them, and the SPIR-V reader does the rest."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from warpsafe.errors import InputError
from warpsafe.frontends import spirv
from warpsafe.frontends.hlsl import messages, slang
from warpsafe.frontends.hlsl.tidy import LIBRARY, tidy
from warpsafe.frontends.source import Source
from warpsafe.frontends.spirv.module import Origin
from warpsafe.ir import Access, Address, Call, Function, Kernel, Language, Member, Scope, SizeOf, Space, Variable

COMPUTE_STAGE = 6
# Unity's way to name a kernel, and the macros that it is compiled with.
UNITY_KERNEL = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+kernel[ \t]+(\w+)((?:[ \t]+[^\s/]+)*)", re.MULTILINE)


def read(source: Source) -> list[Kernel]:
    listed = {name: defines.split() for name, defines in UNITY_KERNEL.findall(source.text)}
    if source.kernel in listed or (source.kernel is None and any(listed.values())):
        names = [source.kernel] if source.kernel else listed
        return [kernel for name in names for kernel in _read(source, (name, COMPUTE_STAGE), listed[name])]
    return _read(source, None)


def _read(source: Source, entry: tuple[str, int] | None, defines: Sequence[str] = ()) -> list[Kernel]:
    answer = slang.compile_to_spirv(source, entry, defines)
    if not answer["spirv"]:
        advice = "there is no compute shader; mark its function with `[numthreads(64, 1, 1)]`"
        raise InputError(messages.first_error(source, answer["log"]) or f"{source.name}: {advice}")
    coherent = {name for name, attributes in answer["attributes"].items() if slang.COHERENT in attributes}
    path = cache(partial(messages.user_path, source))
    origin = Origin(lambda position: position._replace(file=path(position.file)))
    kernels = spirv.read_compiled(source, tidy(answer["spirv"], answer["channels"], coherent), origin)
    for kernel in kernels:
        kernel.language = Language.HLSL
        kernel.subgroup_size = answer["wave_sizes"].get(kernel.name) or None
        kernel.robust_reads = Space.GLOBAL
        _mend_instructions(kernel)
        _mend_arguments(kernel)
    return kernels


def _mend_instructions(kernel: Kernel) -> None:
    for function in _functions(kernel):
        for instruction in function.instructions():
            if function.name.startswith(LIBRARY):
                instruction.position = instruction.position._replace(line=0)
            # Unlike GLSL's, these barriers order a UAV within its group whatever its qualifiers.
            if isinstance(instruction.detail, Access) and instruction.detail.scope is Scope.LANE:
                instruction.detail = replace(instruction.detail, scope=Scope.WORKGROUP)


def _mend_arguments(kernel: Kernel) -> None:
    """Keeps what this entry point uses, each resource under its one name."""
    operands = (arg for function in _functions(kernel) for each in function.instructions() for arg in each.args)
    used = {arg.variable for arg in operands if isinstance(arg, Address | SizeOf)}
    used |= {variable.extent for variable in used if variable.extent}
    kernel.arguments = [variable for variable in kernel.arguments if variable in used]
    for variable in kernel.arguments:
        if _has_several_views(variable):
            variable.members = (Member(variable.name, "uint32", stride=4),)


def _has_several_views(variable: Variable) -> bool:
    """Slang declares a byte-address buffer once for each type that is loaded from it."""
    return sum(member.size is None for member in variable.members) > 1


def _functions(kernel: Kernel) -> Iterator[Function]:
    pending, seen = [kernel.function], {kernel.function}
    while pending:
        yield (function := pending.pop())
        callees = {each.detail.function for each in function.instructions() if isinstance(each.detail, Call)} - seen
        seen |= callees
        pending += callees
