"""Finds atomics in the wrong order: nothing orders two of them, and the output shows which came first.

The kernel is run again with a plain load beside each such atomic, so that the race check names the unordered pairs. A
pair is reported if two schedules gave it both orders and different outputs. Locks, waits and flags are meant to race,
and are left out. A pair that the few schedules in `OTHER_ORDERS` never turn round is missed.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from warpsafe.engine.records import Problem, Stop
from warpsafe.ir import Constant, Instruction, Op, Position, Scope
from warpsafe.judge import Cause, Fault, Kind, Mark, Role
from warpsafe.passes.probes import influenced_by, only_reads, only_steers, waits_and_retries
from warpsafe.search.differences import first_difference
from warpsafe.search.forms import Form
from warpsafe.search.runs import Runner
from warpsafe.search.scenario import Scenario
from warpsafe.search.schedules import FAIR, REVERSED, STARVE_HOLDER, STEP_BY_STEP

OTHER_ORDERS = (REVERSED, STARVE_HOLDER, STEP_BY_STEP)


class Pair(NamedTuple):
    """Two atomics that nothing ordered."""

    access: Instruction
    fault: Fault
    access_came_first: bool


class AtomicOrder:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.function = runner.forms.function
        self.traffic = runner.forms.traffic
        self.sensitive = runner.forms.order_sensitive
        self.faults = cache(self._faults)

    @cached_property
    def _patient(self) -> set[Instruction]:
        return waits_and_retries(self.function, self.traffic)

    def suspects(self, scenario: Scenario) -> tuple[Mark, ...]:
        """The two accesses whose order may have decided a wrong output, if there are such."""
        others = (replace(scenario, schedule=each) for each in OTHER_ORDERS)
        return next((fault.marks for other in others for fault in self.faults(other)), ())

    def _faults(self, scenario: Scenario) -> list[Fault]:
        """Those whose output differs between this scenario and the fair one."""
        if not self.sensitive or scenario.schedule not in OTHER_ORDERS or scenario.form is not Form.WRITTEN:
            return []
        fair = replace(scenario, schedule=FAIR)
        seen = [*self._unordered(fair), *self._unordered(scenario)]
        orders = {(each.fault.key, each.access_came_first) for each in seen}
        pairs = [each for each in seen if (each.fault.key, not each.access_came_first) in orders]
        differences = dict(self._differences(scenario, fair)) if pairs else {}
        faults: dict[object, Fault] = {}
        if differences:
            for access, fault, _ in pairs:
                names = (
                    member.name
                    for each in influenced_by(access, self.function, self.traffic)
                    for member in each.members
                )
                if changed := differences.keys() & names:
                    faults.setdefault(fault.key, replace(fault, detail=differences[min(changed)]))
        return list(faults.values())

    def _unordered(self, scenario: Scenario) -> Iterator[Pair]:
        plain = self.runner.run(scenario)
        if plain.ending.stop != Stop.FINISHED or plain.error_kinds - {Kind.WRONG_RESULT}:
            return
        probed = self.runner.run(replace(scenario, form=Form.PROBED))
        decoder = probed.decoder
        for race in (each for each in probed.incidents if each.problem == Problem.RACE):
            later, earlier = decoder.access(race), decoder.access(race, other=True)
            probe, write = (later, earlier) if later.role is Role.READS else (earlier, later)
            access = self.sensitive.get(probe.position)
            if not access or only_reads(decoder.program.sites[race.other_site if probe is later else race.site]):
                continue
            if only_reads(access):
                is_meant = decoder.distance(race.lane, race.other_lane) is Scope.DEVICE and self._is_flag(
                    access, write.position
                )
            else:
                is_meant = self._is_signal(access, write.position)
            if not is_meant:
                marks = (probe._replace(role=Role.READS if only_reads(access) else Role.WRITES), write)
                yield Pair(
                    access, Fault(Kind.DATA_RACE, Cause.ATOMIC_ORDER, marks, decoder.space(race)), probe is earlier
                )

    def _is_flag(self, load: Instruction, other: Position) -> bool:
        """Whether it only asks if the store at `other` has happened yet, and so has a branch for each answer."""
        return other in self.sensitive and only_steers(load, self.traffic)

    def _is_signal(self, store: Instruction, other: Position) -> bool:
        """Whether the store is part of a lock or a wait, with the write at `other`."""
        variables, order = self.traffic.accesses, list(self.traffic.accesses)
        waits = [each for each in self._patient if variables[each] & variables[store]]
        if other in self.sensitive:  # two stores, as to the turn of Peterson's lock
            return any(map(only_reads, waits))
        is_unlock = any(order.index(each) < order.index(store) for each in waits)
        takers = [each for each in waits if each.position == other]
        return any(is_unlock or isinstance(each.args[1], Constant) for each in takers)

    def _differences(self, first: Scenario, second: Scenario) -> Iterator[tuple[str, str]]:
        """Where lanes take their places from a counter, the order within an output is no difference."""
        appends = any(
            each.op is not Op.LOAD and not only_reads(each) and self.traffic.is_used(each)
            for each in self.traffic.accesses
        )
        others = self.runner.arrays(second)
        for name, array in self.runner.arrays(first).items():
            other = others.get(name, array)
            if appends and first_difference(np.sort(array, axis=None), np.sort(other, axis=None)) is None:
                continue
            if (index := first_difference(array, other)) is not None:
                place = f"{name}[{index}]" if array.ndim else name
                yield name, f"`{place}` is {array.flat[index]} in one order, and {other.flat[index]} in another"
