"""A launch's memory: allocations by their addresses."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpsafe.errors import InputError

Bytes = NDArray[np.uint8]
Memory = Mapping[int, Bytes]  # each allocation's bytes, by its address, which counts as aligned for any type

NULL = 0
ADDRESS_BYTES = 8
# A device's own addresses lie below the first of ours. Ours are so far apart that no stray index leads from one
# allocation to another, and odd enough that no made-up number is one. The kernel's own variables lie between them.
SPACING = 1 << 48
ODDITY = 0x5AFE00000
MAX_ALLOCATIONS = (1 << 15) - 1
NEAR = 2048  # bytes; a pointer so far outside an allocation may be meant for an index that starts at 1
SCANNED_WORDS = 1 << 16  # at a time, so that temporaries stay in the cache


def free_addresses(taken: Iterable[int]) -> Iterator[int]:
    for slot in range(max(taken, default=NULL) // SPACING + 1, MAX_ALLOCATIONS + 1):
        yield slot * SPACING + ODDITY
    raise InputError(f"the launch has over {MAX_ALLOCATIONS:,} buffers")


def is_same(first: Memory, second: Memory) -> bool:
    return first.keys() == second.keys() and all(np.array_equal(first[each], second[each]) for each in first)


class Holding(NamedTuple):
    """The first address of an allocation that some bytes hold."""

    at: int  # in those bytes
    offset: int  # in the allocation


class AddressSpace:
    """Allocations that do not overlap, given as their addresses and sizes."""

    def __init__(self, sizes: Mapping[int, int]) -> None:
        self._starts = np.array(sorted(sizes), np.uint64)
        self._ends = np.array([start + sizes[start] for start in sorted(sizes)], np.uint64)

    def named_in(self, data: Bytes) -> dict[int, Holding]:
        """The allocations that some 64 bits of `data` point into, or near. They may start at any 32-bit word.

        A device's own address may have a tag in its high bits.
        """
        if not len(self._starts):
            return {}
        may_have_tags = self._starts[0] < SPACING
        found: dict[int, Holding] = {}
        for at, words in _words(data):
            forms = [words, words & np.uint64(SPACING - 1)] if may_have_tags else [words]
            for form in forms:
                for start, index in self._named_by(form):
                    found.setdefault(start, Holding(at + index * ADDRESS_BYTES, int(form[index]) - start))
        return found

    def _named_by(self, words: NDArray[np.uint64]) -> Iterator[tuple[int, int]]:
        """Allocations, each with the index of the first word that names it."""
        lowest = max(int(self._starts[0]) - NEAR, 1)
        (indices,) = np.nonzero(words - np.uint64(lowest) <= np.uint64(int(self._ends[-1]) + NEAR - lowest))
        if not len(indices):
            return
        values = words[indices]
        # Where two allocations touch, the end of one is the start of the other.
        before, touching = (
            np.maximum(np.searchsorted(self._starts, values, side), 1) - 1 for side in ("right", "left")
        )
        is_outside = (values < self._starts[before]) | (values > self._ends[before])
        after = np.minimum(before + 1, len(self._starts) - 1)
        for places, reach in ((before, 0), (touching, 0), (before, NEAR), (after, NEAR)):
            hits = (self._starts[places] <= values + reach) & (values <= self._ends[places] + reach)
            if reach:
                hits &= is_outside
            starts, firsts = np.unique(self._starts[places[hits]], return_index=True)
            yield from zip(starts.tolist(), indices[hits][firsts].tolist(), strict=True)


def _words(data: Bytes) -> Iterator[tuple[int, NDArray[np.uint64]]]:
    for shift in (0, ADDRESS_BYTES // 2):
        count = max(len(data) - shift, 0) // ADDRESS_BYTES
        words = data[shift : shift + count * ADDRESS_BYTES].view(np.uint64)
        for start in range(0, count, SCANNED_WORDS):
            yield shift + start * ADDRESS_BYTES, words[start : start + SCANNED_WORDS]
