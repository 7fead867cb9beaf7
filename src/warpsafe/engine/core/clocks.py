"""Scoped happens-before, for what a whole group's or subgroup's barrier does not settle.

A clock is an immutable trie from keys to numbers, shared between lanes, so joining two stops wherever they agree.
Vector clocks have an entry for each lane, which makes a lock quadratic. Here releases are strung into chains, each
release ordered after the one before, and a clock has an entry for each chain: a lock is one chain, however many lanes
pass through it. An access is ordered before a lane that knows the first release made after it by the same lane.

Each space has its own order. What goes beyond releases, acquires and barriers is a `Leniency` of the site.

The order is the happens-before that PTX, OpenCL and Vulkan share; `search.axioms` has each in full. It sees only the
synchronization that this run made, so another schedule may lack an edge that this one had.
"""

from typing import TYPE_CHECKING

from cython import NULL, cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.c import calloc, free, i64, u32, u64
    from warpsafe.engine.core.pools import HashTable, RecordPool
    from warpsafe.engine.core.state import SPACES, VIEW_SIZE, RunState
    from warpsafe.engine.layouts import Key, LaneTouch, Release, TrieNode, View
    from warpsafe.engine.records import Site
    from warpsafe.ir.ops import Hopper, Leniency, Op, Order, Scope, Space

REMEMBERED_JOINS: int = 4096


class Clocks:
    state: RunState
    nodes: RecordPool
    fresh: int  # nodes from this one on are not shared yet, and may be changed in place
    joins: pointer[u64]  # recent ones, since many lanes make the same: pairs of both clocks and the result
    chain_lengths: RecordPool
    releases: RecordPool
    latest_releases: HashTable  # by lane and space
    sequences: HashTable  # by word: the release sequence that its value belongs to
    sequence_count: int
    published: HashTable  # by sequence, scope instance and space: a clock
    kept: HashTable  # by sequence, lane, scope and space: the lane's own release in it

    def __init__(self, state: RunState) -> None:
        self.state = state
        self.nodes = RecordPool(TrieNode.NODE_SIZE * sizeof(u32))
        self.chain_lengths = RecordPool(sizeof(i64))
        self.releases = RecordPool(sizeof(Release))
        self.latest_releases = HashTable()
        self.sequences = HashTable()
        self.published = HashTable()
        self.kept = HashTable()
        count: int = REMEMBERED_JOINS if self.state.setup.synchronizes else 1
        self.joins = cast(pointer[u64], calloc(2 * count, sizeof(u64)))
        if self.joins == NULL:
            raise MemoryError

    def __dealloc__(self) -> None:
        free(self.joins)

    def is_full(self) -> bool:
        return self.nodes.full or self.releases.full or self.published.full or self.sequences.full or self.kept.full

    def knows(self, lane: int, space: int, other: int, tick: int) -> bool:
        """Whether what `other`, of the launch, did at `tick` happens before `lane`, of the selected subgroup."""
        return self.covers(self.known(lane, space), space, other, tick)

    def would_know(self, lane: int, space: int, other: int, tick: int) -> bool:
        """Likewise, if `lane` made an acquire fence now."""
        for scope in range(Scope.SUBGROUP, Scope.DEVICE + 1):
            if self.covers(self._view(lane, space)[View.PENDING + scope], space, other, tick):
                return True
        return False

    def knows_products(self, lane: int, other: int, tick: int) -> bool:
        """Likewise, of a matrix product's read. It is over for whoever is after any lane's wait for it."""
        return self._lookup(self.known(lane, Space.SHARED >> 1), self._products_key(other)) > tick

    def products_so_far(self) -> int:
        """A clock that has those of the selected subgroup's warpgroup. The caller has advanced the tick."""
        self.state.group.has_clocks, self.fresh = True, self.nodes.count
        return self._raise(0, self._products_key(self.state.lane_number(0)), self.state.group.tick)

    def _products_key(self, lane: int) -> int:
        """No subgroup starts at a warpgroup's second lane."""
        return _key(Key.SUBGROUP_KEY, lane - lane % self.state.group_size % Hopper.WARPGROUP_LANES + 1)

    def _level(self, site: pointer[Site]) -> int:
        """The scope. A kernel with a cluster's scope has no subgroup's, so the group and the cluster each move down."""
        is_lowered: bool = site.scope == Scope.WORKGROUP or site.is_cluster_wide != 0
        return site.scope - (is_lowered and self.state.setup.has_cluster_scope != 0)

    def covers(self, known: int, space: int, other: int, tick: int) -> bool:
        if not known:
            return False
        local = other % self.state.group_size
        if (
            self._lookup(known, _key(Key.GROUP_KEY, other - local)) > tick
            or self._lookup(known, _key(Key.SUBGROUP_KEY, other - local % self.state.width)) > tick
            or self._lookup(known, _key(Key.LANE_KEY, other)) > tick
        ):
            return True
        release = self._first_release(other, space, tick)
        return release != NULL and self._lookup(known, _key(Key.CHAIN_KEY, release.chain)) >= release.place

    def known(self, lane: int, space: int) -> int:
        return self._view(lane, space)[View.KNOWN]

    def fence(self, lane: int, site: pointer[Site]) -> None:
        for space in range(SPACES):
            if (site.spaces & self.state.setup.written_spaces) >> space & 1:
                view = self._view(lane, space)
                if site.order & Order.ACQUIRE:
                    for scope in range(Scope.SUBGROUP, self._level(site) + 1):
                        self._acquire(view, view[View.PENDING + scope])
                if site.order & Order.RELEASE:
                    clock = self._release(lane, space)
                    for scope in range(Scope.SUBGROUP, self._level(site) + 1):
                        view[View.RELEASED + scope] = clock
        self.state.group.tick += 1

    def observe(self, touch: pointer[LaneTouch]) -> None:
        """An atomic read takes up what was published with the value: at once, or at a later acquire fence."""
        site, lane = self.state.sites + touch.site, touch.lane
        if site.op == Op.STORE or not (site.atomic or site.leniencies & Leniency.VOLATILE_FLAG):
            return
        acquired_spaces = site.spaces if touch.order & Order.ACQUIRE else 0
        sequence = self.sequences.get(touch.word)
        if sequence:
            for space in range(SPACES):
                view = self._view(lane, space)
                for scope in range(self.state.setup.narrowest_scope, self._level(site) + 1):
                    clock = self.published.get(self._channel(sequence, scope, space))
                    if clock:
                        self.state.group.has_clocks = True
                        view[View.PENDING + scope] = self._join(view[View.PENDING + scope], clock)
                        if acquired_spaces >> space & 1:
                            self._acquire(view, clock)

    def publish(self, touch: pointer[LaneTouch], may_be_stale: bool) -> None:
        """A store ends the word's release sequence. An atomic write adds its own release, or an earlier fence's."""
        site, lane, word = self.state.sites + touch.site, touch.lane, touch.word
        earlier = self.sequences.get(word)
        # A stale read may yet take the value before this store, and needs what was published with that.
        if site.op == Op.STORE and earlier and not may_be_stale:
            self.sequences.put(word, 0)
        released_spaces = site.spaces & self.state.setup.written_spaces if touch.order & Order.RELEASE else 0
        if site.atomic:
            for space in range(SPACES):
                view = self._view(lane, space)
                released = self._release(lane, space) if released_spaces >> space & 1 else 0
                for scope in range(self.state.setup.narrowest_scope, self._level(site) + 1):
                    own = released
                    if site.leniencies & Leniency.STORE_AFTER_RELEASE:
                        own = self._keep(touch, earlier, scope, space, released)
                    clock = self._join(view[View.RELEASED + scope], own)
                    if clock:
                        channel = self._channel(self._sequence(word), scope, space)
                        self.published.put(channel, self._join(self.published.get(channel), clock))
        self.state.group.tick += released_spaces != 0

    def _keep(self, touch: pointer[LaneTouch], earlier: u64, scope: int, space: int, released: int) -> int:
        """Carries the lane's last release of the word from the `earlier` sequence into the present one."""
        key = cast(u64, self.state.lane_number(touch.lane) << 4 | scope << 2 | space)
        clock: int = released or self.kept.get(earlier << 32 | key)
        if clock:
            self.kept.put(self._sequence(touch.word) << 32 | key, clock)
        return clock

    def meet(self, scope: int, site: pointer[Site], is_whole: bool) -> None:
        """A barrier between the lanes of the selected group, or the active ones of the selected subgroup."""
        self.state.group.has_clocks |= not is_whole
        if self.state.group.has_clocks:
            for space in range(SPACES):
                if not self.state.setup.written_spaces >> space & 1:
                    continue
                if site.spaces >> space & 1:
                    self._share(scope, space, View.KNOWN, View.KNOWN, 0 if is_whole else self._active_lanes())
                elif site.leniencies & Leniency.FENCE_BEFORE_BARRIER:
                    self._share(scope, space, View.RELEASED + scope, View.KNOWN, 0)
                elif site.leniencies & Leniency.FENCES_AROUND_BARRIER:
                    self._share(scope, space, View.RELEASED + scope, View.PENDING + scope, 0)
                first = scope + 1 - self.state.setup.has_cluster_scope
                if site.leniencies & Leniency.FENCE_ACROSS_BARRIER:
                    for wider in range(first, Scope.DEVICE + 1):
                        self._share(scope, space, View.RELEASED + wider, View.RELEASED + wider, 0)
                        self._share(scope, space, View.PENDING + wider, View.PENDING + wider, 0)

    def pool(self, space: int, clock: int) -> int:
        """Adds to `clock` all that the active lanes did and know. The caller has advanced the tick."""
        self.state.group.has_clocks = True
        subgroup = _key(Key.SUBGROUP_KEY, self.state.lane_number(0))
        barrier = self.state.barrier_ticks(Scope.SUBGROUP)
        clock = self._join(clock, self._raise(self._active_lanes(), subgroup, barrier[space]))
        for k in range(self.state.count):
            clock = self._join(clock, self.known(self.state.active[k], space))
        return clock

    def learn(self, lane: int, space: int, clock: int) -> None:
        view = self._view(lane, space)
        view[View.KNOWN] = self._join(view[View.KNOWN], clock)

    def _share(self, scope: int, space: int, source: int, sink: int, clock: int) -> None:
        """Joins one clock of every lane at the barrier into another of each."""
        is_group: bool = scope == Scope.WORKGROUP
        count = self.state.group_size if is_group else self.state.count
        before: int = 0
        for k in range(count):
            own = self._view(k - self.state.first_lane if is_group else self.state.active[k], space)[source]
            if own != before:
                before, clock = own, self._join(clock, own)
        before, after = 0, clock
        if clock:
            for k in range(count):
                view = self._view(k - self.state.first_lane if is_group else self.state.active[k], space)
                if source != sink and view[sink] != before:
                    before, after = view[sink], self._join(view[sink], clock)
                view[sink] = after

    def _active_lanes(self) -> int:
        clock: int = 0
        self.fresh = self.nodes.count
        for k in range(self.state.count):
            lane = self.state.lane_number(self.state.active[k])
            clock = self._raise(clock, _key(Key.LANE_KEY, lane), self.state.group.tick)
        return clock

    def _view(self, lane: int, space: int) -> pointer[u32]:
        views = cast(pointer[u32], self.state.frame + self.state.views_at)
        return views + ((self.state.first_lane + lane) * SPACES + space) * VIEW_SIZE

    def _sequence(self, word: u64) -> u64:
        if not self.sequences.get(word):
            self.sequence_count += 1
            self.sequences.put(word, self.sequence_count)
        return self.sequences.get(word)

    def _channel(self, sequence: u64, scope: int, space: int) -> u64:
        instance = self.state.lane_number(0) if scope == Scope.SUBGROUP else self.state.group_base
        if self.state.setup.has_cluster_scope:
            group = self.state.group if scope == Scope.SUBGROUP else self.state.peer(0)
            instance = group.number * self.state.group_size
        return sequence << 32 | (0 if scope == Scope.DEVICE else instance) << 4 | scope << 2 | space

    def _acquire(self, view: pointer[u32], clock: int) -> None:
        joined = self._join(view[View.KNOWN], clock)
        if joined != view[View.KNOWN]:
            view[View.KNOWN], view[View.NEXT_CHAIN] = joined, self._node(clock)[TrieNode.TIP]

    def _release(self, lane: int, space: int) -> int:
        """Gives the lane's clock with a new release in it. The caller advances the tick."""
        state, view = self.state, self._view(lane, space)
        state.group.has_clocks = True
        self.fresh = self.nodes.count
        clock: int = view[View.KNOWN]
        clock = self._raise(clock, _key(Key.GROUP_KEY, state.group_base), state.barrier_ticks(Scope.WORKGROUP)[space])
        clock = self._raise(
            clock, _key(Key.SUBGROUP_KEY, state.lane_number(0)), state.barrier_ticks(Scope.SUBGROUP)[space]
        )

        chain: int = view[View.NEXT_CHAIN]
        if (
            not chain
            or self._lookup(clock, _key(Key.CHAIN_KEY, chain)) < cast(pointer[i64], self.chain_lengths.data)[chain]
        ):
            chain = self.chain_lengths.add()
        length = cast(pointer[i64], self.chain_lengths.data) + chain
        length[0] += 1
        clock = self._raise(clock, _key(Key.CHAIN_KEY, chain), length[0])
        self._node(clock)[TrieNode.TIP] = chain
        self._log_release(state.lane_number(lane), space, chain, length[0])
        view[View.KNOWN], view[View.NEXT_CHAIN] = clock, chain
        return clock

    def _log_release(self, lane: int, space: int, chain: int, place: int) -> None:
        """Each lane's releases form a list with Myers's skip links, which `_first_release` searches in log time."""
        key = _key(space + 1, lane)
        index = self.releases.add()
        log = cast(pointer[Release], self.releases.data)
        previous = cast(i64, self.latest_releases.get(key))
        skip = log[previous].skip
        evenly_spaced: bool = log[previous].depth - log[skip].depth == log[skip].depth - log[log[skip].skip].depth
        release = log + index
        release.tick = self.state.group.tick
        release.chain = chain
        release.place = place
        release.previous, release.depth = previous, log[previous].depth + 1
        release.skip = log[skip].skip if evenly_spaced else previous
        self.latest_releases.put(key, index)

    def _first_release(self, lane: int, space: int, tick: int) -> pointer[Release]:
        log = cast(pointer[Release], self.releases.data)
        release = log + self.latest_releases.get(_key(space + 1, lane))
        if release.tick < tick:
            return NULL
        while log[release.previous].tick >= tick:
            release = log + (release.skip if log[release.skip].tick >= tick else release.previous)
        return release

    # A key's digits, in bijective base 4, are its path from the root; so small keys are near it.

    def _node(self, index: int) -> pointer[u32]:
        return cast(pointer[u32], self.nodes.data) + index * TrieNode.NODE_SIZE

    def _lookup(self, node: int, key: int) -> int:
        while node and key:
            node, key = self._node(node)[(key - 1) & 3], (key - 1) >> 2
        return self._node(node)[TrieNode.VALUE]

    def _raise(self, node: int, key: int, value: int) -> int:
        if self._lookup(node, key) >= value:
            return node
        root = node = self._own(node)
        while key:
            child = self._own(self._node(node)[(key - 1) & 3])
            self._node(node)[(key - 1) & 3] = child
            node, key = child, (key - 1) >> 2
        self._node(node)[TrieNode.VALUE] = value
        return root

    def _own(self, node: int) -> int:
        return node if node >= self.fresh else self._copy(node)

    def _copy(self, node: int) -> int:
        copy = self.nodes.add()
        for field in range(TrieNode.NODE_SIZE):
            self._node(copy)[field] = self._node(node)[field]
        return copy

    def _join(self, first: int, second: int) -> int:
        """Gives one of the two, if it holds all of the other."""
        if first == second or not first or not second:
            return first or second
        both = cast(u64, first) << 32 | second
        known = self.joins + 2 * ((both * cast(u64, 0x1E3779B97F4A7C15) >> 40) % REMEMBERED_JOINS)
        if known[0] != both:
            joined = self._join_anew(first, second)
            known[0], known[1] = both, joined
        return known[1]

    def _join_anew(self, first: int, second: int) -> int:
        self.state.steps += 8
        a = self._join(self._node(first)[0], self._node(second)[0])
        b = self._join(self._node(first)[1], self._node(second)[1])
        c = self._join(self._node(first)[2], self._node(second)[2])
        d = self._join(self._node(first)[3], self._node(second)[3])
        value = max(self._node(first)[TrieNode.VALUE], self._node(second)[TrieNode.VALUE])
        if _holds(self._node(second), a, b, c, d, value):
            return second
        if _holds(self._node(first), a, b, c, d, value):
            return first
        joined = self._copy(second)
        node = self._node(joined)
        node[0] = a
        node[1] = b
        node[2] = c
        node[3] = d
        node[TrieNode.VALUE] = value
        return joined


def _holds(node: pointer[u32], a: int, b: int, c: int, d: int, value: int) -> bool:
    return node[0] == a and node[1] == b and node[2] == c and node[3] == d and node[TrieNode.VALUE] == value


def _key(kind: int, number: int) -> int:
    return 4 * number + kind
