"""What stays fixed while the executions of one launch are explored in single steps."""

from collections.abc import Iterable, Mapping
from copy import copy
from math import prod

import numpy as np

from warpsafe.classes import dataclass
from warpsafe.engine.arrangement import Arrangement
from warpsafe.engine.program import Program
from warpsafe.engine.records import Site
from warpsafe.engine.stepper import Frame, Stepper, Unit
from warpsafe.ir import Scope, Space
from warpsafe.ir.ops import ACCESSES
from warpsafe.launch import Launch, Memory


@dataclass(frozen=True, eq=False, slots=True)
class Word:
    """The bytes of one access. Equal words are the same object."""

    region: int
    offset: int
    space: int
    cells: tuple[int, ...]  # each number names a granule of the region, in one group if that is shared memory
    cell_bits: int
    initial: tuple[int | None, ...]  # of each cell; None if it starts unwritten

    def read(self, values: Mapping[int, int]) -> int:
        """`values` has the cells that differ from their initial ones."""
        parts = map(values.get, self.cells, self.initial)
        return sum((part or 0) << index * self.cell_bits for index, part in enumerate(parts))

    def write(self, values: dict[int, int], value: int) -> None:
        for cell, initial in zip(self.cells, self.initial, strict=True):
            value, values[cell] = divmod(value, 1 << self.cell_bits)
            if values[cell] == initial:
                del values[cell]


class World:
    """Lanes are numbered through the launch, and a set of them is a number with a bit for each."""

    def __init__(
        self,
        program: Program,
        launch: Launch,
        subgroup_size: int,
        independent: bool,
        pauses: Iterable[int],
        arrangement: Arrangement = Arrangement.CONSECUTIVE,
    ) -> None:
        self.program, self.launch, self.independent, self.arrangement = program, launch, independent, arrangement
        self.stepper = Stepper(program, launch, subgroup_size, independent, pauses, arrangement)
        self.subgroup_size = subgroup_size
        self.width = width = self.stepper.width
        self.sites = [Site(*row) for row in program.site_table.tolist()]
        self.group_size, self.group_count = prod(launch.group_size), prod(launch.groups)
        self.lane_count = self.group_size * self.group_count
        # Each lane's group, and its subgroup in that.
        self.homes = [(lane // self.group_size, lane % self.group_size // width) for lane in range(self.lane_count)]
        self.owners: dict[int, int] = {}  # of each cell of shared memory, its group
        self._words: dict[tuple[int, int, int, int], Word] = {}
        self._cells: dict[tuple[int, int, int], int] = {}

    def with_agents(self, count: int) -> "World":
        """The same, with so many stand-ins for each lane. An agent's number, modulo the lanes', is its lane's."""
        crowd = copy(self)
        crowd.homes, crowd.lane_count = self.homes * (count + 1), self.lane_count * (count + 1)
        return crowd

    def lanes_of(self, group: int) -> int:
        return (1 << self.group_size) - 1 << group * self.group_size

    def distance(self, first: int, second: int) -> Scope:
        """The narrowest scope that holds both lanes."""
        (group, subgroup), (other_group, other_subgroup) = self.homes[first], self.homes[second]
        if group != other_group:
            return Scope.DEVICE
        if subgroup != other_subgroup:
            return Scope.WORKGROUP
        return Scope.SUBGROUP if (first - second) % self.group_size else Scope.LANE  # an agent is one with its lane

    def word_of(self, frame: Frame, unit: Unit, lane: int) -> Word | None:
        """What the lane is about to access, if the search keeps it."""
        site = self.sites[unit.site]
        place = self.stepper.places(frame, unit).get(lane) if site.op in ACCESSES else None
        return self.word(frame.group, *place, site.size) if place else None

    def word(self, group: int, region: int, offset: int, size: int) -> Word:
        usage = self.program.usages[region - 1]
        owner = group if usage.variable.space is Space.SHARED else -1
        if word := self._words.get((owner, region, offset, size)):
            return word
        starts = range(offset, offset + size, usage.granule)
        cells = tuple(self._cells.setdefault((owner, region, start), len(self._cells)) for start in starts)
        self.owners.update(dict.fromkeys(cells if owner >= 0 else (), owner))
        first = usage.variable.initial if owner >= 0 else self.stepper.tables.regions.contents[usage.variable]
        initial = tuple(
            None if first is None else int.from_bytes(bytes(first[start : start + usage.granule]), "little")
            for start in starts
        )
        word = Word(region, offset, int(usage.variable.space), cells, 8 * usage.granule, initial)
        return self._words.setdefault((owner, region, offset, size), word)

    def memory(self, values: Mapping[int, int]) -> Memory:
        """The launch's memory, with these cells changed."""
        memory = {address: data.copy() for address, data in self.launch.memory.items()}
        allocations = self.stepper.tables.regions.allocations
        for (owner, region, start), cell in self._cells.items():
            usage = self.program.usages[region - 1]
            if owner < 0 and cell in values and usage.variable in allocations:
                data = values[cell].to_bytes(usage.granule, "little")
                memory[allocations[usage.variable]][start : start + usage.granule] = np.frombuffer(data, np.uint8)
        return memory
