"""Reads a file's kernels one by one, and says which of them a refusal is about."""

from collections.abc import Callable, Mapping, Sequence

from warpsafe.errors import InputError
from warpsafe.frontends.source import PartlyReadError, Source
from warpsafe.ir import Kernel


def read_each(
    source: Source, names: Sequence[str], read: Callable[[str], Kernel], templates: Mapping[str, str] | None = None
) -> list[Kernel]:
    kernels = []
    refusals = {}
    for name in names:
        try:
            kernels.append(read(name))
        except RecursionError:
            raise InputError(f"{source.name}: its types nest too deeply; 100 levels are read") from None
        except InputError as error:
            if len(names) == 1 and not templates:
                raise
            refusals[name] = f"{error}; `{name}` needs it"
    if refusals or templates:
        raise PartlyReadError(kernels, refusals, templates or {})
    return kernels
