"""Removes the code that reads a clock only to pass time, as a wait does to back off.

A hang is a repeated state, and a clock never repeats. A branch on the clock that decides nothing else is dropped, so
such a wait is seen as the plain loop that it is. One with a timeout keeps its branch.
"""

from collections import deque
from typing import NamedTuple

from warpsafe.ir import CLOCK, Block, Constant, Function, Instruction, Op, Register
from warpsafe.passes.flow import Flow
from warpsafe.passes.graph import controllers, predecessors, tidy
from warpsafe.passes.simplify import DROPPABLE, simplify


def drop_delays(function: Function) -> None:
    clocks = [each.result for each in function.instructions() if each.result and each.result.name == CLOCK]
    if not clocks:
        return
    flow = Flow(function.instructions())
    timed = flow.derived(clocks)
    _fold_implied_tests(function, flow, timed)
    distances = _distances_to_an_end(function)
    on_clock = {block.end for block in distances if block.end.op is Op.BRANCH and block.end.args[0] in timed}
    roots = [
        instruction
        for block in function.blocks
        for instruction in block.instructions
        if block not in distances or not (_has_no_effect(instruction) or instruction in on_clock)
    ]
    idle = on_clock - _needed(function, flow, roots)
    for branch in idle:
        branch.op, branch.args, branch.targets = Op.JUMP, (), (min(branch.targets, key=distances.__getitem__),)
    if idle:
        simplify(function)


def _fold_implied_tests(function: Function, flow: Flow, timed: set[Register]) -> None:
    """A library may assert that a pause is short, where it has just chosen a shorter one."""
    sources = predecessors(function.blocks)
    for block in function.blocks:
        test = _limit_test(block, flow)
        later = block
        while test and test.number in timed and len(sources[later]) == 1 and later is not function.blocks[0]:
            if any(each.result is test.number for each in later.instructions):
                break
            earlier = _limit_test(sources[later][0], flow)
            if earlier and earlier.number is test.number and earlier.below is later and earlier.limit <= test.limit:
                block.end.op, block.end.args, block.end.targets = Op.JUMP, (), (test.below,)
                break
            later = sources[later][0]
    tidy(function)


class LimitTest(NamedTuple):
    number: Register
    limit: int
    below: Block  # where a lower number goes


def _limit_test(block: Block, flow: Flow) -> LimitTest | None:
    condition = block.end.args[0] if block.end.op is Op.BRANCH else None
    targets = block.successors
    if len(set(targets)) != 2:
        return None
    for each in reversed(block.instructions):
        match each.op, each.args:
            case _ if each.result is None or each.result is not condition:
                pass
            case Op.XOR, (inverse, Constant(bits=1)):
                condition, targets = inverse, targets[::-1]
            case Op.SLT | Op.SLE, (Register() as number, Constant() as limit) if len(flow.assignments[number]) == 1:
                return LimitTest(number, limit.signed + 1 if each.op is Op.SLE else limit.signed, targets[0])
            case Op.SLT | Op.SLE, (Constant() as limit, Register() as number) if len(flow.assignments[number]) == 1:
                return LimitTest(number, limit.signed + 1 if each.op is Op.SLT else limit.signed, targets[1])
            case _:
                break
    return None


def _has_no_effect(instruction: Instruction) -> bool:
    return instruction.op in DROPPABLE or instruction.op in (Op.JUMP, Op.RETURN)


def _needed(function: Function, flow: Flow, roots: list[Instruction]) -> set[Instruction]:
    """`roots`, and all that decides their operands or whether they run."""
    homes = {instruction: block for block in function.blocks for instruction in block.instructions}
    deciders = controllers(function)
    needed = set(roots)
    pending = list(roots)
    while pending:
        instruction = pending.pop()
        inputs = [each for register in instruction.registers for each in flow.assignments.get(register, ())]
        fresh = {*inputs, *(block.end for block in deciders[homes[instruction]])} - needed
        needed |= fresh
        pending += fresh
    return needed


def _distances_to_an_end(function: Function) -> dict[Block, int]:
    """An endless loop's blocks have none."""
    sources = predecessors(function.blocks)
    distances = {block: 0 for block in function.blocks if block.end.op is Op.RETURN}
    pending = deque(distances)
    while pending:
        block = pending.popleft()
        for source in sources[block]:
            if source not in distances:
                distances[source] = distances[block] + 1
                pending.append(source)
    return distances
