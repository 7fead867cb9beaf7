"""Which of a group's lanes sit where in its subgroups. The core numbers lanes by seat, the source by local index."""

from enum import Enum, auto
from functools import lru_cache
from math import prod

import numpy as np
from numpy.typing import NDArray

from warpsafe.engine.records import Rules
from warpsafe.ir import Dim3
from warpsafe.ir.quads import QUAD_LANES


class Arrangement(Enum):
    CONSECUTIVE = auto()
    STRIDED = auto()  # the group's quads are dealt to its subgroups in turn
    HALF_FULL = auto()  # only the lower half of each subgroup's lanes exist

    @staticmethod
    def of(rules: Rules) -> "Arrangement":
        if rules.strided:
            return Arrangement.STRIDED
        return Arrangement.HALF_FULL if rules.half_full else Arrangement.CONSECUTIVE

    def seats(self, subgroup_size: int) -> int:
        return max(subgroup_size // 2, 1) if self is Arrangement.HALF_FULL else subgroup_size


@lru_cache(maxsize=16)
def local_indices(group_size: Dim3, seats: int, arrangement: Arrangement, *, square_quads: bool) -> NDArray[np.int64]:
    """Of the lane in each seat."""
    columns, rows, _ = group_size
    indices = np.arange(prod(group_size), dtype=np.int64)
    if square_quads and columns % 2 == rows % 2 == 0:
        indices = indices.reshape(-1, 2, columns // 2, 2).swapaxes(1, 2).ravel()
    if arrangement is Arrangement.STRIDED:
        subgroups = -(-len(indices) // seats)
        indices = indices[np.argsort(np.arange(len(indices)) // QUAD_LANES % subgroups, kind="stable")]
    return indices
