"""A program that a host has built. It is compiled once for all its kernels, and each is read when it is launched."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from warpsafe.frontends.compilers import Compilers, Reader
from warpsafe.frontends.opencl import entries_of, reader
from warpsafe.frontends.opencl.compiler import Compilations
from warpsafe.frontends.opencl.signatures import Signature, signature_of
from warpsafe.frontends.source import Source
from warpsafe.include import FOLDER


class Program:
    def __init__(self, source: Source) -> None:
        self.source = replace(source, include_dirs=(*source.include_dirs, FOLDER))
        self._compilations = Compilations(self.source)
        self._signatures: dict[str, Signature] | None = None

    @property
    def may_print(self) -> bool:
        return any(
            "@printf(" in each.body for module in self._compilations.modules for each in module.definitions.values()
        )

    def reader(self, kernel: str, values: Mapping[str, str]) -> Reader:
        return reader(replace(self.source, kernel=kernel, values=values), self._compilations)

    def signatures(self, families: Iterable[Compilers]) -> dict[str, Signature]:
        """As the first compiler that takes it has them. It raises if none does."""
        failures: list[str] = []
        attempts = (each for family in dict.fromkeys(families) for _, each in self._compilations.attempts(family))
        for compiled in attempts if self._signatures is None else ():
            if not isinstance(compiled, str):
                self._signatures = {name: signature_of(compiled, stub) for name, stub in entries_of(compiled).items()}
                break
            failures.append(compiled)
        if self._signatures is None:
            raise self._compilations.refusal(failures)
        return self._signatures
