"""What the experiments need of a device."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from warpsafe.classes import dataclass
from warpsafe.ir import Language

Words = NDArray[np.uint32]
Launch = Callable[[Words, int], Words]  # the buffer and the number of workgroups -> the buffer afterwards


class Unavailable(Exception):
    """The API has no device here; the message says why."""


@dataclass(frozen=True)
class Device:
    name: str
    api: str
    driver: str
    language: Language
    max_group_size: int
    max_shared_bytes: int
    # A kernel with one buffer, `$body` for its statements and `$defines` before them, that defines the macros which
    # kernels/ use. Those that reach memory take the number of a word, and AT gives its index.
    template: str
    compile: Callable[[str, int], Launch]  # of the source, and the size of a workgroup
    errors: tuple[type[Exception], ...] = ()  # what its library raises
