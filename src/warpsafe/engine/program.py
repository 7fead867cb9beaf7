"""A kernel as the core runs it, with the tables that lead back to the source."""

from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpsafe.classes import dataclass
from warpsafe.engine.records import AddressField, Site, Status
from warpsafe.ir import Address, Instruction, Op, Position, Scope, SizeOf, Space, Type, Variable
from warpsafe.passes.flow import Traffic
from warpsafe.passes.loops import Loop

Table = NDArray[np.int64]
POSITION_MASK = Status.RESTING - 1  # takes the flags of Status off a lane's position


class Preloaded(NamedTuple):
    """A value in memory that nobody writes, such as a scalar argument. It is read once, at the launch."""

    variable: Variable
    offset: int
    type: Type


class VariableUsage(NamedTuple):
    """What the kernel does with one variable."""

    variable: Variable
    is_written: bool
    is_watched: bool  # its accesses are checked against each other
    has_atomics: bool
    has_mixed_sizes: bool
    has_copies: bool
    may_be_polled: bool
    is_coherent: bool
    granule: int  # every access covers whole, aligned pieces of this many bytes


@dataclass(frozen=True, eq=False)
class Program:
    code: Table
    site_table: Table
    site_regions: Table  # runs of rising numbers
    site_names: list[frozenset[Variable]]  # for each run, the variables that lead to its regions
    loop_table: Table
    slices: Table
    constants: list[int | Address | SizeOf | Preloaded]
    register_count: int
    trip_counters: int  # the last of the registers
    usages: list[VariableUsage]  # of regions 1 and up; region 0 is the null pointer's
    synchronizes: bool  # it has a release, so the core must keep clocks
    has_cluster_scope: bool
    has_spins: bool
    has_square_quads: bool
    narrowest_scope: Scope  # of its atomics and fences
    written_spaces: Space

    traffic: Traffic
    positions: list[Position]  # of each instruction in `code`
    sites: list[Instruction]
    loops: list[Loop]
    origins: dict[int, Instruction]  # by position: those that can give an undefined value, or use memory that has one
    partial_stores: set[int]  # where in the code a part of a struct or a vector is stored
    unset_variables: int  # the first instructions, each of which marks one

    @property
    def follows_values(self) -> bool:
        return bool(self.origins)

    @cached_property
    def sites_by_line(self) -> dict[tuple[str, int], list[int]]:
        sites: dict[tuple[str, int], list[int]] = {}
        for number, site in enumerate(self.sites):
            sites.setdefault(site.position[:2], []).append(number)
        return sites

    def detail(self, position: int) -> int:
        return int(self.code[position, -1])

    def variable(self, region: int) -> Variable | None:
        return self.usages[region - 1].variable if region else None


def address_of(region: int, offset: int) -> int:
    return ((region << AddressField.REGION_SHIFT) + (1 << AddressField.MIDPOINT_SHIFT) + offset) % (1 << 64)


def table(kind: type[Any], records: Iterable[object]) -> Table:
    """Records as the array of C structs that the core reads."""
    return np.array(list(map(attrgetter(*kind.__slots__), records)), np.int64)


def are_torn(one: Site, other: Site) -> bool:
    """Of two atomics that overlap: whether their sizes make them race, as in `core.shadow`."""
    return one.size != other.size and not {one.op, other.op} <= {Op.UPDATE, Op.CAS}
