"""Drops the checks that a value is the same in all active lanes, where that is plain without running.

Such a check makes a kernel depend on its subgroups, and so costs it runs at every size, and its proof from one run.
"""

from warpsafe.ir import Block, Breach, Function, Instruction, Op, Register, Rule, Space, Value
from warpsafe.ir.ops import ARITHMETIC
from warpsafe.passes.flow import Traffic
from warpsafe.passes.graph import Dominators
from warpsafe.passes.loops import BlockOrder, Loop
from warpsafe.passes.simplify import remove_unused

KEEPING_UNIFORM = ARITHMETIC | {Op.UNDEFINED_IF, Op.GROUP_SIZE, Op.GROUP_COUNT, Op.SUBGROUP_SIZE}


def drop_idle_uniformity_checks(function: Function, *, is_fragment_shader: bool) -> None:
    if not any(map(_checks_an_operand, function.instructions())):
        return
    uniformity = UniformityAnalysis(
        function, KEEPING_UNIFORM if is_fragment_shader else KEEPING_UNIFORM | {Op.GROUP_ID}
    )
    for block in function.blocks:
        block.instructions = [each for each in block.instructions if not uniformity.is_idle(each, block)]
    remove_unused(function)


def _checks_an_operand(instruction: Instruction) -> bool:
    return isinstance(instruction.detail, Breach) and instruction.detail.rule is Rule.SUBGROUP_OPERAND


class UniformityAnalysis:
    def __init__(self, function: Function, operations: frozenset[Op]) -> None:
        self.operations = operations
        self.traffic = Traffic(function)
        self.assignments = self.traffic.flow.assignments
        self.homes = {instruction: block for block in function.blocks for instruction in block.instructions}
        self.dominators = Dominators(function.blocks[0])
        self.loops = BlockOrder(function).innermost

    def is_idle(self, check: Instruction, block: Block) -> bool:
        """Whether it only forbids a uniform value to differ from the first lane's."""
        match self._assignments_of(check.args[0]) if _checks_an_operand(check) else []:
            case [Instruction(op=Op.NE, args=[value, other])]:
                is_with_first = [(each.op, each.args) for each in self._assignments_of(other)] == [(Op.FIRST, (value,))]
                return is_with_first and all(
                    self._keeps_uniform(each, block) for each in self.traffic.flow.sources([value])
                )
        return False

    def _assignments_of(self, value: Value) -> list[Instruction]:
        return self.assignments[value] if isinstance(value, Register) else []

    def _keeps_uniform(self, register: Register, block: Block) -> bool:
        """Whether it is uniform in `block` if its operands are."""
        assignments = self.assignments[register]
        if not all(each.op in self.operations or self._loads_a_constant(each) for each in assignments):
            return False
        homes = [self.homes[each] for each in assignments]
        if len(homes) == 1:
            return self.dominators.dominates(homes[0], block)
        around = self.loops[block].nest() if block in self.loops else []
        return len(homes) == 2 and any(
            self._counts(loop, *homes) or self._counts(loop, *homes[::-1]) for loop in around
        )

    def _loads_a_constant(self, load: Instruction) -> bool:
        variables = self.traffic.accesses.get(load)
        return load.op is Op.LOAD and bool(variables) and all(each.space is Space.CONSTANT for each in variables or ())

    def _counts(self, loop: Loop, start: Block, step: Block) -> bool:
        """Whether `start` runs before each entry to the loop, and `step` once on each trip."""
        latches = [block for block in loop.blocks if loop.header in block.successors]
        is_before = self.loops.get(start) is loop.parent and self.dominators.dominates(start, loop.header)
        is_on_each_trip = self.loops.get(step) is loop and all(self.dominators.dominates(step, x) for x in latches)
        return is_before and is_on_each_trip
