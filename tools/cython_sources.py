"""Turns the core's modules into what Cython compiles, so that each type is stated once, in plain Python.

The modules become one, so that the C compiler can inline across them; a top-level name must therefore be unique in the
core. That one has a header (.pxd), made from the annotations, and a body. `int`, `bool` and `float` are C's `long
long`, `bint` and `double`. What is imported under `if TYPE_CHECKING` is imported at the C level: a dataclass as a
struct of integers, an enum's members as their numbers, and a set of them as a tuple of numbers, which becomes a
`switch`. An annotated constant is a C literal. Functions and methods are C functions that cannot raise, except for
dunder methods and those that take or return a container, which stay callable from Python.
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
    _write(body.with_suffix(".pxd"), _header(texts, {*enums, *sets}))
    _write(body, (line for text in texts.values() for line in _body(text, enums, sets)))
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
        else:
            yield from _declaration(node)


def _body(text: str, enums: dict[str, EnumType], sets: dict[str, frozenset[int]]) -> Iterator[str]:
    declared = [node for node in ast.parse(text).body if isinstance(node, ast.If | ast.AnnAssign)]
    in_header = {number for node in declared for number in range(node.lineno, node.end_lineno + 1)}
    text = re.sub(rf"\b({'|'.join(enums)})\.([A-Z][A-Z_0-9]*)\b", lambda name: str(enums[name[1]][name[2]].value), text)
    text = re.sub(rf"\bin ({'|'.join(sets)})\b", lambda name: f"in {tuple(sorted(map(int, sets[name[1]])))}", text)
    yield from (line for number, line in enumerate(text.splitlines(), 1) if number not in in_header)


def _declaration(node: ast.stmt) -> Iterator[str]:
    if isinstance(node, ast.AnnAssign):
        yield f"cdef {_c_type(node.annotation)} {ast.unparse(node.target)}"
    if isinstance(node, ast.FunctionDef) and not node.name.startswith("__"):
        parameters = [(arg.arg, _c_type(arg.annotation)) for arg in node.args.args if arg.arg != "self"]
        result = _c_type(node.returns)
        if "object" in (result, *dict(parameters).values()):
            return
        for local in ast.walk(node):
            if isinstance(local, ast.AnnAssign):
                yield f"@cython.locals({ast.unparse(local.target)}={_c_type(local.annotation)!r})"
        receiver = ["self"] * (len(node.args.args) - len(parameters))
        signature = ", ".join([*receiver, *(f"{type} {name}" for name, type in parameters)])
        yield f"cdef {result} {node.name}({signature}) noexcept"


def _c_type(annotation: ast.expr | None) -> str:
    assert annotation is not None, "the core's signatures are annotated in full"
    if isinstance(annotation, ast.Subscript) and ast.unparse(annotation.value) == "pointer":
        return f"{_c_type(annotation.slice)}*"
    name = ast.unparse(annotation)
    return "object" if name.startswith(CONTAINERS) else C_TYPES.get(name, name)
