"""OpenCL C 1.0 to 3.0, through clang and the LLVM IR reader."""

from warpsafe.frontends.llvm.reading import read_each
from warpsafe.frontends.llvm.syntax import plain_name
from warpsafe.frontends.opencl.compiler import compile_module
from warpsafe.frontends.opencl.kernel import read_kernel
from warpsafe.frontends.source import NoKernelError, Source
from warpsafe.ir import Kernel


def read(source: Source) -> list[Kernel]:
    module = compile_module(source)
    entries = {
        plain_name(symbol): entry for symbol, entry in module.definitions.items() if "spir_kernel " in entry.header
    }
    if not entries:
        raise NoKernelError(f"{source.name} has no kernel: no function in it is defined with `kernel` or `__kernel`")
    if source.kernel is not None and source.kernel not in entries:
        raise NoKernelError(
            f"{source.name} has no kernel named {source.kernel!r}; its kernels are {', '.join(entries)}"
        )
    names = list(entries) if source.kernel is None else [source.kernel]
    return read_each(source, names, lambda name: read_kernel(module, name, entries[name]))
