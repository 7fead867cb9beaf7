"""Turns a fragment shader's reads within a quad into shuffles, where they need any."""

from warpsafe.ir import Address, Block, Builder, Constant, Function, Instruction, Op, Register, Space, Value, quads
from warpsafe.passes.flow import Flow
from warpsafe.passes.graph import Dominators, reverse_postorder
from warpsafe.passes.loops import BlockOrder


def lower_quad_reads(function: Function, exit: Block) -> None:
    """Every fragment ends at `exit`."""
    if any(each.op is Op.QUAD_READ for each in function.instructions()):
        QuadReads(function, exit).lower()
    for block in function.blocks:
        block.instructions = [each for each in block.instructions if each.op is not Op.INPUT]


class QuadReads:
    def __init__(self, function: Function, exit: Block) -> None:
        self.function = function
        self.flow = Flow(function.instructions())
        self.inputs = {each.args[0] for each in function.instructions() if each.op is Op.INPUT}
        self.corners: dict[Value, list[Value]] = {}  # of each input that is read across its quad
        dominators = Dominators(function.blocks[0])
        in_loops = BlockOrder(function).innermost
        self.converged = {each for each in function.blocks if each not in in_loops and dominators.dominates(each, exit)}
        self.build = Builder(Function(function.name), exit.end.position)

    def lower(self) -> None:
        build = self.build
        for block in reverse_postorder(self.function.blocks[0]):
            build.block = Block()
            for instruction in block.instructions:
                build.position = instruction.position
                if instruction.op is Op.QUAD_READ and instruction.result:
                    value, corner = instruction.args
                    build.assign(instruction.result, self._read(value, corner, is_converged=block in self.converged))
                    continue
                if instruction.op is Op.INPUT:
                    self._spread(instruction.args[0])
                build.block.instructions.append(instruction)
            block.instructions = build.block.instructions

    def _spread(self, value: Value) -> None:
        """An input is read across its quad at the start, when no lane has branched away."""
        uses = self.flow.uses[value] if isinstance(value, Register) else []
        if any(use.op is Op.QUAD_READ and use.args[1] != quads.OWN_CORNER for use in uses):
            lanes = [quads.lane_at(self.build, _corner(number)) for number in range(quads.QUAD_LANES)]
            self.corners[value] = [self.build.op(Op.SHUFFLE, value, lane) for lane in lanes]

    def _read(self, value: Value, corner: Value, *, is_converged: bool) -> Value:
        build = self.build
        is_own = corner == quads.OWN_CORNER
        if self._is_constant(value) or (is_own and (is_converged or value in self.inputs)):
            return value
        if value in self.corners:
            chosen, *others = self.corners[value]
            for number, other in enumerate(others, 1):
                chosen = build.select(build.op(Op.EQ, corner, number), other, chosen)
            return chosen
        if is_converged:
            return build.op(Op.SHUFFLE, value, quads.lane_at(build, corner))
        return quads.read_whole(build, value, corner)

    def _is_constant(self, value: Value) -> bool:
        """Whether it is a literal, or a uniform at a fixed place."""
        match self.flow.assignments[value] if isinstance(value, Register) else None:
            case None:
                return True
            case [Instruction(op=Op.LOAD, args=[Address(variable)])]:
                return variable.space is Space.CONSTANT
        return False


def _corner(number: int) -> Constant:
    return Constant(quads.OWN_CORNER.type, number)
