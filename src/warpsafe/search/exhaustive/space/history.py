"""The old values of a word, with what was published with each, and how far back each lane can still read.

A value's age is its place in the order of the word's writes, from 0 for the newest. Each old value has a floor, which
is a fact: who knows it can no longer read that value. Floors are numbered from the oldest value, and who knows one
also knows those before it. Being facts, they travel from lane to lane with happens-before, as the views of Kang et al.
do (A Promising Semantics for Relaxed-Memory Concurrency, POPL 2017).

A history keeps a bounded number of values, and says when it had to leave one out.
"""

from enum import IntEnum
from functools import cache
from typing import NamedTuple

from warpsafe.search.exhaustive.space.facts import FLOOR, MemoryFact
from warpsafe.search.exhaustive.space.knowledge import Knowledge
from warpsafe.search.exhaustive.space.shared_state import OldValue, Past, SharedState
from warpsafe.search.world import Word

MOST_VALUES = 9  # that a load can choose from: the newest, and those before it


class ReadSource(NamedTuple):
    """A value that an access can find. A write takes its place right after it."""

    value: int
    age: int = 0
    is_open: bool = True  # to a write
    is_inside: bool = False  # the write becomes one more of a merged entry's values


class Lookback(IntEnum):
    """Which old values an access can find."""

    NONE = 0
    LOAD = 1  # any
    WRITE = 2  # those that leave it a place
    SWAP = 3  # both kinds, since it may fail


class WordHistory:
    def __init__(self, knowledge: Knowledge, word: Word, index: int, longest: int) -> None:
        """`index` is its place in `SharedState.past`, and `longest` the most old values that it keeps."""
        self.word, self.index, self.longest = word, index, longest
        self._channels, self._channel_count = knowledge.channels(word.cells[0]), knowledge.channel_count
        self._first_floor = len(knowledge.facts.numbered)
        self.floors = sum(
            knowledge.facts.bit(MemoryFact(word.space, word.cells[0], FLOOR, each)) for each in range(longest)
        )
        self._sources, self._entry = cache(self._list_sources), cache(self._make_entry)
        self.has_forgotten = False  # a value that some lane could still have read
        self.has_merged = False
        self.offers_unwritten = False  # some lane could have read the word as it was before its first write

    def sources(self, memory: SharedState, readers_know: int, reach: Lookback) -> tuple[ReadSource, ...]:
        """Newest first."""
        past = memory.past[self.index]
        readable = len(past) - (readers_know & self.floors).bit_count()
        return self._sources(memory.within(self.word.span), past[:readable], reach)

    def floors_below(self, memory: SharedState, age: int) -> int:
        """Those of the values that are older than `age`."""
        return self._oldest(len(memory.past[self.index]) - age)

    def append(self, memory: SharedState, *, continues: bool, is_open: bool) -> None:
        """Makes room for a newest value. A read-modify-write continues the release sequence."""
        if len(memory.past[self.index]) == self.longest:
            self.has_forgotten = True
            self.shorten(memory, 1)
        self._keep(memory, (self._entry(memory.within(self.word.span), is_open), *memory.past[self.index]))
        self._age(memory, 0, continues=continues)

    def insert(self, memory: SharedState, source: ReadSource, value: int, *, continues: bool) -> None:
        """Puts a write right after an old value, whose age it takes."""
        age, past = source.age, list(memory.past[self.index])
        entry = past[age - 1]
        if source.is_inside:
            past[age - 1] = entry._replace(values=tuple(sorted({*entry.values, value})))
            self._keep(memory, tuple(past))
            if not continues:
                self._unpublish(memory, age, age + 1)
            return
        past[age - 1 : age] = OldValue((value,), is_open=True), entry._replace(is_open=not continues)
        older = self._oldest(len(past) - age - 1)
        staying, moving = ~self.floors | self._oldest(len(past) - age), self.floors & ~older
        memory.known[:] = [each and each & staying | (each & moving) << 1 for each in memory.known]
        self._keep(memory, tuple(past))
        self._age(memory, age, continues=continues)

    def merge(self, memory: SharedState, live_holders: list[int]) -> None:
        """Makes one entry of two. A lane that reads from it learns only what both would have told it."""
        past, known = list(memory.past[self.index]), memory.known
        oldest_readable = {len(past) - (known[each] & self.floors).bit_count() for each in live_holders}
        age = min(range(len(past) - 1, 0, -1), key=lambda each: (past[each].is_open, each in oldest_readable))
        newer, older = past[age - 1], past[age]
        self.has_merged = True
        self.offers_unwritten |= not older.values
        values = tuple(sorted({*newer.values, *older.values}))
        past[age - 1 : age + 1] = [OldValue(values, newer.is_open, newer.is_porous or older.is_porous or older.is_open)]
        self._remove_floors(memory, len(past) - age, 1)
        self._keep(memory, tuple(past))
        self._move_ceilings(memory, age + 1, -1)
        if self._channels:
            for channel in range(self._start(age), self._start(age + 1)):
                known[channel] &= known[channel + self._channel_count]
            first, end = self._start(age + 1), self._start(len(past) + 1)
            known[first:end] = known[first + self._channel_count : end + self._channel_count]
            self._unpublish(memory, len(past) + 1, len(past) + 2)

    def shorten(self, memory: SharedState, count: int) -> None:
        """Forgets so many of the oldest values."""
        past = memory.past[self.index]
        self._unpublish(memory, len(past) - count + 1, len(past) + 1)
        self._remove_floors(memory, 0, count)
        self._keep(memory, past[: len(past) - count])

    def _make_entry(self, bits_in_span: int, is_open: bool) -> OldValue:
        is_unwritten = self.word.written_flags and not bits_in_span & self.word.written_flags
        return OldValue(() if is_unwritten else (self.word.decode(bits_in_span),), is_open)

    def _list_sources(self, bits_in_span: int, readable: Past, reach: Lookback) -> tuple[ReadSource, ...]:
        found = [ReadSource(self.word.decode(bits_in_span))]
        for age, entry in enumerate(readable, 1):
            self.offers_unwritten |= not entry.values
            for value in entry.values:
                if entry.is_open or reach is not Lookback.WRITE:
                    found.append(ReadSource(value, age, entry.is_open))
                if entry.is_porous and reach is not Lookback.LOAD:
                    found.append(ReadSource(value, age, is_inside=True))
        return tuple(found)

    def _oldest(self, count: int) -> int:
        """The floors of so many of the oldest values."""
        return (1 << count) - 1 << self._first_floor

    def _remove_floors(self, memory: SharedState, first: int, count: int) -> None:
        """Those of newer values take their places."""
        staying = memory.facts & ~self.floors | self._oldest(first)
        moving = memory.facts & self.floors & ~self._oldest(first + count)
        if moving:
            memory.known[:] = [each and each & staying | (each & moving) >> count for each in memory.known]
        else:
            memory.known[:] = [each and each & staying for each in memory.known]

    def _keep(self, memory: SharedState, past: Past) -> None:
        pasts = list(memory.past)
        pasts[self.index] = past
        memory.past = tuple(pasts)
        memory.facts = memory.facts & ~self.floors | self._oldest(len(past))

    def _start(self, age: int) -> int:
        """The first channel of the value of that age."""
        return self._channels.start + age * self._channel_count

    def _age(self, memory: SharedState, age: int, *, continues: bool) -> None:
        """A new value has come at `age`, so what was published with that and the older ones moves along."""
        if memory.delayed:
            self._move_ceilings(memory, age, 1)
        if self._channels:
            first, end = self._start(age), self._start(len(memory.past[self.index]))
            memory.known[first + self._channel_count : end + self._channel_count] = memory.known[first:end]
            if not continues:
                self._unpublish(memory, age, age + 1)

    def _unpublish(self, memory: SharedState, first_age: int, end_age: int) -> None:
        if self._channels:
            first, end = self._start(first_age), self._start(end_age)
            memory.known[first:end] = [0] * (end - first)

    def _move_ceilings(self, memory: SharedState, first_age: int, change: int) -> None:
        delayed = list(memory.delayed)
        for index, each in enumerate(delayed):
            if each.errand.word is self.word and each.ceiling >= first_age:
                delayed[index] = each._replace(ceiling=each.ceiling + change)
        memory.delayed = tuple(delayed)
