"""Unary and binary operators, but for `&&`, `||` and those of pointers."""

import operator
from typing import NamedTuple

from warpsafe.frontends.wgsl import folding, types
from warpsafe.frontends.wgsl.code import FunctionCode
from warpsafe.frontends.wgsl.folding import Fold
from warpsafe.frontends.wgsl.problems import WgslError, require
from warpsafe.frontends.wgsl.types import Matrix, Scalar, ScalarKind, Type, Vector
from warpsafe.frontends.wgsl.values import Constant, Value, convert


class Operator(NamedTuple):
    fold: Fold
    signed: str = ""  # the instruction for each kind of scalar that it takes
    unsigned: str = ""
    float: str = ""
    bool: str = ""

    def instruction(self, scalar: Scalar | None) -> str:
        return getattr(self, scalar.kind) if scalar else ""


UNARY = {
    "-": Operator(operator.neg, "SNegate", float="FNegate"),
    "~": Operator(operator.invert, "Not", "Not"),
    "!": Operator(operator.not_, bool="LogicalNot"),
}
ARITHMETIC = {
    "+": Operator(operator.add, "IAdd", "IAdd", "FAdd"),
    "-": Operator(operator.sub, "ISub", "ISub", "FSub"),
    "*": Operator(operator.mul, "IMul", "IMul", "FMul"),
    "/": Operator(folding.divide, "SDiv", "UDiv", "FDiv"),
    "%": Operator(folding.remainder, "SRem", "UMod", "FRem"),
}
COMPARISONS = {
    "==": Operator(operator.eq, "IEqual", "IEqual", "FOrdEqual", "LogicalEqual"),
    "!=": Operator(operator.ne, "INotEqual", "INotEqual", "FUnordNotEqual", "LogicalNotEqual"),
    "<": Operator(operator.lt, "SLessThan", "ULessThan", "FOrdLessThan"),
    "<=": Operator(operator.le, "SLessThanEqual", "ULessThanEqual", "FOrdLessThanEqual"),
    ">": Operator(operator.gt, "SGreaterThan", "UGreaterThan", "FOrdGreaterThan"),
    ">=": Operator(operator.ge, "SGreaterThanEqual", "UGreaterThanEqual", "FOrdGreaterThanEqual"),
}
BITWISE = {
    "&": Operator(operator.and_, "BitwiseAnd", "BitwiseAnd", bool="LogicalAnd"),
    "|": Operator(operator.or_, "BitwiseOr", "BitwiseOr", bool="LogicalOr"),
    "^": Operator(operator.xor, "BitwiseXor", "BitwiseXor"),
}
SHIFTS = {
    "<<": Operator(operator.lshift, "ShiftLeftLogical", "ShiftLeftLogical"),
    ">>": Operator(operator.rshift, "ShiftRightArithmetic", "ShiftRightLogical"),
}
BINARY = ARITHMETIC | COMPARISONS | BITWISE | SHIFTS


def unary(code: FunctionCode, symbol: str, value: Value) -> Value:
    if not (isinstance(value.type, Scalar | Vector) and UNARY[symbol].instruction(value.type.scalar)):
        raise _no_operator(symbol, value.type)
    return _apply(code, UNARY[symbol], value.type, value)


def binary(code: FunctionCode, symbol: str, left: Value, right: Value) -> Value:
    given = left.type, right.type
    if not all(isinstance(type, Scalar | Vector | Matrix) for type in given):
        raise _no_operator(symbol, *given)
    if symbol in SHIFTS:
        return _shift(code, symbol, left, right)
    scalar = types.common_scalar(given)
    left = convert(left, left.type.of(scalar))
    right = convert(right, right.type.of(scalar))
    if symbol == "*" and (product := _matrix_product(left.type, right.type)):
        return code.emit(*product, left, right)
    type = _result_shape(symbol, left.type, right.type)
    if not (type and BINARY[symbol].instruction(scalar)):
        raise _no_operator(symbol, *given)
    if symbol in "/%" and scalar.kind is not ScalarKind.FLOAT and isinstance(right, Constant):
        require(all(right.scalars), "this divides by a constant zero")
    return _apply(code, BINARY[symbol], type.of(types.BOOL) if symbol in COMPARISONS else type, left, right)


def _apply(code: FunctionCode, operator: Operator, type: Type, *operands: Value) -> Value:
    if constants := folding.constants(operands):
        return folding.componentwise(operator.fold, type, constants)
    return code.emit(operator.instruction(operands[0].type.scalar), type, *operands)


def _shift(code: FunctionCode, symbol: str, left: Value, right: Value) -> Value:
    scalar = left.type.scalar
    if not (scalar and SHIFTS[symbol].instruction(scalar)):
        raise _no_operator(symbol, left.type, right.type)
    right = convert(right, left.type.of(types.U32))
    if isinstance(right, Constant):
        require(max(right.scalars) < scalar.bits, f"`{scalar}` cannot be shifted by {max(right.scalars)} bits")
    return _apply(code, SHIFTS[symbol], left.type, left, right)


def _result_shape(symbol: str, left: Type, right: Type) -> Type | None:
    wider = left if isinstance(right, Scalar) else right
    if left == right:
        return left if symbol in "+-" or not isinstance(left, Matrix) else None
    if not (isinstance(left, Scalar) or isinstance(right, Scalar)):
        return None
    return wider if symbol == "*" or (symbol in ARITHMETIC and isinstance(wider, Vector)) else None


def _matrix_product(left: Type, right: Type) -> tuple[str, Type] | None:
    match left, right:
        case Matrix(), Matrix() if left.length == right.element.count:
            return "MatrixTimesMatrix", Matrix(left.element, right.length)
        case Matrix(), Vector() if left.length == right.length:
            return "MatrixTimesVector", left.element
        case Vector(), Matrix() if left == right.element:
            return "VectorTimesMatrix", Vector(left.element, right.length)
    return None


def _no_operator(symbol: str, *operands: Type) -> WgslError:
    return WgslError(f"`{symbol}` does not take {types.listed(operands)}")
