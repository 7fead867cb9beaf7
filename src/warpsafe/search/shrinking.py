"""Makes a fault small: fewer workgroups, fewer lanes in each, fewer hostile choices.

As in Hypothesis, a smaller scenario is kept only if it shows the same fault. The search is greedy and has a budget, so
its result is small, but may not be the smallest.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from warpsafe.ir import Dim3
from warpsafe.judge import Cause, Fault, Kind
from warpsafe.search.runs import Run, Runner
from warpsafe.search.scenario import Scenario

SPARE_STEPS = 20_000_000


class Shrinker:
    def __init__(self, runner: Runner, run: Run, key: object) -> None:
        self.runner, self.best, self.key = runner, run, key
        self.original = run.occurrences[key].fault
        self.kinds = run.error_kinds
        self.steps_left = SPARE_STEPS + run.cost
        self.needs_several_groups = False

    def shrink(self) -> Run:
        if self.original.cause is not Cause.EXPECTATION:
            self._fewer_groups()
        # With fewer lanes a kernel may read what the absent ones would have written, which is no fault of its own.
        if self.original.kind in (Kind.HANG, Kind.DATA_RACE) and not self.runner.kernel.group_size:
            self._fewer_lanes()
        self._calmer()
        return self.best

    def _fewer_groups(self) -> None:
        if prod(self.best.scenario.groups) > prod(self.runner.launch.cluster_size) and not self._accept(
            replace(self.best.scenario, groups=(1, 1, 1))
        ):
            self.needs_several_groups = True
            for axis in (2, 1, 0):
                scenario = self.best.scenario
                self._accept_first(replace(scenario, groups=groups) for groups in _smaller(scenario.groups, axis))

    def _fewer_lanes(self) -> None:
        for axis in (2, 1, 0):
            scenario = self.best.scenario
            self._accept_first(replace(scenario, group_size=size) for size in _smaller(scenario.group_size, axis))

    def _calmer(self) -> None:
        scenario, allowance = self.best.scenario, 0
        while allowance < self.best.ending.hostile_answers and not self._accept(replace(scenario, allowance=allowance)):
            allowance = 4 * allowance or 2

    def _accept_first(self, scenarios: Iterator[Scenario]) -> None:
        for scenario in scenarios:
            if self._accept(scenario):
                return

    def _accept(self, scenario: Scenario) -> bool:
        """Keeps the scenario as the best if it shows the same fault, and no new kind of error."""
        if self.steps_left <= 0:
            return False
        scenario = replace(scenario, groups=self.runner.launch.in_whole_clusters(scenario.groups))
        run = self.runner.run(scenario, budget=self.steps_left)
        self.steps_left -= run.cost
        found = run.occurrences.get(self.key)
        if found and _nature(found.fault) == _nature(self.original) and run.error_kinds <= self.kinds:
            self.best = run
        return self.best is run


def _nature(fault: Fault) -> object:
    """A smaller frame deals the inputs to other pixels, so a fault on one pixel could come back as one between two."""
    pixels = {mark.lane.fragment[:2] for mark in fault.marks[:2] if mark.lane and mark.lane.fragment}
    return fault.cause, fault.is_error, fault.premises, len(pixels) == 1


def _smaller(sizes: Dim3, axis: int) -> Iterator[Dim3]:
    size = 1
    while size < sizes[axis]:
        x, y, z = (size if each == axis else sizes[each] for each in range(3))
        yield x, y, z
        size = size + 1 if size < 4 else 2 * size
