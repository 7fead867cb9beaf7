"""Buffer references: pointers that are values, and that a shader finds in its constants or in memory.

A program's launch holds real addresses. For any other, each reference in a uniform or push-constant block becomes a
buffer argument under the reference's name, as a pointer parameter is in the other languages.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.body import Body, Handlers, ModuleSymbols, Result
from warpsafe.frontends.spirv.enums import Decoration
from warpsafe.frontends.spirv.members import members_of
from warpsafe.frontends.spirv.operands import Data, Pointer
from warpsafe.frontends.spirv.problems import not_modelled
from warpsafe.frontends.spirv.shapes import BufferReference, Field, Shape, Struct
from warpsafe.ir import Address, Constant, Member, Space, Type, Variable

handlers = Handlers()


@handlers("ConvertUToPtr", "ConvertPtrToU")
def convert(body: Body, instruction: Instruction) -> Result:
    return [body.builder.resize(body.scalar(instruction.operands[0]), body.result_shape(instruction).first.type)]


def stepped(body: Body, instruction: Instruction) -> Pointer:
    """Where a `PtrAccessChain` starts: so many elements from its base."""
    base = body.data(instruction.operands[0])
    count = body.scalar(instruction.operands[1])
    if not isinstance(base.shape, BufferReference):
        raise not_modelled("variable pointers")
    stride = body.symbols.module.decoration(base.shape.id, Decoration.ARRAY_STRIDE) or base.shape.target.size
    pointer = body.pointer(instruction.operands[0])
    return replace(pointer, address=body.builder.offset(pointer.address, count, stride))


def give_buffers(symbols: ModuleSymbols, arguments: list[Variable]) -> None:
    """Adds them to the arguments, in place of their references."""
    targets = _cast_targets(symbols)
    for block in symbols.operands.values():
        if not (isinstance(block, Pointer) and isinstance(block.shape, Struct) and block.space is Space.CONSTANT):
            continue
        if not (isinstance(block.address, Address) and (variable := block.address.variable) in arguments):
            continue
        kept = []
        for member, field in zip(variable.members, block.shape.fields, strict=True):
            found = list(_references(field.shape, member.name, Address(variable, member.offset), targets))
            for place, name, target in found:
                buffer = Variable(name, Space.GLOBAL, None, _members(target, name), True, position=variable.position)
                symbols.referred[place] = buffer
                arguments.append(buffer)
            if not found or len(found) < field.shape.count:
                kept.append(member)
        variable.members = tuple(kept)
        if not kept:
            variable.is_argument, variable.initial = False, bytes(variable.size or 0)
            arguments.remove(variable)


def _references(
    shape: Shape, name: str, place: Address, targets: Mapping[Address, Shape]
) -> Iterator[tuple[Address, str, Shape]]:
    if isinstance(shape, Struct):
        for index, (field, offset) in enumerate(zip(shape.fields, shape.offsets, strict=True)):
            inner = replace(place, offset=place.offset + offset)
            yield from _references(field.shape, f"{name}.{field.name or index}", inner, targets)
    elif isinstance(shape, BufferReference):
        yield place, name, shape.target
    elif place in targets and shape.count == 1:
        yield place, name, targets[place]


def _members(target: Shape, name: str) -> tuple[Member, ...]:
    """A reference may be stepped like a pointer, so even a block of fixed size has no end."""
    block = target if isinstance(target, Struct) else Struct([Field(target)])
    members = members_of(block, name, qualified=True)
    if not target.is_open_ended:
        is_typed = all(each.is_typed and each.dtype == members[0].dtype for each in members)
        return (Member(name, members[0].dtype, stride=members[0].stride or target.size, is_typed=is_typed),)
    return (replace(members[0], name=name),) if len(members) == 1 else tuple(members)


def _cast_targets(symbols: ModuleSymbols) -> dict[Address, Shape]:
    """The 64-bit numbers in blocks that the shader casts to references, also after adding something to them."""
    code = [each for function in symbols.module.functions.values() for each in function]
    pending = [(each.operands[0], each.type) for each in code if each.name == "ConvertUToPtr"]
    if not pending:
        return {}
    sources: defaultdict[int, list[int]] = defaultdict(list)
    chains = {}
    for each in code:
        if each.name in ("Load", "IAdd", "CopyObject"):
            sources[each.result].append(each.operands[0])
        elif each.name == "Store":
            sources[each.operands[0]].append(each.operands[1])
        elif each.name in ("AccessChain", "InBoundsAccessChain"):
            chains[each.result] = each
    targets = {}
    while pending:
        id, type = pending.pop()
        pending += ((source, type) for source in sources.pop(id, ()))
        place = _fixed_word(symbols, chains.get(id))
        reference = symbols.shapes.get(type)
        if place and isinstance(reference, BufferReference):
            targets[place] = reference.target
    return targets


def _fixed_word(symbols: ModuleSymbols, chain: Instruction | None) -> Address | None:
    if chain is None:
        return None
    block, *indices = map(symbols.operands.get, chain.operands)
    if not (isinstance(block, Pointer) and isinstance(block.address, Address)):
        return None
    shape: Shape = block.shape
    offset = block.address.offset
    for index in indices:
        number = index.scalars[0] if isinstance(index, Data) else None
        if not (isinstance(shape, Struct) and isinstance(number, Constant)):
            return None
        offset += shape.offsets[number.bits]
        shape = shape.fields[number.bits].shape
    return Address(block.address.variable, offset) if shape.count == 1 and shape.first.type is Type.I64 else None
