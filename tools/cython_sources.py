"""Turns the core's modules into what Cython compiles, so that each type is stated once, in plain Python.

The modules become one, so that the C compiler can inline across them; a top-level name must therefore be unique in the
core. That one has a header (.pxd), made from the annotations, and a body. `int`, `bool` and `float` are C's `long
long`, `bint` and `double`. What is imported under `if TYPE_CHECKING` is imported at the C level: a dataclass as a
struct of integers, an enum's members as their numbers, and a set of them as a tuple of numbers, which becomes a
`switch`. An annotated constant is a C literal. Functions and methods are C functions that cannot raise, except for
dunder methods and those that take or return a container, which stay callable from Python.

C functions need no interpreter lock, so several threads can run the core. Cython allows them no variable that holds an
object, so a short name for one, as in `state = self.state`, becomes a pointer that counts no references.
"""

import ast
import re
import runpy
import sys
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from enum import EnumType
from pathlib import Path

PACKAGE, WHOLE = "warpsafe.engine.core", "compiled"
C_TYPES = {"int": "long long", "bool": "bint", "float": "double", "None": "void"}
CONTAINERS = ("list", "dict", "tuple", "object")


def generate(root: Path, tables: list[Path], modules: list[Path], folder: Path) -> list[Path]:
    """Writes into `folder`, laid out like `root`, and returns the bodies to compile."""
    enums: dict[str, EnumType] = {}
    sets: dict[str, frozenset[int]] = {}
    sys.path.insert(0, str(root.absolute()))  # the tables import from the package, which is not yet installed
    for path in tables:
        names = runpy.run_path(str(path), run_name=path.stem)
        own = {name: value for name, value in names.items() if getattr(value, "__module__", None) == path.stem}
        enums |= {name: value for name, value in own.items() if isinstance(value, EnumType)}
        sets |= {name: value for name, value in names.items() if isinstance(value, frozenset)}
        _write(folder / path.relative_to(root).with_suffix(".pxd"), _structs(own))
    texts = {path.stem: path.read_text(encoding="utf-8") for path in modules}
    _require_unique_names(texts)
    body = folder / modules[0].relative_to(root).with_stem(WHOLE)
    _write(body.with_suffix(".pxd"), _header(texts, {*enums, *sets, "restrict", "vectorized"}))
    _write(body, _body(texts, enums, sets))
    return [body]


def _require_unique_names(texts: dict[str, str]) -> None:
    homes: dict[str, str] = {}
    for module, text in texts.items():
        for node in ast.parse(text).body:
            name = ast.unparse(node.target) if isinstance(node, ast.AnnAssign) else getattr(node, "name", None)
            if name and homes.setdefault(name, module) != module:
                raise SystemExit(f"the core defines {name} in both {homes[name]}.py and {module}.py; rename one")


def _write(path: Path, lines: Iterator[str]) -> None:
    """Leaves an unchanged file alone, so that it is not compiled again."""
    text = "\n".join(lines) + "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.write_text(text, encoding="utf-8")


def _structs(names: dict[str, object]) -> Iterator[str]:
    for name, record in names.items():
        if is_dataclass(record):
            yield f"cdef struct {name}:"
            yield from (f"    long long {field.name}" for field in fields(record))


def _header(texts: dict[str, str], inlined: set[str]) -> Iterator[str]:
    nodes = [node for text in texts.values() for node in ast.parse(text).body]
    imports = [line for node in nodes if isinstance(node, ast.If) for line in node.body]
    outside = [line for line in imports if line.module.removeprefix(f"{PACKAGE}.") not in texts]
    names = {(line.module, each.name) for line in outside for each in line.names if each.name not in inlined}
    yield "cimport cython"
    yield from (f"from {module} cimport {name}" for module, name in sorted(names))
    for node in nodes:
        if isinstance(node, ast.AnnAssign):
            value = eval(ast.unparse(node.value), {})
            yield from ("cdef extern from *:", f'    const long long {ast.unparse(node.target)} "({value}LL)"')
        elif isinstance(node, ast.ClassDef):
            yield from ("@cython.final", f"cdef class {node.name}:")
            yield from (f"    {line}" for member in node.body for line in _declaration(member))
        elif isinstance(node, ast.FunctionDef) and node.decorator_list:
            yield from _vectorized(node)
        else:
            yield from _declaration(node)


def _vectorized(function: ast.FunctionDef) -> Iterator[str]:
    """For `@vectorized`. The body gets the name `plain_...`, and a macro in c.pxd defines what its callers call."""
    name, result = function.name, _c_type(function.returns)
    arguments = function.args.args
    parameters = ", ".join(f"{_c_type(arg.annotation)} {arg.arg}" for arg in arguments)
    in_c = ", ".join(f"{_c_type(arg.annotation, restrict=' __restrict')} {arg.arg}" for arg in arguments)
    macro = f"VECTORIZE({result}, {name}, ({in_c}), ({', '.join(arg.arg for arg in arguments)}))".replace("bint", "int")
    yield from ("cdef extern from *:", f'    "{macro}"', f'    {result} {name} "vectorized_{name}"({parameters}) nogil')
    yield from _declaration(function, name=f'plain_{name} "plain_{name}"')


def _body(texts: dict[str, str], enums: dict[str, EnumType], sets: dict[str, frozenset[int]]) -> Iterator[str]:
    text = "\n".join(texts.values())
    text = re.sub(rf"\b({'|'.join(enums)})\.([A-Z][A-Z_0-9]*)\b", lambda name: str(enums[name[1]][name[2]].value), text)
    text = re.sub(rf"\bin ({'|'.join(sets)})\b", lambda name: f"in {tuple(sorted(map(int, sets[name[1]])))}", text)
    nodes = [node for node in ast.parse(text).body if not isinstance(node, ast.If | ast.AnnAssign)]
    classes = {node.name: node for node in nodes if isinstance(node, ast.ClassDef)}
    members = [member for node in classes.values() for member in node.body]
    fields = [member for member in members if isinstance(member, ast.AnnAssign)]
    holders = {field.target.id: field.annotation.id for field in fields if ast.unparse(field.annotation) in classes}
    for function in (*nodes, *members):
        if isinstance(function, ast.FunctionDef) and _is_c_function(function):
            if function.decorator_list:
                function.name, function.decorator_list = f"plain_{function.name}", []
            _ShortNames(holders).visit(function)
    yield "from cython import cast, p_void"
    yield from map(ast.unparse, nodes)


class _ShortNames(ast.NodeTransformer):
    """Makes pointers of one function's short names for objects. `holders` has the class of each field that has one."""

    def __init__(self, holders: dict[str, str]) -> None:
        self._holders = holders
        self._classes: dict[str, str] = {}  # by short name

    def visit_Name(self, node: ast.Name) -> ast.expr:
        is_short = isinstance(node.ctx, ast.Load) and node.id in self._classes
        return _cast(self._classes[node.id], node) if is_short else node

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        self.generic_visit(node)
        target = node.targets[0]
        if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
            node.value.elts = list(map(self._assigned, target.elts, node.value.elts))
        else:
            node.value = self._assigned(target, node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        """For `state.steps += 1`, Cython would keep the object in a variable of its own."""
        if any(isinstance(part, ast.Call) for part in ast.walk(node.target)):
            return self.generic_visit(node)
        target, change = ast.unparse(node.target), ast.unparse(ast.BinOp(node.target, node.op, node.value))
        return self.visit(ast.parse(f"{target} = {change}").body[0])

    def _assigned(self, target: ast.expr, value: ast.expr) -> ast.expr:
        if not (isinstance(target, ast.Name) and isinstance(value, ast.Attribute) and value.attr in self._holders):
            return value
        self._classes[target.id] = self._holders[value.attr]
        return _cast("p_void", value)


def _cast(type: str, value: ast.expr) -> ast.expr:
    return ast.Call(ast.Name("cast"), [ast.Name(type), value], [])


def _is_c_function(function: ast.FunctionDef) -> bool:
    if function.name.startswith("__"):
        return False
    annotations = [function.returns, *(arg.annotation for arg in function.args.args if arg.arg != "self")]
    return "object" not in map(_c_type, annotations)


def _declaration(node: ast.stmt, name: str = "") -> Iterator[str]:
    if isinstance(node, ast.AnnAssign):
        yield f"cdef {_c_type(node.annotation)} {ast.unparse(node.target)}"
    if isinstance(node, ast.FunctionDef) and _is_c_function(node):
        parameters = [(arg.arg, _c_type(arg.annotation)) for arg in node.args.args if arg.arg != "self"]
        for local in ast.walk(node):
            if isinstance(local, ast.AnnAssign):
                yield f"@cython.locals({ast.unparse(local.target)}={_c_type(local.annotation)!r})"
        receiver = ["self"] * (len(node.args.args) - len(parameters))
        signature = ", ".join([*receiver, *(f"{type} {parameter}" for parameter, type in parameters)])
        yield f"cdef {_c_type(node.returns)} {name or node.name}({signature}) noexcept nogil"


def _c_type(annotation: ast.expr | None, restrict: str = "") -> str:
    assert annotation is not None, "the core's signatures are annotated in full"
    if isinstance(annotation, ast.Subscript) and ast.unparse(annotation.value) == "pointer":
        return f"{_c_type(annotation.slice)}*"
    if isinstance(annotation, ast.Subscript) and ast.unparse(annotation.value) == "restrict":
        return f"{_c_type(annotation.slice)}*{restrict}"
    name = ast.unparse(annotation)
    return "object" if name.startswith(CONTAINERS) else C_TYPES.get(name, name)
