"""Sets of bytes, as spans that are in order and apart."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T", bound=np.generic)


class Spans(NamedTuple):
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    @staticmethod
    def of(start: int, size: int) -> "Spans":
        return Spans(np.array([start], np.int64), np.array([start + size], np.int64))

    @property
    def hull(self) -> slice:
        return slice(int(self.starts[0]), int(self.ends[-1]))

    def mask(self) -> NDArray[np.bool_]:
        """Of the bytes in the hull."""
        edges = np.stack([self.starts, self.ends], axis=1).ravel()
        return np.repeat(np.arange(len(edges) - 1) % 2 == 0, np.diff(edges))

    def gather(self, hull: NDArray[T]) -> NDArray[T]:
        """The values of its own bytes, out of those of the hull's."""
        return hull if len(self.starts) == 1 else hull[self.mask()]

    def scatter(self, hull: NDArray[T], values: NDArray[T] | bool) -> None:
        hull[slice(None) if len(self.starts) == 1 else self.mask()] = values

    def without(self, start: int, end: int) -> "Spans":
        starts = np.concatenate([self.starts, np.maximum(self.starts, end)])
        ends = np.concatenate([np.minimum(self.ends, start), self.ends])
        return Spans(starts[starts < ends], ends[starts < ends])

    def first_shared(self, other: "Spans") -> int | None:
        following = np.searchsorted(other.ends, self.starts, "right")
        (possible,) = np.nonzero(following < len(other.starts))
        hits = possible[other.starts[following[possible]] < self.ends[possible]]
        return int(max(self.starts[hits[0]], other.starts[following[hits[0]]])) if len(hits) else None
