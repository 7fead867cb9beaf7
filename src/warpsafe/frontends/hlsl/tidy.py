"""Mends Slang's SPIR-V where it says less than the HLSL did, or says it in a way that would mislead."""

import struct
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import count, groupby

from warpsafe.frontends.hlsl.addresses import with_odd_bytes
from warpsafe.frontends.hlsl.nonuniform import nonuniform_ids
from warpsafe.frontends.hlsl.notes import read_notes
from warpsafe.frontends.spirv import binary
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.enums import Decoration, Storage
from warpsafe.frontends.spirv.formats import FORMAT_NAMES

LIBRARY = "Slang's "  # starts the name of each function that the user did not write
ID_BOUND = 3  # its place among the header's words
IMAGE_FORMAT = 6  # its place among the operands of an image's type
BINDINGS = (Decoration.BINDING, Decoration.DESCRIPTOR_SET)


def tidy(
    content: bytes,
    channels: Mapping[str, int],
    coherent: Collection[str],
    raw: Collection[str],
    as_hlsl: Callable[[], str],
) -> list[Instruction]:
    """The result is only for our reader: its order is not the standard's, and it has an instruction of our own."""
    code = binary.decode(content)
    new_ids = count(struct.unpack_from(f"={binary.HEADER_WORDS}I", content)[ID_BOUND])
    names = {each.operands[0]: binary.string(each.operands[1:]) for each in code if each.name == "Name"}
    code = [*_with_own_bindings(code, names, coherent)]
    code = [*_with_texel_formats(code, {id: channels.get(name) for id, name in names.items()}, new_ids)]
    code = [*read_notes([*_with_constant_tables(code)], names)]
    code = [*_with_whole_stores(code)]
    code = [*with_odd_bytes(code, {id for id, name in names.items() if name in raw}, new_ids, as_hlsl)]
    code += (_new("Decorate", id, Decoration.NON_UNIFORM) for id in nonuniform_ids(code, names))
    # The interlock is entered where the kernel is put together, since Slang leaves it out for a typed buffer.
    code = [each for each in _with_lines(code, names) if "InvocationInterlock" not in each.name]
    return [each._replace(number=number) for number, each in enumerate(code, 1)]


def _with_own_bindings(
    code: Sequence[Instruction], names: Mapping[int, str], coherent: Collection[str]
) -> Iterator[Instruction]:
    """Slang gives `t0` and `u0` one binding. Only a byte-address buffer's typed views, named alike, share memory."""
    bindings: dict[str | int, int] = {}
    for each in code:
        if each.name == "Decorate" and each.operands[1] in BINDINGS:
            id = each.operands[0]
            yield _new("Decorate", id, Decoration.BINDING, bindings.setdefault(names.get(id, id), len(bindings)))
            if names.get(id, "").partition(".")[0] in coherent:
                yield _new("Decorate", id, Decoration.COHERENT)
        # With no name of its own, a buffer's array takes the buffer's.
        elif each.name != "MemberName" or binary.string(each.operands[2:]) != "__member0":
            yield each


def _with_texel_formats(
    code: Sequence[Instruction], channels: Mapping[int, int | None], new_ids: Iterator[int]
) -> Iterator[Instruction]:
    """A `Texture2D<float>` has one channel, but shares its SPIR-V type with `Texture2D<float4>`."""
    types = {each.result: each for each in code if each.name.startswith("Type")}

    def with_format(id: int, wanted: int) -> list[Instruction]:
        """New declarations, the last of which replaces the type `id`. Empty if it has no format to settle."""
        type = types[id]
        operands = list(type.operands)
        inner = []
        if type.name == "TypeImage" and not operands[IMAGE_FORMAT]:
            scalar = types[operands[0]]
            is_float = scalar.name == "TypeFloat"
            integer_kind = "i" if not is_float and scalar.operands[1] else "ui"
            kind = "f" if is_float else integer_kind
            name = f"{'rgba'[:wanted]}{scalar.operands[0]}{kind}"
            if name not in FORMAT_NAMES:
                return []
            operands[IMAGE_FORMAT] = 1 + FORMAT_NAMES.index(name)
        elif type.name in ("TypePointer", "TypeArray", "TypeSampledImage"):
            place = 1 if type.name == "TypePointer" else 0
            inner = with_format(operands[place], wanted)
            if not inner:
                return []
            operands[place] = inner[-1].result
        else:
            return []
        return [*inner, type._replace(result=next(new_ids), operands=tuple(operands))]

    for each in code:
        is_texture = each.name == "Variable" and each.operands[0] == Storage.UNIFORM_CONSTANT
        declarations = with_format(each.type, channels.get(each.result) or 4) if is_texture else []
        yield from declarations
        yield each._replace(type=declarations[-1].result) if declarations else each


def _with_constant_tables(code: Sequence[Instruction]) -> Iterator[Instruction]:
    """Slang copies a whole `static const` array to a local before each look-up. Such a local becomes a table."""
    constants = {each.result for each in code if each.name == "ConstantComposite"}
    roots = {
        each.result: each.result for each in code if each.name == "Variable" and each.operands == (Storage.FUNCTION,)
    }
    writers: defaultdict[int, list[Instruction]] = defaultdict(list)
    for each in code:
        if each.name == "AccessChain" and each.operands[0] in roots:
            roots[each.result] = roots[each.operands[0]]
        elif each.name not in ("Load", "Line"):
            for operand in roots.keys() & each.operands:
                writers[roots[operand]].append(each)
    copies = {
        id: first
        for id, (first, *others) in writers.items()
        if not others and first.name == "Store" and first.operands[0] == id and first.operands[1] in constants
    }
    for each in code:
        if each.result in copies:
            yield _new("Decorate", each.result, Decoration.NON_WRITABLE)
            yield each._replace(operands=(Storage.FUNCTION, copies[each.result].operands[1]))
        elif each.name != "Store" or each.operands[0] not in copies:
            yield each


def _with_whole_stores(code: Sequence[Instruction]) -> Iterator[Instruction]:
    """Slang stores a struct to a buffer one member at a time."""
    members = {each.result for each in code if each.name == "CompositeExtract"}
    for each in code:
        yield each._replace(name="StorePart") if each.name == "Store" and each.operands[1] in members else each


def _with_lines(code: Sequence[Instruction], names: Mapping[int, str]) -> Iterator[Instruction]:
    """Starts each function and block on a line, or it would take that of whatever Slang happened to write before it.

    A block goes on from the first branch to it. A function of Slang's own has no lines, and gets its first caller's.
    """
    starts = iter([each.result for each in code if each.name == "Function"])
    owners = [0]
    for each in code:
        owners.append(next(starts) if each.name == "Function" else owners[-1])
    arrivals: dict[int, Instruction] = {}
    for function, members in groupby(zip(owners[1:], code, strict=True), key=lambda pair: pair[0]):
        body = [each for _, each in members]
        line = next((each for each in body if each.name == "Line"), None)
        if function and not line:
            line = arrivals.get(function)
            yield _new("Name", function, *binary.literal(LIBRARY + names.get(function, "")))
        for each in body:
            if each.name == "Line":
                line = each
            elif each.name == "Label":
                line = arrivals.get(each.result, line)
            if line and each.name in ("Function", "Label"):
                yield line
            elif line and each.name in ("Branch", "BranchConditional", "Switch", "FunctionCall"):
                targets = each.operands[1::2] if each.name == "Switch" else each.operands
                arrivals.update((target, line) for target in targets if target not in arrivals)
            yield each


def _new(name: str, *operands: int) -> Instruction:
    return Instruction(name, 0, 0, operands, 0)
