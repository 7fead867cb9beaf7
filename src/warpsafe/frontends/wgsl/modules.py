"""The files of a shader, each parsed once, with its declarations and imports by name."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.files import decoded, read_file, require_utf8
from warpsafe.frontends.source import Source
from warpsafe.frontends.wgsl import syntax
from warpsafe.frontends.wgsl.conditions import Requirement, branches
from warpsafe.frontends.wgsl.packages import Packages
from warpsafe.frontends.wgsl.parser import parse
from warpsafe.frontends.wgsl.problems import WgslError

LIBRARY_FILE = ""  # in the positions of the code that warpsafe provides


class Module:
    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self.items: defaultdict[str, list[tuple[syntax.Declaration | syntax.Imported, Requirement]]] = defaultdict(list)
        self.assertions: list[tuple[syntax.Assertion, Requirement]] = []
        for node, requirement in branches(parse(file, text)):
            if isinstance(node, syntax.Assertion):
                self.assertions.append((node, requirement))
            elif isinstance(node, syntax.Declaration):
                self._declare(node, requirement)
            elif isinstance(node, syntax.Imported | syntax.Collection):
                for each in _flattened(node, ""):
                    self.items[each.name].append((each, requirement))

    def declarations(self) -> Iterator[tuple[syntax.Declaration, Requirement]]:
        every = (item for namesakes in self.items.values() for item in namesakes)
        return ((node, requirement) for node, requirement in every if isinstance(node, syntax.Declaration))

    def _declare(self, node: syntax.Declaration, requirement: Requirement) -> None:
        namesakes = self.items[node.name]
        if not requirement and any(isinstance(other, syntax.Declaration) and not its for other, its in namesakes):
            raise WgslError(f"`{node.name}` is declared twice", node.position)
        namesakes.append((node, requirement))


class Modules:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.root = Module(source.name, source.text)
        self._packages = Packages(source)
        self._read: dict[str, Module] = {os.path.realpath(source.name): self.root}
        self._found: dict[tuple[str, ...], Module | None] = {}

    def find(self, user: Module, path: Sequence[str]) -> Module | None:
        key = (user.file, *path)
        if key not in self._found:
            file = self._packages.find(user.file, path)
            self._found[key] = self._load(file) if file else None
        return self._found[key]

    def _load(self, file: Path) -> Module:
        real = os.path.realpath(file)
        if real not in self._read:
            try:
                self.source.inputs.admit([file])
                content = read_file(file)
                require_utf8(file, content)
            except InputError as error:
                raise WgslError(str(error)) from None
            self._read[real] = Module(os.path.normpath(file), decoded(content))
        return self._read[real]


@cache
def ray_queries() -> Module:
    return Module(LIBRARY_FILE, Path(__file__).with_name("rays.wgsl").read_text("utf-8"))


def _flattened(node: syntax.Imported | syntax.Collection, before: str) -> Iterator[syntax.Imported]:
    if isinstance(node, syntax.Imported):
        yield syntax.Imported(node.position, before + node.path, node.alias)
        return
    for each in node.items:
        yield from _flattened(each, f"{before}{node.path}::" if node.path else before)
