"""A private variable loses its value where its lifetime starts. `dangling` sees to where it ends.

The place comes as a store that `forgets`. Nearly all are dropped, since no read can see them. So is a start outside
every loop: there the variable is still as unset as at the kernel's entry.
"""

from collections.abc import Mapping, Sequence

from warpsafe.ir import (
    UNSET,
    Access,
    Address,
    Block,
    Builder,
    Constant,
    Function,
    Instruction,
    Op,
    Position,
    Register,
    Type,
    Value,
    Variable,
)
from warpsafe.ir.ops import ACCESSES
from warpsafe.passes.dangling import is_end
from warpsafe.passes.filling import Filling
from warpsafe.passes.flow import Traffic
from warpsafe.passes.graph import components, successors, tidy
from warpsafe.passes.unset import Liveness

TRUE = Constant(Type.BOOL, 1)
MAX_UNROLLED = 16  # stores
UNALIGNED = Access(align=1)


def forget_in_registers(function: Function, promoted: Mapping[Variable, Sequence[Register]]) -> None:
    """An idle mark goes at once, since a register that is assigned twice is not propagated."""
    if promoted:
        for block in function.blocks:
            block.instructions = [new for old in block.instructions for new in _in_registers(old, promoted)]
    marks = _keep_in_loops(function, {each for each in function.instructions() if _is_mark(each)})
    if marks:
        marked = {each.result for each in marks}
        liveness: Liveness[Register] = Liveness(
            function,
            lambda each: (read for read in each.registers if read in marked),
            lambda each: each.result if each.result in marked else None,
        )
        _drop_idle(function, marks, liveness)


def settle_lifetimes(function: Function) -> None:
    """Leaves no store that forgets."""
    _name_unset_registers(function)
    marks = _keep_in_loops(function, {each for each in function.instructions() if each.forgotten})
    if not marks:
        return
    traffic = Traffic(function)
    liveness: Liveness[Variable] = Liveness(
        function,
        lambda each: traffic.accesses[each] if each.result and each.op in ACCESSES else (),
        lambda each: each.forgotten,
    )
    _drop_idle(function, marks, liveness)
    needed = {
        each
        for block in function.blocks
        for index, each in enumerate(block.instructions)
        if each.forgotten and not Filling(each.forgotten, traffic).precedes_reads(block, index + 1)
    }
    for block in list(function.blocks):
        block.instructions = [each for each in block.instructions if each in needed or each not in marks]
        if not needed.isdisjoint(block.instructions):
            _forget_in_memory(function, block)
    if needed:
        tidy(function)


def _in_registers(instruction: Instruction, promoted: Mapping[Variable, Sequence[Register]]) -> list[Instruction]:
    if not (variable := instruction.forgotten) or variable not in promoted:
        return [instruction]
    if is_end(instruction):
        return []
    # Each has an operand of its own, so that two are not taken for the same computation.
    return [
        Instruction(
            Op.UNDEFINED_IF, register, (Register(register.type, variable.name), TRUE), instruction.position, UNSET
        )
        for register in promoted[variable]
    ]


def _is_mark(instruction: Instruction) -> bool:
    result = instruction.result
    return instruction.op is Op.UNDEFINED_IF and instruction.args[1] == TRUE and bool(result and result.starts_unset)


def _keep_in_loops(function: Function, starts: set[Instruction]) -> set[Instruction]:
    """Drops the others, and gives those that are left."""
    if not starts:
        return set()
    kept = set(starts)
    for block, *others in components(function.blocks[0], successors):
        if not (others or block in block.successors or starts.isdisjoint(block.instructions)):
            kept.difference_update(block.instructions)
            block.instructions = [each for each in block.instructions if each not in starts]
    return kept


def _drop_idle(function: Function, starts: set[Instruction], liveness: Liveness[Register] | Liveness[Variable]) -> None:
    for block in function.blocks:
        if marks := starts.intersection(block.instructions):
            idle = marks & liveness.unread(block)
            block.instructions = [each for each in block.instructions if each not in idle]


def _name_unset_registers(function: Function) -> None:
    """A start copies a variable that nothing ever sets, so that it is reported as any other unset one."""
    for block in function.blocks:
        for index, start in enumerate(block.instructions):
            if start.detail == UNSET and start.result and isinstance(blank := start.args[0], Register):
                start.op, start.args, start.detail = Op.MOVE, (Register(blank.type, blank.name, True),), None
                reads = _first_reads(start.result, block, index + 1)
                if len({(each.file, each.line) for each in reads}) == 1:
                    start.position = reads[0]


def _first_reads(register: Register, block: Block, index: int) -> list[Position]:
    found = []
    pending = [block.instructions[index:]]
    seen: set[Block] = set()
    while pending:
        for instruction in pending.pop():
            if register in instruction.registers:
                found.append(instruction.position)
            if instruction.result is register:
                break
            pending += [target.instructions for target in instruction.targets if target not in seen]
            seen.update(instruction.targets)
    return found


def _forget_in_memory(function: Function, block: Block) -> None:
    build = Builder(Function(function.name), block.end.position)
    instructions = block.instructions
    block.instructions = []
    build.block = block
    for instruction in instructions:
        variable = instruction.forgotten
        build.position = instruction.position
        if not variable:
            build.block.instructions.append(instruction)
            continue
        type = Type.I8 if (variable.size or 0) % 4 else Type.I32
        # Memory that was never written gives the better report, which names the element and the line that reads it.
        has_lived = Register(Type.BOOL)
        with build.when(has_lived):
            _fill(build, variable, Register(type, variable.name, starts_unset=True))
        build.assign(has_lived, TRUE)
    is_header = any(each.within is block for each in function.blocks)
    for added in build.function.blocks[1:]:
        added.within = block if is_header else block.within
        function.blocks.append(added)


def _fill(build: Builder, variable: Variable, value: Value) -> None:
    size = value.type.size
    count = (variable.size or 0) // size
    if count <= MAX_UNROLLED:
        for number in range(count):
            build.store(Address(variable, number * size), value, UNALIGNED)
    else:
        with build.count(Constant(Type.I32, 0), Constant(Type.I32, count)) as index:
            build.store(build.offset(Address(variable), index, size), value, UNALIGNED)
