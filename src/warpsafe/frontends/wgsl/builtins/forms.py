"""Built-in functions that are generic in one type, T: how their arguments settle it, and what is then written."""

from collections.abc import Callable, Sequence
from functools import partial

from warpsafe.classes import dataclass
from warpsafe.frontends.wgsl import folding, types
from warpsafe.frontends.wgsl.code import FunctionCode
from warpsafe.frontends.wgsl.numbers import Number
from warpsafe.frontends.wgsl.types import Matrix, Scalar, ScalarKind, Type, Vector
from warpsafe.frontends.wgsl.values import Value, convert

Builtin = Callable[[FunctionCode, Sequence[Value]], Value | None]
Lowering = str | Callable[..., Value]  # an instruction, or a function of the code, the result's type and the arguments

SHAPES: dict[str, tuple[type[Type], ...]] = {"T": (Scalar, Vector), "V": (Vector,), "M": (Matrix,)}


class OverloadError(Exception):
    """The function has no overload for its arguments."""


@dataclass(frozen=True)
class Overloads:
    """T is a scalar or vector, V a vector, M a matrix, S their scalar, and t either T or S."""

    parameters: Sequence[str | Type]
    result: str | Type = "T"
    float: Lowering = ""  # by the kind of T's scalar
    signed: Lowering = ""
    unsigned: Lowering = ""
    bool: Lowering = ""
    fold: folding.Fold | None = None  # of each component
    fold_vectors: Callable[..., Sequence[Number]] | None = None

    def __call__(self, code: FunctionCode, arguments: Sequence[Value]) -> Value:
        if len(arguments) != len(self.parameters):
            raise OverloadError
        pairs = list(zip(self.parameters, arguments, strict=True))
        generic = [argument.type for parameter, argument in pairs if isinstance(parameter, str)]
        type = self._settle(generic) if generic else types.F32
        assert type.scalar
        lowering = getattr(self, type.scalar.kind)
        arguments = [convert(argument, _concretely(parameter, type, argument.type)) for parameter, argument in pairs]
        result = _concretely(self.result, type, type)
        constants = folding.constants(arguments)
        if constants and self.fold:
            return folding.componentwise(self.fold, result, constants)
        if constants and self.fold_vectors:
            return folding.whole(partial(self.fold_vectors, *(each.scalars for each in constants)), result)
        if isinstance(lowering, str):
            return code.emit(lowering, result, *arguments)
        value: Value = lowering(code, result.concrete, *arguments)
        return value

    def _settle(self, generic: Sequence[Type]) -> Type:
        scalar = types.common_scalar(generic)
        if scalar == types.ABSTRACT_INT and not self.signed:
            scalar = types.ABSTRACT_FLOAT if self.float else types.U32
        if not (getattr(self, scalar.kind) and isinstance(generic[0], SHAPES[str(self.parameters[0])])):
            raise OverloadError
        return generic[0].of(scalar)


def fixed(parameters: Sequence[Type], result: Type, lowering: Lowering) -> Overloads:
    """A function that is not generic. With no T to settle, it takes its `float` lowering."""
    return Overloads(parameters, result, lowering)


def same(code: FunctionCode, type: Type, value: Value) -> Value:
    return value


def is_integer(type: Type) -> bool:
    return bool(type.scalar and type.scalar.kind in (ScalarKind.SIGNED, ScalarKind.UNSIGNED))


def _concretely(letter: str | Type, generic: Type, given: Type) -> Type:
    if isinstance(letter, Type):
        return letter
    is_scalar = letter == "S" or (letter == "t" and isinstance(given, Scalar))
    return generic.scalar if is_scalar and generic.scalar else generic
