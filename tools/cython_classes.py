"""Turns a package of plain, typed Python into one module that Cython compiles well. It means the same as its source.

Each plain class or dataclass becomes an extension type, whose attributes are fields of a struct, and calls between the
modules become C calls. An annotation is kept only if it names such a class or a built-in container, so integers stay
Python's, of any size. A loop's variable gets a class from an annotation on a line of its own: `move: Move`.

The modules become one, so a top-level name must be unique among them. A class with a base, or a dataclass that is
compared by value, is left as it is. A function that has a generator or an inner function is called as in Python.
"""

import ast
import zlib
from collections import Counter
from collections.abc import Iterator
from graphlib import TopologicalSorter
from pathlib import Path

CONTAINERS = ("list", "dict", "tuple", "set")
CLOSURES = (ast.GeneratorExp, ast.Lambda, ast.FunctionDef, ast.Yield, ast.YieldFrom)


def generate(root: Path, package: Path, folder: Path) -> Path:
    """Writes into `folder`, laid out like `root`, and returns the file to compile."""
    paths = sorted(package.glob("[a-z]*.py"))
    nodes = list(_joined(paths, ".".join(package.relative_to(root).parts)))
    translator = _Translator(nodes)
    digest = zlib.crc32(b"".join(path.read_bytes() for path in paths))
    lines = ["import cython", "import typing", f"DIGEST = {digest}"]
    lines += [ast.unparse(ast.fix_missing_locations(translator.visit(node))) for node in nodes]
    text, path = "\n".join(lines) + "\n", folder / package.relative_to(root) / "compiled.py"
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text(encoding="utf-8") != text:  # an unchanged file is not compiled again
        path.write_text(text, encoding="utf-8")
    return path


def _joined(paths: list[Path], package: str) -> Iterator[ast.stmt]:
    """The statements of all modules, each after those that it imports, and without these imports."""
    modules = {f"{package}.{path.stem}": ast.parse(path.read_text(encoding="utf-8")).body for path in paths}
    imports = {
        name: [node for node in body if isinstance(node, ast.ImportFrom) and node.module in modules]
        for name, body in modules.items()
    }
    names = Counter(name for body in modules.values() for node in body for name in _defined(node))
    if twice := [name for name, count in names.items() if count > 1]:
        raise SystemExit(f"{package} defines {twice[0]} in two modules; rename one")
    needs = {name: [each.module for each in own] for name, own in imports.items()}
    for name in TopologicalSorter(needs).static_order():
        yield from (node for node in modules[name] if node not in imports[name])


def _is_plain_class(node: ast.stmt) -> bool:
    """It has no base, and its objects are compared by identity."""
    if not isinstance(node, ast.ClassDef):
        return False
    return not node.bases and all("eq=False" in ast.unparse(each) for each in node.decorator_list)


def _defined(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.Assign):
        return [each.id for each in ast.walk(node.targets[0]) if isinstance(each, ast.Name)]
    return [node.name] if isinstance(node, ast.ClassDef | ast.FunctionDef) else []


class _Translator(ast.NodeTransformer):
    def __init__(self, nodes: list[ast.stmt]) -> None:
        self._classes = {node.name for node in nodes if _is_plain_class(node)}
        self._aliases = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
        parts = [part for node in nodes for part in ast.walk(node)]
        called = {part.func for part in parts if isinstance(part, ast.Call)}
        # A C function is no object, so these must also be Python functions.
        self._passed_on = {
            part.attr if isinstance(part, ast.Attribute) else part.id
            for part in parts
            if isinstance(part, ast.Attribute | ast.Name) and part not in called
        }

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.stmt:
        if not _is_plain_class(node):
            return node
        fields = [member for member in node.body if isinstance(member, ast.AnnAssign)]
        methods = [member for member in node.body if isinstance(member, ast.FunctionDef)]
        methods += [_constructor(fields)] if fields else []
        declarations = [
            _statement(f"{name} = cython.declare({kind}, visibility='public')")
            for name, kind in self._attributes(methods).items()
        ]
        node.body = [*declarations, *map(self.visit, methods)]
        node.decorator_list = [_expression("cython.final"), _expression("cython.cclass")]
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        arguments = node.args
        arguments.args += arguments.kwonlyargs  # a C function has no keyword-only parameters
        arguments.defaults += filter(None, arguments.kw_defaults)
        arguments.kwonlyargs, arguments.kw_defaults = [], []
        for argument in arguments.args:
            kind = self._type(argument.annotation)
            argument.annotation = None if kind == "object" else _expression(f"typing.Optional[{kind}]")
        returns, node.returns = self._type(node.returns), None
        inner = [part for statement in node.body for part in ast.walk(statement)]
        if not (node.decorator_list or node.name.startswith("__") or any(isinstance(each, CLOSURES) for each in inner)):
            is_private = node.name.startswith("_") and node.name not in self._passed_on
            node.decorator_list = [_expression("cython.cfunc" if is_private else "cython.ccall")]
            node.returns = _expression(returns)
        for part in inner:
            if isinstance(part, ast.FunctionDef):
                part.decorator_list.append(_expression("cython.binding(True)"))  # so it stays a Python function
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        self.generic_visit(node)
        if isinstance(node.target, ast.Attribute):
            return ast.Assign([node.target], node.value)
        node.annotation = _expression(self._type(node.annotation))
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        """Cython would compute `1 << len(x)` in C, where it overflows."""
        self.generic_visit(node)
        if isinstance(node.op, ast.LShift | ast.Pow):
            node.left = ast.Call(_expression("cython.cast"), [ast.Name("object"), node.left], [])
        return node

    def _attributes(self, methods: list[ast.FunctionDef]) -> dict[str, str]:
        """Each has the type of its annotation, or of the parameter or new object that it is first set to."""
        found: dict[str, str] = {}
        for method in sorted(methods, key=lambda each: each.name != "__init__"):
            parameters = {each.arg: each.annotation for each in (*method.args.args, *method.args.kwonlyargs)}
            for target, value, annotation in _assignments(method):
                if isinstance(target, ast.Attribute) and ast.unparse(target.value) == "self":
                    implied = value.func if isinstance(value, ast.Call) else parameters.get(getattr(value, "id", ""))
                    found.setdefault(target.attr, self._type(annotation or implied))
        return found

    def _type(self, annotation: ast.expr | None) -> str:
        match annotation:
            case ast.Constant(str(text)):
                return self._type(_expression(text))
            case ast.BinOp(left, ast.BitOr(), ast.Constant(None)) | ast.Subscript(left):
                return self._type(left)
            case ast.Name(name) if name in self._classes or name in CONTAINERS:
                return name
            case ast.Name(name) if name in self._aliases:
                return self._type(self._aliases[name])
        return "object"


def _assignments(method: ast.FunctionDef) -> Iterator[tuple[ast.expr, ast.expr | None, ast.expr | None]]:
    """Each target, with its value and its annotation."""
    for node in ast.walk(method):
        if isinstance(node, ast.AnnAssign):
            yield node.target, node.value, node.annotation
        for target in node.targets if isinstance(node, ast.Assign) else ():
            if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
                yield from ((each, value, None) for each, value in zip(target.elts, node.value.elts, strict=True))
            else:
                yield target, node.value, None


def _constructor(fields: list[ast.AnnAssign]) -> ast.stmt:
    """Of a dataclass with `eq=False`."""
    parameters, lines = [], []
    for field in fields:
        name, kind = ast.unparse(field.target), ast.unparse(field.annotation)
        if isinstance(field.value, ast.Call):  # field(init=False, default_factory=...)
            lines.append(f"self.{name}: {kind} = {ast.unparse(field.value.keywords[-1].value)}()")
        else:
            parameters.append(ast.unparse(field))
            lines.append(f"self.{name} = {name}")
    return _statement(f"def __init__(self, {', '.join(parameters)}): {'; '.join(lines)}")


def _statement(text: str) -> ast.stmt:
    return ast.parse(text).body[0]


def _expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body
