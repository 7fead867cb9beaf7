"""Runs a launch once, under the fair schedule, as the program's own device would."""

from collections.abc import Hashable, Iterable
from functools import cached_property, lru_cache
from math import prod
from typing import NamedTuple

from warpsafe.engine.footprints import Footprint
from warpsafe.engine.machine import Machine, Policy
from warpsafe.engine.records import Problem, Rules, Stop
from warpsafe.errors import InputError
from warpsafe.frontends.cuda.ptx.machine import GRID_MEMORY
from warpsafe.frontends.languages import rules_of
from warpsafe.frontends.source import PRINTED
from warpsafe.ir import NO_ALIASING, Kernel, Position, Space
from warpsafe.launch import Launch, Memory
from warpsafe.launch.aliasing import aliasing_of
from warpsafe.launch.model import NO_OFFSET
from warpsafe.search import Options
from warpsafe.search.campaign import BUDGET, BUDGET_PER_WORK_ITEM
from warpsafe.search.devices import FASTEST_WIDTH, quickest_width
from warpsafe.search.forms import Form, Forms
from warpsafe.search.profile import Profile
from warpsafe.search.raster import rasterized
from warpsafe.search.support import subgroup_sizes
from warpsafe.targets.model import Lanes, Traits

KEPT_PROGRAMS = 8  # of one kernel, for launches whose buffers overlap in different ways


class LaunchExecution(NamedTuple):
    stop: Stop
    steps: int
    fails_assertion: bool
    incidents: frozenset[Hashable]  # one that no earlier launch had calls for a check
    memory: Memory
    footprints: Iterable[Footprint]  # where they were wanted
    grid_barrier: Position | None  # one that was reached
    printed: bytes  # as `printf` records it


class Executor:
    """Of one kernel. It keeps the lowered code, since a program takes turns with its kernels."""

    def __init__(self, kernel: Kernel, device: Traits) -> None:
        self._kernel = kernel
        self._device = device
        self._forms = lru_cache(KEPT_PROGRAMS)(Forms)
        self._profile = lru_cache(KEPT_PROGRAMS)(Profile)

    @cached_property
    def static_shared_bytes(self) -> int:
        variables = self._forms(self._kernel, NO_ALIASING, NO_OFFSET).traffic.provenance.variables
        return sum(each.size or 0 for each in variables if each.space is Space.SHARED and each.checked)

    @cached_property
    def _has_shared_constants(self) -> bool:
        """Whether other work can write one: a shader's block, or a `__constant__` variable."""
        kernel = self._kernel
        variables = (each for each in kernel.arguments if each.initial is not None and each not in kernel.parameters)
        return rules_of(kernel.language).is_shader or any(each.space is Space.CONSTANT for each in variables)

    def require_lasting_variables(self) -> None:
        """What a launch leaves in a variable that is no argument would be lost."""
        for each in self._forms(self._kernel, NO_ALIASING, NO_OFFSET).traffic.written:
            if each.space is Space.GLOBAL and each.position and each not in self._kernel.arguments:
                raise InputError(f"it writes `{each.name}`, whose value `run` cannot keep for the next launch")

    def prepare(self, launch: Launch, options: Options, *, wants_footprints: bool) -> Machine:
        forms = self._forms(self._kernel, aliasing_of(self._kernel, launch), launch.global_offset)
        if self._kernel.is_fragment_shader:  # not on the device, which may have no quads
            launch = rasterized(self._kernel, launch, FASTEST_WIDTH, crowded=False)
            width = FASTEST_WIDTH
            rules = Rules(prod(launch.groups))
        else:
            width, rules = self._hardware(self._profile(forms), launch, options)
        form = Form.IN_PLACE if wants_footprints and self._has_shared_constants else Form.WRITTEN
        return Machine(forms.program(form), launch, width, rules, Policy({}))

    def run(self, machine: Machine, budget: int | None, *, wants_footprints: bool) -> LaunchExecution:
        launch = machine.launch
        footprints = machine.follow_footprints() if wants_footprints else ()
        ending = machine.run(budget or BUDGET + BUDGET_PER_WORK_ITEM * launch.work_items)
        incidents = machine.incidents()
        memory = machine.memory()
        printed = (launch.bytes_of(each, memory).tobytes() for each in self._kernel.arguments if each.name == PRINTED)
        return LaunchExecution(
            Stop(ending.stop),
            ending.steps,
            fails_assertion=any(each.problem == Problem.ASSERTION for each in incidents),
            incidents=frozenset((each.problem, each.site, each.other_site) for each in incidents),
            memory=memory,
            footprints=footprints,
            grid_barrier=_grid_barrier(machine) if self._kernel.is_cooperative else None,
            printed=next(printed, b""),
        )

    def _hardware(self, profile: Profile, launch: Launch, options: Options) -> tuple[int, Rules]:
        """The kindest that the device allows."""
        groups = prod(launch.groups)
        if not (profile.sees_subgroups or profile.listens or profile.waits):
            return quickest_width(launch), Rules(groups)
        width = max(subgroup_sizes(self._kernel, self._device, options), default=1)
        resident = min(groups, options.resident or self._device.resident[1])
        return width, Rules(resident, independent=Lanes.INDEPENDENT in self._device.lanes and width > 1)


def _grid_barrier(machine: Machine) -> Position | None:
    """That a kernel can reach one says little: any `thread_group` might be the grid."""
    program = machine.program
    for access in map(program.sites.__getitem__, machine.reached_sites()):
        if any(each.name == GRID_MEMORY for each in program.traffic.accesses.get(access, ())):
            return access.position
    return None
