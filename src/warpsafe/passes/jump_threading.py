"""What LLVM does to a loop with a `done` flag: a path that is sure to leave the loop gets a jump of its own out of it.

The code on that path, often a critical section, is then no part of the loop, and in lockstep it waits for the lanes
that still spin. As in LLVM, a barrier or subgroup operation is never copied.
"""

from dataclasses import replace

from warpsafe.ir import Block, Constant, Function, Instruction, Op, Register, Type, Value
from warpsafe.ir.ops import CONVERGENT, PURE
from warpsafe.passes.flow import Traffic
from warpsafe.passes.fold import fold
from warpsafe.passes.graph import predecessors, tidy
from warpsafe.passes.loops import BlockOrder, Loop

Known = dict[Value, Constant]
MAX_COPIED = 64  # instructions; compilers stop sooner, but count them after optimization


def thread_jumps(function: Function) -> bool:
    """Returns whether any loop that reads an atomic or volatile word got a new way out."""
    traffic = Traffic(function)
    changed = False
    loops = {loop.header: loop for loop in BlockOrder(function).loops}
    for header in reversed(list(loops)):
        loop = loops.get(header)
        if loop and any(map(traffic.listens, loop.instructions())) and _thread_loop(function, loop):
            changed = True
            loops = {loop.header: loop for loop in BlockOrder(function).loops}  # those around it have new blocks
    tidy(function)
    return changed


def _thread_loop(function: Function, loop: Loop) -> bool:
    sources = predecessors(loop.blocks)
    on_edge: dict[tuple[Block, Block], Known] = {}
    changed = False
    for block in loop.blocks:
        known = {} if block is loop.header else _agreed([on_edge.get((source, block), {}) for source in sources[block]])
        for side, target in enumerate(block.successors):
            outcome = {block.end.args[0]: Constant(Type.BOOL, 1 - side)} if block.end.op is Op.BRANCH else {}
            after = _evaluate(block, known, outcome)
            on_edge[block, target] = after
            if (len(sources[target]) > 1 or target is loop.header) and (way_out := _way_out(loop, target, after)):
                block.end.targets = (*block.successors[:side], way_out, *block.successors[side + 1 :])
                function.blocks.append(way_out)
                changed = True
    return changed


def _agreed(states: list[Known]) -> Known:
    first, *others = states
    return {value: constant for value, constant in first.items() if all(o.get(value) == constant for o in others)}


def _evaluate(block: Block, before: Known, assumed: Known) -> Known:
    """The constants in registers after `block`, given its branch's condition in `assumed`."""
    known = dict(before)
    last = {instruction.result: instruction for instruction in block.instructions}
    for instruction in block.instructions:
        if result := instruction.result:
            args = [known.get(arg, arg) for arg in instruction.args]
            value = fold(instruction.op, result.type, args) if instruction.op in PURE else None
            if result in assumed and last[result] is instruction:
                value = assumed[result]
            if isinstance(value, Constant):
                known[result] = value
            else:
                known.pop(result, None)
    return known | assumed


def _way_out(loop: Loop, block: Block, known: Known) -> Block | None:
    """A copy of the path from `block`, if what is known takes it out of the loop."""
    copied: list[Instruction] = []
    visited = set()
    while block in loop.members:
        if block in visited or len(copied) > MAX_COPIED:
            return None
        if any(instruction.op in CONVERGENT for instruction in block.instructions):
            return None
        visited.add(block)
        known = _evaluate(block, known, {})
        *body, end = block.instructions
        copied += map(replace, body)
        condition = end.args[0] if end.op is Op.BRANCH else Constant(Type.BOOL, 1)
        if isinstance(condition, Register):
            condition = known.get(condition, condition)
        if not isinstance(condition, Constant):
            return None
        block = end.targets[1 - condition.bits]
    return Block([*copied, Instruction(Op.JUMP, None, (), end.position, targets=(block,))]) if visited else None
