"""The language of --expect: Python expressions that can reach the arguments and nothing else."""

import ast
import keyword
import symtable
from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from typing import Any

from warpsafe.errors import InputError
from warpsafe.launch.functions import FUNCTIONS
from warpsafe.launch.members import suggestion

Scope = Mapping[str, Any]

MAX_LENGTH = 100_000
MAX_DEPTH = 50
# A list of what is allowed, since names with no underscore also lead to files (`tofile`) and frames (`gi_frame`).
ATTRIBUTES = frozenset(
    """
    T all any argmax argmin argpartition argsort astype byteswap choose clip compress conj conjugate copy count cumprod
    cumsum diagonal dot dtype flat flatten imag index item itemsize max mean min nbytes ndim nonzero prod ravel real
    repeat reshape round searchsorted shape size squeeze std sum swapaxes take tobytes tolist trace transpose var view
    """.split()  # noqa: SIM905
)
REFUSED = (ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom, ast.JoinedStr)
CALLED = {name: f"{name}()" for name in FUNCTIONS}  # names that no argument can have


def python_name(name: str) -> str:
    """What an expression calls an argument: `in` is `in_`."""
    return f"{name}_" if keyword.iskeyword(name) else name


def parse(text: str, arguments: Collection[str]) -> ast.expr:
    """Raises an InputError whose message is a clause about the expression."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"it is longer than {MAX_LENGTH:,} characters")
    try:
        tree: ast.expr = _DottedNames(arguments).visit(ast.parse(text, mode="eval").body)
        _check(tree, MAX_DEPTH)
        names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        free = [name for name in _free_names(symtable.symtable(text, "--expect", "eval")) if name in names]
        evaluable(tree)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"it is not a Python expression: {_syntax_problem(error, text, arguments)}") from None
    except (RecursionError, MemoryError):
        raise InputError(f"it is nested more than {MAX_DEPTH} deep") from None
    known = [python_name(name) for name in arguments]
    for name in free:
        if name not in known and name not in FUNCTIONS:
            hint = suggestion(name, known)
            functions = "" if hint.endswith("?") else f", and the functions are {', '.join(FUNCTIONS)}"
            raise InputError(f"the kernel leaves nothing named `{name}`; {hint}{functions}")
    return tree


def evaluate(tree: ast.expr, scope: Scope) -> Any:
    called = {CALLED[name]: function for name, function in FUNCTIONS.items()}
    # NumPy's methods import their helpers through the caller's builtins. No expression can name `__import__`.
    return eval(evaluable(tree), {**FUNCTIONS, **scope, **called, "__builtins__": {"__import__": __import__}})


def evaluable(tree: ast.expr) -> Any:
    """A called name is the function, so that `sum[0] == sum(values)` works where a buffer is named `sum`."""
    tree = deepcopy(tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            node.func.id = CALLED.get(node.func.id, node.func.id)
    return compile(ast.fix_missing_locations(ast.Expression(tree)), "--expect", "eval")


class _DottedNames(ast.NodeTransformer):
    """Makes one name of a struct's field, such as `matrix.width`."""

    def __init__(self, arguments: Collection[str]) -> None:
        self._dotted = {name for name in arguments if "." in name}

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if self._dotted and isinstance(node.ctx, ast.Load) and (name := ast.unparse(node)) in self._dotted:
            return ast.Name(name, ast.Load())
        return self.generic_visit(node)


def _check(node: ast.AST, depth_left: int) -> None:
    if depth_left == 0:
        raise RecursionError
    if isinstance(node, REFUSED):
        raise InputError(f"`{ast.unparse(node)}` is not allowed in an expectation")
    if isinstance(node, ast.Name) and node.id.startswith("__") and node.id.endswith("__"):
        raise InputError(f"`{node.id}` is not allowed in an expectation")
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        raise InputError(f"an expectation cannot assign to `{ast.unparse(node)}`")
    if isinstance(node, ast.Attribute) and node.attr not in ATTRIBUTES:
        raise InputError(f"`.{node.attr}` is not allowed: an expectation may use only the methods that read an array")
    for child in ast.iter_child_nodes(node):
        _check(child, depth_left - 1)


def _free_names(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (symbol.get_name() for symbol in table.get_symbols() if symbol.is_global() and not symbol.is_assigned())
    for child in table.get_children():
        yield from _free_names(child)


def _syntax_problem(error: SyntaxError | ValueError, text: str, arguments: Collection[str]) -> str:
    problem = error.msg if isinstance(error, SyntaxError) else str(error)
    for name in arguments:
        if keyword.iskeyword(name) and name in text:
            return f"{problem} (write the argument `{name}` as `{python_name(name)}`)"
    if "&&" in text or "||" in text:
        return f"{problem} (write `and` and `or`, or `&` and `|` between arrays)"
    return f"{problem} (to compare, write ==)" if "=" in text and "==" not in text else problem
