"""Arithmetic whose result C leaves open. It is marked, and is a fault only if something comes to depend on it."""

from warpsafe.ir import Builder, Constant, Op, Type, Value

DIVISIONS = (Op.UDIV, Op.UREM, Op.SDIV, Op.SREM)
SHIFTS = (Op.SHL, Op.LSHR, Op.ASHR)
TRUE = Constant(Type.BOOL, 1)


def divide(builder: Builder, op: Op, x: Value, y: Value) -> Value:
    result = builder.op(op, x, y)
    lowest = 1 << (x.type.bits - 1)
    if op in (Op.SDIV, Op.SREM) and _may_be(y, -1) and _may_be(x, lowest):
        overflows = builder.op(Op.AND, builder.op(Op.EQ, x, lowest), builder.op(Op.EQ, y, -1))
        result = builder.undefined_if(overflows, result, "divides the lowest integer by -1")
    return builder.undefined_if(builder.op(Op.EQ, y, 0), result, "divides by zero") if _may_be(y, 0) else result


def shift(builder: Builder, op: Op, x: Value, count: Value) -> Value:
    """As in C++. NVIDIA's own headers may rely on the hardware, which shifts every bit out."""
    bits = x.type.bits
    if isinstance(count, Constant) and count.bits < bits:
        return builder.op(op, x, count)
    is_too_far = builder.op(Op.ULE, Constant(count.type, bits), count)
    if builder.position.line:
        clause = f"shifts a {bits}-bit integer by less than 0 or more than {bits - 1}"
        return builder.undefined_if(is_too_far, builder.op(op, x, count), clause)
    emptied = builder.op(op, x, bits - 1) if op is Op.ASHR else Constant(x.type, 0)
    return builder.select(is_too_far, emptied, builder.op(op, x, count))


def absent_component(builder: Builder, type: Type) -> Value:
    return builder.undefined_if(TRUE, Constant(type, 0), "takes a component that its vector does not have")


def _may_be(x: Value, number: int) -> bool:
    return not isinstance(x, Constant) or x == Constant.of(x.type, number)
