"""Records the accesses to chosen words, for a finding's steps. In single steps it records every shared access."""

from typing import TYPE_CHECKING

from cython import cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.c import u64
    from warpsafe.engine.core.pools import HashTable, RecordPool
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.layouts import LaneTouch
    from warpsafe.engine.records import AddressField, Event
    from warpsafe.ir.ops import Space

MAX_EVENTS: int = 1 << 14


class Trace:
    state: RunState
    words: HashTable
    events: RecordPool

    def __init__(self, state: RunState) -> None:
        self.state = state
        self.words = HashTable()
        self.events = RecordPool(sizeof(Event))

    def follow(self, group: int, region_index: int, offset: int) -> None:
        self.words.put(word_of(self.state, group, region_index, offset), 1)

    def follows_any(self, region_index: int, offsets: pointer[u64], start: int, stop: int) -> bool:
        found: u64 = 0
        for k in range(start, stop):
            found |= self.words.get(word_of(self.state, self.state.host.number, region_index, offsets[k]))
        return found != 0

    def observe(self, touch: pointer[LaneTouch]) -> None:
        state = self.state
        if state.is_stepping:
            if state.regions[touch.region].space == Space.PRIVATE:
                return
        elif self.events.count >= MAX_EVENTS or not self.words.get(touch.word):
            return
        index = self.events.add()
        event = cast(pointer[Event], self.events.data) + index
        event.site, event.lane = touch.site, state.lane_number(touch.lane)
        event.region, event.offset = touch.region, touch.offset
        event.seen, event.stored = touch.seen, touch.stored
        event.wrote, event.stale = touch.writes, touch.seen != touch.old


def word_of(state: RunState, group: int, region_index: int, offset: int) -> u64:
    """A name for a place, the same in every run."""
    is_shared: bool = state.regions[region_index].space == Space.SHARED
    return cast(u64, region_index) << AddressField.REGION_SHIFT | (group << 22 if is_shared else 0) | offset
