"""Sums of several words, which pass a carry from one instruction to the next (PTX ISA 9.7.2)."""

from collections.abc import Sequence

from warpsafe.frontends.cuda.ptx.operation import Handler, PtxOperation
from warpsafe.ir import Constant, Op, Type, Value


def with_carry(operation: PtxOperation) -> Sequence[Value]:
    """`addc`, `subc` and `madc` take the carry in; any of them, and `add`, `sub` and `mad`, put it out with `.cc`."""
    builder = operation.builder
    type = operation.type
    flag = operation.machine.carry
    if operation.name.startswith("mad"):
        *factors, y = operation.integers(3)
        is_low = operation.require("lo", "hi") == "lo"
        high = Op.SMULHI if type.signed else Op.UMULHI
        x: Value = builder.op(Op.MUL if is_low else high, *factors)
    else:
        x, y = operation.integers(2)
    carry = builder.resize(flag, x.type) if operation.name.endswith("c") else Constant(x.type, 0)
    if operation.name.startswith("sub"):
        partial = builder.op(Op.SUB, x, y)
        result = builder.op(Op.SUB, partial, carry)
        overflows = [(x, y), (partial, carry)]
    else:
        partial = builder.op(Op.ADD, x, y)
        result = builder.op(Op.ADD, partial, carry)
        overflows = [(partial, x), (result, partial)]
    if operation.take("cc"):
        first, second = (builder.emit(Op.ULT, Type.BOOL, *pair) for pair in overflows)
        builder.assign(flag, builder.op(Op.OR, first, second))
    return [result]


INSTRUCTIONS: dict[str, Handler] = dict.fromkeys(("addc", "subc", "madc"), with_carry)
