"""What stays fixed while the executions of one launch are explored in single steps.

Memory is divided into cells, of which every access covers a whole number. The contents of all cells are one integer,
`Values`, in which each cell has some bits. These hold how it differs from its initial value, so 0 is the start.
"""

from collections.abc import Iterable
from math import prod
from typing import NamedTuple

import numpy as np

from warpsafe.classes import dataclass
from warpsafe.engine.arrangement import Arrangement
from warpsafe.engine.program import Program
from warpsafe.engine.records import Site
from warpsafe.engine.stepper import Frame, Stepper, Unit, bits
from warpsafe.ir import Scope, Space
from warpsafe.ir.ops import ACCESSES
from warpsafe.launch import Launch, Memory

Values = int


class BitSpan(NamedTuple):
    """Some bits of `Values`."""

    first_bit: int
    mask: int  # from that bit on


class Cell(NamedTuple):
    number: int
    first_bit: int  # in `Values`
    initial: int
    starts_unwritten: bool  # then a further bit says whether it has been written


@dataclass(frozen=True, eq=False, slots=True)
class Word:
    """The bytes of one access. Equal words are the same object."""

    region: int
    offset: int
    space: int
    cells: tuple[int, ...]  # their numbers
    initial: int
    span: BitSpan
    parts: tuple[tuple[int, int], ...]  # for each cell: where its bits begin in the span, and in the word
    cell_mask: int
    written_flags: int  # in the span

    def decode(self, bits_in_span: int) -> int:
        changes = 0
        for in_span, in_word in self.parts:
            changes |= (bits_in_span >> in_span & self.cell_mask) << in_word
        return self.initial ^ changes

    def flips(self, old: int, new: int) -> int:
        """The bits of the span that differ between two values."""
        return sum(((old ^ new) >> in_word & self.cell_mask) << in_span for in_span, in_word in self.parts)

    def read(self, values: Values) -> int:
        return self.decode(values >> self.span.first_bit)

    def write(self, values: Values, value: int) -> Values:
        first_bit = self.span.first_bit
        return values ^ self.flips(self.read(values), value) << first_bit | self.written_flags << first_bit


def span_of(words: list[Word]) -> BitSpan:
    first_bit, mask = min((word.span.first_bit for word in words), default=0), 0
    for word in words:
        mask |= word.span.mask << word.span.first_bit - first_bit
    return BitSpan(first_bit, mask)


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
        self._cells: dict[tuple[int, int, int], Cell] = {}  # by owner, region and offset
        self._value_bits = 0
        self.shared_values = [0] * self.group_count  # for each group, the bits of `Values` that its shared memory has

    def lanes_of(self, group: int) -> int:
        return (1 << self.group_size) - 1 << group * self.group_size

    def distance(self, first: int, second: int) -> Scope:
        """The narrowest scope that holds both lanes. A number beyond the last stands for its remainder's lane."""
        first, second = first % self.lane_count, second % self.lane_count
        group, subgroup = self.homes[first]
        other_group, other_subgroup = self.homes[second]
        if group != other_group:
            return Scope.DEVICE
        if subgroup != other_subgroup:
            return Scope.WORKGROUP
        return Scope.LANE if first == second else Scope.SUBGROUP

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
        cell_bits = 8 * usage.granule
        cells = [self._cell(owner, region, start) for start in range(offset, offset + size, usage.granule)]
        first_bit = min(cell.first_bit for cell in cells)
        starts = [cell.first_bit - first_bit for cell in cells]
        word = self._words[owner, region, offset, size] = Word(
            region,
            offset,
            int(usage.variable.space),
            cells=tuple(cell.number for cell in cells),
            initial=sum(cell.initial << index * cell_bits for index, cell in enumerate(cells)),
            span=BitSpan(first_bit, sum((2 << cell_bits) - 1 << start for start in starts)),
            parts=tuple((start, index * cell_bits) for index, start in enumerate(starts)),
            cell_mask=(1 << cell_bits) - 1,
            written_flags=bits(start + cell_bits for start in starts if cells[0].starts_unwritten),
        )
        return word

    def memory(self, values: Values) -> Memory:
        """The launch's memory, with these contents."""
        memory = {address: data.copy() for address, data in self.launch.memory.items()}
        allocations = self.stepper.tables.regions.allocations
        for (owner, region, start), cell in self._cells.items():
            usage = self.program.usages[region - 1]
            changes = values >> cell.first_bit & (1 << 8 * usage.granule) - 1
            if changes and owner < 0 and usage.variable in allocations:
                data = (cell.initial ^ changes).to_bytes(usage.granule, "little")
                memory[allocations[usage.variable]][start : start + usage.granule] = np.frombuffer(data, np.uint8)
        return memory

    def _cell(self, owner: int, region: int, offset: int) -> Cell:
        if cell := self._cells.get((owner, region, offset)):
            return cell
        usage = self.program.usages[region - 1]
        contents = usage.variable.initial if owner >= 0 else self.stepper.tables.regions.contents[usage.variable]
        initial = 0 if contents is None else int.from_bytes(bytes(contents[offset : offset + usage.granule]), "little")
        cell, size = Cell(len(self._cells), self._value_bits, initial, contents is None), 8 * usage.granule + 1
        self._value_bits += size
        if owner >= 0:
            self.owners[cell.number] = owner
            self.shared_values[owner] |= (1 << size) - 1 << cell.first_bit
        self._cells[owner, region, offset] = cell
        return cell
