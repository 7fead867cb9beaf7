"""Integer arithmetic on constants. Floats are left to the core, so that they round in one place."""

import operator
from collections.abc import Callable, Sequence

from warpsafe.ir import Address, Constant, Instruction, Op, Overflow, Space, Type, Value

START_ALIGNMENT = 256  # the engine gives a private variable at least this
UNSIGNED: dict[Op, Callable[..., int]] = {
    Op.MOVE: int,
    Op.ZEXT: int,
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.UDIV: lambda a, b: b and a // b,
    Op.UREM: lambda a, b: b and a % b,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.UMIN: min,
    Op.UMAX: max,
    Op.EQ: operator.eq,
    Op.NE: operator.ne,
    Op.ULT: operator.lt,
    Op.ULE: operator.le,
}
SIGNED: dict[Op, Callable[..., int]] = {
    Op.SEXT: int,
    Op.SMIN: min,
    Op.SMAX: max,
    Op.SLT: operator.lt,
    Op.SLE: operator.le,
}


def fold(op: Op, type: Type, args: Sequence[Value]) -> Value | None:
    """The result, if it is known from the operands that are not registers."""
    if op is Op.SELECT and isinstance(args[0], Constant):
        return args[1] if args[0].bits else args[2]
    if op is Op.UNDEFINED_IF:
        return args[0] if args[1] == Constant(Type.BOOL, 0) else None
    if op is Op.OFFSET and isinstance(args[1], Constant) and isinstance(args[2], Constant):
        base = args[0]
        distance = args[1].signed * args[2].signed
        if isinstance(base, Address):
            return Address(base.variable, base.offset + distance)
        if isinstance(base, Constant):
            return Constant.of(type, base.bits + distance)
        return None if distance else base
    if op is Op.AND and isinstance(address := args[0], Address) and isinstance(mask := args[1], Constant):
        is_known = address.variable.space is Space.PRIVATE and mask.bits < START_ALIGNMENT
        return Constant(type, address.offset & mask.bits) if is_known else None
    constants = [arg for arg in args if isinstance(arg, Constant)]
    if len(constants) < len(args):
        return _absorb(op, type, args) if constants else None
    if op in UNSIGNED:
        return Constant(type, UNSIGNED[op](*(arg.bits for arg in constants)) & type.mask)
    if op in SIGNED:
        return Constant(type, SIGNED[op](*(arg.signed for arg in constants)) & type.mask)
    if op in (Op.SHL, Op.LSHR):
        value = constants[0].bits
        count = constants[1].bits % type.bits
        return Constant(type, (value << count if op is Op.SHL else value >> count) & type.mask)
    return None


def surely_overflows(instruction: Instruction) -> bool:
    """Folding such an instruction would hide that from a proof."""
    if instruction.detail is not Overflow.UNDEFINED:
        return False
    numbers = [arg.signed for arg in instruction.args if isinstance(arg, Constant)]
    if len(numbers) < 2:
        return False
    exact = UNSIGNED[instruction.op](*numbers)
    return Constant.of(instruction.args[0].type, exact).signed != exact


def _absorb(op: Op, type: Type, args: Sequence[Value]) -> Value | None:
    """With one constant operand that changes nothing (`x + 0`) or settles the result (`x * 0`)."""
    if op not in (Op.ADD, Op.MUL, Op.AND, Op.OR, Op.XOR):
        return None
    other, constant = args if isinstance(args[1], Constant) else args[::-1]
    assert isinstance(constant, Constant)
    if constant.bits == {Op.MUL: 1, Op.AND: type.mask}.get(op, 0):
        return other
    if constant.bits == {Op.MUL: 0, Op.AND: 0, Op.OR: type.mask}.get(op):
        return constant
    return None
