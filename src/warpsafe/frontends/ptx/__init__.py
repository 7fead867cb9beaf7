"""Whole PTX modules, as text or inside what nvcc has built. What each instruction does is in `cuda.ptx`."""

from collections.abc import Sequence
from functools import cache, lru_cache

from warpsafe.errors import InputError
from warpsafe.files import require_utf8
from warpsafe.frontends.compilers import Compilers, Reader, Reading, attempt
from warpsafe.frontends.cuda.architectures import USUAL, USUAL_ARCHITECTURES, Architecture
from warpsafe.frontends.llvm.reading import read_each
from warpsafe.frontends.ptx.binaries import REBUILD, FatbinImage, best_image, fatbins
from warpsafe.frontends.ptx.kernel import read_kernel
from warpsafe.frontends.ptx.names import distinct_names
from warpsafe.frontends.ptx.syntax import Module
from warpsafe.frontends.source import CompileError, NoKernelError, Source, bare_name
from warpsafe.ir import Kernel

NEWEST = max(USUAL_ARCHITECTURES).number // 10
MOST_NAMED = 20  # of a file's kernels, in a message


def reader(source: Source) -> Reader:
    is_binary = source.content.startswith((b"\x50\xed\x55\xba", b"\x7fELF", b"MZ", b"!<arch>"))
    images = _images_in(source) if is_binary else []
    if not is_binary:
        require_utf8(source.name, source.content)

    @cache
    def modules_for(architecture: int) -> tuple[Module, ...]:
        if not is_binary:
            return (parsed(source.name, source.text.rstrip("\0")),)
        chosen = [best_image(each, architecture) for each in images]
        return tuple(module_of(number, image) for number, image in enumerate(chosen, 1))

    @cache
    def module_of(number: int, image: FatbinImage) -> Module:
        name = f"{source.name}.{number}.sm_{image.architecture}.ptx"
        source.inputs.embedded[name] = image.text(source.name)
        return parsed(name, source.inputs.embedded[name])

    @cache
    def kernels_of(modules: tuple[Module, ...]) -> list[Kernel] | InputError:
        return attempt(lambda: _read(source, modules))

    def read(compilers: Compilers) -> Reading:
        versions = [Architecture.parse(each).number // 10 for compiler in compilers for each in compiler.versions]
        modules = modules_for(versions[0] if versions else USUAL.number // 10)
        is_open_ended = not versions or min(versions) < max(versions) >= NEWEST  # the family of all recent GPUs
        runnable = tuple(each for each in modules if is_open_ended or each.architecture <= max(versions))
        if not runnable:
            needed = min(each.architecture for each in modules)
            return Reading(f"PTX for sm_{max(versions)}", CompileError(f"its `.target` is sm_{needed}"))
        return Reading(f"PTX for sm_{max(each.architecture for each in runnable)}", kernels_of(runnable))

    return read


@lru_cache(maxsize=8)
def parsed(name: str, text: str) -> Module:
    """A program reads one module again for each of its kernels."""
    return Module(name, text)


def _images_in(source: Source) -> list[list[FatbinImage]]:
    found = list(fatbins(source.name, source.content))
    if not found:
        raise NoKernelError(f"{source.name} has no PTX: it holds no fatbin, as what nvcc builds does")
    if not any(found):
        raise InputError(f"{source.name} holds machine code, but no PTX; {REBUILD}")
    return [images for images in found if images]


def _read(source: Source, modules: Sequence[Module]) -> list[Kernel]:
    """An instance of a template may be in several modules, and is then the same."""
    entries = {each.symbol: (module, each) for module in modules for each in module.routines.values() if each.is_entry}
    if not entries:
        raise NoKernelError(f"{source.name} has no kernel: it defines no `.entry`")
    symbols = {entries[symbol][0].names.get(symbol, name): symbol for symbol, name in distinct_names(entries).items()}
    exact = [name for name, symbol in symbols.items() if source.kernel in (None, symbol)]
    names = exact or [name for name in symbols if _is_called(name, source.kernel or "")]
    if not names:
        known = ", ".join(list(symbols)[:MOST_NAMED]) + (", ..." if len(symbols) > MOST_NAMED else "")
        raise NoKernelError(f"{source.name} has no kernel named {source.kernel!r}; its kernels are {known}")
    return read_each(source, names, lambda name: read_kernel(*entries[symbols[name]], name))


def _is_called(name: str, wanted: str) -> bool:
    """Namespaces and template arguments may be left out."""
    name = name.replace(" ", "")
    wanted = wanted.replace(" ", "")
    return f"::{name}".endswith(f"::{wanted}") or wanted in (name.partition("<")[0], bare_name(name))
