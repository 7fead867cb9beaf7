"""Warns of output that depends on what a device is free to choose, such as the subgroup size.

It compares the buffers that two scenarios leave. It misses a difference that this launch's data does not bring out, and
one in an output whose order varies anyway. With an expectation, most comparisons are left to that.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpsafe.judge import Cause, Fault, Kind, Mark, Role
from warpsafe.search.forms import Form
from warpsafe.search.profile import profile_of
from warpsafe.search.runs import Runner
from warpsafe.search.scenario import Scenario
from warpsafe.search.schedules import FAIR, LANE_AHEAD, LAST_LANE_AHEAD, REVERSED, STEP_BY_STEP

COMMON_WIDTH = 32
Arrays = dict[str, NDArray[Any]]


class Differences:
    def __init__(self, runner: Runner, *, compares_sizes: bool) -> None:
        self.runner = runner
        self.profile = profile_of(runner.kernel, runner.launch)
        self.compares_sizes = compares_sizes and self.profile.sees_subgroups
        self._references: dict[Scenario, Arrays] = {}
        self._faults: dict[Scenario, Fault | None] = {}

    def of(self, scenario: Scenario) -> Fault | None:
        """The warning, if this scenario is one to compare and its output differs from the usual one."""
        if scenario not in self._faults:
            self._faults[scenario] = next(self._compare(scenario), None)
        return self._faults[scenario]

    def _compare(self, scenario: Scenario) -> Iterator[Fault]:
        rules = replace(scenario.rules, independent=False, fails_spuriously=False, strided=False, half_full=False)
        usual = replace(scenario, schedule=FAIR, form=Form.WRITTEN, rules=rules)
        marks: tuple[Mark, ...] = (Mark(Role.KERNEL, self.runner.kernel.position),)
        if scenario.form is Form.MAXIMAL:
            marks = tuple(Mark(Role.SHUFFLES, position) for position in self.runner.forms.unsettled[:1]) + marks
            cause, ways = Cause.RECONVERGENCE, ("with maximal reconvergence", "without")
        elif self.runner.expect or scenario.form is not Form.WRITTEN:
            return
        elif scenario.rules.fails_spuriously:
            marks = (Mark(Role.UPDATES, self.profile.weak_swaps[0]), *marks)
            cause, ways = Cause.WEAK_SWAP, ("when every other try fails", "when none does")
        elif scenario.schedule is FAIR and (scenario.rules.strided or scenario.rules.half_full):
            how = "strided" if scenario.rules.strided else "half full"
            cause, ways = Cause.SUBGROUP_SIZE, (f"when subgroups are {how}", "when they are full and consecutive")
        elif scenario.schedule in (LANE_AHEAD, LAST_LANE_AHEAD) and self.profile.listens | self.profile.sees_subgroups:
            cause, ways = Cause.LANE_DRIFT, ("when one lane runs ahead", "in lockstep")
        elif scenario.schedule is FAIR and self.compares_sizes and scenario.width != COMMON_WIDTH:
            usual = replace(usual, width=COMMON_WIDTH, rules=replace(usual.rules, serial=False))
            cause, ways = Cause.SUBGROUP_SIZE, (f"at subgroup size {scenario.width}", f"at {COMMON_WIDTH}")
        else:
            return
        reference = self._reference(usual)
        if reference:
            for name, array in self.runner.arrays(scenario).items():
                if name in reference and (index := first_difference(array, reference[name])) is not None:
                    values = f"{array.flat[index]} {ways[0]}, and {reference[name].flat[index]} {ways[1]}"
                    place = f"{name}[{index}]" if array.ndim else name
                    yield Fault(Kind.WRONG_RESULT, cause, marks, detail=f"`{place}` is {values}")

    def _reference(self, usual: Scenario) -> Arrays:
        """Leaves out the outputs that any device may give in another order, as it does a queue's."""
        if usual not in self._references:
            stable = self.runner.arrays(usual)
            if stable and self.profile.has_atomics:
                for schedule in (REVERSED, STEP_BY_STEP):
                    other = self.runner.arrays(replace(usual, schedule=schedule))
                    stable = {
                        name: array
                        for name, array in stable.items()
                        if name in other and first_difference(array, other[name]) is None
                    }
            self._references[usual] = stable
        return self._references[usual]


def first_difference(first: NDArray[Any], second: NDArray[Any]) -> int | None:
    """Floats that are summed in another order round differently, which is no difference."""
    if first.dtype.kind == "f":
        with np.errstate(all="ignore"):
            tolerance = float(np.finfo(first.dtype).eps) ** 0.5
            scale = float(np.abs(second[np.isfinite(second)]).max(initial=0))
            differs = ~np.isclose(first, second, rtol=0, atol=tolerance * scale, equal_nan=True)
    else:
        differs = first != second
    return int(np.argmax(differs)) if differs.any() else None
