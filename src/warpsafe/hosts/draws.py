"""Makes up the fragments of a draw. Whatever its geometry, layers cover the first corner of its frame."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpsafe.hosts.dispatch import Dispatch
from warpsafe.ir import Kernel, Member, Space
from warpsafe.launch import Argument
from warpsafe.project import Plan

LONGEST_SIDE = 15  # odd, so that helper lanes are checked too
MOST_LAYERS = 3


class DrawCoverage(NamedTuple):
    """A draw's fragments on each pixel of a rectangle, beyond which it has none."""

    x: int
    y: int
    counts: NDArray[np.uint8]

    @staticmethod
    def unknown(x: int, y: int, width: int, height: int) -> "DrawCoverage":
        return DrawCoverage(x, y, np.broadcast_to(np.uint8(MOST_LAYERS), (height, width)))

    @staticmethod
    def cropped(x: int, y: int, counts: NDArray[np.uint8 | np.uint32]) -> "DrawCoverage":
        rows, columns = (np.flatnonzero(counts.any(axis)).tolist() or [0] for axis in (1, 0))
        own = counts[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return DrawCoverage(x + columns[0], y + rows[0], np.minimum(own, MOST_LAYERS).astype(np.uint8))

    @property
    def layers(self) -> int:
        return int(self.counts.max())

    def meets(self, other: "DrawCoverage") -> bool:
        return bool(np.logical_and(self.counts[self._shared(other)], other.counts[other._shared(self)]).any())

    def over(self, other: "DrawCoverage") -> "DrawCoverage":
        """With the other's fragments on its own pixels."""
        counts = self.counts.copy()
        shared = counts[self._shared(other)]
        shared += other.counts[other._shared(self)] * (shared > 0)
        return self._replace(counts=np.minimum(counts, MOST_LAYERS))

    def _shared(self, other: "DrawCoverage") -> tuple[slice, ...]:
        firsts = other.y - self.y, other.x - self.x
        return tuple(slice(max(at, 0), max(at + size, 0)) for at, size in zip(firsts, other.counts.shape, strict=True))


def made_up(kernel: Kernel, dispatch: Dispatch, plan: Plan) -> Plan:
    """`plan` has the program's own resources."""
    width, height = (min(side, LONGEST_SIDE) for side in dispatch.groups[:2])
    layers = min(dispatch.layers or MOST_LAYERS, MOST_LAYERS)
    layer, y, x = (each.ravel() for each in np.indices((layers, height, width)))
    across = [(x + 0.5) / dispatch.groups[0], (y + 0.5) / dispatch.groups[1], (layer + 0.5) / layers]
    inputs = {
        each.name: _input(each.members[0], across, layer)
        for each in kernel.arguments
        if each.space is Space.CONSTANT and not each.checked
    }
    outputs = {
        each.name: np.zeros(len(layer) * each.members[0].stride, np.uint8).view(each.members[0].dtype)
        for each in kernel.arguments
        if each.space is Space.GLOBAL and not each.checked
    }
    return replace(
        plan, groups=(width, height), group_size=None, layers=layers, args={**inputs, **outputs, **plan.args}
    )


def _input(member: Member, across: list[np.ndarray], layer: np.ndarray) -> Argument:
    """Floats run from 0 to 1 over the frame and the layers, as texture coordinates do. An integer is the layer."""
    dtype = np.dtype(member.dtype)
    values = np.ones((len(layer), member.stride // dtype.itemsize), dtype)
    for index, column in enumerate(values.T):
        if dtype.kind != "f":
            column[:] = layer
        elif index < len(across):
            column[:] = across[index]
    return values
