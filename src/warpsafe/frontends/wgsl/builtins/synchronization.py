"""Barriers, atomics, and the other functions that take a pointer."""

from collections.abc import Sequence
from functools import cache, partial

from warpsafe.frontends.spirv.enums import Semantics
from warpsafe.frontends.wgsl import types
from warpsafe.frontends.wgsl.builtins.forms import Builtin, OverloadError
from warpsafe.frontends.wgsl.code import DEVICE, RELAXED, SHARED_SPACES, SUBGROUP, WORKGROUP, FunctionCode
from warpsafe.frontends.wgsl.problems import require
from warpsafe.frontends.wgsl.types import Atomic, Scalar, ScalarKind, Struct, StructMember
from warpsafe.frontends.wgsl.values import MemoryPlace, PointerValue, Value, convert

ORDERING = Semantics.ACQUIRE_RELEASE | Semantics.MAKE_AVAILABLE | Semantics.MAKE_VISIBLE
BARRIERS = {
    "workgroupBarrier": (WORKGROUP, Semantics.WORKGROUP_MEMORY),
    "storageBarrier": (WORKGROUP, Semantics.UNIFORM_MEMORY),
    "textureBarrier": (WORKGROUP, Semantics.IMAGE_MEMORY),
    "subgroupBarrier": (SUBGROUP, Semantics.WORKGROUP_MEMORY | Semantics.UNIFORM_MEMORY),  # naga's
}
# The instructions for signed, unsigned and float atomics.
UPDATES = {
    "Add": ("IAdd", "IAdd", "FAddEXT"),
    "Sub": ("ISub", "ISub", "FAddEXT"),
    "Min": ("SMin", "UMin", ""),
    "Max": ("SMax", "UMax", ""),
    **{name: (name, name, "") for name in ("And", "Or", "Xor")},
    "Exchange": ("Exchange",) * 3,
}


def update(
    name: str, code: FunctionCode, pointer: Value | MemoryPlace, scope: int, scalar: Scalar, operand: Value
) -> Value:
    instruction = UPDATES[name][(ScalarKind.SIGNED, ScalarKind.UNSIGNED, ScalarKind.FLOAT).index(scalar.kind)]
    if not instruction:
        raise OverloadError
    operand = convert(operand, scalar)
    if name == "Sub" and scalar.kind is ScalarKind.FLOAT:
        operand = code.emit("FNegate", scalar, operand)
    return code.emit(f"Atomic{instruction}", scalar, pointer, *map(code.assembler.word, (scope, RELAXED)), operand)


def _barrier(name: str, code: FunctionCode, arguments: Sequence[Value]) -> None:
    if arguments:
        raise OverloadError
    require(not code.is_fragment_shader, "only a compute shader has barriers")
    scope, memory = BARRIERS[name]
    code.effect("ControlBarrier", *map(code.assembler.word, (scope, scope, ORDERING | memory)))


def _atomic(arguments: Sequence[Value], count: int) -> tuple[MemoryPlace, int, Scalar]:
    """The first of `count` arguments, with its scope and its type."""
    match arguments:
        case [PointerValue(MemoryPlace(type=Atomic(scalar)) as place), *_] if len(arguments) == count:
            require(place.is_writable and place.space in SHARED_SPACES, "an atomic must be in writable, shared memory")
            return place, WORKGROUP if place.space == "workgroup" else DEVICE, scalar
    raise OverloadError


def _load(code: FunctionCode, arguments: Sequence[Value]) -> Value:
    place, scope, scalar = _atomic(arguments, 1)
    return code.emit("AtomicLoad", scalar, place, *map(code.assembler.word, (scope, RELAXED)))


def _store(code: FunctionCode, arguments: Sequence[Value]) -> None:
    code.store(_atomic(arguments, 2)[0], arguments[1])


def _update(name: str, code: FunctionCode, arguments: Sequence[Value]) -> Value:
    return update(name, code, *_atomic(arguments, 2), arguments[1])


@cache
def _swap_result(scalar: Scalar) -> Struct:
    return Struct("the result of a swap", [StructMember("old_value", scalar), StructMember("exchanged", types.BOOL)])


def _swap(code: FunctionCode, arguments: Sequence[Value]) -> Value:
    place, scope, scalar = _atomic(arguments, 3)
    if scalar.kind is ScalarKind.FLOAT:
        raise OverloadError
    expected, desired = (convert(argument, scalar) for argument in arguments[1:])
    orders = map(code.assembler.word, (scope, RELAXED))
    return code.emit("WeakSwap", _swap_result(scalar), place, *orders, expected, desired)


def _uniform_load(code: FunctionCode, arguments: Sequence[Value]) -> Value:
    match arguments:
        case [PointerValue(MemoryPlace(space="workgroup") as place)]:
            scope, memory = BARRIERS["workgroupBarrier"]
            code.effect("UniformBarrier", *map(code.assembler.word, (scope, scope, ORDERING | memory)), place)
            value = _load(code, arguments) if isinstance(place.type, Atomic) else code.load(place)
            _barrier("workgroupBarrier", code, [])
            return value
    raise OverloadError


def _array_length(code: FunctionCode, arguments: Sequence[Value]) -> Value:
    match arguments:
        case [PointerValue(place)] if place.length:
            return place.length()
    raise OverloadError


BUILTINS: dict[str, Builtin] = {
    **{name: partial(_barrier, name) for name in BARRIERS},
    **{f"atomic{name}": partial(_update, name) for name in UPDATES},
    "atomicLoad": _load,
    "atomicStore": _store,
    "atomicCompareExchangeWeak": _swap,
    "workgroupUniformLoad": _uniform_load,
    "arrayLength": _array_length,
}
