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
    kernels = []
    for name in entries if source.kernel is None else [source.kernel]:
        try:
            kernels.append(read_kernel(module, name, entries[name]))
        except RecursionError:
            raise InputError(f"{source.name}: its types nest too deeply; 100 levels are read") from None
        except InputError as error:
            if source.kernel is not None or len(entries) == 1:
                raise
            raise InputError(f"{error}; `{name}` needs it, and --kernel checks another kernel alone") from None
    return kernels
