"""A source that lists its own settings of macros is read once for each, and keeps the kernels that differ."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import field, replace
from functools import partial
from itertools import product
from math import prod

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.frontends.source import NoKernelError, PartlyReadError, Source
from warpsafe.ir import Kernel
from warpsafe.ir.equality import is_same_kernel

MOST_PERMUTATIONS = 32

Defines = tuple[str, ...]


@dataclass
class KernelCollector:
    """What came of several attempts to read kernels. One that fails does not stop the others."""

    kernels: list[Kernel] = field(default_factory=list)
    refusals: dict[str, str] = field(default_factory=dict)
    errors: list[InputError] = field(default_factory=list)

    def attempt(self, name: str, read: Callable[[], Iterable[Kernel]], remark: str = "") -> None:
        """`name` stands for what is lost if it fails. To find no kernel is no failure."""
        try:
            self._keep(read())
        except PartlyReadError as error:
            self._keep(error.kernels)
            self.errors.append(error)
            self.refusals |= {f"{name} {each}".strip(): why for each, why in error.refusals.items()}
        except InputError as error:
            self.errors.append(error)
            if type(error) is not NoKernelError:
                self.refusals[name] = f"{error}{remark}"

    def result(self) -> list[Kernel]:
        if self.kernels and not self.refusals:
            return self.kernels
        if self.kernels or len({str(each) for each in self.errors if type(each) is not NoKernelError}) > 1:
            raise PartlyReadError(self.kernels, self.refusals, {})
        raise min(self.errors, key=lambda error: type(error) is NoKernelError)

    def _keep(self, kernels: Iterable[Kernel]) -> None:
        for kernel in kernels:
            namesakes = (each for each in self.kernels if each.name == kernel.name)
            if not any(_has_same_code(each, kernel) for each in namesakes):
                self.kernels.append(kernel)


def combinations(choices: Sequence[Sequence[Defines]]) -> tuple[list[Defines], str]:
    """One of each of `choices`. If that gives too many, the text says which are taken."""
    total = prod(map(len, choices))
    if total <= MOST_PERMUTATIONS:
        return [sum(chosen, ()) for chosen in product(*choices)], ""
    firsts = [each[0] for each in choices]
    singles = [[*firsts[:at], other, *firsts[at + 1 :]] for at, each in enumerate(choices) for other in each[1:]]
    taken = list(dict.fromkeys(sum(chosen, ()) for chosen in (firsts, *singles, [each[-1] for each in choices])))
    note = f"{len(taken)} of {total:,} permutations were compiled, which set each keyword; choose others with -D"
    return taken, note if len(taken) < total else ""


def read_permutations(
    source: Source, permutations: Iterable[Defines], read: Callable[[Source], list[Kernel]], note: str = ""
) -> list[Kernel]:
    def read_one(defines: Defines) -> list[Kernel]:
        kernels: list[Kernel] = []
        try:
            kernels = read(replace(source, defines=(*defines, *source.defines)))
            return kernels
        except PartlyReadError as error:
            kernels = error.kernels
            raise
        finally:
            for kernel in kernels:
                kernel.defines = defines
                if note:
                    kernel.notes = (*kernel.notes, note)

    collector = KernelCollector()
    for defines in permutations:
        options = " ".join(f"-D {define}" for define in defines)
        remark = f", with {options}" if defines else ""
        collector.attempt(options or "no macros", partial(read_one, defines), remark)
    return collector.result()


def _has_same_code(first: Kernel, second: Kernel) -> bool:
    return is_same_kernel(first, replace(second, defines=first.defines, notes=first.notes))
