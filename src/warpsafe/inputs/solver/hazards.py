"""The formulas that say "two lanes race here", or "two lanes of a group part before a barrier".

This is GPUVerify's two-thread reduction (Betts and others, 2012): a fault needs only two lanes, so two unknown ones
stand for all. Only workgroup barriers order accesses here. Locks, flags and subgroup barriers do not, so a kernel that
needs them gets no claim.
"""

from collections.abc import Iterator

from warpsafe.classes import dataclass
from warpsafe.inputs.solver.families import is_aligned, representatives, size_of
from warpsafe.inputs.solver.lemmas import factoring_lemmas
from warpsafe.inputs.solver.terms import DISTANCE, Formula, all_of, any_of, negated, substituted, symbols_in
from warpsafe.inputs.solver.walk import SymbolicAccess, Walk
from warpsafe.ir import Op, Position, Scope, Space, Variable
from warpsafe.ir.ops import WRITES
from warpsafe.judge import Kind


@dataclass(frozen=True, eq=False)
class Hazard:
    kind: Kind
    position: Position
    first: Formula  # what one lane does
    seconds: list[Formula]  # any of these, by another lane, completes it
    twin: "Twin"
    rough: Formula = True  # a much shorter formula that follows from it: the addresses meet, on whatever paths
    crowded: Formula = False  # both lanes make the write, wherever it goes
    repeated: Formula = False  # a lane makes it on a later trip of a loop

    def completed(self, second: int | None = None) -> Formula:
        """By that one of the `seconds`, or by any."""
        return all_of(self.first, any_of(*self.seconds) if second is None else self.seconds[second])


class Twin:
    """A second lane, made from the first by renaming."""

    def __init__(self, walk: Walk, *, in_group: bool, on_same_trips: bool = False) -> None:
        lane, symbols = walk.lane, walk.symbols
        trips = set() if on_same_trips else {trip for each in walk.visits for trip in each.trips}
        names = sorted(lane.lane_sources | trips | (frozenset() if in_group else lane.group_sources))
        # By its distance from the first, so that what two addresses have in common cancels out.
        self._pairs = [
            (symbols.named[name], symbols.named[name] + symbols.function(name + DISTANCE, [])) for name in names
        ]
        self._own_names = {*names, *(name + DISTANCE for name in names)}
        self._shared: dict[int, tuple[Formula, bool]] = {}  # an id lasts only as long as its formula
        self._known: dict[int, tuple[Formula, Formula]] = {}
        ids = lane.local_id if in_group else lane.group_id
        self.is_another = any_of(*(each.formula != self.of(each.formula) for each in ids))
        for own, size in () if in_group else zip(lane.group_id, lane.group_size, strict=True):
            # It follows from the rest, but saves z3 a long search.
            mine, its = own.formula * size.formula, self.of(own.formula) * size.formula
            apart = any_of(own.formula == self.of(own.formula), mine + size.formula <= its, its + size.formula <= mine)
            self.is_another = all_of(self.is_another, apart)
        if in_group and lane.seat:
            self.is_another = all_of(self.is_another, any_of(*(each != self.of(each) for each in lane.seat)))

    def shares(self, number: Formula) -> bool:
        """Whether it is the same in both lanes."""
        if number.get_id() not in self._shared:
            self._shared[number.get_id()] = number, self._own_names.isdisjoint(symbols_in(number))
        return self._shared[number.get_id()][1]

    def of(self, formula: Formula) -> Formula:
        if isinstance(formula, int):
            return formula
        if formula.get_id() not in self._known:
            self._known[formula.get_id()] = formula, substituted(formula, self._pairs)
        return self._known[formula.get_id()][1]


def divergences(walk: Walk) -> Iterator[Hazard]:
    twin = Twin(walk, in_group=True, on_same_trips=True)
    for gate in walk.visits:
        condition = gate.operand
        if gate.instruction.op is Op.BRANCH and condition.sources & walk.lane.lane_sources:
            other = all_of(twin.of(gate.happens), negated(twin.of(condition.formula)))
            first = all_of(twin.is_another, gate.happens, condition.formula)
            yield Hazard(Kind.BARRIER_DIVERGENCE, gate.instruction.position, first, [other], twin)


def races(walk: Walk, near: Twin, far: Twin) -> Iterator[Hazard]:
    outline = walk.outline
    for variable in outline.traffic.provenance.variables:
        accesses = [
            each
            for each in walk.visits
            if each.instruction in outline.accesses and variable in outline.variables(each.instruction)
        ]
        accesses = representatives(walk, accesses if variable in outline.contested else [], variable.space)
        for index, write in enumerate(accesses):
            others = [each for at, each in enumerate(accesses) if at >= index or each.instruction.op not in WRITES]
            for twin in (
                ([near] if variable.space is Space.SHARED else [near, far]) if write.instruction.op in WRITES else ()
            ):
                first = all_of(twin.is_another, write.happens, _is_inside(walk, write, variable))
                meetings = [(each, _collides(write, each, variable, twin, in_group=twin is near)) for each in others]
                seconds = [all_of(meets, twin.of(each.happens)) for each, meets in meetings if meets is not False]
                if first is not False and (seconds := [each for each in seconds if each is not False]):
                    facts = all_of(twin.is_another, walk.lane.launch_facts, twin.of(walk.lane.launch_facts))
                    rough = all_of(facts, any_of(*(meets for _, meets in meetings)))
                    crowded = all_of(first, twin.of(write.happens))
                    repeated = all_of(first, any_of(*(walk.symbols.named[trip] > 0 for trip in write.trips)))
                    position = write.instruction.position
                    yield Hazard(Kind.DATA_RACE, position, first, seconds, twin, rough, crowded, repeated)


def _collides(
    write: SymbolicAccess, other: SymbolicAccess, variable: Variable, twin: Twin, *, in_group: bool
) -> Formula:
    first, second = write.instruction.access, other.instruction.access
    reach = min(first.scope, second.scope)
    if (
        write.is_atomic
        and other.is_atomic
        and reach >= (Scope.WORKGROUP if in_group else Scope.DEVICE)
        and size_of(write) == size_of(other)
    ):
        return False
    unordered: Formula = True
    if in_group and reach >= Scope.WORKGROUP:
        unordered = write.phases[variable.space].formula == twin.of(other.phases[variable.space].formula)
    if unordered is False:
        return False
    here, there = write.operand.formula, twin.of(other.operand.formula)
    if is_aligned(write) and is_aligned(other) and size_of(write) == size_of(other):
        overlap = here == there
    else:
        overlap = all_of(here < there + size_of(other), there < here + size_of(write))
    lemmas = factoring_lemmas(here - there, twin.shares)
    return all_of(unordered, overlap, write.bounds, twin.of(other.bounds), lemmas)


def _is_inside(walk: Walk, access: SymbolicAccess, variable: Variable) -> Formula:
    """An access out of bounds is a fault of another kind. A buffer's start is unknown: a host may pass `data + 1`."""
    offset = access.operand.formula - walk.lane.base(variable)
    if variable.size:
        return all_of(offset >= 0, offset < variable.size)
    if variable.space is not Space.GLOBAL:
        return offset >= 0
    return True
