"""Metal's compute kernels, through clang and the LLVM IR reader."""

import re

from warpsafe.errors import InputError
from warpsafe.frontends.compilers import Reader, attempt, for_every_target, kernels_in
from warpsafe.frontends.cuda.omissions import Omission
from warpsafe.frontends.llvm import Definition, Module
from warpsafe.frontends.llvm.clang import MAIN_FILE
from warpsafe.frontends.llvm.module import attachment
from warpsafe.frontends.llvm.reading import read_each
from warpsafe.frontends.llvm.sampling import Sample
from warpsafe.frontends.llvm.syntax import plain_name
from warpsafe.frontends.metal.compiler import Compilation
from warpsafe.frontends.metal.kernel import KernelReader, initializers
from warpsafe.frontends.metal.translation import Translation
from warpsafe.frontends.source import NoKernelError, PartlyReadError, Source, bare_name
from warpsafe.ir import Kernel, Position

HOST_NAME = re.compile(r' section ("[^"]*")')
BATCH = 128
MOST_NAMED = 50
REPLACED = "{}: overloads in `namespace metal` that call Apple's private functions are taken for the standard functions"
NO_INSTANCE = "{}: `{}` is not checked: it is a template, and the file has no instance of it"


def reader(source: Source) -> Reader:
    return for_every_target(_read, source)


def _read(source: Source) -> list[Kernel]:
    sample = Sample()
    result = attempt(lambda: _read_batches(source, sample))
    sample.note_on(kernels_in(result))
    if isinstance(result, InputError):
        raise result
    return result


def _read_batches(source: Source, sample: Sample) -> list[Kernel]:
    """A file may have thousands of instances, so only the wanted ones are compiled, a batch at a time."""
    compilation = Compilation(source)
    instances = _wanted_instances(source, compilation.translation)
    first, *others = [instances[at : at + BATCH] for at in range(0, len(instances), BATCH)] or [[]]
    if not others:
        return _read_batch(source, compilation, first, sample, is_first=True)
    kernels: list[Kernel] = []
    refusals: dict[str, str] = {}
    templates: dict[str, str] = {}
    for batch in (first, *others):
        try:
            kernels += _read_batch(source, compilation, batch, sample, is_first=batch is first)
        except PartlyReadError as error:
            kernels += error.kernels
            refusals |= error.refusals
            templates |= error.templates
        except InputError as error:
            refusals |= dict.fromkeys(batch, f"{error}; `{batch[0]}` and the instances after it need that")
    if refusals or templates:
        raise PartlyReadError(kernels, refusals, templates)
    return kernels


def _wanted_instances(source: Source, translation: Translation) -> list[str]:
    wanted = source.kernel
    return [
        name
        for name in translation.instantiations
        if wanted in (None, name) or translation.mentions(name, wanted or "")
    ]


def _read_batch(
    source: Source, compilation: Compilation, batch: list[str], sample: Sample, *, is_first: bool
) -> list[Kernel]:
    """The first has the kernels that are no instances too."""
    module = compilation.compile(batch)
    translation = compilation.translation
    omissions = compilation.omissions
    entries = {name: entry for name, entry in _entries(module, compilation).items() if is_first or name in batch}
    gone: dict[str, Omission] = {}
    templates: dict[str, str] = {}
    compiled = {_origin(module, entry) for entry in entries.values()}
    elsewhere = translation.instantiations.keys() - batch
    for name, line, is_template in (*translation.kernels, *translation.instances):
        is_due = name in batch or (is_first and name not in elsewhere and _is_wanted(source, name))
        if (name, line) in compiled or name in entries or not is_due:
            continue
        place = compilation.locate(Position(MAIN_FILE, line))
        if omission := omissions.declaration_at(MAIN_FILE, line):
            gone[name] = omission
        elif is_template and place.file == source.name and not any(translation.mentions(x, name) for x in elsewhere):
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
        names = list(dict.fromkeys([*entries, *translation.instantiations]))
        listed = ", ".join(names[:MOST_NAMED]) + (", ..." if names[MOST_NAMED:] else "")
        known = f" named {source.kernel!r}; its kernels are {listed}" if names else ""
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
        if translation.replaced:
            kernel.notes += (REPLACED.format(source.name),)
        return kernel

    if source.samples_instances:
        sample.choose(module, {name: entry for name, entry in wanted.items() if name not in gone})
    names = [name for name in {**wanted, **gone} if name not in sample.left_out]
    return read_each(source, names, read_one, templates)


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
