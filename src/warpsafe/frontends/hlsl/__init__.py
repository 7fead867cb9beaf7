"""HLSL and Slang: the Slang compiler makes SPIR-V of them, and the SPIR-V reader does the rest."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.files import decoded, read_file
from warpsafe.frontends import spirv
from warpsafe.frontends.hlsl import messages, slang, unity
from warpsafe.frontends.hlsl.macro_lines import place_macros
from warpsafe.frontends.hlsl.notes import Notes
from warpsafe.frontends.hlsl.outline import Outline
from warpsafe.frontends.hlsl.slang import SlangUnit
from warpsafe.frontends.hlsl.tidy import LIBRARY, tidy
from warpsafe.frontends.hlsl.worker import COMPUTE_STAGE, ORDERED, PIXEL_STAGE, RAW, WRITABLE, SlangAnswer
from warpsafe.frontends.permutations import KernelCollector, combinations, read_permutations
from warpsafe.frontends.source import COMMENT, CompileError, NoKernelError, Source
from warpsafe.frontends.spirv.module import Module, Origin
from warpsafe.frontends.spirv.promises import DIRECT3D, Helpers, Promises
from warpsafe.frontends.unset import assume_they_are_set
from warpsafe.include import is_primitive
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

NO_SUCH_ENTRY = "no function found matching entry point"
WAVE_SIZES = (4, 8, 16, 32, 64, 128)
NO_ENTRY = (
    "there is no compute or pixel shader; mark its function with `[numthreads(64, 1, 1)]` or "
    '`[shader("pixel")]`, or name a pixel shader with --kernel'
)


class RejectedError(CompileError):
    def __init__(self, message: str, answer: SlangAnswer) -> None:
        super().__init__(message)
        self.included = slang.included_texts(answer)


def read(source: Source) -> list[Kernel]:
    source, keywords = unity.keywords(source)
    permutations, note = combinations(keywords)
    return read_permutations(source, permutations, _read_entries, note) if keywords else _read_entries(source)


def _read_entries(source: Source) -> list[Kernel]:
    collector = KernelCollector()
    wanted = source.kernel
    listed = [(name, defines) for name, defines in unity.kernels(source) if wanted in (None, name)]
    if listed and (wanted or any(defines for _, defines in listed)):
        for name, defines in listed:
            unit = SlangUnit((name, COMPUTE_STAGE), defines)
            collector.attempt(name, partial(_read_named, source, unit), _needs(name))
        return collector.result()
    collector.attempt("", partial(_read_marked, source))
    has_marked = bool(collector.kernels or collector.refusals)
    if wanted:
        if not has_marked and re.search(rf"\b{re.escape(wanted)}\s*\(", COMMENT.sub(" ", source.text)):
            return _read_named(source, SlangUnit((wanted, PIXEL_STAGE)))
        return collector.result()
    outline = Outline(source.text)
    for name in outline.pixel_shaders:
        if name not in outline.marked:
            unit = SlangUnit((name, PIXEL_STAGE))
            collector.attempt(name, partial(_read_named, source, unit, only_writers=has_marked), _needs(name))
    return collector.result()


def _needs(name: str) -> str:
    return f"; `{name}` needs it"


def _read_marked(source: Source) -> list[Kernel]:
    """Slang compiles a file as a whole. If it cannot, each entry point is tried with only what it needs."""
    try:
        return _read_unit(source, SlangUnit())
    except RejectedError as error:
        failure = error
    collector = KernelCollector()
    for name in dict.fromkeys(name for text in (source.text, *failure.included) for name in Outline(text).marked):
        if source.kernel in (None, name):
            collector.attempt(name, partial(_read_alone, source, SlangUnit(alone=name), failure), _needs(name))
    if not collector.kernels:
        raise CompileError(str(failure))
    return collector.result()


def _read_named(source: Source, unit: SlangUnit, *, only_writers: bool = False) -> list[Kernel]:
    assert unit.entry
    try:
        return _read_unit(source, unit, only_writers=only_writers)
    except RejectedError as error:
        failure = error
    try:
        return _read_alone(source, unit._replace(alone=unit.entry[0]), failure, only_writers=only_writers)
    except RejectedError as error:
        raise CompileError(str(error)) from None


def _read_alone(source: Source, unit: SlangUnit, failure: RejectedError, *, only_writers: bool = False) -> list[Kernel]:
    kernels = _read_unit(source, unit, only_writers=only_writers)
    for kernel in kernels:
        kernel.notes += (f"code that does not compile was left out: {failure}",)
    return kernels


def _read_unit(source: Source, unit: SlangUnit, *, only_writers: bool = False) -> list[Kernel]:
    """What cannot be read with the notes on unset variables is read without them."""

    def read_with(notes: Notes | None) -> KernelCollector:
        answer = slang.compile_to_spirv(source, notes, unit)
        collector = KernelCollector()
        collector.attempt("", partial(_read, source, notes, answer, only_writers=only_writers))
        return collector

    notes = Notes()
    noted = read_with(notes)
    if not (notes.first and noted.refusals):
        return noted.result()
    plain = read_with(None)
    read = {kernel.name: kernel for kernel in noted.kernels}
    assume_they_are_set([kernel for kernel in plain.kernels if kernel.name not in read], notes.first)
    plain.kernels = [read.get(kernel.name, kernel) for kernel in plain.kernels]
    return plain.result()


def _can_write(kernel: Kernel, answer: SlangAnswer) -> bool:
    return any(WRITABLE in _attributes(each, answer) for each in kernel.arguments)


def _attributes(resource: Variable, answer: SlangAnswer) -> Collection[str]:
    return answer["attributes"].get(resource.name.partition("[")[0], ())


def _read(source: Source, notes: Notes | None, answer: SlangAnswer, *, only_writers: bool) -> list[Kernel]:
    if not answer["spirv"]:
        raise _refusal(source, answer)
    if source.kernel and source.kernel not in answer["entries"]:
        names = ", ".join(answer["entries"])
        raise NoKernelError(f"{source.name}: there is no kernel `{source.kernel}`; the entry points are: {names}")
    coherent = {name for name, marks in answer["attributes"].items() if ORDERED in marks or slang.COHERENT in marks}
    raw = {name for name, marks in answer["attributes"].items() if RAW in marks}
    code = tidy(answer["spirv"], answer["channels"], coherent, raw, partial(slang.as_hlsl, source, answer))
    path = cache(partial(messages.user_path, source))

    @cache
    def locate(position: Position) -> Position:
        if Path(position.file).name == slang.PRELUDE_FILE or is_primitive(position.file):
            return Position("", 0)  # inlining gives it the position of the user's call
        return (notes.without(position) if notes else position)._replace(file=path(position.file))

    @cache
    def module_with(promises: Promises) -> Module:
        return spirv.module_of(source, code, Origin(locate, promises=promises))

    def read_one(name: str) -> list[Kernel]:
        attributes = answer["entries"][name]
        promises = replace(DIRECT3D, helpers=Helpers.JOIN) if slang.WITH_HELPERS in attributes else DIRECT3D
        (kernel,) = spirv.read_module(replace(source, kernel=name), module_with(promises))
        _apply_wave_size(kernel, attributes.get(slang.WAVE_SIZE, ()))
        if any(map(is_primitive, answer["files"])):
            _place_macros(kernel, source)
        _adjust_instructions(kernel)
        _adjust_arguments(kernel, answer)
        if any(ORDERED in _attributes(variable, answer) for variable in kernel.arguments):
            _order_views(kernel, answer)
        if only_writers and not _can_write(kernel, answer):
            raise NoKernelError(f"{source.name}: `{name}` writes no memory")
        return [kernel]

    collector = KernelCollector()
    entries = [source.kernel] if source.kernel else list(answer["entries"])
    for name in entries:
        collector.attempt(name, partial(read_one, name), _needs(name))
    return collector.result()


def _refusal(source: Source, answer: SlangAnswer) -> InputError:
    if (entry := answer["job"]["entry"]) and NO_SUCH_ENTRY in answer["log"]:
        is_promised = source.kernel or entry[1] == COMPUTE_STAGE  # else it is a pixel shader under a false #if
        return (CompileError if is_promised else NoKernelError)(f"{source.name}: there is no function `{entry[0]}`")
    error = messages.first_error(source, answer["log"])
    return RejectedError(error, answer) if error else NoKernelError(f"{source.name}: {NO_ENTRY}")


def _apply_wave_size(kernel: Kernel, arguments: Sequence[int]) -> None:
    """One size, or the least and the most. A third is only preferred, so the whole range must work."""
    sizes = [size for size in arguments if size]
    if any(size not in WAVE_SIZES for size in sizes) or sizes[:2] != sorted(sizes[:2]):
        raise InputError(f"{kernel.position}: a wave size is a power of two from 4 to 128, and a range starts low")
    if len(sizes) == 1:
        kernel.subgroup_size = sizes[0]
    elif sizes:
        kernel.subgroup_bounds = sizes[0], sizes[1]


def _place_macros(kernel: Kernel, source: Source) -> None:
    def text_of(file: str) -> str:
        return source.text if file == source.name else decoded(read_file(file))

    for function in _functions(kernel):
        if not function.name.startswith(LIBRARY):
            place_macros(function, text_of)


def _adjust_instructions(kernel: Kernel) -> None:
    for function in _functions(kernel):
        for instruction in function.instructions():
            if function.name.startswith(LIBRARY):
                instruction.position = instruction.position._replace(line=0)
            # Unlike GLSL's, these barriers order a UAV within its group whatever its qualifiers.
            if isinstance(instruction.detail, Access) and instruction.detail.scope is Scope.LANE:
                instruction.detail = replace(instruction.detail, scope=Scope.WORKGROUP)


def _adjust_arguments(kernel: Kernel, answer: SlangAnswer) -> None:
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


def _order_views(kernel: Kernel, answer: SlangAnswer) -> None:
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
    pending = [kernel.function]
    seen = {kernel.function}
    while pending:
        function = pending.pop()
        yield function
        callees = {each.detail.function for each in function.instructions() if isinstance(each.detail, Call)} - seen
        seen |= callees
        pending += callees
