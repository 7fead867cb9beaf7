"""Scoped happens-before in a form that states can be compared by: for each holder, the set of facts that it knows.

These are the rules of `engine/core/clocks.py`, with sets in place of vector clocks. No clock counts up, so a spin loop
comes back to the same state. A holder is an index into `SharedState.known`, and is one of these:

- a plane of a lane: what it knows; for each scope, what its next acquire fence would take (pending); and for each
  scope, what its last release fence saved;
- a channel: what was published with one value of a contended cell, for one subgroup, one group or the device;
- what a lane has itself released through a cell, for the leniency `STORE_AFTER_RELEASE`;
- a counted barrier, or the order of sequentially consistent operations.

Every rule lets facts flow from some holders to others. Which ones is worked out once for each site and lane.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from warpsafe.classes import dataclass
from warpsafe.engine.records import Site
from warpsafe.engine.stepper import COUNTED_BARRIERS
from warpsafe.ir import Leniency, Op, Order, Scope
from warpsafe.ir.ops import COUNTED
from warpsafe.search.exhaustive.space.facts import EVERY_SPACE, FLOORS, FactTable
from warpsafe.search.exhaustive.space.shared_state import SharedState
from warpsafe.search.world import World

ACQUIRE, RELEASE, SEQUENTIAL = map(int, (Order.ACQUIRE, Order.RELEASE, Order.SEQUENTIAL))
TOTAL_ORDER = 0  # the holder for sequentially consistent operations

Effect = Callable[[SharedState], None]


@dataclass(eq=False, slots=True)
class FactFlow:
    """Each target learns what any source knows of these spaces."""

    sources: list[int]
    targets: list[int]
    spaces: int


@dataclass(eq=False, slots=True)
class Route:
    """The holders between which one lane's atomic on one cell moves facts, at one scope."""

    channel: int  # of the newest value
    pending: int
    saved: int
    own_releases: int  # 0 unless the leniency applies


class Knowledge:
    def __init__(self, world: World, values_kept: Mapping[int, int], *, is_lenient: bool) -> None:
        """`values_kept` says for each contended cell how many of its values a lane can choose from."""
        self.world, self.facts = world, FactTable(world)
        self.scopes = range(world.program.narrowest_scope, Scope.DEVICE + 1)
        self.planes = 1 + 2 * len(self.scopes)
        self.has_fences = any(
            (site.op == Op.FENCE and site.order & ACQUIRE) or site.leniencies & Leniency.VOLATILE_HAND_OVER
            for site in world.sites
        )
        self._has_image_fences = any(site.needs_own_fence and site.meets_read_cache for site in world.sites)
        instances = dict.fromkeys(_instance(home, scope) for scope in self.scopes for home in world.homes)
        self._instances = {instance: index for index, instance in enumerate(instances)}
        self.channel_count = len(instances)  # of one value

        self._holder_count = TOTAL_ORDER + 1
        has_counted_barriers = any(site.op in COUNTED for site in world.sites)
        self._barriers = self._reserve(world.group_count * COUNTED_BARRIERS * has_counted_barriers)
        self._channels = {cell: self._reserve(count * self.channel_count) for cell, count in values_kept.items()}
        is_lenient = is_lenient and any(site.leniencies & Leniency.STORE_AFTER_RELEASE for site in world.sites)
        self._own_releases = {
            cell: [self._reserve(len(self.scopes)) for _ in range(world.lane_count)]
            for cell in (values_kept if is_lenient else ())
        }
        self._first_lane = self._holder_count  # lanes come last, so that agents can follow them

    def holder(self, lane: int) -> int:
        """What the lane knows. Its other planes follow."""
        return self._first_lane + lane * self.planes

    def pending_plane(self, scope: int) -> int:
        return 1 + scope - self.scopes.start

    def saved_plane(self, scope: int) -> int:
        return self.pending_plane(scope) + len(self.scopes)

    def channels(self, cell: int) -> range:
        """Those of its newest value, then those of each older one."""
        return self._channels.get(cell, range(0))

    def routes(self, lane: int, cell: int, site: Site) -> tuple[Route, ...]:
        if cell not in self._channels:
            return ()
        holder, home = self.holder(lane), self.world.homes[lane % self.world.lane_count]
        is_lenient = cell in self._own_releases and site.leniencies & Leniency.STORE_AFTER_RELEASE
        return tuple(
            Route(
                self._channels[cell][self._instances[_instance(home, scope)]],
                holder + self.pending_plane(scope),
                holder + self.saved_plane(scope),
                self._own_releases[cell][lane][index] if is_lenient else 0,
            )
            for index, scope in enumerate(self._up_to(site.scope))
        )

    def others_releases(self, lane: int, cell: int) -> list[int]:
        """A store empties these, since it parts the other lanes' releases of the word from their later stores."""
        by_lane = enumerate(self._own_releases.get(cell, ()))
        return [holder for other, holders in by_lane if other != lane for holder in holders]

    def observe(self, known: list[int], holder: int, routes: tuple[Route, ...], age: int, acquired: int) -> None:
        """An atomic read takes up what was published with the value: at once, or at a later acquire fence."""
        route: Route
        for route in routes:
            if published := known[route.channel + age * self.channel_count]:
                if self.has_fences:
                    known[route.pending] |= published
                if acquired:
                    known[holder] |= published & self.facts.in_spaces[acquired]

    def publish(self, known: list[int], holder: int, routes: tuple[Route, ...], age: int, released: int) -> None:
        """An atomic write carries what its own release covers, and what its lane's last release fence saved."""
        own = known[holder] & self.facts.in_spaces[released]
        route: Route
        for route in routes:
            if route.own_releases:
                known[route.own_releases] |= own
                known[route.channel] |= known[route.own_releases]
            known[route.channel + age * self.channel_count] |= own | known[route.saved]

    def news(self, known: list[int], holder: int, routes: tuple[Route, ...], age: int, released: int) -> int:
        """The facts that `publish` would add to the value of that age."""
        own, found = known[holder] & self.facts.in_spaces[released], 0
        route: Route
        for route in routes:
            found |= (own | known[route.saved]) & ~known[route.channel + age * self.channel_count]
        return found

    def fence(self, lanes: Iterable[int], site: Site) -> list[FactFlow]:
        flows = []
        for holder in map(self.holder, lanes):
            if site.order & ACQUIRE:
                pending = [holder + self.pending_plane(scope) for scope in self._up_to(site.scope)]
                flows.append(FactFlow(pending, [holder], site.spaces))
            if site.order & RELEASE:
                saved = [holder + self.saved_plane(scope) for scope in self._up_to(site.scope)]
                flows.append(FactFlow([holder], saved, site.spaces))
        return flows

    def sequence(self, lanes: Iterable[int]) -> list[FactFlow]:
        """Sequentially consistent operations hand on their floors, in the order in which they run."""
        holders = [TOTAL_ORDER, *map(self.holder, lanes)]
        return [FactFlow(holders, holders, FLOORS)]

    def meet(self, lanes: Sequence[int], site: Site) -> list[FactFlow]:
        def plane(index: int) -> list[int]:
            return [self.holder(lane) + index for lane in lanes]

        scope = Scope.WORKGROUP if site.op == Op.BARRIER else Scope.SUBGROUP
        fenced, other_spaces = max(scope, self.scopes.start), EVERY_SPACE & ~site.spaces
        flows = [FactFlow(plane(0), plane(0), site.spaces)]
        if site.leniencies & Leniency.FENCE_BEFORE_BARRIER:
            flows.append(FactFlow(plane(self.saved_plane(fenced)), plane(0), other_spaces))
        elif site.leniencies & Leniency.FENCES_AROUND_BARRIER:
            flows.append(FactFlow(plane(self.saved_plane(fenced)), plane(self.pending_plane(fenced)), other_spaces))
        if site.leniencies & Leniency.FENCE_ACROSS_BARRIER:
            for wider in (each for each in self.scopes if each > scope):
                for holders in (plane(self.pending_plane(wider)), plane(self.saved_plane(wider))):
                    flows.append(FactFlow(holders, holders, EVERY_SPACE))
        return flows

    def arrive(self, lanes: Iterable[int], group: int, number: int, spaces: int) -> Effect:
        return self.effect([FactFlow(list(map(self.holder, lanes)), [self._barrier(group, number)], spaces)])

    def depart(self, lanes: Iterable[int], group: int, number: int) -> Effect:
        barrier = self._barrier(group, number)
        flows = [FactFlow([barrier], list(map(self.holder, lanes)), EVERY_SPACE)]

        def hand_out(memory: SharedState) -> None:
            self.let_flow(flows, memory)
            memory.known[barrier] = 0

        return hand_out

    def fence_images(self, lanes: Iterable[int], spaces: int) -> list[Effect]:
        """After a fence or barrier for images, a lane may read what it has stored there."""

        def forget_stores(memory: SharedState) -> None:
            for lane in lanes:
                memory.facts &= ~(self.facts.unfenced & self.facts.in_spaces[spaces] & self.facts.accesses_by[lane])

        return [forget_stores] if self._has_image_fences else []

    def effect(self, flows: list[FactFlow]) -> Effect:
        return partial(self.let_flow, flows)

    def let_flow(self, flows: list[FactFlow], memory: SharedState) -> None:
        known, in_spaces = memory.known, self.facts.in_spaces
        flow: FactFlow
        for flow in flows:
            facts = 0
            for source in flow.sources:
                facts |= known[source]
            if facts:
                facts &= in_spaces[flow.spaces]
                for target in flow.targets:
                    known[target] |= facts

    def are_alike(self, memory: SharedState, first: int, second: int) -> bool:
        """Whether the shared state would stay the same if the two lanes changed places."""
        known, one, other = memory.known, self.holder(first), self.holder(second)
        if known[one : one + self.planes] != known[other : other + self.planes]:
            return False
        for by_lane in self._own_releases.values():
            for holder in (*by_lane[first], *by_lane[second]):
                if known[holder]:
                    return False
        return not memory.facts & (self.facts.accesses_by[first] | self.facts.accesses_by[second])

    def _up_to(self, scope: int) -> range:
        return range(self.scopes.start, scope + 1)

    def _barrier(self, group: int, number: int) -> int:
        return self._barriers[group * COUNTED_BARRIERS + number % COUNTED_BARRIERS]

    def _reserve(self, count: int) -> range:
        self._holder_count += count
        return range(self._holder_count - count, self._holder_count)


def _instance(home: tuple[int, int], scope: int) -> tuple[int, ...]:
    """Which subgroup or group of that scope a lane is in. There is one device."""
    return home[: Scope.DEVICE - scope]
