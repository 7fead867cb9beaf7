"""Evaluates an expectation's expression within limits, since it may come from a stranger's comment.

One that is plainly cheap is evaluated here. Any other goes to a process of its own, where `Worker` runs.
"""

import ast
import time
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

import numpy as np

from warpsafe.errors import InputError
from warpsafe.launch.evidence import evidence
from warpsafe.launch.expressions import Scope, evaluate
from warpsafe.launch.functions import holds
from warpsafe.processes import Limits
from warpsafe.processes.isolation import Isolated, StoppedError

# For one evaluation, and more for each MiB of the arguments that the expression names.
SECONDS, SECONDS_PER_MIB = 5, 2
MEMORY, MEMORY_PER_BYTE = 512 << 20, 32
EVALUATIONS = 4  # all of one launch may take as long as this many
MOST_CHEAP_NODES = 200
LONGEST_CHEAP_RANGE = 1 << 16
CHEAP_NODES = (ast.Name, ast.Load, ast.Compare, ast.BoolOp, ast.UnaryOp, ast.BinOp, ast.Subscript, ast.Slice)
CHEAP_OPERATORS = (ast.boolop, ast.unaryop, ast.cmpop, ast.operator)
CHEAP_CALLS = ("abs", "all", "any", "len", "max", "min", "sum")
MOST_EVIDENCE = 2_000  # characters

EVALUATOR = Isolated(__file__, needs_packages=True)


class Expression:
    def __init__(self, tree: ast.expr) -> None:
        self._tree = tree
        self._is_cheap = _is_cheap(tree)
        self._names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        self._spent = 0.0
        self._known: dict[bytes, str | None] = {}  # most schedules leave the same values

    def failure(self, scope: Scope) -> str | None:
        """None if it holds, or else a clause with the evidence. Raises an InputError whose message is a clause."""
        scope = {name: value for name, value in scope.items() if name in self._names}
        # Arrays of several dimensions can broadcast to the square of their size.
        if self._is_cheap and all(not isinstance(value, list) and np.ndim(value) < 2 for value in scope.values()):
            return _failure(self._tree, scope)
        arrays = list(_arrays(scope.values()))
        digest = sha256()
        size = sum(value.nbytes for value in arrays)
        for value in arrays:
            digest.update(repr(value.shape).encode())
            digest.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        key = digest.digest()
        if key not in self._known:
            limits = Limits(SECONDS + (SECONDS_PER_MIB * size >> 20), MEMORY + MEMORY_PER_BYTE * size)
            try:
                answer, seconds = EVALUATOR.ask((self._tree, scope), limits)
            except StoppedError as error:
                raise InputError(f"it {error}") from None
            self._spent += seconds
            total = EVALUATIONS * limits.seconds
            if self._spent >= total:
                raise InputError(f"it took over {total} seconds for the outputs of all schedules")
            if isinstance(answer, InputError):
                raise answer
            self._known[key] = answer
        return self._known[key]


class Worker:
    def answer(self, job: tuple[ast.expr, Scope]) -> tuple[str | InputError | None, float]:
        """With the processor's seconds."""
        start = time.process_time()
        try:
            return _failure(*job), time.process_time() - start
        except InputError as error:
            return error, 0


def _arrays(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        yield from _arrays(value) if isinstance(value, list) else [value]


def _failure(tree: ast.expr, scope: Scope) -> str | None:
    try:
        with np.errstate(all="ignore"):
            result: Any = evaluate(tree, scope)
            if np.asarray(result).dtype.kind not in "biuf":
                raise TypeError(f"it gives a {type(result).__name__}, which is neither true nor false")
            return None if holds(np.asarray(result)) else evidence(tree, scope)[:MOST_EVIDENCE]
    except MemoryError:
        raise InputError("it needs more memory than an expectation may have") from None
    except Exception as error:  # whatever the user's expression raises
        raise InputError(str(error)[:MOST_EVIDENCE] or type(error).__name__) from None


def _is_cheap(tree: ast.expr) -> bool:
    """Whether it is short, and no value in it can be much larger than the arguments."""
    nodes = list(ast.walk(tree))
    return len(nodes) <= MOST_CHEAP_NODES and all(map(_is_cheap_node, nodes))


def _is_cheap_node(node: ast.AST) -> bool:
    match node:
        case ast.Constant(value):
            return type(value) is float or (type(value) is int and value.bit_length() <= 64)
        case ast.Call(ast.Name("range"), [ast.Constant(int(length))], []):
            return length <= LONGEST_CHEAP_RANGE
        case ast.Call(ast.Name(name), _, []):
            return name in CHEAP_CALLS
        case ast.Pow() | ast.LShift():
            return False
        # A truth value as an index adds a dimension.
        case ast.Subscript(_, index) if not isinstance(index, ast.Constant | ast.Slice | ast.UnaryOp):
            return False
        case ast.Subscript(_, ast.UnaryOp(operator, operand)):
            return isinstance(operator, ast.USub) and isinstance(operand, ast.Constant)
    return isinstance(node, CHEAP_NODES + CHEAP_OPERATORS)
