"""CUDA C++, through clang, NVIDIA's own headers and the LLVM IR reader. Host code is compiled, and not run."""

import re
from collections import Counter
from dataclasses import replace
from functools import cache, cached_property

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.frontends.compilers import Compilers, OwnCode, Reader, Reading, attempt
from warpsafe.frontends.cuda.architectures import (
    USUAL,
    USUAL_ARCHITECTURES,
    Architecture,
    Demand,
    architecture_of,
    demands,
    header_demands,
    may_cure,
    tests_architecture,
)
from warpsafe.frontends.cuda.compiler import compile_module
from warpsafe.frontends.cuda.kernel import KernelReader
from warpsafe.frontends.cuda.templates import uninstantiated
from warpsafe.frontends.llvm import Definition, Module
from warpsafe.frontends.llvm.clang import LIBRARY
from warpsafe.frontends.llvm.module import attachment
from warpsafe.frontends.llvm.reading import read_each
from warpsafe.frontends.source import CompileError, NoKernelError, Source
from warpsafe.ir import Kernel, Position

INSTANCE = "warpsafe_instance"
TEMPLATE_HINT = "a template that nothing launches needs its arguments, as in --kernel 'reduce<float, 256>'"


@dataclass(frozen=True, eq=False)
class Code:
    """The file, compiled for one architecture."""

    module: Module
    standard: str
    entries: dict[str, Definition]  # those that are asked for
    templates: dict[str, Position]  # that have no instance

    @cached_property
    def demands(self) -> list[Demand]:
        return list(demands(self.module, _entries(self.module).values()))


def reader(source: Source) -> Reader:
    return Compilations(source).read


class Compilations:
    """Of one source. Compiling takes a second, so the usual architecture's code serves wherever it is the same."""

    def __init__(self, source: Source) -> None:
        self._source, self._own_code = source, OwnCode(source)
        self._has_test, self._text = False, b""
        self._codes: dict[Architecture, Code | NoKernelError] = {}
        self._kernels = cache(self._read)

    def read(self, compilers: Compilers) -> Reading:
        if given := architecture_of(self._source):
            return self._reading(given, self._compiled(given))
        versions = [version for compiler in compilers for version in compiler.versions]
        failures = []
        for architecture in map(Architecture.parse, versions) if versions else USUAL_ARCHITECTURES:
            reading = self._reading(architecture, self._code_for(architecture))
            if isinstance(reading.result, NoKernelError):
                failures.append(reading)
            elif isinstance(reading.result, InputError) and architecture > USUAL and not self._tests_architecture():
                # A library took a path that is not modelled. Code for an older GPU runs on this one too.
                older = self._reading(USUAL, self._code_for(USUAL))
                return reading if isinstance(older.result, NoKernelError) else older
            else:
                return reading
        return min(failures, key=lambda reading: str(reading.result).count("error: "))

    def _reading(self, architecture: Architecture, code: Code | NoKernelError) -> Reading:
        return Reading(
            f"CUDA with __CUDA_ARCH__ {architecture}", self._kernels(code) if isinstance(code, Code) else code
        )

    def _code_for(self, architecture: Architecture) -> Code | NoKernelError:
        # Only compiling finds the includes, which may hold a test.
        usual = None if self._tests_architecture() else self._compiled(USUAL)
        if usual is None or self._tests_architecture():
            return self._checked(self._compiled(architecture), architecture)
        if not isinstance(usual, Code):
            is_curable = may_cure(architecture, str(usual))
            return self._checked(self._compiled(architecture), architecture) if is_curable else usual
        every = [*usual.demands, *header_demands(self._source.inputs.trail, self._text)]
        if refusal := self._refusal(every, architecture):
            return refusal
        needed = {demand.architecture for demand in every}
        if max(needed, default=0) <= architecture.number <= USUAL.number:
            return usual
        # A library chooses another path, or refuses.
        own = self._compiled(architecture.without_unneeded(needed), usual.standard)
        return self._checked(own, architecture)

    def _checked(self, code: Code | NoKernelError, architecture: Architecture) -> Code | NoKernelError:
        """clang does not read inline PTX, which nvcc refuses on a GPU that lacks the instruction."""
        return (self._refusal(code.demands, architecture) if isinstance(code, Code) else None) or code

    def _refusal(self, every: list[Demand], architecture: Architecture) -> CompileError | None:
        for demand in every:
            if demand.is_binding and demand.architecture > architecture.number:
                return CompileError(f"{self._source.name} does not compile as CUDA:\n{demand}")
        return None

    def _tests_architecture(self) -> bool:
        for text in self._own_code.unseen():
            self._has_test |= tests_architecture(text)
            self._text += text
        return self._has_test

    def _compiled(self, architecture: Architecture, standard: str | None = None) -> Code | NoKernelError:
        if architecture not in self._codes:
            source = replace(self._source, standard=standard or self._source.standard)
            try:
                self._codes[architecture] = _compile(source, architecture)
            except NoKernelError as error:
                self._codes[architecture] = error
        return self._codes[architecture]

    def _read(self, code: Code) -> list[Kernel] | InputError:
        def read_one(name: str) -> Kernel:
            entry = code.entries[name]
            return KernelReader(code.module, name, _position(code.module, entry)).read(entry)

        unchecked = {name: f"{at}: `{name}` is not checked: {TEMPLATE_HINT}" for name, at in code.templates.items()}
        return attempt(lambda: read_each(self._source, list(code.entries), read_one, unchecked))


def _compile(source: Source, architecture: Architecture) -> Code:
    module, preprocessed, standard = compile_module(source, architecture)
    entries = _entries(module)
    names = [name for name in entries if source.kernel is None or _is_called(name, source.kernel)]
    if not names and source.kernel and "<" in source.kernel:
        appendix = f'\n\n#line 1 "--kernel"\n__device__ auto *{INSTANCE} = &{source.kernel};\n'
        module, _, standard = compile_module(source, architecture, appendix)
        entries, instance = _entries(module), module.variable(f"@{INSTANCE}")
        symbol = instance and instance.initializer and instance.initializer.value
        names = [name for name, entry in entries.items() if entry.symbol == symbol]
    positions = {name: _position(module, entry) for name, entry in entries.items()}
    templates = {} if source.kernel else uninstantiated(source, preprocessed, positions)
    if not (names or templates):
        hint = f"; {TEMPLATE_HINT}" if "template" in source.text else ""
        if not entries:
            raise NoKernelError(f"{source.name} has no kernel: it defines no `__global__` function{hint}")
        raise NoKernelError(
            f"{source.name} has no kernel named {source.kernel!r}; its kernels are {', '.join(entries)}{hint}"
        )
    return Code(module, standard, {name: entries[name] for name in names}, templates)


def _position(module: Module, definition: Definition) -> Position:
    return module.debug.position(attachment(definition.header, "dbg")) or LIBRARY


def _entries(module: Module) -> dict[str, Definition]:
    """The user's kernels, in the order of the source. Overloads are numbered, as in `fill#2`."""
    kernels = [entry for entry in module.definitions.values() if "ptx_kernel " in entry.header]
    kernels = sorted(
        (entry for entry in kernels if _position(module, entry).line), key=lambda entry: _position(module, entry)
    )
    seen: Counter[str] = Counter()
    entries = {}
    for entry in kernels:
        name = module.debug.qualified_name(attachment(entry.header, "dbg"))
        seen[name] += 1
        entries[name if seen[name] == 1 else f"{name}#{seen[name]}"] = entry
    return entries


def _is_called(name: str, wanted: str) -> bool:
    """Namespaces, template arguments and an overload's number may be left out."""
    return (
        re.fullmatch(rf"(\w+::)*{re.escape(wanted.replace(' ', ''))}(<.*>)?(#\d+)?", name.replace(" ", "")) is not None
    )
