"""Checks the signed arithmetic of C and C++, whose overflow is undefined (C99 6.5, paragraph 5).

Devices wrap, and working hashes count on that, so an overflow is no finding. But it is no proof either. Only a search
that could end in a proof pays for these checks. One whose result is never used is not seen.
"""

from warpsafe.ir import Block, Builder, Constant, Function, Instruction, Op, Overflow, Type, UncheckedRule, Value


def may_overflow(instruction: Instruction) -> bool:
    return instruction.detail is Overflow.UNDEFINED


def check_overflows(function: Function) -> None:
    build = Builder(Function(function.name), function.blocks[0].end.position)
    for block in function.blocks:
        build.block = Block()
        for instruction in block.instructions:
            if may_overflow(instruction):
                build.position = instruction.position
                _check(build, instruction.op, *instruction.args)
            build.block.instructions.append(instruction)
        block.instructions = build.block.instructions


def _check(build: Builder, op: Op, x: Value, y: Value) -> None:
    """An operand may be undefined, and FREEZE keeps the test from counting as a use of it."""
    breach, bits = UncheckedRule.WRAPPING.breach, x.type.bits
    if x.type is Type.I64:
        build.forbid(build.op(Op.FREEZE, _overflows(build, op, x, y)), breach)
        return
    exact = build.op(op, build.resize(x, Type.I64, signed=True), build.resize(y, Type.I64, signed=True))
    above_lowest = build.op(Op.FREEZE, build.op(Op.ADD, exact, 1 << (bits - 1)))
    build.effect(Op.REQUIRE_BELOW, above_lowest, Constant(Type.I64, 1 << bits), detail=breach)


def _overflows(build: Builder, op: Op, x: Value, y: Value) -> Value:
    """As in Warren, Hacker's Delight, 2-13."""
    wrapped = build.op(op, x, y)
    if op is Op.MUL:
        return build.op(Op.NE, build.op(Op.SMULHI, x, y), build.op(Op.ASHR, wrapped, x.type.bits - 1))
    differs_from_y = build.op(Op.XOR, wrapped if op is Op.ADD else x, y)
    return build.op(Op.SLT, build.op(Op.AND, build.op(Op.XOR, wrapped, x), differs_from_y), 0)
