"""A program that a host has built. It is compiled once for all its kernels, and each is read when it is launched."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.files import read_file
from warpsafe.frontends.compilers import Compilers, Reader
from warpsafe.frontends.llvm import Module
from warpsafe.frontends.opencl import entries_of, reader
from warpsafe.frontends.opencl.compiler import Compilations
from warpsafe.frontends.opencl.signatures import Signature, signature_of
from warpsafe.frontends.source import Source
from warpsafe.include import FOLDER


class BuiltProgram:
    def __init__(self, source: Source) -> None:
        self.source = replace(source, include_dirs=(*source.include_dirs, FOLDER))
        self._compilations = Compilations(self.source)
        self._signatures: dict[str, Signature] | None = None
        self._includes: dict[Path, bytes] = {}

    @property
    def may_print(self) -> bool:
        return any(
            "@printf(" in each.body for module in self._compilations.modules for each in module.definitions.values()
        )

    def reader(self, kernel: str, values: Mapping[str, str]) -> Reader:
        return reader(replace(self.source, kernel=kernel, values=values), self._compilations)

    def signatures(self, families: Iterable[Compilers]) -> dict[str, Signature]:
        """As the first compiler that takes it has them. It raises if none does."""
        if self._signatures is None:
            module = self._first_module(families)
            self._signatures = {name: signature_of(module, stub) for name, stub in entries_of(module).items()}
        for file in filter(Path.is_file, self.source.inputs.trail.own_files()):
            content = read_file(file)
            if self._includes.setdefault(file, content) != content:
                raise InputError(f"{file} has changed since the same source was last built, which is not modelled")
        return self._signatures

    def _first_module(self, families: Iterable[Compilers]) -> Module:
        failures = []
        for family in dict.fromkeys(families):
            for _, compiled in self._compilations.attempts(family):
                if isinstance(compiled, Module):
                    return compiled
                failures.append(compiled)
        raise self._compilations.refusal(failures)
