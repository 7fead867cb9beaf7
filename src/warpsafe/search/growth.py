"""Buffers whose size nobody gave grow to fit the accesses that the kernel makes.

So an overrun of such a buffer is not reported, unless it goes beyond the limits below. Give the size to have it
checked.
"""

from collections.abc import Mapping

from warpsafe.ir import Space, Variable
from warpsafe.launch import Launch
from warpsafe.launch.members import element_size

# An access beyond these is taken for a stray one, and reported.
MAX_BUFFER_BYTES = 64 << 20
MAX_SHARED_BYTES = 64 << 10


class OutgrownError(Exception):
    """A run needed more room; the search starts again."""

    def __init__(self, overruns: Mapping[Variable, int]) -> None:
        self.overruns = overruns


def wanted_room(launch: Launch, overruns: Mapping[Variable, int]) -> dict[Variable, int]:
    return {
        variable: size
        for variable, size in overruns.items()
        if (binding := launch.binding_of(variable))
        and binding.allocation in launch.open_ended
        and size <= _limit(variable)
    }


def grow(launch: Launch, overruns: Mapping[Variable, int], *, generously: bool) -> Launch:
    """At first by just enough. What a dropped write hid may need more, so later by doubling."""
    sizes = {}
    for variable, size in overruns.items():
        binding = launch.binding_of(variable)
        tail = max(variable.members, key=lambda member: member.offset)
        assert binding
        if generously:
            size = max(size, min(2 * len(launch.memory[binding.allocation]), _limit(variable)))
        sizes[binding.allocation] = size + -(size - binding.offset - tail.offset) % element_size(tail)
    return launch.grown(sizes)


def _limit(variable: Variable) -> int:
    return MAX_SHARED_BYTES if variable.space is Space.SHARED else MAX_BUFFER_BYTES
