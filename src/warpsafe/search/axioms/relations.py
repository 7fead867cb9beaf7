"""An execution's events, and the relations that every memory model starts from.

The short names are those of Alglave, Maranget and Tautschnig (Herding Cats, TOPLAS 2014): `po`, `rf`, `fr` and `loc`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpsafe.ir import Leniency, Order
from warpsafe.search.axioms.algebra import Events, Relation, closure, pairs, same, seq


class Does(IntEnum):
    READ = 0
    WRITE = 1
    FENCE = 2
    WAIT = 3  # at a barrier
    ARRIVE = 4  # at one, without waiting


class Act(NamedTuple):
    """One event. A read-modify-write is a read and, right after it, a write."""

    does: int
    lane: int  # -1 for a word's initial value
    site: int
    place: int = -1  # numbers the word, or the meeting at a barrier
    storage: int = 0  # the Space that it accesses
    spaces: int = 0  # those that it orders
    scope: int = 0
    order: int = 0
    atomic: int = 0
    nonprivate: int = 0
    updates: int = 0  # it is the write of a read-modify-write
    is_plain_word: int = 0  # its word is not of an atomic type
    leniencies: int = 0


class MemoryModel(ABC):
    """One execution, perhaps unfinished, as a model sees it.

    `po` is program order, `rf` leads from a write to the reads of it, `loc` joins accesses of one word, and `chosen` is
    the order that the search picked for the pairs that `must_order` names.
    """

    name: ClassVar[str]
    allows_thin_air: ClassVar[bool] = True

    def __init__(
        self,
        acts: Sequence[Act],
        sources: dict[int, int],
        later: Sequence[int],
        distances: NDArray[np.int64],
        feeds: Relation,
    ) -> None:
        """`later` has a set of bits for each event. `distances` is by lanes, and `feeds` by sites."""
        columns: list[NDArray[np.int64]] = list(np.array(acts, np.int64).T)
        does, lane, self.site, place, self.storage, self.spaces, self.scope, self.order = columns[:8]
        self.atomic, self.nonprivate, self.updates, self.is_plain_word = (flag > 0 for flag in columns[8:12])
        self._leniencies = columns[12]
        kinds: list[Events] = [does == kind for kind in range(Does.ARRIVE)]
        self.reads, self.writes, self.fences, self.waits = kinds
        self.accesses, self.barriers, self.initial = does <= Does.WRITE, does >= Does.WAIT, lane < 0
        self.acquires, self.releases, self.sequential = map(self.has, (Order.ACQUIRE, Order.RELEASE, Order.SEQUENTIAL))
        index = np.arange(len(acts))
        self.itself, self.earlier = same(index), index[:, None] < index
        self.distance = distances[lane[:, None], lane]
        self.same_lane = same(lane) & ~self.initial
        self.po = self.same_lane & self.earlier
        self.loc = same(place) & pairs(self.accesses, self.accesses)
        self.same_barrier = same(place) & pairs(self.barriers, self.waits) & ~self.itself
        self.in_scope: Relation = np.minimum(self.scope[:, None], self.scope) >= self.distance
        self.rmw = np.eye(len(acts), k=1, dtype=np.bool_) & self.updates
        self.rf = np.zeros_like(self.po)
        self.rf[list(sources.values()), list(sources)] = True
        size = (len(acts) + 7) // 8  # bytes in a row
        packed = np.frombuffer(b"".join(row.to_bytes(size, "little") for row in later), np.uint8).reshape(-1, size)
        self.chosen = np.unpackbits(packed, axis=1, count=len(acts), bitorder="little") > 0
        self._feeds = feeds

    def has(self, flag: Order) -> NDArray[np.bool_]:
        return np.asarray(self.order & int(flag) > 0)

    def enjoys(self, leniency: Leniency) -> NDArray[np.bool_]:
        return np.asarray(self._leniencies & int(leniency) > 0)

    def across(self, leniency: Leniency) -> Relation:
        """From an event before a barrier that has the leniency to the events after it, in any of its lanes."""
        barriers = self.enjoys(leniency)
        return seq(self.po, barriers, self.same_barrier, self.po) if barriers.any() else np.zeros_like(self.po)

    @cached_property
    def fence_reach(self) -> Relation:
        """From a release fence to the atomics that it serves, and from an atomic to its acquire fences."""
        across = self.across(Leniency.FENCE_ACROSS_BARRIER)
        return closure(self.po | across) if across.any() else self.po

    @cached_property
    def past_barrier(self) -> Relation:
        """From a release fence to the barriers that acquire it by a leniency."""
        barriers = self.enjoys(Leniency.FENCE_BEFORE_BARRIER)
        if not barriers.any():
            return np.zeros_like(self.po)
        return seq(self.fences & self.releases, self.po, barriers, self.same_barrier) & self.in_scope

    def races(self) -> Relation:
        ordered = self.ordered()
        if (last := self.enjoys(Leniency.LAST_UPDATE) & self.writes).any():
            ordered = ordered | seq(self.atomic, self.chosen & self.loc, last, ordered | self.po)
        if (received := self.enjoys(Leniency.VOLATILE_HAND_OVER)).any():
            ordered = ordered | seq(self.writes, self.handed_over(), received)
        return self.conflicts & ~ordered & ~ordered.T & ~self.atomic_pairs()

    def has_race(self) -> bool:
        return bool(self.races().any())

    def handed_over(self) -> Relation:
        """From a write to the accesses that an acquire fence would order after it."""
        return np.zeros_like(self.po)

    @cached_property
    def feeds(self) -> Relation:
        """From a read to the events whose address, value or very running it decides, were they later in its lane."""
        return np.asarray(self._feeds[self.site[:, None], self.site] & self.reads[:, None])

    @cached_property
    def conflicts(self) -> Relation:
        either_writes = self.writes[:, None] | self.writes
        return np.asarray(self.loc & either_writes & ~self.same_lane & pairs(~self.initial, ~self.initial))

    @staticmethod
    @abstractmethod
    def must_order(first: Act, second: Act, distance: int) -> bool:
        """Whether every execution puts one of two writes to a word, or of two fences, before the other."""

    @abstractmethod
    def is_consistent(self, *, is_whole: bool) -> bool:
        """Of an unfinished execution: whether it could still be, for all that is known."""

    @abstractmethod
    def ordered(self) -> Relation:
        """From an access to those of its word that it happens before."""

    @abstractmethod
    def atomic_pairs(self) -> Relation:
        """The accesses that may meet with nothing to order them."""

    @abstractmethod
    def overwritten(self) -> Relation:
        """From each write to those that replace it."""
