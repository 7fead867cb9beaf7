"""Records which barriers a lane went round, for CUDA, where a lane that has returned is not waited for.

`if (i >= n) return;` before a barrier is fine there. A lane that goes round a barrier and joins the code after it is
not: it had more to do than return. So each barrier and meeting gets a rank, and RETURN two operands: the first and the
last rank that the lane went round in that way since it last passed one. Without operands, RETURN exempts the lane
from no barrier.
"""

from warpsafe.ir import Access, Block, Constant, Function, Instruction, Op, Register, Type
from warpsafe.ir.ops import COPYING, COUNTED, MEETINGS, PURE
from warpsafe.passes.loops import BlockOrder, Loop

GATHERINGS = MEETINGS | {Op.BARRIER}
NO_RANK = Type.I32.mask


def record_bypasses(function: Function) -> dict[Instruction, int]:
    """Returns the ranks, which start at 1."""
    layout = BlockOrder(function)
    blocks = [part for part in layout.order if not isinstance(part, Loop)]
    gatherings = [each for block in blocks for each in block.instructions if _is_ranked(each)]
    ranks = {instruction: rank for rank, instruction in enumerate(gatherings, 1)}
    if not ranks:
        return ranks
    ahead, rejoined = _reach(layout, blocks, ranks)
    headed = {loop.header: loop for loop in layout.loops}
    first, last = Register(Type.I32), Register(Type.I32)

    def set_to(register: Register, op: Op, rank: int, place: Instruction) -> Instruction:
        args = (Constant(Type.I32, rank),) if op is Op.MOVE else (register, Constant(Type.I32, rank))
        return Instruction(op, register, args, place.position)

    for block in blocks:
        end = block.end
        targets = list(block.successors)
        offered = ahead[block] & ~sum(1 << ranks[each] for each in block.instructions if each in ranks)
        for side, target in enumerate(targets):
            if target in headed and block in headed[target].members:  # a `continue`
                bypassed = offered & sum(1 << ranks[each] for each in headed[target].instructions() if each in ranks)
            else:
                bypassed = offered & ~ahead[target] & rejoined[target]
            if bypassed:
                lowest = (bypassed & -bypassed).bit_length() - 1
                highest = bypassed.bit_length() - 1
                jump = Instruction(Op.JUMP, None, (), end.position, targets=(target,))
                notes = [set_to(first, Op.UMIN, lowest, end), set_to(last, Op.UMAX, highest, end)]
                targets[side] = Block([*notes, jump])
                function.blocks.append(targets[side])
        end.targets = tuple(targets)
        if end.op is Op.RETURN:
            end.args = (first, last)
        passed = [index + 1 for index, each in enumerate(block.instructions) if each in ranks]
        if passed or block is blocks[0]:  # the record starts afresh
            index = max(passed, default=0)
            block.instructions[index:index] = [set_to(first, Op.MOVE, NO_RANK, end), set_to(last, Op.MOVE, 0, end)]
    return ranks


def _is_part_of_returning(instruction: Instruction) -> bool:
    """A front end has each lane end its copies, and leave its cluster's barrier."""
    access = instruction.detail
    return instruction.op in COPYING or (isinstance(access, Access) and access.is_of_cluster and not access.order)


def _is_ranked(instruction: Instruction) -> bool:
    return instruction.op in GATHERINGS or (instruction.op in COUNTED and instruction.sync.is_aligned)


def _reach(
    layout: BlockOrder, blocks: list[Block], ranks: dict[Instruction, int]
) -> tuple[dict[Block, int], dict[Block, int]]:
    """For each block, two sets of ranks, as bits: those ahead of it on this trip, and those whose sequel it joins."""
    own = {block: sum(1 << ranks[each] for each in block.instructions if each in ranks) for block in blocks}
    number = {block: index for index, block in enumerate(blocks)}
    onward = {block: [each for each in block.successors if number[each] > number[block]] for block in blocks}
    behind = dict.fromkeys(blocks, 0)
    for block in blocks:
        loop = layout.innermost.get(block)
        for target in onward[block]:
            left = [each for each in loop.nest() if target not in each.members] if loop else []
            behind[target] |= behind[block] | own[block]
            if left:
                behind[target] |= sum(own[each] for each in left[-1].blocks)

    ahead: dict[Block, int] = {}
    rejoined: dict[Block, int] = {}
    for block in reversed(blocks):
        goes_round = len(onward[block]) < len(block.successors)
        work = [each for each in block.instructions[:-1] if each.op not in PURE]
        has_work = not all(map(_is_part_of_returning, work)) if work else goes_round
        ahead[block], rejoined[block] = own[block], behind[block] if has_work else 0
        for target in onward[block]:
            ahead[block] |= ahead[target]
            rejoined[block] |= rejoined[target]
    return ahead, rejoined
