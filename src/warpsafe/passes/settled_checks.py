"""Drops the checks of an index that a loop's test or an earlier check has settled, as in a tile's inner loop."""

from collections.abc import Iterator

from warpsafe.ir import Block, Breach, Constant, Function, Instruction, Op, Register, Rule
from warpsafe.passes.flow import Flow

# A register lies from 0 to below a limit. The last part is whether the check only warns; None for a test.
Bound = tuple[Register, int, bool | None]


def drop_settled_checks(function: Function) -> None:
    indices = {bound[0] for each in function.instructions() if (bound := _checked(each))}
    if not indices:
        return
    flow = Flow(function.instructions())
    counters = {index for index in indices if all(_counts_up(each) for each in flow.assignments[index])}
    at_start: dict[Block, frozenset[Bound]] = {function.blocks[0]: frozenset()}
    pending = [function.blocks[0]]
    while pending:
        block = pending.pop()
        bounds = set(at_start[block])
        _unsettled(block, bounds)
        for side, target in enumerate(block.successors):
            offered = frozenset(bounds.union(_tested(block, counters) if side == 0 else ()))
            common = at_start.get(target, offered) & offered
            if common != at_start.get(target):
                at_start[target] = common
                pending.append(target)
    for block, known in at_start.items():
        block.instructions = _unsettled(block, set(known))


def _unsettled(block: Block, bounds: set[Bound]) -> list[Instruction]:
    """The instructions that stay. Brings `bounds` from the block's start to its end."""
    kept = []
    for instruction in block.instructions:
        bound = _checked(instruction)
        if not bound or not any(_implies(known, bound) for known in bounds):
            kept.append(instruction)
        if bound:
            bounds.add(bound)
        elif instruction.result:
            bounds -= {known for known in bounds if known[0] is instruction.result}
    return kept


def _implies(known: Bound, wanted: Bound) -> bool:
    return known[0] is wanted[0] and known[1] <= wanted[1] and known[2] in (None, wanted[2])


def _checked(instruction: Instruction) -> Bound | None:
    match instruction.detail, instruction.args:
        case Breach(Rule.INNER_INDEX) as breach, (Register() as index, Constant() as limit):
            return index, limit.bits, breach.is_in_row or breach.is_harmless
    return None


def _counts_up(assignment: Instruction) -> bool:
    match assignment.op, assignment.args:
        case Op.MOVE, (Constant() as start,):
            return start.signed >= 0
        case Op.ADD, (counter, Constant() as step):
            return counter is assignment.result and step.signed >= 0
    return False


def _tested(block: Block, counters: set[Register]) -> Iterator[Bound]:
    """What holds where the block's branch is taken."""
    if block.end.op is Op.BRANCH and len(block.instructions) > 1:
        test = block.instructions[-2]
        match test.op, test.args:
            case Op.SLT | Op.ULT, (Register() as counter, Constant() as limit) if counter in counters:
                if test.result is block.end.args[0] and limit.signed >= 0:
                    yield counter, limit.bits, None
