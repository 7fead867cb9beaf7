"""Metal's compute kernels, through clang and the LLVM IR reader."""

import re

from warpsafe.errors import InputError
from warpsafe.frontends.compilers import Reader, for_every_target
from warpsafe.frontends.cuda.omissions import Omission
from warpsafe.frontends.llvm import Definition, Module
from warpsafe.frontends.llvm.clang import MAIN_FILE
from warpsafe.frontends.llvm.module import attachment
from warpsafe.frontends.llvm.reading import read_each
from warpsafe.frontends.llvm.syntax import plain_name
from warpsafe.frontends.metal.compiler import Compilation
from warpsafe.frontends.metal.kernel import KernelReader, initializers
from warpsafe.frontends.source import NoKernelError, Source, bare_name
from warpsafe.ir import Kernel, Position

HOST_NAME = re.compile(r' section ("[^"]*")')
NO_INSTANCE = "{}: `{}` is not checked: it is a template, and the file has no instance of it"


def reader(source: Source) -> Reader:
    return for_every_target(_read, source)


def _read(source: Source) -> list[Kernel]:
    compilation = Compilation(source)
    module, translation, omissions = compilation.compile(), compilation.translation, compilation.omissions
    entries = _entries(module, compilation)
    gone: dict[str, Omission] = {}
    templates: dict[str, str] = {}
    compiled = {_origin(module, entry) for entry in entries.values()}
    for name, line, is_template in (*translation.kernels, *translation.instances):
        place = compilation.locate(Position(MAIN_FILE, line))
        if (name, line) in compiled or name in entries or not _is_wanted(source, name):
            continue
        if omission := omissions.declaration_at(MAIN_FILE, line):
            gone[name] = omission
        elif is_template and place.file == source.name:
            templates[name] = NO_INSTANCE.format(place, name)
    wanted = {name: entry for name, entry in entries.items() if _is_wanted(source, name, _origin(module, entry)[0])}
    for name, entry in wanted.items():
        needs = (omissions.needed_by(module, each) for each in (entry, *initializers(module, entry)))
        if omission := next(filter(None, needs), None):
            gone[name] = omission
    left_out = [*omissions.declarations, *omissions.statements]
    if not wanted.keys() - gone.keys() and (gone or (left_out and not entries)):
        raise compilation.refusal([each.error for each in gone.values() or left_out])
    if not (wanted or templates):
        known = f" named {source.kernel!r}; its kernels are {', '.join(entries)}" if entries else ""
        raise NoKernelError(f"{source.name} has no kernel{known}")

    def read_one(name: str) -> Kernel:
        if name in gone:
            raise InputError(compilation.explain(gone[name]))
        function, line = _origin(module, entries[name])
        reader = KernelReader(
            module, name, compilation.locate(Position(MAIN_FILE, line)), translation.function_constants
        )
        kernel = reader.read(entries[name], translation.parameters(function, line))
        if left_out:
            kernel.notes = (f"code that does not compile was left out: {compilation.quote(left_out[0].root)}",)
        return kernel

    return read_each(source, list({**wanted, **gone}), read_one, templates)


def _entries(module: Module, compilation: Compilation) -> dict[str, Definition]:
    """In the order of the source, under the names that the host knows."""
    written = {(each.name, each.line) for each in compilation.translation.kernels}
    entries = {}
    for entry in sorted(module.definitions.values(), key=lambda entry: _origin(module, entry)[1]):
        if host_name := HOST_NAME.search(entry.header):
            entries[plain_name(host_name[1])] = entry
        elif _origin(module, entry) in written:
            entries[module.debug.qualified_name(attachment(entry.header, "dbg"))] = entry
    return entries


def _origin(module: Module, function: Definition) -> tuple[str, int]:
    """Its name as it is written, and its line in the preprocessed text."""
    node = attachment(function.header, "dbg")
    return bare_name(module.debug.name(node)), int(module.debug.node(node).get("line", 0))


def _is_wanted(source: Source, name: str, template: str = "") -> bool:
    return source.kernel in (None, name, bare_name(name), template)
