"""The one place where the checks on memory are registered. Each sees the same record of an access, a `LaneTouch`.

To add a check: make it in `__init__`, say in `_wants_every_lane` which accesses it must see, and call it in `before` or
`after`. The accesses that only the race check wants go by its shortcuts, many lanes at once.
"""

from typing import TYPE_CHECKING

from cython import NULL, cast, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core.backlog import Backlog
    from warpsafe.engine.core.c import u8, u64
    from warpsafe.engine.core.cache import StaleCache
    from warpsafe.engine.core.clocks import Clocks
    from warpsafe.engine.core.clusters import Clusters
    from warpsafe.engine.core.copies import Copies
    from warpsafe.engine.core.cycles import Watch
    from warpsafe.engine.core.proxies import Proxies
    from warpsafe.engine.core.read_caches import ReadCaches
    from warpsafe.engine.core.shadow import Shadow
    from warpsafe.engine.core.shortcuts import check_updates, record_plain_loads, record_plain_stores
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.core.tiles import Tiles
    from warpsafe.engine.core.trace import Trace
    from warpsafe.engine.layouts import LaneTouch, RowShape
    from warpsafe.engine.records import Region, Site, SyncKind
    from warpsafe.ir.ops import Op, Order, Space

FENCE_STEPS: int = 24
CAREFUL_ACCESS_STEPS: int = 24  # for a lane that goes by itself, so that steps are roughly proportional to time


class Checks:
    state: RunState
    clocks: Clocks  # with the shadow: races
    shadow: Shadow
    backlog: Backlog
    tiles: Tiles
    copies: Copies  # races with copies in flight
    proxies: Proxies  # writes that the async proxy may miss
    clusters: Clusters  # the shared memory of groups that are not running
    read_caches: ReadCaches  # races through caches that no write updates
    cache: StaleCache  # stale views
    watch: Watch  # hangs
    trace: Trace

    # The instruction that is running, and the region that its current lanes name.
    site: pointer[Site]
    region: pointer[Region]
    region_index: int

    def __init__(self, state: RunState) -> None:
        self.state, self.clocks = state, Clocks(state)
        self.shadow = Shadow(state, self.clocks)
        self.backlog, self.tiles = Backlog(state, self.shadow), Tiles(self.shadow)
        self.copies, self.read_caches = Copies(state, self.shadow), ReadCaches(state)
        self.proxies = Proxies(state, self.shadow, self.clocks)
        self.clusters = Clusters(state, self.clocks)
        self.cache = StaleCache(state)
        self.watch = Watch(state)
        self.trace = Trace(state)

    def is_full(self) -> bool:
        has_no_room: bool = self.clocks.is_full() or self.shadow.is_full() or self.copies.is_full()
        has_no_room |= self.proxies.is_full() or self.clusters.is_full()
        return has_no_room or self.read_caches.is_full() or self.cache.is_full() or self.watch.journal.full

    def end_group(self) -> bool:
        """The selected group has ended. Returns whether its whole cluster has, whose frames are then free."""
        state = self.state
        if state.cluster_size > 1:
            self.clusters.end_group()
            self.copies.end_group()
        for rank in range(state.cluster_size):
            if state.peer(rank).live:
                return False
        for rank in range(state.cluster_size):
            state.host = state.peer(rank)
            self.shadow.forget_shared_memory()
            self.copies.end_batches(state.host, 0)
        state.host = state.group
        return True

    def select(self, region_index: int, site_index: int) -> None:
        self.site = self.state.sites + site_index
        self.region = self.state.regions + region_index
        self.region_index = region_index
        if self.region.checked:
            self.shadow.select(region_index, site_index)

    def wants_each_lane(self, offsets: pointer[u64], start: int, stop: int) -> bool:
        """Whether the lanes must go one at a time, rather than by the shortcuts for plain accesses."""
        if self._wants_every_lane() or (self.region.checked and self.region.has_atomics):
            return True
        return self._is_traced() and self.trace.follows_any(self.region_index, offsets, start, stop)

    def takes_shape(self, offsets: pointer[RowShape]) -> bool:
        """Checks all active lanes at once, if it can."""
        if self._wants_every_lane() or self._is_traced():
            return False
        if not self.region.checked:
            return True
        if self.region.has_atomics:
            return self._takes_shape_beside_atomics(offsets)
        return self.tiles.record_whole(offsets) if self.region.tiles else self.backlog.takes_shape(offsets)

    def _takes_shape_beside_atomics(self, offsets: pointer[RowShape]) -> bool:
        """As when counters are cleared. Only a wait needs to know which lanes changed a value."""
        state = self.state
        may_be_awaited: bool = state.setup.has_spins != 0 or self.region.may_be_polled != 0
        if may_be_awaited or self.site.is_volatile or not self.backlog.takes_shape(offsets):
            return False
        state.steps += CAREFUL_ACCESS_STEPS * state.count  # a run takes the same steps with shapes and without
        return True

    def expect_lanes(self, offsets: pointer[u64], start: int, stop: int) -> None:
        """Brings the shadow's cells up to date, before lanes are checked against them."""
        if self.region.tiles:
            self.tiles.open(offsets, start, stop)
        elif self.backlog.is_kept and self.region.checked and self.region.space == Space.SHARED:
            self.backlog.catch_up()

    def takes_lanes(self, offsets: pointer[u64], start: int, stop: int) -> bool:
        """Whether these lanes' plain accesses need nothing more."""
        return not self.region.checked or self.backlog.takes_lanes(offsets, NULL, start, stop)

    def record_plainly(self, offsets: pointer[u64], start: int, stop: int) -> int:
        """Returns the first lane that must go by itself."""
        places = self.tiles.places if self.region.tiles else offsets
        if self.site.op == Op.STORE:
            return record_plain_stores(self.shadow, self.state.active, places, start, stop)
        return record_plain_loads(self.shadow, self.state.active, places, start, stop)

    def record_updates(self, offsets: pointer[u64], changes: pointer[u64], start: int, stop: int) -> None:
        if self.region.checked and not self.backlog.takes_lanes(offsets, changes, start, stop):
            self.expect_lanes(offsets, start, stop)
            check_updates(self.shadow, self.state.active, offsets, changes, start, stop)

    def _is_traced(self) -> bool:
        return self.trace.words.count != 0 and self.region.checked != 0

    def _wants_every_lane(self) -> bool:
        region, site = self.region, self.site
        if site.atomic or site.unchecked or site.meets_read_cache or self._meets_copies():
            return True
        if self.watch.is_on and (site.decides or site.op == Op.STORE):
            return True
        if not region.checked:
            return False
        return site.size != 1 << region.granule_shift or self._may_be_stale()

    def is_bare_update(self) -> bool:
        """Whether it is a read-modify-write that only the shadow needs to hear of."""
        if self.site.op != Op.UPDATE or self.site.unchecked or self.site.meets_read_cache:
            return False
        if self.region.space == Space.PRIVATE or self.state.is_stepping:
            return False
        is_heard: bool = self.watch.is_on or self.trace.words.count != 0 or self._meets_copies()
        return not (is_heard or self.state.setup.synchronizes or self.state.setup.has_stale_reads)

    def before(self, touch: pointer[LaneTouch]) -> None:
        """Memory still holds the old value. The stale views may change what the lane sees."""
        if self.watch.is_on:
            self._tell_watch(touch)
        if self.region.checked and not self.site.unchecked:
            if self.site.in_async_proxy:
                self.proxies.observe(touch)
            self._find_races(touch)
            if self._meets_copies():
                self.copies.observe(touch)
            if self.site.meets_read_cache:
                self.read_caches.observe(touch)
        if self._may_be_stale():
            self.cache.before(touch)
        if touch.order:
            self.cache.order(touch.order, self.site.scope)
            self.state.group.has_met_cluster |= self.site.is_of_cluster and touch.order & Order.ACQUIRE

    def after(self, touch: pointer[LaneTouch]) -> None:
        if self.site.op != Op.LOAD and self._may_be_stale():
            self.cache.refresh(cast(pointer[u8], touch.where), self.site.size)
        if self.trace.words.count or self.state.is_stepping:
            self.trace.observe(touch)

    def fence(self, index: int) -> None:
        state, site = self.state, self.state.sites + index
        if state.is_stepping:
            for k in range(state.count):
                state.note_sync(SyncKind.FENCE, index, state.active[k], 0)
        if site.spaces & (Space.GLOBAL | Space.IMAGE):
            self.cache.order(site.order, site.scope)
        self.read_caches.fence(site)
        if state.setup.synchronizes:
            for k in range(state.count):
                self.clocks.fence(state.active[k], site)
                state.steps += FENCE_STEPS

    def _find_races(self, touch: pointer[LaneTouch]) -> None:
        keeps_clocks: bool = self.state.setup.synchronizes != 0 and self.region.has_atomics != 0
        if keeps_clocks:
            self.clocks.observe(touch)
        self.shadow.check(touch.lane, touch.offset, touch.writes != 0, touch.stored == touch.old)
        if keeps_clocks and touch.writes:
            self.clocks.publish(touch, self._may_be_stale())

    def _tell_watch(self, touch: pointer[LaneTouch]) -> None:
        site = self.site
        changes: bool = touch.stored != touch.old
        if site.decides or changes:
            is_seen: bool = changes and self.region.space != Space.PRIVATE
            self.watch.touch(cast(pointer[u8], touch.where), site.size, site.decides != 0, is_seen)
        if site.decides and self.region.checked and self.watch.is_confirming:
            swaps: bool = touch.writes != 0 and site.op == Op.CAS
            self.shadow.report_poll(touch.lane, touch.offset, touch.old if site.op == Op.LOAD else swaps)

    def _meets_copies(self) -> bool:
        return self.region.has_copies != 0 and (self.site.is_copy != 0 or self.copies.in_flight != 0)

    def _may_be_stale(self) -> bool:
        return self.state.setup.has_stale_reads != 0 and self.region.checked != 0 and self.region.space != Space.SHARED
