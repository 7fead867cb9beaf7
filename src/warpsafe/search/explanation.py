"""Turns an occurrence into the fault that is reported: shrunk, traced, and with its cause."""

from dataclasses import replace
from functools import partial

from warpsafe.judge import Fault, Kind, Premise
from warpsafe.search.races import removes_race, with_cause
from warpsafe.search.runs import Run, Runner
from warpsafe.search.scenario import Scenario
from warpsafe.search.shrinking import Shrinker
from warpsafe.search.traces import JointTraces, with_trace


class Explainer:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self._traces = JointTraces(runner)
        self._known: dict[tuple[Scenario, object], tuple[Fault, Scenario]] = {}

    def explain(self, run: Run, key: object, *, shrinks: bool) -> tuple[Fault, Scenario]:
        if (run.scenario, key) not in self._known:
            shrinker = Shrinker(self.runner, run, key)
            small = shrinker.shrink() if shrinks else run
            fault = with_trace(self.runner, self._traces, small, key)
            if fault.kind is Kind.DATA_RACE and fault.is_error:
                removes = partial(removes_race, self.runner, small, key)
                occurrence = small.occurrences[key]._replace(fault=fault)
                fault = with_cause(self.runner.forms, small.decoder.program, occurrence, removes)
            if fault.kind is Kind.HANG and shrinker.needs_several_groups and not self.runner.kernel.is_fragment_shader:
                fault = replace(fault, premises=fault.premises | {Premise.SEVERAL_GROUPS})
            self._known[run.scenario, key] = fault, small.scenario
        return self._known[run.scenario, key]
