"""Finds the branches that only pick a value, as `x > y ? x : y` does.

An undefined condition there is no fault yet: it makes the picked value undefined, as that of a select would.
"""

from collections import defaultdict

from warpsafe.ir import Block, Function, Instruction, Op, Register
from warpsafe.ir.ops import PURE
from warpsafe.passes.graph import predecessors


def mark_picks(function: Function) -> set[Instruction]:
    """Where the sides of each rejoin, a select that changes no value passes on the condition's mark."""
    sources = predecessors(function.blocks)
    picks = set()
    readers: defaultdict[Register, set[Block]] = defaultdict(set)
    for block in function.blocks:
        for instruction in block.instructions:
            for register in instruction.registers:
                readers[register].add(block)
    for block in function.blocks:
        branch = block.end
        if branch.op is not Op.BRANCH or not isinstance(condition := branch.args[0], Register):
            continue
        sides = [each for each in block.successors if len(sources[each]) == 1 and _only_computes(each)]
        joins = {each.successors[0] if each in sides else each for each in block.successors}
        results = {each.result: side for side in sides for each in side.instructions if each.result}
        if not sides or len(joins) > 1:
            continue
        join = joins.pop()
        if len(sources[join]) != 2 or condition in results:
            continue
        picked = [each for each, side in results.items() if _is_carried(each, side, readers[each])]
        join.instructions[:0] = [
            Instruction(Op.SELECT, each, (condition, each, each), branch.position) for each in picked
        ]
        picks.add(branch)
    return picks


def _only_computes(block: Block) -> bool:
    return block.end.op is Op.JUMP and all(
        each.op in PURE or each.op is Op.REQUIRE_BELOW or (each.op is Op.LOAD and not each.access.atomic)
        for each in block.instructions[:-1]
    )


def _is_carried(register: Register, side: Block, readers: set[Block]) -> bool:
    """Whether it is read elsewhere, or by the side itself on a later trip."""
    first = next(each for each in side.instructions if each.result is register or register in each.registers)
    return bool(readers - {side}) or register in first.registers
