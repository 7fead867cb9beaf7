"""Holds a pointer to the row, or the struct's array, that it was taken from.

Each register that such a pointer can reach gets a companion: its distance in bytes from the array's start. Where other
pointers can reach the register too, a second companion says whether the first counts.
"""

from warpsafe.ir import (
    Block,
    Builder,
    Constant,
    Function,
    InnerArray,
    Instruction,
    Op,
    Register,
    Type,
    UncheckedRule,
    Value,
)
from warpsafe.ir.ops import ACCESSES
from warpsafe.passes.flow import Traffic
from warpsafe.passes.promote import accessed_type

ZERO = Constant(Type.I64, 0)


def check_inner_arrays(function: Function) -> None:
    """Leaves no LEND."""
    lends = [each for each in function.instructions() if each.op is Op.LEND]
    if arrays := dict.fromkeys(each.detail for each in lends if isinstance(each.detail, InnerArray)):
        traffic = Traffic(function)
        followers = [Follower(array, lends, traffic) for array in arrays]
        build = Builder(Function(function.name), function.blocks[0].end.position)
        for block in function.blocks:
            build.block = Block()
            for instruction in block.instructions:
                build.position = instruction.position
                for follower in followers:
                    follower.follow(build, instruction)
                build.block.instructions.append(instruction)
            block.instructions = build.block.instructions
    for lend in lends:
        lend.op, lend.args, lend.detail = Op.MOVE, lend.args[:1], None


class Follower:
    """Of the pointers into all arrays that are alike."""

    def __init__(self, array: InnerArray, lends: list[Instruction], traffic: Traffic) -> None:
        self.array = array
        self.traffic = traffic
        self.distances: dict[Value, Register] = {}
        pending = [each.result for each in lends if each.detail == array and each.result]
        steps: set[Instruction] = set()
        while pending:
            if (pointer := pending.pop()) not in self.distances:
                self.distances[pointer] = Register(Type.I64)
                steps.update(traffic.flow.assignments[pointer])
                uses = traffic.flow.uses.get(pointer, ())
                pending += [use.result for use in uses if use.result and pointer in self._sources(use)]
        is_pure = all(self._is_followed(step) for step in steps)
        self.flags = {} if is_pure else {pointer: Register(Type.BOOL) for pointer in self.distances}

    def follow(self, build: Builder, instruction: Instruction) -> None:
        """Writes what comes before it."""
        op, args, result = instruction.op, instruction.args, instruction.result
        is_inside = op in ACCESSES and args[0] in self.distances
        if is_inside and not (instruction.access.spans_rows and self.array.breach.is_in_row):
            self._check(build, instruction)
        if (
            op is Op.STORE
            and args[1] in self.distances
            and any(each.checked for each in self.traffic.accesses[instruction])
        ):
            build.assume(UncheckedRule.STORED_POINTERS)
        if result is not None and result in self.distances:
            distance, flag = self._companions(build, instruction)
            build.assign(self.distances[result], distance)
            if self.flags:
                build.assign(self.flags[result], flag)

    def _sources(self, step: Instruction) -> tuple[Value, ...]:
        """The operands whose array its result keeps."""
        if step.op is Op.OFFSET and self.array.is_guessed and step.args[2] != Constant(Type.I64, self.array.stride):
            return ()
        if step.op is Op.SELECT:
            return step.args[1:]
        return step.args[:1] if step.op in (Op.MOVE, Op.OFFSET, Op.LEND) else ()

    def _is_followed(self, step: Instruction) -> bool:
        sources = self._sources(step)
        return step.detail == self.array or (bool(sources) and all(each in self.distances for each in sources))

    def _companions(self, build: Builder, step: Instruction) -> tuple[Value, Value]:
        if step.detail == self.array:
            stride = 1 if self.array.is_nested else self.array.stride
            return build.offset(ZERO, step.args[1], stride), Constant(Type.BOOL, 1)
        sources = self._sources(step) or (ZERO,)
        distances = [self.distances.get(each, ZERO) for each in sources]
        flags = [self.flags.get(each, Constant(Type.BOOL, 0)) for each in sources]
        if step.op is Op.SELECT:
            return build.select(step.args[0], *distances), build.select(step.args[0], *flags)
        if step.op is Op.OFFSET and not self.array.is_nested:
            return build.emit(Op.OFFSET, Type.I64, distances[0], *step.args[1:]), flags[0]
        return distances[0], flags[0]

    def _check(self, build: Builder, access: Instruction) -> None:
        array, address = self.array, access.args[0]
        limit = array.count if array.is_nested else max(array.count * array.stride - accessed_type(access).size + 1, 0)
        distance = self.distances[address]
        if self.flags:
            distance = build.select(self.flags[address], distance, ZERO)
            limit = limit or 1
        build.effect(Op.REQUIRE_BELOW, distance, Constant(Type.I64, limit), detail=array.breach)
