"""Runs a kernel in the orders that show what its author meant, though it has a fault.

Code with a missing or a skipped barrier means what it does when the whole group runs in lockstep. A spin lock hangs
then, and means what it does when the lanes take turns.
"""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from functools import cache
from math import prod
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpsafe.engine.lowering import lower
from warpsafe.engine.machine import Machine, Policy
from warpsafe.engine.program import Program
from warpsafe.engine.records import Incident, Problem, Rules, Stop
from warpsafe.ir import Access, Kernel, Op, Position, Space, Variable
from warpsafe.launch import Launch
from warpsafe.launch.memory import Bytes
from warpsafe.search.forms import forms_of
from warpsafe.search.incidents import ABSENCES
from warpsafe.search.raster import rasterized

ArgumentKey = tuple[str, ...]  # names an argument in every version of a kernel
LaunchData = Mapping[ArgumentKey, Bytes]

WAITS = (Op.BARRIER, Op.SUBGROUP_BARRIER, Op.MEET)
MISUSES = (Problem.OUTSIDE, Problem.WILD, Problem.MISALIGNED, Problem.ASSERTION, Problem.UNDEFINED_USE)


class RunOrder(NamedTuple):
    in_lockstep: bool
    one_at_a_time: bool  # each group runs to its end before the next starts; without lockstep, so does each subgroup
    lanes_alone: bool = False  # each is a subgroup


class Idealization(NamedTuple):
    has_barriers: bool = True
    copies_at_once: bool = False
    else_first: bool = False


class RunResult(NamedTuple):
    outputs: LaunchData
    steps: int
    reached: frozenset[Position]
    misuses: frozenset[int]  # the kinds of `Problem`
    reads_unwritten: bool
    races: int  # pairs of places, which a barrier might order
    stalls: int  # barriers and meetings to which some lanes did not come
    undefined: Mapping[ArgumentKey, NDArray[np.bool_]] = MappingProxyType({})  # the bytes that hang on unwritten memory


def key_of(variable: Variable) -> ArgumentKey:
    return variable.name, *(member.name for member in variable.members)


class ReferenceRunner:
    """One version of a kernel, to be run with the sizes of `launch`."""

    def __init__(self, kernel: Kernel, launch: Launch, ignored: Set[str] = frozenset()) -> None:
        self.ignored = ignored  # arguments whose final contents are no result
        self.kernel = kernel
        self._launch = launch
        self._function = forms_of(kernel, launch).function
        self.program = cache(self._lowered)

    def run(
        self, data: LaunchData, width: int, order: RunOrder, form: Idealization, budget: int, unwritten: int = 0
    ) -> RunResult | None:
        """None if it does not end."""
        contents = {variable: data[key_of(variable)] for variable in self.kernel.arguments}
        launch = replace(self._launch.holding(contents), open_ended=frozenset(), unwritten=unwritten)
        if self.kernel.is_fragment_shader:
            launch = rasterized(self.kernel, launch, width, crowded=False)
        rules = Rules(
            resident=1 if order.one_at_a_time else prod(launch.groups),
            independent=not order.in_lockstep,
            serial=order.one_at_a_time and not order.in_lockstep,
        )
        width = 1 if order.lanes_alone else width
        machine = Machine(self.program(form), launch, width, rules, Policy({}), groups_in_lockstep=order.in_lockstep)
        if machine.run(budget).stop != Stop.FINISHED:
            return None
        memory, incidents = machine.memory(), machine.incidents()
        outputs = {key_of(each): launch.bytes_of(each, memory) for each in contents if each.space is not Space.SHARED}
        listed = (name for name, form in launch.forms.items() if form.is_listed)
        return RunResult(
            outputs | {(name,): launch.bytes_at(launch.bindings[name], memory) for name in listed},
            machine.steps,
            frozenset(machine.program.sites[site].position for site in machine.reached_sites()),
            frozenset(each.problem for each in incidents if each.problem in MISUSES),
            any(each.problem == Problem.UNINITIALIZED for each in incidents),
            len(_races_in_groups(machine, incidents)),
            len({each.site for each in incidents if each.problem in ABSENCES}),
        )

    def _lowered(self, form: Idealization) -> Program:
        function = self._function.copy()
        for block in () if form.has_barriers else function.blocks:
            block.instructions = [each for each in block.instructions if each.op not in WAITS]
        for each in function.instructions() if form.copies_at_once else ():
            each.detail = replace(each.detail, is_copy=False) if isinstance(each.detail, Access) else each.detail
        maximal = self.kernel.maximal_reconvergence
        return lower(function, self.kernel.language, else_first=form.else_first, maximal=maximal)


def _races_in_groups(machine: Machine, incidents: Sequence[Incident]) -> set[frozenset[Position]]:
    sites, size = machine.program.sites, prod(machine.launch.group_size)
    races = (each for each in incidents if each.problem == Problem.RACE and each.site != each.other_site)
    near = (each for each in races if each.lane // size == each.other_lane // size)
    return {frozenset((sites[each.site].position, sites[each.other_site].position)) for each in near}
