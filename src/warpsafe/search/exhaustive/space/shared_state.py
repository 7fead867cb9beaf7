"""The part of a state that workgroups share."""

from typing import NamedTuple

from warpsafe.classes import dataclass
from warpsafe.engine.records import Event, Site
from warpsafe.engine.stepper import Frame
from warpsafe.search.exhaustive.dependencies import ReadTrail
from warpsafe.search.world import BitSpan, Values, Word


class OldValue(NamedTuple):
    """An old value of a word; or several, once the wide search has merged them and lost their order."""

    values: tuple[int, ...]  # none, if nothing had been written
    is_open: bool = False  # a store came next, so another write may yet come between the two
    is_porous: bool = False  # the same is true inside it


Past = tuple[OldValue, ...]  # newest first


@dataclass(eq=False, slots=True)
class Markers:
    """The facts that stand for what an agent will learn."""

    order: int  # who knows it comes after the access in the order of its word
    saw_early: int  # who knows it has read a write that went past the access's acquire
    gains: dict[tuple[int, int], int]  # by space and plane: it stands for the facts that the agent will add there
    acquired: int  # who knows one of these has gone on as if the access had acquired nothing
    every: int


@dataclass(frozen=True, eq=False, slots=True)
class Errand:
    """An access that a lane leaves to an agent. Equal errands are the same object."""

    agent: int  # stands in for the lane, and knows what the lane knew then
    lane: int
    word: Word
    site: Site
    event: Event  # if the lane uses the result, `seen` is the value that it has to find
    frame: Frame  # one in which it was issued
    markers: Markers


class Delayed(NamedTuple):
    """An access that its lane has gone past, but that has yet to take effect. Each set is a bit mask."""

    errand: Errand
    trail: ReadTrail | None  # of its lane
    awaits: int  # the agents that must take effect before it
    follows: int  # the agents that come before it in the order of its word, whenever they act
    is_overtaken: bool = False
    ceiling: int = -1  # the age of the oldest value that must come after it, since a later access made or found that
    # Once some lane goes on as if the access had acquired nothing:
    early_cells: int = 0  # what such lanes write
    followers: int = 0  # those lanes, and all that learn of them in any way
    followed_cells: int = 0  # what the followers write
    has_raced: bool = False  # there was a data race since


@dataclass(eq=False, slots=True)
class SharedState:
    """Once `Views.intern` has returned one, it does not change, and equal ones are the same object."""

    values: Values
    past: tuple[Past, ...]  # for each word that has a `WordHistory`
    facts: int  # those that are remembered
    known: list[int]  # for each holder, those of them that it knows; see `knowledge`
    live: int  # the lanes that have not finished, and the agents of `delayed`
    delayed: tuple[Delayed, ...] = ()

    def copy(self) -> "SharedState":
        return SharedState(self.values, self.past, self.facts, self.known[:], self.live, self.delayed)

    def within(self, span: BitSpan) -> int:
        return self.values >> span.first_bit & span.mask

    def contents(self) -> tuple[object, ...]:
        return self.values, self.past, self.facts, tuple(self.known), self.live, self.delayed

    def drop(self, facts: int) -> None:
        kept = self.facts = self.facts & ~facts
        self.known[:] = [each and each & kept for each in self.known]
