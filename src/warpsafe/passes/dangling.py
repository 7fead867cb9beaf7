"""Where a variable's lifetime ends, every pointer to it becomes undefined, as C says.

So a later read or write through one is the use of an undefined address, also once a loop has declared the variable
again. The end comes as a store that `forgets`. Nearly always no pointer is left, and nothing is added.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

from warpsafe.ir import (
    UNSET,
    Address,
    Block,
    Builder,
    Constant,
    Function,
    Instruction,
    Op,
    Register,
    Space,
    Type,
    Value,
    Variable,
)
from warpsafe.passes.graph import tidy
from warpsafe.passes.provenance import Provenance
from warpsafe.passes.unset import Liveness

TRUE = Constant(Type.BOOL, 1)
REACH = 1 << 40  # the engine keeps variables further apart than this
POINTER_SIZE = Type.I64.size


def is_end(instruction: Instruction) -> bool:
    return instruction.forgotten is not None and instruction.access.forgets != UNSET


def late_uses(function: Function, variables: Collection[Variable]) -> dict[Instruction, set[Variable]]:
    """The instructions that can name one of them after its end. A pointer that was set once has become such a name."""
    bits = {variable: 1 << number for number, variable in enumerate(variables)}
    mentions: defaultdict[Block, list[tuple[Instruction, Variable]]] = defaultdict(list)
    for block in function.blocks:
        for each in block.instructions:
            for arg in each.args:
                if isinstance(arg, Address) and arg.variable in bits:
                    mentions[block].append((each, arg.variable))
    found: defaultdict[Instruction, set[Variable]] = defaultdict(set)
    at_start: dict[Block, int] = dict.fromkeys(function.blocks, 0)
    pending = dict.fromkeys(reversed(function.blocks))
    while pending:
        block, _ = pending.popitem()
        ended = at_start[block]
        for each, variable in mentions.get(block, ()):
            if each.forgotten:
                ended = ended | bits[variable] if is_end(each) else ended & ~bits[variable]
            elif ended & bits[variable]:
                found[each].add(variable)
        for target in block.successors:
            if ended & ~at_start[target]:
                at_start[target] |= ended
                pending[target] = None
    return found


def end_lifetimes(function: Function) -> None:
    """Leaves no end."""
    ends = {each: each.forgotten for each in function.instructions() if each.forgotten and is_end(each)}
    if not ends:
        return
    pointers = Pointers(function, set(ends.values()))
    build = Builder(Function(function.name), function.blocks[0].end.position)
    for block in function.blocks:
        has_ends = not ends.keys().isdisjoint(block.instructions)
        kept = pointers.kept(block, ends) if has_ends else {}
        instructions = block.instructions
        block.instructions = []
        build.block = block
        for instruction in instructions:
            build.position = instruction.position
            if instruction in ends:
                pointers.end(build, instruction, kept[instruction])
            else:
                pointers.follow(build, instruction)
    if added := build.function.blocks[1:]:
        function.blocks += added
        tidy(function)


class Pointers:
    """Those to the variables that end: in registers, in private memory, or written as the variable's own name."""

    def __init__(self, function: Function, variables: set[Variable]) -> None:
        self._late = late_uses(function, variables)
        self._names = {variable: Register(Type.I64) for each in self._late.values() for variable in each}
        self._provenance = provenance = Provenance(function)
        self._targets: defaultdict[Register | Variable, set[Variable]] = defaultdict(set)
        for each in function.instructions():
            if each.result and each.result.type is Type.I64 and (found := provenance.names(each.result) & variables):
                self._targets[each.result] |= found
            elif each.op is Op.STORE and each.args[1].type is Type.I64:
                stored = variables & provenance.names(each.args[1])
                for holder in provenance.names(each.args[0]):
                    if stored and holder.space is Space.PRIVATE and holder.checked:
                        self._targets[holder] |= stored
        self._liveness: Liveness[Register | Variable] = Liveness(
            function, self._holders_read, lambda each: each.result or each.forgotten
        )

    def _holders_read(self, instruction: Instruction) -> Iterable[Register | Variable]:
        read: list[Register | Variable] = [*instruction.registers]
        if instruction.op is Op.LOAD and instruction.result in self._targets:
            read += self._provenance.names(instruction.args[0])
        return [each for each in read if each in self._targets]

    def kept(self, block: Block, ends: dict[Instruction, Variable]) -> dict[Instruction, list[Register | Variable]]:
        """For each end, what may hold a pointer to its variable and is read later."""
        return {
            each: [holder for holder, targets in self._targets.items() if holder in needed and ends[each] in targets]
            for each, needed in self._liveness.backwards(block)
            if each in ends
        }

    def end(self, build: Builder, end: Instruction, holders: list[Register | Variable]) -> None:
        variable, why = end.forgotten, end.access.forgets
        assert variable and why
        if variable in self._names:
            build.assign(self._names[variable], build.undefined_if(TRUE, Address(variable), why.clause))
        for holder in holders:
            if isinstance(holder, Register):
                build.assign(holder, build.undefined_if(_points_to(build, holder, variable), holder, why.clause))
                continue
            with build.count(Constant(Type.I32, 0), Constant(Type.I32, (holder.size or 0) // POINTER_SIZE)) as index:
                place = build.offset(Address(holder), index, POINTER_SIZE)
                pointer = build.load(Type.I64, place)
                with build.when(_points_to(build, pointer, variable)):
                    build.store(place, build.undefined_if(TRUE, pointer, why.clause))

    def follow(self, build: Builder, instruction: Instruction) -> None:
        if (started := instruction.forgotten) and started in self._names:
            build.assign(self._names[started], Address(started))
        if late := self._late.get(instruction):
            instruction.args = tuple(
                build.offset(self._names[arg.variable], arg.offset)
                if isinstance(arg, Address) and arg.variable in late
                else arg
                for arg in instruction.args
            )
        build.block.instructions.append(instruction)


def _points_to(build: Builder, pointer: Value, variable: Variable) -> Value:
    """The pointer may be unset, or dangle already."""
    distance = build.op(Op.SUB, build.op(Op.FREEZE, pointer), Address(variable, -REACH))
    return build.op(Op.ULT, distance, 2 * REACH)
