"""The built-in functions that look into a `buffer`."""

from collections.abc import Sequence
from dataclasses import replace

from warpsafe.frontends.wgsl import constructors, operators
from warpsafe.frontends.wgsl.builtins.forms import OverloadError
from warpsafe.frontends.wgsl.code import FunctionCode
from warpsafe.frontends.wgsl.problems import require
from warpsafe.frontends.wgsl.typenames import Template
from warpsafe.frontends.wgsl.types import I32, U32, Array, Atomic, PointerType, RawBuffer, Struct, Type
from warpsafe.frontends.wgsl.values import Computed, Constant, MemoryPlace, PointerValue, Value, convert

NAMES = ("bufferView", "bufferArrayView", "bufferLength")
WORD = U32.size


def call(code: FunctionCode, name: str, templates: Sequence[Template], arguments: Sequence[Value]) -> Value:
    match name, templates, arguments:
        case "bufferLength", [], [PointerValue(MemoryPlace(type=RawBuffer()) as buffer)]:
            return _bytes(code, buffer)
        case "bufferView", [Type() as type], [PointerValue(MemoryPlace(type=RawBuffer()) as buffer), offset]:
            return _view(code, buffer, type, offset, None)
        case "bufferArrayView", [Type() as type], [
            PointerValue(MemoryPlace(type=RawBuffer()) as buffer),
            offset,
            size,
        ] if _tail(type):
            return _view(code, buffer, type, offset, _unsigned(code, size))
    raise OverloadError


def passed(code: FunctionCode, value: Value, wanted: Type) -> Value:
    """A buffer may be passed as a smaller one, or as one of no size."""
    match value, wanted:
        case PointerValue(MemoryPlace(type=RawBuffer() as own) as place), PointerType(target=RawBuffer() as other):
            require(not other.length or own.length >= other.length, f"`{own}` cannot be passed as `{other}`")
            words = _computed(code, _number(other.length) if other.length else _words(place))
            return PointerValue(replace(place, type=other, length=lambda: words))
    return value


def _view(code: FunctionCode, buffer: MemoryPlace, type: Type, offset: Value, size: Value | None) -> PointerValue:
    require(not _is_opaque(type), f"a buffer cannot be viewed as `{type}`")
    tail = _tail(type)
    offset = _unsigned(code, offset)
    whole = _bytes(code, buffer)
    least = _number(tail[0] + tail[1].stride if tail else type.size)
    if isinstance(offset, Constant):
        require(offset.scalars[0] % type.align == 0, f"the offset of a `{type}` must be a multiple of {type.align}")
    offset = operators.binary(code, "&", offset, _number(-type.align % (1 << 32)))
    room = code.emit("ISub", U32, code.emit("UMax", U32, whole, offset), offset)
    clause = "takes a view with {} bytes too few in its buffer, or for its type"
    demands = [(size, room), (least, size)] if size else [(least, room)]
    for needed, there in demands:
        lacking = code.emit("ISub", U32, code.emit("UMax", U32, needed, there), there)
        code.require_below(lacking, _number(1), clause, is_harmless=not buffer.is_writable)
    extent = size or room
    pointer = code.emit("View", PointerType(buffer.space, type, True), buffer, offset, extent)
    place = MemoryPlace(type, pointer.id, buffer.space, buffer.is_writable, is_window=bool(size))
    if isinstance(type, Array) and tail:
        return PointerValue(replace(place, length=lambda: code.emit("UDiv", U32, extent, _number(type.stride))))
    return PointerValue(place)


def _tail(type: Type) -> tuple[int, Array] | None:
    """The array with no size that ends it, and where that begins."""
    start, last = (type.offsets[-1], type.members[-1].type) if isinstance(type, Struct) else (0, type)
    return (start, last) if isinstance(last, Array) and not last.length else None


def _is_opaque(type: Type) -> bool:
    if isinstance(type, Struct):
        return any(_is_opaque(member.type) for member in type.members)
    if isinstance(type, Atomic | RawBuffer):
        return True
    return _is_opaque(type.element) if isinstance(type, Array) else not type.count


def _words(buffer: MemoryPlace) -> Value:
    assert isinstance(buffer.type, RawBuffer)
    return buffer.length() if buffer.length else _number(buffer.type.length)


def _bytes(code: FunctionCode, buffer: MemoryPlace) -> Value:
    return _computed(code, operators.binary(code, "*", _words(buffer), _number(WORD)))


def _unsigned(code: FunctionCode, value: Value) -> Value:
    return constructors.cast(code, value, U32) if value.type == I32 else convert(value, U32)


def _number(number: int) -> Constant:
    return Constant(U32, (number,))


def _computed(code: FunctionCode, value: Value) -> Computed:
    return Computed(U32, code.id(value))
