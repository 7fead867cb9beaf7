"""What each value in a kernel is made from: ids, scalar arguments, buffers' data and loop counters."""

from collections import defaultdict
from enum import Enum, auto
from typing import NamedTuple, TypeVar

import numpy as np

from warpsafe.ir import Address, Constant, Function, Instruction, Member, Op, Register, Space, Type, Value, Variable
from warpsafe.ir.ops import ACCESSES, COMPARISONS, WRITES
from warpsafe.launch.assumptions import WORDS
from warpsafe.launch.members import is_array
from warpsafe.passes.flow import Traffic
from warpsafe.passes.loops import BlockOrder

COPIES = (Op.MOVE, Op.FREEZE, Op.ZEXT, Op.SEXT, Op.UNDEFINED_IF)
DIVISIONS = (Op.UDIV, Op.SDIV)
REMAINDERS = (Op.UREM, Op.SREM)
RIGHT_SHIFTS = (Op.LSHR, Op.ASHR)
SHIFTS = (Op.SHL, *RIGHT_SHIFTS)
STEPS = (Op.ADD, Op.SUB, Op.MUL, *DIVISIONS, *SHIFTS)


class Id(NamedTuple):
    op: Op  # LOCAL_ID, GROUP_ID or GROUP_COUNT; a lane's index in its group or subgroup counts as LOCAL_ID 0
    axis: int


class ScalarArgument(NamedTuple):
    """One number among the arguments: a parameter, or part of a vector or struct."""

    member: Member
    offset: int  # in the member
    type: Type

    @property
    def name(self) -> str:
        """As assumptions know it. A part of a vector or an array is `size[1]`, and of a mixed struct `p.words[1]`."""
        if self._is_a_stray_word:
            return f"{self.member.name}{WORDS}[{self.offset // self.type.size}]"
        is_whole = not is_array(self.member) and self.member.size == self.type.size
        return self.member.name if is_whole else f"{self.member.name}[{self.offset // self.type.size}]"

    @property
    def has_name(self) -> bool:
        """Whether that name means these very bytes, as this kind of number."""
        is_spelled = self.member.name.replace(".", "_").isidentifier()
        return (
            is_spelled and self.offset % self.type.size == 0 and (self._has_its_members_type or self._is_a_stray_word)
        )

    @property
    def _has_its_members_type(self) -> bool:
        dtype = np.dtype(self.member.dtype)
        return dtype.itemsize == self.type.size and (dtype.kind == "f") == self.type.is_float

    @property
    def _is_a_stray_word(self) -> bool:
        return self.type is Type.I32 and not self._has_its_members_type

    @property
    def is_named(self) -> bool:
        """As an integer."""
        return self.has_name and not self.type.is_float


class LoopMark(Enum):
    COUNTER = auto()  # of a loop
    COARSE = auto()  # it moves by more than one at a time, or was divided


Origin = Id | ScalarArgument | Variable | LoopMark
Wanted = TypeVar("Wanted", Id, ScalarArgument, Variable)


class Origins:
    """Ignores order, and stops at memory: a loaded value comes from its buffer, not from its address."""

    def __init__(self, function: Function, traffic: Traffic) -> None:
        self.traffic = traffic
        self.counters: dict[Register, Instruction] = {}  # each with the instruction that steps it
        self._origins: defaultdict[Value, set[Origin]] = defaultdict(set)
        writes = [access for access in traffic.accesses if access.op in WRITES]
        self._stored_at = {access.args[0] for access in writes}
        self._indexed = traffic.touched_by(lambda access: not isinstance(access.args[0], Address))
        for block in BlockOrder(function).innermost:
            for instruction in block.instructions:
                self._find_counter(instruction)
        pending = list(function.instructions())[::-1]
        while pending:
            instruction = pending.pop()
            if (result := instruction.result) and not (made := self._made_by(instruction)) <= self._origins[result]:
                self._origins[result] |= made
                pending += traffic.flow.uses.get(result, ())

    def of(self, value: Value) -> set[Origin]:
        return self._origins[value]

    def among(self, wanted: type[Wanted], *values: Value) -> set[Wanted]:
        return {origin for value in values for origin in self._origins[value] if isinstance(origin, wanted)}

    def positions(self, *values: Value) -> frozenset[Id]:
        """The ids that differ from lane to lane."""
        return frozenset(found for found in self.among(Id, *values) if found.op is not Op.GROUP_COUNT)

    def definition(self, value: Value) -> Instruction | None:
        """The one instruction that computes `value`, seen through copies."""
        seen = None
        for _ in range(8):
            assignments = self.traffic.flow.assignments.get(value, []) if isinstance(value, Register) else []
            if len(assignments) != 1:
                break
            seen = assignments[0]
            if seen.op not in COPIES:
                break
            value = seen.args[0]
        return seen

    def _find_counter(self, instruction: Instruction) -> None:
        counter = instruction.result
        step = self.definition(instruction.args[0]) if instruction.op in COPIES else instruction
        if counter and step and step.op in STEPS:
            copies = filter(None, map(self.definition, step.args))
            if counter in step.args or any(copy.op in COPIES and counter in copy.args for copy in copies):
                self.counters[counter] = step
                is_by_one = any(isinstance(arg, Constant) and abs(arg.signed) == 1 for arg in step.args)
                self._origins[counter].add(LoopMark.COUNTER)
                if not (is_by_one and step.op in (Op.ADD, Op.SUB)):
                    self._origins[counter].add(LoopMark.COARSE)

    def _made_by(self, instruction: Instruction) -> set[Origin]:
        op, args = instruction.op, instruction.args
        if op in (Op.LOCAL_ID, Op.GROUP_ID, Op.GROUP_COUNT) and isinstance(args[0], Constant):
            return {Id(op, args[0].bits)}
        if op in (Op.LOCAL_INDEX, Op.LANE_ID, Op.SUBGROUP_ID):
            return {Id(Op.LOCAL_ID, 0)}
        if op in ACCESSES:
            scalar = self.scalar(instruction)
            return {scalar} if scalar else set(self.traffic.accesses[instruction])
        if op in COMPARISONS:
            return set()
        made = set().union(*map(self.of, args))
        if op in (*SHIFTS, *DIVISIONS, *REMAINDERS) or (op is Op.SUB and self.among(ScalarArgument, args[0])):
            # A shift's count, a divisor or what is taken from a size is not itself a size.
            made -= self.among(ScalarArgument, args[1]) - self.among(ScalarArgument, args[0])
        return made | {LoopMark.COARSE} if op in (*DIVISIONS, *RIGHT_SHIFTS) else made

    def scalar(self, load: Instruction) -> ScalarArgument | None:
        address = load.args[0]
        if not (isinstance(address, Address) and address.variable.is_argument and load.result):
            return None
        variable = address.variable
        before = [member for member in variable.members if member.offset <= address.offset]
        if not before or variable.extent or variable.space is Space.SHARED or address in self._stored_at:
            return None
        member = max(before, key=lambda member: member.offset)
        # A buffer that is only read, and only at fixed places, holds parameters.
        is_data = variable in self._indexed or variable in self.traffic.written or load.access.volatile
        if is_array(member) and is_data:
            return None
        return ScalarArgument(member, address.offset - member.offset, load.result.type)
