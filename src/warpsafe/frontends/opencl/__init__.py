"""OpenCL C 1.0 to 3.0, through clang and the LLVM IR reader."""

from warpsafe.errors import InputError
from warpsafe.frontends.llvm import Module
from warpsafe.frontends.llvm.syntax import plain_name
from warpsafe.frontends.opencl.compiler import Compiler
from warpsafe.frontends.opencl.kernel import HANDLES, read_kernel
from warpsafe.frontends.source import Source
from warpsafe.ir import Kernel


def read(source: Source) -> list[Kernel]:
    compiler = Compiler(source)
    module = Module(compiler.compile(), compiler.locate, HANDLES)
    entries = {
        plain_name(symbol): entry for symbol, entry in module.definitions.items() if "spir_kernel " in entry.header
    }
    if not entries:
        raise InputError(f"{source.name} has no kernel: no function in it is defined with `kernel` or `__kernel`")
    if source.kernel is not None and source.kernel not in entries:
        raise InputError(f"{source.name} has no kernel named {source.kernel!r}; its kernels are {', '.join(entries)}")
    try:
        return [read_kernel(module, name, entry) for name, entry in entries.items() if source.kernel in (None, name)]
    except RecursionError:
        raise InputError(f"{source.name}: its types nest too deeply; 100 levels are read") from None
