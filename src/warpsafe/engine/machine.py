"""One launch in the compiled core, seen from Python.

A machine is one execution: one program, launch, subgroup size, set of hardware rules, and policy for the core's
choices. The same five always give the same run, which is what lets a replay token name one.
"""

import ctypes
from collections.abc import Callable, Collection, Iterable
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpsafe.classes import dataclass
from warpsafe.engine.arrangement import Arrangement
from warpsafe.engine.footprints import Footprints
from warpsafe.engine.program import Program, Table
from warpsafe.engine.records import Choice, Event, Incident, Rules, Stop
from warpsafe.engine.tables import Tables, as_struct, compiled_core
from warpsafe.ir import Variable
from warpsafe.launch import Launch, Memory
from warpsafe.processes.memory import machine_memory, resident_bytes

CHUNK_STEPS = 1 << 25  # between looks at Ctrl-C, and at the memory in use
UNLIMITED = 1 << 62
NARROWEST_SHAPED = 16  # in a narrower subgroup, a loop over the lanes is as quick as `core.shapes`

Odds = dict[Choice, tuple[int, int]]  # in 256, of a hostile answer; and which answer, or 0 for any


@dataclass(frozen=True)
class Policy:
    """How the core's choices are answered."""

    odds: Odds
    seed: int = 0
    allowance: int = UNLIMITED  # of hostile answers
    hostile_steps: int = 20_000_000


class Ending(NamedTuple):
    stop: int
    steps: int
    finished_lanes: int
    unstarted_groups: int
    cycle_writes: bool
    hostile_kinds: int  # a bit for each Choice that got a hostile answer
    hostile_answers: int
    is_hostile: bool  # the schedule's hostile spell has not ended


class ResidentLanes(NamedTuple):
    """The lanes of the resident groups."""

    numbers: NDArray[np.int64]
    positions: NDArray[np.int32]  # with the flags of Status
    laps: NDArray[np.int32]  # in a cycle: 1 + the widest loop that the lane went round, or 0


class Machine:
    def __init__(
        self,
        program: Program,
        launch: Launch,
        width: int,
        rules: Rules,
        policy: Policy,
        *,
        groups_in_lockstep: bool = False,
        in_place: Collection[Variable] = (),
    ) -> None:
        """It works on copies of the buffers that it may write, but for those that are `in_place`."""
        self.program, self.launch, self.arrangement = program, launch, Arrangement.of(rules)
        self.width = self.arrangement.seats(width)
        self._tables = Tables(program, launch, has_shapes=self.width >= NARROWEST_SHAPED, in_place=in_place)
        has_stale_reads = bool(rules.stale_plain) and Choice.READ_STALE in policy.odds
        self._setup = self._tables.setup(
            width, self.arrangement, has_stale_reads=has_stale_reads, groups_in_lockstep=groups_in_lockstep
        )
        self._core = compiled_core().Scheduler(self._setup)
        self._most_resident = 0
        self.steps = 0
        self.adopt(rules, policy)

    def adopt(self, rules: Rules, policy: Policy) -> None:
        """Goes on from the present state in another way, and forgets the incidents so far."""
        odds = [number for choice in Choice for number in policy.odds.get(choice, (0, 0))]
        self._adopted = as_struct(rules), odds, policy.seed, policy.allowance, policy.hostile_steps
        self._core.adopt(*self._adopted)

    def restart(self, launch: Launch) -> None:
        """On a launch that differs only in what its allocations hold. For a small one, a new machine costs more."""
        self.launch, self.steps = launch, 0
        self._tables.reload(launch)
        self._core = compiled_core().Scheduler(self._setup)
        self._core.adopt(*self._adopted)

    def trace(self, places: Iterable[tuple[int, int, int]]) -> None:
        """Records the accesses to these places, each a group, a region and an offset."""
        self._core.trace(list(places))

    def follow_footprints(self, variables: Iterable[Variable] | None = None) -> Footprints:
        """By default, of all allocations."""
        regions = self._tables.regions
        numbers = (regions.numbers[each] for each in (regions.allocations if variables is None else variables))
        self._footprints = Footprints(self.program, regions, numbers)  # the core points into it
        return self._footprints

    def confine(self, groups: range) -> None:
        """From now on, it starts only these."""
        self._core.confine((groups.start, groups.stop))

    def run(self, steps: int, advance: Callable[[Ending], None] | None = None) -> Ending:
        """Runs to the end or to a cycle, or for about `steps` more steps."""
        last = self.steps + steps
        while True:
            ending = self._run_chunk(last, advance)
            if ending.stop != Stop.PAUSED or self.steps >= last:
                return ending
            if self._fills_memory():
                return ending._replace(stop=Stop.OUT_OF_ROOM)
            if advance:
                advance(ending)

    def _run_chunk(self, last: int, advance: Callable[[Ending], None] | None) -> Ending:
        ending = Ending(**self._core.run(min(last, self.steps + CHUNK_STEPS), last))
        self.steps = ending.steps
        return ending

    def _fills_memory(self) -> bool:
        """The shadow is mapped as it is touched. Ending the run is better than being killed for lack of memory."""
        self._most_resident = self._most_resident or resident_bytes() + machine_memory() * 2 // 3
        return resident_bytes() > self._most_resident

    def incidents(self) -> list[Incident]:
        return [Incident(*row) for row in self.incident_table().tolist()]

    def incident_table(self) -> Table:
        return np.frombuffer(ctypes.string_at(*self._core.incidents()), np.int64).reshape(-1, len(Incident.__slots__))

    def incident_keys(self) -> list[int]:
        """For each incident. A run keeps only the first one with each key."""
        return [key for _, key in sorted(self._core.incident_keys().items())]

    def events(self) -> list[Event]:
        return [Event(**fields) for fields in self._core.events()]

    def reached_sites(self) -> dict[int, int]:
        """Each with its Spread."""
        return dict(self._core.reached_sites())

    def lanes(self) -> ResidentLanes:
        size, groups = prod(self.launch.group_size), sorted(self._core.resident_lanes().items())
        columns = [b"".join(ctypes.string_at(at[column], 4 * size) for _, at in groups) for column in (0, 1)]
        numbers = np.array([group for group, _ in groups], np.int64)[:, None] * size + np.arange(size)
        return ResidentLanes(numbers.ravel(), np.frombuffer(columns[0], np.int32), np.frombuffer(columns[1], np.int32))

    def memory(self) -> Memory:
        """Once the run has ended, this can be the next launch's."""
        return self._tables.regions.memory()

    @property
    def buffer_bytes(self) -> int:
        """With those of the kernel's own variables."""
        return sum(map(len, self._tables.regions.contents.values()))

    def overruns(self) -> dict[Variable, int]:
        return self._tables.overruns()
