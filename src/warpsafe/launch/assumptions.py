"""Assumptions, as text that users read and write: `pitch >= width`, `n == 16 * groups.x`, `distinct(slots)`.

One evaluator serves a real launch, where each name is a number, and the solver, where it is a formula.
"""

import ast
import keyword
import operator
import re
from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.ir import Kernel, Space, Variable
from warpsafe.launch.members import is_array, members
from warpsafe.launch.model import Launch

MOST_CHARACTERS = 1000
AXES = "xyz"
WORDS = ".words"  # after a name: its bytes as 32-bit integers
POWER_OF_TWO = "power_of_two"
PREDICATES = {"distinct": "BUFFER", "rising": "BUFFER", POWER_OF_TWO: "ARGUMENT"}
POWERS_OF_TWO = [1 << exponent for exponent in range(31)]
OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Mod: operator.mod},
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le},
    **{ast.Gt: operator.gt, ast.GtE: operator.ge, ast.And: operator.and_, ast.Or: operator.or_},
}
ESCAPE = "_is_a_name"  # a kernel's argument may be called `in` or `from`
KEYWORD = re.compile(rf"\b({'|'.join(each for each in keyword.kwlist if each not in ('and', 'or'))})\b")
FORMS = (
    "numbers, arguments, groups.x, group_size.x, min(BUFFER), max(BUFFER) and gap(BUFFER), "
    "with + - * // %, comparisons, `and` and `or`"
)


class Valuation(Protocol):
    def number(self, name: str) -> Any: ...

    def satisfies(self, predicate: str, name: str) -> Any: ...


@dataclass(frozen=True)
class Assumption:
    text: str

    def __post_init__(self) -> None:
        if not isinstance(self._tree, ast.Compare | ast.BoolOp | ast.Call):
            raise self._refusal("is no comparison")
        self.names  # noqa: B018 - reading them checks its form

    @cached_property
    def names(self) -> frozenset[str]:
        """Of numbers and of buffers."""
        return frozenset(self._names(self._tree))

    @property
    def is_power_of_two(self) -> bool:
        return isinstance(self._tree, ast.Call) and _written(self._tree.func) == POWER_OF_TWO

    @property
    def is_a_floor(self) -> bool:
        """Whether it says only that a number is not negative, or not zero either."""
        return self.text.endswith((" >= 0", " >= 1")) and len(self.names) == 1

    def holds_in(self, world: Valuation) -> Any:
        try:
            return _evaluated(self._tree, world)
        except ZeroDivisionError:
            return False

    @cached_property
    def _tree(self) -> ast.expr:
        if len(self.text) > MOST_CHARACTERS:
            raise InputError(f"an assumption has at most {MOST_CHARACTERS:,} characters")
        try:
            return ast.parse(KEYWORD.sub(rf"\g<0>{ESCAPE}", self.text.strip()), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self._refusal("is no expression") from None

    def _names(self, node: ast.expr, *, is_truth: bool = True) -> Iterator[str]:
        match node:
            case ast.BoolOp(_, parts) if is_truth:
                yield from (name for part in parts for name in self._names(part))
            case ast.Compare(left, ops, rights) if is_truth and all(type(op) in OPERATORS for op in ops):
                yield from (name for part in (left, *rights) for name in self._names(part, is_truth=False))
            case ast.Call(ast.Name(predicate), [ast.Name() | ast.Attribute() as buffer], []) if (
                is_truth and predicate in PREDICATES
            ):
                yield _written(buffer)
            case ast.Call(ast.Name("min" | "max" | "gap"), [ast.Name() | ast.Attribute()], []) if not is_truth:
                yield _written(node)
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.FloorDiv() | ast.Mod(), right) if (
                not is_truth
            ):
                yield from (name for part in (left, right) for name in self._names(part, is_truth=False))
            case ast.Name() | ast.Attribute() | ast.Subscript(_, ast.Constant(int())) if not is_truth:
                yield _written(node)
            case ast.Constant(int() | float()) | ast.UnaryOp(ast.USub(), ast.Constant(int() | float())) if not is_truth:
                pass
            case _:
                raise self._refusal(f"cannot have `{_written(node)}` there")

    def _refusal(self, clause: str) -> InputError:
        predicates = ", ".join(f"{each}({subject})" for each, subject in PREDICATES.items())
        return InputError(f"the assumption `{self.text}` {clause}; it takes {FORMS}, and {predicates}")


class Facts:
    """The numbers and buffers of one launch, by the names that assumptions give them."""

    def __init__(self, kernel: Kernel, launch: Launch) -> None:
        self._launch = launch
        self._members = members(kernel)
        sizes = {"groups": launch.groups, "group_size": launch.group_size}
        self._sizes = {
            f"{name}.{axis}": size for name, sides in sizes.items() for axis, size in zip(AXES, sides, strict=True)
        }

    def number(self, name: str) -> Any:
        if name in self._sizes:
            return self._sizes[name]
        which, buffer = extreme_of(name)
        if which == "gap":  # the least by which an element exceeds the one before it
            steps = np.diff(self._values(buffer).astype(np.int64))
            return steps.min().item() if len(steps) else 0
        if which:
            return getattr(self._values(buffer), which)().item()
        whole, _, index = name.removesuffix("]").partition("[")
        values = self._values(whole)
        return values[int(index or 0)].item() if int(index or 0) < len(values) else 0

    def satisfies(self, predicate: str, name: str) -> bool:
        if predicate == POWER_OF_TWO:
            return self.number(name) in POWERS_OF_TWO
        values = self._values(name)
        if predicate == "rising":
            return bool((values[:-1] <= values[1:]).all())
        return bool(np.diff(np.sort(values)).all())

    def integer_buffers(self, variable: Variable) -> list[str]:
        arrays = (each for each in variable.members if is_array(each) and each.name in self._members)
        return [
            each.name for each in arrays if np.dtype(each.dtype).kind in "iu" and variable.space is not Space.SHARED
        ]

    def _values(self, name: str) -> NDArray[Any]:
        """A struct of mixed types is read as its first member is, or by its words."""
        variable, member = self._members.get(name) or self._members[name.removesuffix(WORDS)]
        dtype = np.dtype(member.dtype if name in self._members else "int32")
        data = self._launch.bytes_of(variable)[member.offset :][: member.size]
        if len(data) >= dtype.itemsize:
            return data[: len(data) - len(data) % dtype.itemsize].view(dtype)
        return np.zeros(1, dtype)


def unknown_names(assumption: Assumption, kernel: Kernel) -> list[str]:
    known = {*members(kernel), *(f"{name}.{axis}" for name in ("groups", "group_size") for axis in AXES)}
    wholes = (extreme_of(name)[1].partition("[")[0] for name in sorted(assumption.names))
    return [name for name in wholes if known.isdisjoint((name, name.removesuffix(WORDS)))]


def extreme_of(name: str) -> tuple[str, str]:
    """`min(data)` gives `min` and `data`. Any other name gives nothing, and itself."""
    which, _, buffer = name.removesuffix(")").partition("(")
    return (which, buffer) if buffer else ("", name)


def _written(node: ast.expr) -> str:
    return ast.unparse(node).replace(ESCAPE, "")


def _evaluated(node: ast.expr, world: Valuation) -> Any:
    match node:
        case ast.BoolOp(op, parts):
            return reduce(OPERATORS[type(op)], (_evaluated(part, world) for part in parts))
        case ast.Compare(left, ops, rights):
            values = pairwise(_evaluated(part, world) for part in (left, *rights))
            return reduce(operator.and_, (OPERATORS[type(op)](*pair) for op, pair in zip(ops, values, strict=True)))
        case ast.Call(ast.Name(predicate), [buffer]) if predicate in PREDICATES:
            return world.satisfies(predicate, _written(buffer))
        case ast.BinOp(left, ast.FloorDiv(), right):
            x, y = _evaluated(left, world), _evaluated(right, world)
            return x // y if isinstance(x, int) and isinstance(y, int) else x / y  # z3's `/` on integers
        case ast.BinOp(left, op, right):
            return OPERATORS[type(op)](_evaluated(left, world), _evaluated(right, world))
        case ast.Constant() | ast.UnaryOp():
            return +ast.literal_eval(node)
    return world.number(_written(node))
