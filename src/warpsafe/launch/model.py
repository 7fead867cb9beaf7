"""A launch: how many lanes run, and what memory holds when they start."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

import numpy as np
from numpy.typing import NDArray

from warpsafe.ir import Dim3, Variable

Bytes = NDArray[np.uint8]
Memory = Mapping[Variable, Bytes]

MAX_WORK_ITEMS = 1 << 25
MAX_GROUP_SIZE = 4096


@dataclass(frozen=True, eq=False)
class Launch:
    groups: Dim3
    group_size: Dim3
    dimensions: int
    contents: Memory  # of every argument; of one in shared memory only the length counts
    open_ended: frozenset[Variable] = frozenset()  # nobody gave their size, so they grow on demand

    @property
    def work_items(self) -> int:
        return prod(self.groups) * prod(self.group_size)
