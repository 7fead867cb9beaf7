"""One lane of an unknown launch: its ids, the arguments, and what it finds in memory.

A buffer that is only read is an unknown function of the offset. What a lane stores is not remembered, so an index that
goes through memory may be anything when it comes back.
"""

from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from warpsafe.inputs.guess.origins import ScalarArgument
from warpsafe.inputs.solver.arithmetic import ONE, ZERO, exact, fitted, quotient, remainder
from warpsafe.inputs.solver.outline import KernelOutline
from warpsafe.inputs.solver.terms import MODEST, Formula, Interval, Sources, Symbols, Term, all_of, number
from warpsafe.ir import Address, Constant, Dim3, Instruction, Op, Register, SizeOf, Space, Type, Value, Variable
from warpsafe.ir.ops import COMPARISONS
from warpsafe.launch import MAX_GROUP_SIZE
from warpsafe.launch.assumptions import AXES

APART = 1 << 48  # the addresses of two variables
SIZE = Interval(1, (1 << 31) - 1)
MODEST_GROUPS = Interval(1, 16)
WIDEST_SUBGROUP = 128


Fixed = tuple[tuple[ScalarArgument, int], ...]


class BufferRead(NamedTuple):
    """Of a buffer."""

    variable: Variable
    type: Type
    offset: Term
    value: Term

    @property
    def name(self) -> str:
        """By which an assumption speaks of this very number; empty if none can."""
        (member, *others) = self.variable.members or [None]
        is_whole = member and not others and member.is_typed and np.dtype(member.dtype).itemsize == self.type.size
        is_signed = self.value.span.low >= 0 or (member and np.dtype(member.dtype).kind == "i")
        return (
            member.name
            if member and is_whole and is_signed and not self.type.is_float and self.type is not Type.BOOL
            else ""
        )


class SymbolicLane:
    """Without `group_size` that is unknown too, on the axes that the kernel asks about. The `fixed` scalars are not."""

    def __init__(self, outline: KernelOutline, symbols: Symbols, group_size: Dim3 | None, fixed: Fixed = ()) -> None:
        self.outline, self.symbols, warp = outline, symbols, outline.warp
        self._fixed = dict(fixed)
        self.scalars: dict[ScalarArgument, Term] = {}
        self.elements: list[BufferRead] = []
        self.first_reads: list[
            BufferRead
        ] = []  # of buffers that it also writes, so they are only hints at their contents
        self._bases = {each: number * APART for number, each in enumerate(outline.traffic.provenance.variables, 1)}
        asked = {(each.op, each.args[:1]) for each in outline.function.instructions() if each.op in PLACES}
        group_axes = {
            axis
            for axis in range(3)
            for op in (Op.GROUP_ID, Op.GROUP_COUNT)
            if (op, (Constant(Type.I32, axis),)) in asked
        }
        group_axes |= {0} if outline.signals_globally else set()
        group_axes = {0, 1, 2} if outline.kernel.is_fragment_shader else group_axes
        lane_axes = outline.lane_axes or {0}
        self.groups = [self._size(f"groups.{AXES[axis]}", SIZE, MODEST_GROUPS, axis in group_axes) for axis in range(3)]
        self.group_size = [
            number(group_size[axis])
            if group_size
            else self._size(f"group_size.{AXES[axis]}", Interval(1, MAX_GROUP_SIZE), MODEST, axis in lane_axes)
            for axis in range(3)
        ]
        self.group_id = [self._id(f"group.{name}", size) for name, size in zip(AXES, self.groups, strict=True)]
        self.local_id = [self._id(f"lane.{name}", size) for name, size in zip(AXES, self.group_size, strict=True)]
        self.group_sources = frozenset(name for each in self.group_id for name in each.sources)
        self.lane_sources = frozenset(name for each in self.local_id for name in each.sources)
        self.index, self.lane_count = ZERO, ONE
        for size, own in zip(self.group_size[::-1], self.local_id[::-1], strict=True):
            self.index = exact(Op.ADD, exact(Op.MUL, self.index, size), own)
            self.lane_count = exact(Op.MUL, self.lane_count, size)
        self._subgroup = self._warp(warp) if warp else self._any_subgroup() if asked & IN_SUBGROUP else {}
        for own, local, count, size in zip(self.group_id, self.local_id, self.groups, self.group_size, strict=True):
            if not (own.is_constant or size.is_constant):
                # Said of the global id, since z3 would factor a bare product away.
                global_id = own.formula * size.formula + local.formula
                symbols.know(all_of(global_id >= 0, global_id < count.formula * size.formula))
        self.launch_facts = symbols.facts = symbols.whole(symbols.facts)

    @property
    def seat(self) -> list[Formula]:
        """Its subgroup and its place in that, unless its ids fix them. No two lanes of a group share them."""
        is_free = self._subgroup and not self._subgroup[Op.SUBGROUP_SIZE].is_constant
        return [self._subgroup[op].formula for op in (Op.SUBGROUP_ID, Op.LANE_ID)] if is_free else []

    def locate(self, instruction: Instruction) -> Term:
        op = instruction.op
        by_axis = {
            Op.LOCAL_ID: self.local_id,
            Op.GROUP_ID: self.group_id,
            Op.GROUP_SIZE: self.group_size,
            Op.GROUP_COUNT: self.groups,
        }
        if op in by_axis and isinstance(axis := instruction.args[0], Constant):
            return by_axis[op][axis.bits]
        if op is Op.DIMENSIONS:
            return self.symbols.unknown("dimensions", Type.I32, [], Interval(1, 3))
        return self.index if op is Op.LOCAL_INDEX else self._subgroup[op]

    def constant(self, value: Value) -> Term:
        assert not isinstance(value, Register)
        if isinstance(value, Address):
            return number(self._bases[value.variable] + value.offset)
        if isinstance(value, SizeOf):
            size = value.variable.size
            return (
                number(size)
                if size
                else self.symbols.unknown(f"size.{self._bases[value.variable]}", Type.I64, [], SIZE)
            )
        return Term(bool(value.bits)) if value.type is Type.BOOL else number(value.signed)

    def base(self, variable: Variable) -> int:
        return self._bases[variable]

    def load(self, access: Instruction, type: Type, address: Term, trips: Sources, stretch: int) -> tuple[Term, bool]:
        """The value, and whether it rests on there being no race. Within a `stretch`, the lane changes no memory."""
        variables, written = self.outline.variables(access), self.outline.traffic.written
        inputs = [each for each in variables - written if each.space not in (Space.PRIVATE, Space.SHARED)]
        if access.op is Op.LOAD and len(inputs) == len(variables) == 1:
            return self._input(access, type, inputs[0], exact(Op.SUB, address, number(self.base(inputs[0])))), False
        value, needs_no_races = self._found(access, type, address, trips, stretch)
        if access.op is Op.LOAD and len(variables) == 1 and (variable := next(iter(variables))) in self.outline.data:
            self.first_reads.append(
                BufferRead(variable, type, exact(Op.SUB, address, number(self.base(variable))), value)
            )
        return value, needs_no_races

    def _found(self, access: Instruction, type: Type, address: Term, trips: Sources, stretch: int) -> tuple[Term, bool]:
        variables = self.outline.variables(access)
        is_plain = access.op is Op.LOAD and not (access.access.atomic or access.access.volatile)
        if not (is_plain and variables and variables <= self.outline.contested):
            return self.own_value(type, trips), False
        # Two lanes of a group that read one word in one stretch get one value, or else a write races with them.
        when = [
            Term(self.symbols.named[name], sources=frozenset([name])) for name in sorted(self.group_sources | trips)
        ]
        return self.symbols.unknown(f"found.{type.name}.{stretch}", type, [address, *when]), True

    def ticket(self, type: Type, address: Term, trips: Sources, phase: Term | None) -> Term:
        """What a lane draws from a counter. Its ids can be read back from that, so no other lane draws the same.

        A counter that starts afresh tells only the lanes of one group apart, in one `phase`. A reset in that races.
        """
        symbols, ticket = self.symbols, self.own_value(type, trips)
        when = [phase.formula, *(each.formula for each in self.group_id)] if phase else []
        owners = (
            symbols.function(f"owner.{type.name}.{name}", [address.formula, ticket.formula, *when])
            == symbols.named[name]
            for name in sorted(self.lane_sources if phase else self.lane_sources | self.group_sources)
        )
        symbols.know(symbols.about(ticket.formula, all_of(*owners)))
        return ticket

    def own_value(self, type: Type, trips: Sources) -> Term:
        return self.symbols.arbitrary(type, self.group_sources | self.lane_sources | trips)

    def _input(self, load: Instruction, type: Type, variable: Variable, offset: Term) -> Term:
        if (
            variable.initial
            and not variable.is_argument
            and offset.is_constant
            and 0 <= offset.formula <= len(variable.initial) - type.size
        ):
            bits = int.from_bytes(variable.initial[offset.formula :][: type.size], "little")
            return self.constant(Constant(type, bits & type.mask))
        name = f"{variable.name}.{self.base(variable) // APART}.{type.name}"
        scalar = self.outline.origins.scalar(load)
        if not scalar:
            value = self.symbols.unknown(
                name, type, [offset], self._span(load, type, variable.members[-1].dtype if variable.members else "")
            )
            self.elements.append(BufferRead(variable, type, offset, value))
            return value
        if scalar in self._fixed:
            return self.scalars.setdefault(scalar, number(self._fixed[scalar]))
        self.scalars[scalar] = self.symbols.unknown(
            f"{name}.{offset.formula}", type, [], self._span(load, type, scalar.member.dtype)
        )
        return self.scalars[scalar]

    def _span(self, load: Instruction, type: Type, dtype: str) -> Interval | None:
        """An unsigned index is below 2^31, since none wraps; but not if the kernel minds its top bit."""
        flow = self.outline.traffic.flow
        if not dtype.startswith("uint") or type.bits < 32 or type.is_float or not load.result:
            return None
        uses = [use for register in flow.derived([load.result]) for use in flow.uses.get(register, ())]
        bounded = (each for use in uses if use.op in (Op.ULT, Op.ULE) for each in use.registers)
        is_index = not self.outline.sizes.isdisjoint([load.result, *bounded])
        has_top_bit = any(_minds_top_bit(use) for use in uses)
        return Interval(0, Interval.whole(type.bits).high) if is_index and not has_top_bit else None

    def _size(self, name: str, span: Interval, modest: Interval, is_used: bool) -> Term:
        return replace(self.symbols.unknown(name, Type.I32, [], span), modest=modest) if is_used else ONE

    def _id(self, name: str, size: Term) -> Term:
        if size.is_same(ONE):
            return ZERO
        own = self.symbols.source(name, Interval(0, size.span.high - 1), Interval(0, size.modest.high - 1))
        self.symbols.know(all_of(own.formula >= 0, own.formula < size.formula))
        return own

    def _warp(self, size: int) -> dict[Op, Term]:
        lanes, width = self.lane_count, number(size)
        return {
            Op.LANE_ID: remainder(self.index, width),
            Op.SUBGROUP_ID: fitted(quotient(self.index, width), 32),
            Op.SUBGROUP_SIZE: width,
            Op.SUBGROUP_COUNT: fitted(quotient(exact(Op.ADD, lanes, number(size - 1)), width), 32),
        }

    def _any_subgroup(self) -> dict[Op, Term]:
        """Of any size, and with any of the group's lanes."""
        symbols, most = self.symbols, min(prod(each.span.high for each in self.group_size), MAX_GROUP_SIZE)
        size = symbols.unknown("subgroup_size", Type.I32, [], Interval(1, WIDEST_SUBGROUP))
        count = symbols.unknown("subgroups", Type.I32, [], Interval(1, most))
        place = symbols.unknown("place", Type.I32, [self.index], Interval(0, WIDEST_SUBGROUP - 1))
        subgroup = symbols.unknown("subgroup", Type.I32, [self.index], Interval(0, most - 1))
        symbols.know(all_of(place.formula < size.formula, subgroup.formula < count.formula))
        place, subgroup = (replace(each, modest=each.span) for each in (place, subgroup))
        return {Op.LANE_ID: place, Op.SUBGROUP_ID: subgroup, Op.SUBGROUP_SIZE: size, Op.SUBGROUP_COUNT: count}


def _minds_top_bit(use: Instruction) -> bool:
    constants = [arg for arg in use.args if isinstance(arg, Constant) and arg.type.bits >= 32]
    if use.op in (Op.LSHR, Op.ASHR):
        return any(each.bits >= 24 for each in constants) or not constants
    return (use.op in COMPARISONS or use.op is Op.AND) and any(
        each.signed < -(1 << 16) or (use.op in COMPARISONS and each.signed < 0) for each in constants
    )


IN_SUBGROUP = {(op, ()) for op in (Op.LANE_ID, Op.SUBGROUP_ID, Op.SUBGROUP_SIZE, Op.SUBGROUP_COUNT)}
PLACES = {Op.GROUP_COUNT, Op.GROUP_ID, *(op for op, _ in IN_SUBGROUP)}
