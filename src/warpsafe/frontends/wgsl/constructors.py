"""Types that are called: they make values from parts, convert them, or give zero."""

from collections.abc import Sequence
from functools import partial

from warpsafe.frontends.spirv.shapes import MAX_SCALARS
from warpsafe.frontends.wgsl import folding, numbers, operators, typenames, types
from warpsafe.frontends.wgsl.code import FunctionCode
from warpsafe.frontends.wgsl.problems import WgslError, require
from warpsafe.frontends.wgsl.types import Array, Matrix, Scalar, ScalarKind, Struct, Type, Vector
from warpsafe.frontends.wgsl.values import Constant, Value, convert

CONVERSIONS = {
    (ScalarKind.FLOAT, ScalarKind.FLOAT): "FConvert",
    (ScalarKind.FLOAT, ScalarKind.SIGNED): "ConvertFToS",
    (ScalarKind.FLOAT, ScalarKind.UNSIGNED): "ConvertFToU",
    (ScalarKind.SIGNED, ScalarKind.FLOAT): "ConvertSToF",
    (ScalarKind.UNSIGNED, ScalarKind.FLOAT): "ConvertUToF",
    (ScalarKind.BOOL, ScalarKind.FLOAT): "ConvertUToF",
}


def infer(generator: str, arguments: Sequence[Value]) -> Type:
    """The type that `vec2(...)`, `mat2x2(...)` or `array(...)` makes."""
    given = [argument.type for argument in arguments]
    if generator == "array":
        require(arguments, "`array()` needs a type and a length, or elements")
        element = given[0].of(types.common_scalar(given)) if given[0].scalar else given[0]
        return typenames.resolve(generator, [element, len(arguments)])
    if generator.startswith("mat"):
        given.append(types.ABSTRACT_FLOAT)
    return typenames.resolve(generator, [types.common_scalar(given or [types.ABSTRACT_INT])])


def construct(code: FunctionCode, type: Type, arguments: Sequence[Value]) -> Value:
    require(type.count, f"`{type}` cannot be constructed")
    require(type.count <= MAX_SCALARS, f"`{type}` has more than {MAX_SCALARS:,} scalars, the limit for one value")
    if not arguments:
        return Constant(type, tuple(numbers.exact(scalar, 0) for scalar in type.leaves()))
    if len(arguments) == 1 and isinstance(type, Scalar | Vector | Matrix) and type.scalar:
        if arguments[0].type.of(type.scalar) == type:
            return cast(code, arguments[0], type.scalar)
        if isinstance(type, Vector) and isinstance(arguments[0].type, Scalar):
            arguments = [arguments[0]] * type.length
    wanted = _part_types(type, [argument.type for argument in arguments])
    if len(wanted) != len(arguments):
        raise WgslError(f"`{type}` cannot be made of these {len(arguments)} values")
    parts = list(map(convert, arguments, wanted))
    if constants := folding.constants(parts):
        return Constant(type, tuple(x for constant in constants for x in constant.scalars))
    return code.emit("CompositeConstruct", type, *parts)


def cast(code: FunctionCode, value: Value, target: Scalar) -> Value:
    source = value.type.scalar
    type = value.type.of(target)
    assert source
    if isinstance(value, Constant):
        return folding.componentwise(partial(numbers.cast, source, target), type, [value])
    if source == target:
        return value
    if target.kind is ScalarKind.BOOL:
        return operators.binary(code, "!=", value, construct(code, value.type, []))
    resize = "SConvert" if source.kind is ScalarKind.SIGNED else "UConvert"
    result = code.emit(CONVERSIONS.get((source.kind, target.kind), resize), type, value)
    if source.kind is ScalarKind.FLOAT and target.kind is not ScalarKind.FLOAT:
        smaller = "SMin" if target.kind is ScalarKind.SIGNED else "UMin"
        return code.emit(smaller, type, result, Constant(target, (numbers.largest_whole(source, target),)))
    return result


def bitcast(code: FunctionCode, type: Type, value: Value) -> Value:
    if isinstance(value, Constant) and value.type.scalar == types.ABSTRACT_INT and min(value.scalars) >= 0:
        value = convert(value, value.type.of(types.U32))
    both = type, value.type.concrete
    are_numbers = all(isinstance(each, Scalar | Vector) and each.scalar != types.BOOL for each in both)
    require(are_numbers and type.size == both[1].size, f"`{value.type}` cannot be bitcast to `{type}`")
    return code.emit("Bitcast", type, value)


def _part_types(type: Type, given: Sequence[Type]) -> Sequence[Type]:
    if isinstance(type, Struct):
        return [member.type for member in type.members]
    if isinstance(type, Vector) and type.scalar:
        fits = all(isinstance(part, Scalar | Vector) for part in given)
        return [part.of(type.scalar) for part in given] if fits and sum(x.count for x in given) == type.length else []
    if isinstance(type, Matrix) and len(given) == type.count:
        return list(type.leaves())
    return [type.element] * type.length if isinstance(type, Array) else [type]
