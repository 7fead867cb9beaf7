"""Gathers what one entry point needs from its modules, under one setting of WESL's features.

Each declaration is copied without the code that is switched off, and each name in it gets the key of what it means.
A name that leads nowhere is an error only once the compiler meets it, since a local may have that name.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

from warpsafe.frontends.wgsl import syntax
from warpsafe.frontends.wgsl.conditions import Features, Requirement, branches, holds
from warpsafe.frontends.wgsl.modules import Module, Modules, ray_queries
from warpsafe.frontends.wgsl.parser import parse
from warpsafe.frontends.wgsl.problems import WgslError

CONSTANTS = "constants"  # Bevy's package of the numbers that the host defines
USUAL_LENGTH, USUAL_NUMBER = 1 << 14, 4  # guessed for such a number, by whether it sizes an array
MOST_REEXPORTS = 32

Node = TypeVar("Node", bound=syntax.Node)


class Linked:
    def __init__(self, modules: Modules, features: Features, entry: syntax.Function) -> None:
        self._modules = modules
        self._features = features
        self.declarations: dict[str, syntax.Declaration] = {}
        self.failures: dict[str, WgslError] = {}
        self.assertions: list[syntax.Assertion] = []
        self.guesses: dict[str, int] = {}  # of the host's constants
        self.taken: dict[syntax.Node, Requirement] = {}  # the conditional code that is there
        self.dropped: dict[syntax.Node, Requirement] = {}  # and what might have been
        self._keys: set[str] = set()
        self._used: set[Module] = set()
        self._pending: list[tuple[str, Module, syntax.Declaration]] = []
        self._is_in_templates = False
        key = self._key_of(modules.root, entry)
        while self._pending:
            each, module, node = self._pending.pop()
            self.declarations[each] = self._copy(node, module)
        self._declare_guesses()
        linked = self.declarations[key]
        assert isinstance(linked, syntax.Function)
        self.entry = linked

    def _key_of(self, module: Module, node: syntax.Declaration) -> str:
        key = f"{module.file}:{node.name}"
        if key not in self._keys:
            self._keys.add(key)
            self._pending.append((key, module, node))
        if module not in self._used:
            self._used.add(module)
            self.assertions += [self._copy(each, module) for each in self._live(module.assertions)]
        return key

    def _copy(self, node: Node, module: Module, around: Requirement = ()) -> Node:
        around = self.taken.get(node, around)
        outer = self._is_in_templates
        copy = object.__new__(type(node))
        self._is_in_templates |= isinstance(node, syntax.Name)
        for name, part in vars(node).items():
            if isinstance(part, syntax.Node):
                part = self._copy(part, module, around)
            elif isinstance(part, list):
                items = self._live(list(branches(part)), around)
                part = [self._copy(x, module, around) if isinstance(x, syntax.Node) else x for x in items]
            setattr(copy, name, part)
        self._is_in_templates = outer
        if isinstance(copy, syntax.Name):
            copy.link = self._link(module, copy.name)
        return copy

    def _live(self, items: Sequence[tuple[Any, Requirement]], around: Requirement = ()) -> list[Any]:
        for node, requirement in items:
            if requirement:
                chosen = self.taken if holds(requirement, self._features) else self.dropped
                chosen[node] = (*around, *requirement)
        return [node for node, requirement in items if not requirement or node in self.taken]

    def _link(self, module: Module, name: str) -> str:
        try:
            if "::" in name:
                return self._follow(module, name.split("::"), MOST_REEXPORTS)
            return self._item(module, name, MOST_REEXPORTS) or self._built_in(name)
        except WgslError as error:
            key = f"{module.file}:{name}!"
            self.failures[key] = error
            return key

    def _built_in(self, name: str) -> str:
        return self._item(ray_queries(), name, 0) if "ray" in name.lower() or name == "acceleration_structure" else ""

    def _item(self, module: Module, name: str, hops: int) -> str:
        live = self._live(module.items.get(name, ()))
        declared = [each for each in live if isinstance(each, syntax.Declaration)]
        if declared[1:]:
            raise WgslError(f"`{name}` is declared twice", declared[1].position)
        if declared:
            return self._key_of(module, declared[0])
        try:
            return self._resolve(module, live[0].path.split("::"), hops - 1) if live else ""
        except WgslError as error:
            raise WgslError(str(error), error.position or live[0].position) from None

    def _follow(self, module: Module, path: list[str], hops: int) -> str:
        """A path in the code may begin with a module that was imported."""
        imported = [each for each in self._live(module.items.get(path[0], ())) if isinstance(each, syntax.Imported)]
        whole = [*imported[0].path.split("::"), *path[1:]] if imported else path
        is_shadowed = path[0] == CONSTANTS and not self._modules.find(module, whole[:-1])
        return self._resolve(module, path if is_shadowed else whole, hops)

    def _resolve(self, user: Module, path: list[str], hops: int) -> str:
        *folders, name = path
        if hops < 0:
            raise WgslError(f"the imports of `{name}` go round in a circle")
        if not folders:
            raise WgslError(f"`{name}` is a package")
        if module := self._modules.find(user, folders):
            if key := self._item(module, name, hops):
                return key
            raise WgslError(f"{module.file} declares no `{name}`")
        if folders == [CONSTANTS]:
            return self._constant(name)
        hint = "" if folders[0] in ("package", "super") else f"; name the folder that holds `{folders[0]}` with -I"
        raise WgslError(f"cannot find the module `{'::'.join(folders)}`{hint}")

    def _constant(self, name: str) -> str:
        source = self._modules.source
        key = f"{CONSTANTS}::{name}"
        if name in source.macros:
            self.declarations[key] = _constant(name, source.macros[name])
        elif source.is_launch_guessed:
            self.guesses[name] = USUAL_LENGTH if self._is_in_templates else self.guesses.get(name, USUAL_NUMBER)
        else:
            raise WgslError(f"the host defines `{key}`; give it with -D {name}=VALUE")
        return key

    def _declare_guesses(self) -> None:
        """Uniform memory is small, so its arrays are short."""
        variables = (each for each in self.declarations.values() if isinstance(each, syntax.Variable))
        pending: list[syntax.Node] = [x for x in variables if any(name.name == "uniform" for name in x.names())]
        uniform: set[str] = set()
        while pending and self.guesses:
            links = {name.link for name in pending.pop().names()} - uniform
            uniform |= links
            pending += (self.declarations[link] for link in links & self.declarations.keys())
        for name in self.guesses:
            key = f"{CONSTANTS}::{name}"
            if key in uniform:
                self.guesses[name] = USUAL_NUMBER
            self.declarations[key] = _constant(name, str(self.guesses[name]))


def _constant(name: str, value: str) -> syntax.Variable:
    node, *_ = parse(f"-D {name}", f"const {name} = {value};")
    assert isinstance(node, syntax.Variable)
    return node
