"""The code that a program has loaded into the real driver, by the handles that it got for it."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.files import decoded
from warpsafe.frontends.ptx import parsed, syntax
from warpsafe.frontends.ptx.binaries import REBUILD
from warpsafe.frontends.ptx.variables import COMPILERS_OWN, variable_names
from warpsafe.hosts.dispatch import HostModule

LOADING = ("cuModuleLoadData", "cuModuleLoadDataEx", "cuModuleLoadFatBinary", "cuLibraryLoadData")
OPENING = ("cuModuleLoad", "cuLibraryLoadFromFile")
# Each takes where to put a new handle, and then the one from which it comes.
DERIVING = ("cuLibraryGetKernel", "cuLibraryGetModule", "cuModuleGetFunction", "cuKernelGetFunction")
# Their kernels are not the user's. CuPy's raw kernels are recorded from their source, by its hooks.
VENDORS = re.compile(
    r"/(torch/lib|nvidia|cupy|cupy_backends|jaxlib|jax_plugins)/|/lib(cu(blas|dnn|fft|rand|s\w+|tensor)|nccl|npp)"
)


class LoadedCode:
    """One module or library. Most are never launched, so it is read when it first is."""

    def __init__(self, handle: int, file: str, load: Callable[[], HostModule], *, is_library: bool) -> None:
        self.handle = handle
        self.file = file
        self.is_library = is_library
        self._load = load
        self.is_vendors = bool(VENDORS.search(file))

    @cached_property
    def module(self) -> HostModule:
        return self._load()

    @cached_property
    def ptx(self) -> syntax.Module:
        if not self.module.content:
            hint = "with TORCH_CUDA_ARCH_LIST=8.0+PTX for a PyTorch extension"
            raise InputError(f"{Path(self.file).name} holds its machine code, but no PTX; {REBUILD}, or {hint}")
        return parsed(self.module.file, decoded(self.module.content))

    def parameter_sizes(self, symbol: str) -> list[int]:
        if not (entry := self.ptx.routines.get(symbol)):
            raise InputError(f"the PTX in {Path(self.file).name} does not have it")
        return [each.size for each in self.ptx.signature(entry.parameters, entry.line)]

    @cached_property
    def variables(self) -> list[tuple[str, str, int]]:
        """Those that a kernel may use, and whose values can change: each one's name, symbol and size."""
        return list(self._variables())

    def _variables(self) -> Iterator[tuple[str, str, int]]:
        for symbol, name in variable_names(self.ptx).items():
            declared = self.ptx.variables[symbol]
            is_fixed = declared.initializer and COMPILERS_OWN.match(symbol)
            if (
                declared.space in ("global", "const")
                and not is_fixed
                and self.module.content.count(symbol.encode()) > 1
            ):
                yield name, symbol, declared.size
