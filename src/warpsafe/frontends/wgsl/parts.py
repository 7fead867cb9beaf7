"""Elements, members and swizzles, of values and of places."""

from dataclasses import replace
from functools import partial

from warpsafe.frontends.spirv.enums import Decoration
from warpsafe.frontends.wgsl import constructors, types
from warpsafe.frontends.wgsl.code import FunctionCode
from warpsafe.frontends.wgsl.problems import WgslError, require
from warpsafe.frontends.wgsl.types import Array, Bindings, RawBuffer, Scalar, ScalarKind, Struct, Type, Vector
from warpsafe.frontends.wgsl.values import Constant, MemoryPlace, PointerValue, Value, concrete

COMPONENTS = ("xyzw", "rgba")


def element(code: FunctionCode, whole: Value | MemoryPlace, index: Value, name: str) -> Value | MemoryPlace:
    """`name` is what a finding calls an array that is a value."""
    whole = whole.place if isinstance(whole, PointerValue) else whole
    type = whole.type
    if not isinstance(type, Array | Bindings) or isinstance(type, RawBuffer):
        raise WgslError(f"`{type}` cannot be indexed")
    is_integer = isinstance(index.type, Scalar) and index.type.kind in (ScalarKind.SIGNED, ScalarKind.UNSIGNED)
    require(is_integer, f"an index must be an integer, not `{index.type}`")
    if isinstance(index, Constant):
        number = int(index.scalars[0])
        require(number >= 0 and (number < type.length or not type.length), f"`{type}` has no element {number}")
        if not isinstance(whole, MemoryPlace):
            return _extract(code, whole, number, type.element, number * type.element.count)
    if isinstance(whole, MemoryPlace):
        if whole.is_window and whole.length:
            position = constructors.cast(code, index, types.U32)
            code.require_below(position, whole.length(), "takes index {} of a view", is_harmless=not whole.is_writable)
        part = code.part(whole, index, type.element)
        if isinstance(type, Bindings):  # naga finds out itself whether lanes differ in the index
            code.assembler.annotate("Decorate", part.id, Decoration.NON_UNIFORM)
        return replace(part, vector=whole if isinstance(type, Vector) else None)
    value = concrete(whole)
    copy = code.local(name, value.type, value, is_table=isinstance(value, Constant))
    return replace(code.part(copy, index, type.element.concrete), is_writable=False)


def selection(code: FunctionCode, whole: Value | MemoryPlace, name: str) -> Value | MemoryPlace:
    whole = whole.place if isinstance(whole, PointerValue) else whole
    type = whole.type
    if isinstance(type, Struct) and name in type.indices:
        return member(code, whole, type, type.indices[name])
    if isinstance(type, Vector) and type.scalar and len(name) <= 4:
        for letters in COMPONENTS:
            if set(name) <= set(letters[: type.length]):
                return _swizzle(code, whole, type.scalar, list(map(letters.index, name)))
    raise WgslError(f"`{type}` has no member `{name}`")


def member(code: FunctionCode, whole: Value | MemoryPlace, struct: Struct, index: int) -> Value | MemoryPlace:
    type = struct.members[index].type
    if not isinstance(whole, MemoryPlace):
        return _extract(code, whole, index, type, struct.starts[index])
    part = code.part(whole, code.assembler.word(index), type)
    if isinstance(type, Array) and not type.length:
        return replace(
            part, length=partial(code.emit, "ArrayLength", types.U32, whole, index), is_window=whole.is_window
        )
    return part


def _extract(code: FunctionCode, whole: Value, index: int, type: Type, start: int) -> Value:
    if isinstance(whole, Constant):
        return Constant(type, whole.scalars[start : start + type.count])
    return code.emit("CompositeExtract", type, whole, index)


def _swizzle(code: FunctionCode, whole: Value | MemoryPlace, scalar: Scalar, indices: list[int]) -> Value | MemoryPlace:
    if len(indices) == 1:
        return element(code, whole, Constant(types.U32, (indices[0],)), "")
    value = code.load(whole)
    type = Vector(scalar, len(indices))
    if isinstance(value, Constant):
        return Constant(type, tuple(value.scalars[index] for index in indices))
    return code.emit("VectorShuffle", type, value, value, *indices)
