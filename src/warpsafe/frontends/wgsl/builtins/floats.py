"""Mathematics: of floats above all, and what integers share with them."""

import math
from collections.abc import Sequence
from functools import cache

from warpsafe.frontends.wgsl import folding, types
from warpsafe.frontends.wgsl.builtins.forms import Builtin, OverloadError, Overloads, same
from warpsafe.frontends.wgsl.code import FunctionCode
from warpsafe.frontends.wgsl.problems import require
from warpsafe.frontends.wgsl.types import Matrix, Scalar, Struct, StructMember, Type, Vector
from warpsafe.frontends.wgsl.values import Constant, Value, convert

# Python and SPIR-V have these names too.
SAME_NAME = (
    "acos acosh asin asinh atan atanh ceil cos cosh degrees exp exp2 floor log log2 radians sin sinh sqrt tan tanh "
    "trunc"
)
DERIVATIVES = {"dpdx": "DPdx", "dpdy": "DPdy", "fwidth": "Fwidth"}


def _clamp(x: float, low: float, high: float) -> float:
    return min(max(x, low), high)


def _dot(x: Sequence[float], y: Sequence[float]) -> list[float]:
    return [sum(left * right for left, right in zip(x, y, strict=True))]


def _saturate(code: FunctionCode, type: Type, x: Value) -> Value:
    return code.emit("FClamp", type, x, *(Constant(type, (limit,) * type.count) for limit in (0.0, 1.0)))


def _select(code: FunctionCode, arguments: Sequence[Value]) -> Value:
    if len(arguments) != 3:
        raise OverloadError
    condition = types.BOOL if isinstance(arguments[2].type, Scalar) else arguments[0].type.of(types.BOOL)

    def lower(code: FunctionCode, type: Type, if_false: Value, if_true: Value, condition: Value) -> Value:
        return code.emit("Select", type, condition, if_true, if_false)

    form = Overloads(("T", "T", condition), "T", lower, lower, lower, lower, lambda x, y, is_true: y if is_true else x)
    return form(code, arguments)


def _ldexp(code: FunctionCode, arguments: Sequence[Value]) -> Value:
    exponent = arguments[0].type.of(types.I32) if arguments else types.I32
    return Overloads(("T", exponent), "T", "Ldexp", fold=math.ldexp)(code, arguments)


@cache
def _pair(function: str, type: Type) -> Struct:
    second = StructMember("whole", type) if function == "modf" else StructMember("exp", type.of(types.I32))
    return Struct(f"the result of {function}", [StructMember("fract", type), second])


def _splitter(function: str) -> Overloads:
    def lower(code: FunctionCode, type: Type, x: Value) -> Value:
        return code.emit(f"{function.title()}Struct", _pair(function, type), x)

    return Overloads("T", "T", lower)


def _transpose(code: FunctionCode, type: Matrix, matrix: Value) -> Value:
    assert type.scalar
    return code.emit("Transpose", Matrix(Vector(type.scalar, type.length), type.element.count), matrix)


def _determinant(code: FunctionCode, type: Type, matrix: Value) -> Value:
    if not (isinstance(matrix.type, Matrix) and matrix.type.length == matrix.type.element.count):
        raise OverloadError
    return code.emit("Determinant", type, matrix)


def _cross(code: FunctionCode, arguments: Sequence[Value]) -> Value:
    if any(argument.type.count != 3 for argument in arguments):
        raise OverloadError
    pairs = ((1, 2), (2, 0), (0, 1))
    form = Overloads("VV", "T", "Cross", fold_vectors=lambda x, y: [x[i] * y[j] - x[j] * y[i] for i, j in pairs])
    return form(code, arguments)


def _quantize(code: FunctionCode, type: Type, x: Value) -> Value:
    return code.emit("QuantizeToF16", type, convert(x, type.of(types.F32)))


def _derivative(instruction: str) -> Overloads:
    def lower(code: FunctionCode, type: Type, x: Value) -> Value:
        require(code.is_fragment_shader, "only a fragment shader has derivatives")
        return code.emit(instruction, type, x)

    return Overloads("T", "T", lower)


def _all_or_any(instruction: str, fold: folding.Fold) -> Overloads:
    return Overloads("T", "S", bool=instruction, fold_vectors=lambda x: [fold(x)])


BUILTINS: dict[str, Builtin] = {
    **{name: Overloads("T", "T", name.title(), fold=getattr(math, name)) for name in SAME_NAME.split()},
    "abs": Overloads("T", "T", "FAbs", "SAbs", same, fold=abs),
    "sign": Overloads("T", "T", "FSign", "SSign", fold=lambda x: (x > 0) - (x < 0)),
    "min": Overloads("TT", "T", "FMin", "SMin", "UMin", fold=min),
    "max": Overloads("TT", "T", "FMax", "SMax", "UMax", fold=max),
    "clamp": Overloads("TTT", "T", "FClamp", "SClamp", "UClamp", fold=_clamp),
    "saturate": Overloads("T", "T", _saturate, fold=lambda x: _clamp(x, 0, 1)),
    "round": Overloads("T", "T", "RoundEven", fold=round),
    "fract": Overloads("T", "T", "Fract", fold=lambda x: x - math.floor(x)),
    "inverseSqrt": Overloads("T", "T", "InverseSqrt", fold=lambda x: 1 / math.sqrt(x)),
    "atan2": Overloads("TT", "T", "Atan2", fold=math.atan2),
    "pow": Overloads("TT", "T", "Pow", fold=math.pow),
    "step": Overloads("TT", "T", "Step", fold=lambda edge, x: edge <= x),
    "fma": Overloads("TTT", "T", "Fma", fold=lambda x, y, z: x * y + z),
    "mix": Overloads("TTt", "T", "FMix", fold=lambda x, y, weight: x * (1 - weight) + y * weight),
    "smoothstep": Overloads("TTT", "T", "SmoothStep"),
    "quantizeToF16": Overloads("T", "T", _quantize),
    "ldexp": _ldexp,
    "modf": _splitter("modf"),
    "frexp": _splitter("frexp"),
    "dot": Overloads("VV", "S", "Dot", "Dot", "Dot", fold_vectors=_dot),
    "length": Overloads("T", "S", "Length", fold_vectors=lambda x: [math.hypot(*x)]),
    "distance": Overloads("TT", "S", "Distance", fold_vectors=lambda x, y: [math.dist(x, y)]),
    "normalize": Overloads("V", "T", "Normalize", fold_vectors=lambda x: [each / math.hypot(*x) for each in x]),
    "cross": _cross,
    "faceForward": Overloads("VVV", "T", "FaceForward"),
    "reflect": Overloads("VV", "T", "Reflect"),
    "refract": Overloads("VVS", "T", "Refract"),
    "transpose": Overloads("M", "T", _transpose),
    "determinant": Overloads("M", "S", _determinant),
    "select": _select,
    "all": _all_or_any("All", all),
    "any": _all_or_any("Any", any),
    **{name + kind: _derivative(op + kind) for name, op in DERIVATIVES.items() for kind in ("", "Fine", "Coarse")},
}
