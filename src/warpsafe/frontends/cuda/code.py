"""A file compiled for one architecture: which kernels it has, and which of them cannot be checked."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import field
from functools import cached_property
from math import prod
from typing import TypeVar

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.files import read_file
from warpsafe.frontends.compilers import attempt, kernels_in
from warpsafe.frontends.cuda.architectures import Demand, demands
from warpsafe.frontends.cuda.compiler import Compilation
from warpsafe.frontends.cuda.instances import appendix_for, instantiate, symbol_of
from warpsafe.frontends.cuda.launches import UNKNOWN, Launches
from warpsafe.frontends.cuda.omissions import BYTES, Omission
from warpsafe.frontends.cuda.outline import Outline
from warpsafe.frontends.cuda.written import Written, written_kernels
from warpsafe.frontends.llvm import Definition, Module
from warpsafe.frontends.llvm.clang import LIBRARY
from warpsafe.frontends.llvm.module import attachment
from warpsafe.frontends.llvm.reading import read_each
from warpsafe.frontends.llvm.sampling import Sample
from warpsafe.frontends.source import NoKernelError, Source, bare_name
from warpsafe.ir import Kernel, Position

T = TypeVar("T")

TEMPLATE_HINT = "a template that nothing launches needs its arguments, as in --kernel 'reduce<float, 256>'"
GUESSED = "{}: nothing launches this template, so it is checked as `{}`; --kernel names another instance"


@dataclass(eq=False)
class DeviceCode:
    source: Source
    compilation: Compilation
    module: Module
    entries: dict[str, Definition] = field(default_factory=dict)  # those that are asked for
    refusals: dict[str, Omission] = field(default_factory=dict)  # the kernels that need code which does not compile
    templates: dict[str, Position] = field(default_factory=dict)  # that have no instance
    guessed: set[object] = field(default_factory=set)  # the symbols of the instances that nothing launches

    @cached_property
    def demands(self) -> list[Demand]:
        return list(demands(self.module, _entries(self.module).values()))

    def kernels(self, launches: Launches, sample: Sample | None = None) -> list[Kernel] | InputError:
        unchecked = {name: f"{at}: `{name}` is not checked: {TEMPLATE_HINT}" for name, at in self.templates.items()}
        readable = {name: entry for name, entry in self.entries.items() if name not in self.refusals}
        chosen = sample.choose(self.module, readable) if sample else readable
        names = [name for name in {**self.entries, **self.refusals} if name in chosen or name in self.refusals]
        result = attempt(lambda: read_each(self.source, names, lambda name: self._read(name, launches), unchecked))
        if sample:
            sample.note_on(kernels_in(result))
        return result

    def _read(self, name: str, launches: Launches) -> Kernel:
        if name in self.refusals:
            raise InputError(self.compilation.explain(self.refusals[name]))
        entry = self.entries[name]
        kernel = self.compilation.flavour.reader(self.module, name, _position(self.module, entry)).read(entry)
        kernel.written_launches = launches.get(entry.symbol, ())
        if kernel.written_launches and bare_name(name) in self.compilation.omissions.mentioned:
            kernel.written_launches += (UNKNOWN,)  # another may have been left out
        kernel.is_guessed_instance = entry.symbol in self.guessed
        kernel.notes += self.compilation.notes
        if kernel.is_guessed_instance:
            kernel.notes += (GUESSED.format(kernel.position, name),)
        return kernel


def compile_code(source: Source, compilation: Compilation) -> DeviceCode:
    code = DeviceCode(source, compilation, compilation.compile())
    entries = _entries(code.module)
    code.entries = _wanted(source, entries)
    if not code.entries and source.kernel and "<" in source.kernel:
        code.module = compilation.compile(appendix_for([source.kernel]))
        entries = _entries(code.module)
        code.entries = {name: entry for name, entry in entries.items() if entry.symbol == symbol_of(code.module, 0)}
    elif not (code.entries and source.kernel) or compilation.omissions.declarations:
        _add_uncompiled(code, entries)
    for name, entry in code.entries.items():
        if omission := compilation.omissions.needed_by(code.module, entry):
            code.refusals[name] = omission
    code.refusals |= _wanted(source, compilation.omissions.suspects)
    is_any_read = bool(code.entries.keys() - code.refusals.keys())
    if code.refusals and not (is_any_read and compilation.clang.missing):
        raise compilation.refusal(each.error for each in code.refusals.values())
    if code.entries or (code.templates and not source.kernel):
        return code
    omissions = compilation.omissions.declarations  # one of those, or a missing header, may hide a kernel
    if not entries and not code.templates and (omissions or compilation.clang.missing):
        raise compilation.refusal(each.error for each in omissions)
    hint = f"; {TEMPLATE_HINT}" if "template" in source.text else ""
    if not entries:
        raise NoKernelError(f"{source.name} has no kernel: it defines no `__global__` function{hint}")
    raise NoKernelError(
        f"{source.name} has no kernel named {source.kernel!r}; its kernels are {', '.join(entries)}{hint}"
    )


def _add_uncompiled(code: DeviceCode, entries: Mapping[str, Definition]) -> None:
    """The kernels that are written, and that the compiler made no code for."""
    source, compilation = code.source, code.compilation
    if not (compilation.omissions.declarations or _mentions_templates(source)):
        return
    compiled = {(bare_name(name), _position(code.module, entry).line) for name, entry in entries.items()}
    templates = []
    for kernel in written_kernels(compilation.preprocessed, compilation.clang.is_editable):
        if source.kernel and not _is_called(kernel.name, source.kernel):
            continue
        if any((bare_name(kernel.name), line) in compiled for line in kernel.lines):
            continue
        if omission := compilation.omissions.declaration_at(kernel.file, kernel.lines.start):
            if not kernel.template or _is_meant(kernel, compilation):
                code.refusals[f"{kernel.name}#2" if kernel.name in entries else kernel.name] = omission
        elif _is_meant(kernel, compilation):
            templates.append(kernel)
    lanes = source.group_size and prod(source.group_size)
    module, symbols = instantiate(compilation, templates, lanes) if source.is_launch_guessed else (None, {})
    if module:
        code.module = module
        code.entries = _wanted(source, _entries(module))
        code.guessed = set(symbols.values())
    for each in templates:
        if each not in symbols:
            code.templates[each.name] = compilation.clang.locate(Position(each.file, each.lines.start))


def _is_meant(template: Written, compilation: Compilation) -> bool:
    """One in a header is for whichever file launches it, as code that was left out may have done."""
    if template.is_of_main_file:
        return True
    mentioned = set(compilation.omissions.mentioned)
    items = Outline(read_file(template.file).decode(BYTES)).walk() if mentioned else ()
    for item in reversed(list(items)):
        if "template" in item.words and mentioned.intersection(item.names):
            mentioned.update(token.text for each in item.walk() for token in each.tokens)
    return bare_name(template.name) in mentioned


def _mentions_templates(source: Source) -> bool:
    """Saves running the preprocessor."""
    texts = [source.content, *(define.encode(errors="replace") for define in source.defines)]
    with suppress(InputError):
        texts += map(read_file, source.inputs.trail.own_files())
        return any(b"template" in text for text in texts)
    return True


def _wanted(source: Source, entries: Mapping[str, T]) -> dict[str, T]:
    return {name: entry for name, entry in entries.items() if source.kernel is None or _is_called(name, source.kernel)}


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
    core = re.escape(wanted.replace(" ", ""))
    return re.fullmatch(rf"(\w+::)*{core}(<.*>)?(#\d+)?", name.replace(" ", "")) is not None
