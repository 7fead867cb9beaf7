"""A function that returns nothing and calls itself last becomes a loop. Any other recursion is refused later."""

from warpsafe.ir import UNSET, Address, Block, Builder, Call, Function, Instruction, Op


def make_loops(kernel: Function) -> None:
    pending = [kernel]
    seen = {kernel}
    while pending:
        function = pending.pop()
        callees = {each.detail.function for each in function.instructions() if isinstance(each.detail, Call)}
        if function in callees and not _lends_locals(function):
            _make_loop(function)
        pending += callees - seen
        seen |= callees


def _make_loop(function: Function) -> None:
    header = function.blocks[0]
    blocks = list(function.blocks)
    for block in blocks:
        call = block.instructions[-2] if block.instructions[1:] else None
        if call and isinstance(call.detail, Call) and call.detail.function is function and _only_returns(block.end):
            builder = Builder(Function(function.name), call.position)
            arguments = [builder.op(Op.MOVE, argument) for argument in call.args]
            for parameter, argument in zip(function.parameters, arguments, strict=True):
                builder.assign(parameter, argument)
            for variable in function.locals:
                builder.forget(variable, UNSET)
            builder.jump(header)
            block.instructions[-2:], header.loop = builder.block.instructions, call.position
    function.blocks.insert(0, Block([Instruction(Op.JUMP, None, (), header.end.position, targets=(header,))]))


def _only_returns(end: Instruction) -> bool:
    seen: set[Block] = set()
    while end.op is Op.JUMP and (block := end.targets[0]) not in seen and not block.instructions[1:]:
        seen.add(block)
        end = block.end
    return end.op is Op.RETURN and not end.args


def _lends_locals(function: Function) -> bool:
    """Then the next call may need them as well as its own."""
    for instruction in function.instructions():
        is_access = instruction.op in (Op.LOAD, Op.STORE)
        lent = instruction.args[1:] if is_access else instruction.args
        if any(isinstance(arg, Address) and arg.variable in function.locals for arg in lent):
            return True
    return False
