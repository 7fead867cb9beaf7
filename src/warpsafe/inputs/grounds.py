"""What a fault in a guessed launch rests on: which guesses decide it, and whether it is a sign of a poor fit."""

from functools import cache

from warpsafe.inputs.guess import Guesser
from warpsafe.inputs.guess.origins import Id, LoopMark, ScalarArgument
from warpsafe.inputs.guess.scalars import is_bounds_test
from warpsafe.ir import Instruction, Op, Position, Space, Value, Variable
from warpsafe.ir.ops import WRITES
from warpsafe.judge import Cause, Fault, Kind, Role

Input = ScalarArgument | Variable | Id

LONE = (Cause.ASSERTION, Cause.ENDLESS_LOOP, Cause.UNDEFINED_VALUE)
# A number that the kernel was given is too large, or is not one of the few that suit a width or a count.
BAD_NUMBERS = (
    *LONE,
    Cause.BAD_OPERAND,
    Cause.BAD_BARRIER,
    Cause.BARRIER_COUNT,
    Cause.BARRIER_CLASH,
)


class Grounds:
    def __init__(self, guesser: Guesser) -> None:
        self.guesser = guesser
        self.inputs_of, self.is_misfit = cache(self._inputs_of), cache(self._is_misfit)
        # Hundreds of faults can share a few dozen places.
        self._placing_at, self._inputs_at = cache(self._find_placing), cache(self._find_inputs)

    def addresses(self, fault: Fault) -> list[Value]:
        return [each.args[0] for each in self.accesses(fault)]

    def accesses(self, fault: Fault) -> list[Instruction]:
        return self.guesser.reliance.accesses_at(mark.position for mark in fault.marks[:2])

    def placing(self, fault: Fault) -> set[Input]:
        """All that decides where its accesses go."""
        return set[Input]().union(*(self._placing_at(mark.position) for mark in fault.marks[:2]))

    def _find_placing(self, position: Position) -> set[Input]:
        reliance = self.guesser.reliance
        return reliance.inputs(each.args[0] for each in reliance.accesses_at([position]))

    def has_keys(self, fault: Fault) -> bool:
        """Whether data picks a word that is read and then written, as in a histogram."""
        return not self.guesser.usage.keys.isdisjoint(self.placing(fault))

    def follows_an_overhang(self, fault: Fault) -> bool:
        tests = (each for each in self.inputs_of(fault) if isinstance(each, ScalarArgument))
        return any(is_bounds_test(self.guesser.usage.scalars[each]) for each in tests)

    def outgrows_a_layout(self, fault: Fault) -> bool:
        """Whether groups meet in a buffer only because the grid is wider than the rows that the source lays out.

        That is not so of `sums[group % 8]`, of a column that every row adds to, or of `a[id] = a[id + 300]`.
        """
        if not (fault.kind is Kind.DATA_RACE and fault.space is not Space.SHARED):
            return False
        addresses, usage = self.addresses(fault), self.guesser.usage
        asked = {each for each in usage.ids if each.op is Op.GROUP_ID}
        stores = (each.args[0] for each in self.accesses(fault) if each.op in WRITES)
        is_placed_by_group = all(asked <= usage.origins.among(Id, each) for each in stores)
        is_laid_out = self.has_rows(fault) or self._is_overlap(fault)
        return is_placed_by_group and is_laid_out and not usage.folds_groups(addresses)

    def ignores_an_axis(self, fault: Fault) -> bool:
        """Whether the kernel tells groups apart along an axis that decides neither where they go, nor whether."""
        reliance, accesses = self.guesser.reliance, self.accesses(fault)
        inputs = self.placing(fault) | reliance.inputs(reliance.conditions(accesses))
        asked = {each for each in self.guesser.usage.ids if each.op is Op.GROUP_ID}
        return fault.space is not Space.SHARED and not asked <= inputs

    def has_rows(self, fault: Fault) -> bool:
        """Whether its addresses run along more than one axis, or along a loop as well."""
        origins, addresses = self.guesser.usage.origins, self.addresses(fault)
        axes = {each.axis for each in origins.positions(*addresses)}
        return len(axes) > 1 or any(LoopMark.COUNTER in origins.of(each) for each in addresses)

    def is_lone(self, fault: Fault) -> bool:
        """Whether one lane can meet it alone."""
        return fault.kind is Kind.OUT_OF_BOUNDS or fault.cause in LONE or self.awaits_a_peer(fault)

    def awaits_a_peer(self, fault: Fault) -> bool:
        """Whether a lane polls at the system's scope for a word that no other lane wrote, as the host may."""
        polls, writes = ([mark for mark in fault.marks if mark.role is role] for role in (Role.POLLS, Role.HOLDS))
        return any(
            access.access.is_system_wide and all(each.lane == poll.lane for each in writes if each.place == poll.place)
            for poll in polls
            for access in self.guesser.reliance.accesses_at([poll.position])
        )

    def _is_misfit(self, fault: Fault) -> bool:
        """Whether it is what a launch that does not suit the kernel gives: too little room, or lanes that overlap."""
        if fault.kind is not Kind.DATA_RACE:
            return fault.kind is Kind.OUT_OF_BOUNDS or fault.cause in BAD_NUMBERS
        addresses = self.addresses(fault)
        is_clash = _are_stores(fault) and len(set(addresses)) > 1  # two stores meet where the arguments point them
        return is_clash or (self._is_overlap(fault) and self.guesser.varies(addresses[:2]))

    def _inputs_of(self, fault: Fault) -> set[Input]:
        """All that decides what happens at its places, and whether it does."""
        is_unwritten = fault.kind is Kind.UNINITIALIZED_READ
        return set[Input]().union(*(self._inputs_at(mark.position, is_unwritten) for mark in fault.marks))

    def _find_inputs(self, position: Position, with_writes: bool) -> set[Input]:
        reliance = self.guesser.reliance
        involved = reliance.instructions_at(position)
        involved += reliance.writes_for(involved) if with_writes else []
        return reliance.inputs([*(arg for each in involved for arg in each.args), *reliance.conditions(involved)])

    def _is_overlap(self, fault: Fault) -> bool:
        """Whether two lanes take one element for their own: both store to it, or both reach it by one expression."""
        return _are_stores(fault) or self.guesser.reliance.is_one_address(self.accesses(fault))


def _are_stores(fault: Fault) -> bool:
    return all(mark.role is Role.WRITES for mark in fault.marks[:2])
