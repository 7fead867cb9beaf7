"""Which write a load of global memory may see now, and which it must see in the end.

Each workgroup has its own view of each 4-byte word, as if through an L1 cache that nothing keeps coherent. The view
never goes back, follows the group's own writes and atomics, and catches up at a device-scope acquire; so a read sees
every write that happens before it. Until then a plain read may stay behind for ever, and an atomic read once.

This reorders no writes, and an acquire shows all that was written before it, released or not.
"""

from typing import TYPE_CHECKING

from cython import cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.c import i64, u8, u32, u64
    from warpsafe.engine.core.pools import HashTable, RecordPool
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.layouts import CacheLine, LaneTouch, Version
    from warpsafe.engine.records import Choice, Site
    from warpsafe.ir.ops import Leniency, Op, Order, Scope

MAX_LAG: int = 64  # writes by which a view can fall behind when it is filled


class StaleCache:
    state: RunState
    versions: RecordPool
    newest: HashTable  # by word: its first version, which names it, and its latest
    lines: RecordPool
    line_of: HashTable
    catch_ups: int  # stale reads that cannot last

    def __init__(self, state: RunState) -> None:
        self.state = state
        self.versions, self.lines = RecordPool(sizeof(Version)), RecordPool(sizeof(CacheLine))
        self.newest, self.line_of = HashTable(), HashTable()

    def is_full(self) -> bool:
        return self.versions.full or self.lines.full or self.newest.full or self.line_of.full

    def order(self, order: int, scope: int) -> None:
        """Is told of each fence and atomic."""
        if order & Order.ACQUIRE and scope == Scope.DEVICE:
            self.state.clock += 1
            self.state.group.acquired = self.state.clock

    def before(self, touch: pointer[LaneTouch]) -> None:
        site, where = self.state.sites + touch.site, cast(pointer[u8], touch.where)
        if touch.stored != touch.old:
            self._will_change(where, site.size)
        if site.op == Op.LOAD:
            touch.seen = self._read(where, site, touch.old)

    def _will_change(self, where: pointer[u8], size: int) -> None:
        self.state.clock += 1
        for word in range(cast(i64, where) & ~3, cast(i64, where) + size, 4):
            index, known = self.versions.add(), self.newest.get(word)
            version = cast(pointer[Version], self.versions.data) + index
            version.time, version.overwritten = self.state.clock, cast(pointer[u32], word)[0]
            version.previous = cast(u32, known)
            self.newest.put(word, (known >> 32 or cast(u64, index)) << 32 | index)

    def refresh(self, where: pointer[u8], size: int) -> None:
        """The selected group has seen the newest value."""
        for word in range(cast(i64, where) & ~3, cast(i64, where) + size, 4):
            if self.newest.get(word):
                line = self._line(word)
                self.state.clock += 1
                line.value, line.served_stale = cast(pointer[u32], word)[0], False
                line.as_of = line.filled = self.state.clock

    def _read(self, where: pointer[u8], site: pointer[Site], newest: u64) -> u64:
        start, rules = cast(i64, where), self.state.rules
        is_fresh: bool = site.order & Order.SEQUENTIAL != 0 or site.leniencies & Leniency.VOLATILE_HAND_OVER != 0
        if rules.stale_plain and not is_fresh and (start & 3) + site.size <= max(site.size, 4):
            catches_up: bool = site.atomic != 0 or (site.is_volatile != 0 and not rules.stale_volatile)
            acquired = self.state.group.acquired if site.scope == Scope.DEVICE or site.atomic else 0
            old = self._view(start & ~3, acquired, catches_up) >> 8 * (start & 3)
            if site.size == 8:
                old |= self._view(start + 4, acquired, catches_up) << 32
            old &= ~cast(u64, 0) >> (64 - 8 * site.size)
            # Two views of different ages would tear an atomic.
            may_lag: bool = old != newest and not (site.atomic and site.size == 8)
            if may_lag and rules.first_read_is_fresh and not self.state.group.had_fresh_read:
                self.state.group.had_fresh_read = True
            elif may_lag and self.state.chooser.choose(Choice.READ_STALE, 2):
                self.catch_ups += catches_up
                return old
        self.refresh(where, site.size)
        return newest

    def _view(self, word: int, acquired: int, catches_up: bool) -> u64:
        """The oldest value that the selected group may see."""
        index = cast(u32, self.newest.get(word))
        if not index:
            return cast(pointer[u32], word)[0]
        line = self._line(word)
        if catches_up and line.served_stale:
            return cast(pointer[u32], word)[0]
        line.served_stale = catches_up
        if line.filled <= acquired:
            versions = cast(pointer[Version], self.versions.data)
            seen = max(acquired, line.as_of)
            self.state.clock += 1
            line.value = cast(pointer[u32], word)[0]
            line.as_of = line.filled = self.state.clock
            for _ in range(MAX_LAG):
                if versions[index].time <= seen:
                    break
                line.value, line.as_of = versions[index].overwritten, versions[index].time - 1
                index = versions[index].previous
        return line.value

    def _line(self, word: int) -> pointer[CacheLine]:
        key = self.newest.get(word) >> 32 << 32 | self.state.group.number
        index: int = self.line_of.get(key)
        if not index:
            index = self.lines.add()
            self.line_of.put(key, index)
        return cast(pointer[CacheLine], self.lines.data) + index
