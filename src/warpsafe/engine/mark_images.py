"""The marks of undefined values, as part of the state of a group that is run in single steps."""

import ctypes

import numpy as np
from numpy.typing import NDArray

WORDS_PER_MARK = 2


class MarkImages:
    """Saves and restores the block of `core.marks`. A part that is all zeros is saved as no bytes."""

    def __init__(self, at: dict[str, int], lanes: int, rows: int) -> None:
        size, address = at["marks_size"], at["marks_address"]
        block = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))
        self._block, self._zeros = block, bytes(size)
        self._private_bits = block[at["private_bits_at"] : at["shared_origins_at"]].reshape(lanes, -1)
        self._lanes = block[at["lanes_at"] :].reshape(lanes, -1)
        self._registers = self._lanes.view(np.uint64)[:, : WORDS_PER_MARK * rows]
        self._parts = (
            self._private_bits,
            self._lanes,
            block[at["shared_bits_at"] : at["private_bits_at"]],
            block[at["shared_origins_at"] : at["lanes_at"]],
        )

    def save(self, is_live: NDArray[np.bool_], is_done: NDArray[np.bool_]) -> tuple[bytes, ...]:
        """The first two parts have a piece for each lane. `is_live` has a row of registers for each."""
        if self._block.tobytes() == self._zeros:
            return (b"",) * len(self._parts)
        self._private_bits[is_done] = 0
        if not self._zeros.startswith(self._lanes.tobytes()):
            self._registers *= is_live.repeat(WORDS_PER_MARK, axis=1)
            self._lanes[is_done] = 0
        saved = [part.tobytes() for part in self._parts]
        return tuple([b"" if self._zeros.startswith(each) else each for each in saved])

    def restore(self, image: tuple[bytes, ...]) -> None:
        self._block.fill(0)
        for part, saved in zip(self._parts, image, strict=True):
            if saved:
                part[:] = np.frombuffer(saved, np.uint8).reshape(part.shape)
