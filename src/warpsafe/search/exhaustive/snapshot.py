"""The part of a state that workgroups share."""

from dataclasses import field
from typing import NamedTuple

from warpsafe.classes import dataclass
from warpsafe.engine.records import Event
from warpsafe.engine.stepper import Frame
from warpsafe.search.exhaustive.dependencies import Trail
from warpsafe.search.exhaustive.knowledge import Facts
from warpsafe.search.world import Word


class Entry(NamedTuple):
    """An old value of a word; or several, once the wide search has merged them and lost their order."""

    values: tuple[int, ...]  # none, if nothing had been written
    is_open: bool = False  # a store came next, so another write may yet come between the two
    is_porous: bool = False  # the same is true inside it


@dataclass(frozen=True, slots=True)
class Delayed:
    """An access that its lane has gone past, but that has yet to take effect."""

    agent: int  # stands in for the lane, and knows what the lane knew then
    word: Word
    event: Event  # if the lane uses the result, `seen` is the value that it has to find
    operands: tuple[bytes, ...]
    frame: Frame = field(compare=False)  # in which it was issued
    awaits: int  # the agents that must take effect before it
    trail: Trail | None  # of its lane
    follows: int  # the agents that come before it in the order of its word, whenever they act
    is_overtaken: bool = False
    ceiling: int = -1  # the age of the oldest value that must come after it, since a later access made or found that
    # Once some lane goes on as if the access had acquired nothing:
    early_cells: frozenset[int] = frozenset()  # what such lanes write
    followers: int = 0  # those lanes, and all that learn of them in any way
    followed_cells: frozenset[int] = frozenset()  # what the followers write
    has_raced: bool = False  # there was a data race since


@dataclass(eq=False, slots=True)
class Snapshot:
    """Once `Views.intern` has returned one, it does not change, and equal ones are the same object."""

    values: dict[int, int]  # of the cells that differ from their initial ones
    past: dict[Word, tuple[Entry, ...]]  # newest first
    facts: Facts
    live: int  # the lanes that have not finished, and the agents of `delayed`
    delayed: tuple[Delayed, ...] = ()

    def copy(self) -> "Snapshot":
        return Snapshot(self.values.copy(), self.past.copy(), self.facts.copy(), self.live, self.delayed)
