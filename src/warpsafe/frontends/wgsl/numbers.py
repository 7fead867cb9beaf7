"""The numbers of constant expressions: literals, and how a result fits its type."""

import math
import re
import struct

from warpsafe.frontends.wgsl import types
from warpsafe.frontends.wgsl.problems import WgslError, require
from warpsafe.frontends.wgsl.types import Scalar, ScalarKind

Number = bool | int | float

SUFFIXES = {
    **{"i": types.I32, "u": types.U32, "f": types.F32, "h": types.F16},
    **{"li": types.I64, "lu": types.U64, "lf": types.F64},  # naga's
}
INTEGER = re.compile(r"(0[xX][0-9a-fA-F]+|0|[1-9][0-9]*)(l?[iu])?")
DECIMAL_FLOAT = re.compile(r"((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)(l?f|h)?")
HEXADECIMAL_FLOAT = re.compile(r"(0[xX](?:[0-9a-fA-F]+\.?[0-9a-fA-F]*|\.[0-9a-fA-F]+)(?:[pP][+-]?[0-9]+)?)(l?f|h)?")
FLOAT_LAYOUTS = {16: "<e", 32: "<f", 64: "<d"}


def literal(text: str) -> tuple[Scalar, Number]:
    if text in ("true", "false"):
        return types.BOOL, text == "true"
    if match := INTEGER.fullmatch(text):
        scalar = SUFFIXES.get(match[2], types.ABSTRACT_INT)
        return scalar, exact(scalar, int(match[1], 0))
    match = DECIMAL_FLOAT.fullmatch(text) or HEXADECIMAL_FLOAT.fullmatch(text)
    if not match or text.isdigit():
        raise WgslError(f"`{text}` is no number")
    scalar = SUFFIXES.get(match[2], types.ABSTRACT_FLOAT)
    try:
        return scalar, fit(scalar, float(match[1]) if match.re is DECIMAL_FLOAT else float.fromhex(match[1]))
    except OverflowError:
        raise WgslError(f"{text} does not fit `{scalar}`") from None


def bounds(scalar: Scalar) -> tuple[int, int]:
    lowest = -(1 << scalar.bits - 1) if scalar.kind is ScalarKind.SIGNED else 0
    return lowest, lowest + (1 << scalar.bits) - 1


def exact(scalar: Scalar, x: Number) -> Number:
    """An integer must lie in the type's range, and a float must not overflow it."""
    if scalar.kind is ScalarKind.BOOL:
        return bool(x)
    if scalar.kind is not ScalarKind.FLOAT:
        lowest, highest = bounds(scalar)
        require(lowest <= x <= highest, f"{x} does not fit `{scalar}`")
        return int(x)
    try:
        if math.isfinite(x):
            return float(struct.unpack(FLOAT_LAYOUTS[scalar.bits], encode(scalar, x))[0])
    except OverflowError:
        pass
    raise WgslError(f"{x} does not fit `{scalar}`")


def fit(scalar: Scalar, x: Number) -> Number:
    """The result of an operation: as `exact`, but concrete integers wrap."""
    if scalar.kind in (ScalarKind.SIGNED, ScalarKind.UNSIGNED) and scalar != types.ABSTRACT_INT:
        lowest, _ = bounds(scalar)
        return (int(x) - lowest) % (1 << scalar.bits) + lowest
    return exact(scalar, x)


def largest_whole(source: Scalar, target: Scalar) -> int:
    """Where a float's conversion to an integer stops: at the last number that both types hold."""
    highest = bounds(target)[1]
    spare = max(highest.bit_length() - {16: 11, 32: 24, 64: 53}[source.bits], 0)
    return highest >> spare << spare


def cast(source: Scalar, target: Scalar, x: Number) -> Number:
    if source.kind is ScalarKind.FLOAT and target.kind in (ScalarKind.SIGNED, ScalarKind.UNSIGNED):
        return min(max(int(x), bounds(target)[0]), largest_whole(source, target))
    return fit(target, x)


def encode(scalar: Scalar, x: Number) -> bytes:
    if scalar.kind is ScalarKind.FLOAT:
        return struct.pack(FLOAT_LAYOUTS[scalar.bits], float(x))
    return int(x).to_bytes(scalar.size, "little", signed=scalar.kind is ScalarKind.SIGNED)
