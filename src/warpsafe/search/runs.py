"""Runs scenarios, each only once.

A run depends on nothing but its scenario, so targets that give the same scenario share the run. Its memory is not kept,
and whoever wants the outputs pays for the run again.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpsafe.classes import dataclass
from warpsafe.engine.machine import Ending, Machine, Policy
from warpsafe.engine.program import Program, Table
from warpsafe.engine.records import Event, Incident, Rules, Stop
from warpsafe.ir import Kernel, Variable
from warpsafe.judge import Cause, Fault, Kind, Mark, Role
from warpsafe.launch import Launch, arrays
from warpsafe.search.forms import Form, Repair, forms_of
from warpsafe.search.growth import wanted_room
from warpsafe.search.incidents import IncidentDecoder, Occurrence
from warpsafe.search.options import Expectation
from warpsafe.search.scenario import Scenario

START_UP_STEPS = 200_000  # about what starting a machine costs

Words = tuple[tuple[int, int, int], ...]  # each a group, a region and an offset


@dataclass(frozen=True)
class Run:
    scenario: Scenario
    ending: Ending
    cost: int  # in steps
    occurrences: dict[object, Occurrence]  # by their faults' keys
    incidents: list[Incident]
    decoder: IncidentDecoder
    reached: Mapping[int, int]  # sites, each with its Spread
    overruns: Mapping[Variable, int]

    @property
    def is_cut_short(self) -> bool:
        return self.ending.stop in (Stop.PAUSED, Stop.OUT_OF_ROOM)

    @cached_property
    def error_kinds(self) -> set[Kind]:
        return {occurrence.fault.kind for occurrence in self.occurrences.values() if occurrence.fault.is_error}


class Traced(NamedTuple):
    """A run that recorded the accesses to some words. Each finding has one, so little is judged at once."""

    incidents: Table
    events: list[Event]
    hang: Occurrence | None


class Runner:
    def __init__(
        self,
        kernel: Kernel,
        launch: Launch,
        expect: Expectation | None,
        budget: int,
        advance: Callable[[Ending], None],
        threads: int = 1,
    ) -> None:
        self.kernel = kernel
        self.launch = launch
        self.expect = expect
        self.budget = budget
        self.forms = forms_of(kernel, launch)
        self._advance, self._threads = advance, threads
        self._runs: dict[object, Run] = {}
        self._traces: dict[tuple[Scenario, Words], Traced] = {}
        self._decoders: dict[object, IncidentDecoder] = {}
        self._start_up = START_UP_STEPS + sum(map(len, launch.memory.values())) // 4

    @property
    def runs(self) -> list[Run]:
        return list(self._runs.values())

    def run(self, scenario: Scenario, *, budget: int | None = None, repair: Repair = Repair.NONE) -> Run:
        key = (scenario, repair)
        budget = min(budget or self.budget, self.budget)
        known = self._runs.get(key)
        if not known or (known.ending.stop == Stop.PAUSED and known.ending.steps < budget):
            self._runs[key] = self._judge(scenario, *self._execute(scenario, repair, budget))
        return self._runs[key]

    def trace(self, run: Run, words: Words) -> Traced:
        key = (run.scenario, words)
        if key not in self._traces:
            machine = Machine(*self._parts(run.scenario, Repair.NONE))
            machine.trace(words)
            ending = machine.run(min(30 * run.ending.steps + run.cost, self.budget), self._advance)
            incidents, events = machine.incident_table(), machine.events()
            occurrences = self._judge(run.scenario, machine, ending).occurrences if ending.stop == Stop.CYCLE else {}
            hang = next((each for each in occurrences.values() if each.fault.kind is Kind.HANG), None)
            self._traces[key] = Traced(incidents, events, hang)
        return self._traces[key]

    def arrays(self, scenario: Scenario) -> dict[str, NDArray[Any]]:
        """What the scenario leaves in the arguments, if it ends without an error. It is too large to keep."""
        run = self.run(scenario)
        if run.ending.stop != Stop.FINISHED or run.error_kinds - {Kind.WRONG_RESULT}:
            return {}
        machine, _ = self._execute(scenario, Repair.NONE, self.budget)
        return {name: np.asarray(each) for name, each in arrays(self.kernel, self.launch, machine.memory()).items()}

    def _execute(self, scenario: Scenario, repair: Repair, budget: int) -> tuple[Machine, Ending]:
        program, launch, _, rules, policy = parts = self._parts(scenario, repair)
        if self._threads > 1:
            from warpsafe.engine.threads import InterferenceError, ThreadedMachine, can_use_threads

            try:
                if can_use_threads(program, launch, rules, policy):
                    threaded = ThreadedMachine(*parts, self._threads)
                    return threaded, threaded.run(budget, self._advance)
            except InterferenceError:
                self._threads = 1  # the other scenarios would hardly do better
                del threaded
        machine = Machine(*parts)
        return machine, machine.run(budget, self._advance)

    def _parts(self, scenario: Scenario, repair: Repair) -> tuple[Program, Launch, int, Rules, Policy]:
        """What a machine is made from."""
        program = self.forms.program(scenario.form, scenario.schedule.else_first, repair, scenario.withheld)
        launch = replace(
            self.launch, groups=self.launch.in_whole_clusters(scenario.groups), group_size=scenario.group_size
        )
        if self.kernel.is_fragment_shader:
            from warpsafe.search.raster import rasterized

            launch = rasterized(self.kernel, launch, scenario.width, crowded=scenario.schedule.crowds_pixels)
        return program, launch, scenario.width, scenario.rules, scenario.policy

    def _judge(self, scenario: Scenario, machine: Machine, ending: Ending) -> Run:
        layout = (machine.program, scenario.groups, scenario.group_size, scenario.width, machine.arrangement)
        decoder = IncidentDecoder.of(machine)
        if not self.kernel.is_fragment_shader:  # whose launch depends on the schedule
            decoder = self._decoders.setdefault(layout, decoder)
        incidents = machine.incidents()
        occurrences = list(decoder.occurrences(incidents, self.kernel))
        reached, overruns = machine.reached_sites(), machine.overruns()
        is_broken = any(each.fault.kind in (Kind.BARRIER_DIVERGENCE, Kind.SUBGROUP_MISUSE) for each in occurrences)
        if ending.stop == Stop.CYCLE and not is_broken:
            only_waits = not ending.cycle_writes
            if only_waits or scenario.form is not Form.UNLIMITED:
                from warpsafe.search.hangs import diagnose

                occurrences.append(diagnose(machine, ending, scenario))
        elif ending.stop == Stop.FINISHED and (complaint := self._complaint(scenario, machine, overruns)):
            marks = (Mark(Role.KERNEL, self.kernel.position),)
            occurrences.append(Occurrence(Fault(Kind.WRONG_RESULT, Cause.EXPECTATION, marks, detail=complaint)))
        cost = machine.steps + self._start_up
        return Run(scenario, ending, cost, most_severe(occurrences), incidents, decoder, reached, overruns)

    def _complaint(self, scenario: Scenario, machine: Machine, overruns: Mapping[Variable, int]) -> str | None:
        """An expectation is about the whole launch, and says nothing of one that is shrunk or has yet to grow."""
        is_whole = (scenario.groups, scenario.group_size) == (self.launch.groups, self.launch.group_size)
        applies = is_whole and not wanted_room(self.launch, overruns)
        return self.expect(self.launch, machine.memory()) if self.expect and applies else None


def most_severe(occurrences: Iterable[Occurrence]) -> dict[object, Occurrence]:
    kept: dict[object, Occurrence] = {}
    for occurrence in occurrences:
        key = occurrence.fault.key
        if key not in kept or occurrence.weight > kept[key].weight:
            kept[key] = occurrence
    return kept
