"""Works out operations on constants, component by component."""

import math
from collections.abc import Callable, Sequence
from itertools import cycle, islice

from warpsafe.frontends.wgsl import numbers
from warpsafe.frontends.wgsl.numbers import Number
from warpsafe.frontends.wgsl.problems import WgslError
from warpsafe.frontends.wgsl.types import Type
from warpsafe.frontends.wgsl.values import Constant, Value

Fold = Callable[..., Number]


def constants(values: Sequence[Value]) -> list[Constant]:
    """All of them, or none."""
    found = [value for value in values if isinstance(value, Constant)]
    return found if len(found) == len(values) else []


def componentwise(function: Fold, type: Type, operands: Sequence[Constant]) -> Constant:
    """A lone scalar is repeated."""
    columns = [islice(cycle(operand.scalars), type.count) for operand in operands]
    return whole(lambda: list(map(function, *columns)), type)


def whole(function: Callable[[], Sequence[Number]], type: Type) -> Constant:
    try:
        return Constant(type, tuple(map(numbers.fit, type.leaves(), function())))
    except ZeroDivisionError:
        raise WgslError("this constant expression divides by zero") from None
    except (ValueError, OverflowError):
        raise WgslError("this constant expression has no finite value") from None


def divide(x: Number, y: Number) -> Number:
    if isinstance(x, float):
        return x / y
    magnitude = abs(x) // abs(y)
    return magnitude if (x < 0) == (y < 0) else -magnitude


def remainder(x: Number, y: Number) -> Number:
    return math.fmod(x, y) if isinstance(x, float) else x - y * divide(x, y)
