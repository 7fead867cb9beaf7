"""OpenCL C 1.0 to 3.0, through clang and the LLVM IR reader."""

from functools import cache, partial

from warpsafe.errors import InputError
from warpsafe.frontends.compilers import Compilers, Reader, Reading, attempt
from warpsafe.frontends.llvm import Definition, Module
from warpsafe.frontends.llvm.reading import read_each
from warpsafe.frontends.llvm.syntax import plain_name
from warpsafe.frontends.opencl.compiler import Compilations, Settings
from warpsafe.frontends.opencl.kernel import read_kernel
from warpsafe.frontends.source import NoKernelError, Source
from warpsafe.ir import Kernel


def reader(source: Source, shared: Compilations | None = None) -> Reader:
    compilations = shared or Compilations(source)

    @cache
    def kernels_in(module: Module) -> list[Kernel] | InputError:
        return attempt(partial(_read, source, module))

    def read(compilers: Compilers) -> Reading:
        failures: dict[Settings, str] = {}
        without_kernel = None
        for settings, compiled in compilations.attempts(compilers):
            if isinstance(compiled, str):
                failures[settings] = compiled
                continue
            reading = Reading(str(settings), kernels_in(compiled))
            if not (isinstance(reading.result, NoKernelError) and compilations.tests_macros):
                return reading
            without_kernel = without_kernel or reading
        if without_kernel:
            return without_kernel
        # Of equally long complaints, the newest version's is about the program and not about its version.
        newest_first = sorted(failures, key=lambda settings: settings.version, reverse=True)
        label = str(newest_first[0]) if newest_first else f"OpenCL C with -cl-std={source.standard}"
        return Reading(label, compilations.refusal([failures[settings] for settings in newest_first]))

    return read


def entries_of(module: Module) -> dict[str, Definition]:
    return {plain_name(symbol): each for symbol, each in module.definitions.items() if "spir_kernel " in each.header}


def _read(source: Source, module: Module) -> list[Kernel]:
    if not (entries := entries_of(module)):
        raise NoKernelError(f"{source.name} has no kernel: no function in it is defined with `kernel` or `__kernel`")
    if source.kernel is not None and source.kernel not in entries:
        raise NoKernelError(
            f"{source.name} has no kernel named {source.kernel!r}; its kernels are {', '.join(entries)}"
        )
    names = list(entries) if source.kernel is None else [source.kernel]
    return read_each(source, names, lambda name: read_kernel(module, name, entries[name], source.values))
