"""One source as each target compiles it. Targets whose code comes out the same get the same `Kernel`."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from warpsafe.errors import InputError
from warpsafe.frontends.compilers import Compilers, Reader, first_error, kernels_in
from warpsafe.frontends.source import CompileError, NoKernelError, PartlyReadError
from warpsafe.ir import Kernel
from warpsafe.ir.equality import is_same_kernel
from warpsafe.ir.validate import validate

Key = tuple[str, int]  # a name, and how many kernels before it have that name, as the permutations in a Unity file do


class Build(NamedTuple):
    """One kernel, as one target compiles it."""

    settings: str
    kernel: Kernel | None
    obstacle: str = ""  # a clause: why the target has no such kernel
    shortfall: str = ""  # a clause: what in the target's code is not modelled


class Builds:
    """`targets` gives each target's compilers, by its name."""

    def __init__(self, reader: Reader, targets: Mapping[str, Compilers]) -> None:
        readings = {compilers: reader(compilers) for compilers in dict.fromkeys(targets.values())}
        self._readings = {target: readings[compilers] for target, compilers in targets.items()}
        self._kernels = {target: _by_key(reading.result) for target, reading in self._readings.items()}
        self._results = [reading.result for reading in readings.values()]
        if all(isinstance(result, NoKernelError) for result in self._results):
            # If the usual compilers take it, the fault is the targets' and not the source's.
            self._results = [reader(()).result]
        self._variants: dict[Key, list[Kernel]] = {}
        self._shared: dict[Kernel, Kernel] = {}  # the variant that stands for each kernel read
        self._keys = {kernel: key for result in self._results for key, kernel in _by_key(result).items()}
        for kernel, key in self._keys.items():
            validate(kernel.function)
            variants = self._variants.setdefault(key, [])
            self._shared[kernel] = next((each for each in variants if is_same_kernel(each, kernel)), kernel)
            if self._shared[kernel] is kernel:
                variants.append(kernel)

    def kernels(self) -> list[Kernel]:
        """One variant of each entry point that any target has: at least one, or an error that says why there is none.

        A PartlyReadError holds them if others are refused on every target.
        """
        partial = [result for result in self._results if isinstance(result, PartlyReadError)]
        read = {name for name, _ in self._variants}
        refusals = {name: why for each in partial for name, why in each.refusals.items() if name not in read}
        templates = {name: why for each in partial for name, why in each.templates.items()}
        kernels = [variants[0] for variants in self._variants.values()]
        if refusals or templates:
            raise PartlyReadError(kernels, refusals, templates)
        if not kernels:
            errors = [result for result in self._results if isinstance(result, InputError)]
            raise min(errors, key=lambda error: isinstance(error, NoKernelError))
        return kernels

    def of(self, kernel: Kernel) -> dict[str, Build]:
        """By target."""
        return {target: self._build(self._keys[kernel], target) for target in self._readings}

    def _build(self, key: Key, target: str) -> Build:
        settings, result = self._readings[target]
        if own := self._kernels[target].get(key):
            return Build(settings, self._shared[own])
        if isinstance(result, CompileError):
            return Build(settings, None, obstacle=f"it does not compile as {settings}: {first_error(str(result))}")
        refusal = result.refusals.get(key[0]) if isinstance(result, PartlyReadError) else result
        if refusal and not isinstance(refusal, list | NoKernelError):
            return Build(settings, None, shortfall=str(refusal))
        return Build(settings, None, obstacle=f"as {settings}, the file has no such kernel")


def _by_key(result: list[Kernel] | InputError) -> dict[Key, Kernel]:
    seen: Counter[str] = Counter()
    kernels = {}
    for kernel in kernels_in(result):
        kernels[kernel.name, seen[kernel.name]] = kernel
        seen[kernel.name] += 1
    return kernels
