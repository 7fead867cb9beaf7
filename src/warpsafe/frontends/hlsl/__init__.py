"""HLSL and Slang: the Slang compiler makes SPIR-V of them, and the SPIR-V reader does the rest."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from warpsafe.errors import InputError
from warpsafe.frontends import spirv
from warpsafe.frontends.hlsl import messages, slang
from warpsafe.frontends.hlsl.notes import Notes
from warpsafe.frontends.hlsl.tidy import LIBRARY, tidy
from warpsafe.frontends.hlsl.worker import COMPUTE_STAGE, ORDERED, PIXEL_STAGE, RAW, WRITABLE, Answer
from warpsafe.frontends.source import COMMENT, CompileError, NoKernelError, PartlyReadError, Source
from warpsafe.frontends.spirv.module import Module, Origin
from warpsafe.frontends.spirv.promises import DIRECT3D, Helpers, Promises
from warpsafe.frontends.unset import assume_they_are_set
from warpsafe.ir import (
    Access,
    Address,
    Call,
    Function,
    Instruction,
    Interlock,
    Kernel,
    Member,
    Op,
    Position,
    Scope,
    SizeOf,
    Space,
    Sync,
    Variable,
)

# Unity's way to name a kernel, and the macros that it is compiled with.
UNITY_KERNEL = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+kernel[ \t]+(\w+)((?:[ \t]+[^\s/]+)*)", re.MULTILINE)
PIXEL_SHADER = re.compile(r"\b(\w+)\s*\([^()]*\)\s*:\s*SV_Target", re.IGNORECASE)
WAVE_SIZES = (4, 8, 16, 32, 64, 128)
NO_ENTRY = (
    "there is no compute or pixel shader; mark its function with `[numthreads(64, 1, 1)]` or "
    '`[shader("pixel")]`, or name a pixel shader with --kernel'
)


def read(source: Source) -> list[Kernel]:
    notes = Notes()
    try:
        return _read_entries(source, notes)
    except InputError as error:
        if not notes.first or type(error) in (NoKernelError, PartlyReadError):
            raise
        first = notes.first
    kernels = _read_entries(source, None)
    assume_they_are_set(kernels, first)
    return kernels


def _read_entries(source: Source, notes: Notes | None) -> list[Kernel]:
    text = COMMENT.sub(" ", source.text)
    listed = [(name, defines.split()) for name, defines in UNITY_KERNEL.findall(text) if source.kernel in (None, name)]
    if listed and (source.kernel or any(defines for _, defines in listed)):
        answers = [slang.compile_to_spirv(source, notes, (name, COMPUTE_STAGE), defines) for name, defines in listed]
        return [kernel for answer in answers for kernel in _read(source, notes, answer)]
    marked = slang.compile_to_spirv(source, notes, None)
    entries, wanted = marked["entries"].keys(), source.kernel
    pixel_shaders = list(dict.fromkeys(PIXEL_SHADER.findall(text)))
    wants_unmarked = wanted and wanted not in entries and re.search(rf"\b{re.escape(wanted)}\s*\(", text)
    if not wants_unmarked and (entries or messages.first_error(source, marked["log"])):
        unmarked = [name for name in pixel_shaders if not wanted and name not in entries]
        return _with_pixel_shaders(source, notes, _read(source, notes, marked), unmarked)
    # A pixel shader needs no attribute: the compiler's command line names it.
    names = [wanted] if wanted else pixel_shaders
    answers = [slang.compile_to_spirv(source, notes, (name, PIXEL_STAGE)) for name in names] or [marked]
    return [kernel for answer in answers for kernel in _read(source, notes, answer)]


def _with_pixel_shaders(
    source: Source, notes: Notes | None, kernels: list[Kernel], names: Sequence[str]
) -> list[Kernel]:
    """Adds those that stand unmarked beside the marked entry points, if they can write memory."""
    refusals = {}
    for name in names:
        answer = slang.compile_to_spirv(source, notes, (name, PIXEL_STAGE))
        try:
            kernels += (kernel for kernel in _read(source, notes, answer) if _can_write(kernel, answer))
        except NoKernelError:  # it is under a false #if, or cannot be an entry point
            continue
        except InputError as error:
            refusals[name] = f"{error}; `{name}` needs it"
    if refusals:
        raise PartlyReadError(kernels, refusals, {})
    return kernels


def _can_write(kernel: Kernel, answer: Answer) -> bool:
    return any(WRITABLE in _attributes(each, answer) for each in kernel.arguments)


def _attributes(resource: Variable, answer: Answer) -> Collection[str]:
    return answer["attributes"].get(resource.name.partition("[")[0], ())


def _read(source: Source, notes: Notes | None, answer: Answer) -> list[Kernel]:
    if not answer["spirv"]:
        error = messages.first_error(source, answer["log"])
        raise CompileError(error) if error else NoKernelError(f"{source.name}: {NO_ENTRY}")
    coherent = {name for name, marks in answer["attributes"].items() if ORDERED in marks or slang.COHERENT in marks}
    raw = {name for name, marks in answer["attributes"].items() if RAW in marks}
    code = tidy(answer["spirv"], answer["channels"], coherent, raw, partial(slang.as_hlsl, source, answer))
    path = cache(partial(messages.user_path, source))

    @cache
    def locate(position: Position) -> Position:
        return (notes.without(position) if notes else position)._replace(file=path(position.file))

    @cache
    def module_with(promises: Promises) -> Module:
        return spirv.module_of(source, code, Origin(locate, promises=promises))

    kernels = []
    for name in [source.kernel] if source.kernel else answer["entries"]:
        attributes = answer["entries"].get(name, {})
        promises = replace(DIRECT3D, helpers=Helpers.JOIN) if slang.WITH_HELPERS in attributes else DIRECT3D
        (kernel,) = spirv.read_module(replace(source, kernel=name), module_with(promises))
        _apply_wave_size(kernel, attributes.get(slang.WAVE_SIZE, ()))
        _mend_instructions(kernel)
        _mend_arguments(kernel, answer)
        if any(ORDERED in _attributes(variable, answer) for variable in kernel.arguments):
            _order_views(kernel, answer)
        kernels.append(kernel)
    return kernels


def _apply_wave_size(kernel: Kernel, arguments: Sequence[int]) -> None:
    """One size, or the least and the most. A third is only preferred, so the whole range must work."""
    sizes = [size for size in arguments if size]
    if any(size not in WAVE_SIZES for size in sizes) or sizes[:2] != sorted(sizes[:2]):
        raise InputError(f"{kernel.position}: a wave size is a power of two from 4 to 128, and a range starts low")
    if len(sizes) == 1:
        kernel.subgroup_size = sizes[0]
    elif sizes:
        kernel.subgroup_bounds = sizes[0], sizes[1]


def _mend_instructions(kernel: Kernel) -> None:
    for function in _functions(kernel):
        for instruction in function.instructions():
            if function.name.startswith(LIBRARY):
                instruction.position = instruction.position._replace(line=0)
            # Unlike GLSL's, these barriers order a UAV within its group whatever its qualifiers.
            if isinstance(instruction.detail, Access) and instruction.detail.scope is Scope.LANE:
                instruction.detail = replace(instruction.detail, scope=Scope.WORKGROUP)


def _mend_arguments(kernel: Kernel, answer: Answer) -> None:
    """Keeps what this entry point uses, each resource under its one name."""
    operands = (arg for function in _functions(kernel) for each in function.instructions() for arg in each.args)
    used = {arg.variable for arg in operands if isinstance(arg, Address | SizeOf)}
    used |= {variable.extent for variable in used if variable.extent}
    kernel.arguments = [variable for variable in kernel.arguments if variable in used]
    for variable in kernel.arguments:
        if _has_several_views(variable):
            variable.members = (Member(variable.name, "uint32", stride=4),)
        elif RAW in _attributes(variable, answer):
            variable.members = tuple(replace(member, is_typed=False) for member in variable.members)


def _order_views(kernel: Kernel, answer: Answer) -> None:
    """The shader holds one interlock from start to end, which must order its rasterizer-ordered views alone.

    Ordering goes by memory space. Direct3D's barriers treat buffers and textures alike, so those two spaces are free
    to tell the ordered views from the other UAVs.
    """
    if not kernel.is_fragment_shader:
        raise InputError(f"{kernel.position}: only a pixel shader can use a rasterizer-ordered view")
    for variable in kernel.arguments:
        if variable.checked and variable.space in (Space.GLOBAL, Space.IMAGE):
            variable.space = Space.GLOBAL if ORDERED in _attributes(variable, answer) else Space.IMAGE
    kernel.interlock = Interlock.ORDERED
    enter = Instruction(
        Op.ENTER_INTERLOCK, None, (), kernel.position, Sync(Space.GLOBAL, Scope.DEVICE, is_implied=True)
    )
    kernel.function.blocks[0].instructions.insert(0, enter)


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
