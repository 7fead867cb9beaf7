"""Removes the clutter of unoptimized code: copies, repeated arithmetic and unused values.

Nothing here moves, merges or drops an access that the source makes, or changes the shape of a loop: optimizers that
do so change what hangs.
"""

from collections import Counter, defaultdict

from warpsafe.ir import Block, Constant, Function, Instruction, Op, Register, Type, Value
from warpsafe.ir.ops import COLLECTIVES, PURE
from warpsafe.passes.fold import fold, surely_overflows
from warpsafe.passes.graph import Dominators, tidy
from warpsafe.passes.promote import promote

# Each round can promote one more level of pointers to locals. What is left stays in memory, which is only slower.
MAX_ROUNDS = 12
DROPPABLE = PURE | COLLECTIVES - {Op.SUBGROUP_BARRIER}


def simplify(function: Function) -> None:
    tidy(function)
    promote(function)
    for _ in range(MAX_ROUNDS):
        folded_a_branch = Propagation(function).run()
        tidy(function)
        remove_unused(function)
        if not promote(function) and not folded_a_branch:
            break
    _coalesce(function)


class Propagation:
    """One walk that rewrites each instruction by what is known of its operands."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.fixed = _assigned_once(function)
        self.latest: dict[Register, tuple[Instruction, int]] = {}
        self.time = self.block_start = 0

    def run(self) -> bool:
        folded_a_branch = False
        for block in self.function.blocks:
            self.block_start = self.time + 1
            computed: dict[tuple[object, ...], Instruction] = {}
            for instruction in block.instructions:
                self.time += 1
                instruction.args = tuple(map(self._original, instruction.args))
                if result := instruction.result:
                    if instruction.op in PURE and (value := self._shortcut(instruction, result.type, computed)):
                        instruction.op = Op.MOVE
                        instruction.args = (value,)
                        instruction.detail = None
                    self.latest[result] = (instruction, self.time)
            end = block.end
            if end.op is Op.BRANCH and isinstance(condition := end.args[0], Constant):
                end.op, end.args, end.targets = Op.JUMP, (), (end.targets[1 - condition.bits],)
                folded_a_branch = True
        return folded_a_branch

    def _definition(self, value: Value | None) -> Instruction | None:
        """The instruction that made `value`, if running it again here would give the same."""
        if not isinstance(value, Register) or value not in self.latest:
            return None
        instruction, time = self.latest[value]
        if time >= self.block_start:
            holds = all(self.latest.get(arg, (None, 0))[1] < time for arg in instruction.registers)
        else:
            holds = value in self.fixed and self.fixed.issuperset(instruction.registers)
        return instruction if holds else None

    def _original(self, value: Value) -> Value:
        source = self._definition(value)
        return source.args[0] if source and source.op is Op.MOVE and source.args[0].type is value.type else value

    def _shortcut(
        self, instruction: Instruction, type: Type, computed: dict[tuple[object, ...], Instruction]
    ) -> Value | None:
        op, args = instruction.op, instruction.args
        if value := fold(op, type, args):
            return None if surely_overflows(instruction) else value
        if op is Op.OFFSET and (index := self._definition(args[1])) and index.op is Op.SEXT:
            instruction.args = (args[0], index.args[0], args[2])
        if args and (source := self._definition(args[0])) and source.op in (Op.ZEXT, Op.SEXT, Op.MOVE):
            narrow = source.args[0]
            undoes = op in (Op.ZEXT, Op.MOVE) or (op is Op.NE and args[1] == Constant(args[1].type, 0))
            if undoes and narrow.type is type and type.bits <= args[0].type.bits:
                return narrow
        if op is Op.MOVE:
            return None
        key = (op, type, *instruction.args)
        if (twin := computed.get(key)) and self._definition(twin.result) is twin:
            twin.detail = twin.detail or instruction.detail
            return twin.result
        computed[key] = instruction
        return None


def _assigned_once(function: Function) -> set[Register]:
    """Registers with a single assignment, which comes before every use on every path."""
    counts = Counter(instruction.result for instruction in function.instructions())
    dominators = Dominators(function.blocks[0])
    homes: dict[Register, Block] = {}
    used_early = set()
    for block in function.blocks:
        for instruction in block.instructions:
            for register in instruction.registers:
                home = homes.get(register)
                if home is not block and not (home and dominators.dominates(home, block)):
                    used_early.add(register)
            if instruction.result and counts[instruction.result] == 1:
                homes[instruction.result] = block
    return homes.keys() - used_early


def remove_unused(function: Function) -> None:
    assignments = defaultdict(list)
    pending = []
    for instruction in function.instructions():
        if instruction.op in DROPPABLE or _is_spare_load(instruction):
            assignments[instruction.result].append(instruction)
        elif not _always_holds(instruction):
            pending.append(instruction)
    needed = set(pending)
    while pending:
        for register in pending.pop().registers:
            found = assignments.pop(register, ())
            needed.update(found)
            pending += found
    for block in function.blocks:
        block.instructions = [instruction for instruction in block.instructions if instruction in needed]


def _is_spare_load(instruction: Instruction) -> bool:
    """The first part of a vector has the alignment of the whole, which `passes.alignments` has yet to check."""
    load = instruction.op is Op.LOAD and instruction.result
    return bool(load and instruction.access.incidental and instruction.access.align <= load.type.size)


def _always_holds(instruction: Instruction) -> bool:
    return instruction.op is Op.REQUIRE_BELOW and fold(Op.ULT, Type.BOOL, instruction.args) == Constant(Type.BOOL, 1)


def _coalesce(function: Function) -> None:
    """Turns `t = a + b; x = t` into `x = a + b`."""
    uses = Counter(register for instruction in function.instructions() for register in instruction.registers)
    for block in function.blocks:
        kept: list[Instruction] = []
        for instruction in block.instructions:
            source = kept[-1].result if kept and instruction.op is Op.MOVE else None
            result = instruction.result
            if source and result and instruction.args[0] is source and uses[source] == 1 and source.type is result.type:
                kept[-1].result = result
            else:
                kept.append(instruction)
        block.instructions = kept
