"""Access chains, and loads and stores that are not atomic."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from warpsafe.frontends.spirv import bits, checks, references
from warpsafe.frontends.spirv.binary import Instruction, masked_operands, string
from warpsafe.frontends.spirv.body import Body, Handlers, Result
from warpsafe.frontends.spirv.composites import component
from warpsafe.frontends.spirv.enums import MemoryOperand
from warpsafe.frontends.spirv.operands import NULL, Data, Descriptors, Operand, Pointer
from warpsafe.frontends.spirv.problems import DamagedError, RefusedError, require
from warpsafe.frontends.spirv.shapes import (
    Array,
    BufferReference,
    Cooperative,
    ImageShape,
    Reference,
    SamplerShape,
    Struct,
    without_arrays,
)
from warpsafe.frontends.spirv.synchronization import scope_of
from warpsafe.ir import UNSET, Access, Address, Breach, Builder, Constant, Op, Rule, Scope, Space, Type, Value

handlers = Handlers()

OPERAND_COUNTS: Mapping[int, int] = dict.fromkeys(
    (MemoryOperand.ALIGNED, MemoryOperand.MAKE_AVAILABLE, MemoryOperand.MAKE_VISIBLE), 1
)


class Coherence(NamedTuple):
    """What one access asks for itself. Under the Vulkan memory model this replaces the variable's qualifiers."""

    volatile: bool = False
    scope: Scope | None = None  # to which it is made available, or from which visible
    non_private: bool = False


UNQUALIFIED = Coherence()


def access(body: Body, space: Space, volatile: bool, coherence: Coherence, *, incidental: bool = False) -> Access:
    """A buffer or image that is not coherent gets the scope of one lane, so no barrier or fence orders it."""
    volatile |= coherence.volatile
    if space not in (Space.GLOBAL, Space.IMAGE):
        return Access(volatile=volatile and space is Space.SHARED, incidental=incidental)
    if coherence.scope is not None:
        return Access(volatile=True, scope=coherence.scope, nonprivate=True, incidental=incidental)
    plain_scope = Scope.WORKGROUP if body.promises.is_coherent_in_groups else Scope.LANE
    scope = Scope.DEVICE if volatile else plain_scope
    return Access(volatile=volatile, scope=scope, nonprivate=coherence.non_private, incidental=incidental)


def read(body: Body, pointer: Pointer, coherence: Coherence = UNQUALIFIED, *, incidental: bool = False) -> list[Value]:
    builder = body.builder
    incidental = incidental or len(pointer.shape.types) > 1
    checks.check_access(body, pointer, reads=True)
    scalars: list[Value] = []
    for offset, type, volatile in pointer.shape.leaves(volatile=pointer.volatile):
        detail = access(body, pointer.space, volatile, coherence, incidental=incidental)
        stored = _stored_type(type, pointer.space)
        address = builder.offset(pointer.address, offset)
        if isinstance(address, Address) and address in body.symbols.referred:
            scalars.append(Address(body.symbols.referred[address]))
            continue
        value = builder.load(stored, address, detail)
        scalars.append(value if stored is type else builder.op(Op.NE, value, 0))
    return scalars


def write(
    body: Body, pointer: Pointer, scalars: Sequence[Value], coherence: Coherence = UNQUALIFIED, *, is_part: bool = False
) -> None:
    require([scalar.type for scalar in scalars] == pointer.shape.types, "it stores a value of another type")
    body.symbols.spend(len(scalars))
    if pointer.space is Space.CONSTANT:
        _initialize_uniform(body, pointer, scalars)
        return
    builder = body.builder
    checks.check_access(body, pointer, writes=True)
    for (offset, type, volatile), value in zip(pointer.shape.leaves(volatile=pointer.volatile), scalars, strict=True):
        stored = builder.resize(value, _stored_type(type, pointer.space))
        detail = access(body, pointer.space, volatile, coherence, incidental=is_part or len(scalars) > 1)
        builder.store(builder.offset(pointer.address, offset), stored, detail)


@handlers("Load")
def load(body: Body, instruction: Instruction) -> Result:
    source = body.followed(instruction.operands[0])
    if not isinstance(source, Pointer) or isinstance(without_arrays(source.shape), ImageShape | SamplerShape):
        return source
    _check_alignment(body, source, instruction.operands[1:])
    return read(body, source, coherence_of(body, instruction.operands[1:]))


@handlers("Store", "StorePart")
def store(body: Body, instruction: Instruction) -> None:
    """The second is HLSL's, which SPIR-V lacks: one of the stores that together move a struct."""
    target, value, *rest = instruction.operands
    pointer = body.pointer(target)
    _check_alignment(body, pointer, rest)
    write(body, pointer, body.scalars(value), coherence_of(body, rest), is_part=instruction.name == "StorePart")


@handlers("CopyMemory")
def copy(body: Body, instruction: Instruction) -> None:
    target, source, *rest = instruction.operands
    # A second mask, if there is one, is the source's.
    second = rest[1 + sum(map(len, masked_operands(rest, OPERAND_COUNTS).values())) :]
    scalars = read(body, body.pointer(source), coherence_of(body, second or rest))
    write(body, body.pointer(target), scalars, coherence_of(body, rest))


@handlers("AccessChain", "InBoundsAccessChain", "PtrAccessChain", "InBoundsPtrAccessChain")
def access_chain(body: Body, instruction: Instruction) -> Result:
    is_stepped = "Ptr" in instruction.name
    operand = references.stepped(body, instruction) if is_stepped else body.followed(instruction.operands[0])
    first_index = 2 if is_stepped else 1
    for id in instruction.operands[first_index:]:
        index = body.scalar(id)
        if index.type.bits < 32:
            index = body.builder.resize(index, Type.I32, signed=body.data(id).shape.first.signed)
        if isinstance(operand, Descriptors) and body.symbols.module.nonuniform.isdisjoint((id, instruction.result)):
            clause = (
                "picks another resource of an array than its subgroup does, with an index not marked as non-uniform"
            )
            checks.require_uniform(body.builder, index, clause=clause)
        operand = _part(body, operand, index)
    type = body.symbols.shapes.get(instruction.type)
    if isinstance(operand, Pointer) and isinstance(type, BufferReference):
        return replace(operand, reference=type)
    return operand


@handlers("ByteOffset")
def byte_offset(body: Body, instruction: Instruction) -> Result:
    """HLSL's, which SPIR-V lacks: it puts back the odd bytes of an address that was rounded down."""
    word = body.pointer(instruction.operands[0])
    (address, alignment) = instruction.operands[1:]
    rest = body.builder.op(Op.AND, body.scalar(address), alignment - 1)
    return replace(word, address=body.builder.offset(word.address, rest))


@handlers("View")
def view(body: Body, instruction: Instruction) -> Result:
    """WGSL's, which SPIR-V lacks: some bytes of a buffer, from an offset on, as another type."""
    whole = body.pointer(instruction.operands[0])
    reference = body.result_shape(instruction)
    offset, size = (body.builder.resize(body.scalar(id), Type.I64) for id in instruction.operands[1:])
    assert isinstance(reference, Reference)
    return replace(whole, shape=reference.target, address=body.builder.offset(whole.address, offset), extent=size)


@handlers("RequireBelow")
def require_below(body: Body, instruction: Instruction) -> None:
    """WGSL's, which SPIR-V lacks: a bound inside a buffer."""
    value, bound, is_harmless, *clause = instruction.operands
    breach = Breach(Rule.INNER_INDEX, string(clause), bool(is_harmless))
    body.builder.effect(Op.REQUIRE_BELOW, body.scalar(value), body.scalar(bound), detail=breach)


@handlers("Forget")
def forget(body: Body, instruction: Instruction) -> None:
    """GLSL's and HLSL's, which SPIR-V lacks: a variable is declared here, without a value."""
    address = body.pointer(instruction.operands[0]).address
    if isinstance(address, Address) and address.variable.space is Space.PRIVATE:
        body.builder.forget(address.variable, UNSET)


@handlers("ArrayLength")
def array_length(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    block = body.pointer(instruction.operands[0])
    member = instruction.operands[1]
    array = block.shape.part(member)[0]
    if not (isinstance(block.shape, Struct) and isinstance(array, Array)):
        raise DamagedError("it asks for the length of something that is no array")
    room = builder.op(Op.SMAX, builder.op(Op.SUB, block.extent, block.shape.offsets[member]), 0)
    return [builder.resize(builder.op(Op.UDIV, room, array.stride), body.result_shape(instruction).first.type)]


def _part(body: Body, whole: Operand, index: Value) -> Operand:
    builder = body.builder
    if isinstance(whole, Descriptors):
        if whole.open_name:
            _warn_beyond_open_array(builder, whole, index)
        return _choose_descriptor(body, whole, index)
    if isinstance(whole, Data):  # a built-in vector or array
        return Data(whole.shape.first, [component(builder, whole.scalars, index)])
    shape = whole.shape
    if isinstance(shape, Cooperative):
        breach = Breach(Rule.INNER_INDEX, "takes index {} of a cooperative matrix, which is past its `length()`")
        builder.effect(
            Op.REQUIRE_BELOW, builder.resize(index, Type.I32), checks.slots_in_use(builder, shape), detail=breach
        )
        return replace(whole, shape=shape.element, address=_step(builder, whole.address, index, shape.stride))
    if isinstance(shape, Array):
        is_pushed = whole.declared and whole.declared.is_push_constant and type(shape) is Array
        if is_pushed and not body.promises.indexes_push_constants:
            clause = f"reads another element of the push constant `{whole.name}` than its subgroup does"
            checks.require_uniform(builder, index, clause=clause)
        address = _step(builder, whole.address, index, shape.stride)
        return replace(checks.with_limit(whole, shape, index), shape=shape.element, address=address)
    if isinstance(shape, Struct) and isinstance(index, Constant):
        field = shape.fields[index.bits]
        address = builder.offset(whole.address, shape.offsets[index.bits])
        volatile = whole.volatile or field.volatile
        return replace(whole, shape=field.shape, address=address, volatile=volatile, name=field.name or whole.name)
    raise DamagedError("it indexes a value that has no parts")


def _step(builder: Builder, address: Value, index: Value, stride: int) -> Value:
    return builder.offset(address, index.signed if isinstance(index, Constant) else index, stride)


def _warn_beyond_open_array(builder: Builder, array: Descriptors, index: Value) -> None:
    count = len(array.elements) - 1
    name = array.open_name
    clause = f"takes index {{}} of `{name}`, of which only {count} are checked unless --arg {name}.length=N gives more"
    breach = Breach(Rule.INNER_INDEX, clause, is_harmless=True)
    builder.effect(Op.REQUIRE_BELOW, index, Constant(index.type, count), detail=breach)


def _choose_descriptor(body: Body, array: Descriptors, index: Value) -> Pointer | Descriptors:
    """An index out of range gives a null pointer."""
    pointers = [element for element in array.elements if isinstance(element, Pointer)]
    if not pointers:
        rows = [element.elements for element in array.elements if isinstance(element, Descriptors)]
        columns = (replace(array, elements=column) for column in zip(*rows, strict=True))
        return Descriptors([_choose_descriptor(body, column, index) for column in columns])
    body.symbols.spend(len(pointers))
    rest = pointers.pop() if array.open_name else replace(pointers[0], address=NULL, extent=NULL)
    address = bits.choose(body.builder, index, [pointer.address for pointer in pointers], rest.address)
    extent = bits.choose(body.builder, index, [pointer.extent for pointer in pointers], rest.extent)
    chosen = pointers[index.bits if isinstance(index, Constant) and index.bits < len(pointers) else 0]
    if isinstance(chosen.shape, SamplerShape) and not array.open_name:  # it has no memory in which to stray
        breach = Breach(Rule.INNER_INDEX, f"takes index {{}} of an array of {len(pointers):,} samplers")
        body.builder.effect(Op.REQUIRE_BELOW, index, Constant(index.type, len(pointers)), detail=breach)
    setting = chosen.setting
    if len(chosen.settings) > 1:
        setting = bits.choose(body.builder, index, [pointer.setting for pointer in pointers], rest.setting)
    return replace(chosen, address=address, extent=extent, setting=setting)


def _check_alignment(body: Body, pointer: Pointer, words: Sequence[int]) -> None:
    """The engine checks that of each scalar, but a buffer reference may promise more."""
    (align,) = masked_operands(words, OPERAND_COUNTS).get(MemoryOperand.ALIGNED, (1,))
    if pointer.reference and align > pointer.shape.first.size:
        clause = f"follows a buffer reference to an address that is no multiple of {align}, as its type promises"
        body.builder.require_aligned(pointer.address, align, Breach(Rule.ALIGNMENT, clause))


def coherence_of(body: Body, words: Sequence[int]) -> Coherence:
    operands = masked_operands(words, OPERAND_COUNTS)
    scope = operands.get(MemoryOperand.MAKE_AVAILABLE) or operands.get(MemoryOperand.MAKE_VISIBLE)
    return Coherence(
        MemoryOperand.VOLATILE in operands,
        scope_of(body, scope[0]) if scope else None,
        MemoryOperand.NON_PRIVATE in operands,
    )


def _stored_type(type: Type, space: Space) -> Type:
    return Type.I32 if type is Type.BOOL and space is not Space.PRIVATE else type


def _initialize_uniform(body: Body, pointer: Pointer, scalars: Sequence[Value]) -> None:
    """A loose uniform is compiled as a private variable, so its initializer arrives as a store."""
    origin, address = body.symbols.module.origin, pointer.address
    constants = [scalar for scalar in scalars if isinstance(scalar, Constant)]
    if not (
        isinstance(address, Address)
        and address.variable.name in origin.initialized_uniforms
        and address.variable.initial is None
        and len(constants) == len(scalars)
    ):
        raise RefusedError("a uniform cannot be assigned, and its initializer must be a constant")
    address.variable.initial = pointer.shape.pack(constants)
