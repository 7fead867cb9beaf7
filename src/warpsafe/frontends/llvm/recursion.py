"""Unrolls a library's functions that call themselves once, such as the `log2` of cooperative groups.

They are given constants, so the copies fold away. The user's own recursion is refused when calls are expanded.
"""

from dataclasses import replace

from warpsafe.ir import Call, Constant, Function, Instruction, Op, Type

MAX_DEPTH = 32


def unroll_recursion(function: Function) -> None:
    if function.blocks[0].end.position.line or len(_calls(function, function)) != 1:
        return
    levels = [function, *(function.copy() for _ in range(MAX_DEPTH))]
    for level, deeper in zip(levels, [*levels[1:], None], strict=True):
        (call,) = _calls(level, function)
        assert isinstance(call.detail, Call)
        if deeper:
            call.detail = replace(call.detail, function=deeper)
        else:
            call.op, call.args, call.detail = Op.ASSERT, (Constant(Type.BOOL, 0),), None


def _calls(caller: Function, callee: Function) -> list[Instruction]:
    return [each for each in caller.instructions() if isinstance(each.detail, Call) and each.detail.function is callee]
