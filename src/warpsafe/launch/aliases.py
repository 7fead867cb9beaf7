"""Arrays from Python that share memory are one buffer to the kernel, as they would be on a device."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpsafe.errors import InputError
from warpsafe.ir import Address, Kernel, Space, Variable
from warpsafe.launch.members import members
from warpsafe.launch.model import Argument
from warpsafe.passes import prepare
from warpsafe.passes.flow import Traffic
from warpsafe.passes.redirect import redirected


class Bound(NamedTuple):
    name: str
    variable: Variable
    array: NDArray[Any]


def with_aliases(kernel: Kernel, args: Mapping[str, Argument]) -> Kernel:
    """The kernel with one variable for each set of buffers that overlap. Each keeps its name, as a member of that."""
    bound = [
        Bound(name, variable, array)
        for name, (variable, _) in members(kernel).items()
        if isinstance(array := args.get(name), np.ndarray) and _is_buffer(variable)
    ]
    sets = {each.name: [each] for each in bound}
    overlaps = [(one, other) for one, other in combinations(bound, 2) if np.shares_memory(one.array, other.array)]
    written = Traffic(prepare(kernel)).written if overlaps else set()
    for one, other in overlaps:
        # Copies of what nobody writes are as good as one buffer, and two members of a block cannot be one.
        is_settled = one.variable is other.variable or sets[one.name] is sets[other.name]
        if not (is_settled or written.isdisjoint((one.variable, other.variable))):
            _require_joinable(one, other)
            joined = sets[one.name] + sets[other.name]
            sets |= {each.name: joined for each in joined}
    pointers: dict[Variable, Address | None] = {}
    for joined in {id(each): each for each in sets.values() if len(each) > 1}.values():
        pointers |= _joined(joined)
    if not pointers:
        return kernel
    arguments = dict.fromkeys(start.variable if (start := pointers.get(each)) else each for each in kernel.arguments)
    return redirected(kernel, list(arguments), pointers, {each.variable: each.array.nbytes for each in bound})


def _is_buffer(variable: Variable) -> bool:
    """A value, a module's variable and an image are filled by copying. Shared memory's array only gives a size."""
    if variable.space is Space.CONSTANT:
        return variable.size is None
    return variable.space is Space.GLOBAL and variable.initial is None and not variable.extent


def _require_joinable(one: Bound, other: Bound) -> None:
    is_same = one.array.__array_interface__ == other.array.__array_interface__
    if not (is_same or (one.array.flags.c_contiguous and other.array.flags.c_contiguous)):
        raise InputError(f"the arrays for `{one.name}` and `{other.name}` overlap, but are not contiguous; copy one")
    for each in (one, other):
        if [member.offset for member in each.variable.members] != [0]:
            raise InputError(
                f"the arrays for `{one.name}` and `{other.name}` overlap, which is not modelled for "
                f"part of a block, as `{each.name}` is; pass a copy if they are two buffers"
            )


def _joined(joined: list[Bound]) -> dict[Variable, Address]:
    lowest = min(each.array.ctypes.data for each in joined)
    starts = {each.variable: each.array.ctypes.data - lowest for each in joined}
    first = min(starts, key=lambda variable: variable.space is not Space.GLOBAL)  # a constant cannot be written
    parts = tuple(replace(variable.members[0], offset=start, size=None) for variable, start in starts.items())
    whole = replace(first, size=None, members=parts)
    return {variable: Address(whole, start) for variable, start in starts.items()}
