"""The things that a lane can know of, each with a bit, so that a set of them is one integer."""

from collections import defaultdict
from enum import IntEnum
from typing import NamedTuple

from warpsafe.engine.stepper import STEPS_PER_BYTE, members
from warpsafe.ir import Space
from warpsafe.search.world import World

TOUCHED, FLOOR, MARKER = 0, -1, -2  # in place of a site
EVERY_SPACE = int(~Space.NOWHERE)
FLOORS = EVERY_SPACE + 1  # in place of a set of spaces: the floors of all


class Note(IntEnum):
    """What else is remembered of an access."""

    NOTHING = 0
    REPEATS = 1  # a store of the value that was there, which raced with the store before it
    # Nobody ever knows of the other two, since happens-before does not end them. See `engine/core/read_caches.py`.
    FOR_EVER = 2  # a read-only load, or a write of memory that has such loads
    UNFENCED = 3  # a store to an image, until its lane passes a fence or barrier for images


class MemoryFact(NamedTuple):
    """An access to a cell. Three kinds have no site, and say something else.

    TOUCHED: some atomic came to the cell. FLOOR: who knows this can no longer read one of its old values; see
    `history`. MARKER: it stands for what a delayed access will tell its lane; see `delays`.
    """

    space: int
    cell: int
    site: int
    lane: int  # of a floor or a marker: which one
    wrote: bool = False
    note: Note = Note.NOTHING


class FactTable:
    """Numbers the facts as they come. Its attributes are sets of all those so far."""

    def __init__(self, world: World) -> None:
        self._owners, self._stepper = world.owners, world.stepper
        self.numbered: list[MemoryFact] = []
        self._bits: dict[MemoryFact, int] = {}
        named = {site.spaces for site in world.sites}
        others = {EVERY_SPACE & ~spaces for spaces in named}
        self.in_spaces: dict[int, int] = dict.fromkeys({0, EVERY_SPACE, FLOORS, *map(int, Space), *named, *others}, 0)
        self.accesses_to: defaultdict[int, int] = defaultdict(int)  # by cell
        self.accesses_by: defaultdict[int, int] = defaultdict(int)  # by lane
        self.unfenced = 0
        self.forgettable = 0  # they no longer matter once every lane knows them
        self.shared = [0] * world.group_count  # of each group's shared memory
        self.foreign: list[int] = [0] * world.group_count  # of the other groups' shared memory

    def bit(self, fact: MemoryFact, *, is_forgettable: bool = True) -> int:
        """The set that holds only this fact."""
        if fact not in self._bits:
            self._bits[fact] = 1 << len(self.numbered)
            self.numbered.append(fact)
            self._stepper.steps += STEPS_PER_BYTE * len(self.numbered) // 2  # for the few sets that keep its bit
            self._file(fact, self._bits[fact])
            self.forgettable |= self._bits[fact] if is_forgettable else 0
        return self._bits[fact]

    def listed(self, facts: int) -> list[tuple[MemoryFact, int]]:
        """The members of a set, each with its bit."""
        return [(self.numbered[number], 1 << number) for number in members(facts)]

    def _file(self, fact: MemoryFact, bit: int) -> None:
        kinds = fact.space | (FLOORS if fact.site == FLOOR else 0)
        for spaces in self.in_spaces:
            if spaces & kinds:
                self.in_spaces[spaces] |= bit
        if fact.site >= TOUCHED:
            self.accesses_to[fact.cell] |= bit
            self.accesses_by[fact.lane] |= bit
        if fact.note is Note.UNFENCED:
            self.unfenced |= bit
        if (owner := self._owners.get(fact.cell)) is not None:
            self.shared[owner] |= bit
            for group in range(len(self.foreign)):
                self.foreign[group] |= bit if group != owner else 0
