"""Runs one large launch on several threads, with the result that one thread would have.

Once a schedule's hostile spell is over, workgroups run one after another. So each thread can take a range of the groups
that are left, with a shadow of its own, and all can work on the same buffers. The threads' footprints then show whether
one wrote a cell that another used. If none did, each saw just what it would have seen after the ones before it, and no
race lies between two of them. If one did, or if a thread does not finish, the result is thrown away.

The one exception is a buffer of counters, which is only updated by atomics that commute, and whose old values nobody
uses. Each thread has its own copy of such a buffer, and the copies are combined at the end.

Nothing is missed, but a launch whose groups wait for each other, or meet in any other way, gains nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from warpsafe.engine.machine import CHUNK_STEPS, Ending, Machine, Policy
from warpsafe.engine.program import Program, Table
from warpsafe.engine.records import Choice, Rules, Site, Spread, Stop
from warpsafe.ir import Op, Space, Variable
from warpsafe.launch import Launch
from warpsafe.launch.memory import Bytes

FEWEST_SHARED_STEPS = 2 * CHUNK_STEPS  # less work is done before the threads are under way
CALM = Policy({}, allowance=0)


class Combiner(NamedTuple):
    """How two copies of a buffer of counters are combined."""

    combine: np.ufunc
    kind: str  # of NumPy's integers
    size: int = 0

    @property
    def starts_at_zero(self) -> bool:
        """Otherwise it does no harm to count the first values twice."""
        return self.combine in (np.add, np.bitwise_xor)

    def merge(self, total: Bytes, part: Bytes) -> None:
        whole = len(total) // self.size * self.size
        totals, parts = (each[:whole].view(f"{self.kind}{self.size}") for each in (total, part))
        self.combine(totals, parts, out=totals)


COUNTERS: dict[int, Combiner] = {
    Op.ADD: Combiner(np.add, "u"),
    Op.SUB: Combiner(np.add, "u"),
    Op.XOR: Combiner(np.bitwise_xor, "u"),
    Op.AND: Combiner(np.bitwise_and, "u"),
    Op.OR: Combiner(np.bitwise_or, "u"),
    Op.UMIN: Combiner(np.minimum, "u"),
    Op.UMAX: Combiner(np.maximum, "u"),
    Op.SMIN: Combiner(np.minimum, "i"),
    Op.SMAX: Combiner(np.maximum, "i"),
}


class InterferenceError(Exception):
    """The threads' result is not that of one thread. The launch must run again, on a plain `Machine`."""


def suits_threads(program: Program) -> bool:
    """Whether a group's run depends on the earlier groups only through accesses that footprints follow."""
    if program.has_spins or program.synchronizes or any(usage.has_copies for usage in program.usages):
        return False
    loads = (site for sites in _outputs(program).values() for site in sites if site.op == Op.LOAD)
    return all(site.used or site.unchecked for site in loads)


def can_use_threads(program: Program, launch: Launch, rules: Rules, policy: Policy) -> bool:
    has_lasting_choices = rules.stale_plain or rules.starves_groups or rules.starves_subgroups
    if has_lasting_choices or rules.starts_in_any_order or Choice.SUSPEND_GROUP in policy.odds:
        return False
    return prod(launch.cluster_size) == 1 and suits_threads(program) and all(map(launch.binding_of, _outputs(program)))


class ThreadedMachine(Machine):
    """For a run that `can_use_threads`. This machine takes the first range of groups, and its helpers the others."""

    def __init__(
        self, program: Program, launch: Launch, width: int, rules: Rules, policy: Policy, threads: int
    ) -> None:
        super().__init__(program, launch, width, rules, policy)
        self._threads = threads
        self._new_helper = partial(Machine, program, width=width, rules=rules, policy=CALM)
        self._helpers: list[Machine] = []
        self._addresses = addresses = self._tables.regions.allocations  # a null pointer has none
        self._counters = {variable: counter for variable, counter in _counters(program) if variable in addresses}
        self._followed = [each for each in _outputs(program) if each in addresses and each not in self._counters]
        self._all_footprints = [self.follow_footprints(self._followed)]
        self._finished_lanes = [0] * threads
        self._is_abandoned = False

    def incident_table(self) -> Table:
        keys = set(self.incident_keys())
        tables = [super().incident_table()]
        for helper in self._helpers:
            tables.append(helper.incident_table()[[key not in keys for key in helper.incident_keys()]])
            keys.update(helper.incident_keys())
        return np.concatenate(tables)

    def reached_sites(self) -> dict[int, int]:
        """`Spread.TRIPS` may be set where one thread would leave it out, since that watches only a few lanes."""
        reached = super().reached_sites()
        for helper in self._helpers:
            for site, spread in helper.reached_sites().items():
                reached[site] = reached[site] | spread | Spread.LANES | Spread.GROUPS if site in reached else spread
        return dict(sorted(reached.items()))

    def overruns(self) -> dict[Variable, int]:
        overruns = super().overruns()
        for helper in self._helpers:
            overruns |= {each: max(size, overruns.get(each, 0)) for each, size in helper.overruns().items()}
        return overruns

    def _run_chunk(self, last: int, advance: Callable[[Ending], None] | None) -> Ending:
        ending = super()._run_chunk(last, advance)
        if self._helpers or ending.stop != Stop.PAUSED or ending.is_hostile or ending.steps >= last:
            return ending
        groups, unstarted = prod(self.launch.groups), ending.unstarted_groups
        if unstarted < 2 or ending.steps * unstarted // (groups - unstarted) < FEWEST_SHARED_STEPS:
            return ending
        self._divide(range(groups - unstarted, groups))
        return self._run_all(last, advance)

    def _divide(self, groups: range) -> None:
        memory, count = dict(self.memory()), min(self._threads, len(groups))
        for variable, counter in self._counters.items():
            if counter.starts_at_zero:
                memory[self._addresses[variable]] = np.zeros_like(memory[self._addresses[variable]])
        launch = replace(self.launch, memory=memory)
        self._helpers = [self._new_helper(launch, in_place=self._followed) for _ in range(count - 1)]
        self._all_footprints += [helper.follow_footprints(self._followed) for helper in self._helpers]
        cuts = (groups.start + len(groups) * index // count for index in range(count + 1))
        for machine, (start, stop) in zip((self, *self._helpers), pairwise(cuts), strict=True):
            machine.confine(range(start, stop))

    def _run_all(self, last: int, advance: Callable[[Ending], None] | None) -> Ending:
        steps_left = last - self.steps
        with ThreadPoolExecutor(len(self._helpers)) as pool:
            try:
                runs = [pool.submit(self._run_helper, index, steps_left) for index in range(len(self._helpers))]
                own = self._run_own_range(steps_left, advance)
                endings = [own, *(run.result() for run in runs)]
            finally:
                self._is_abandoned = True  # also on Ctrl-C, which only this thread sees
        self.steps = sum(each.steps for each in endings)
        if self.steps >= last:
            raise InterferenceError
        self._require_apart()
        for helper in self._helpers:
            for variable, counter in self._counters.items():
                address = self._addresses[variable]
                counter.merge(self.memory()[address], helper.memory()[address])
        return own._replace(steps=self.steps, finished_lanes=sum(each.finished_lanes for each in endings))

    def _run_own_range(self, steps: int, advance: Callable[[Ending], None] | None) -> Ending:
        next_look = 0

        def look(ending: Ending) -> None:
            nonlocal next_look
            self._note_progress(0, ending)
            if ending.steps >= next_look:  # to give up early; footprints only grow, so the others need not pause
                self._require_apart()
                next_look = 2 * ending.steps
            if advance:
                advance(ending._replace(finished_lanes=sum(self._finished_lanes)))

        return self._finished(self.run(steps, look))

    def _run_helper(self, index: int, steps: int) -> Ending:
        return self._finished(self._helpers[index].run(steps, partial(self._note_progress, 1 + index)))

    def _note_progress(self, thread: int, ending: Ending) -> None:
        if self._is_abandoned:
            raise InterferenceError
        self._finished_lanes[thread] = ending.finished_lanes

    def _finished(self, ending: Ending) -> Ending:
        if ending.stop != Stop.FINISHED:
            self._is_abandoned = True
            raise InterferenceError
        return ending

    def _require_apart(self) -> None:
        for index, footprints in enumerate(self._all_footprints):
            if any(map(footprints.conflicts_with, self._all_footprints[:index])):
                raise InterferenceError


def _outputs(program: Program) -> dict[Variable, list[Site]]:
    """The accesses to each variable that is written, and that all groups share."""
    written = {usage.variable for usage in program.usages if usage.is_written}
    outputs: defaultdict[Variable, list[Site]] = defaultdict(list)
    for instruction, row in zip(program.sites, program.site_table.tolist(), strict=True):
        for variable in program.traffic.accesses.get(instruction, ()):
            if variable in written and variable.space not in (Space.SHARED, Space.PRIVATE):
                outputs[variable].append(Site(*row))
    return outputs


def _counters(program: Program) -> Iterator[tuple[Variable, Combiner]]:
    coherent = {usage.variable for usage in program.usages if usage.is_coherent}
    for variable, sites in _outputs(program).items():
        counter, *others = set(map(_counter_of, sites))
        if counter and not others and variable in coherent:
            yield variable, counter


def _counter_of(site: Site) -> Combiner | None:
    is_blind_update = site.op == Op.UPDATE and site.atomic and not site.used and site.align >= site.size
    return COUNTERS[site.combine]._replace(size=site.size) if is_blind_update and site.combine in COUNTERS else None
