"""Reads a file's kernels one by one, and says which of them a refusal is about."""

from collections.abc import Callable, Sequence

from warpsafe.errors import InputError
from warpsafe.frontends.source import Source
from warpsafe.ir import Kernel


def read_each(source: Source, names: Sequence[str], read: Callable[[str], Kernel]) -> list[Kernel]:
    kernels = []
    for name in names:
        try:
            kernels.append(read(name))
        except RecursionError:
            raise InputError(f"{source.name}: its types nest too deeply; 100 levels are read") from None
        except InputError as error:
            if len(names) == 1:
                raise
            raise InputError(f"{error}; `{name}` needs it, and --kernel checks another kernel alone") from None
    return kernels
