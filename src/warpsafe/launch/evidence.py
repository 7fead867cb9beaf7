"""Why an expression is false: the values that decide it, in the user's own words."""

import ast
from itertools import pairwise
from typing import Any

import numpy as np

from warpsafe.launch.expressions import Scope, evaluate
from warpsafe.launch.functions import holds

MOST_ITEMS_SHOWN = 8
Side = tuple[ast.expr, Any]


def evidence(tree: ast.expr, scope: Scope) -> str:
    """A clause about `tree`, which is false in `scope`; empty if no value is worth showing."""
    match tree:
        case ast.BoolOp(ast.And(), parts):
            return evidence(next(part for part in parts if not holds(evaluate(part, scope))), scope)
        case ast.BoolOp(ast.Or(), parts):
            return "; ".join(dict.fromkeys(filter(None, (evidence(part, scope) for part in parts))))
        case ast.Call(ast.Name("all"), [inner], []) | ast.Call(ast.Attribute(inner, "all"), [], []):
            return evidence(inner, scope)
        case ast.GeneratorExp(element, loops) | ast.ListComp(element, loops):
            return _first_exception(element, loops, scope)
        case ast.Compare(first, operators, rest):
            for operator, (left, right) in zip(operators, pairwise([first, *rest]), strict=True):
                sides = [(left, evaluate(left, scope)), (right, evaluate(right, scope))]
                test = ast.Compare(ast.Name("a", ast.Load()), [operator], [ast.Name("b", ast.Load())])
                outcome = evaluate(test, {"a": sides[0][1], "b": sides[1][1]})
                if not holds(outcome):
                    return _comparison(outcome, operator, sides)
    outcome = evaluate(tree, scope)
    names = {node.id: node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id in scope}
    sides = [(node, scope[name]) for name, node in names.items()]
    if isinstance(outcome, np.ndarray) and outcome.ndim:
        return _first_false(outcome, [side for side in sides if np.shape(side[1]) in ((), outcome.shape)])
    return _values(sides)


def _first_exception(element: ast.expr, loops: list[ast.comprehension], scope: Scope) -> str:
    names = [node.id for loop in loops for node in ast.walk(loop.target) if isinstance(node, ast.Name)]
    row = ast.Tuple([element, *(ast.Name(name, ast.Load()) for name in names)], ast.Load())
    for outcome, *values in evaluate(ast.GeneratorExp(row, loops), scope):
        if not holds(outcome):
            bound = dict(zip(names, values, strict=True))
            where = ", ".join(f"{name} = {_show(value)}" for name, value in bound.items())
            return ", ".join(filter(None, [f"for {where}", evidence(element, {**scope, **bound})]))
    return ""


def _comparison(outcome: Any, operator: ast.cmpop, sides: list[Side]) -> str:
    if isinstance(outcome, np.ndarray) and outcome.ndim:
        return _first_false(outcome, sides)
    (_, left), (_, right) = sides
    if isinstance(operator, ast.Eq) and isinstance(left, list) and isinstance(right, list):
        if len(left) != len(right):
            return " and ".join(f"{_source(node)} has {len(value):,} values" for node, value in sides)
        index = next(index for index, (one, other) in enumerate(zip(left, right, strict=True)) if one != other)
        return f"at index {index}, {_values([(node, value[index]) for node, value in sides], literals=True)}"
    return _values(sides)


def _first_false(outcome: Any, sides: list[Side]) -> str:
    index = np.unravel_index(np.argmin(outcome.astype(bool, copy=False)), outcome.shape)
    values = _values([(node, np.broadcast_to(value, outcome.shape)[index]) for node, value in sides])
    where = ", ".join(filter(None, [f"at index {index[0] if len(index) == 1 else list(map(int, index))}", values]))
    return f"{where} (false at {outcome.size - np.count_nonzero(outcome):,} of {outcome.size:,})"


def _values(sides: list[Side], *, literals: bool = False) -> str:
    shown = [(_source(node), _show(value)) for node, value in sides if literals or not isinstance(node, ast.Constant)]
    return " and ".join(f"{source} is {value}" for source, value in dict(shown).items() if source != value)


def _source(node: ast.expr) -> str:
    text = ast.unparse(node)
    return text if len(text) <= 60 else f"{text[:57]}..."


def _show(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.ndim:
        value = value.flat[: MOST_ITEMS_SHOWN + 1]
    elif not isinstance(value, list | tuple):
        return str(value)
    more = ", ..." if len(value) > MOST_ITEMS_SHOWN else ""
    return f"[{', '.join(map(_show, value[:MOST_ITEMS_SHOWN]))}{more}]"
