"""Which of a kernel's memory can change where its lanes go, and what they touch."""

from collections import defaultdict
from collections.abc import Iterator

from warpsafe.ir import Function, Instruction, Op, Value, Variable
from warpsafe.ir.ops import PURE, WRITES
from warpsafe.passes.flow import Traffic

# Of these operations, the operands that are only data. Their results depend on those.
DATA_OPERANDS = {
    **dict.fromkeys((Op.STORE, Op.UPDATE, Op.MEET_SHUFFLE, Op.MEET_REDUCE), (1,)),
    **dict.fromkeys((Op.SHUFFLE, Op.FIRST, Op.REDUCE, Op.INCLUSIVE_SCAN, Op.EXCLUSIVE_SCAN), (0,)),
}


def steering_variables(function: Function) -> set[Variable]:
    """Two launches that differ only in what the other variables hold make the same accesses, under any schedule."""
    traffic = Traffic(function)
    stored: defaultdict[Variable, list[Value]] = defaultdict(list)
    for access, variables in traffic.accesses.items():
        if access.op in WRITES:
            for variable in variables:
                stored[variable] += access.args[1:]
    found: set[Variable] = set()

    def through_memory(instruction: Instruction) -> Iterator[Value]:
        for variable in traffic.accesses.get(instruction, frozenset()) - found:
            found.add(variable)
            yield from stored[variable]

    deciding = [
        operand
        for instruction in function.instructions()
        if instruction.op not in PURE
        for index, operand in enumerate(instruction.args)
        if index not in DATA_OPERANDS.get(instruction.op, ())
    ]
    # Whether a compare-and-swap writes depends on what it finds.
    deciding += [value for each in traffic.accesses if each.op is Op.CAS for value in through_memory(each)]
    traffic.flow.sources(deciding, through_memory)
    return found
