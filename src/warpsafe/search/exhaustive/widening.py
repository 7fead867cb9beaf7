"""Covers the executions that the language allows, and that the narrow graph of a launch lacks.

The narrow graph has only executions that are allowed, so its failures are real. It lacks those in which a write
overtakes an earlier access, a load goes back further than it remembers, or sequentially consistent operations take an
order other than the one in which they ran. Where none of these can matter, it is the whole proof.

Otherwise a wide graph is explored, which has every allowed execution and some others, also of loops and barriers. If
that has no failure, the launch is proved. If it has one, the axioms decide, as far as they can.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from warpsafe.engine.records import Incident
from warpsafe.ir import Language, Op, Order, Scope
from warpsafe.search.assumed import assumption_of
from warpsafe.search.axioms import model_of
from warpsafe.search.axioms.executions import MOST_ACTS, UnboundedError
from warpsafe.search.axioms.vulkan import Vulkan
from warpsafe.search.exhaustive.graph import Counterexample, Judge, StateGraph, kind_of
from warpsafe.search.exhaustive.overtaking import can_matter, unordered_spaces
from warpsafe.search.exhaustive.reordering import AxiomsAnswer, ask_axioms
from warpsafe.search.exhaustive.space.history import MOST_VALUES
from warpsafe.search.exhaustive.space.views import MOST_DELAYED, Lag, Slack, is_sequential_fence

DEPTHS = (2, MOST_VALUES - 2)  # the first is enough for most kernels, and has far fewer states
STEPS_PER_CHECK = 20_000_000  # of the axioms, which get a small share: most large kernels are beyond them anyway
FIRST_SHARE, AXIOMS_FIRST_SHARE = 100, 4  # each first gets one part in so many of its budget
OVERTAKING = "writes that overtake earlier accesses"


class Widening(NamedTuple):
    """With none of these, the narrow graph had it all."""

    graph: StateGraph | None = None  # complete, and with every execution
    failure: Counterexample | None = None
    gap: str = ""  # a clause
    overtakes: bool = False  # the failure or gap may be due to an overtaking write


class Widener:
    def __init__(self, narrow: StateGraph, language: Language, budget: int, advance: Callable[[int], None]) -> None:
        self.narrow, self.language, self.budget, self.advance = narrow, language, budget, advance
        self.world, self.contention = narrow.world, narrow.contention
        self.judge = Judge(self._is_news, narrow.judge.complaint)
        self._has_total_order = model_of(language) is not Vulkan  # of sequentially consistent operations
        self._fences = [site for site in self.world.sites if is_sequential_fence(site)]
        self._signals = [self.world.sites[site] for site in self.contention.raced_sites()]

    def widen(self) -> Widening:
        if self.narrow.model.lag is not Lag.OTHER_LANES or self._is_sequentially_consistent():
            return Widening()
        overtakes = can_matter(self.narrow)
        if not (missing := OVERTAKING if overtakes else self._missing()):
            return Widening(gap=self._unmodelled(self.narrow))
        wide = self._explore(self.budget // FIRST_SHARE, holds_updates=False)
        if not (wide.is_complete or wide.failure):
            with suppress(UnboundedError):  # for a short kernel, the axioms are quicker
                failure, always_ends = self._ask_axioms(self.budget // STEPS_PER_CHECK // AXIOMS_FIRST_SHARE)
                if failure or always_ends:
                    return Widening(
                        failure=failure, gap=self._unmodelled(self.narrow), overtakes=overtakes and bool(failure)
                    )
            wide = self._explore(self.budget, holds_updates=False)
        if wide.is_complete:
            return Widening(wide, gap=self._unmodelled(wide))
        try:
            failure, always_ends = self._ask_axioms(self.budget // STEPS_PER_CHECK)
            if failure:
                return Widening(failure=failure, overtakes=overtakes)
        except UnboundedError as error:
            reason = f"they may change the result, but {error}" if wide.failure else "the budget ran out"
            return Widening(gap=f"the search left out {missing}: {reason}", overtakes=overtakes)
        if always_ends:
            return Widening(gap=self._unmodelled(wide))
        # The axioms say nothing of hangs.
        slack, accepting = Slack(DEPTHS[-1], self._is_fence_order_exact()), Judge(lambda _: False)
        wide = self.narrow.widened(slack, accepting).explore(self._room(self.budget), self.advance)
        if not wide.is_complete:
            return Widening(gap=f"the search left out {missing}: the budget ran out")
        return Widening(wide, gap=self._unmodelled(wide))

    def on_hardware(self) -> StateGraph | None:
        """The wide graph, if it has no failure once read-modify-writes keep the order that devices give them."""
        wide = self._explore(self.budget, holds_updates=True)
        return wide if wide.is_complete and not self._unmodelled(wide) else None

    def _explore(self, budget: int, *, holds_updates: bool) -> StateGraph:
        for depth in DEPTHS:
            slack = Slack(depth, self._is_fence_order_exact(), holds_updates)
            wide = self.narrow.widened(slack, self.judge).explore(self._room(budget), self.advance)
            if not (wide.failure and any(each.has_merged for each in wide.moves.views.histories)):
                break
        return wide

    def _ask_axioms(self, checks: int) -> AxiomsAnswer:
        if len(self.narrow.events_to(len(self.narrow.states) - 1)) > MOST_ACTS:
            raise UnboundedError("the kernel is too long for the language's axioms to say")
        return ask_axioms(self.narrow, self.judge, self.language, checks)

    def _room(self, budget: int) -> int:
        return self.world.stepper.steps + budget

    def _is_news(self, incidents: tuple[Incident, ...]) -> bool:
        faults = (each for each in incidents if not assumption_of(self.world.program, each))
        return any(kind_of(each) not in self.narrow.warnings for each in faults)

    def _missing(self) -> str:
        """What the narrow graph lacks, besides overtaking."""
        if any(each.has_forgotten for each in self.narrow.moves.views.histories):
            return f"reads that are more than {MOST_VALUES - 1} writes behind"
        is_sequenced = any(site.order & Order.SEQUENTIAL for site in self.world.sites if site.op != Op.FENCE)
        if self.contention.found.loaded and (is_sequenced or (self._fences and not self._is_fence_order_exact())):
            return "other orders of its sequentially consistent operations"
        return ""

    def _is_sequentially_consistent(self) -> bool:
        """Whether the language promises that of every contended access."""
        return (
            self._has_total_order
            and not (unordered_spaces(self.world) or self.contention.mixes_sizes())
            and all(
                site.order & Order.SEQUENTIAL
                and site.scope == Scope.DEVICE
                and (site.op != Op.CAS or site.failure_order & Order.SEQUENTIAL)
                for site in self._signals
                if site.atomic or site.op == Op.LOAD
            )
        )

    def _is_fence_order_exact(self) -> bool:
        """Between two lanes, a fence that runs after it has heard of another also comes after it in their order.

        A third lane could carry the news with relaxed accesses, which order nothing.
        """
        lanes, found = sorted(self.contention.contenders()), self.contention.found
        if len(lanes) != 2 or not self._has_total_order:
            return False
        spaces = {word.space for word in found.loaded | found.replaced}
        return len({site.scope for site in self._fences}) == 1 and all(
            site.scope >= self.world.distance(*lanes) and all(site.spaces & space for space in spaces)
            for site in self._fences
        )

    def _unmodelled(self, graph: StateGraph) -> str:
        if self.contention.mixes_sizes():
            return "the search left out old values of a word that atomics of different sizes contend for"
        if any(each.offers_unwritten for each in graph.moves.views.histories):
            return "the search left out an atomic read of shared memory that misses the word's first write"
        if graph.moves.delays and graph.moves.delays.has_overflowed:
            return f"the search left out writes that overtake more than {MOST_DELAYED} accesses of their lane"
        return ""
